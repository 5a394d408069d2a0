"""A fit's search: least squares with exact derivatives, or with differences where there are none.

A search ends with a verdict of our own, because SciPy's says only that its steps became small.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from modelgen.analysis.fit.experiment import Experiment
from modelgen.analysis.tangents.sensitivities import unit_of
from modelgen.errors import ModelgenError, SimulationError
from modelgen.typing import Array

_TOLERANCE = 1e-12
# Steps of central differences, as parts of a value's scale. A rattle's noise swamps short ones.
_DIFFERENCE, _CHECK_OF_DIFFERENCE, _CHECK_OF_EXACT = 1e-4, 4e-4, 1e-6
_CREDIBLE = 0.1  # a column of the Jacobian and its check agree to this part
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
    experiments: list[Experiment]
    free: list[str]
    limits: Array  # (2, free)
    exact: bool = True  # whether to try exact derivatives

    def until(self, part: float) -> Problem:
        return replace(self, experiments=[each.until(part) for each in self.experiments])

    @property
    def points(self) -> int:
        return sum(int(each.used.sum()) for each in self.experiments)

    def residuals(self, x: Array) -> Array:
        return np.concatenate([each.residuals(x) for each in self.experiments])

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

    def _trial(self, x: Array) -> Array:
        """Values that the model refuses are infinitely wrong, so that the search backs off."""
        try:
            return self.residuals(x)
        except ModelgenError:
            return np.full(self.points, np.inf)

    def _jacobian(self, x: Array, scale: Array) -> Array:
        if self.exact:
            with suppress(SimulationError):
                if np.isfinite(J := np.vstack([each.slopes(x) for each in self.experiments])).all():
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
        unknown = np.fmax(abs(x), np.fmin(telling, unit_of(self.experiments[0].request)))
        return _or_one(np.where(abs(x) > _NEGLIGIBLE * telling, abs(x), unknown))

    def _noise(self) -> float:
        return float(np.linalg.norm([each.noise() for each in self.experiments]))


def _or_one(x: Array) -> Array:
    return np.where(x == 0, 1, abs(x))
