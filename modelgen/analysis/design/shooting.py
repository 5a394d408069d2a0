"""The cost and the conditions of a goal, with their derivatives, from runs of the model.

The unknowns are the free values, the controls interval by interval, and the states at the starts
of all segments but the first. A segment is a few intervals in a row.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelgen.analysis.design.goals import END_TIME, Goal
from modelgen.analysis.design.steps import Starts, slopes_of_steps, take_steps
from modelgen.analysis.tangents.sensitivities import simulate_with
from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes
from modelgen.runtime.backend import Request
from modelgen.runtime.enums import Quantity
from modelgen.typing import Array

_SEGMENTS = 10  # more make the solver's dense matrices slow, and gain little
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_PARTS = np.append((_NODES + 1) / 2, 1)  # of an interval: Gauss's nodes, and then its end
_TIME_NUDGE = 1e-4  # of the span, for its central difference


@dataclass
class Shot:
    """Each array's last axis is the value, and then any derivatives by the unknowns."""

    quantities: dict[str, Array]  # (intervals, parts of one, last axis)
    defects: Array  # how far each segment ends from the next one's start
    length: Array  # of an interval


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
        self.nodes = nodes.reshape(count - 1, len(names.states))
        self.node_times = self._firsts[1:-1] / goal.intervals  # as parts of the span
        columns = [*self.free, *self.controls[0]]  # of the unknowns that act at the start
        self._at_start = list(zip(goal.free + goal.controls, columns, strict=True))
        self._last_z = np.empty(0)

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
            arrays = ([*x.quantities.values(), x.defects, x.length] for x in sides)
            for own, later, earlier in zip(*arrays, strict=True):
                own[..., 1 + column] = (later - earlier)[..., 0] / (2 * nudge[column])
        return shot

    def _in_steps(self, z: Array, with_slopes: bool) -> Shot:
        goal, names, request = self.goal, self._compiled.names, self.request_at(z)
        length = (request.t1 - request.t0) / goal.intervals
        stepping = replace(request, t0=0.0, t1=length, times=length * _PARTS)
        unknowns = np.column_stack([z, np.eye(len(z))]) if with_slopes else z[:, None]
        free_params = [name for name in goal.free if name in names.param_index]
        by = [names.param_index[name] for name in goal.controls + free_params]
        shared = [goal.free.index(name) for name in free_params]
        columns = np.hstack([self.controls, np.tile(shared, (goal.intervals, 1))])
        varied = unknowns[columns.astype(int)]
        firsts = np.concatenate([self._start(request, unknowns)[None], unknowns[self.nodes]])
        p = np.tile(request.p, (goal.intervals, 1))
        p[:, by] = varied[..., 0]
        times = request.t0 + length * np.arange(goal.intervals)
        if not np.array_equal(z, self._last_z):  # the solver asks for slopes where it has just been
            starts = Starts(times, firsts[self._segment_of, :, 0], p, self._goes_on)
            self._last_steps, self._last_z = take_steps(self._compiled, stepping, starts), z.copy()
        starts, y, samples = self._last_steps
        ends, plain = y[..., None], samples.by_name()
        if with_slopes:
            slopes = slopes_of_steps(self._compiled, stepping, starts, by)
            causes, carried = self._chained(slopes.y, firsts[..., 1:], varied[..., 1:])
            ends = np.concatenate([ends, carried], axis=2)
        shape = goal.intervals, len(_PARTS), unknowns.shape[1]
        found = {name: np.zeros(shape) for name in goal.watched}
        for name, values in found.items():
            if name in plain:
                values[..., 0] = plain[name]
                if with_slopes:
                    values[..., 1:] = slopes.of(name).transpose(0, 2, 1) @ causes
            elif name == END_TIME:
                values[..., 0] = times[:, None] + stepping.times
            elif (index := names.param_index[name]) in by:
                values[:] = varied[:, by.index(index), None]
            else:
                values[..., 0] = request.p[index]
        defects = (ends[self._firsts[1:-1] - 1] - firsts[1:]).reshape(self.nodes.size, shape[-1])
        return Shot(found, defects, length * np.eye(1, shape[-1])[0])

    def _chained(self, slopes: Array, firsts: Array, varied: Array) -> tuple[Array, Array]:
        """The derivatives by the unknowns of each interval's causes, and of its end."""
        n = firsts.shape[1]
        causes = np.concatenate([firsts[self._segment_of], varied], axis=1)
        ends, rows = np.empty_like(causes[:, :n]), self._firsts[:-1]
        while len(rows):
            ends[rows] = slopes[rows].transpose(0, 2, 1) @ causes[rows]
            rows = rows[rows + 1 < self._firsts[self._segment_of[rows] + 1]] + 1
            causes[rows, :n] = ends[rows - 1]
        return causes, ends

    @cached_property
    def _slopes(self) -> Slopes:
        return Slopes(self._compiled)

    def _start(self, request: Request, unknowns: Array) -> Array:
        """The start may follow from any free value, or from the first controls."""
        compiled, names, p = self._compiled, self._compiled.names, request.p
        y = compiled.start_state(request.t0, request.initial, p)
        start, p = np.outer(y, np.eye(1, unknowns.shape[1])), compiled.all_parameters(p)
        for name, column in self._at_start if unknowns.shape[1] > 1 else ():
            dy = np.arange(len(y)) == names.state_index.get(name)
            dp = np.arange(len(p)) == names.param_index.get(name)
            at = request.t0, request.initial, p
            start[:, 1 + column] = self._slopes.along(Quantity.START_STATE, *at, dy, dp)
        return start

    def _in_one_run(self, z: Array, with_slopes: bool) -> Shot:
        """A terminal event may end it. The intervals then stretch with the time of that."""
        goal, compiled, request = self.goal, self._compiled, self.request_at(z)
        parts = (np.arange(goal.intervals)[:, None] + _PARTS).ravel() / goal.intervals
        times, span = times_across(compiled, request, parts)
        by = [name for name in goal.free if name != END_TIME] if with_slopes else []
        request = replace(request, times=times)
        run = simulate_with(compiled, request, by) if by else compiled.simulate(request)
        width = 1 + len(z) * with_slopes
        length = span / goal.intervals * np.eye(width)[0]
        found = {name: np.zeros((len(times), width)) for name in goal.watched}
        for name, values in found.items():
            values[:, 0] = run[name] if name in run else run.params[name]
        for cause in by:
            column = 1 + goal.free.index(cause)
            length[column] = run.sensitivity(END_TIME, cause)[-1] / goal.intervals
            for name, values in found.items():
                values[:, column] = run.sensitivity(name, cause) if name in run else name == cause
        return Shot(_with_moving_end(found, length, parts), np.zeros((0, width)), length)


