"""Dense output: the solver's own step polynomials, kept as arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.typing import Array


@dataclass(eq=False, repr=False)
class PiecewisePolynomial:
    """The state at any time, called like SciPy's `OdeSolution`.

    Piece i holds from `starts[i]` on, in the run's direction, and is a polynomial in
    `(t - starts[i]) / units[i]`. At a join the later piece holds, so an event shows the state
    after it. The first and last pieces extend past the run's ends.
    """

    starts: Array
    units: Array  # negative in a backward run
    coefficients: Array  # (pieces, order + 1, states), from the lowest power up

    def __post_init__(self) -> None:
        self.starts = np.asarray(self.starts, dtype=np.float64)
        self.units = np.asarray(self.units, dtype=np.float64)
        self.coefficients = np.asarray(self.coefficients, dtype=np.float64)

    def __repr__(self) -> str:
        pieces, terms, states = self.coefficients.shape
        return f"<PiecewisePolynomial: {pieces} pieces of order {terms - 1}, {states} states>"

    def __call__(self, t: Any) -> Array:
        """The state as (states,) at one time, or (states, times) at several."""
        if not len(self.starts):
            raise ModelError("The run took no step, so sol holds nothing. Use run.y.")
        times = np.asarray(t, dtype=np.float64)
        piece = self._pieces(times)
        s = ((times - self.starts[piece]) / self.units[piece])[..., np.newaxis]
        value = np.zeros((*times.shape, self.coefficients.shape[2]))
        for power in reversed(range(self.coefficients.shape[1])):
            value = value * s + self.coefficients[piece, power]
        return np.moveaxis(value, -1, 0)

    def _pieces(self, times: Array) -> NDArray[np.intp]:
        if self.units[0] > 0:
            begun = np.searchsorted(self.starts, times, side="right")
        else:
            begun = len(self.starts) - np.searchsorted(self.starts[::-1], times, side="left")
        return np.maximum(begun - 1, 0)
