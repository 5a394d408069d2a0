"""Equilibria and cycles as one parameter varies. A point `z` ends with that parameter."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from modelgen.analysis.stability.linearizing import linearize
from modelgen.analysis.stability.orbits import CycleSearch, Orbit
from modelgen.analysis.stability.return_map import ReturnMap
from modelgen.analysis.stability.trim import Rests
from modelgen.compiled import Compiled
from modelgen.newton import Residual
from modelgen.runtime.backend import Request
from modelgen.typing import Array

_NUDGE = 1e-6  # of the parameter's size, for a cycle's central difference


class Family(Protocol):
    start: Array
    measured: Any  # for each variable, whether it counts in the length along a branch
    is_of_cycles: bool

    def residual(self, z: Array) -> Residual[Array]: ...

    def spectrum(self, z: Array) -> tuple[Any, Array]:
        """The eigenvalues or the multipliers; and the growth of each, positive if unstable."""


class Equilibria:
    is_of_cycles = False

    def __init__(self, compiled: Compiled, request: Request, y: Array, index: int) -> None:
        self._compiled, self._request = compiled, request
        self._rests = Rests(compiled, request, y, [index], {})
        self.start, self.residual = self._rests.start, self._rests.residual
        self.measured = np.ones(len(self.start), bool)
        self._pace = 0.0  # the fastest rate so far

    def spectrum(self, z: Array) -> tuple[Any, Array]:
        y, p = self._rests.split(z)
        at = replace(self._request, initial=y, p=p)
        values = linearize(self._compiled, at, (), (), True).eigenvalues
        self._pace = self._pace or abs(values).max(initial=0)
        return values, values.real / (self._pace or 1)


class Cycles:
    """A point starts as the return map's does."""

    is_of_cycles = True

    def __init__(self, compiled: Compiled, request: Request, orbit: Orbit, index: int) -> None:
        self._compiled, self._request, self._index = compiled, request, index
        self._section = orbit.section
        point = np.array([*orbit.y, *orbit.params.values(), orbit.t])
        self._size = abs(request.p[index])
        first = ReturnMap(compiled, replace(request, initial=orbit.y), *self._section[:2])
        first.enter(point)
        self._first = first
        self._ticks = round(orbit.t / first.tick(point)) if first.is_clock else 0
        self.start = np.append(point, request.p[index])
        self.measured = np.zeros(len(self.start), bool)
        self.measured[: len(orbit.y)], self.measured[-1] = ~self._section.ignored, True

    def residual(self, z: Array) -> Residual[Array]:
        search = self._search(z[-1])
        local = search.local(z[:-1])
        near, self._size = search.residual(z[:-1]), max(self._size, abs(z[-1])) or 1

        def moved(change: Array) -> Array:
            value = z[-1] + change[-1]
            step, point = self._search(value).step, near.point + change[:-1]
            if step.is_clock:  # whose period may change
                point[-1] = self._ticks * step.tick(point)
            return np.append(step.project(point, local.sizes, local.movable), value)

        def at(trial: Array) -> Array:
            return self._search(trial[-1]).miss(local, trial[:-1])

        along = self._size * np.eye(len(z))[-1]
        above, below = moved(_NUDGE * along), moved(-_NUDGE * along)
        ways = np.vstack([near.directions, np.zeros(near.directions.shape[1])])
        return Residual(
            np.append(near.point, z[-1]),
            at=at,
            moved=moved,
            directions=np.column_stack([ways, (above - below) / (2 * _NUDGE)]),
            slopes=np.column_stack([near.slopes, (at(above) - at(below)) / (2 * _NUDGE)]),
            scales=near.scales,
            tolerance=near.tolerance,
            flat=near.flat,
        )

    def spectrum(self, z: Array) -> tuple[Any, Array]:
        values = self._search(z[-1]).local(z[:-1]).multipliers(self._request.rtol)
        return values, abs(values) - 1

    def period(self, z: Array) -> float:
        return float(self._search(z[-1]).step(z[:-1])[-1] - z[-2])

    def _search(self, value: float) -> CycleSearch:
        timed = self._compiled.description.depends_on_time
        step = self._first.with_parameter(self._index, value)
        return CycleSearch(step, self._section.ignored, timed)
