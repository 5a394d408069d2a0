"""The shapes of bodies: outlines in the x-y plane of a body's frame, and solids."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.geometry import Vector, dot, is_zero, sample, scaled, subtract, unit
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.expressions import as_expression, entries
from modelgen.typing import Array, Scalar, Scalars

_TRIALS = 8  # sets of values at which a symbolic polygon is judged
_STRAIGHT = 1e-12  # areas below this fraction of a polygon's extent squared are rounding
_FACES = (("left", "right"), ("front", "back"), ("bottom", "top"))  # of a Box, along x, y and z


class Wall(NamedTuple):
    """A line or a plane. A point p is `normal · p + offset` from it, on the free side."""

    name: str
    normal: Vector
    offset: sp.Expr


class Circle:
    """A circle about the frame's origin.

    Args:
        radius: A number, or an expression in parameters.
    """

    def __init__(self, radius: Scalar) -> None:
        self.radius = _length(radius, "The radius of a Circle")


class Polygon:
    """A convex polygon. For a concave body, put several on one frame and give the mass to one.

    Its corners are `corner_0`, `corner_1` and so on, anticlockwise. The wall `side_0` runs from
    `corner_0` to the next.

    Args:
        vertices: (x, y) pairs in order round the outline. A clockwise list is reversed, and keeps
            its first vertex. Symbols are taken to be positive when the sides are named, and each
            run checks that its own values make the outline convex.
    """

    def __init__(self, vertices: Scalars) -> None:
        self.vertices = _anticlockwise(_pairs(vertices))

    @property
    def corner_names(self) -> tuple[str, ...]:
        return tuple(f"corner_{index}" for index in range(len(self.vertices)))

    @cached_property
    def sense(self) -> sp.Expr:
        """1 where the vertices run anticlockwise, and -1 where values of symbols reverse them."""
        area = sp.Add(*(_turn(self.vertices[0], *side) for side in pairwise(self.vertices[1:])))
        if area.is_number or area.is_nonnegative:
            return sp.S.One
        return sp.Piecewise((-1, area < 0), (1, True))

    @property
    def walls(self) -> tuple[Wall, ...]:
        """The sides, facing inwards. Side k starts at vertex k."""
        walls = []
        for index, start in enumerate(self.vertices):
            dx, dy = subtract(self.vertices[(index + 1) % len(self.vertices)], start)
            length = sp.sqrt(dx**2 + dy**2)
            normal = (-self.sense * dy / length, self.sense * dx / length)
            walls.append(Wall(f"side_{index}", normal, -dot(normal, start)))
        return tuple(walls)


class Rectangle(Polygon):
    """A rectangle centred on the frame's origin.

    Its corners are `bottom_left`, `bottom_right`, `top_right` and `top_left`. Its walls are
    `bottom`, `right`, `top` and `left`.

    Args:
        width: Its full size along x, as a number or an expression in parameters.
        height: Its full size along y.
    """

    def __init__(self, width: Scalar, height: Scalar) -> None:
        self.width = _length(width, "The width of a Rectangle")
        self.height = _length(height, "The height of a Rectangle")
        x, y = self.width / 2, self.height / 2
        self.vertices = ((-x, -y), (x, -y), (x, y), (-x, y))
        self.sense = sp.S.One

    @property
    def corner_names(self) -> tuple[str, ...]:
        return ("bottom_left", "bottom_right", "top_right", "top_left")

    @property
    def walls(self) -> tuple[Wall, ...]:
        zero, one = sp.S.Zero, sp.S.One
        return (
            Wall("bottom", (zero, one), self.height / 2),
            Wall("right", (-one, zero), self.width / 2),
            Wall("top", (zero, -one), self.height / 2),
            Wall("left", (one, zero), self.width / 2),
        )


class Sphere:
    """A ball about the frame's origin.

    Args:
        radius: A number, or an expression in parameters.
    """

    def __init__(self, radius: Scalar) -> None:
        self.radius = _length(radius, "The radius of a Sphere")


class Box:
    """A brick centred on the frame's origin.

    Its walls are `left` and `right` along x, `front` and `back` along y, and `bottom` and `top`
    along z. Its corners are named from `left_front_bottom` to `right_back_top`.

    Args:
        x: Its full size along the frame's x axis, as a number or an expression in parameters.
        y: Its full size along y.
        z: Its full size along z.
    """

    def __init__(self, x: Scalar, y: Scalar, z: Scalar) -> None:
        named = zip("xyz", (x, y, z), strict=True)
        self.sizes = tuple(_length(size, f"The {axis} size of a Box") for axis, size in named)
        self.vertices = tuple(product(*[(-size / 2, size / 2) for size in self.sizes]))

    @property
    def corner_names(self) -> tuple[str, ...]:
        return tuple("_".join(faces) for faces in product(*_FACES))

    @property
    def walls(self) -> tuple[Wall, ...]:
        return tuple(
            Wall(name, scaled(sign, unit(axis)), self.sizes[axis] / 2)
            for axis, names in enumerate(_FACES)
            for name, sign in zip(names, (1, -1), strict=True)
        )


class HalfSpace:
    """The ground: all that is above a height along an axis is free."""

    def __init__(self, axis: int, height: sp.Expr) -> None:
        self.walls = (Wall("", unit(axis), -height),)


Solid = Sphere | Box
Shape = Circle | Polygon | Solid


def assumed_of(shape: Shape | None, body: str) -> tuple[Assumption, ...]:
    """What only a run's values can show: that its sizes are not negative, and that it is convex."""
    if shape is None or all(x.is_number for x in entries(measures(shape))):
        return ()
    if type(shape) is not Polygon:
        fault = f"The shape of {body!r} has a negative size with these values. Give positive ones."
        return (Assumption(tuple(x for x in measures(shape) if not x.is_number), fault),)
    corners = shape.vertices
    extent = sp.Add(*(x**2 for corner in corners for x in subtract(corner, corners[0])))
    turns = [_turn(a, b, c) for a, b in pairwise([*corners, corners[0]]) for c in corners]
    margins = (
        shape.sense * turn + _STRAIGHT * extent for turn in dict.fromkeys(turns) if turn != 0
    )
    fault = (
        f"The Polygon of {body!r} is not convex with these values. Give others, or split it into "
        "convex bodies on one frame."
    )
    return (Assumption(tuple(margins), fault),)


