"""States of rest among which some parameters vary, with some states held."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from modelgen.analysis.stability.equilibria import ACCEPTED, FLAT, complete_guess
from modelgen.analysis.stability.point import Change, Point
from modelgen.analysis.subspaces import null_space
from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes
from modelgen.errors import ModelError, ModelgenError, SimulationError
from modelgen.newton import Residual, project, solve
from modelgen.quantities import listed
from modelgen.runtime import _native, arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.enums import Quantity
from modelgen.typing import Array

_ITERATIONS = 100


class Rests:
    """A point `z` is the state, and then the free parameters. Contacts stay as they start."""

    def __init__(
        self,
        compiled: Compiled,
        request: Request,
        y: Array,
        free: list[int],
        held: Mapping[int, float],
    ) -> None:
        self._compiled, self._request, self._free = compiled, request, free
        self._scratch, self._slopes = _native.Run(compiled.model.library), Slopes(compiled)
        names, rows = compiled.names, 2 * compiled.description.residual_rows
        self.start = np.append(y, request.p[free])
        self._moves = ~np.isin(np.arange(len(self.start)), list(held))
        # A coordinate whose speed is held goes on at that, as in a cruise.
        self._stays = ~np.isin(names.rates, [names.states[index] for index in held])
        self._touching = np.zeros(len(names.contacts), bool)
        if names.contacts:
            self._touching = self._point(self.start).closed_contacts
        self.start[list(held)] = list(held.values())
        self._rows = [*range(rows), *(rows + np.flatnonzero(self._touching))]
        self.sizes = abs(self.start)
        states = self.sizes[: len(y)]
        states[states == 0] = states.max()
        self.sizes[self.sizes == 0] = 1

    def size_parameters(self) -> None:
        """One that starts at zero is as large as it must be to cancel a rate."""
        point, count = self._point(self.placed(self.start)), len(self.start) - len(self._free)
        for index in count + np.flatnonzero(self.start[count:] == 0):
            slopes = point.rate_slopes(Change(*self._change(np.eye(len(self.start))[index])))
            if effect := abs(slopes).max():
                self.sizes[index] = max(abs(point.rates[abs(slopes).argmax()]) / effect, 1)

    def split(self, z: Array) -> tuple[Array, Array]:
        """The state, and all the user's parameters."""
        count, p = len(z) - len(self._free), self._request.p.copy()
        p[self._free] = z[count:]
        return z[:count].copy(), p

    def placed(self, z: Array) -> Array:
        """Onto the constraints and the closed contacts: by the states, and if those cannot do it,
        by the parameters too."""
        is_state = np.arange(len(z)) < len(z) - len(self._free)
        return self._projected(self._projected(z, self._moves & is_state), self._moves)

    def _projected(self, z: Array, moves: Any) -> Array:

        def residual(at: Array) -> tuple[Array, Array]:
            y, p = self.split(at)
            where = self._request.t0, y, self._compiled.all_parameters(p)
            misses = self._compiled.model.evaluate(self._scratch, Quantity.RESIDUALS, *where)
            return misses[self._rows], self._row_slopes(at)[:, moves]

        return project(residual, z, self.sizes * moves) if self._rows else z

    def residual(self, z: Array) -> Residual[Array]:
        self.sizes = np.maximum(self.sizes, abs(z))
        point, fixed = self._point(z), np.eye(len(z))[~self._moves]
        directions = self.sizes[:, None] * null_space(np.vstack([self._row_slopes(z), fixed]))
        directions *= self._moves[:, None]
        columns = [point.rate_slopes(Change(*self._change(way))) for way in directions.T]
        slopes = np.reshape(columns, (-1, len(point.y))).T[self._stays]
        least = point.rate_errors / ACCEPTED
        if speeds := self._compiled.description.speeds:  # one that is held has only rounding
            count = self._compiled.names.coordinates
            least[:count] += self.sizes[count:][:speeds].min()
        terms = abs(slopes).sum(axis=1) + least[self._stays] + np.finfo(float).tiny ** 0.5
        return Residual(
            z,
            at=lambda trial: self._point(trial).rates[self._stays],
            moved=lambda change: self.placed(z + change),
            directions=directions,
            slopes=slopes,
            scales=terms,
            tolerance=ACCEPTED * terms,
            flat=FLAT,
        )

    def unmet(self, near: Residual[Array]) -> str:
        index = np.argmin(near.is_met)
        name = np.array(self._compiled.names.rates)[self._stays][index]
        return f"{name} = {near.values[index]:.3g}"

    def _point(self, z: Array) -> Point:
        y, p = self.split(z)
        closed = bool(self._compiled.names.contacts)
        return Point(self._compiled, replace(self._request, p=p), y, closed)

    def _change(self, way: Array) -> tuple[Array, Array]:
        count = len(way) - len(self._free)
        dp = np.zeros(len(self._compiled.all_parameters(self._request.p)))
        dp[self._free] = way[count:]
        return way[:count], dp

    def _row_slopes(self, z: Array) -> Array:
        """Of the constraints and the closed gaps, by each variable in its own size."""
        y, p = self.split(z)
        where = self._request.t0, y, self._compiled.all_parameters(p)
        ways = map(self._change, np.diag(self.sizes)) if self._rows else ()
        columns = [self._slopes.along(Quantity.RESIDUALS, *where, *way)[self._rows] for way in ways]
        return np.reshape(columns, (len(z), len(self._rows))).T


def _first_guess(compiled: Compiled, request: Request, held: Array) -> Array:
    """The held values fill in the guess, unless they need other parameters to be assembled."""
    with suppress(ModelgenError):
        initial = np.where(np.isnan(request.initial), held, request.initial)
        return complete_guess(compiled, replace(request, initial=initial))
    return complete_guess(compiled, request)


def trim(compiled: Compiled, request: Request, hold: Any, free: Any) -> tuple[Array, Array]:
    names = compiled.names
    if not isinstance(hold, Mapping):
        raise ModelError("hold must be a dict: {state: the value that it is to have}.")
    values = arguments.initial_values(names, hold, "hold")
    held, chosen = np.flatnonzero(~np.isnan(values)), listed(free)
    varied = list(dict.fromkeys(arguments.param_index(names, key) for key in chosen))
    try:
        y = _first_guess(compiled, request, values)
        rests = Rests(compiled, request, y, varied, dict(zip(held, values[held], strict=True)))
        rests.size_parameters()
        near, _ = solve(rests.residual, rests.placed(rests.start), _ITERATIONS)
        if near.is_met.all():
            y, p = rests.split(near.point)
            compiled.start_state(request.t0, y, p)  # raises if the held states break a constraint
            return y, p
        why = f"The search ends with {rests.unmet(near)}."
    except ModelgenError as error:
        why = str(error)
    raise SimulationError(
        f"No trim was found. {why} Free more parameters, hold fewer states, or give a nearer guess."
    )
