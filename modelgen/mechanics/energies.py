"""The Lagrangian of bodies and particles, in the form that is cheapest to compute."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import combinations_with_replacement, groupby
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.attitudes import Attitude
from modelgen.mechanics.bodies import Bodies, Body, Particle
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import (
    ORIGIN,
    Rotation,
    Turn,
    Vector,
    add,
    as_components,
    cross,
    dot,
    in_space,
    is_zero,
    sample,
)
from modelgen.mechanics.motion import Motion, rate_in
from modelgen.symbolic.assumptions import Assumed
from modelgen.symbolic.expressions import entries
from modelgen.symbolic.rates import TimeDerivative
from modelgen.typing import Scalars

_TILT = 1e-6  # of the angular velocity: less than this about x and y is rounding
# Up to this many changes of axis, as in Euler's angles, the root's axes make the cheaper terms.
_GIMBAL = 3


def lagrangian_of(bodies: Bodies, gravity: Scalars | None = None) -> sp.Expr:
    """The kinetic minus the potential energy of bodies and particles, as a SymPy expression.

    In a tree that changes axis more than three times, velocities pass from link to link, so the
    expression grows only in proportion to the links. Its sums are left unevaluated. Add to it
    freely, but do not `expand` or `simplify` it.

    Args:
        bodies: A `Body` or a `Particle`, or a list of them.
        gravity: A vector, such as `(0, -g)` or `(0, 0, -g)`. By default there is none.
    """
    items, field = listed_bodies(bodies, "lagrangian_of"), gravity_field(gravity)
    frames = [item.frame for item in items if isinstance(item, Body)]
    places = [item.com if isinstance(item, Body) else item.position for item in items]
    is_tree = any(_changes_of_axis(frame) > _GIMBAL for frame in frames)
    energies = _Energies(rate_in(frames, *entries(places)), field, is_tree)
    for item in items:
        item.standing.gravity = None if gravity is None else field
    assumed = dict.fromkeys(each for frame in frames for each in frame.assumed)
    terms = [term for item in items for term in energies.terms(item)]
    return sp.Add(*terms, *(Assumed(*each.margins) for each in assumed))


def gravity_field(gravity: Scalars | None) -> Vector:
    if gravity is None:
        return ORIGIN
    return in_space(as_components(gravity, "gravity, as in (0, -g),"))


def listed_bodies(bodies: Any, taker: str) -> list[Body | Particle]:
    items = list(bodies) if isinstance(bodies, Iterable) else [bodies]
    for item in items:
        if not isinstance(item, (Body, Particle)):
            raise ModelError(
                f"{taker} takes a list of mg.Body and mg.Particle, not {type(item).__name__}."
            )
    if twice := [item for item, count in Counter(items).items() if count > 1]:
        raise ModelError(f"{twice[0].name!r} is listed twice, so its mass would be. Keep one.")
    return items


def _changes_of_axis(frame: Frame) -> int:
    """From the root to this frame. Any rotation that is not a turn about one axis counts as 3."""
    turns = [link.local.rotation for link in frame.lineage() if not link.local.rotation.is_identity]
    axes = [turn.axis if isinstance(turn, Turn) else turn for turn in turns]
    return sum(1 if isinstance(axis, int) else _GIMBAL for axis, _ in groupby(axes))


class _Energies:
    """The terms of the Lagrangian, each in the axes that make it simplest.

    In a tree that bends in space, all is passed from link to link in the links' own axes.
    """

    def __init__(self, rate: TimeDerivative, field: Vector, is_tree: bool) -> None:
        self._rate, self._field, self._is_tree = rate, field, is_tree
        self._motion = Motion(rate, field=field, nested=is_tree)

    def terms(self, item: Body | Particle) -> list[sp.Expr]:
        terms = [] if is_zero(item.mass) else self._of_mass(item)
        if isinstance(item, Particle):
            return terms
        spin = self._angular_velocity(item)
        _refuse_a_scalar_that_tilts(item, spin)
        J, product = item.inertia, self._motion.product
        return terms + [
            product((J[i, j] + J[j, i]) / (4 if i == j else 2), spin[i], spin[j])
            for i, j in combinations_with_replacement(range(3), 2)
        ]

    def _of_mass(self, item: Body | Particle) -> list[sp.Expr]:
        product = self._motion.product
        kinetic = product(sp.S.Half, item.mass, self._speed_squared(item))
        if isinstance(item, Body) and self._is_tree:
            return [kinetic, product(item.mass, self._motion.work(item.frame, item.com))]
        pairs = zip(self._field, in_space(item.position), strict=True)
        return [kinetic, *(product(item.mass, pull, x) for pull, x in pairs)]

    def _angular_velocity(self, body: Body) -> Vector:
        """In axes where the body has its `inertia`: a wheel's or a top's need not spin with it."""
        turn = body.frame.local.rotation
        if isinstance(turn, Turn) and body.inertia.is_diagonal() and not self._is_tree:
            moments = body.inertia.diagonal()
            if moments[turn.axis - 1] == moments[turn.axis - 2]:
                return add(self._motion.spin(body.frame.parent), turn.spin(self._rate))
        return self._motion.spin(body.frame)

    def _speed_squared(self, item: Body | Particle) -> sp.Expr:
        if isinstance(item, Particle):
            return _square(tuple(map(self._rate, item.position)))
        frame, com = item.frame, item.com
        while frame.parent and not self._rate.moves(*frame.local.expressions()):
            frame, com = frame.parent, frame.local(com)
        if isinstance(frame.local.rotation, Attitude):
            # Multiplied out, so that the attitude enters the mass matrix only off its diagonal.
            carried = self._motion.velocity(frame.parent, frame.local.origin)
            swing = add(tuple(map(self._rate, com)), cross(self._motion.spin(frame), com))
            return _square(carried) + 2 * dot(carried, frame.local.rotation(swing)) + _square(swing)
        if self._is_tree:
            velocity = self._motion.velocity(item.frame, item.com)
            return self._motion.dot(velocity, velocity)
        # In the root's axes, a chain's links share their sums, and their sines with the potential.
        return _square(self._in_one_frame(item) or tuple(map(self._rate, item.position)))

    def _in_one_frame(self, body: Body) -> Vector | None:
        """The velocity with no sines, if all the offsets that move are given in the same axes."""
        axes: Rotation | None = None
        velocity, offset = ORIGIN, body.com
        for frame in body.frame.lineage():
            turn = frame.local.rotation
            if frame.parent and turn(offset) == offset:  # on the axis, so the parent's axes do
                offset = add(frame.local.origin, offset)
                continue
            part = add(tuple(map(self._rate, offset)), cross(self._motion.spin(frame), offset))
            if not is_zero(*part):
                if axes not in (None, frame.pose.rotation):
                    return None
                axes, velocity = frame.pose.rotation, add(velocity, part)
            offset = frame.local.origin
        return velocity


def _refuse_a_scalar_that_tilts(body: Body, spin: Vector) -> None:
    if not body.has_scalar_inertia or is_zero(*spin[:2]):
        return
    numbers = sample(spin, seed=0)
    if numbers is not None and abs(numbers[:2]).max() > _TILT * abs(numbers).max():
        raise ModelError(
            f"Body {body.name!r} turns about its x or y axis, but its inertia is a scalar, which "
            "is the moment about z alone. Give three moments, as inertia=(Jx, Jy, Jz); "
            "zeros are allowed."
        )


def _square(vector: Vector) -> sp.Expr:
    return dot(vector, vector)