def times_across(compiled: Compiled, request: Request, parts: Array) -> tuple[Array, float]:
    """At these parts of a run, and its length. If an event ends it, the last time lies beyond
    that, so that the run takes its last sample there."""
    stop = compiled.simulate(replace(request, times=np.empty(0))).t
    span = float(np.append(request.t1, stop)[-1] - request.t0)
    times = request.t0 + span * parts
    times[-1] = request.t1 if np.isfinite(request.t1) else request.t0 + 2 * span
    return times, span


def _with_moving_end(found: Mapping[str, Array], length: Array, parts: Array) -> dict[str, Array]:
    """Samples before the end have derivatives at fixed times, though they move with it."""
    for values in found.values() if length[1:].any() else ():
        rates = np.gradient(values[:, 0], parts, edge_order=2)
        values[:-1, 1:] += np.outer(parts * rates, length[1:] / length[0])[:-1]
    return {name: x.reshape(-1, len(_PARTS), x.shape[-1]) for name, x in found.items()}


def cost_of(goal: Goal, shot: Shot) -> Array:
    cost = np.zeros(len(shot.length))
    if goal.integral is not None:
        mean = (_WEIGHTS / 2) @ shot.quantities[goal.integral][:, :-1].sum(axis=0)
        cost += shot.length[0] * mean
        cost[1:] += shot.length[1:] * mean[0]
    return cost if goal.terminal is None else cost + shot.quantities[goal.terminal][-1, -1]
