"""Many steps of one length, with their derivatives, in one call of C."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from modelgen.analysis.ensemble.chunks import END_COLUMNS
from modelgen.analysis.tangents.core import go_in_lanes
from modelgen.analysis.tangents.dual_runs import ON_THE_WALL, start_impacts
from modelgen.analysis.tangents.sensitivities import simulate_with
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

_INPUTS_KEPT = 8  # lists of inputs, each with its workspace


class Starts(NamedTuple):
    """A row for each step. `p` has the user's parameters."""

    t: Array
    y: Array
    p: Array
    goes_on: Array | None = None  # not 0 for a step that starts where the last one ends


class Stepped(NamedTuple):
    starts: Starts  # each with its own state
    y: Array  # at the ends
    samples: Samples


class StepSlopes(NamedTuple):
    """A second axis has a tangent for each state, and then for each parameter that was chosen."""

    y: Array  # at the ends
    of: Callable[[str], Array]  # a quantity at the samples
    on_switch: Sequence[int] = ()  # the steps that rest on a switch, which a tangent leaves


def take_steps(compiled: Compiled, request: Request, starts: Starts) -> Stepped:
    """The request's span and sample times count from each start."""
    model, y = compiled.model, np.array(starts.y, order="C")
    whole = starts._replace(y=y, p=_with_hidden(compiled, starts.p))
    found = _run(_native.Batch(model.library), model, request, whole)
    return Stepped(Starts(starts.t, y, starts.p), *found)


def slopes_of_steps(
    compiled: Compiled, request: Request, starts: Starts, by: Sequence[int]
) -> StepSlopes:
    """The last of the request's sample times must be its end."""
    starts = starts._replace(p=_with_hidden(compiled, starts.p))
    (count, n), (y_ways, p_ways) = starts.y.shape, _ways(compiled, by)
    shape, model = (count, len(y_ways)), compiled.model
    if go_in_lanes(compiled, request, p_ways):
        batch = _native.Batch(model.library)
        kept = _split(Samples.empty(model, count * len(y_ways), len(request.times)), shape)
        job = {"times": request.times, "y": kept.y, "rates": kept.rates, "outputs": kept.outputs}
        batch.attach(compiled.dual_lanes, y_ways, p_ways, runs=count, **job)
        _run(batch, model, request, starts, with_samples=False)
        if not batch.gave_up:
            return StepSlopes(kept.y[:, :, -1], kept.by_name().__getitem__)
    y, p = (
        seeded(np.repeat(values[:, None], len(ways), axis=1), ways).reshape(count * len(ways), -1)
        for values, ways in ((starts.y, y_ways), (starts.p, p_ways))
    )
    each = Starts(starts.t.repeat(len(y_ways)), y, p)
    batch, flags = _native.Batch(compiled.dual.library), np.zeros(shape)
    batch.on_switch = flags
    ends, samples = _run(batch, compiled.dual, request, each)
    duals = _split(samples, shape).by_name()
    return StepSlopes(
        derivative(ends).reshape(*shape, n),
        lambda name: derivative(duals[name]),
        np.flatnonzero(flags.any(axis=1)).tolist(),
    )


class Steps:
    """`System.step`. One state of a smooth model goes straight to C."""

    def __init__(self, compiled: Compiled, request: Request) -> None:
        self._compiled, self._request = compiled, request
        self._single = lru_cache(maxsize=_INPUTS_KEPT)(self._single_step)

    def take(self, y: Any, dt: Any, p: Any, t: Any, inputs: Any) -> tuple[Array, Array, Array]:
        keys = tuple(inputs if type(inputs) in (list, tuple) else listed(inputs))
        try:
            single = self._single(keys)
        except TypeError:  # what cannot be a key is no name, and is refused below
            single = None
        return (single and single.take(y, dt, p, t)) or self._many(y, dt, p, t, self._by(keys))

    def _by(self, keys: tuple[Any, ...]) -> list[int]:
        return [arguments.param_index(self._compiled.names, key) for key in keys]

    def _single_step(self, keys: tuple[Any, ...]) -> _native.SingleStep | None:
        compiled, request = self._compiled, self._request
        y_ways, p_ways = _ways(compiled, self._by(keys))
        if not go_in_lanes(compiled, request, p_ways):
            return None
        model, kernels = compiled.model, compiled.right_hand_side
        options = _options(model, request)
        single = _native.SingleStep(model.library, kernels, options, steps_per_pause(model))
        single.attach(compiled.dual_lanes, y_ways, p_ways, times=[0], y=np.empty_like(y_ways))
        return single

    def _many(self, y: Any, dt: Any, p: Any, t: Any, by: list[int]) -> tuple[Array, Array, Array]:
        compiled, names, length = self._compiled, self._compiled.names, arguments.number(dt, "dt")
        request = replace(self._request, t1=length, times=np.array([length]))
        states, times = arguments.states(names, y), arguments.finite_array(t, "t")
        if states.ndim != 2 or len(states) != len(names.states):
            states = arguments.state(names, y)
        if np.isnan(states).any():  # which a start would take for a value to fill in
            raise ModelError("y holds a NaN. Give a number for each state.")
        values = _parameter_columns(compiled, p)
        try:
            shape = np.broadcast_shapes(states.shape[1:], values.shape[1:], times.shape)
        except ValueError:
            shape = (0, 0)
        if len(shape) > 1:
            raise ModelError(
                f"y, p and t have the shapes {states.shape}, {values.shape} and {times.shape}. "
                "Give each a last axis of one length, or none."
            )
        count = shape[0] if shape else 1
        y, p = (np.broadcast_to(x.T, (count, len(x))) for x in (states, values))
        starts, end, _ = take_steps(compiled, request, Starts(np.broadcast_to(times, count), y, p))
        if names.contacts:
            _check_starts(compiled, replace(self._request, t1=0.0), starts)
        stepped = slopes_of_steps(compiled, request, starts, by)
        for row in stepped.on_switch:
            start = Starts(*(x[row] for x in starts[:3]))
            stepped.y[row] = _across_switches(compiled, request, start, by)
        slopes = stepped.y.T
        found = end.T, slopes[:, : len(states)], slopes[:, len(states) :]
        return found if shape else (found[0][..., 0], found[1][..., 0], found[2][..., 0])


