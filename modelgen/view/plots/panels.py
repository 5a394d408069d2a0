"""What goes in a plot's panels, from what the user asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.quantities import is_group, key_name, label_of, listed
from modelgen.typing import Array
from modelgen.view.lettering import captioned, literal, typeset
from modelgen.view.plots.grouping import aspect_of, unit_in_degrees
from modelgen.view.sampling import thinned
from modelgen.view.units import is_in_degrees, written

if TYPE_CHECKING:
    from modelgen.result import Result

MAX_PANELS = 64
_AXIS_LENGTH = 24  # characters that fit beside a panel


@dataclass(frozen=True)
class Series:
    name: str
    values: Array
    unit: str = ""  # as written, and as the plot shows the quantity
    in_degrees: bool = False  # whether its values are radians, to be shown in degrees
    across: Array | None = None  # its own x values, where it has other samples than the x series

    @property
    def caption(self) -> str:
        """For Matplotlib, with the unit."""
        return captioned(typeset(self.name), self.unit)

    def shown(self, values: Array) -> Array:
        """Values of this quantity, in the plot's unit."""
        return np.degrees(values) if self.in_degrees else values


@dataclass(frozen=True)
class Panel:
    series: list[Series]
    title: str | None = None
    aspect: float | None = None  # for lengths against a length: its y unit over its x unit

    @property
    def has_one_unit(self) -> bool:
        return len({series.unit for series in self.series}) == 1

    @property
    def caption(self) -> str:
        """For its y axis: its title or its names, with their unit if they have just one."""
        series, unit = self.series, self.series[0].unit if self.has_one_unit else ""
        names = [typeset(each.name) if self.has_one_unit else each.caption for each in series]
        text = literal(self.title) if self.title else ", ".join(names)
        if not self.title and _length(text) > _AXIS_LENGTH:
            text = f"{names[0]} … {names[-1]}" if len(names) > 2 else text
            if len(names) > 1 and _length(text) > _AXIS_LENGTH:
                text = f"{names[0]}{' …' if len(names) > 2 else ','}\n{names[-1]}"
        if unit and _length(captioned(text, unit)) > _AXIS_LENGTH:
            return f"{text}\n({literal(unit)})"
        return captioned(text, unit)


@dataclass(frozen=True)
class Marks:
    """Entries of an event log to mark."""

    label: str
    entries: NDArray[np.intp]
    t: Array  # of the whole log
    states: Mapping[str, Array]  # just after each event of the whole log


def chosen_groups(quantities: Sequence[Any]) -> list[tuple[str | None, Sequence[Any]]]:
    """A panel for each quantity or list of them. A single list of lists is a list of panels."""
    groups = [listed(quantity) for quantity in quantities]
    if len(groups) == 1 and any(is_group(entry) for entry in groups[0]):
        groups = [listed(entry) for entry in groups[0]]
    groups = [group for group in groups if group]
    if len(groups) > MAX_PANELS:
        raise ModelError(
            f"{len(groups)} panels are past the limit of {MAX_PANELS}. "
            "Put quantities in a list, and they share a panel."
        )
    return [(None, group) for group in groups]


def arrange(
    groups: Sequence[tuple[str | None, Sequence[Any]]], x: Any, degrees: Any, run: Result
) -> tuple[Series, list[Panel]]:
    """The x quantity and the panels, with the run's values and units."""
    across = label_of(x)
    if degrees is None or isinstance(degrees, (bool, np.bool_)):
        angles = [across] if degrees else []
    else:
        angles = [label_of(angle) for angle in listed(degrees)]
    if "t" in angles:
        raise ModelError(
            'degrees=True is for the x quantity, which is time. Give an angle as x="theta", '
            'or name the angles: degrees=["theta"].'
        )
    for angle in angles:
        run[angle]  # raises if it has none

    def series(quantity: Any) -> list[Series]:
        if isinstance(quantity, Mapping):
            return [_given(key_name(k), values, run[across]) for k, values in quantity.items()]
        name = label_of(quantity)
        unit = run.units.get(name, "")
        if name in angles and not is_in_degrees(unit):
            return [Series(name, run[name], unit_in_degrees(name, run), in_degrees=True)]
        return [Series(name, run[name], written(unit))]

    def panel(title: str | None, group: Sequence[Any]) -> Panel:
        curves = [each for quantity in group for each in series(quantity)]
        if across == "t" or any(each.across is not None for each in curves):
            return Panel(curves, title)
        return Panel(curves, title, aspect_of(across, [each.name for each in curves], run))

    return series(across)[0], [panel(title, group) for title, group in groups]


def _length(typeset_text: str) -> int:
    """Roughly, in characters as drawn."""
    return len(re.sub(r"\\(d+ot|mathrm)|[${}]|_(?={)|(?<=\\)[A-Za-z]+", "", typeset_text))


def quantities_in(x: Series, arranged: Sequence[Panel]) -> list[str]:
    """The names of the run's own quantities, as against arrays that the user gave."""
    return [x.name, *(s.name for panel in arranged for s in panel.series if s.across is None)]


def refilled(x: Series, panels: Sequence[Panel], curves: Mapping[str, Array]) -> list[Panel]:
    """The panels with the run's quantities taken from `curves`, and thinned if `x` is time."""

    def series(old: Series) -> Series:
        given = old.across is not None or not {x.name, old.name} <= curves.keys()
        across, values = (x.values, old.values) if given else (curves[x.name], curves[old.name])
        kept = thinned(across, values) if x.name == "t" else slice(None)
        return replace(old, values=values[kept], across=across[kept])

    return [replace(panel, series=[series(old) for old in panel.series]) for panel in panels]


def _given(name: str, values: Any, across: Array) -> Series:
    array, count = np.asarray(values), len(across)
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise ModelError(f"To plot {name!r}, give a number for each of the {count} samples.")
    return Series(name, array.astype(np.float64), across=across)
