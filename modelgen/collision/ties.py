"""How near two colliders must be to be watched; and in place or in speed, to count as a tie."""

from __future__ import annotations

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import ANGLE_ERROR, Pattern
from modelgen.mechanics.geometry import Vector, dot, subtract

CLEAR = 8  # times `flush`: a gap that opens even a closed contact
_NEAR = sp.Rational(5, 4)  # of the squared sum of the reaches: nearer than this, a pair is watched
_FLUSH = 4  # times a gap's error, a length: corners that differ by less are level with each other
_STILL = 64  # times a speed's error: it is clear of what a pair at rest may have
_GLIDING = sp.Rational(1, 1000)  # of a pair's relative speed: a corner that closes slower glides


def are_near(a: Collider, b: Collider) -> sp.Expr:
    offset = subtract(a.position, b.position)
    return dot(offset, offset) < _NEAR * (a.reach + b.reach) ** 2


def flush_of(pattern: Pattern, a: Collider, b: Collider, arms: sp.Expr) -> sp.Expr:
    """The errors of a gap come from two positions, and from angles times their arms."""
    return _FLUSH * (pattern.error_of(*a.position, *b.position) + ANGLE_ERROR * arms)


def gliding_of(pattern: Pattern, a: Collider, b: Collider, speeds: Vector) -> sp.Expr:
    """The speed of closing that counts as none. `speeds` are the parts of their relative motion."""
    error = pattern.error_of(*a.velocity, *b.velocity)
    error += pattern.error_of(*a.spin, *b.spin) * (a.reach + b.reach)
    return _STILL * error + _GLIDING * sum(pattern.pick(x, x, -x) for x in speeds)
