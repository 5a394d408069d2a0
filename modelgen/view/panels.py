"""What goes in a plot's panels, from what the user asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.quantities import is_group, key_name, listed

Array = NDArray[np.float64]

MAX_PANELS = 64
_STATES_APART = 6  # an ODE's states have unrelated units, so a few get a panel each


@dataclass(frozen=True)
class Series:
    name: str
    values: Array
    in_degrees: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} (deg)" if self.in_degrees else self.name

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
    others = states[2 * n :]
    groups: list[tuple[str | None, Sequence[str]]] = [
        ("positions", states[:n]),
        ("velocities", states[n : 2 * n]),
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
            return [_given(key_name(k), values, len(find("t"))) for k, values in quantity.items()]
        name = key_name(quantity)
        return [Series(name, find(name), name in angles)]

    panels = [Panel([s for q in group for s in series(q)], title) for title, group in groups]
    return series(across)[0], panels


def _given(name: str, values: Any, count: int) -> Series:
    array = np.asarray(values)
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise ModelError(f"To plot {name!r}, give a number for each of the {count} samples.")
    return Series(name, array.astype(np.float64))
