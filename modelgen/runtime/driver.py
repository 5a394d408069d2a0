"""Drives one run of the engine, and makes a `Result` of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from modelgen.errors import ModelgenError, SimulationError
from modelgen.result import EventLog, PiecewisePolynomial, Result
from modelgen.result.deferred import defer
from modelgen.result.forces import mostly_zeros
from modelgen.runtime import _native
from modelgen.runtime.backend import NATIVE_METHODS, Request
from modelgen.runtime.enums import LogColumn, Status
from modelgen.runtime.lsoda import turn_at
from modelgen.runtime.model import CompiledModel
from modelgen.runtime.samples import Samples
from modelgen.runtime.slow_piles import PileWatch
from modelgen.runtime.status import FIRST_FAILURE, explain_doubt
from modelgen.typing import Array
from modelgen.warning import warn

_PAUSE_SECONDS = 0.05  # between returns to Python, for Ctrl-C and progress
_OPERATIONS_PER_PAUSE = 500_000  # in one order of the series; a safe first guess at that time


@dataclass(slots=True)
class Outcome:
    """A finished run, in the engine's own numbers."""

    run: _native.Run
    status: int
    t: Array
    samples: Samples
    error: ModelgenError | None


def steps_per_pause(model: CompiledModel) -> int:
    operations = 100 + model.library.operations + len(model.names.states) ** 2 // 8
    return 1 + _OPERATIONS_PER_PAUSE // operations


def advance(
    run: _native.Run, to: float, budget: int, progress: Callable[[float], None] | None = None
) -> int:
    while True:
        before, steps = perf_counter(), run.steps
        status = run.advance(to, budget)
        if status != Status.PAUSED:
            return status
        if progress:
            progress(run.t)
        spent = max(perf_counter() - before, _PAUSE_SECONDS / 2)
        budget = 2 + int((run.steps - steps) * _PAUSE_SECONDS / spent)


def execute(
    model: CompiledModel, request: Request, initial: Array, p: Array, run: _native.Run | None = None
) -> Outcome:
    """`run` is the workspace, if not a plain new one."""
    run = run or _native.Run(model.library)
    if status := run.start(request.t0, initial, p, _native.Options(request)):
        raise model.failure(status, run)
    error: ModelgenError | None = None
    run.sample_at(request.times)
    if request.method in NATIVE_METHODS:
        pause = PileWatch(run, request) if model.names.contacts else request.progress
        status = advance(run, request.t1, steps_per_pause(model), pause)
    else:
        from modelgen.runtime.scipy_driver import follow_scipy

        try:
            with turn_at(request.method):
                status = follow_scipy(model, run, request)
        except SimulationError as failure:
            run.take_last_sample()
            status, error = FIRST_FAILURE, failure
    if status >= FIRST_FAILURE and error is None:
        error = model.failure(status, run)
    t, y, rates, outputs, forces = run.taken_samples()
    return Outcome(run, status, t, Samples(model, y, rates, outputs, forces), error)


def simulate(
    model: CompiledModel, request: Request, p: Array, run: _native.Run | None = None
) -> Result:
    started = perf_counter()
    outcome = execute(model, request, request.initial, p, run)
    result = result_of(model, request, outcome)
    result.resample = partial(_resample, model, request, p)
    result.stats["seconds"] = perf_counter() - started
    error = outcome.error or _output_fault(result, outcome.samples)
    if error is not None:
        result.success, result.message = False, str(error)
        error.result = result  # type: ignore[attr-defined]
        raise error
    if doubt := outcome.run.doubt:
        warn(explain_doubt(model.description, *doubt))
    return result


def stopped_by(model: CompiledModel, status: int, culprit: int) -> str | None:
    if status == Status.STOPPED:
        return model.sources[culprit]
    return "rest" if status == Status.AT_REST else None


def ending(stopper: str | None) -> str:
    if stopper is None:
        return "The run reached its end time."
    return "All motion stopped." if stopper == "rest" else f"Event {stopper!r} stopped the run."


