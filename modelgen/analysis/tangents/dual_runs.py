"""Runs of the whole engine in dual numbers, each of which carries one tangent of a plain run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes, derivative, seeded
from modelgen.result import Result
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import execute
from modelgen.runtime.enums import EventKind, LogColumn, Quantity, Status
from modelgen.runtime.samples import Samples
from modelgen.typing import Array

ON_THE_WALL = (
    "it starts with an impact of {!r}, so a small change starts in the wall. Start sooner."
)
_LARGEST = 1e75  # beyond this a derivative's square would spill into the values
# How far a dual run may be from the nominal one, in parts of each state's size and in tolerances.
_UNTIED, _TIED = (1e-6, 1e2), (1e-3, 1e4)
_STEPS_PER_WAYPOINT = 3
_INTO_STEP = 0.381966  # not round, so that no waypoint falls on a clock's tick
_AT_EVENT = 1e-7  # of the span: a sample this near an event may fall on either side of it
_RATTLING_GROWTH = 100  # of a tangent, on the way to a rest
_SOONER = 100  # times atol: it ends a rattle at bounces ten times as fast
_IN_RATTLE = 1e-3  # of the span: a sample this near an event may lie between those two ends
_CONVERGED = 1e-3  # of the tangent


class DualRun(_native.Run):
    """A run in dual numbers, which carries one tangent."""

    def tangent(self) -> tuple[Array, Array]:
        """Of the state, and of the parameters."""
        return derivative(self.y), derivative(self.p)

    def tie(self, y: Array, p: Array, tangent: tuple[Array, Array] | None = None) -> int:
        """Moves onto another run's state. The tangent stays, unless one is given."""
        dy, dp = tangent or self.tangent()
        return self.set(seeded(y, dy), seeded(p, dp))


@dataclass(frozen=True)
class Waypoint:
    """Where a run was, in the middle of a step."""

    t: float
    y: Array
    p: Array
    events: int  # since the last waypoint


class TiedRun(DualRun):
    """A run in dual numbers that is put back on another run's trajectory at each waypoint."""

    def __init__(self, library: _native.Library, waypoints: list[Waypoint], near: Array) -> None:
        """It is tied only from within `near` of a waypoint, and after as many events."""
        self._ahead, self._near, self._events = waypoints[::-1], near, 0

    def advance(self, to: float, budget: int) -> int:
        if not self._ahead:
            return super().advance(to, budget)
        status = super().advance(self._ahead[-1].t, budget)
        if status != Status.OK:
            return status
        there, events = self._ahead.pop(), self.stats["events"]
        is_near = (abs(self.y.real - there.y) <= self._near).all()
        if is_near and events - self._events == there.events:
            status = self.tie(there.y, there.p)
        self._events = self.stats["events"]
        return status or Status.PAUSED


class NoDerivative(Exception):
    """Its text completes "The sensitivity by x ..."."""


def start_impacts(result: Result, t0: float) -> list[str]:
    """The contacts that are struck at the very start."""
    log = result.events
    return [str(name) for name in log.name[(log.t == t0) & (log.kind == "impact")]]


