"""How near two colliders must be, in place or in speed, for a pattern to take it as a tie."""

from __future__ import annotations

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import ANGLE_ERROR, Pattern
from modelgen.mechanics.geometry import Vector

CLEAR = 8  # times `flush`: a gap that opens even a closed contact
_FLUSH = 4  # times a gap's error, a length: corners that differ by less are level with each other
_STILL = 64  # times a speed's error: it is clear of what a pair at rest may have
_GLIDING = sp.Rational(1, 1000)  # of a pair's relative speed: a corner that closes slower glides


def flush_of(pattern: Pattern, a: Collider, b: Collider) -> sp.Expr:
    """The errors of a gap come from two positions, and from two angles times their arms."""
    return _FLUSH * (pattern.error_of(*a.position, *b.position) + ANGLE_ERROR * (a.reach + b.reach))


def gliding_of(pattern: Pattern, a: Collider, b: Collider, speeds: Vector) -> sp.Expr:
    """The speed of closing that counts as none. `speeds` are the parts of their relative motion."""
    error = pattern.error_of(*a.velocity, *b.velocity)
    error += pattern.error_of(*a.spin, *b.spin) * (a.reach + b.reach)
    return _STILL * error + _GLIDING * sum(pattern.pick(x, x, -x) for x in speeds)
