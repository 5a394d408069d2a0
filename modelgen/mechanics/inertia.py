"""The centroid and the inertia of a shape that is filled evenly. An outline is a thin plate."""

from __future__ import annotations

from itertools import pairwise

import sympy as sp

from modelgen.mechanics.geometry import ORIGIN, Vector, add, in_space, subtract
from modelgen.mechanics.shapes import Box, Circle, Polygon, Rectangle, Shape, Sphere


def uniform(shape: Shape, mass: sp.Expr) -> tuple[Vector, sp.ImmutableMatrix]:
    """The centre of mass in the shape's frame, and the inertia about it."""
    centroid, spread = _spread(shape)
    inertia = spread.trace() * sp.eye(3) - spread
    return centroid, sp.ImmutableMatrix(inertia.applyfunc(lambda x: mass * sp.factor_terms(x)))


def _spread(shape: Shape) -> tuple[Vector, sp.Matrix]:
    """The centroid, and the mean of `r rᵀ` for the offsets `r` from it."""
    if isinstance(shape, Sphere):
        return ORIGIN, sp.eye(3) * shape.radius**2 / 5
    if isinstance(shape, Circle):
        return ORIGIN, sp.diag(1, 1, 0) * shape.radius**2 / 4
    if isinstance(shape, Box):
        return ORIGIN, sp.diag(*(size**2 / 12 for size in shape.sizes))
    if isinstance(shape, Rectangle):
        return ORIGIN, sp.diag(shape.width**2 / 12, shape.height**2 / 12, 0)
    return _of_polygon(shape)


def _of_polygon(polygon: Polygon) -> tuple[Vector, sp.Matrix]:
    """From a fan of triangles. The areas' sign cancels, so the vertices may run either way."""
    apex, *others = map(in_space, polygon.vertices)
    area, first, second = sp.S.Zero, sp.zeros(3, 1), sp.zeros(3)
    for a, b in pairwise(sp.Matrix(subtract(vertex, apex)) for vertex in others):
        own = (a[0] * b[1] - a[1] * b[0]) / 2
        area += own
        first += own * (a + b) / 3
        second += own * (a * a.T + b * b.T + (a + b) * (a + b).T) / 12
    centre = (first / area).applyfunc(sp.factor_terms)
    return add(apex, tuple(centre)), second / area - centre * centre.T
