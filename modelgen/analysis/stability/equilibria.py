"""States of rest, by Newton's method along the constraints and the closed contacts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from modelgen.analysis.stability.conserved import conserved_totals
from modelgen.analysis.stability.point import Change, Point
from modelgen.analysis.subspaces import RANK, null_space, unit_rows
from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes
from modelgen.errors import ModelgenError, SimulationError
from modelgen.newton import Residual, project, solve
from modelgen.runtime import _native, arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.enums import Quantity, Status
from modelgen.runtime.status import FIRST_FAILURE
from modelgen.typing import Array

FLAT = 1e-13  # a direction that changes the rates by this part of their terms is left alone
_ITERATIONS = 300
_PARTS = 2.0 ** np.arange(-24, 1, 2)  # of Newton's step
_LINEAR = 0.5  # a part is taken while the rates stay this near to their linear prediction
_TOUCHING = 1e-3  # of a gap's terms: a guess this near to a wall is meant to be on it
_NUDGES, _NUDGE = 3, 1e-2  # from where Newton's method has no direction; of the states' sizes
ACCEPTED, _ROUNDING = 1e-9, 1e-14  # rates beside their terms, or changes beside their states
_STEPS = 30, 1000, 30_000  # of a run from the guess, after each of which the search starts again


def equilibrium(compiled: Compiled, request: Request) -> Array:
    try:
        search = _Search(compiled, request)
    except ModelgenError as error:
        raise SimulationError(f"No equilibrium was found: the guess cannot rest. {error}") from None
    failures = []
    for y, touching in search.starts():
        try:
            return search.chosen(search.converge(search.placed(y, touching)))
        except _NoRoot as failure:
            failures.append(
                f"No equilibrium was found near the guess: {failure}. Give a nearer guess, with "
                "the bodies touching whatever should carry them."
            )
        except ModelgenError as error:
            failures.append(f"No equilibrium was found: the guess cannot rest. {error}")
    raise SimulationError(failures[0])


def complete_guess(compiled: Compiled, request: Request) -> Array:
    with suppress(ModelgenError):
        return compiled.start_state(request.t0, request.initial, request.p)
    y = request.initial  # a rough guess need not meet the constraints
    if np.isnan(y).any():
        own = arguments.initial_values(compiled.names, None)
        return np.where(np.isnan(y), compiled.start_state(request.t0, own, request.p), y)
    return y


class _NoRoot(Exception):
    """Its text says why."""


class _Search:
    def __init__(self, compiled: Compiled, request: Request) -> None:
        self._compiled, self._request = compiled, request
        self._p = compiled.all_parameters(request.p)
        self._scratch, self._slopes = _native.Run(compiled.model.library), Slopes(compiled)
        names, speeds = compiled.names, compiled.description.speeds
        self._positions = np.arange(names.coordinates if speeds else 0)
        self._speeds = len(self._positions) + np.arange(speeds)
        self._others = np.arange(len(self._positions) + speeds, len(names.states))
        self._units = np.eye(len(names.states))
        self._guess = complete_guess(compiled, request)
        self._totals = conserved_totals(compiled, request, self._guess)
        self._largest = abs(self._guess)  # that each state has been
        self._is_isolated = True  # the last root, among the states with its totals

    def starts(self) -> Iterator[tuple[Array, Any]]:
        """States at rest, each with the walls to move it onto: the guess, and where it goes."""
        y = self._at_rest(self._guess)
        none = np.zeros(len(self._compiled.names.contacts), bool)
        with suppress(ModelgenError):
            if len(none) and self._is_root(self.placed(y, none)):
                yield y, none
        near = self._touching(y, abs(y))
        yield y, near
        if (nearby := self._touching(y, self._sizes(y))).sum() > near.sum():
            yield y, nearby
        for reached in self._run_on():
            yield self._at_rest(reached), self._touching(reached, abs(reached))

    def chosen(self, root: Array) -> Array:
        """Of a whole line of roots, as after an epidemic, the one that the motion reaches."""
        for reached in () if self._is_isolated or len(self._speeds) else self._run_on():
            with suppress(_NoRoot, ModelgenError):
                found = self.converge(self.placed(reached, np.zeros(0, bool)))
                root = root if self._is_isolated else found
        return root

    def converge(self, point: Point) -> Array:
        self._nudges = 0
        last, has_ended = solve(self._residual, point, _ITERATIONS, self._next)
        if not has_ended:
            raise _NoRoot("the search runs away")
        point = last.point
        for index in np.flatnonzero(~last.is_met):
            name, rate = self._compiled.names.rates[index], point.rates[index]
            raise _NoRoot(f"the search ends with {name} = {rate:.3g}")
        size = min(abs(point.y[self._positions]).max(initial=0) or 1, 1)
        if (abs(point.held_velocities) > ACCEPTED * size).any():
            raise _NoRoot("a constraint or a wall moves with time")
        return point.y

    def placed(self, y: Array, touching: Any) -> Point:
        """Onto the constraints and the walls named, by the least change of the coordinates."""
        t, model = self._request.t0, self._compiled.model
        count, coordinates = model.description.residual_rows, model.names.coordinates
        rows = [*range(count), *(2 * count + np.flatnonzero(touching))]
        units = self._units[:coordinates]

        def residual(y: Array) -> tuple[Array, Array]:
            misses = model.evaluate(self._scratch, Quantity.RESIDUALS, t, y, self._p)
            slopes = [self._slopes.along(Quantity.RESIDUALS, t, y, self._p, dy) for dy in units]
            return misses[rows], np.transpose(slopes)[rows]

        y = project(residual, y, sizes=units.sum(axis=0)) if rows else y
        return Point(self._compiled, self._request, y, closed=True)

    def _at_rest(self, y: Array) -> Array:
        y = y.copy()
        y[self._speeds] = 0
        return y

    def _sizes(self, y: Array) -> Array:
        """The coordinates share theirs, as their origins are arbitrary."""
        sizes = abs(y)
        sizes[self._positions] = sizes[self._positions].max(initial=0) or 1
        return sizes

    def _touching(self, y: Array, sizes: Array) -> Any:
        if not self._compiled.names.contacts:
            return np.zeros(0, bool)
        slopes = self._slopes.by_state(Quantity.GAPS, self._request.t0, y, self._p)
        touching = self._gaps(y) <= _TOUCHING * abs(slopes) @ sizes
        with suppress(ModelgenError):  # a contact whose `when` is false may be past its wall
            Point(self._compiled, self._request, self._at_rest(y), closed=True)
            touching &= self._gaps(y) >= 0
        return touching

    def _run_on(self) -> Iterator[Array]:
        """Bodies must come to rest first, or they would be stopped anywhere."""
        run = _native.Run(self._compiled.model.library)
        request = replace(self._request, t1=np.inf, until_rest=True)
        options = _native.Options(request, keep_events=False)
        status = run.start(request.t0, self._guess, self._p, options) or Status.PAUSED
        for steps in _STEPS:
            if status == Status.PAUSED:
                status = run.advance(np.inf, steps)
                is_sound = status < FIRST_FAILURE or status == Status.NEVER_ENDS
                if status == Status.AT_REST or (is_sound and not len(self._speeds)):
                    yield run.y

    @staticmethod
    def _is_root(point: Point) -> bool:
        return bool((abs(point.rates) <= point.rate_errors).all())

    def _without_traces(self, point: Point) -> Point:
        """No state reaches zero by parts of its own size, so those that near it are tried there."""
        is_trace = (point.y != 0) & (abs(point.y) < _ROUNDING * self._sizes(self._largest))
        with suppress(ModelgenError):
            if is_trace.any():
                trial = self.placed(np.where(is_trace, 0, point.y), point.closed_contacts)
                is_unmoved = abs(trial.rates - point.rates) <= ACCEPTED * abs(point.rates)
                if (is_unmoved | (abs(trial.rates) <= trial.rate_errors)).all():
                    return trial
        return point

    def _directions(self, point: Point) -> Array:
        """The virtual displacements, and the changes of the states that are not mechanical."""
        found = []
        for units in (self._units[self._speeds], self._units[self._others]):
            held = np.array([point.velocity_slopes(Change(dy)) for dy in units])
            found.append(units.T @ null_space(held.T) if len(units) else units.T)
        moves = np.zeros(found[0].shape)
        for move, speeds in zip(moves.T, found[0].T, strict=True):
            move[self._positions] = point.rate_slopes(Change(speeds))[self._positions]
        return np.hstack([moves, found[1]])

    def _residual(self, point: Point) -> Residual[Point]:
        """The rates, each beside the size of its terms."""
        point = self._without_traces(point)
        directions = self._directions(point)
        columns = [point.rate_slopes(Change(way)) for way in directions.T]
        slopes = np.reshape(columns, (-1, len(point.y))).T
        if not np.isfinite(slopes).all():
            raise _NoRoot("the rates have no finite slopes there")
        lengths = self._sizes(point.y) @ abs(directions)
        terms = abs(slopes) @ lengths + point.rate_errors / _ROUNDING + np.finfo(float).tiny ** 0.5
        scales = terms + abs(point.rates)
        # A state that is too small to move any rate is as large as it must be for that.
        reach = abs(slopes / scales[:, None]).max(axis=0, initial=0)
        is_free = ~directions[self._positions].any(axis=0) & (reach > 0)
        lengths[is_free] = 1 / reach[is_free]
        lengths[lengths == 0] = abs(self._guess).max() or 1
        return Residual(
            point,
            at=lambda trial: trial.rates,
            moved=partial(self._moved, point),
            directions=directions * lengths,
            slopes=slopes * lengths,
            scales=scales,
            tolerance=ACCEPTED * terms,
            flat=FLAT,
        )

    def _next(self, near: Residual[Point]) -> Point | None:
        """Where Newton's method has no direction, a nudge may give it one."""
        self._is_isolated = near.flat_directions.shape[1] <= len(self._totals)
        better = self._improved(near)
        if better is None and not near.is_met.all() and self._nudges < _NUDGES:
            better, self._nudges = self._nudged(near.point), self._nudges + 1
        if better is not None:
            self._largest = np.maximum(self._largest, abs(better.y))
        return better

    def _improved(self, near: Residual[Point]) -> Point | None:
        """The longest part of Newton's step that is nearly linear: it keeps to the nearest root."""
        point = near.point
        newton = np.zeros(len(near.step)) if self._is_root(point) else near.step
        step = near.directions @ newton
        sizes = np.maximum(self._sizes(point.y), abs(step))
        step += self._restoring(point.y + step, near.flat_directions, sizes)
        if (abs(step) <= _ROUNDING * abs(point.y)).all():
            return None
        if not newton.any():
            return near.moved(step)
        best = None
        for part in _PARTS:
            try:
                trial = near.moved(part * step)
                bend = np.linalg.norm(near.inverse @ trial.rates + (1 - part) * newton)
            except ModelgenError:
                return best
            if (trial.closed_contacts & ~point.closed_contacts).any():
                return trial
            if bend < _LINEAR * part * np.linalg.norm(newton):
                best = trial
            elif best:
                break
        return best

    def _restoring(self, y: Array, flat: Array, sizes: Array) -> Array:
        """The change along the columns of `flat` that brings the totals back to the guess's."""
        if not (flat.size and len(self._totals)):
            return np.zeros(len(y))
        sizes = np.maximum(sizes, abs(flat).max(axis=1)) + np.finfo(float).tiny ** 0.25
        totals = unit_rows(self._totals * sizes) / sizes
        lacking = totals @ (self._guess - y)
        lacking[abs(lacking) <= _ROUNDING * abs(totals) @ abs(y)] = 0
        U, weights, Vt = np.linalg.svd(totals @ flat, full_matrices=False)
        return flat @ (Vt.T @ (U.T @ lacking / np.where(weights > RANK, weights, np.inf)))

    def _nudged(self, point: Point) -> Point:
        """A little way along the accelerations."""
        speeds = np.zeros(len(point.y))
        speeds[self._speeds] = point.rates[self._speeds]
        way = point.rates - speeds
        way[self._positions] = point.rate_slopes(Change(speeds))[self._positions]
        sizes = self._sizes(self._largest)
        sizes[sizes == 0] = sizes.max() or 1
        with suppress(ModelgenError):
            return self._moved(point, _NUDGE * way / (abs(way / sizes).max() or 1))
        return point

    def _moved(self, point: Point, change: Array) -> Point:
        """Any wall on the way closes."""
        y = point.y + change
        crossed = (self._gaps(y) < 0) & (self._gaps(point.y) >= 0)
        with suppress(ModelgenError):
            return self.placed(y, point.closed_contacts)
        return self.placed(y, point.closed_contacts | crossed)

    def _gaps(self, y: Array) -> Array:
        return self._compiled.gaps(self._request.t0, y, self._request.p)
