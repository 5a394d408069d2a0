"""A fit's search: least squares with exact derivatives, or with differences where there are none.

A search ends with a verdict of our own, because SciPy's says only that its steps became small.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from modelgen.analysis.fit.measurements import Measurements
from modelgen.analysis.tangents.core import Tangents
from modelgen.analysis.tangents.sensitivities import unit_changes, unit_of
from modelgen.compiled import Compiled
from modelgen.errors import ModelgenError, SimulationError
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import Outcome, execute, result_of
from modelgen.typing import Array

_TOLERANCE = 1e-12
# Steps of central differences, as parts of a value's scale. A rattle's noise swamps short ones.
_DIFFERENCE, _CHECK_OF_DIFFERENCE, _CHECK_OF_EXACT = 1e-4, 4e-4, 1e-6
_CREDIBLE = 0.1  # a column of the Jacobian and its check agree to this part
_NOISE = 100  # tolerances: the error of a whole run
_NEGLIGIBLE = 1e-6  # a value whose whole effect is this part of the misses says nothing of scale
_AT_BOUND = 1e-6  # of a value's scale


@dataclass(frozen=True)
class Solution:
    x: Array
    residuals: Array
    jacobian: Array
    message: str

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)


@dataclass(frozen=True)
class Problem:
    """Covers the measurements up to the request's last time."""

    compiled: Compiled
    request: Request
    measured: Measurements
    free: list[str]
    limits: Array  # (2, free)
    exact: bool = True  # whether to try exact derivatives

    def until(self, part: float) -> Problem:
        times = self.request.times
        end = times[max(int(part * len(times)), 1) - 1]
        return replace(self, request=replace(self.request, t1=end, times=times[times <= end]))

    def request_at(self, x: Array) -> Request:
        names, initial, p = self.compiled.names, self.request.initial.copy(), self.request.p.copy()
        for name, value in zip(self.free, x, strict=True):
            if name in names.param_index:
                p[names.param_index[name]] = value
            else:
                initial[names.state_index[name]] = value
        return replace(self.request, initial=initial, p=p)

    @property
    def used(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.measured.values) & (self.measured.t <= self.request.t1)

    def residuals(self, x: Array) -> Array:
        found = self._at_data(self._run(self.request_at(x)).samples.by_name())
        return ((found - self.measured.values) / self.measured.sigma)[self.used]

    def solve(self, guess: Array, tolerance: float = _TOLERANCE) -> Solution:
        """SciPy sees each value over its scale, since some of its thresholds are absolute."""
        first = self._jacobian(guess, _or_one(guess))
        scale = self._scales(guess, self.residuals(guess), first)

        def jacobian(z: Array) -> Array:
            is_first = (z == guess / scale).all()
            return (first if is_first else self._jacobian(z * scale, scale)) * scale

        with np.errstate(all="ignore"):
            found = least_squares(
                lambda z: self._trial(z * scale),
                guess / scale,
                jacobian,
                self.limits / scale,
                ftol=tolerance,
                xtol=tolerance,
                gtol=None,
            )
        x = np.clip(found.x * scale, *self.limits)
        return Solution(x, found.fun, found.jac / scale, found.message)

    def fault(self, found: Solution) -> str | None:
        """Why the solution is not one, or None."""
        J, misses = found.jacobian, np.linalg.norm(found.residuals)
        scale, noise = self._scales(found.x, found.residuals, J), self._noise()
        if not J.any() and misses > noise:
            return (
                "The fit cannot move: near these values, none of them changes what was measured. "
                "Start from other values."
            )
        steps = scale * (_CHECK_OF_EXACT if self.exact else _CHECK_OF_DIFFERENCE)
        check = self._differences(found.x, steps)
        wrong = np.linalg.norm(check - J, axis=0) - noise / steps
        for index in np.flatnonzero(~(wrong <= _CREDIBLE * np.linalg.norm(J, axis=0))):
            return (
                f"The run does not change smoothly with {self.free[index]!r}, so neither the "
                "values nor their errors can be trusted. Fit a shorter span, or positions alone."
            )
        # A value that a bound holds back is as good as it can be.
        downhill = -np.sign(found.residuals @ J)
        room = abs(np.where(downhill < 0, *self.limits) - found.x)
        J = (J / _or_one(np.linalg.norm(J, axis=0)))[:, room > _AT_BOUND * scale]
        gain = np.linalg.norm(J @ np.linalg.lstsq(J, found.residuals, rcond=1e-8)[0])
        if gain > noise + misses * min(np.sqrt(len(found.x) / len(J)), 0.5):
            return (
                "The fit stalled short of a minimum: the model fails or jumps just beyond these "
                "values. Start from others, or give bounds."
            )
        return None

    def _run(self, request: Request, run: _native.Run | None = None) -> Outcome:
        p = self.compiled.all_parameters(request.p)
        outcome = execute(self.compiled.model, request, request.initial, p, run)
        if outcome.error is not None:
            raise outcome.error
        return outcome

    def _trial(self, x: Array) -> Array:
        """Values that the model refuses are infinitely wrong, so that the search backs off."""
        try:
            return self.residuals(x)
        except ModelgenError:
            return np.full(self.used.sum(), np.inf)

    def _jacobian(self, x: Array, scale: Array) -> Array:
        if self.exact:
            request = self.request_at(x)
            tangents = Tangents(self.compiled, request)
            directions = unit_changes(self.compiled, request, self.free)
            outcome = self._run(request, tangents.workspace(directions))
            with suppress(SimulationError):
                found = tangents.at_samples(result_of(self.compiled.model, request, outcome))
                columns = [self._at_data(each) / self.measured.sigma for each in found.values()]
                if np.isfinite(J := np.column_stack([each[self.used] for each in columns])).all():
                    return J
        return self._differences(x, _DIFFERENCE * np.maximum(abs(x), _DIFFERENCE * scale))

    def _differences(self, x: Array, steps: Array) -> Array:
        """Central, but one-sided at a bound or where the model fails."""
        columns = []
        for index, step in enumerate(np.diag(steps)):
            points = [np.clip(x + way * step, *self.limits) for way in (-1, 1)]
            ends = [(point[index], self._trial(point)) for point in points]
            (low, below), (high, above) = (
                end if np.isfinite(end[1]).all() else (x[index], self.residuals(x)) for end in ends
            )
            columns.append((above - below) / (high - low or 1))
        return np.column_stack(columns)

    def _scales(self, x: Array, residuals: Array, jacobian: Array) -> Array:
        """A value's own size. For one near zero, the change that would matter, up to a unit."""
        misses = max(np.linalg.norm(residuals), self._noise() / _NEGLIGIBLE)
        with np.errstate(divide="ignore", invalid="ignore"):
            telling = misses / np.linalg.norm(jacobian, axis=0)
        unknown = np.fmax(abs(x), np.fmin(telling, unit_of(self.request)))
        return _or_one(np.where(abs(x) > _NEGLIGIBLE * telling, abs(x), unknown))

    def _noise(self) -> float:
        """The length of the residuals that the integration's error could make."""
        values, states = self.measured.values, self.compiled.names.state_index
        atol = self.request.absolute_errors(abs(values[self.used]))
        floors = [[atol[states[n]] if n in states else atol.min()] for n in self.measured.names]
        errors = (floors + self.request.rtol * abs(values)) / self.measured.sigma
        return _NOISE * float(np.linalg.norm(errors[self.used]))

    def _at_data(self, quantities: Mapping[str, Array]) -> Array:
        """After a terminal event, the last values hold."""
        rows = np.searchsorted(self.request.times, self.measured.t)
        unloaded = np.zeros(1)  # derivatives leave out a contact that carries no force
        found = (quantities.get(name, unloaded) for name in self.measured.names)
        return np.array([values.take(rows, mode="clip") for values in found])


def _or_one(x: Array) -> Array:
    return np.where(x == 0, 1, abs(x))
