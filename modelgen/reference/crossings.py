"""Finding the first place in a step where a guard crosses zero, by sampling it densely."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from modelgen.reference.guards import Guards, rounding
from modelgen.reference.stepper import Step
from modelgen.typing import Array

SAMPLES = 33
MAX_HALVINGS = 24
# Chebyshev points, in which no period can hide, and the matrix that gives the last few terms of
# the series through them. Where those are not small, the samples are too far apart.
_POINTS = (1 - np.cos(np.linspace(0, np.pi, SAMPLES))) / 2
_TAIL = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _POINTS - 1, SAMPLES - 1))[-8:].T
# A guard that starts at zero may be back there at any moment, however soon.
_EARLY = np.concatenate([[0], _POINTS[1] * 0.5 ** np.arange(50, 0, -1), _POINTS[1:]])


@dataclass(frozen=True)
class Crossing:
    """A guard's zero, between two times as close as rounding allows."""

    guard: int
    near: float
    far: float
    jump: bool = False


class Watch:
    """Remembers on which side of zero each guard is, from one restart to the next."""

    def __init__(self, guards: Guards, t0: float, p: Array, sides: Array, slack: Array) -> None:
        """`slack` is above 0 for a guard that starts on zero; its side may then be 0, unknown."""
        self._guards, self._t0, self._p = guards, t0, p
        self.sides, self.slack = sides, slack
        self.has_left = slack == 0

    def first_crossing(self, step: Step, is_last: bool) -> Crossing | None:
        if not len(self.sides):
            return None
        self._step = step
        noise = rounding(self._guards.values, self._t0 + step.start, step.at(step.start), self._p)
        self._band = np.maximum(noise, self.slack * ~self.has_left)
        crossing = self._scan(step.start, step.end, MAX_HALVINGS)
        # No later step will show that these went on through, or show it before a projection.
        arrived = self.has_left & (is_last | self._guards.is_kink)
        if crossing is None and arrived.any():
            end = self._t0 + step.end, step.at(step.end), self._p
            slack = 10 * rounding(self._guards.values, *end) * self._guards.is_kink
            arrived &= self.sides * self._values(step.end) <= slack
            if arrived.any():
                arrived &= self._guards.is_kink | (self._guards.headings(*end) != 0)
            if arrived.any():
                return Crossing(int(arrived.argmax()), step.end, step.end)
        return crossing

    def _values(self, time: float) -> Array:
        return self._guards.values(self._t0 + time, self._step.at(time), self._p)

    def _scan(self, start: float, end: float, halvings: int) -> Crossing | None:
        points = _POINTS if self.has_left.all() else _EARLY
        times = start + (end - start) * points
        p = np.repeat(self._p[:, None], len(times), axis=1)
        values = self._guards.values(self._t0 + times, self._step.at(times), p)
        if halvings and not self._resolved(values[:, np.r_[0, 1 - SAMPLES : 0]]):
            middle = (start + end) / 2
            return self._scan(start, middle, halvings - 1) or self._scan(middle, end, halvings - 1)
        undefined = ~np.isfinite(values[~self._guards.is_switch]).all(axis=0)
        if undefined.any():
            time = times[undefined.argmax()]
            self._guards.checked(self._t0 + time, self._step.at(time), self._p)

        left_at = {}
        for guard in np.flatnonzero(~self.has_left):
            away = np.flatnonzero(np.abs(values[guard]) > self._band[guard])
            if away.size:
                self.sides[guard] = self.sides[guard] or np.sign(values[guard, away[0]])
                if self.sides[guard] * values[guard, away[0]] > 0:
                    left_at[guard] = times[away[0]]
        heights = self.sides[:, None] * values
        close = np.fmin.reduce(heights, axis=1) < np.fmax.reduce(heights, axis=1) / 2
        close |= (heights < 0).any(axis=1)
        found = [self._cross(int(guard), times, heights[guard]) for guard in np.flatnonzero(close)]
        first = min(filter(None, found), key=lambda c: abs(c.near), default=None)
        for guard, time in left_at.items():
            self.has_left[guard] = first is None or abs(time) <= abs(first.near)
        return first

    def _resolved(self, values: Array) -> bool:
        defined = np.isfinite(values).all(axis=1)
        if not (defined | self._guards.is_switch).all():
            return False
        values, band = values[defined], self._band[defined]
        scale = np.maximum(1e-4 * np.ptp(values, axis=1), 1e-2 * np.abs(values).min(axis=1))
        return bool((np.abs(values @ _TAIL).max(axis=1) <= scale + band).all())

    def _cross(self, guard: int, times: Array, heights: Array) -> Crossing | None:
        """One guard's first crossing, given its samples with the sign that makes them positive."""

        def height(time: float) -> float:
            return float(self.sides[guard] * self._values(time)[guard])

        band = self._band[guard]
        padded = np.pad(heights, 2, mode="edge")
        lowest = (heights <= padded[1:-3]) & (heights <= padded[3:-1])
        may_graze = lowest & (2 * heights < np.maximum(padded[:-4], padded[4:]))
        may_graze &= self.has_left[guard] | (np.fmax.accumulate(heights) > band)
        for index in np.flatnonzero(may_graze | (heights < -band)):
            beyond = times[index]
            if heights[index] >= -band:
                beyond = _lowest(height, times[max(int(index) - 1, 0)], times[: index + 2][-1])
                if height(beyond) >= -band:
                    continue
            above = np.flatnonzero((np.abs(times) < abs(beyond)) & (heights > 0))
            if not above.size:
                return Crossing(guard, times[0], times[0])
            near, far = _root(height, times[above[-1]], beyond)
            drop = heights[above[-1]] - height(beyond)
            # A gap may jump to zero, as where corners meet, so long as it does not land below.
            fall = height(near) * (not self._guards.is_contact[guard]) - height(far)
            jump = fall > 1e-2 * drop + 100 * band
            return Crossing(guard, near, far, jump)
        return None


def _lowest(f: Callable[[float], float], a: float, b: float) -> float:
    found = minimize_scalar(
        lambda x: f(a + x * (b - a)), bounds=(0, 1), method="bounded", options={"xatol": 1e-9}
    )
    return float(a + found.x * (b - a))


def _root(f: Callable[[float], float], above: float, below: float) -> tuple[float, float]:
    """Neighbouring times between these two, with `f` negative only at the second."""
    root = brentq(f, above, below, xtol=1e-300, maxiter=500, disp=False) if f(above) > 0 else above
    low, high = sorted([above, below])
    near = far = root
    nudge = np.copysign(np.spacing(max(abs(root), 1e-3 * (high - low))), below - above)
    while f(near) < 0 and near != above:
        near, far, nudge = np.clip(near - nudge, low, high), near, 2 * nudge
    while f(far) >= 0 and far != below:
        far, nudge = np.clip(far + nudge, low, high), 2 * nudge
    return float(near), float(far)
