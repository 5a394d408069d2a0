"""Contacts written from shapes: a body inside another, or on the ground."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy as sp

from modelgen.collision.spheres import tangential
from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import (
    ORIGIN,
    Pose,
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
from modelgen.mechanics.motion import rate_in, relative_motion
from modelgen.mechanics.shapes import Circle, Solid, Sphere, Wall
from modelgen.model.events import Contact
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.checks import check_name
from modelgen.symbolic.expressions import as_expression


class _Tip(NamedTuple):
    """A part of a body that can touch a wall, seen from the wall's frame: a corner, or a ball."""

    name: str
    centre: Vector
    velocity: Vector
    radius: sp.Expr = sp.S.Zero
    spin: Vector = ORIGIN


class _Touch(NamedTuple):
    tip: str
    wall: str
    gap: sp.Expr
    slip: Vector


def inside(
    body: Body | Particle,
    container: Body,
    *,
    restitution: Any = 1,
    friction: Any = 0,
    name: str | None = None,
) -> list[Contact]:
    """The contacts that keep a body within a container's shape: each corner against each wall."""
    if not isinstance(container, Body) or container.shape is None:
        raise ModelError(
            "The container must be a Body with a shape. "
            "A fixed box is mg.Body(world, shape=mg.Rectangle(width, height))."
        )
    if body is container:
        raise ModelError(f"Body {body.name!r} cannot be inside itself. Pass two bodies.")
    shape = container.shape
    tips = _tips(body, container.frame)
    if isinstance(body, Body) and isinstance(body.shape, Solid) != isinstance(shape, Solid):
        raise ModelError(
            f"Of {body.name!r} and {container.name!r}, one shape is flat and the other solid. "
            "Use mg.Box and mg.Sphere together, or the flat shapes together."
        )
    assumed = body.assumed + container.assumed
    if isinstance(shape, (Circle, Sphere)):
        touches = [_on_rim(tip, shape, body.name) for tip in tips]
        fault = (
            f"Body {body.name!r} is no smaller than its container with these values. Give others."
        )
        if not (room := shape.radius - tips[0].radius).is_number:
            assumed += (Assumption((room,), fault),)
    else:
        walls = shape.walls
        touches = [_on_wall(tip, wall) for tip in tips for wall in walls]
    law = {"restitution": restitution, "friction": friction, "assumed": assumed}
    return _contacts(touches, body.name, container.name, name, law)


def on_ground(
    body: Body | Particle,
    *,
    height: Any = 0,
    frame: Frame | None = None,
    restitution: Any = 1,
    friction: Any = 0,
    name: str | None = None,
    up: str | None = None,
) -> list[Contact]:
    """The contacts that keep a body above a level `height` of a frame, or of the root.

    `up` is "x", "y" or "z". The default is z for solids, and y for all else.
    """
    if frame is not None and not isinstance(frame, Frame):
        raise ModelError(
            f"frame must be a Frame, not {type(frame).__name__}. A body's is `.frame`."
        )
    level = as_expression(height, "The height of the ground")
    tips = _tips(body, frame)
    floor = Wall("", unit(_upward_axis(body, up)), -level)
    ground = "ground" if frame is None else frame.name
    touches = [_on_wall(tip, floor) for tip in tips]
    assumed = body.assumed + (frame.assumed if frame else ())
    law = {"restitution": restitution, "friction": friction, "assumed": assumed}
    if up is None and floor.normal[1] == 1 and (frame is None or frame.pose.rotation.is_planar):
        law["stands_on_y"] = body.standing
    return _contacts(touches, body.name, ground, name, law)


def _upward_axis(body: Body | Particle, up: Any) -> int:
    is_solid = isinstance(body, Body) and isinstance(body.shape, Solid)
    if up is None:
        up = "z" if is_solid else "y"
    if up not in ("x", "y", "z"):
        raise ModelError(f'up must be "x", "y" or "z", not {up!r}.')
    if up == "z" and isinstance(body, Body) and not is_solid:
        raise ModelError(
            f"The shape of {body.name!r} lies flat in the x-y plane, so z cannot be up. "
            "Give it an mg.Box or an mg.Sphere."
        )
    return "xyz".index(up)


