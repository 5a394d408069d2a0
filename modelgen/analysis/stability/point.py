"""The model near one state, with its contacts open or held as the engine finds them there."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from modelgen.compiled import Compiled
from modelgen.compiled.duals import derivative, seeded
from modelgen.errors import ModelError, ModelgenError
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.enums import EventKind, LogColumn, Quantity
from modelgen.runtime.model import CompiledModel
from modelgen.runtime.samples import Samples
from modelgen.runtime.sides import either_side, mean_of_sides
from modelgen.runtime.status import FIRST_FAILURE
from modelgen.typing import Array


@dataclass(frozen=True)
class Change:
    """A direction in which to differentiate. Each part is an array, or 0."""

    y: Any = 0.0
    p: Any = 0.0
    rows: Any = 0.0  # an acceleration that each row is to have


class Point:
    """The request gives the time, the parameters and the tolerances. It serves one thread.

    With `closed`, the contacts that touch are held, or with `only_loaded` those that push.
    """

    def __init__(
        self,
        compiled: Compiled,
        request: Request,
        y: Array,
        closed: bool,
        only_loaded: bool = False,
    ) -> None:
        self._compiled, self._request, self.y = compiled, request, y
        self.is_closed, self._only_loaded = closed, only_loaded
        self._p = compiled.all_parameters(request.p)
        self._run = self._workspace(compiled.model, y, self._p)
        first = compiled.model.first_normal_row
        self._normal_rows = slice(first, first + len(compiled.names.contacts))
        self._places = [(y, self._p)]
        if compiled.description.has_switches:
            self._places += zip(either_side(y), either_side(self._p), strict=True)
        self._dual_runs: dict[int, _native.Run] = {}

    @cached_property
    def _time_scale(self) -> float:
        """Over which the modes are judged: that in which the bodies would fall by their size."""
        count, t = self._compiled.names.coordinates, self._request.t0
        with suppress(ModelgenError):
            accelerations = self._compiled.rhs(t, self.y, self._request.p)[count:][:count]
            pull = abs(accelerations).max(initial=0)
            return max(1, float(abs(self.y[:count]).max(initial=0) / (pull or np.inf)) ** 0.5)
        return 1

    @cached_property
    def rates(self) -> Array:
        return self._value(Quantity.RATES)

    @cached_property
    def rate_errors(self) -> Array:
        """What rounding can leave in each rate, with the forces of any closed contacts."""
        own = np.nan_to_num(self._value(Quantity.RATE_ERRORS), posinf=0)
        if not self.closed_contacts.any():
            return own
        free = Point(self._compiled, self._request, self.y, closed=False)
        loads = abs(free.rates - self.rates)
        acted = np.any([self.velocity_slopes(Change(dy)) for dy in np.eye(len(loads))], axis=1)
        return own + acted * 8 * np.finfo(float).eps * loads.max()

    @cached_property
    def is_held(self) -> Any:
        """For each row: of a constraint, or of whatever is closed or stuck."""
        return self._rows[0] != 0

    @cached_property
    def contact_forces(self) -> Array:
        return self._rows[2, self._normal_rows]

    @cached_property
    def closed_contacts(self) -> Any:
        """For each contact, whether it is held."""
        return self.is_held[self._normal_rows]

    @cached_property
    def held_velocities(self) -> Array:
        """They should all be zero."""
        return self._rows[1, self.is_held]

    def position_slopes(self, change: Change) -> Array:
        """Of the held rows, zero for those with no position; and then of the invariants."""
        return self._compiled.model.held_positions(
            self._along(Quantity.RESIDUALS, change), self.is_held
        )

    def velocity_slopes(self, change: Change) -> Array:
        """Of `held_velocities`."""
        return self._along(Quantity.ROWS, change).reshape(3, -1)[1, self.is_held]

    def rate_slopes(self, change: Change) -> Array:
        return self._along(Quantity.RATES, change)

    def quantity_slopes(self, change: Change, names: Sequence[str]) -> list[Array]:
        """Of quantities that a run samples."""
        outputs, rows = (self._along(each, change) for each in (Quantity.OUTPUTS, Quantity.ROWS))
        dy, forces = np.broadcast_to(change.y, self.y.shape), rows.reshape(3, -1)[2]
        slopes = (seeded(np.zeros(len(x)), x) for x in (dy, self.rate_slopes(change), outputs))
        dy, rates, outputs = slopes
        duals = Samples(self._compiled.model, dy, rates, outputs, seeded(self._rows[2], forces))
        found = duals.by_name()
        return [derivative(found[name]) for name in names]

    @cached_property
    def _rows(self) -> Array:
        return self._value(Quantity.ROWS).reshape(3, -1)

    def _value(self, quantity: Quantity) -> Array:
        p = None if self.is_closed else self._p
        return self._compiled.model.evaluate(self._run, quantity, self._request.t0, self.y, p)

    def _along(self, quantity: Quantity, change: Change) -> Array:
        centre, *sides = (
            partial(self._slopes_at, place, quantity, change) for place in range(len(self._places))
        )
        return mean_of_sides(centre(), sides) if sides else centre()

    def _slopes_at(self, place: int, quantity: Quantity, change: Change) -> Array:
        dual, (y, values) = self._compiled.dual, self._places[place]
        p = seeded(values, change.p)
        if self.is_closed and np.any(change.p):  # a run in progress keeps its parameters
            run = self._workspace(dual, seeded(y), p)
        elif place in self._dual_runs:
            run = self._dual_runs[place]
        else:
            run = self._dual_runs[place] = self._workspace(dual, seeded(y), seeded(values))
        is_driven = np.any(change.rows)
        run.drive_rows(seeded(np.zeros(len(change.rows)), change.rows) if is_driven else None)
        t, y = self._request.t0, seeded(y, change.y)
        return derivative(dual.evaluate(run, quantity, t, y, None if self.is_closed else p))

    def _workspace(self, model: CompiledModel, y: Array, p: Array) -> _native.Run:
        """Scratch space; or a run that has started here, and has settled its modes."""
        run, t = _native.Run(model.library), self._request.t0
        if not self.is_closed:
            return run
        end = t + self._time_scale
        options = _native.Options(replace(self._request, t1=end), opens_idle=self._only_loaded)
        if (status := run.start(t, y, p, options) or run.settle(end)) >= FIRST_FAILURE:
            raise model.failure(status, run)
        log = run.take_log(False).real
        for source in log[log[:, LogColumn.KIND] == EventKind.IMPACT, LogColumn.SOURCE]:
            raise ModelError(
                f"Contact {model.sources[int(source)]!r} is struck at this state, so it is neither "
                "open nor closed. Give a state in which it does not approach."
            )
        return run
