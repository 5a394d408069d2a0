"""The motion near a point, as `z' = A z + B u` and `outputs = C z + D u`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_matrix, identity
from scipy.sparse.linalg import splu

from modelgen.analysis.subspaces import RANK, eigenpairs
from modelgen.errors import ModelError
from modelgen.runtime import arguments
from modelgen.typing import Array

if TYPE_CHECKING:
    from scipy.signal import StateSpace

_MATRIX_ERROR = 1e-13


@dataclass(frozen=True, eq=False)
class Linearization:
    """The motion near a state, as `z' = A z + B u` and `outputs = C z + D u`.

    `frequencies` and `modes` raise `ModelError` unless the state is steady. That is a rest, or a
    motion such as a spin, whose `eigenvalues` are those in the turning axes.

    An input that moves a driver, a constraint or a wall shifts `z` from the states, by multiples of
    itself and of its rate. The outputs are right all the same. An output that needs the input's
    derivative, such as the driven coordinate's speed, is an error.

    Attributes:
        A: The rates by the states.
        B: The rates by the inputs.
        C: The outputs by the states.
        D: The outputs by the inputs.
        states: The names of the rows of `A`. With constraints, closed contacts or free frames they
            are an independent set, such as twelve for a free body.
        inputs: The inputs' names.
        outputs: The outputs' names.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    _shifts: tuple[Array, Array] = field(repr=False)  # of the states, by the inputs and their rates
    _coordinates: int = field(repr=False)  # how many of `states` are positions
    _motion: str | None = field(repr=False)  # what shows that it is not steady

    @property
    def eigenvalues(self) -> Any:
        """Those of `A`, the least stable first."""
        values = eigenpairs(self.A, _MATRIX_ERROR)[0]
        return np.sort_complex(values)[::-1]

    @property
    def frequencies(self) -> Array:
        """Those of the oscillations, in rad/s and ascending. With damping, the damped ones."""
        return self._oscillations[0]

    @property
    def modes(self) -> Any:
        """Complex amplitudes, as (states, frequencies). In each, the largest position's is 1."""
        return self._oscillations[1]

    def response(self, omega: ArrayLike) -> Any:
        """The complex gains, as (outputs, inputs, frequencies). The default outputs are the states.

        Args:
            omega: The frequencies, in rad/s.
        """
        frequencies = np.ravel(arguments.finite_array(omega, "omega"))
        A, unit = csc_matrix(self.A), identity(len(self.A), format="csc")
        gains = np.empty(
            (len(self.outputs or self.states), len(self.inputs), len(frequencies)), complex
        )
        for index, s in enumerate(1j * frequencies):
            try:
                z = splu(s * unit - A).solve(self.B.astype(complex)) if self.B.size else self.B
            except RuntimeError:
                raise ModelError(
                    f"The model has an undamped pole at omega = {s.imag:g}, where a gain can be "
                    "infinite. Leave that frequency out."
                ) from None
            by_input, by_rate = self._shifts
            gains[..., index] = self.C @ z + self.D if self.outputs else z + by_input + s * by_rate
        return gains

    def to_scipy(self) -> StateSpace:
        """A `scipy.signal.StateSpace`. With no `outputs`, they are the states.

        Its own `bode` loses its digits past a dozen states, so use `response` for that.
        """
        from scipy.signal import StateSpace

        if self.outputs:
            return StateSpace(self.A, self.B, self.C, self.D)
        by_input, by_rate = self._shifts
        for state, index in np.argwhere(by_rate):
            raise needs_derivative(self.states[state], self.inputs[index])
        return StateSpace(self.A, self.B, np.eye(len(self.A)), by_input)

    @cached_property
    def _oscillations(self) -> tuple[Array, Any]:
        if self._motion:
            raise ModelError(
                f"The state is no equilibrium and no steady motion ({self._motion}), so it has no "
                "small oscillations. Linearize at system.equilibrium()."
            )
        values, vectors = eigenpairs(self.A, _MATRIX_ERROR)
        order = [index for index in np.argsort(values.imag) if values[index].imag > 0]
        shapes = vectors[:, order]
        for shape in shapes.T:
            positions = shape[: self._coordinates]
            among = positions if abs(positions).max(initial=0) > RANK * abs(shape).max() else shape
            # Rounding must not choose between equal amplitudes.
            shape /= among[np.argmax(abs(among) > (1 - RANK) * abs(among).max())]
        return values[order].imag, shapes


def needs_derivative(output: str, name: str) -> ModelError:
    return ModelError(
        f"{output!r} follows a time derivative of the input {name!r}, which moves a constraint or "
        "a wall, so no C and D can give it. Choose other outputs, or make the input that "
        "derivative, with odes to integrate it."
    )