def _across_switches(compiled: Compiled, request: Request, start: Starts, by: list[int]) -> Array:
    """One step's slopes as a run's sensitivities, which take the mean of a switch's two sides."""
    names, t = compiled.names, float(start.t)
    own = replace(
        request, t0=t, t1=t + request.t1, times=t + request.times, initial=start.y, p=start.p
    )
    causes = [*names.states, *(names.params[index] for index in by)]
    run = simulate_with(compiled, own, causes)
    return np.array([[run.sensitivity(x, cause)[-1] for x in names.states] for cause in causes])


def _options(model: CompiledModel, request: Request) -> _native.Options:
    """A run begins with tiny steps, to find a force that is flat in time at its start."""
    is_piece = not model.description.depends_on_time
    return _native.Options(request, keep_events=False, is_piece=is_piece)


def _ways(compiled: Compiled, by: Sequence[int]) -> tuple[Array, Array]:
    """The tangents at the start, in rows: of the state, and of all parameters."""
    n, params = len(compiled.names.states), len(compiled.names.params)
    ways = np.eye(n + params + len(compiled.hidden_parameters))[
        [*range(n), *(n + index for index in by)]
    ]
    return ways[:, :n].copy(), ways[:, n:].copy()


def _split(samples: Samples, shape: tuple[int, int]) -> Samples:
    """With one axis for the steps, and one for the tangents."""
    return Samples(samples.model, *(x.reshape(*shape, *x.shape[1:]) for x in samples.arrays))


def _check_starts(compiled: Compiled, instant: Request, starts: Starts) -> None:
    has_jumped = ~np.isclose(take_steps(compiled, instant, starts).y, starts.y).all(axis=1)
    for t, y, p in zip(*(each[has_jumped] for each in starts[:3]), strict=True):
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
    hidden = compiled.hidden_parameters
    return np.hstack([p, np.tile(hidden, (len(p), 1))]) if len(hidden) else p


def _run(
    batch: _native.Batch,
    model: CompiledModel,
    request: Request,
    starts: Starts,
    with_samples: bool = True,
) -> tuple[Array, Samples]:
    """A step that goes on from the last has its start written into `starts.y`."""
    t, y, p = map(np.ascontiguousarray, starts[:3])
    count = len(t)
    samples = Samples.empty(model, count, len(request.times) * with_samples)
    ends, y_final = np.zeros((count, END_COLUMNS)), np.empty_like(y)
    batch.shifts, batch.goes_on = t, starts.goes_on
    batch.run_all(
        0,
        request.t1 - request.t0,
        _options(model, request),
        steps_per_pause(model),
        np.zeros(1),
        y,
        p,
        np.add.outer(t, request.times),
        ends,
        y_final,
        np.zeros(count, np.int64),
        *(samples.arrays if with_samples else [None] * len(samples.arrays)),
    )
    for row in ends[:, 0].nonzero()[0][:1]:
        status, culprit, amount, time, _ = ends[row]
        if status == Status.STOPPED:
            raise SimulationError(
                f"Event {model.sources[int(culprit)]!r} ends the run at t = {time:.12g}, within a "
                "step. Take a shorter one, or make the event not terminal."
            )
        raise model.explain(int(status), (int(culprit), amount), time, y[row].real)
    return y_final, samples
