"""`between`: the contacts that keep bodies apart, and which of them can meet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from typing import Any

import sympy as sp

from modelgen.collision.colliders import (
    Collider,
    Rank,
    are_flat,
    check_collides,
    collider_of,
    for_patterns,
)
from modelgen.collision.pairs import shared_pattern
from modelgen.collision.patterns import PatternContact
from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Bodies, Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import is_zero
from modelgen.mechanics.motion import rate_in
from modelgen.model.events import MAX_CONTACTS, Contact, freeze
from modelgen.symbolic.expressions import is_function_of_time, variables_in
from modelgen.typing import Scalar


@dataclass(frozen=True, eq=False)
class _Member:
    collider: Collider
    arguments: sp.Tuple
    carrier: object  # what it is rigidly fixed to
    is_obstacle: bool


def between(
    bodies: Bodies,
    others: Bodies | None = None,
    *,
    restitution: Scalar = 1,
    friction: Scalar = 0,
    name: str | None = None,
) -> list[Contact]:
    """The contacts that keep every two of `bodies` apart, or each of them from each of `others`.

    Either may be one body or particle. Massless bodies are obstacles, and do not meet each other.
    """
    law = Contact(0, restitution=restitution, friction=friction, slip=0, name=name)
    first, second = _listed(bodies), None if others is None else _listed(others)
    members = _members(list(dict.fromkeys(first + (second or []))))
    groups = [[members[item] for item in group] for group in (first, second) if group is not None]
    contacts: list[Contact] = []
    freeze(law, assumed=tuple(each for item in members for each in item.assumed))
    for a, b in _pairs(*groups):
        label = (f"{name}." if name else "") + f"{a.collider.name}:{b.collider.name}"
        a, b = (b, a) if a.collider.kind > b.collider.kind else (a, b)
        pattern, arguments = shared_pattern(a.collider, b.collider), (a.arguments, b.arguments)
        for point in range(len(pattern.points)):
            full = f"{label}.{point}" if len(pattern.points) > 1 else label
            contacts.append(PatternContact.like(law, full, pattern, point, arguments))
        if len(contacts) > MAX_CONTACTS:
            raise ModelError(
                f"These {len(members):,} bodies need more than the limit of {MAX_CONTACTS:,} "
                "contacts. Use fewer, or call between on each group whose bodies can meet."
            )
    return contacts


def _listed(given: Any) -> list[Body | Particle]:
    items = list(given) if isinstance(given, Iterable) else [given]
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
    named = set()
    for item in items:
        if item.name in named:
            raise ModelError(f"Two bodies are named {item.name!r}. Give each a name of its own.")
        named.add(item.name)
        collider = for_patterns(collider_of(item, frame), is_flat)
        arguments = collider.arguments()
        is_free = any(map(is_function_of_time, variables_in(arguments)))
        is_obstacle = not (is_free and carriers[item] in massive)
        members[item] = _Member(collider, arguments, carriers[item], is_obstacle)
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
            if a.carrier is not b.carrier and not is_repeat and not are_points:
                yield a, b
