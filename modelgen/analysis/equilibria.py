"""States of rest, by Newton's method along the constraints and the closed contacts."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from modelgen.analysis.point import Point
from modelgen.analysis.subspaces import null_space
from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes
from modelgen.errors import ModelgenError, SimulationError
from modelgen.runtime import _native, arguments
from modelgen.runtime.backend import Array, Request
from modelgen.runtime.enums import Quantity

_FLAT = 1e-11  # a direction that changes the rates by this part of their terms is left alone
_ITERATIONS = 200
_PROJECTIONS = 50
_PARTS = 2.0 ** np.arange(-24, 1, 2)  # of Newton's step
_LINEAR = 0.5  # a part is taken while the rates stay this near to their linear prediction
_TOUCHING = 1e-3  # of the coordinates' size: a guess this near to a wall is meant to be on it
_NUDGES, _NUDGE = 3, 1e-2  # from where Newton's method has no direction; of the state's size
_LOAD = 1e-3  # an acceleration: what rounding leaves of a constraint's force is a part of this
_ACCEPTED, _ROUNDING = 1e-9, 1e-14  # rates, beside their terms


def equilibrium(compiled: Compiled, request: Request) -> Array:
    search = _Search(compiled, request)
    try:
        point, nudges = search.start(), 0
    except ModelgenError as error:
        raise SimulationError(f"No equilibrium was found: the guess cannot rest. {error}") from None
    for _ in range(_ITERATIONS):
        directions = search.directions(point)
        slopes = np.array([point.rate_slopes(way) for way in directions.T]).reshape(
            -1, len(point.y)
        )
        terms = search.terms(point, slopes.T)
        if (abs(point.rates) <= _ROUNDING * terms).all():
            break
        flat = _FLAT / search.size(point)
        inverse = directions @ _inverse(slopes.T / terms[:, None], flat) / terms
        if better := search.improved(point, inverse):
            point = better
        elif (abs(point.rates) <= _ACCEPTED * terms).all() or nudges == _NUDGES:
            break
        else:
            point, nudges = search.nudged(point), nudges + 1
    else:
        raise _none_near("the search runs away")
    for index in np.flatnonzero(abs(point.rates) > _ACCEPTED * terms):
        name, rate = compiled.names.rates[index], point.rates[index]
        raise _none_near(f"the search ends with {name} = {rate:.3g}")
    if (abs(point.held_velocities) > 1e-10).any():
        raise _none_near("a constraint or a wall moves with time")
    return point.y


def _inverse(matrix: Array, least: float) -> Array:
    U, sizes, Vt = np.linalg.svd(matrix, full_matrices=False)
    return Vt.T / np.where(sizes > least, sizes, np.inf) @ U.T


def _none_near(why: str) -> SimulationError:
    return SimulationError(
        f"No equilibrium was found near the guess: {why}. Give a nearer guess, with the bodies "
        "touching whatever should carry them."
    )


class _Search:
    def __init__(self, compiled: Compiled, request: Request) -> None:
        self._compiled, self._request = compiled, request
        self._p = compiled.all_parameters(request.p)
        self._scratch, self._slopes = _native.Run(compiled.model.library), Slopes(compiled)
        names = compiled.names
        self._speeds = list(compiled.description.implicit) if names.coordinates else []
        self._positions = list(range(names.coordinates)) if self._speeds else []
        self._units = np.eye(len(names.states))
        self._size = 0.0

    def start(self) -> Point:
        """The guess at rest, moved onto its constraints and the walls that it touches."""
        compiled, request = self._compiled, self._request
        try:
            y = compiled.start_state(request.t0, request.initial, request.p)
        except ModelgenError:  # a rough guess need not meet the constraints
            y = request.initial
            if np.isnan(y).any():
                own = arguments.initial_values(compiled.names, None)
                y = np.where(np.isnan(y), compiled.start_state(request.t0, own, request.p), y)
        y = y.copy()
        y[self._speeds] = 0
        self._size = float(abs(y).max())
        touching = np.zeros(len(compiled.names.contacts), bool)
        if len(touching):
            ways = [
                self._slopes.along(Quantity.GAPS, request.t0, y, self._p, dy) for dy in self._units
            ]
            touching = self._gaps(y) < _TOUCHING * self._size * np.linalg.norm(ways, axis=0)
            with suppress(ModelgenError):  # a contact whose `when` is false may be past its wall
                Point(compiled, request, y, closed=True)
                touching &= self._gaps(y) >= 0
        return self._placed(y, touching)

    def directions(self, point: Point) -> Array:
        """The virtual displacements, and the changes of the states that are not mechanical."""
        others = np.delete(self._units, self._positions + self._speeds, axis=0)
        found = []
        for units in (self._units[self._speeds], others):
            held = np.array([point.velocity_slopes(dy) for dy in units])
            found.append(units.T @ null_space(held.T) if len(units) else units.T)
        moves = np.zeros(found[0].shape)
        for move, speeds in zip(moves.T, found[0].T, strict=True):
            move[self._positions] = point.rate_slopes(speeds)[self._positions]
        return np.hstack([moves, found[1]])

    def size(self, point: Point) -> float:
        return max(abs(point.y).max(), self._size) or 1

    def terms(self, point: Point, slopes: Array) -> Array:
        """How large the terms of each rate are, as far as its slopes and the loads show."""
        size = self.size(point)
        unheld = Point(self._compiled, self._request, point.y, closed=False).rates
        loads = abs(unheld - point.rates).max() + min(abs(point.forces).max(initial=0), _LOAD)
        return abs(slopes).sum(axis=1) * size + loads + np.finfo(float).tiny ** 0.25

    def improved(self, point: Point, inverse: Array) -> Point | None:
        """The longest part of Newton's step that is nearly linear: it keeps to the nearest root."""
        step, best = -inverse @ point.rates, None
        for part in _PARTS:
            try:
                trial = self._moved(point, part * step)
                bend = np.linalg.norm(inverse @ trial.rates + (1 - part) * step)
            except ModelgenError:
                return best
            if (trial.closed_contacts & ~point.closed_contacts).any():
                return trial
            if bend < _LINEAR * part * np.linalg.norm(step):
                best = trial
            elif best:
                break
        return best

    def nudged(self, point: Point) -> Point:
        """A little way along the accelerations."""
        speeds = np.zeros(len(point.y))
        speeds[self._speeds] = point.rates[self._speeds]
        way = point.rates - speeds
        way[self._positions] = point.rate_slopes(speeds)[self._positions]
        size = self.size(point)
        with suppress(ModelgenError):
            return self._moved(point, _NUDGE * size * way / (abs(way).max() or 1))
        return point

    def _moved(self, point: Point, change: Array) -> Point:
        """Any wall on the way closes."""
        y = point.y + change
        crossed = (self._gaps(y) < 0) & (self._gaps(point.y) >= 0)
        with suppress(ModelgenError):
            return self._placed(y, point.closed_contacts)
        return self._placed(y, point.closed_contacts | crossed)

    def _gaps(self, y: Array) -> Array:
        return self._compiled.gaps(self._request.t0, y, self._request.p)

    def _placed(self, y: Array, touching: Any) -> Point:
        """Gauss-Newton onto the constraints and the walls named, by the least change."""
        t, model, count = (
            self._request.t0,
            self._compiled.model,
            self._compiled.description.residual_rows,
        )
        rows = [*range(count), *(2 * count + np.flatnonzero(touching))]
        units, before = self._units[: self._compiled.names.coordinates], np.inf
        for _ in range(_PROJECTIONS if rows else 0):
            misses = model.evaluate(self._scratch, Quantity.RESIDUALS, t, y, self._p)[rows]
            slopes = [
                self._slopes.along(Quantity.RESIDUALS, t, y, self._p, dy)[rows] for dy in units
            ]
            change = np.linalg.lstsq(np.transpose(slopes), misses, rcond=1e-10)[0] @ units
            y, length = y - change, abs(change).max()
            if length <= _ROUNDING * abs(y).max() or before <= length < _ACCEPTED * abs(y).max():
                break
            before = length
        return Point(self._compiled, self._request, y, closed=True)
