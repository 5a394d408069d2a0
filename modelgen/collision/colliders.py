"""A body as `between` sees it: its place, its speeds and its sizes, as one list of arguments."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import (
    ORIGIN,
    Pose,
    Vector,
    Z,
    dot,
    in_space,
    is_zero,
    sample,
    scaled,
    subtract,
)
from modelgen.mechanics.motion import relative_motion
from modelgen.mechanics.shapes import Box, Circle, Polygon, Rectangle, Sphere
from modelgen.symbolic.expressions import entries
from modelgen.symbolic.rates import TimeDerivative

_STRAIGHT = 1e-12  # sides whose normals differ by less than this are one side


class Rank(IntEnum):
    """What a figure is. In a pair, the lower rank comes first."""

    FLAT_PARTICLE = 0
    DISC = 1
    POLYGON = 2
    PARTICLE = 3
    SPHERE = 4
    BOX = 5


class Kind(NamedTuple):
    """Figures of one kind share their patterns."""

    rank: Rank
    name: str
    sizes: int  # how many its figures have


class Figure(NamedTuple):
    """All in the axes of one frame. `axes` is the cosine and sine of a polygon's angle, or the
    rows of a box's rotation.

    `sizes` starts with the reach, the radius of a ball about `position` that holds the figure. A
    rectangle or a box adds its half sides, and a polygon its vertices and its outward normals.
    """

    kind: Kind
    position: Vector
    velocity: Vector
    spin: Vector
    axes: Vector
    sizes: Vector

    @property
    def reach(self) -> sp.Expr:
        return self.sizes[0]

    def arguments(self) -> sp.Tuple:
        return sp.Tuple(*entries(self[1:]))

    def placeholders(self, prefix: str) -> Figure:
        """A figure of the same kind, with a symbol for each argument."""
        symbols = [
            sp.symbols(f"{prefix}_{field}:{len(values)}", seq=True) if values else ()
            for field, values in zip(self._fields[1:], self[1:], strict=True)
        ]
        return Figure(self.kind, *symbols)


def solid_figure(item: Body | Particle, frame: Frame | None) -> Figure:
    """A solid or a particle as seen from `frame`, which is the root if there is a particle."""
    if isinstance(item, Particle):
        position = in_space(item.position)
        velocity = tuple(map(TimeDerivative(*position), position))
        return Figure(
            Kind(Rank.PARTICLE, "particle", 1), position, velocity, ORIGIN, (), (sp.S.Zero,)
        )
    pose = item.frame.seen_from(frame)
    motion = pose.origin, *relative_motion(item.frame, frame or item.frame.root)
    if isinstance(item.shape, Sphere):
        return Figure(Kind(Rank.SPHERE, "sphere", 1), *motion, (), (item.shape.radius,))
    if not isinstance(item.shape, Box):
        raise ModelError(
            f"The shape of {item.name!r} is flat, and others are solid. Use mg.Box and mg.Sphere "
            "together, or the flat shapes together."
        )
    halves = scaled(sp.S.Half, item.shape.sizes)
    sizes = sp.sqrt(dot(halves, halves)), *halves
    return Figure(Kind(Rank.BOX, "box", 4), *motion, tuple(entries(pose.rotation.rows)), sizes)


def flat_figure(item: Body | Particle, frame: Frame | None) -> Figure:
    """A flat shape or a particle, likewise."""
    if isinstance(item, Particle):
        pose = Pose(origin=in_space(item.position))
    else:
        pose = item.frame.seen_from(frame)
    rows, rate = pose.rotation.rows, TimeDerivative(*pose.expressions())
    if not pose.rotation.is_planar or rows[Z][Z] == -1 or rate.moves(pose.origin[Z]):
        raise ModelError(
            f"{item.name!r} can tilt or move out of the others' plane, but their shapes are flat. "
            "Use mg.Sphere or mg.Box, or write its gaps with mg.Contact and frame.point."
        )
    position = pose.origin[:2]
    motion = position, tuple(map(rate, position)), (pose.rotation.spin(rate)[Z],)
    if isinstance(item, Particle):
        return Figure(Kind(Rank.FLAT_PARTICLE, "particle", 1), *motion, (), (sp.S.Zero,))
    if isinstance(item.shape, Circle):
        return Figure(Kind(Rank.DISC, "disc", 1), *motion, (), (item.shape.radius,))
    assert isinstance(item.shape, Polygon)
    name = "rectangle" if isinstance(item.shape, Rectangle) else "polygon"
    sizes = _sizes(item.shape)
    return Figure(Kind(Rank.POLYGON, name, len(sizes)), *motion, (rows[0][0], rows[1][0]), sizes)


def _sizes(shape: Polygon) -> Vector:
    reach = sp.sqrt(sp.Max(*{dot(vertex, vertex) for vertex in shape.vertices}))
    if isinstance(shape, Rectangle):
        return reach, shape.width / 2, shape.height / 2
    inward = [wall.normal for wall in shape.walls]
    corners = [k for k in range(len(inward)) if not _are_alike(inward[k - 1], inward[k])]
    forwards = [x for k in corners for x in shape.vertices[k]]
    forwards += [-x for k in corners for x in inward[k]]
    if shape.sense == 1:
        return reach, *forwards
    backwards = [x for k in reversed(corners) for x in shape.vertices[k]]
    backwards += [-x for k in reversed(corners) for x in inward[k - 1]]
    is_reversed = shape.sense.args[0].cond
    pairs = zip(backwards, forwards, strict=True)
    return reach, *(sp.Piecewise((back, is_reversed), (forth, True)) for back, forth in pairs)


def _are_alike(a: Vector, b: Vector) -> bool:
    difference = subtract(a, b)
    numbers = sample(difference, seed=0)
    return is_zero(*difference) if numbers is None else bool(abs(numbers).max() < _STRAIGHT)
