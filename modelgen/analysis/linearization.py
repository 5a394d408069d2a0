"""The motion near a point, as `z' = A z + B u` and `outputs = C z + D u`."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.linalg

from modelgen.analysis.point import Point
from modelgen.analysis.subspaces import RANK, eigenpairs, unit_rows
from modelgen.compiled import Compiled
from modelgen.errors import ModelError, ModelgenError, ModelgenWarning
from modelgen.quantities import key_name, listed, look_up
from modelgen.runtime import arguments
from modelgen.runtime.backend import Array, Request
from modelgen.runtime.samples import Samples

if TYPE_CHECKING:
    from scipy.signal import StateSpace

_PREFERENCE = 100  # for a velocity whose coordinate is dependent already
_MATRIX_ERROR = 1e-13
_NEAR_REST = 1e-6  # of the state's size: the distance from an equilibrium that passes for none
_ROUNDED_RATE = 1e-10


@dataclass(frozen=True, eq=False)
class Linearization:
    """`states` names the rows of `A`: with constraints or closed contacts, an independent set."""

    A: Array
    B: Array
    C: Array
    D: Array
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    _coordinates: int = field(repr=False)  # how many of `states` are positions
    _motion: str | None = field(repr=False)  # what shows that it is not at rest

    @property
    def eigenvalues(self) -> Any:
        """Of `A`, the least stable first."""
        return np.sort_complex(np.linalg.eigvals(self.A))[::-1]

    @property
    def frequencies(self) -> Array:
        """Of the oscillations, in rad/s and ascending. With damping, they are the damped ones."""
        self._warn_unless_at_rest()
        return self._oscillations[0]

    @property
    def modes(self) -> Any:
        """(states, frequencies): complex amplitudes, of which the largest position's is 1."""
        self._warn_unless_at_rest()
        return self._oscillations[1]

    def to_scipy(self) -> StateSpace:
        """For SciPy's Bode plots and step responses. With no `outputs`, they are the states."""
        from scipy.signal import StateSpace

        if self.outputs:
            return StateSpace(self.A, self.B, self.C, self.D)
        return StateSpace(self.A, self.B, np.eye(len(self.A)), np.zeros(self.B.shape))

    @cached_property
    def _oscillations(self) -> tuple[Array, Any]:
        values, vectors = eigenpairs(self.A, _MATRIX_ERROR)
        order = [index for index in np.argsort(values.imag) if values[index].imag > 0]
        shapes = vectors[:, order]
        for shape in shapes.T:
            positions = shape[: self._coordinates]
            among = positions if abs(positions).max(initial=0) > RANK * abs(shape).max() else shape
            # Rounding must not choose between equal amplitudes.
            shape /= among[np.argmax(abs(among) > (1 - RANK) * abs(among).max())]
        return values[order].imag, shapes

    def _warn_unless_at_rest(self) -> None:
        if self._motion:
            warnings.warn(
                f"The state is no equilibrium ({self._motion}), so these are not its small "
                "oscillations. Linearize at system.equilibrium().",
                ModelgenWarning,
                stacklevel=3,
            )


def linearize(
    compiled: Compiled, request: Request, inputs: Any, outputs: Any, closed: bool | None
) -> Linearization:
    names, t, p = compiled.names, request.t0, request.p
    y = compiled.start_state(t, request.initial, p)
    chosen = [arguments.param_index(names, key) for key in listed(inputs)]
    measured = tuple(map(key_name, listed(outputs)))
    for name in measured:
        look_up(name, Samples.empty(compiled.model, 0).by_name(), "quantity")
    if closed not in (None, True, False):
        raise ModelError(f"closed must be True, False or None, not {closed!r}.")
    if closed is None and names.contacts:
        _warn_of_loads(compiled, request, y)
    point = Point(compiled, request, y, bool(closed))
    # A row of (dy, dp) for each state and input, from which those of dependent states are dropped.
    dy = np.eye(len(y) + len(chosen), len(y))
    dp = np.zeros((len(dy), len(compiled.all_parameters(p))))
    dp[np.arange(len(y), len(dy)), chosen] = 1
    free = list(range(len(y)))
    if compiled.description.residual_rows or len(point.held_velocities):
        free, dy = _along_constraints(point, dy, dp, names.coordinates)
        kept = [*free, *range(len(y), len(dy))]
        dy, dp = dy[kept], dp[kept]
    if closed:
        slopes = _columns(map(point.rate_slopes, dy, dp), len(y))
    else:  # the Jacobian's kernel needs no compiler
        slopes = compiled.jac(t, y, p) @ dy.T
        for column in range(len(free), len(dy)):
            slopes[:, column] = point.rate_slopes(dy[column], dp[column])
    seen = map(point.quantity_slopes, dy, dp) if measured else [{}] * len(dy)
    both = _columns(([each[name] for name in measured] for each in seen), len(measured))
    count = len(free)
    return Linearization(
        A=slopes[free, :count],
        B=slopes[free, count:],
        C=both[:, :count],
        D=both[:, count:],
        states=tuple(names.states[i] for i in free),
        inputs=tuple(names.params[i] for i in chosen),
        outputs=measured,
        _coordinates=sum(i < names.coordinates for i in free),
        _motion=_motion(point, slopes[:, :count], names.rates),
    )


def _columns(each: Any, length: int) -> Array:
    columns = list(each)
    return np.array(columns, float).reshape(len(columns), length).T


def _warn_of_loads(compiled: Compiled, request: Request, y: Array) -> None:
    with suppress(ModelgenError):  # a state inside a wall, or at an impact, carries no steady force
        forces = Point(compiled, request, y, closed=True).contact_forces
        if (forces > 0).any():
            warnings.warn(
                f"Contact {compiled.names.contacts[np.argmax(forces)]!r} carries a force at this "
                "state, but is taken as open. Pass closed=True to hold it, or closed=False.",
                ModelgenWarning,
                stacklevel=4,
            )


def _motion(point: Point, slopes: Array, rate_names: tuple[str, ...]) -> str | None:
    allowed = _NEAR_REST * abs(point.y).max() * abs(slopes).sum(axis=1) + _ROUNDED_RATE
    moving = np.flatnonzero(abs(point.rates) > allowed)
    return f"{rate_names[moving[0]]} = {point.rates[moving[0]]:.3g}" if len(moving) else None


def _along_constraints(
    point: Point, dy: Array, dp: Array, coordinates: int
) -> tuple[list[int], Array]:
    """The independent states, and `dy` with the changes that the others make to follow them."""
    n = dy.shape[1]
    of_positions = np.array(list(map(point.position_slopes, dy, dp))).T
    of_velocities = np.array(list(map(point.velocity_slopes, dy, dp))).T
    positions = _pivots(of_positions[:, :coordinates], np.ones(coordinates))
    weights = np.ones(n - coordinates)
    weights[[index for index in positions if index < len(weights)]] = _PREFERENCE
    bound = positions + [coordinates + i for i in _pivots(of_velocities[:, coordinates:n], weights)]
    rows = unit_rows(np.vstack([of_positions, of_velocities]))
    dy = dy.copy()
    dy[:, bound] -= np.linalg.lstsq(rows[:, bound], rows, rcond=None)[0].T
    return [index for index in range(n) if index not in bound], dy


def _pivots(matrix: Array, weights: Array) -> list[int]:
    if not matrix.size:
        return []
    matrix = unit_rows(matrix)
    order = scipy.linalg.qr(matrix * weights, mode="r", pivoting=True)[1]
    return list(order[: np.linalg.matrix_rank(matrix, RANK)])
