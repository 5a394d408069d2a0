"""The cost and the conditions of a goal, with their derivatives, from runs of the model.

The unknowns are the free values, the controls interval by interval, and the states at the starts
of all segments but the first. A segment is a few intervals in a row.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelgen.analysis.design.goals import END_TIME, Goal
from modelgen.analysis.design.steps import Starts, slopes_of_steps, take_steps
from modelgen.analysis.tangents.sensitivities import simulate_with
from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes
from modelgen.runtime.backend import Request
from modelgen.runtime.enums import Quantity
from modelgen.runtime.samples import Quantities
from modelgen.typing import Array

_SEGMENTS = 8  # more make the solver's dense matrices slow, and gain little
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_TIME_NUDGE = 1e-4  # of the span, for its central difference


@dataclass
class Shot:
    """Each array's last axis is the value, and then any derivatives by the unknowns."""

    ends: dict[str, Array]  # the quantities that are asked about, at each interval's end
    integrand: Array  # the sum of its means over the intervals
    defects: Array  # how far each segment ends from the next one's start
    length: Array  # of an interval


def gauss_rule(edges: Array) -> tuple[Array, Array]:
    """The nodes and weights for an integral over the panels between these."""
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (_NODES + 1)).ravel(), (halves * _WEIGHTS).ravel()


class _Rule(NamedTuple):
    """Gauss's, in each panel of an interval."""

    parts: Array  # of the interval: the nodes, and then its end
    mean: Array  # weights for those
    end: Array

    @classmethod
    def of(cls, panels: int) -> _Rule:
        nodes, weights = gauss_rule(np.linspace(0, 1, panels + 1))
        return cls(np.append(nodes, 1), np.append(weights, 0), np.append(0 * weights, 1))


