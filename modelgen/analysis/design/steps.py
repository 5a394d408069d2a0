"""Many steps of one length, with their derivatives, in one call of C."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from modelgen.analysis.ensemble.chunks import END_COLUMNS
from modelgen.analysis.tangents.dual_runs import ON_THE_WALL, start_impacts
from modelgen.compiled import Compiled
from modelgen.compiled.duals import derivative, seeded
from modelgen.errors import ModelError, SimulationError
from modelgen.quantities import is_labelled, listed
from modelgen.runtime import _native, arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import steps_per_pause
from modelgen.runtime.enums import Status
from modelgen.runtime.model import CompiledModel
from modelgen.runtime.samples import Samples
from modelgen.typing import Array


class Starts(NamedTuple):
    """A row for each step. `p` has the user's parameters."""

    t: Array
    y: Array
    p: Array


class Stepped(NamedTuple):
    y: Array  # at the ends
    samples: Samples


def take_steps(compiled: Compiled, request: Request, starts: Starts) -> Stepped:
    """The request's span and sample times count from each start."""
    return _run(compiled.model, request, starts.t, starts.y, _with_hidden(compiled, starts.p))


def take_tangent_steps(
    compiled: Compiled, request: Request, starts: Starts, by: Sequence[int]
) -> Stepped:
    """In dual numbers. A second axis has a tangent for each state, and then each of `by`."""
    p, (count, n) = _with_hidden(compiled, starts.p), starts.y.shape
    ways = np.eye(n + p.shape[1])[[*range(n), *(n + index for index in by)]]
    both = seeded(np.repeat(np.hstack([starts.y, p])[:, None], len(ways), axis=1), ways)
    both = both.reshape(count * len(ways), -1)
    y, samples = _run(compiled.dual, request, starts.t.repeat(len(ways)), both[:, :n], both[:, n:])
    shape = count, len(ways)
    arrays = (array.reshape(*shape, *array.shape[1:]) for array in samples.arrays)
    return Stepped(y.reshape(*shape, n), Samples(samples.model, *arrays))


def step(
    compiled: Compiled, request: Request, y: Any, p: Any, t: Any, inputs: Any
) -> tuple[Array, Array, Array]:
    names = compiled.names
    by = [arguments.param_index(names, key) for key in listed(inputs)]
    states, times = arguments.states(names, y), arguments.finite_array(t, "t")
    if states.ndim != 2 or len(states) != len(names.states):
        states = arguments.state(names, y)
    values = _parameter_columns(compiled, p)
    try:
        shape = np.broadcast_shapes(states.shape[1:], values.shape[1:], times.shape)
    except ValueError:
        shape = (0, 0)
    if len(shape) > 1:
        raise ModelError(
            f"y, p and t have the shapes {states.shape}, {values.shape} and {times.shape}. Give "
            "each a last axis of one length, or none."
        )
    count = shape[0] if shape else 1
    rows = (np.broadcast_to(x.T, (count, len(x))) for x in (states, values))
    starts = Starts(np.broadcast_to(times, count), *rows)
    end = take_steps(compiled, request, starts).y
    if names.contacts:
        _check_starts(compiled, replace(request, t1=request.t0), starts)
    slopes = derivative(take_tangent_steps(compiled, request, starts, by).y)
    found = end.T, slopes.T[:, : len(states)], slopes.T[:, len(states) :]
    return found if shape else (found[0][..., 0], found[1][..., 0], found[2][..., 0])


def _check_starts(compiled: Compiled, instant: Request, starts: Starts) -> None:
    has_jumped = ~np.isclose(take_steps(compiled, instant, starts).y, starts.y).all(axis=1)
    for t, y, p in zip(*(each[has_jumped] for each in starts), strict=True):
        run = compiled.simulate(replace(instant, t0=t, t1=t, initial=y, p=p))
        for name in start_impacts(run, t):
            raise SimulationError(f"The step has no derivative: {ON_THE_WALL.format(name)}")


def _parameter_columns(compiled: Compiled, p: Any) -> Array:
    """(parameters,) or (parameters, k), from either, or from changes that may be arrays."""
    names = compiled.names
    if p is not None and not is_labelled(p):
        values = arguments.finite_array(p, "p")
        is_many = values.ndim == 2 and len(values) == len(names.params)
        return values if is_many else arguments.parameters(names, p)
    columns: list[Any] = list(arguments.parameters(names, None))
    for key, value in () if p is None else p.items():
        columns[arguments.param_index(names, key)] = arguments.finite_array(value, "p")
    try:
        return np.array(np.broadcast_arrays(*columns), float)
    except ValueError:
        raise ModelError("The arrays in p differ in length. Give each one value, or k.") from None


def _with_hidden(compiled: Compiled, p: Array) -> Array:
    hidden = compiled.all_parameters(np.empty(0))
    return np.hstack([p, np.broadcast_to(hidden, (len(p), len(hidden)))])


def _run(model: CompiledModel, request: Request, t: Array, y: Array, p: Array) -> Stepped:
    t, y, p = map(np.ascontiguousarray, (t, y, p))
    count, request = len(t), replace(request, t0=0.0, t1=request.t1 - request.t0)
    samples, y_final = Samples.empty(model, count, len(request.times)), np.empty_like(y)
    ends, batch = np.empty((count, END_COLUMNS)), _native.Batch(model.library)
    batch.shifts = t
    batch.run_all(
        request.t0,
        request.t1,
        _native.Options(request, keep_events=False),
        steps_per_pause(model),
        np.zeros(1),
        y,
        p,
        np.add.outer(t, request.times),
        ends,
        y_final,
        np.zeros(count, np.int64),
        *samples.arrays,
    )
    for row in np.flatnonzero(ends[:, 0] != Status.OK)[:1]:
        status, culprit, amount, time, _ = ends[row]
        if status == Status.STOPPED:
            raise SimulationError(
                f"Event {model.sources[int(culprit)]!r} ends the run at t = {time:.12g}, within a "
                "step. Take a shorter one, or make the event not terminal."
            )
        raise model.explain(int(status), (int(culprit), amount), time, y[row].real)
    return Stepped(y_final, samples)
