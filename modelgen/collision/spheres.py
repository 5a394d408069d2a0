"""The patterns of a sphere against a sphere or a box."""

from __future__ import annotations

import sympy as sp

from modelgen.collision.colliders import Figure
from modelgen.collision.patterns import Pattern, Touch
from modelgen.mechanics.geometry import Rotation, Vector, add, cross, dot, scaled, subtract


def sphere_on_sphere(pattern: Pattern, a: Figure, b: Figure) -> None:
    offset, velocity = subtract(a.position, b.position), subtract(a.velocity, b.velocity)
    rims = add(scaled(a.reach, a.spin), scaled(b.reach, b.spin))
    pattern.touches = [_touch(offset, a.reach + b.reach, velocity, rims)]


def sphere_on_box(pattern: Pattern, sphere: Figure, box: Figure) -> None:
    """In the box's axes, where its nearest point is the sphere's centre clamped to each side."""
    axes = Rotation(box.axes[start : start + 3] for start in (0, 3, 6))
    apart = subtract(sphere.position, box.position)
    offset = []
    for place, half in zip(axes.undo(apart), box.sizes[1:], strict=True):
        below = pattern.pick(-half - place, (1, -half), (0, 0))
        is_outside, side = pattern.pick(place - half, (1, half), below)
        offset.append(is_outside * (place - side))
    velocity = subtract(subtract(sphere.velocity, box.velocity), cross(box.spin, apart))
    rim = scaled(sphere.reach, subtract(sphere.spin, box.spin))
    pattern.touches = [_touch(tuple(offset), sphere.reach, axes.undo(velocity), axes.undo(rim))]


def _touch(offset: Vector, reach: sp.Expr, velocity: Vector, rim: Vector) -> Touch:
    """A centre at `offset` from a point that it may not come within `reach` of."""
    gap = (dot(offset, offset) - reach**2) / (2 * reach)
    return Touch(gap, tangential(scaled(1 / reach, offset), velocity, rim))


def tangential(normal: Vector, velocity: Vector, rim: Vector) -> Vector:
    """The slip of a ball, from its centre's velocity and its spin times its radius.

    It comes turned by a right angle about the normal, which drops the velocity's normal part.
    """
    return cross(normal, subtract(velocity, cross(rim, normal)))