def _tips(body: Any, frame: Frame | None) -> list[_Tip]:
    if isinstance(body, Particle):
        pose = Pose(origin=in_space(body.position)).seen_from(frame.pose if frame else Pose())
        rate = rate_in([frame], *body.position)
        return [_Tip("", pose.origin, tuple(map(rate, pose.origin)))]
    if not isinstance(body, Body):
        raise ModelError(f"Contacts need an mg.Body or mg.Particle, not {type(body).__name__}.")
    if body.shape is None:
        raise ModelError(f"Body {body.name!r} has no shape to touch with. Give it shape=.")
    pose = body.frame.seen_from(frame)
    if isinstance(body.shape, Solid):
        velocity, spin = relative_motion(body.frame, frame or body.frame.root)
    elif pose.rotation.is_planar:
        rate = rate_in([body.frame, frame])
        velocity = tuple(map(rate, pose.origin))
        spin = (*ORIGIN[:Z], pose.rotation(pose.rotation.spin(rate))[Z])
    else:
        raise ModelError(
            f"Body {body.name!r} can tilt out of the plane of its walls, but its shape is flat. "
            "Use mg.Box or mg.Sphere, or write its gaps with mg.Contact and frame.point."
        )
    if isinstance(body.shape, (Circle, Sphere)):
        return [_Tip("", pose.origin, velocity, body.shape.radius, spin)]
    # The corners share the products that turn the body's axes.
    turning = Rotation(cross(spin, axis) for axis in pose.rotation.inverse().rows).inverse()
    return [
        _Tip(
            corner,
            _offset(pose.origin, pose.rotation, in_space(vertex)),
            _offset(velocity, turning, in_space(vertex)),
        )
        for corner, vertex in zip(body.shape.corner_names, body.shape.vertices, strict=True)
    ]


def _offset(start: Vector, matrix: Rotation, vertex: Vector) -> Vector:
    rows = zip(start, matrix.rows, strict=True)
    return tuple(kept_sum(x, kept_sum(*kept_terms(vertex, row))) for x, row in rows)


def _slip(tip: _Tip, normal: Vector) -> Vector:
    """First along the normal turned clockwise about z, to the right on a floor; then along z.

    On a wall that faces along z, it is along x and then y.
    """
    level = is_zero(normal[Z])
    tangents = ((normal[1], -normal[0], sp.S.Zero), unit(Z)) if level else (unit(0), unit(1))
    axles = (unit(Z), scaled(-1, tangents[0])) if level else [cross(x, normal) for x in tangents]
    along, across = (
        kept_sum(tip.radius * dot(axle, tip.spin), *kept_terms(tangent, tip.velocity))
        for tangent, axle in zip(tangents, axles, strict=True)
    )
    return (along,) if is_zero(across) else (along, across)


def _on_wall(tip: _Tip, wall: Wall) -> _Touch:
    fixed, normal = sp.Add.make_args(wall.offset - tip.radius), in_space(wall.normal)
    gap = kept_sum(*fixed, *kept_terms(normal, tip.centre))
    return _Touch(tip.name, wall.name, gap, _slip(tip, normal))


def _on_rim(tip: _Tip, container: Circle | Sphere, body: str) -> _Touch:
    reach = container.radius - tip.radius
    if reach.is_number and not reach.is_positive:
        raise ModelError(f"Body {body!r} is no smaller than its container. Is the order reversed?")
    centre = tip.centre if isinstance(container, Sphere) else in_space(tip.centre[:Z])
    normal = scaled(-1 / reach, centre)
    # The distance itself has a cusp at the centre, where bodies often start or pass. This has its
    # value and gradient at the rim, so impulses and forces are the same.
    gap = (reach**2 - dot(centre, centre)) / (2 * reach)
    if is_zero(normal[Z]):
        return _Touch(tip.name, "", gap, _slip(tip, normal))
    slip = tangential(normal, tip.velocity, scaled(tip.radius, tip.spin))
    return _Touch(tip.name, "", gap, slip)


def _contacts(
    touches: Sequence[_Touch], body: str, other: str, name: Any, law: dict[str, Any]
) -> list[Contact]:
    check_name(name, "a body's contacts")

    def label(touch: _Touch) -> str:
        if name is None:
            return f"{_joined('.', body, touch.tip)}:{_joined('.', other, touch.wall)}"
        return _joined(".", name, _joined(":", touch.tip, touch.wall))

    return [Contact(t.gap, slip=t.slip, name=label(t), **law) for t in touches]


def _joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)
