"""Linear algebra on constraint rows that may be redundant, and on masses that may be singular."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import SimulationError
from modelgen.typing import Array

REDUNDANT = 1e-8  # a singular value this far below the largest is rounding
# One this far below its own peak marks a singular position. Letting its row go for that instant
# costs the square of this; keeping it would magnify rounding by the inverse cube.
SINGULAR = 1e-5
MASSLESS = 1e-26  # well above the square of rounding, as in sin(pi)**2


class Rank:
    """Tells which rows of a matrix count, from what it was at states on the constraints.

    Off the constraints, where a stepper's stages lie, redundant rows look independent.
    """

    def __init__(self) -> None:
        self._peaks: Array | None = None

    def forget(self) -> None:
        self._peaks = None

    def observe(self, G: Array) -> None:
        values: Array = np.asarray(np.linalg.svd(G, compute_uv=False), np.float64)
        self._peaks = values if self._peaks is None else np.maximum(self._peaks, values)

    def split(self, G: Array) -> tuple[Array, Array]:
        """The pseudo-inverse, and a basis of the null space in columns."""
        U, values, Vt = np.linalg.svd(G)
        peaks = values if self._peaks is None else self._peaks
        counts = (peaks > REDUNDANT * peaks.max(initial=0)) & (values > SINGULAR * peaks)
        rank = int(np.cumprod(counts).sum())
        return Vt[:rank].T @ (U[:, :rank] / values[:rank]).T, Vt[rank:].T


class Inertia:
    """Solves `M x = f + Gᵀλ` with `G x = b` at one state."""

    def __init__(self, M: Array, G: Array, rank: Rank | None, names: Sequence[str]) -> None:
        self.M, self.G, self._names = M, G, names
        if len(G):
            self.inverse, self.free = (rank or Rank()).split(G)

    def holding(self, rows: Array) -> Inertia:
        """With more rows, which are met as far as the first ones allow."""
        if not len(rows):
            return self
        if not len(self.G):
            return Inertia(self.M, rows, None, self._names)
        lengths = np.linalg.norm(rows, axis=1)
        lengths[lengths == 0] = 1
        U, values, Vt = np.linalg.svd(rows / lengths[:, None] @ self.free)
        rank = int((values > REDUNDANT).sum())
        inverse = self.free @ Vt[:rank].T @ (U[:, :rank] / values[:rank]).T / lengths
        both = copy(self)
        both.G, both.free = np.vstack([self.G, rows]), self.free @ Vt[rank:].T
        both.inverse = np.hstack([self.inverse - inverse @ rows @ self.inverse, inverse])
        return both

    def can_move(self, rows: Array) -> NDArray[np.bool_]:
        """Whether the constraints let each row's velocity change."""
        along = rows @ self.free if len(self.G) else rows
        return np.linalg.norm(along, axis=1) > 100 * np.finfo(float).eps * np.abs(rows).sum(axis=1)

    def solve(self, f: Array, b: Array | None = None) -> Array:
        if not len(self.G):
            return self._divide(self.M, f)
        x = np.zeros_like(f) if b is None else self.inverse @ b
        N = self.free
        return x + N @ self._divide(N.T @ self.M @ N, N.T @ (f - self.M @ x))

    def multipliers(self, x: Array, f: Array) -> Array:
        """The least-norm λ that goes with a solution."""
        return self.inverse.T @ (self.M @ x - f) if len(self.G) else np.zeros((0, *x.shape[1:]))

    def check(self) -> None:
        """Raise if the masses are singular to rounding, which is too slow to ask at every solve."""
        M = self.free.T @ self.M @ self.free if len(self.G) else self.M
        if M.size:
            scale = np.sqrt(np.abs(M).max(axis=1))
            if not scale.all() or np.linalg.cond(M / np.outer(scale, scale)) > 1e15:
                raise self._singular(M)

    def _divide(self, M: Array, f: Array) -> Array:
        if not M.size:
            return f
        sizes = np.abs(M).max(axis=1)
        if sizes.min() <= MASSLESS * sizes.max():
            raise self._singular(M)
        try:
            return np.asarray(np.linalg.solve(M, f), np.float64)
        except np.linalg.LinAlgError:
            raise self._singular(M) from None

    def _singular(self, M: Array) -> SimulationError:
        motion = np.linalg.svd(M)[2][-1]
        share = np.abs(self.free @ motion if len(self.G) else motion)
        names = [repr(self._names[int(i)]) for i in np.flatnonzero(share > 0.1 * share.max())]
        return SimulationError(
            f"The mass matrix is singular: a motion of {', '.join(names)} has no inertia. Give it "
            "mass, constrain it, or choose coordinates that are regular here."
        )
