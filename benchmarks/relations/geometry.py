"""Where discs and rectangles touch. Points are complex, and a shape is (x, y, angle, width,
height), with no height if it is a disc."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from benchmarks.families.polygons import distance, separation

NEAR = 1e-6  # bodies this close may touch
PAST = 1e-4  # a corner this far past the end of a side may still push on it, as the manual says
CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


def corners(shape: Sequence[Any]) -> np.ndarray:
    """(4,), or (4, times)."""
    x, y, angle, width, height = shape
    own = np.multiply.outer(CORNERS.real, width) + 1j * np.multiply.outer(CORNERS.imag, height)
    return x + 1j * y + own * np.exp(1j * angle)


def gap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of two shapes over time, each (5, times)."""
    one, other = sorted((one, other), key=lambda shape: shape[4, 0])
    if one[4, 0]:
        mine, its = corners(one), corners(other)
        return np.maximum(separation(mine, its), separation(its, mine))
    centre = one[0] + 1j * one[1]
    if other[4, 0]:
        return distance(corners(other), centre) - one[3] / 2
    return np.abs(centre - other[0] - 1j * other[1]) - (one[3] + other[3]) / 2


def touches(one: Sequence[float], other: Sequence[float]) -> Iterator[tuple[complex, complex]]:
    """Each point where they may push, with the normal that points into `one`."""
    if one[4] and other[4]:
        yield from _corners_on_sides(one, other)
    if one[4]:
        found = _corners_on_sides(other, one) if other[4] else touches(other, one)
        yield from ((point, -normal) for point, normal in found)
        return
    centre, nearest, radii = complex(*one[:2]), complex(*other[:2]), one[3] / 2
    if other[4]:
        turn = np.exp(1j * other[2])
        z, wide, high = (centre - nearest) / turn, other[3] / 2, other[4] / 2
        nearest += turn * complex(min(max(z.real, -wide), wide), min(max(z.imag, -high), high))
    else:
        radii += other[3] / 2
    if 0 < (apart := abs(centre - nearest)) < radii + NEAR:
        normal = (centre - nearest) / apart
        yield centre - normal * one[3] / 2, normal


def _corners_on_sides(one: Any, other: Any) -> Iterator[tuple[complex, complex]]:
    points, centre = corners(one).tolist(), complex(*other[:2])
    normal, deep, wide = complex(np.exp(1j * other[2])), other[3] / 2, other[4] / 2
    for _ in range(4):
        seen = [(point - centre) / normal - deep for point in points]
        if min(z.real for z in seen) > -NEAR:
            for point, z in zip(points, seen, strict=True):
                if z.real < NEAR and abs(z.imag) < wide + PAST:
                    yield point, normal
        normal, deep, wide = 1j * normal, wide, deep
