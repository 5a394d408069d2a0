"""Finds a `Linearization`: its independent states, and what its inputs and their rates do."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from modelgen.analysis.stability.linearization import Linearization, needs_derivative
from modelgen.analysis.stability.point import Change, Point
from modelgen.analysis.subspaces import RANK, unit_rows
from modelgen.compiled import Compiled
from modelgen.errors import ModelError, ModelgenError
from modelgen.quantities import key_name, listed, look_up
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.samples import quantities_of
from modelgen.typing import Array

_PREFERENCE = 100  # for a velocity whose coordinate is dependent already
_NEAR_STEADY = 1e-6  # of the states' sizes: the distance from a steady state that passes for none
_LEAST_SIZE = 1e-4  # for that, of states that are all but zero, as at the end of a damped run
_NO_EFFECT = 1e-9  # of an output's other gains
_LOOK_AHEAD = 0.7  # of the shortest time scale: a steady motion must last for that


def linearize(
    compiled: Compiled, request: Request, inputs: Any, outputs: Any, closed: bool | None
) -> Linearization:
    names = compiled.names
    chosen = [arguments.param_index(names, key) for key in listed(inputs)]
    measured = tuple(map(key_name, listed(outputs)))
    for name in measured:
        look_up(name, quantities_of(compiled.model), "quantity")
    if closed not in (None, True, False):
        raise ModelError(f"closed must be True, False or None, not {closed!r}.")
    y = compiled.start_state(request.t0, request.initial, request.p)
    near = _Neighbourhood(compiled, request, y, closed)
    A, C = near.matrix, near.outputs(near.by_states, measured)
    # By the inputs, by their rates, and by their accelerations.
    changes = near.by_inputs(chosen)
    B0, B1, B2 = (near.rates(each)[near.free] for each in changes)
    D0, D1, D2 = (near.outputs(each, measured) for each in changes)
    shift = B1 + A @ B2
    B, D = B0 + A @ shift, D0 + C @ shift
    if B2.any() or D1.any() or D2.any():
        pace = near.pace or 1
        others = abs(D) + abs(C) @ abs(B) / pace + pace * (abs(D1) + abs(C) @ abs(B2))
        lacking = pace * abs(D1 + C @ B2) + pace**2 * abs(D2)
        for output, index in np.argwhere(lacking > _NO_EFFECT * others):
            raise needs_derivative(measured[output], names.params[chosen[index]])
    return Linearization(
        A,
        B,
        C,
        D,
        states=tuple(names.states[i] for i in near.free),
        inputs=tuple(names.params[i] for i in chosen),
        outputs=measured,
        _shifts=(shift, B2 * (pace**2 * abs(B2) > _NO_EFFECT * abs(B).max()) if B2.any() else B2),
        _coordinates=sum(i < names.coordinates for i in near.free),
        _motion=near.unsteadiness(),
    )


class _Neighbourhood:
    """The states near a point that keep its rows, and the motion among them."""

    def __init__(self, compiled: Compiled, request: Request, y: Array, closed: bool | None) -> None:
        self._compiled, self._request, self._closed = compiled, request, closed
        self._point = self._held_point(y)
        self._bound: list[int] = []  # the states that follow the others
        units = [Change(dy) for dy in np.eye(len(y))]
        if compiled.description.residual_rows or self._point.is_held.any():
            self._of_positions = _columns(map(self._point.position_slopes, units))
            self._of_velocities = _columns(map(self._point.velocity_slopes, units))
            self._bound = self._dependent_states()
        self.free = [index for index in range(len(y)) if index not in self._bound]
        self.by_states = [self._along_rows(units[index]) for index in self.free]

    @cached_property
    def matrix(self) -> Array:
        """A free frame that spins steadily is seen from its own axes, where `A` is constant."""
        A, y = self._slopes[self.free], self._point.y
        for first, spins in self._spinning_frames():
            rows = [row for row, index in enumerate(self.free) if first <= index < first + 4]
            parts = [self.free[row] - first for row in rows]
            if len(rows) == 3 and not self._is_changing[spins].any():
                quaternion, rate = y[first : first + 4], self._point.rates[first : first + 4]
                turning = _by_rotation(rate)[parts] @ np.linalg.inv(_by_rotation(quaternion)[parts])
                A[np.ix_(rows, rows)] -= turning
        return A

    @cached_property
    def pace(self) -> float:
        """The size of the largest eigenvalue."""
        return float(abs(np.linalg.eigvals(self.matrix)).max(initial=0))

    def rates(self, changes: list[Change]) -> Array:
        return self._slopes_along(self._point.rate_slopes, changes, len(self._point.y))

    def outputs(self, changes: list[Change], names: tuple[str, ...]) -> Array:
        def slopes(change: Change) -> list[Array]:
            return self._point.quantity_slopes(change, names) if names else []

        return self._slopes_along(slopes, changes, len(names))

    def by_inputs(self, chosen: list[int]) -> tuple[list[Change], ...]:
        """What a unit of each input changes, then of its rate, and then of its acceleration.

        A held position g(q, u) has the rate G q' + g_u u', whose own rate adds g_u u'' and twice
        the change of G q' with u. A held velocity has only that change, once.
        """
        point, count = self._point, len(self._compiled.all_parameters(self._request.p))
        inputs = [Change(p=np.eye(1, count, index)[0]) for index in chosen]
        if not point.is_held.any():
            return inputs, [Change()] * len(inputs), [Change()] * len(inputs)
        held = point.is_held.sum()
        times = 1 + self._of_positions[:held].any(axis=1)
        by_rates, by_accelerations = [], []
        for change in inputs:
            moved, rows = point.position_slopes(change)[:held], np.zeros((2, len(point.is_held)))
            rows[:, point.is_held] = -times * point.velocity_slopes(change), -moved
            dy = self._restoring(np.zeros(len(self._of_positions)), moved)
            by_rates.append(Change(dy, rows=rows[0]))
            by_accelerations.append(Change(rows=rows[1]))
        return [self._along_rows(change) for change in inputs], by_rates, by_accelerations

    def unsteadiness(self) -> str | None:
        """What shows that the state is neither at rest nor in steady motion, if anything."""
        names, point = self._compiled.names, self._point
        first = names.coordinates
        for index in first + np.flatnonzero(self._is_changing[first:]):
            return f"{names.rates[index]} = {point.rates[index]:.3g}"
        if not self._is_changing.any():
            return None
        moving = int(np.argmax(self._is_changing))
        with suppress(ModelgenError):
            if self._stays_steady(first):
                return None
        return f"{names.rates[moving]} = {point.rates[moving]:.3g}"

    def _held_point(self, y: Array) -> Point:
        compiled, request = self._compiled, self._request
        if self._closed is None and compiled.names.contacts:
            # A state inside a wall, or at an impact, has no steady force.
            with suppress(ModelgenError):
                point = Point(compiled, request, y, closed=True, only_loaded=True)
                if point.closed_contacts.any():
                    return point
        return Point(compiled, request, y, bool(self._closed))

    @cached_property
    def _slopes(self) -> Array:
        """Of all the rates, by the independent states."""
        if self._point.is_closed:
            return self.rates(self.by_states)
        # The Jacobian's kernel needs no compiler.
        jacobian = self._compiled.jac(self._request.t0, self._point.y, self._request.p)
        if not self._bound:
            return jacobian
        return jacobian @ _columns(change.y for change in self.by_states).reshape(len(jacobian), -1)

    @cached_property
    def _is_changing(self) -> Any:
        """For each state, whether its rate is more than a nearby steady state would leave."""
        point, description = self._point, self._compiled.description
        sizes, mechanical = abs(point.y), description.names.coordinates + description.speeds
        if description.speeds:
            sizes[:mechanical] = sizes[:mechanical].max()
        terms = abs(self._slopes) @ np.maximum(sizes, _LEAST_SIZE)[self.free]
        return abs(point.rates) > _NEAR_STEADY * terms + point.rate_errors / _NEAR_STEADY**0.5

    def _stays_steady(self, first: int) -> bool:
        """Whether the speeds and the small motions are the same a while later."""
        compiled, request, y = self._compiled, self._request, self._point.y
        speed = abs(self._point.rates).max() / (abs(y[:first]).max() or 1)
        end = request.t0 + _LOOK_AHEAD / (self.pace or speed)
        run = compiled.simulate(replace(request, t1=end, initial=y, times=np.array([end])))
        later = _Neighbourhood(compiled, replace(request, t0=end), run.y[:, -1], self._closed)
        if later._is_changing[first:].any() or len(later.free) != len(self.free):
            return False
        if later.free == self.free and not compiled.names.quaternions:
            rows = np.array(self.free) >= first
            A, changed = self.matrix[rows], later.matrix[rows] - self.matrix[rows]
            return bool((abs(changed) <= _NEAR_STEADY**0.5 * abs(A).max(initial=0)).all())
        return abs(later.pace - self.pace) <= _NEAR_STEADY**0.5 * self.pace

    def _spinning_frames(self) -> list[tuple[int, slice]]:
        """Each free frame's first state of its quaternion, and the states of its spin."""
        names = self._compiled.names
        spins = (names.coordinates + first - k for k, first in enumerate(names.quaternions))
        return [(q, slice(w, w + 3)) for q, w in zip(names.quaternions, spins, strict=True)]

    def _dependent_states(self) -> list[int]:
        n, coordinates = len(self._point.y), self._compiled.names.coordinates
        positions = _pivots(self._of_positions[:, :coordinates], np.ones(coordinates))
        weights = np.ones(n - coordinates)
        weights[[index for index in positions if index < len(weights)]] = _PREFERENCE
        speeds = _pivots(self._of_velocities[:, coordinates:], weights)
        return positions + [coordinates + index for index in speeds]

    def _along_rows(self, change: Change) -> Change:
        """With what the dependent states must do to follow it."""
        if not self._bound:
            return change
        if np.any(change.p):
            misses = self._point.position_slopes(change), self._point.velocity_slopes(change)
        else:
            misses = self._of_positions @ change.y, self._of_velocities @ change.y
        return replace(change, y=change.y + self._restoring(*misses))

    def _restoring(self, positions: Array, velocities: Array) -> Array:
        dy = np.zeros(len(self._point.y))
        dy[self._bound] = -self._inverse @ np.append(positions, velocities)
        return dy

    @cached_property
    def _inverse(self) -> Array:
        rows = np.vstack([self._of_positions, self._of_velocities])
        lengths = np.linalg.norm(rows, axis=1)
        lengths[lengths == 0] = 1
        return np.linalg.pinv(rows[:, self._bound] / lengths[:, None]) / lengths

    @staticmethod
    def _slopes_along(slopes: Any, changes: list[Change], length: int) -> Array:
        is_void = (not any(map(np.any, (each.y, each.p, each.rows))) for each in changes)
        columns = [
            np.zeros(length) if void else slopes(each)
            for each, void in zip(changes, is_void, strict=True)
        ]
        return np.array(columns, float).reshape(len(changes), length).T


def _columns(each: Any) -> Array:
    return np.array(list(each), float).T


def _by_rotation(quaternion: Array) -> Array:
    """Twice its change with a small rotation about each of its own axes."""
    w, x, y, z = quaternion
    return np.array([[-x, -y, -z], [w, -z, y], [z, w, -x], [-y, x, w]])


def _pivots(matrix: Array, weights: Array) -> list[int]:
    if not matrix.size:
        return []
    matrix = unit_rows(matrix)
    order = scipy.linalg.qr(matrix * weights, mode="r", pivoting=True)[1]
    return list(order[: np.linalg.matrix_rank(matrix, RANK)])
