"""A body against flat walls, or against a round rim. It is seen from their frame."""

from __future__ import annotations

from itertools import chain, product

import sympy as sp

from modelgen.collision.colliders import Collider, Kind, Rank
from modelgen.collision.patterns import ContactPoint, Pattern
from modelgen.collision.spheres import tangential
from modelgen.errors import ModelError
from modelgen.mechanics.geometry import (
    ORIGIN,
    Rotation,
    Vector,
    Z,
    cross,
    dot,
    in_space,
    is_zero,
    kept_sum,
    kept_terms,
    scaled,
    unit,
)
from modelgen.mechanics.shapes import Box, Sphere, Wall


def on_walls(pattern: Pattern, body: Collider, enclosure: Collider) -> None:
    walls = enclosure.shape.walls
    for name, ball in _balls(body).items():
        for wall in walls:
            fixed, normal = sp.Add.make_args(wall.offset - ball.reach), in_space(wall.normal)
            gap = kept_sum(*fixed, *kept_terms(normal, ball.position))
            pattern.points.append(ContactPoint(gap, _slip(ball, normal), (name, wall.name)))


def on_rim(pattern: Pattern, body: Collider, enclosure: Collider) -> None:
    rim = enclosure.shape
    for name, ball in _balls(body).items():
        room = rim.radius - ball.reach
        if room.is_number and not room.is_positive:
            raise ModelError(
                f"Body {body.name!r} is no smaller than its container. Is the order reversed?"
            )
        centre = ball.position if isinstance(rim, Sphere) else in_space(ball.position[:Z])
        normal = scaled(-1 / room, centre)
        # The distance itself has a cusp at the centre, where bodies often start or pass. This has
        # its value and gradient at the rim, so impulses and forces are the same.
        gap = (room**2 - dot(centre, centre)) / (2 * room)
        if is_zero(normal[Z]):
            slip = _slip(ball, normal)
        else:
            slip = tangential(normal, ball.velocity, scaled(ball.reach, ball.spin))
        pattern.points.append(ContactPoint(gap, slip, (name, "")))


def corner_on_wall(pattern: Pattern, box: Collider, corner: Collider) -> None:
    """One pattern for all of a box's corners and all flat walls, since there are so many."""
    parts, sizes, normal, *tangents = (corner.sizes[at : at + 3] for at in range(0, 15, 3))
    ball = _corner(box, _turning(box), tuple(map(sp.Mul, parts, sizes)))
    gap = kept_sum(corner.sizes[-1], *kept_terms(normal, ball.position))
    rate, *slip = (kept_sum(*kept_terms(way, ball.velocity)) for way in (normal, *tangents))
    pattern.points = [ContactPoint(gap, tuple(slip), rate=rate)]


def corners_and_walls(shape: Box, walls: list[Wall]) -> dict[tuple[str, str], Collider]:
    """What `corner_on_wall` takes of each, by their names."""
    found = {}
    for name, parts in zip(
        shape.corner_names, product((-sp.S.Half, sp.S.Half), repeat=3), strict=True
    ):
        for wall in walls:
            sizes = *parts, *shape.sizes, *wall.normal, *chain(*_tangents(wall.normal)), wall.offset
            kind = Kind(Rank.CORNER, "corner", len(sizes))
            found[name, wall.name] = Collider(name, kind, None, (), (), (), (), sizes)
    return found


def _balls(body: Collider) -> dict[str, Collider]:
    """What can touch a wall, by name: a round body, or each corner as a ball of no size."""
    if body.sizes:
        return {"": body}
    turning = _turning(body)
    corners = zip(body.shape.corner_names, body.shape.vertices, strict=True)
    return {name: _corner(body, turning, in_space(vertex)) for name, vertex in corners}


def _turning(body: Collider) -> Rotation:
    """The rates of its axes. Its corners share these products."""
    return Rotation(cross(body.spin, axis) for axis in body.rotation.inverse().rows).inverse()


def _corner(body: Collider, turning: Rotation, vertex: Vector) -> Collider:
    return body._replace(
        position=_offset(body.position, body.rotation, vertex),
        velocity=_offset(body.velocity, turning, vertex),
        spin=ORIGIN,
        sizes=(sp.S.Zero,),
    )


def _offset(start: Vector, matrix: Rotation, vertex: Vector) -> Vector:
    rows = zip(start, matrix.rows, strict=True)
    return tuple(kept_sum(x, kept_sum(*kept_terms(vertex, row))) for x, row in rows)


def _tangents(normal: Vector) -> tuple[Vector, Vector]:
    """The normal turned clockwise about z, which is to the right on a floor; and then z.

    On a wall that faces along z, they are x and y.
    """
    return (
        ((normal[1], -normal[0], sp.S.Zero), unit(Z)) if is_zero(normal[Z]) else (unit(0), unit(1))
    )


def _slip(ball: Collider, normal: Vector) -> Vector:
    level, tangents = is_zero(normal[Z]), _tangents(normal)
    axles = (unit(Z), scaled(-1, tangents[0])) if level else [cross(x, normal) for x in tangents]
    along, across = (
        kept_sum(ball.reach * dot(axle, ball.spin), *kept_terms(tangent, ball.velocity))
        for tangent, axle in zip(tangents, axles, strict=True)
    )
    return (along,) if is_zero(across) else (along, across)
