"""Newton's method on a residual: onto a surface, or to a root."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from modelgen.errors import SimulationError
from modelgen.typing import Array

Point = TypeVar("Point")

_REDUNDANT = 1e-10  # of the largest singular value: equations this near to others add nothing
_ROUNDING, _NOISE = 1e-14, 1e-9  # of a point's size: a change that is none, or may be only error
_HALVINGS = 20


def project(
    residual: Callable[[Array], tuple[Array, Array]],
    x: Array,
    sizes: Array | None = None,
    iterations: int = 50,
) -> Array:
    """Gauss-Newton onto the surface where the residual vanishes, by the least change. It may fail,
    so callers check the residual if that matters.

    `residual` gives its values and its Jacobian, by each variable in its own size. One of size 0
    stays as it is, and has no column.
    """
    sizes = np.ones(len(x)) if sizes is None else sizes
    x, moves, before = x.copy(), sizes != 0, np.inf
    for _ in range(iterations):
        values, slopes = residual(x)
        if not (np.isfinite(values).all() and np.isfinite(slopes).all()):
            break
        change = np.linalg.lstsq(slopes, values, rcond=_REDUNDANT)[0]
        x[moves] -= sizes[moves] * change
        length, size = (abs(each).max(initial=0) for each in (change, x[moves] / sizes[moves]))
        if length <= _ROUNDING * size or before <= length < _NOISE * size:
            break
        before = length
    return x


@dataclass
class Residual(Generic[Point]):
    """A residual near one point, and Newton's step from there. A point is any object."""

    point: Point
    at: Callable[[Point], Array]  # the values, here or at a trial point
    moved: Callable[[Array], Point]  # by a change of its variables
    directions: Array  # a column for each unknown: that change, by the unknown's own size
    slopes: Array  # along the directions
    scales: Array  # each value's size
    tolerance: Array | float  # of the values at a root
    flat: float  # a direction with no greater slope is left alone, as along a family of roots

    def __post_init__(self) -> None:
        self.values = self.at(self.point)
        self.is_met = abs(self.values) <= self.tolerance
        U, sizes, Vt = np.linalg.svd(self.slopes / self.scales[:, None], full_matrices=False)
        self.flat_directions = self.directions @ Vt[sizes <= self.flat].T
        self.inverse = Vt.T / np.where(sizes <= self.flat, np.inf, sizes) @ U.T / self.scales
        self.step = -self.inverse @ self.values  # of the unknowns


def backtracked(near: Residual[Point]) -> Point | None:
    """The step, halved until the residual falls enough. At a root, only the whole step is tried."""
    change, before = near.directions @ near.step, np.linalg.norm(near.values / near.scales)
    for part in 0.5 ** np.arange(1 if near.is_met.all() else _HALVINGS):
        with suppress(SimulationError):
            trial = near.moved(part * change)
            if np.linalg.norm(near.at(trial) / near.scales) / (1 - part / 4) < before:
                return trial
    return None


def solve(
    residual: Callable[[Point], Residual[Point]],
    point: Point,
    iterations: int,
    line_search: Callable[[Residual[Point]], Point | None] = backtracked,
) -> tuple[Residual[Point], bool]:
    """Goes on for as long as the line search finds a better point.

    It gives the last residual, whose `is_met` tells a root, and whether the search came to an end.
    """
    for _ in range(iterations):
        near = residual(point)
        if (better := line_search(near)) is None:
            return near, True
        point = better
    return near, False
