"""`inside` and `on_ground`: the contacts that keep a body within walls."""

from __future__ import annotations

from typing import Any

from modelgen.collision.colliders import (
    Collider,
    Rank,
    are_flat,
    check_collides,
    collider_of,
    enclosure,
)
from modelgen.collision.pairs import own_pattern
from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.shapes import HalfSpace, Solid
from modelgen.model.events import Contact
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.checks import check_name
from modelgen.symbolic.expressions import as_expression
from modelgen.typing import Scalar


def inside(
    body: Body | Particle,
    container: Body,
    *,
    restitution: Scalar = 1,
    friction: Scalar = 0,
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
    check_collides(body)
    are_flat([item for item in (body, container) if isinstance(item, Body)])
    inner, outer = collider_of(body, container.frame), enclosure(container.name, container.shape)
    assumed = body.assumed + container.assumed
    if outer.kind.rank == Rank.RIM:
        fault = (
            f"Body {body.name!r} is no smaller than its container with these values. Give others."
        )
        if not (room := outer.shape.radius - (inner.reach if inner.sizes else 0)).is_number:
            assumed += (Assumption((room,), fault),)
    law = {"restitution": restitution, "friction": friction, "assumed": assumed}
    return _contacts(inner, outer, name, law)


def on_ground(
    body: Body | Particle,
    *,
    height: Scalar = 0,
    frame: Frame | None = None,
    restitution: Scalar = 1,
    friction: Scalar = 0,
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
    check_collides(body)
    collider, axis = collider_of(body, frame), _upward_axis(body, up)
    ground = enclosure("ground" if frame is None else frame.name, HalfSpace(axis, level))
    assumed = body.assumed + (frame.assumed if frame else ())
    law = {"restitution": restitution, "friction": friction, "assumed": assumed}
    if up is None and axis == 1 and (frame is None or frame.pose.rotation.is_planar):
        law["stands_on_y"] = body.standing
    return _contacts(collider, ground, name, law)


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


def _contacts(body: Collider, outer: Collider, name: Any, law: dict[str, Any]) -> list[Contact]:
    check_name(name, "a body's contacts")

    def label(corner: str, wall: str) -> str:
        if name is None:
            return f"{_joined('.', body.name, corner)}:{_joined('.', outer.name, wall)}"
        return _joined(".", name, _joined(":", corner, wall))

    points = own_pattern(body, outer).points
    return [Contact(x.gap, slip=x.slip, name=label(*x.parts), **law) for x in points]


def _joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)
