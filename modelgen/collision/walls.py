"""A body against flat walls, or against a round rim. It is seen from their frame."""

from __future__ import annotations

import sympy as sp

from modelgen.collision.colliders import Collider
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
from modelgen.mechanics.shapes import Sphere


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


def _balls(body: Collider) -> dict[str, Collider]:
    """What can touch a wall, by name: a round body, or each corner as a ball of no size."""
    if body.sizes:
        return {"": body}
    # The corners share the products that turn the body's axes.
    turning = Rotation(cross(body.spin, axis) for axis in body.rotation.inverse().rows).inverse()
    return {
        name: body._replace(
            position=_offset(body.position, body.rotation, in_space(vertex)),
            velocity=_offset(body.velocity, turning, in_space(vertex)),
            spin=ORIGIN,
            sizes=(sp.S.Zero,),
        )
        for name, vertex in zip(body.shape.corner_names, body.shape.vertices, strict=True)
    }


def _offset(start: Vector, matrix: Rotation, vertex: Vector) -> Vector:
    rows = zip(start, matrix.rows, strict=True)
    return tuple(kept_sum(x, kept_sum(*kept_terms(vertex, row))) for x, row in rows)


def _slip(ball: Collider, normal: Vector) -> Vector:
    """First along the normal turned clockwise about z, to the right on a floor; then along z.

    On a wall that faces along z, it is along x and then y.
    """
    level = is_zero(normal[Z])
    tangents = ((normal[1], -normal[0], sp.S.Zero), unit(Z)) if level else (unit(0), unit(1))
    axles = (unit(Z), scaled(-1, tangents[0])) if level else [cross(x, normal) for x in tangents]
    along, across = (
        kept_sum(ball.reach * dot(axle, ball.spin), *kept_terms(tangent, ball.velocity))
        for tangent, axle in zip(tangents, axles, strict=True)
    )
    return (along,) if is_zero(across) else (along, across)