def measures(shape: Shape) -> tuple[Any, ...]:
    if isinstance(shape, (Circle, Sphere)):
        return (shape.radius,)
    if isinstance(shape, Rectangle):
        return shape.width, shape.height
    return shape.sizes if isinstance(shape, Box) else shape.vertices


def _turn(a: Vector, b: Vector, c: Vector) -> sp.Expr:
    """Twice the area of a triangle, if it runs anticlockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _length(value: Any, what: str) -> sp.Expr:
    length = as_expression(value, what)
    if length.is_number and not length.is_positive:
        raise ModelError(f"{what} is {length}. Give a positive length.")
    return length


def _pairs(vertices: Any) -> tuple[Vector, ...]:
    rows = vertices.tolist() if isinstance(vertices, sp.MatrixBase) else vertices
    pairs = []
    for index, row in enumerate(rows if isinstance(rows, Iterable) else [rows]):
        what = f"Vertex {index} of a Polygon"
        cells = entries(row.args if isinstance(row, sp.Point) else row)
        if len(cells) != 2:
            raise ModelError(f"{what} must be a pair. Write Polygon([(x, y), (x, y), ...]).")
        pair = tuple(as_expression(cell, what) for cell in cells)
        if any(cell.is_number and not cell.is_real for cell in pair):
            raise ModelError(f"{what} is {pair}. Give finite real numbers.")
        pairs.append(pair)
    # A repeat, such as the first vertex typed again to close the outline, makes no side.
    pairs = [a for a, b in pairwise(pairs + pairs[:1]) if not is_zero(*subtract(a, b))]
    if len(pairs) < 3:
        raise ModelError(f"A Polygon needs three different vertices or more, not {len(pairs)}.")
    return tuple(pairs)


def _anticlockwise(vertices: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """Symbols are taken for positive lengths. Where their values decide, `Polygon.sense` does."""
    samples = [sample(entries(vertices), seed) for seed in range(_TRIALS)]
    senses = {_sense(numbers.reshape(-1, 2)) for numbers in samples if numbers is not None}
    if senses == {0} and all(x.is_number for x in entries(vertices)):
        raise ModelError(
            "A Polygon must be convex and have an area. List its vertices in order round the "
            "outline, or split it into convex bodies on one frame."
        )
    return vertices[:1] + vertices[:0:-1] if senses - {0} == {-1} else vertices


def _sense(points: Array) -> int:
    """1 for a convex anticlockwise outline, -1 for a convex clockwise one, and otherwise 0."""
    sides = (np.roll(points, -1, axis=0) - points)[:, None]
    reach = points[None] - points[:, None]
    areas = sides[..., 0] * reach[..., 1] - sides[..., 1] * reach[..., 0]
    rounding = _STRAIGHT * np.ptp(points, axis=0).max() ** 2
    return int(areas.max() > rounding) - int(areas.min() < -rounding)
