"""How near two colliders must be to be watched; and in place or in speed, to count as a tie."""

from __future__ import annotations

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import ANGLE_ERROR, Pattern
from modelgen.mechanics.geometry import Vector, dot, subtract

_CLEAR = 8  # times `flush`, and the like for the errors of places
_NEAR = sp.Rational(5, 4)  # of the squared sum of the reaches: nearer than this, a pair is watched
_FLUSH = 4  # times a gap's error, a length: corners that differ by less are level with each other
_GLIDING = sp.Rational(1, 1000)  # of a pair's relative speed: a corner that closes slower glides


def are_near(a: Collider, b: Collider) -> sp.Expr:
    offset = subtract(a.position, b.position)
    return dot(offset, offset) < _NEAR * (a.reach + b.reach) ** 2


def flush_of(arms: sp.Expr) -> sp.Expr:
    """From the errors of angles, times their arms. A place's error counts only along a normal."""
    return _FLUSH * ANGLE_ERROR * arms


def clearance_of(pattern: Pattern, a: Collider, b: Collider, flush: sp.Expr) -> sp.Expr:
    """A gap that opens even a closed contact, whichever way it faces."""
    return _CLEAR * (flush + _FLUSH * pattern.error_of(*a.position, *b.position))


def gliding_of(pattern: Pattern, speeds: Vector) -> sp.Expr:
    """The speed of closing that counts as none. `speeds` are the parts of a relative motion."""
    return _GLIDING * sum(pattern.pick(x, x, -x) for x in speeds)
