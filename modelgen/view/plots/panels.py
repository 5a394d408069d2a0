"""What goes in a plot's panels, from what the user asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.quantities import is_group, key_name, listed
from modelgen.typing import Array
from modelgen.view.lettering import typeset
from modelgen.view.sampling import thinned

MAX_PANELS = 64
_STATES_APART = 6  # an ODE's states have unrelated units, so a few get a panel each
_FLAT = 1 / 12  # of a panel's height: a curve that spans less looks flat
_PANELS_A_GROUP = 3
_STILL = 1e-9  # of the largest value in a group: a curve that spans less is a constant


@dataclass(frozen=True)
class Series:
    name: str
    values: Array
    in_degrees: bool = False
    across: Array | None = None  # its own x values, where it has other samples than the x series

    @property
    def label(self) -> str:
        return f"{self.name} (deg)" if self.in_degrees else self.name

    @property
    def typeset(self) -> str:
        return f"{typeset(self.name)} (deg)" if self.in_degrees else typeset(self.name)

    def shown(self, values: Array) -> Array:
        """Values of this quantity, in the plot's unit."""
        return np.degrees(values) if self.in_degrees else values


@dataclass(frozen=True)
class Panel:
    series: list[Series]
    title: str | None = None


@dataclass(frozen=True)
class Marks:
    """Entries of an event log to mark."""

    label: str
    entries: NDArray[np.intp]
    t: Array  # of the whole log
    states: Mapping[str, Array]  # just after each event of the whole log


def default_groups(
    states: Sequence[str], coordinates: int, has_energy: bool
) -> list[tuple[str | None, Sequence[str]]]:
    """Positions, velocities, other states and energy, each with its panel's title."""
    n = coordinates
    # A free frame has one speed fewer than coordinates.
    end = 2 * n - sum(q.endswith("_qw") and f"{q[:-3]}_wx" in states for q in states[:n])
    others = states[end:]
    groups: list[tuple[str | None, Sequence[str]]] = [
        ("positions", states[:n]),
        ("velocities", states[n:end]),
    ]
    if len(others) <= _STATES_APART:
        groups += [(None, [name]) for name in others]
    else:
        groups.append(("other states" if n else "states", others))
    groups.append((None, ["energy"] if has_energy else []))
    return [(title, names) for title, names in groups if names]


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
    groups: Sequence[tuple[str | None, Sequence[Any]]],
    x: Any,
    degrees: Any,
    find: Callable[[Any], Array],
) -> tuple[Series, list[Panel]]:
    """The x quantity and the panels, with values from `find`."""
    across = key_name(x)
    if degrees is None or isinstance(degrees, (bool, np.bool_)):
        angles = [across] if degrees else []
    else:
        angles = [key_name(angle) for angle in listed(degrees)]
    if "t" in angles:
        raise ModelError(
            'degrees=True is for the x quantity, which is time. Give an angle as x="theta", '
            'or name the angles: degrees=["theta"].'
        )
    for angle in angles:
        find(angle)

    def series(quantity: Any) -> list[Series]:
        if isinstance(quantity, Mapping):
            return [_given(key_name(k), values, find(across)) for k, values in quantity.items()]
        name = key_name(quantity)
        return [Series(name, find(name), name in angles)]

    panels = [Panel([s for q in group for s in series(q)], title) for title, group in groups]
    return series(across)[0], panels


def by_size(panels: Sequence[Panel]) -> list[Panel]:
    """The panels split, so that no curve is flattened by a much larger one beside it."""
    return [
        Panel([panel.series[index] for index in sorted(members)], panel.title)
        for panel in panels
        for members in sorted(_alike([series.values for series in panel.series]), key=min)
    ]


def _alike(curves: Sequence[Array]) -> list[list[int]]:
    """Groups of curves. Widest first, each goes into the narrowest group that leaves it visible."""
    finite = [values[np.isfinite(values)] for values in curves]
    if not all(map(len, finite)):
        return [list(range(len(curves)))]
    ends = np.array([(values.min(), values.max()) for values in finite])
    spans = ends[:, 1] - ends[:, 0]
    moves = spans > _STILL * np.abs(ends).max()

    def flattest(members: list[int]) -> float:
        moving = [spans[index] for index in members if moves[index]]
        return min(moving) / np.ptp(ends[members]) if moving else 1.0

    groups: list[list[int]] = []
    for index in np.argsort(-spans, kind="stable").tolist():
        scores = [flattest([*members, index]) for members in groups]
        if max(scores, default=0) < _FLAT and len(groups) < _PANELS_A_GROUP:
            groups.append([index])
        else:
            fitting = [
                g for g, s in zip(groups, scores, strict=True) if s >= min(_FLAT, max(scores))
            ]
            min(fitting, key=lambda members: np.ptp(ends[[*members, index]])).append(index)
    return groups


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

    return [Panel([series(old) for old in panel.series], panel.title) for panel in panels]


def _given(name: str, values: Any, across: Array) -> Series:
    array, count = np.asarray(values), len(across)
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise ModelError(f"To plot {name!r}, give a number for each of the {count} samples.")
    return Series(name, array.astype(np.float64), across=across)
