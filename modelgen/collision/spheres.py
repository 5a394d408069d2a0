"""The patterns of round shapes: disc against disc, and sphere against sphere or box."""

from __future__ import annotations

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import ContactPoint, Pattern
from modelgen.mechanics.geometry import Vector, add, cross, dot, scaled, subtract


def disc_on_disc(pattern: Pattern, a: Collider, b: Collider) -> None:
    """(d² − c²) / 2c has the value and gradient of d − c on touching, and needs no root."""
    (x, y), reach = subtract(a.position, b.position), a.reach + b.reach
    rims = a.reach * a.spin[0] + b.reach * b.spin[0]
    slip = dot((y, -x), subtract(a.velocity, b.velocity)) / reach + rims
    pattern.points = [ContactPoint((x**2 + y**2 - reach**2) / (2 * reach), (slip,))]


def sphere_on_sphere(pattern: Pattern, a: Collider, b: Collider) -> None:
    offset, velocity = subtract(a.position, b.position), subtract(a.velocity, b.velocity)
    rims = add(scaled(a.reach, a.spin), scaled(b.reach, b.spin))
    pattern.points = [_contact_point(offset, a.reach + b.reach, velocity, rims)]


def sphere_on_box(pattern: Pattern, sphere: Collider, box: Collider) -> None:
    """In the box's axes, where its nearest point is the sphere's centre clamped to each side."""
    axes, apart = box.rotation, subtract(sphere.position, box.position)
    offset = []
    for place, half in zip(axes.undo(apart), box.sizes[1:], strict=True):
        below = pattern.pick(-half - place, (1, -half), (0, 0))
        is_outside, side = pattern.pick(place - half, (1, half), below)
        offset.append(is_outside * (place - side))
    velocity = subtract(subtract(sphere.velocity, box.velocity), cross(box.spin, apart))
    rim = scaled(sphere.reach, subtract(sphere.spin, box.spin))
    pattern.points = [
        _contact_point(tuple(offset), sphere.reach, axes.undo(velocity), axes.undo(rim))
    ]


def _contact_point(offset: Vector, reach: sp.Expr, velocity: Vector, rim: Vector) -> ContactPoint:
    """A centre at `offset` from a point that it may not come within `reach` of."""
    gap = (dot(offset, offset) - reach**2) / (2 * reach)
    return ContactPoint(gap, tangential(scaled(1 / reach, offset), velocity, rim))


def tangential(normal: Vector, velocity: Vector, rim: Vector) -> Vector:
    """The slip of a ball, from its centre's velocity and its spin times its radius.

    It comes turned by a right angle about the normal, which drops the velocity's normal part.
    """
    return cross(normal, subtract(velocity, cross(rim, normal)))
