"""Derivatives of a run by parameters and start values, through its impacts and events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from modelgen.analysis.tangents.nominal_run import Leader, NoDerivative
from modelgen.compiled import Compiled
from modelgen.compiled.duals import derivative, seeded
from modelgen.compiled.tangents import Directions, followed_run
from modelgen.description import Names
from modelgen.errors import ModelError, SimulationError
from modelgen.quantities import listed
from modelgen.result import Result
from modelgen.runtime import arguments
from modelgen.runtime.backend import NATIVE_METHODS, Request
from modelgen.runtime.driver import simulate
from modelgen.runtime.samples import Samples
from modelgen.runtime.sides import either_side
from modelgen.typing import Array

_OFF_SWITCH = 1e-7  # of a value's size: clear of a guard's error, and too little to bend the motion
_TINY = 1e-20  # stands for the size of a model whose states are all zero


def checked_names(names: Names, chosen: Any) -> list[str]:
    """The names of some parameters and states."""
    return list(dict.fromkeys(arguments.settable_name(names, key) for key in listed(chosen)))


def unit_of(request: Request) -> float:
    """A size for a value that is zero: 1, unless the tolerances show that the units are small."""
    if request.atol is None or not request.rtol:
        return 1
    return max(1, np.max(request.atol) / request.rtol)


def simulate_with(compiled: Compiled, request: Request, by: Any) -> Result:
    names = checked_names(compiled.names, by)
    if request.method not in NATIVE_METHODS or request.method == "moreau":
        raise ModelError(
            f'Sensitivities take the default, "taylor" or "implicit", not {request.method!r}.'
        )
    sensitivities = Sensitivities(compiled, request, names)
    result = simulate(compiled.model, request, sensitivities.p, sensitivities.run)
    try:
        result.sensitivities = sensitivities.of(result)
    except SimulationError as error:
        error.result = result
        raise
    return result


class Sensitivities:
    """Make the request's result with `run` as its workspace, and then give it to `of`."""

    def __init__(self, compiled: Compiled, request: Request, by: Sequence[str]) -> None:
        self._compiled, self._request, self._by = compiled, request, by
        self.p = compiled.all_parameters(request.p)
        self._directions, self._sizes = self._seeds()
        shape = len(by), len(request.times)
        self._in_lanes = kept = Samples.empty(compiled.model, *shape)
        job = {"times": request.times, "y": kept.y, "rates": kept.rates, "outputs": kept.outputs}
        is_kinked = any(name in compiled.description.kinked_params for name in by)
        self.run = None if is_kinked else followed_run(compiled, request, self._directions, **job)

    def of(self, result: Result) -> dict[str, dict[str, Array]]:
        """For each name, the derivative of every quantity at the result's samples."""
        if self.run is not None and not self.run.gave_up and result.stopped_by is None:
            kept = self._in_lanes
            for array in (kept.y, kept.rates, kept.outputs):
                array /= self._sizes[:, None, None]
            stacked = kept.by_name() | {"t": np.zeros(kept.y.shape[:2])}
            found = [{name: each[i] for name, each in stacked.items()} for i in range(len(kept.y))]
        else:
            leader = Leader(self._compiled, self._request, result)
            found = [self._in_engine(leader, index) for index in range(len(self._by))]
        return dict(zip(self._by, found, strict=True))

    def _seeds(self) -> tuple[Directions, Array]:
        """Each name changes by a size that the tolerances can see, whatever its unit."""
        names, request, count = self._compiled.names, self._request, len(self._by)
        y, p = np.zeros((count, len(names.states))), np.zeros((count, len(self.p)))
        least = unit_of(request)
        sizes = np.empty(count)
        for row, name in enumerate(self._by):
            if name in names.param_index:
                changes, values, index = p, self.p, names.param_index[name]
            else:
                changes, values, index = y, request.initial, names.state_index[name]
            changes[row, index] = sizes[row] = max(least, abs(values[index]))
        return Directions(y, p), sizes

    def _start_to_vary(self, leader: Leader, varied: Array) -> Array:
        """The request's start values, with the varied ones given. A quaternion is given whole."""
        initial = self._request.initial.copy()
        for first in self._compiled.names.quaternions:
            parts = slice(first, first + 4)
            if not np.isnan(initial[parts]).all():
                initial[parts] = np.nan_to_num(initial[parts])
            elif varied[parts].any():
                initial[parts] = leader.start[parts]
        return np.where(varied & np.isnan(initial), leader.start, initial)

    def _in_engine(self, leader: Leader, index: int) -> dict[str, Array]:
        dy, dp, name = self._directions.y[index], self._directions.p[index], self._by[index]
        initial = self._start_to_vary(leader, dy != 0)
        is_kinked = name in self._compiled.description.kinked_params
        try:
            sides = [
                leader.tangents(seeded(initial, dy), seeded(np.where(dp, p, self.p), dp))
                for p in (either_side(self.p) if is_kinked else [self.p])
            ]
            if leader.rests_on_switch:
                sides = [self._off_switch(leader, initial, dy, dp, side) for side in (1, -1)]
        except NoDerivative as error:
            raise SimulationError(f"The sensitivity by {name!r} {error}") from None
        each = [_by_name(*side) for side in sides]
        size = self._sizes[index] * len(each)
        return {quantity: sum(side[quantity] for side in each) / size for quantity in each[0]}

    def _off_switch(
        self, leader: Leader, initial: Array, dy: Array, dp: Array, side: int
    ) -> tuple[Samples, float]:
        """The tangent of a run that has been moved a little along it, onto one side."""
        way, values = np.append(dy, dp), np.append(leader.start, self.p)
        size = abs(values[way != 0]).max() or min(leader.sizes.max(), 1) or _TINY
        part = side * _OFF_SWITCH * size / abs(way).max()
        moved, p = initial + part * dy, self.p + part * dp
        return leader.beside(moved, p).tangents(seeded(moved, dy), seeded(p, dp))


def _by_name(found: Samples, end_time: float) -> dict[str, Array]:
    tangents = {quantity: derivative(values) for quantity, values in found.by_name().items()}
    tangents["t"] = np.zeros(len(found.y))
    tangents["t"][-1:] = end_time
    return tangents
