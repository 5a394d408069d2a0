"""SciPy's steppers, kept on the constraints and away from NaN.

Time here is counted from the run's start, so that a late start costs no digits.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.integrate

from modelgen.errors import SimulationError
from modelgen.reference.constraints import EPS, Constraints, Ranks
from modelgen.reference.floors import FADING, SMALLEST, rounding_floors, starting_floors
from modelgen.reference.motion import Motion
from modelgen.runtime.backend import Request
from modelgen.typing import Array

EXPLICIT = ("RK23", "RK45", "DOP853")


@dataclass(frozen=True)
class Step:
    start: float
    end: float
    y: Array  # at the end, on the constraints
    at: Callable[[Any], Array]


class Stepper:
    """Takes one step at a time towards the end of a run."""

    def __init__(self, motion: Motion, constraints: Constraints, request: Request) -> None:
        self._motion, self._constraints, self._request = motion, constraints, request
        self.end = request.t1 - request.t0  # or the next stop time
        self.ranks = Ranks()
        self.steps = self.evaluations = 0
        self._atol = np.zeros(len(request.initial))  # the solver sees changes to it
        self._last_length = 0.0

    def restart(self, time: float, y: Array, p: Array, first_step: float | None = None) -> None:
        self._time, self._y, self._p, self._first_step = time, y, p, first_step
        self._solver: Any = None

    def step(self) -> Step:
        while True:
            self._tried = self._time
            try:
                step = self._attempt()
                break
            except SimulationError:
                # Only a trial stage may have left the model's domain: see if a short step does.
                shorter = abs(self._tried - self._time) / 4
                if shorter <= max(64 * EPS * abs(self._time), EPS**2 * self._request.time_scale):
                    raise
                self.restart(self._time, self._y, self._p, shorter)
        self.steps += 1
        request, solver = self._request, self._solver
        self._time, self._y = step.end, step.y
        self._constraints.observe(request.t0 + step.end, step.y, self._p, self.ranks)
        if request.atol is None:
            self._update_floors(step)
        # A restart costs an explicit method nothing, and the others their history.
        allowed = 0 if request.method in EXPLICIT else self._atol + request.rtol * np.abs(step.y)
        if (np.abs(step.y - solver.y) > 10 * allowed).any():
            self.restart(step.end, step.y, self._p, getattr(solver, "h_abs", None))
        return step

    def _attempt(self) -> Step:
        request = self._request
        if self._solver is None:
            remaining = abs(self.end - self._time)
            self._solver = getattr(scipy.integrate, request.method)(
                self._rates,
                self._time,
                self._y.copy(),
                self.end,
                rtol=max(request.rtol, 100 * EPS),
                atol=self._floors(),
                max_step=request.max_step,
                first_step=self._first_step and min(self._first_step, remaining),
            )
        solver = self._solver
        with np.errstate(all="ignore"):
            solver.step()
        if solver.status == "failed" or solver.t == self._time or not np.isfinite(solver.y).all():
            coarse = request.rtol * (np.abs(self._y).max() or 1)
            if request.atol is None and (self._atol < coarse).any():
                # A rate may jump where its state is zero.
                self._atol, self._solver = np.maximum(self._atol, coarse), None
                return self._attempt()
            self._tried = self._time
            raise self._stalled()
        interpolant = solver.dense_output()
        self._tried = solver.t
        y = self._constraints.project(request.t0 + solver.t, solver.y, self._p, self.ranks)
        return Step(self._time, solver.t, y, interpolant)

    def _floors(self) -> Array:
        if self._request.atol is not None:
            self._atol = np.maximum(self._request.atol, 1e-100)
        else:
            changes = self._rates(self._time, self._y) * self._request.time_scale
            floors = starting_floors(self._y, changes, self._request.rtol)
            self._atol = np.maximum(floors, self._atol)
        return self._atol

    def _update_floors(self, step: Step) -> None:
        """Rounding shows by steps that do not grow."""
        length, rtol = abs(step.end - step.start), self._request.rtol
        if length < self._last_length:
            with suppress(SimulationError):
                found = rounding_floors(self._rates, step.at, step.start, step.end)
                most = rtol * np.abs(step.y).max()  # more is a kink, and no rounding
                np.maximum(self._atol, np.minimum(found, most), out=self._atol)
        self._atol[(step.y != 0) & (self._atol > SMALLEST)] *= FADING
        if self._motion.model.constraints:  # they share each state's rounding among all
            np.maximum(self._atol, 100 * EPS * np.abs(step.y).max(), out=self._atol)
        self._last_length = length

    def _rates(self, time: float, y: Array) -> Array:
        self._tried = time
        self.evaluations += 1
        return self._motion.rates(self._request.t0 + time, y, self._p, self.ranks.velocities)

    def _stalled(self) -> SimulationError:
        t, model = self._request.t0 + self._time, self._motion.model
        if any(row.driven is not None for row in model.constraints):
            return self._constraints.locked(t, self._y, "its speed grows without bound")
        rates = self._rates(self._time, self._y)
        name = model.state_names[np.argmax(np.abs(rates) / (1 + np.abs(self._y)))]
        return SimulationError(
            f"At t = {t:.12g} the step size fell to nothing, with {name!r} changing fastest. The "
            "solution may be unbounded or singular there: check the model, or end the run sooner."
        )