def event_log(model: CompiledModel, rows: Array) -> EventLog:
    """From the rows that `Run.take_log` gives."""
    t, source, kind, impulse, friction = rows.T[: LogColumn.STATES]
    states, n = rows.T[LogColumn.STATES :], len(model.names.states)
    before, after = states[:n], states[n:]
    return EventLog(
        t, source, kind, impulse, friction, before, after, model.sources, model.names.states
    )


def result_of(model: CompiledModel, request: Request, outcome: Outcome) -> Result:
    run, states = outcome.run, model.names.states
    stopper = stopped_by(model, outcome.status, run.fault[0]) if outcome.status else None
    known = {
        "t": outcome.t,
        "y": outcome.samples.y.T,
        "states": states,
        "stats": run.stats,
        "success": True,
        "message": ending(stopper),
        "stopped_by": stopper,
        "sol": dense_output(run, len(states)) if request.dense_output else None,
    }
    details = partial(_details, request, outcome.t, outcome.samples, run.take_log(False))
    return defer(Result, known, details)


def _details(request: Request, t: Array, samples: Samples, log: Array) -> dict[str, Any]:
    """The rest of a result's fields. They must not keep the run's workspace alive."""
    model, names = samples.model, samples.model.names
    forces, first, p = samples.forces.T, model.first_normal_row, request.p
    inputs = request.inputs
    held = {names.params[i]: inputs.at(i, t, p[i]) for i in inputs.series} if inputs else {}
    return {
        "coordinates": names.coordinates,
        "model": names.model,
        "description": names.description,
        "params": dict(zip(names.params, p.tolist(), strict=True)),
        "events": event_log(model, log),
        "derivatives": samples.derivatives,
        "outputs": samples.named_outputs,
        "reset_params": held | samples.reset_params,
        "derived_params": samples.derived_params,
        "named_forces": samples.named_forces,
        "energy": samples.energy,
        "constraint_forces": forces[: len(model.constraints)],
        "constraint_names": tuple(row.name for row in model.constraints),
        "contact_forces": forces[first : first + len(names.contacts)],
        "friction_forces": _friction_forces(model, forces),
        "contacts": names.contacts,
        "scene": model.description.scene,
        "scene_values": samples.scene_values.T,
        "sensitivities": {},
        "units": dict(names.units),
        "resample": None,
    }


def _friction_forces(model: CompiledModel, forces: Array) -> Array:
    rows, contacts = model.tangent_rows, len(model.names.contacts)
    if rows and len(rows) == contacts and all(len(own) == 1 for own in rows.values()):
        return forces[rows[0][0] : rows[0][0] + contacts]
    found = mostly_zeros((contacts, forces.shape[1]))
    is_used = np.asarray(forces.any(axis=1) if rows else ())
    for contact, own in rows.items():
        if is_used[own].any():
            found[contact] = np.linalg.norm(forces[own], axis=0) if own[1:] else forces[own[0]]
    return found


def dense_output(run: _native.Run, states: int) -> PiecewisePolynomial:
    steps = run.take_log(True)
    if not len(steps):
        return PiecewisePolynomial(np.array([run.t]), np.ones(1), run.y.reshape(1, 1, states))
    return PiecewisePolynomial(
        steps[:, 0], steps[:, 1], steps[:, 2:].reshape(len(steps), -1, states)
    )


def _resample(
    model: CompiledModel, request: Request, p: Array, times: Array, dense_output: bool = False
) -> Result:
    times = np.asarray(times, float)
    again = replace(request, times=times, progress=None, dense_output=dense_output)
    return result_of(model, again, execute(model, again, again.initial, p))


def _output_fault(result: Result, samples: Samples) -> SimulationError | None:
    if not (found := _native.first_nan(samples.outputs, 1 + len(samples.model.output_columns))):
        return None
    sample, column = found
    return SimulationError(
        f"Output {['energy', *result.outputs][column]!r} is not a real number at t = "
        f"{result.t[sample]:.12g}. Give it a value there, with Piecewise."
    )
