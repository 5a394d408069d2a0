"""`Tangents`: how a run changes with small changes at its start.

They follow a run that the engine makes, and are tied to its states, so that they belong to it even
in chaos. Along a smooth run they go side by side in SIMD lanes. Through anything else, each is
carried by the whole engine in dual numbers. Only this file chooses between the two.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from modelgen.analysis.tangents.dual_runs import NoDerivative, NominalRun
from modelgen.analysis.tangents.growth import LENGTH, Space, checked
from modelgen.analysis.tangents.stiff_growth import growth_in_duals
from modelgen.compiled import Compiled
from modelgen.compiled.duals import derivative, seeded
from modelgen.errors import SimulationError
from modelgen.result import Result
from modelgen.runtime import _native
from modelgen.runtime.backend import AUTOMATIC, Request
from modelgen.runtime.driver import advance, steps_per_pause
from modelgen.runtime.samples import Samples
from modelgen.runtime.sides import either_side
from modelgen.typing import Array

_OFF_SWITCH = 1e-7  # of a value's size: clear of a guard's error, and too little to bend the motion
_TINY = 1e-20  # stands for the size of a model whose states are all zero


@dataclass(frozen=True)
class Directions:
    """Changes at the start, with a row for each tangent. `p` includes the hidden parameters."""

    names: Sequence[str]
    y: Array
    p: Array
    sizes: Array  # of the changes, by which the tangents are divided


def go_in_lanes(compiled: Compiled, request: Request, p_tangents: Array) -> bool:
    """Whether tangents can follow a request's run in SIMD lanes, which this compiles if so."""
    ends_by_time = isfinite(request.t1) and not request.until_rest
    by_series = request.method in (AUTOMATIC, "taylor")
    is_smooth = compiled.description.is_smooth and not p_tangents[:, _kinked(compiled)].any()
    is_plain = ends_by_time and by_series and request.guess is None and request.inputs is None
    return is_plain and is_smooth and compiled.dual_lanes is not None


class Tangents:
    """Those of one request's run: at its samples, or as they grow."""

    def __init__(self, compiled: Compiled, request: Request) -> None:
        self._compiled, self._request = compiled, request
        self.p = compiled.all_parameters(request.p)
        self._kinked = _kinked(compiled)

    def workspace(self, directions: Directions) -> _native.Run | None:
        """In which to make the request's result, which `at_samples` then takes."""
        self._directions, times = directions, self._request.times
        self._kept = kept = Samples.empty(self._compiled.model, len(directions.y), len(times))
        job = {"times": times, "y": kept.y, "rates": kept.rates, "outputs": kept.outputs}
        self._run = self._in_lanes(directions.y, directions.p, **job)
        return self._run

    def at_samples(self, result: Result) -> dict[str, dict[str, Array]]:
        """For each direction, the derivative of every quantity at the result's samples."""
        names, kept = self._directions.names, self._kept
        if self._run is None or self._run.gave_up or result.stopped_by is not None:
            nominal = NominalRun(self._compiled, self._request, result)
            return {name: self._in_duals(nominal, row) for row, name in enumerate(names)}
        for array in (kept.y, kept.rates, kept.outputs):
            array /= self._directions.sizes[:, None, None]
        stacked = kept.by_name().without_contacts | {"t": np.zeros(kept.y.shape[:2])}
        return {name: {key: x[row] for key, x in stacked.items()} for row, name in enumerate(names)}

    def growth(self, count: int, times: tuple[float, float]) -> Array:
        """The logs of the stretches, between two times, of so many that are kept orthonormal."""
        model, request = self._compiled.model, self._request
        space, growth = Space(self._compiled, request, count), np.zeros(count)
        y, p = LENGTH * space.generic(space.basis, count).T.copy(), np.zeros((count, len(self.p)))
        if run := self._in_lanes(y, p, growth=growth, length=LENGTH):
            space.start(model, run)
            for time in times:
                growth[:] = 0
                if time != request.t0:
                    status = advance(run, time, steps_per_pause(model), request.progress)
                    checked(model, run, status)
        return growth if run and not run.gave_up else growth_in_duals(space, count, times)

    def _in_lanes(self, y: Array, p: Array, /, **job: Any) -> _native.FollowedRun | None:
        """A run that these tangents follow in SIMD lanes, or None if they cannot.

        `job` has the fields of mg_tangent_job that say what to keep.
        """
        compiled = self._compiled
        if not go_in_lanes(compiled, self._request, p):
            return None
        run = _native.FollowedRun(compiled.model.library)
        run.attach(compiled.dual_lanes, y, p, **job)
        return run

    def _start_to_vary(self, nominal: NominalRun, varied: Array) -> Array:
        """The request's start values, with the varied ones given. A quaternion is given whole."""
        initial = self._request.initial.copy()
        for first in self._compiled.names.quaternions:
            parts = slice(first, first + 4)
            if not np.isnan(initial[parts]).all():
                initial[parts] = np.nan_to_num(initial[parts])
            elif varied[parts].any():
                initial[parts] = nominal.start[parts]
        return np.where(varied & np.isnan(initial), nominal.start, initial)

    def _in_duals(self, nominal: NominalRun, index: int) -> dict[str, Array]:
        directions = self._directions
        dy, dp, name = directions.y[index], directions.p[index], directions.names[index]
        initial = self._start_to_vary(nominal, dy != 0)
        try:
            sides = [
                nominal.tangents(seeded(initial, dy), seeded(np.where(dp, p, self.p), dp))
                for p in (either_side(self.p) if dp[self._kinked].any() else [self.p])
            ]
            if nominal.rests_on_switch:
                sides = [self._off_switch(nominal, initial, dy, dp, side) for side in (1, -1)]
        except NoDerivative as error:
            raise SimulationError(f"The sensitivity by {name!r} {error}") from None
        each = [_by_name(*side) for side in sides]
        size = directions.sizes[index] * len(each)
        names = dict.fromkeys(name for side in each for name in side)
        return {name: sum(side.get(name, 0) for side in each) / size for name in names}

    def _off_switch(
        self, nominal: NominalRun, initial: Array, dy: Array, dp: Array, side: int
    ) -> tuple[Samples, float]:
        """The tangent of a run that has been moved a little along it, onto one side."""
        way, values = np.append(dy, dp), np.append(nominal.start, self.p)
        size = abs(values[way != 0]).max() or min(nominal.sizes.max(), 1) or _TINY
        part = side * _OFF_SWITCH * size / abs(way).max()
        moved, p = initial + part * dy, self.p + part * dp
        return nominal.beside(moved, p).tangents(seeded(moved, dy), seeded(p, dp))


def _kinked(compiled: Compiled) -> list[int]:
    return [compiled.names.param_index[name] for name in compiled.description.kinked_params]


def _by_name(found: Samples, end_time: float) -> dict[str, Array]:
    sampled = found.by_name().with_loaded_contacts()
    tangents = {quantity: derivative(values) for quantity, values in sampled.items()}
    tangents["t"] = np.zeros(len(found.y))
    tangents["t"][-1:] = end_time
    return tangents
