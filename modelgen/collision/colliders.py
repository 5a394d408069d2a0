"""A shape as the table of pairs sees it: its kind, its place, its speeds and its sizes."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import (
    ORIGIN,
    Pose,
    Rotation,
    Vector,
    Z,
    dot,
    in_space,
    is_zero,
    sample,
    scaled,
    subtract,
)
from modelgen.mechanics.motion import rate_in, relative_motion
from modelgen.mechanics.shapes import (
    Box,
    Circle,
    HalfSpace,
    Polygon,
    Rectangle,
    Shape,
    Solid,
    Sphere,
)
from modelgen.symbolic.expressions import entries
from modelgen.symbolic.rates import TimeDerivative

_STRAIGHT = 1e-12  # sides whose normals differ by less than this are one side
_ARGUMENTS = "position", "velocity", "spin", "axes", "sizes"  # of a pattern


class Rank(IntEnum):
    """What a collider is. In a pair, the lower rank comes first."""

    PARTICLE = 0
    DISC = 1
    POLYGON = 2
    SPHERE = 3
    BOX = 4
    WALLS = 5  # the inside of a polygon or a box, or the ground
    RIM = 6  # the inside of a circle or a sphere
    CORNER = 7  # a flat wall, as one corner of a box meets it


_RANKS = {Circle: Rank.DISC, Polygon: Rank.POLYGON, Sphere: Rank.SPHERE, Box: Rank.BOX}


class Kind(NamedTuple):
    """Colliders of one kind share their patterns."""

    rank: Rank
    name: str
    sizes: int = 0  # how many its colliders have


class Collider(NamedTuple):
    """All in the axes of one frame. `axes` has the rows of its rotation.

    `sizes` starts with the reach, the radius of a ball about `position` that holds the shape. A
    rectangle or a box adds its half sides, and a polygon its vertices and its outward normals.
    """

    name: str
    kind: Kind
    shape: Any = None
    position: Vector = ORIGIN
    velocity: Vector = ORIGIN
    spin: Vector = ORIGIN
    axes: Vector = ()
    sizes: Vector = ()

    @property
    def reach(self) -> sp.Expr:
        return self.sizes[0]

    @property
    def rotation(self) -> Rotation:
        return Rotation(self.axes[start : start + 3] for start in (0, 3, 6))

    def arguments(self) -> sp.Tuple:
        return sp.Tuple(*entries([getattr(self, field) for field in _ARGUMENTS]))

    def placeholders(self, prefix: str) -> Collider:
        """A collider of the same kind, with a symbol for each argument."""
        counts = ((field, len(getattr(self, field))) for field in _ARGUMENTS)
        symbols = [sp.symbols(f"{prefix}_{x}:{n}", seq=True) if n else () for x, n in counts]
        return Collider(prefix, self.kind, None, *symbols)


def check_collides(item: object) -> None:
    if not isinstance(item, (Body, Particle)):
        hint = " Pass `robot.solids()`." if hasattr(item, "solids") else ""
        raise ModelError(
            f"Contacts need an mg.Body or mg.Particle, not {type(item).__name__}.{hint}"
        )
    if isinstance(item, Body) and item.shape is None:
        raise ModelError(f"Body {item.name!r} has no shape to touch with. Give it shape=.")


def are_flat(bodies: Sequence[Body]) -> bool:
    """Whether the shapes of bodies that meet are all flat. Otherwise they must all be solid."""
    names = {isinstance(body.shape, Solid): body.name for body in reversed(bodies)}
    if len(names) > 1:
        raise ModelError(
            f"The shape of {names[False]!r} is flat, and that of {names[True]!r} is solid. Use "
            "mg.Box and mg.Sphere together, or the flat shapes together."
        )
    return True not in names


def collider_of(item: Body | Particle, frame: Frame | None) -> Collider:
    """A body or a particle as seen from a frame, or from the root. Only round ones have sizes."""
    if isinstance(item, Particle):
        pose = Pose(origin=in_space(item.position)).seen_from(frame.pose if frame else Pose())
        velocity = tuple(map(rate_in([frame], *item.position), pose.origin))
        kind = Kind(Rank.PARTICLE, "particle", 1)
        return Collider(item.name, kind, None, pose.origin, velocity, sizes=(sp.S.Zero,))
    shape, pose = item.shape, item.frame.seen_from(frame)
    if isinstance(shape, Solid):
        velocity, spin = relative_motion(item.frame, frame or item.frame.root)
    elif pose.rotation.is_planar:
        rate = rate_in([item.frame, frame])
        velocity = tuple(map(rate, pose.origin))
        spin = (*ORIGIN[:Z], pose.rotation(pose.rotation.spin(rate))[Z])
    else:
        raise _out_of_plane(item.name)
    rank = next(rank for each, rank in _RANKS.items() if isinstance(shape, each))
    sizes = (shape.radius,) if isinstance(shape, (Circle, Sphere)) else ()
    kind = Kind(rank, "rectangle" if isinstance(shape, Rectangle) else rank.name.lower())
    axes = tuple(entries(pose.rotation.rows))
    return Collider(item.name, kind, shape, pose.origin, velocity, spin, axes, sizes)


def enclosure(name: str, shape: Shape | HalfSpace) -> Collider:
    """The inside of a shape, as seen from its own frame."""
    rank = Rank.RIM if isinstance(shape, (Circle, Sphere)) else Rank.WALLS
    return Collider(name, Kind(rank, rank.name.lower()), shape)


def for_patterns(collider: Collider, is_flat: bool) -> Collider:
    """With all its sizes, and no argument that a pattern has no use for.

    If the shapes are flat, vectors lose their z, and `axes` is the cosine and sine of an angle.
    """
    name, kind, shape, position, velocity, spin, axes, sizes = collider
    if is_flat:
        if -1 in axes[-1:] or TimeDerivative(*position, *axes).moves(position[Z]):
            raise _out_of_plane(name)
        position, velocity, spin, axes = position[:Z], velocity[:Z], spin[Z:], axes[0:4:3]
    axes, sizes = ((), sizes) if sizes else (axes, _sizes(shape))
    kind = kind._replace(sizes=len(sizes))
    return Collider(name, kind, shape, position, velocity, spin, axes, sizes)


def _out_of_plane(name: str) -> ModelError:
    return ModelError(
        f"{name!r} can tilt or move out of the plane of what it meets, but the shapes are flat. "
        "Use mg.Box or mg.Sphere, or write its gaps with mg.Contact and frame.point."
    )


def _sizes(shape: Polygon | Box) -> Vector:
    if isinstance(shape, Box):
        halves = scaled(sp.S.Half, shape.sizes)
        return sp.sqrt(dot(halves, halves)), *halves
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