class Shooting:
    def __init__(self, compiled: Compiled, request: Request, goal: Goal) -> None:
        self._compiled, self._request, self.goal = compiled, request, goal
        names, description = compiled.names, compiled.description
        # A state between segments could lie inside a wall, or off a constraint.
        can_part = goal.controls and not (names.contacts or description.residual_rows)
        count = min(_SEGMENTS, goal.intervals) if can_part else 1
        self._firsts = np.arange(count + 1) * goal.intervals // count
        self._segment_of = np.repeat(np.arange(count), np.diff(self._firsts))
        self._goes_on = np.isin(np.arange(goal.intervals), self._firsts, invert=True).astype(float)
        sizes = len(goal.free), goal.intervals * len(goal.controls), (count - 1) * len(names.states)
        self.size = sum(sizes)
        self.free, controls, nodes = np.split(np.arange(self.size), np.cumsum(sizes[:-1]))
        self.controls = controls.reshape(goal.intervals, len(goal.controls))
        self.groups = (*self.free[:, None], *self.controls.T)  # of choices that have one size
        self.nodes = nodes.reshape(count - 1, len(names.states))
        self.node_times = self._firsts[1:-1] / goal.intervals  # as parts of the span
        columns = [*self.free, *self.controls[0]]  # of the unknowns that act at the start
        self._at_start = list(zip(goal.free + goal.controls, columns, strict=True))
        self.use_panels(1)
        # Each interval's causes are its start, its controls, and the free parameters.
        free_params = [name for name in goal.free if name in names.param_index]
        shared = np.array([goal.free.index(name) for name in free_params], int)
        self._by = [names.param_index[name] for name in goal.controls + free_params]
        self._varied = np.hstack([self.controls, np.tile(shared, (goal.intervals, 1))])
        place = np.arange(goal.intervals) - self._firsts[self._segment_of]
        self._followers = [np.flatnonzero(place == k) for k in range(1, place.max() + 1)]

    def use_panels(self, count: int) -> None:
        """In each interval, for the integral."""
        self.panels, self._rule, self._last_z = count, _Rule.of(count), b""

    def request_at(self, z: Array) -> Request:
        """With the free values, and the first interval's controls."""
        names, request = self._compiled.names, self._request
        initial, p, t1 = request.initial.copy(), request.p.copy(), request.t1
        for name, column in self._at_start:
            if name in names.param_index:
                p[names.param_index[name]] = z[column]
            elif name == END_TIME:
                t1 = float(z[column])
            else:
                initial[names.state_index[name]] = z[column]
        return replace(request, initial=initial, p=p, t1=t1)

    def __call__(self, z: Array, with_slopes: bool) -> Shot:
        shoot = self._in_steps if self.goal.controls else self._in_one_run
        shot = shoot(z, with_slopes)
        if with_slopes and END_TIME in self.goal.free:
            column = self.goal.free.index(END_TIME)
            nudge = _TIME_NUDGE * (z[column] - self._request.t0) * np.eye(len(z))[column]
            sides = shot, shoot(z + nudge, False), shoot(z - nudge, False)
            arrays = ([*x.ends.values(), x.integrand, x.defects, x.length] for x in sides)
            for own, later, earlier in zip(*arrays, strict=True):
                own[..., 1 + column] = (later - earlier)[..., 0] / (2 * nudge[column])
        return shot

    def _in_steps(self, z: Array, with_slopes: bool) -> Shot:
        goal, names = self.goal, self._compiled.names
        if z.tobytes() != self._last_z:  # the solver asks for slopes where it has just been
            self._last_steps, self._last_z = self._steps(z), z.tobytes()
        request, stepping, starts, y, plain = self._last_steps
        width, ends, nodes = 1 + len(z) * with_slopes, y[..., None], z[self.nodes, None]
        if with_slopes:
            slopes = slopes_of_steps(self._compiled, stepping, starts, self._by)
            causes, carried = self._chained(request, slopes.y)
            ends = np.concatenate([ends, carried], axis=2)
            nodes = np.concatenate([nodes, causes[self._firsts[1:-1], : y.shape[1]]], axis=2)
        defects = (ends[self._firsts[1:-1] - 1] - nodes).reshape(self.nodes.size, width)

        def weighted(name: str, weights: Array) -> Array:
            if weights is self._rule.end and name in names.state_index:
                return ends[:, names.state_index[name]]
            found = np.zeros((goal.intervals, width))
            if name in plain:
                found[:, 0] = plain[name] @ weights
                if with_slopes:
                    found[:, None, 1:] = (slopes.of(name) @ weights)[:, None] @ causes
            elif name == END_TIME:
                found[:, 0] = starts.t + stepping.times @ weights
            else:
                found[:, 0] = starts.p[:, index := names.param_index[name]]
                if with_slopes and index in self._by:
                    found[:, 1:] = causes[:, y.shape[1] + self._by.index(index)]
            return found

        return self._shot(weighted, defects, np.append(stepping.t1, np.zeros(width - 1)))

    def _shot(self, weighted: Callable[[str, Array], Array], defects: Array, length: Array) -> Shot:
        """`weighted` sums a quantity over the parts of each interval."""
        goal = self.goal
        integrand = (
            weighted(goal.integral, self._rule.mean).sum(axis=0) if goal.integral else 0 * length
        )
        return Shot(
            {name: weighted(name, self._rule.end) for name in goal.at_ends},
            integrand,
            defects,
            length,
        )

    def _steps(self, z: Array) -> tuple[Request, Request, Starts, Array, Quantities]:
        """The whole run's request, one step's, and the steps' starts, ends and samples."""
        request = self.request_at(z)
        length = (request.t1 - request.t0) / self.goal.intervals
        stepping = replace(request, t0=0.0, t1=length, times=length * self._rule.parts)
        start = self._compiled.start_state(request.t0, request.initial, request.p)
        y = np.concatenate([start[None], z[self.nodes]])[self._segment_of]
        p = request.p[None].repeat(len(y), axis=0)
        p[:, self._by] = z[self._varied]
        starts = Starts(request.t0 + length * np.arange(len(y)), y, p, self._goes_on)
        starts, ends, samples = take_steps(self._compiled, stepping, starts)
        return request, stepping, starts, ends, samples.by_name()

    def _chained(self, request: Request, slopes: Array) -> tuple[Array, Array]:
        """The derivatives by the unknowns of each interval's causes, and of its end."""
        causes, n, slopes = self._causes.copy(), slopes.shape[2], slopes.transpose(0, 2, 1)
        self._vary_start(request, causes[0, :n])
        for rows in self._followers:
            causes[rows, :n] = slopes[rows - 1] @ causes[rows - 1]
        return causes, slopes @ causes

    @cached_property
    def _causes(self) -> Array:
        """Those that are themselves unknowns."""
        n, rows = self.nodes.shape[1], np.arange(self.goal.intervals)[:, None]
        causes = np.zeros((self.goal.intervals, n + len(self._by), self.size))
        causes[rows, n + np.arange(len(self._by)), self._varied] = 1
        causes[self._firsts[1:-1, None], np.arange(n), self.nodes] = 1
        return causes

    @cached_property
    def _slopes(self) -> Slopes:
        return Slopes(self._compiled)

    def _vary_start(self, request: Request, slopes: Array) -> None:
        """The start may follow from any free value, or from the first controls."""
        names, p = self._compiled.names, self._compiled.all_parameters(request.p)
        for name, column in self._at_start:
            dy = np.arange(len(slopes)) == names.state_index.get(name)
            dp = np.arange(len(p)) == names.param_index.get(name)
            at = request.t0, request.initial, p
            slopes[:, column] = self._slopes.along(Quantity.START_STATE, *at, dy, dp)

    def _in_one_run(self, z: Array, with_slopes: bool) -> Shot:
        """A terminal event may end it. The intervals then stretch with the time of that."""
        goal, compiled, request = self.goal, self._compiled, self.request_at(z)
        parts = (np.arange(goal.intervals)[:, None] + self._rule.parts).ravel() / goal.intervals
        times, span = times_across(compiled, request, parts)
        by = [name for name in goal.free if name != END_TIME] if with_slopes else []
        request = replace(request, times=times)
        run = simulate_with(compiled, request, by) if by else compiled.simulate(request)
        width = 1 + len(z) * with_slopes
        length = span / goal.intervals * np.eye(width)[0]
        found = {
            name: np.zeros((len(times), width)) for name in {*goal.at_ends, goal.integral} if name
        }
        for name, values in found.items():
            values[:, 0] = run[name] if name in run else run.params[name]
        for cause in by:
            column = 1 + goal.free.index(cause)
            length[column] = run.sensitivity(END_TIME, cause)[-1] / goal.intervals
            for name, values in found.items():
                values[:, column] = run.sensitivity(name, cause) if name in run else name == cause
        _move_end(found, length, parts)
        split = {name: x.reshape(goal.intervals, -1, width) for name, x in found.items()}
        return self._shot(lambda name, weights: weights @ split[name], np.zeros((0, width)), length)


def times_across(compiled: Compiled, request: Request, parts: Array) -> tuple[Array, float]:
    """At these parts of a run, and its length. If an event ends it, the last time lies beyond
    that, so that the run takes its last sample there."""
    stop = compiled.simulate(replace(request, times=np.empty(0))).t
    span = float(np.append(request.t1, stop)[-1] - request.t0)
    times = request.t0 + span * parts
    times[-1] = request.t1 if np.isfinite(request.t1) else request.t0 + 2 * span
    return times, span


def _move_end(found: Mapping[str, Array], length: Array, parts: Array) -> None:
    """Samples before the end have derivatives at fixed times, though they move with it."""
    for values in found.values() if length[1:].any() else ():
        rates = np.gradient(values[:, 0], parts, edge_order=2)
        values[:-1, 1:] += np.outer(parts * rates, length[1:] / length[0])[:-1]


def cost_of(goal: Goal, shot: Shot) -> Array:
    cost = shot.length[0] * shot.integrand
    cost[1:] += shot.length[1:] * shot.integrand[0]
    return cost if goal.terminal is None else cost + shot.ends[goal.terminal][-1]
