"""`inside`, `on_ground` and `between`: which shapes can meet, and their contacts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations, product
from typing import Any

import sympy as sp

from modelgen.collision.colliders import (
    Collider,
    Kind,
    Rank,
    are_flat,
    check_collides,
    collider_of,
    enclosure,
    for_patterns,
)
from modelgen.collision.pairs import own_pattern, shared_pattern
from modelgen.collision.patterns import PatternContact
from modelgen.collision.walls import corners_and_walls
from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Bodies, Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import dot, is_zero
from modelgen.mechanics.motion import rate_in
from modelgen.mechanics.shapes import HalfSpace, Solid
from modelgen.model.events import MAX_CONTACTS, Contact, freeze
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.checks import check_name
from modelgen.symbolic.expressions import as_expression, entries, is_function_of_time, variables_in
from modelgen.typing import Scalar, Scalars

Law = dict[str, Any]  # keywords of `Contact`


def inside(
    body: Bodies,
    container: Body,
    *,
    restitution: Scalar = 1,
    friction: Scalars = 0,
    name: str | None = None,
) -> list[Contact]:
    """The contacts that keep a body within a container's shape: each corner against each wall.

    Args:
        body: A `Body` or a `Particle`, or a list of them. In a list, a corner that cannot move
            towards a wall has no contact with it.
        container: A `Body` with a shape. It may move.
        restitution: As for a `Contact`.
        friction: As for a `Contact`.
        name: Starts the contacts' names, in place of the bodies' own.
    """
    if not isinstance(container, Body) or container.shape is None:
        raise ModelError(
            "The container must be a Body with a shape. "
            "A fixed box is mg.Body(world, shape=mg.Rectangle(width, height))."
        )
    law = {"restitution": restitution, "friction": friction}
    outer = enclosure(container.name, container.shape)
    return _of_each(body, name, partial(_inside, container=container, outer=outer, law=law))


def _inside(
    body: Body | Particle,
    name: str | None,
    keeps_all: bool,
    container: Body,
    outer: Collider,
    law: Law,
) -> list[Contact]:
    if body is container:
        raise ModelError(f"Body {body.name!r} cannot be inside itself. Pass two bodies.")
    are_flat([item for item in (body, container) if isinstance(item, Body)])
    inner = collider_of(body, container.frame)
    assumed = body.assumed + container.assumed
    if outer.kind.rank == Rank.RIM:
        fault = (
            f"Body {body.name!r} is no smaller than its container with these values. Give others."
        )
        if not (room := outer.shape.radius - (inner.reach if inner.sizes else 0)).is_number:
            assumed += (Assumption((room,), fault),)
    return _contacts(inner, outer, name, law | {"assumed": assumed}, keeps_all)


def on_ground(
    body: Bodies,
    *,
    height: Scalar = 0,
    frame: Frame | None = None,
    restitution: Scalar = 1,
    friction: Scalars = 0,
    name: str | None = None,
    up: str | None = None,
) -> list[Contact]:
    """The contacts that keep a body above the ground: one for each corner, or one if it is round.

    Args:
        body: A `Body` or a `Particle`, or a list of them. In a list, a corner whose height cannot
            change has no contact.
        height: The ground's level in its frame.
        frame: Which carries the ground, and may move or tilt. By default it is the root.
        restitution: As for a `Contact`.
        friction: As for a `Contact`.
        name: Starts the contacts' names, in place of the body's own.
        up: "x", "y" or "z". The default is z for solids, and y for all else.
    """
    if frame is not None and not isinstance(frame, Frame):
        raise ModelError(
            f"frame must be a Frame, not {type(frame).__name__}. A body's is `.frame`."
        )
    level = as_expression(height, "The height of the ground")

    def above(item: Body | Particle, name: str | None, keeps_all: bool) -> list[Contact]:
        collider, axis = collider_of(item, frame), _upward_axis(item, up)
        ground = enclosure("ground" if frame is None else frame.name, HalfSpace(axis, level))
        assumed = item.assumed + (frame.assumed if frame else ())
        law = {"restitution": restitution, "friction": friction, "assumed": assumed}
        if up is None and axis == 1 and (frame is None or frame.pose.rotation.is_planar):
            law["stands_on_y"] = item.standing
        return _contacts(collider, ground, name, law, keeps_all)

    return _of_each(body, name, above)


def _of_each(given: Any, name: str | None, make: Callable[..., list[Contact]]) -> list[Contact]:
    """`make` takes a body, a name, and whether to keep the contacts that no coordinate moves."""
    check_name(name, "a body's contacts")
    items = _listed(given)
    if not isinstance(given, Iterable):
        return make(given, name, True)
    _check_names(items)
    return [x for item in items for x in make(item, name and f"{name}.{item.name}", False)]


def _is_free(*expressions: sp.Basic) -> bool:
    return any(map(is_function_of_time, variables_in(*expressions)))


def _check_names(items: list[Body | Particle]) -> None:
    for name, count in Counter(item.name for item in items).items():
        if count > 1:
            raise ModelError(f"Two bodies are named {name!r}. Give each a name of its own.")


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


def _contacts(
    body: Collider, outer: Collider, name: str | None, law: Law, keeps_all: bool
) -> list[Contact]:
    def label(corner: str, wall: str) -> str:
        if name is None:
            return f"{_joined('.', body.name, corner)}:{_joined('.', outer.name, wall)}"
        return _joined(".", name, _joined(":", corner, wall))

    if (body.kind.rank, outer.kind.rank) != (Rank.BOX, Rank.WALLS):
        points = (x for x in own_pattern(body, outer).points if keeps_all or _is_free(x.gap))
        return [Contact(x.gap, slip=x.slip, name=label(*x.parts), **law) for x in points]
    checked, own = Contact(0, slip=0, **law), body.arguments()
    rows = zip(body.position, body.rotation.rows, strict=True)
    moves = [sp.S(int(keeps_all or _is_free(place, *row))) for place, row in rows]  # by axis
    walls = [x for x in outer.shape.walls if dot(x.normal, moves) != 0 or _is_free(x.offset)]
    return [
        PatternContact.like(
            checked,
            name=label(*parts),
            point=0,
            pattern=shared_pattern(body, corner),
            arguments=(own, corner.arguments()),
        )
        for parts, corner in corners_and_walls(body.shape, walls).items()
    ]


def _joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)


@dataclass(frozen=True, eq=False)
class _Member:
    collider: Collider
    arguments: sp.Tuple
    carrier: object  # what it is rigidly fixed to
    is_obstacle: bool
    whole: object  # the robot that it is a solid of, or None


def between(
    bodies: Bodies,
    others: Bodies | None = None,
    *,
    restitution: Scalar = 1,
    friction: Scalars = 0,
    name: str | None = None,
) -> list[Contact]:
    """The contacts that keep every two of `bodies` apart, or each of them from each of `others`.

    Massless bodies are obstacles, and do not meet each other, unless none here has mass. A robot's
    solids meet obstacles too, but each other only across the two lists.

    Args:
        bodies: A `Body` or a `Particle`, or a list of them.
        others: The same again, or None.
        restitution: As for a `Contact`.
        friction: As for a `Contact`.
        name: Starts the contacts' names, before those of the two bodies.
    """
    law = Contact(0, restitution=restitution, friction=friction, slip=0, name=name)
    first, second = _listed(bodies), None if others is None else _listed(others)
    members = _members(list(dict.fromkeys(first + (second or []))))
    groups = [[members[item] for item in group] for group in (first, second) if group is not None]
    contacts: list[Contact] = []
    freeze(law, assumed=tuple(each for item in members for each in item.assumed))
    for a, b in _pairs(*groups):
        label = (f"{name}." if name else "") + f"{a.collider.name}:{b.collider.name}"
        a, b = sorted((a, b), key=_place_in_pair)
        pattern = shared_pattern(a.collider, b.collider)
        pair = {"pattern": pattern, "arguments": (a.arguments, b.arguments)}
        for point in range(len(pattern.points)):
            full = f"{label}.{point}" if len(pattern.points) > 1 else label
            contacts.append(PatternContact.like(law, name=full, point=point, **pair))
        if len(contacts) > MAX_CONTACTS:
            raise ModelError(
                f"These {len(members):,} bodies need more than the limit of {MAX_CONTACTS:,} "
                "contacts. Use fewer, or call between on each group whose bodies can meet."
            )
    return contacts


def _place_in_pair(member: _Member) -> tuple[Kind, bool]:
    """The second box is seen from the first, so an error in the first one's attitude moves a wide
    floor by far more than a small box's gaps allow. An obstacle's attitude has no error."""
    kind = member.collider.kind
    return kind, kind.rank == Rank.BOX and not member.is_obstacle


def _listed(given: Any) -> list[Body | Particle]:
    items = entries(list(given)) if isinstance(given, Iterable) else [given]
    for item in items:
        check_collides(item)
    return list(dict.fromkeys(items))


def _members(items: list[Body | Particle]) -> dict[Body | Particle, _Member]:
    if len(items) > 1 and all(isinstance(item, Particle) for item in items):
        raise ModelError(
            "Particles have no size, so they never meet each other. Make each an mg.Body with "
            "shape=mg.Circle(radius)."
        )
    frame = _common_frame(items)
    is_flat = are_flat([item for item in items if isinstance(item, Body)])
    carriers = {item: _carrier(item) for item in items}
    massive = {carriers[item] for item in items if not is_zero(item.mass)}
    members: dict[Body | Particle, _Member] = {}
    _check_names(items)
    for item in items:
        collider = for_patterns(collider_of(item, frame), is_flat)
        arguments = collider.arguments()
        whole = item.part_of if isinstance(item, Body) else None
        # If none has mass, those that move stand for bodies that are not listed.
        is_carried = whole is not None or carriers[item] in massive or not massive
        is_obstacle = not (_is_free(arguments) and is_carried)
        members[item] = _Member(collider, arguments, carriers[item], is_obstacle, whole)
    return members


def _common_frame(items: list[Body | Particle]) -> Frame | None:
    """The last frame that all descend from. Its own motion need not enter their gaps."""
    frames = [item.frame for item in items if isinstance(item, Body)]
    ancestor = reduce(Frame.common_ancestor, frames) if frames else None
    return ancestor if len(frames) == len(items) else None


def _carrier(item: Body | Particle) -> object:
    """The nearest frame at or above a body's own that moves in its parent."""
    if isinstance(item, Particle):
        return item
    rate = rate_in([item.frame])
    moving = (frame for frame in item.frame.lineage() if rate.moves(*frame.local.expressions()))
    return next(moving, item.frame.root)


def _pairs(
    first: list[_Member], second: list[_Member] | None = None
) -> Iterator[tuple[_Member, _Member]]:
    """Each pair that can meet, once. Pairs of obstacles are many, and are never visited."""
    place = {member: index for index, member in enumerate(first)}
    free = [member for member in first if not member.is_obstacle]
    fixed = [member for member in first if member.is_obstacle]
    candidates: list[Iterable[tuple[_Member, ...]]]
    if second is None:
        mixed = (tuple(sorted(pair, key=place.__getitem__)) for pair in product(free, fixed))
        candidates = [combinations(free, 2), mixed]
    else:
        movers = [member for member in second if not member.is_obstacle]
        candidates = [product(free, second), product(fixed, movers)]
    in_both = place.keys() & set(second or ())
    for pairs in candidates:
        for a, b in pairs:
            is_repeat = a in in_both and b in in_both and place[a] > place[b]
            are_points = a.collider.kind.rank == b.collider.kind.rank == Rank.PARTICLE
            in_one_list = second is None or (a in in_both and b in in_both)
            are_joined = a.carrier is b.carrier or (in_one_list and a.whole and a.whole is b.whole)
            if not (are_joined or is_repeat or are_points):
                yield a, b
