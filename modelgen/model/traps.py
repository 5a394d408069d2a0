"""Models that run, but not as their authors meant. Each gets a warning that names the remedy."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import sympy as sp

from modelgen.model.base import Model
from modelgen.model.events import Contact, Event
from modelgen.model.expressions import entries, subexpressions, variables_in
from modelgen.model.kinds import Lagrangian
from modelgen.model.numbers import Point, Surface, near_the_start, slopes_at, values_at
from modelgen.model.ranges import Range, Ranges

_MAX_REPORTED = 3  # of each kind
_MAX_MEASURED = 8  # gaps, or switches, that are tested with numbers
_TINY = 1e-30  # stands for the least size of a parameter
_MISMATCH = 1e-6
_STEPS = (sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.logic.boolalg.Boolean)


def traps_in(model: Model) -> list[str]:
    """The warnings that a model deserves."""
    # Contacts of other classes come from shapes, and may not have built their expressions yet.
    contacts = [contact for contact in model.contacts if type(contact) is Contact]
    ranges = Ranges(_signs_of_parameters(model))
    kinds = (
        _events_that_cannot_fire(model, ranges),
        _gaps_that_cannot_close(contacts, ranges),
        _gaps_with_two_slips(contacts),
        _gaps_that_are_no_distance(model, contacts),
    )
    return [message for kind in kinds for message in islice(kind, _MAX_REPORTED)]


def _signs_of_parameters(model: Model) -> dict[sp.Expr, Range]:
    """A run may change a parameter's size, but seldom its sign."""
    reset = set(model.reset_params.values())
    return {
        symbol: (_TINY, math.inf) if value > 0 else (-math.inf, -_TINY)
        for symbol, value in model.params.items()
        if value and symbol not in reset
    }


def _events_that_cannot_fire(model: Model, ranges: Ranges) -> Iterator[str]:
    moving = {model.time, *model.states, *model.specified}
    for event in model.events:
        if event.every is not None:
            continue
        whole = event.expression
        branches = [pair.expr for pair in whole.args] if whole.is_Piecewise else [whole]
        smooth = [ranges(branch) for branch in branches if _moves_smoothly(branch, moving)]
        if not any(low < 0 < high for low, high in smooth):
            yield _cannot_fire(event, "never changes sign" if smooth else "can only jump")


def _cannot_fire(event: Event, cause: str) -> str:
    return (
        f"The expression of event {event.name!r} {cause}, but an event fires only by passing "
        "smoothly through zero. Write one that does, as x - a for x reaching a; use when= for a "
        "condition, and Event(every=T) for a clock."
    )


def _moves_smoothly(expression: sp.Expr, moving: set[sp.Expr]) -> bool:
    """Whether time or a state enters other than through a step or a condition."""
    seen, stack = set(), [expression]
    while stack:
        node = stack.pop()
        if node in moving:
            return True
        if id(node) not in seen and (node.is_Symbol or not isinstance(node, _STEPS)):
            seen.add(id(node))
            stack += node.args
    return False


def _gaps_that_cannot_close(contacts: Sequence[Contact], ranges: Ranges) -> Iterator[str]:
    for contact in contacts:
        low, high = ranges(contact.gap)
        least = max(low, -high) if contact.side == "initial" else low
        # A wall that a swinging arm falls short of is no mistake.
        if least == 0 or (least > 0 and not _has_angle(contact.gap)):
            yield (
                f"The gap of contact {contact.name!r} never changes sign, so both sides of its "
                "wall are free and a body can pass through. Write a gap that is negative inside "
                "the wall: y, not Abs(y) or y**2; and a distance less the radii."
            )


def _has_angle(expression: sp.Expr) -> bool:
    return any(isinstance(node, (sp.sin, sp.cos)) for node in subexpressions(expression))


def _gaps_with_two_slips(contacts: Sequence[Contact]) -> Iterator[str]:
    first: dict[tuple[sp.Basic, ...], Contact] = {}
    for contact in contacts:
        other = first.setdefault((contact.gap, contact.when), contact)
        if other.slips != contact.slips and not _are_opposite(other.slips, contact.slips):
            yield (
                f"Contacts {other.name!r} and {contact.name!r} have one gap but different slips. "
                "They share the normal force, so each feels only part of its friction. Write one "
                "contact, with slip=(first, second) if it slides two ways."
            )


def _are_opposite(a: Sequence[sp.Expr], b: Sequence[sp.Expr]) -> bool:
    return len(a) == len(b) and all(x == -y for x, y in zip(a, b, strict=True))


def _gaps_that_are_no_distance(model: Model, contacts: Sequence[Contact]) -> Iterator[str]:
    """Only for a particle in Cartesian coordinates can this be told from the expressions."""
    if not isinstance(model, Lagrangian):
        return
    coordinates = set(model.q)
    placed = ((c, _particles_coordinates(c, coordinates)) for c in contacts if c.has_friction)
    for contact, q in islice(((c, q) for c, q in placed if q), _MAX_MEASURED):
        wall, velocities = Surface([contact.gap], q), [x.diff(model.time) for x in q]
        point = wall.nearest(near_the_start(model))
        [normal] = wall.slopes(point)
        tangents = slopes_at(contact.slips, velocities, point)
        on_wall = abs(values_at([contact.gap], point)[0]) < _MISMATCH * np.abs(normal).max()
        if not (on_wall and np.isfinite(tangents).all()):
            continue
        if len(entries(contact.slip)) == 3 and normal.any():  # its normal part is taken out
            tangents = tangents - np.outer(tangents @ normal, normal) / (normal @ normal)
        lengths = np.linalg.norm(normal), np.linalg.norm(tangents, 2)
        slant = np.abs(tangents @ normal).max() > _MISMATCH * math.prod(lengths)
        is_scaled = not math.isclose(*lengths, rel_tol=_MISMATCH)
        if (slant or is_scaled) and _has_one_mass(model, velocities, point):
            yield (
                f"Contact {contact.name!r} has friction, which needs its gap to be a distance and "
                "its slip the velocity along the wall. Here "
                + ("the slip is not along the wall" if slant else "their scales differ")
                + ". Divide the gap by the length of its gradient and use a unit tangent, or let "
                "mg.inside or mg.on_ground write both."
            )


def _particles_coordinates(contact: Contact, coordinates: set[sp.Expr]) -> list[sp.Expr]:
    """Those of the gap, if they are as many as a particle's and the slip has no other speed."""
    q = variables_in(contact.gap) & coordinates
    if len(q) != min(len(contact.slips), 2) + 1:
        return []
    moving = {v.expr for v in variables_in(*contact.slips) if v.is_Derivative}
    is_bare = all(slip.is_Derivative or (-slip).is_Derivative for slip in contact.slips)
    return sorted(q, key=str) if moving == q or (is_bare and moving < q) else []


def _has_one_mass(model: Lagrangian, velocities: Sequence[sp.Expr], point: Point) -> bool:
    """Whether the mass matrix of these speeds is a multiple of the identity."""

    def L(*moving: sp.Expr) -> float:
        speeds = {v: float(moving.count(v)) for v in velocities}
        return float(values_at([model.L], point | speeds)[0])

    mass = np.array([[L(a, b) - L(a) - L(b) + L() for a in velocities] for b in velocities])
    return bool(np.allclose(mass, mass[0, 0] * np.eye(len(mass)), 0, _MISMATCH * abs(mass[0, 0])))
