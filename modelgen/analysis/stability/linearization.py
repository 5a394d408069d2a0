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
    """`states` names the rows of `A`: with constraints or closed contacts, an independent set.

    An input that moves a constraint or a wall shifts `z` from those states, by multiples of itself
    and of its rate. The outputs are right all the same.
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
        """Of `A`, the least stable first."""
        values = eigenpairs(self.A, _MATRIX_ERROR)[0]
        return np.sort_complex(values)[::-1]

    @property
    def frequencies(self) -> Array:
        """Of the oscillations, in rad/s and ascending. With damping, they are the damped ones."""
        return self._oscillations[0]

    @property
    def modes(self) -> Any:
        """(states, frequencies): complex amplitudes, of which the largest position's is 1."""
        return self._oscillations[1]

    def response(self, omega: ArrayLike) -> Any:
        """The complex gains at these frequencies in rad/s, as (outputs, inputs, frequencies).

        With no `outputs`, they are the states.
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
        """For SciPy's step responses and designs. With no `outputs`, they are the states."""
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
