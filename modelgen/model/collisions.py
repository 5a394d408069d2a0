"""Contacts written from shapes: a body inside another, or on the ground."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.bodies import Body, Particle
from modelgen.model.events import Contact
from modelgen.model.expressions import as_expression
from modelgen.model.frames import Frame
from modelgen.model.geometry import Pose, Vector, Z, dot, in_space, is_zero
from modelgen.model.rates import TimeDerivative
from modelgen.model.shapes import Circle, Wall


class _Tip(NamedTuple):
    """A part of a body that can touch a wall, seen from the wall's frame: a corner, or a disc."""

    name: str
    centre: Vector
    velocity: Vector
    radius: sp.Expr = sp.S.Zero
    spin: sp.Expr = sp.S.Zero


class _Touch(NamedTuple):
    tip: str
    wall: str
    gap: sp.Expr
    slip: sp.Expr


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
    tips = _tips(body, container.frame, TimeDerivative(*_context(body, container.frame)))
    if isinstance(shape, Circle):
        touches = [_on_rim(tip, shape.radius, body.name) for tip in tips]
    else:
        walls = shape.walls
        touches = [_on_wall(tip, wall) for tip in tips for wall in walls]
    return _contacts(touches, body.name, container.name, name, restitution, friction)


def on_ground(
    body: Body | Particle,
    *,
    height: Any = 0,
    frame: Frame | None = None,
    restitution: Any = 1,
    friction: Any = 0,
    name: str | None = None,
) -> list[Contact]:
    """The contacts that keep a body above the line y = `height` of a frame, or of the root."""
    if frame is not None and not isinstance(frame, Frame):
        raise ModelError(
            f"frame must be a Frame, not {type(frame).__name__}. A body's is `.frame`."
        )
    level = as_expression(height, "The height of the ground")
    floor = Wall("", (sp.S.Zero, sp.S.One), -level)
    tips = _tips(body, frame, TimeDerivative(*_context(body, frame)))
    ground = "ground" if frame is None else frame.name
    touches = [_on_wall(tip, floor) for tip in tips]
    return _contacts(touches, body.name, ground, name, restitution, friction)


def _context(body: Any, frame: Frame | None) -> list[sp.Expr]:
    if not isinstance(body, (Body, Particle)):
        raise ModelError(f"Contacts need an mg.Body or mg.Particle, not {type(body).__name__}.")
    own = body.frame.pose.expressions() if isinstance(body, Body) else body.position
    return [*own, *(frame.pose.expressions() if frame else ())]


def _tips(body: Body | Particle, frame: Frame | None, rate: TimeDerivative) -> list[_Tip]:
    if isinstance(body, Particle):
        pose = Pose(origin=in_space(body.position)).seen_from(frame.pose if frame else Pose())
        return [_Tip("", pose.origin[:2], tuple(map(rate, pose.origin[:2])))]
    if body.shape is None:
        raise ModelError(f"Body {body.name!r} has no shape to touch with. Give it shape=.")
    pose = body.frame.seen_from(frame)
    if not pose.rotation.is_planar:
        raise ModelError(
            f"Body {body.name!r} can tilt out of the plane of its walls, but shapes are flat. "
            "Write its gaps with mg.Contact and frame.point."
        )
    centre = pose.origin[:2]
    velocity = tuple(map(rate, centre))
    spin = pose.rotation(pose.rotation.spin(rate))[Z]
    if isinstance(body.shape, Circle):
        return [_Tip("", centre, velocity, body.shape.radius, spin)]
    tips = []
    for corner, vertex in zip(body.shape.corner_names, body.shape.vertices, strict=True):
        x, y, _ = pose.rotation(in_space(vertex))
        place = (_sum(centre[0], x), _sum(centre[1], y))
        speed = (_sum(velocity[0], -y * spin), _sum(velocity[1], x * spin))
        tips.append(_Tip(corner, place, speed))
    return tips


def _slip(tip: _Tip, normal: Vector) -> sp.Expr:
    """Along the normal turned clockwise: to the right, on a floor."""
    return _sum(tip.radius * tip.spin, *_projected((normal[1], -normal[0]), tip.velocity))


def _on_wall(tip: _Tip, wall: Wall) -> _Touch:
    fixed = sp.Add.make_args(wall.offset - tip.radius)
    gap = _sum(*fixed, *_projected(wall.normal, tip.centre))
    return _Touch(tip.name, wall.name, gap, _slip(tip, wall.normal))


def _on_rim(tip: _Tip, radius: sp.Expr, body: str) -> _Touch:
    reach = radius - tip.radius
    if reach.is_number and not reach.is_positive:
        raise ModelError(f"Body {body!r} is no smaller than its container. Is the order reversed?")
    # The distance itself has a cusp at the centre, where bodies often start or pass. This has its
    # value and gradient at the rim, so impulses and forces are the same.
    gap = (reach**2 - dot(tip.centre, tip.centre)) / (2 * reach)
    return _Touch(tip.name, "", gap, _slip(tip, tuple(-x / reach for x in tip.centre)))


def _sum(*terms: sp.Expr) -> sp.Expr:
    """A sum that keeps inner sums whole. SymPy would merge them, and contacts could share none."""
    kept = [term for term in terms if not is_zero(term)]
    return sp.Add(*kept, evaluate=not any(term.as_coeff_Mul()[1].is_Add for term in kept))


def _projected(direction: Vector, vector: Vector) -> list[sp.Expr]:
    """The terms of a dot product, with no number multiplied into a sum."""
    return [
        sp.Mul(weight, part, evaluate=weight is sp.S.One or not (weight.is_Number and part.is_Add))
        for weight, part in zip(direction, vector, strict=True)
        if not is_zero(weight)
    ]


def _contacts(
    touches: Sequence[_Touch], body: str, other: str, name: Any, restitution: Any, friction: Any
) -> list[Contact]:
    if name is not None and (not isinstance(name, str) or not name):
        raise ModelError(f"The name of a body's contacts must be text, not {name!r}.")

    def label(touch: _Touch) -> str:
        if name is None:
            return f"{_joined('.', body, touch.tip)}:{_joined('.', other, touch.wall)}"
        return _joined(".", name, _joined(":", touch.tip, touch.wall))

    return [
        Contact(t.gap, restitution=restitution, friction=friction, slip=t.slip, name=label(t))
        for t in touches
    ]


def _joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)
