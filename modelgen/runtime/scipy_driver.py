"""Drives SciPy's steppers, while the engine finds and handles the events along their steps."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.integrate

from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.enums import Quantity, Status
from modelgen.runtime.model import CompiledModel
from modelgen.typing import Array

_IMPLICIT = ("Radau", "BDF", "LSODA")
_SMALLEST_RTOL = 100 * np.finfo(float).eps  # SciPy warns below this, and uses it
_STEPS_AT_AN_EDGE = 16
_SHORTEST_STEP = 64  # in roundings of the time; SciPy's steppers refuse less
_NO_PROGRESS = 1e-6  # of a step


def follow_scipy(model: CompiledModel, run: _native.Run, request: Request) -> int:
    """Returns the engine's last status."""
    end, first_step = request.t1, None
    while True:
        status = run.settle(end)
        stop = (min if end >= request.t0 else max)(end, run.next_tick)
        shortest = _SHORTEST_STEP * np.spacing(abs(stop if np.isfinite(stop) else run.t))
        if status == Status.OK and abs(stop - run.t) <= shortest:
            status = run.advance(end, _SHORTEST_STEP if stop == end else 1)
        elif status == Status.HAND_OVER:
            status = run.advance(end, 2)  # only the series can judge a singular position or a pole
        elif status == Status.OK:
            try:
                start, stepper = run.t, _stepper(model, run, request, stop, first_step)
                status, first_step = _step_until_change(stepper, model, run, request), None
                # An interpolant of low order may disagree with the series on where a guard heads
                # from zero. The same restart would then follow for ever.
                is_stuck = abs(run.t - start) <= _NO_PROGRESS * abs(stepper.t - start)
                if status == Status.RESTART and is_stuck:
                    status = run.advance(end, _STEPS_AT_AN_EDGE)
            except _native.OutsideDomain as outside:
                # The series tell whether the motion itself leaves the domain.
                tried = abs(outside.args[0] - run.t)
                status = run.advance(end, _STEPS_AT_AN_EDGE)
                first_step = max(tried / 4, shortest)
        if status not in (Status.PAUSED, Status.RESTART, Status.HAND_OVER):
            return status


def _stepper(
    model: CompiledModel, run: _native.Run, request: Request, stop: float, first_step: float | None
) -> Any:
    n = len(model.names.states)

    def jacobian(t: float, y: Array) -> Array:
        status, values = run.evaluate(Quantity.JACOBIAN, t, np.ascontiguousarray(y), None, n * n)
        if status != Status.OK:
            raise _native.OutsideDomain(t)
        return values.reshape(n, n)

    return getattr(scipy.integrate, request.method)(
        run.rates,
        run.t,
        run.y,
        stop,
        rtol=max(request.rtol, _SMALLEST_RTOL),
        atol=run.atol,
        max_step=request.max_step,
        first_step=first_step and min(first_step, abs(stop - run.t)),
        **({"jac": jacobian} if request.method in _IMPLICIT else {}),
    )


def _step_until_change(
    stepper: Any, model: CompiledModel, run: _native.Run, request: Request
) -> int:
    is_watched = model.library.guards or request.dense_output or request.until_rest
    direction, due = (1 if request.t1 >= request.t0 else -1), request.times
    while stepper.status == "running":
        before = stepper.y.copy()
        stepper.step()
        if stepper.status == "failed" or stepper.t == stepper.t_old:
            # A low order can need steps below the rounding of time. The series go on, or say why.
            return run.advance(request.t1, _STEPS_AT_AN_EDGE)
        taken = run.sample_count
        if is_watched or (taken < len(due) and direction * (stepper.t - due[taken]) >= 0):
            times = stepper.t_old + (stepper.t - stepper.t_old) * _native.FIT_NODES
            states = np.ascontiguousarray(stepper.dense_output()(times).T)
            states[0], states[-1] = before, stepper.y  # LSODA's interpolant can miss both
            status = run.follow(stepper.t, states)
        else:  # the interpolant, which can cost more than the step, would go unused
            status = run.follow_chord(stepper.t, stepper.y)
        if request.progress:
            request.progress(run.t)
        if status != Status.OK:
            return status
    return Status.RESTART
