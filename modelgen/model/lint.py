"""Models that would run, but certainly not as their authors meant. Each is refused."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, product

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.geometry import is_zero
from modelgen.model.base import Model
from modelgen.model.events import Contact, Event
from modelgen.model.kinds import Lagrangian
from modelgen.model.numbers import Point, Surface, near_the_start, slopes_at, values_at
from modelgen.symbolic.assumptions import sign_of
from modelgen.symbolic.expressions import entries, subexpressions, variables_in
from modelgen.symbolic.forces import forces_in
from modelgen.symbolic.ranges import Range, Ranges
from modelgen.symbolic.rates import Directional
from modelgen.typing import Array

_MAX_SIGNS = 6  # parameters, of which every choice of signs is tried
_MAX_MEASURED = 8  # gaps, or switches, that are tested with numbers
_TINY = 1e-30  # stands for the least size of a parameter
_MISMATCH = 1e-6
_STEPS = (sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.logic.boolalg.Boolean)


def refuse_traps(model: Model) -> None:
    # Contacts that come from shapes are sound, and may not have built their expressions yet.
    typed = [contact for contact in model.contacts if contact.assumed is None]
    signs = _Signs(model)
    for fault in chain(
        _events_that_cannot_fire(model, signs),
        _gaps_that_cannot_close(typed, signs),
        _gaps_with_two_slips(model, typed),
        _gaps_that_are_no_distance(model, typed),
        _grounds_beside_gravity(model),
    ):
        raise ModelError(fault)


class _Signs:
    """A run may give a parameter either sign, unless its symbol has one."""

    def __init__(self, model: Model) -> None:
        self._params = {*model.params, *model.derived}
        self._usual = self._ranges({x: math.copysign(1, v) for x, v in model.params.items()})

    def always(self, expression: sp.Expr, holds: Callable[[Ranges], bool]) -> bool:
        if not holds(self._usual):
            return False
        used = list(variables_in(expression) & self._params)
        choices = [[sign] if (sign := sign_of(x)) else [1, -1] for x in used[:_MAX_SIGNS]]
        return all(
            holds(self._ranges(dict(zip(used, signs, strict=False)))) for signs in product(*choices)
        )

    @staticmethod
    def _ranges(signs: dict[sp.Expr, float]) -> Ranges:
        positive: Range = (_TINY, math.inf)
        return Ranges(
            {x: positive if sign > 0 else (-math.inf, -_TINY) for x, sign in signs.items()}
        )


def _events_that_cannot_fire(model: Model, signs: _Signs) -> Iterator[str]:
    for event in model.events:
        if event.every is not None:
            continue
        whole = event.expression
        moving = {model.time, *model.states, *model.specified, *forces_in(whole)}
        branches = [pair.expr for pair in whole.args] if whole.is_Piecewise else [whole]
        smooth = [branch for branch in branches if _moves_smoothly(branch, moving)]
        # Branches of opposite signs may meet at zero.
        if signs.always(whole, partial(_keeps_sign, whole)) or all(
            signs.always(x, partial(_avoids_zero, x)) for x in smooth
        ):
            yield _cannot_fire(event, "never changes sign" if smooth else "can only jump")


def _keeps_sign(expression: sp.Expr, ranges: Ranges) -> bool:
    low, high = ranges(expression)
    return not low < 0 < high


def _avoids_zero(expression: sp.Expr, ranges: Ranges) -> bool:
    low, high = ranges(expression)
    return low > 0 or high < 0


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


def _has_no_inside(contact: Contact, ranges: Ranges) -> bool:
    low, high = ranges(contact.gap)
    least = max(low, -high) if contact.side == "initial" else low
    # A wall that a swinging arm falls short of is no mistake.
    return least == 0 or (least > 0 and not _has_angle(contact.gap))


def _gaps_that_cannot_close(contacts: Sequence[Contact], signs: _Signs) -> Iterator[str]:
    for contact in contacts:
        if signs.always(contact.gap, partial(_has_no_inside, contact)):
            yield (
                f"The gap of contact {contact.name!r} never changes sign, so both sides of its "
                "wall are free and a body can pass through. Write a gap that is negative inside "
                "the wall: y, not Abs(y) or y**2; and a distance less the radii."
            )


def _has_angle(expression: sp.Expr) -> bool:
    return any(isinstance(node, (sp.sin, sp.cos)) for node in subexpressions(expression))


def _gaps_with_two_slips(model: Model, contacts: Sequence[Contact]) -> Iterator[str]:
    """Two wheels of a cart may share a gap too, and each then has its share of the weight."""
    first: dict[tuple[sp.Basic, ...], Contact] = {}
    for contact in filter(lambda contact: len(contact.slips) == 1, contacts):
        other = first.setdefault((contact.gap, contact.when), contact)
        if other.slips != contact.slips and _are_one_point(model, contact, other):
            yield (
                f"Contacts {other.name!r} and {contact.name!r} have one gap but different slips. "
                "They share the normal force, so each feels only part of its friction. Write one "
                "contact, with slip=(first, second) if it slides two ways."
            )


def _are_one_point(model: Model, a: Contact, b: Contact) -> bool:
    """Whether the slips have no speed in common, and each moves the mass that the gap does."""
    own = [variables_in(*contact.slips) & set(model.u) for contact in (a, b)]
    if not all(own) or own[0] & own[1]:
        return False
    if not isinstance(model, Lagrangian):
        return True
    lifting = {x.diff(model.time) for x in variables_in(a.gap) & set(model.q)}
    point = near_the_start(model)
    masses = [[_masses(model, [v], point)[0, 0] for v in each] for each in (lifting, *own)]
    is_plain = all(
        np.isclose(abs(slopes_at(c.slips, list(vs), point)), 1).any()
        for c, vs in zip((a, b), own, strict=True)
    )
    return is_plain and all(
        np.isclose(np.c_[masses[0]], each, _MISMATCH, 0).any() for each in masses[1:]
    )


def _grounds_beside_gravity(model: Model) -> Iterator[str]:
    stood = {id(c.stands_on_y): c for c in model.contacts if c.stands_on_y is not None}
    for index, contact in enumerate(stood.values()):
        assert contact.stands_on_y is not None
        gravity = contact.stands_on_y.gravity
        if gravity is None and index < _MAX_MEASURED and isinstance(model, Lagrangian):
            gravity = _pull_at(model, contact.stands_on_y.position)
        if gravity and is_zero(*gravity[:2]) and not is_zero(gravity[2]):
            yield (
                f"Contact {contact.name!r} takes y as up, but gravity is along z, so its body "
                'would fall for ever. Pass up="z" to on_ground; or up="y", if this is a wall.'
            )


def _pull_at(model: Lagrangian, position: Sequence[sp.Expr]) -> tuple[sp.Expr, ...]:
    """The force on a particle at rest, if its place is in coordinates of its own."""
    if not all(x in model.q or x.is_number for x in position):
        return ()
    point = near_the_start(model) | dict.fromkeys(model.u, 0.0)
    pulls = (Directional({x: sp.S.One})(model.L) if x in model.q else sp.S.Zero for x in position)
    return tuple(sp.Float(pull) if pull else sp.S.Zero for pull in values_at(list(pulls), point))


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
    mass = _masses(model, velocities, point)
    return bool(np.allclose(mass, mass[0, 0] * np.eye(len(mass)), 0, _MISMATCH * abs(mass[0, 0])))


def _masses(model: Lagrangian, velocities: Sequence[sp.Expr], point: Point) -> Array:
    def L(*moving: sp.Expr) -> float:
        speeds = {v: float(moving.count(v)) for v in velocities}
        return float(values_at([model.L], point | speeds)[0])

    return np.array([[L(a, b) - L(a) - L(b) + L() for a in velocities] for b in velocities])
