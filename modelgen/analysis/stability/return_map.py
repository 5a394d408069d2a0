"""The return map of an event: from just after one occurrence to just after a later one.

A point is the state, then the parameters that events reset, then the time.
"""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from modelgen.compiled import Compiled
from modelgen.compiled.duals import SCALE, Slopes, derivative, seeded
from modelgen.errors import SimulationError
from modelgen.newton import project
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import advance, ending, execute, steps_per_pause, stopped_by
from modelgen.runtime.enums import LogColumn, Quantity, Status
from modelgen.runtime.status import FIRST_FAILURE
from modelgen.typing import Array

_MAX_STEPS = 100_000  # without the event, after which it is taken never to come
_HORIZONS = 8.0 ** np.arange(20)
_PROJECTIONS = 6
_REWOUND = 6
_ON_GUARD = 1e-9  # of the variables' sizes
_TIME_NUDGE = 1e-6  # of the time's size
_SAMPLES = 17  # of a cycle, for its variables' sizes
# Unless every state is smaller, one that is all but zero on the cycle has this size; or with atol,
# so many times that.
_SMALLEST_SIZE, _ATOLS = 1e-4, 1e9


class ReturnMap:
    def __init__(self, compiled: Compiled, request: Request, source: int, count: int) -> None:
        self._compiled, self._source, self._count = compiled, source, count
        names = compiled.names
        # Time or a first-order state can end a rest.
        mechanical = 2 * names.coordinates - len(names.quaternions)
        may_wake = compiled.description.depends_on_time or 0 < mechanical < len(names.states)
        self._request = replace(request, until_rest=not may_wake)
        self._slopes, self._scratch = Slopes(compiled), _native.Run(compiled.model.library)
        self._p = compiled.all_parameters(request.p)
        self._reset = [names.param_index[name] for name in names.reset_params]
        self._constraint_rows = 2 * compiled.description.residual_rows
        self.label = compiled.description.guards[source]
        self.is_clock = compiled.model.sources[source] in compiled.description.clocks
        self.on_guard = False  # whether the event leaves the state on its own surface
        y = compiled.start_state(request.t0, request.initial, request.p)
        self.start = np.concatenate([y, self._p[self._reset], [request.t0]])

    def __call__(self, point: Array) -> Array:
        return self._follow(point, self._count)

    def with_parameter(self, index: int, value: float) -> ReturnMap:
        other = copy(self)
        other._p = np.where(np.arange(len(self._p)) == index, value, self._p)
        other._request = replace(self._request, p=other._p[: len(self._request.p)])
        return other

    def tick(self, point: Array) -> float:
        """The period, if the event is a clock."""
        residuals = self._evaluate(Quantity.RESIDUALS, point)
        return float(residuals[self._constraint_rows + self._source])

    def slopes(self, point: Array, sizes: Array) -> Array:
        """The map's derivative, with each variable in its own size."""
        length = max(1, 1 / sizes[:-1].max())  # or the tangents' absolute tolerance would count
        ends = [self(seeded(point, way)) for way in np.diag(length * sizes)]
        return derivative(np.array(ends).T) / (length * sizes[:, None])

    def fastest_rate(self, point: Array) -> float:
        """Of any state, in free motion."""
        t, y, p = self._split(point, self._p)
        return float(abs(self._compiled.rhs(t, y, p[: len(self._request.p)])).max())

    def enter(self, point: Array) -> Array:
        """Runs to the first occurrence, and learns there what the section is like."""
        point = self._follow(point, 1)
        self.on_guard = True
        if self.is_clock:
            return point
        sizes = np.append(np.full(len(point) - 1, abs(point[:-1]).max() or 1), abs(point[-1]) or 1)
        reach = abs(self.gradients(point, sizes)[-1]).sum()
        self.on_guard = abs(self._residuals(point)[-1]) <= _ON_GUARD * reach
        return point

    def rewind(self, point: Array) -> Array:
        """Runs backwards for some occurrences, towards any cycle that repels."""
        return self._follow(point, _REWOUND * self._count, direction=-1)

    def sizes(self, point: Array, end: Array, drifts: Any) -> Array:
        """How large each variable gets on the way to `end`; or how far it moves, if it `drifts`."""
        t, y, p = self._split(point, self._p)
        times = np.linspace(t, end[-1], _SAMPLES)
        request = replace(self._request, t0=t, t1=end[-1], times=times, until_rest=False)
        samples = execute(self._compiled.model, request, y, p).samples
        way = np.column_stack([samples.y, *samples.reset_params.values()])
        way = np.vstack([point[:-1], way, end[:-1]])
        sizes = np.where(drifts[:-1], np.ptp(way, axis=0), abs(way).max(axis=0))
        largest = sizes[: len(y)][~drifts[: len(y)]].max(initial=0) or _SMALLEST_SIZE
        least = _SMALLEST_SIZE if request.atol is None else _ATOLS * request.atol
        least = np.maximum(np.minimum(least, largest), np.finfo(float).tiny ** 0.25)
        of_params = np.where(sizes[len(y) :] > 0, sizes[len(y) :], 1)
        return np.concatenate([np.maximum(sizes[: len(y)], least), of_params, [end[-1] - t or 1]])

    def gradients(self, point: Array, sizes: Array) -> Array:
        """Of what is zero on the section, the constraints and perhaps the event's guard, with each
        variable in its own size."""
        by_others = self._along(Quantity.RESIDUALS, point, sizes)[self._rows]
        # This column only aims the projection and the directions, so a difference will do.
        nudge = np.append(np.zeros(len(point) - 1), _TIME_NUDGE * sizes[-1])
        by_time = self._residuals(point + nudge) - self._residuals(point - nudge)
        found = np.column_stack([by_others, by_time / (2 * _TIME_NUDGE)])
        return np.vstack([found, np.eye(len(point))[-1]]) if self.is_clock else found

    def project(self, point: Array, sizes: Array, movable: Any) -> Array:
        """The nearest point of the section that differs only in the `movable` variables."""

        def residual(at: Array) -> tuple[Array, Array]:
            gradients = self.gradients(at, sizes)[: len(self._rows), movable]
            lengths = np.linalg.norm(gradients, axis=1) + np.finfo(float).tiny ** 0.25
            return self._residuals(at) / lengths, gradients / lengths[:, None]

        return project(residual, point, sizes * movable, _PROJECTIONS) if self._rows else point

    def energy(self, point: Array) -> float:
        return float(self._evaluate(Quantity.ENERGY, point)[0])

    def energy_gradient(self, point: Array, sizes: Array) -> Array:
        return np.append(self._along(Quantity.ENERGY, point, sizes), 0)

    @property
    def _rows(self) -> list[int]:
        rows = list(range(self._constraint_rows))
        return [*rows, len(rows) + self._source] if self.on_guard and not self.is_clock else rows

    def _split(self, point: Array, p: Array) -> tuple[Any, Array, Array]:
        """The time, the state, and `p` with the point's parameters in it."""
        count, p = len(point) - len(self._reset) - 1, p.copy()
        p[self._reset] = point[count:-1]
        return point[-1], point[:count].copy(), p

    def _evaluate(self, quantity: Quantity, point: Array) -> Array:
        return self._compiled.model.evaluate(self._scratch, quantity, *self._split(point, self._p))

    def _residuals(self, point: Array) -> Array:
        return self._evaluate(Quantity.RESIDUALS, point)[self._rows]

    def _along(self, quantity: Quantity, point: Array, sizes: Array) -> Array:
        """A column for each variable but the time."""
        here, none = self._split(point, self._p), np.zeros(len(self._p))
        ways = (self._split(way, none)[1:] for way in np.diag(sizes)[:-1])
        return np.column_stack([self._slopes.along(quantity, *here, *way) for way in ways])

    def _follow(self, point: Array, count: int, direction: int = 1) -> Array:
        """To so many occurrences. A point in dual numbers carries its tangent there."""
        is_dual, stop = np.iscomplexobj(point), (self._source, count)
        model = self._compiled.dual if is_dual else self._compiled.model
        t, y, p = self._split(point, seeded(self._p) if is_dual else self._p)
        run = _native.Run(model.library)
        request = replace(self._request, t0=0, t1=direction)
        options = _native.Options(request, stop=stop, time_tangent=t.imag / SCALE)
        status = run.start(t.real, y, p, options)
        for horizon in _HORIZONS:
            if status == Status.OK and run.steps < _MAX_STEPS:
                status = advance(run, t.real + direction * horizon, steps_per_pause(model))
        if status >= FIRST_FAILURE:
            raise SimulationError(str(model.failure(status, run)))
        if status != Status.STOPPED or run.fault[0] != self._source:
            stopper = stopped_by(model, status, run.fault[0])
            why = ending(stopper) if stopper else f"It ran to t = {run.t:.6g}."
            raise SimulationError(f"The run does not reach {self.label}. {why}")
        end = run.take_log(False)[-1, LogColumn.TIME]
        return np.concatenate([run.y, run.p[self._reset], [end]])
