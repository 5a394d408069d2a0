"""What the rest of the world exerts on some bodies, by Newton's and Euler's laws."""

from __future__ import annotations

import sympy as sp

from modelgen.mechanics.bodies import Bodies, Body, Point, as_point
from modelgen.mechanics.energies import gravity_field, listed_bodies
from modelgen.mechanics.geometry import (
    Vector,
    in_space,
    nested_difference,
    nested_dot,
    nested_product,
    nested_sum,
)
from modelgen.mechanics.motion import Motion, rate_in
from modelgen.symbolic.expressions import entries
from modelgen.typing import Scalars


def reaction(bodies: Bodies, about: Point, *, gravity: Scalars | None = None) -> sp.Matrix:
    """The force and the moment that everything but gravity exerts on some bodies.

    Args:
        bodies: Bodies and particles. For those beyond a joint of a tree, the result is that joint's
            reaction.
        about: The point that the moment is about.
        gravity: The vector that `lagrangian_of` was given.

    Returns:
        A 6x1 Matrix of the force and then the moment, in the root's axes, for `outputs`.
    """
    items, field = listed_bodies(bodies, "reaction"), gravity_field(gravity)
    centre = as_point(about, "The point that a reaction is about")
    frames = [item.frame for item in items if isinstance(item, Body)]
    places = [in_space(item.position) for item in items]
    rate = rate_in(frames, *entries(places))
    motion = Motion(rate, nested=True)
    wrenches = []
    for item, place in zip(items, places, strict=True):
        force = [
            nested_sum(rate.later(nested_product(item.mass, rate.later(x))), -item.mass * pull)
            for x, pull in zip(place, field, strict=True)
        ]
        arm = nested_difference(place, centre)
        moment = [
            nested_dot((arm[i - 2], _minus(arm[i - 1])), (force[i - 1], force[i - 2]))
            for i in range(3)
        ]
        wrenches.append([*force, *moment])
        if isinstance(item, Body):
            wrenches.append([0, 0, 0, *map(rate.later, _angular_momentum(item, motion))])
    return sp.Matrix([nested_sum(*(sp.S(each[i]) for each in wrenches)) for i in range(6)])


def _minus(value: sp.Expr) -> sp.Expr:
    return nested_product(sp.S.NegativeOne, value)


def _angular_momentum(body: Body, motion: Motion) -> Vector:
    """About its centre of mass, in the root's axes."""
    own = [nested_dot(row, motion.spin(body.frame)) for row in body.inertia.tolist()]
    return tuple(nested_dot(row, own) for row in body.frame.pose.rotation.rows)