class NominalRun:
    """A plain run, whose tangents are wanted."""

    def __init__(self, compiled: Compiled, request: Request, result: Result) -> None:
        self._compiled, self._result = compiled, result
        self._request = replace(request, dense_output=False, progress=None, times=result.t)
        started, p = _native.Run(compiled.model.library), compiled.all_parameters(request.p)
        started.start(request.t0, request.initial, p, _native.Options(request))
        self.start = started.y
        self.sizes = abs(np.column_stack([self.start, result.y, result.events.after])).max(axis=1)
        self._tolerances = request.absolute_errors(self.sizes) + request.rtol * self.sizes
        self.rests_on_switch = False  # whether the last tangent left a switch that the run stays on

    def beside(self, initial: Array, p: Array) -> NominalRun:
        """That of a run from another start, with the same samples."""
        request = replace(self._request, initial=initial, p=p[: len(self._request.p)])
        if len(times := (result := self._compiled.simulate(request)).t) != len(self._result.t):
            raise NoDerivative(
                f"does not exist: a small change ends the run at t = {times[-1]:.12g}."
            )
        return NominalRun(self._compiled, request, result)

    def tangents(self, initial: Array, p: Array) -> tuple[Samples, float]:
        """The run's samples in dual numbers, and the derivative of the time at which it stopped."""
        self._check_start(derivative(initial), p)
        found, log = self._follow(self._request, initial, p)
        unbounded = ~(abs(derivative(found.y)) < _LARGEST).all(axis=1)
        for t in self._result.t[unbounded]:
            raise NoDerivative(
                f"is unbounded at t = {t:.12g}: the motion is chaotic, or has no derivative there. "
                "Run a shorter span."
            )
        self._check_limit(found, log, initial, p)
        return found, self._end_time(log)

    def _check_start(self, dy: Array, p: Array) -> None:
        compiled, t0 = self._compiled, self._request.t0
        for name in start_impacts(self._result, t0):
            at = t0, self.start, p.real
            gaps = Slopes(compiled).along(Quantity.RESIDUALS, *at, dy, derivative(p))
            if gaps[2 * compiled.description.residual_rows + compiled.names.contacts.index(name)]:
                raise NoDerivative(f"does not exist: {ON_THE_WALL.format(name)}")

    def _follow(self, request: Request, initial: Array, p: Array) -> tuple[Samples, Array]:
        """Most runs need no ties, which cost steps. The result is the samples and the event log."""
        dual, result, near = self._compiled.dual, self._result, self._allowed(*_TIED)
        for tied in (False, True):
            run = TiedRun(dual.library, self._waypoints if tied else [], near)
            outcome = execute(dual, request, initial, p, run)
            if outcome.error is not None:
                if tied:
                    raise outcome.error
                continue
            # A stop within the tolerance of a sample may fall on either side of it.
            rows = np.minimum(np.arange(len(result.t)), len(outcome.t) - 1)
            rows[-1:] = len(outcome.t) - 1
            found = outcome.samples[rows]
            misses = abs(found.y.real - result.y.T) > (near if tied else self._allowed(*_UNTIED))
            if len(parted := result.t[misses.any(axis=1)]):
                parted = result.t[misses.any(axis=1) & ~self._near_event(_AT_EVENT)]
            if not len(parted):
                self.rests_on_switch = run.is_on_switch
                return found, run.take_log(False)
        raise NoDerivative(
            f"does not exist at t = {parted[0]:.12g}: a change within the tolerance gives another "
            "motion there. Run a shorter span."
        )

    def _check_limit(self, found: Samples, log: Array, initial: Array, p: Array) -> None:
        """The engine cuts a Zeno sequence short. If the tangent grew on the way, the answer may be
        that of the last tiny bounces, so it must not change when they are cut sooner."""
        if not (log[:, LogColumn.KIND].real == EventKind.REST).any():
            return
        norms = self._norms(log[:, -len(self.start) :])
        first = next(iter(norms[norms > 0]), 0)
        if norms.max() <= _RATTLING_GROWTH * first:
            return
        request = replace(self._request, atol=_SOONER * self._tolerances)
        changes = self._norms(self._follow(request, initial, p)[0].y - found.y)
        changes[:-1][self._near_event(_IN_RATTLE)[:-1]] = 0
        for t in self._result.t[changes > _CONVERGED * np.maximum(self._norms(found.y), first)]:
            raise NoDerivative(
                f"is lost by t = {t:.12g}: a chaotic rattle made it {norms.max() / first:.0e} "
                "times as large on the way to rest. Take differences of two runs instead."
            )

    def _end_time(self, log: Array) -> float:
        """A rest that no event began, as under viscous damping, has no time to differentiate."""
        end = self._result.t[-1] if self._result.stopped_by else self._request.t0
        if end == self._request.t0:
            return 0
        ends_at_event = self._near_event(_AT_EVENT)[-1] and len(log)
        return float(derivative(log[-1, LogColumn.TIME])) if ends_at_event else np.nan

    def _allowed(self, part: float, tolerances: float) -> Array:
        return part * self.sizes + tolerances * self._tolerances

    def _norms(self, states: Array) -> Array:
        """Of each row's tangent, with the states in their own sizes."""
        return (abs(derivative(states)) / (self.sizes + self._tolerances)).max(axis=1)

    def _near_event(self, part: float) -> NDArray[np.bool_]:
        """For each sample, whether an event lies within this part of the span."""
        t, events = self._result.t, np.sort(self._result.events.t)
        margin = part * abs(t - self._request.t0).max(initial=0)
        return np.searchsorted(events, t - margin) < np.searchsorted(events, t + margin, "right")

    @cached_property
    def _waypoints(self) -> list[Waypoint]:
        """Runs again for the times of the steps, and once more for the states between them."""
        model, request = self._compiled.model, self._request
        p, run = self._compiled.all_parameters(request.p), _native.Run(model.library)
        run.start(request.t0, request.initial, p, _native.Options(request, keep_events=False))
        ends = [request.t0]
        while run.advance(request.t1, _STEPS_PER_WAYPOINT) == Status.PAUSED:
            ends.append(run.t)
        lengths = np.diff([*ends, run.t])
        times = (ends + _INTO_STEP * lengths)[lengths != 0]
        samples = execute(model, replace(request, times=times), request.initial, p).samples
        times = times[: len(samples.y) - 1]  # the last may be that of a stop
        params = np.tile(p, (len(samples.y), 1))
        if held := request.inputs:
            for index in held.series:
                params[: len(times), index] = held.at(index, times, p[index])
        for name, values in samples.reset_params.items():
            params[:, model.names.param_index[name]] = values
        sign = np.sign(request.t1 - request.t0)
        events = np.diff(np.searchsorted(sign * self._result.events.t, sign * times), prepend=0)
        return list(map(Waypoint, times, samples.y, params, events))
