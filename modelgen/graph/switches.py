"""Functions with kinks, jumps or roots, built from smooth branches and switches.

A switch node's value is a mode: the sign of its operand, its floor, or a table's piece. A run
holds each mode fixed through a step, and locates the time at which it must change.
"""

from __future__ import annotations

import math

from modelgen.graph.core import Graph, Level

_MIRRORED = {"<": ">", "<=": ">=", "==": "==", "!=": "!=", ">=": "<=", ">": "<"}
# The series of sinc in u². Its next term is below 1e-25 for |u| < 1, so derivatives stay exact too.
_SINC = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(12))
_LARGEST_WHOLE_EXPONENT = 1 << 20

# Columns of a table's piece; its polynomial's coefficients follow.
ORIGIN, LOWER, UPPER, COEFFICIENTS = range(4)


def sign(g: Graph, u: int) -> int:
    coefficient, rest = g.factor(u)
    if g.is_const(u):
        return g.const((g.data[u] > 0) - (g.data[u] < 0))
    # x > 0 and -2 x < 0 share one switch.
    if g.is_const(coefficient):
        return g.mul(sign(g, coefficient), g.node("switch", (rest,), "sign", cap=Level.MODE))
    negative, u = g.unsigned(u)
    return g.scale(-1 if negative else 1, g.node("switch", (u,), "sign", cap=Level.MODE))


def holds(g: Graph, u: int, relation: str) -> int:
    """The condition `u relation 0`."""
    negative, mode = g.unsigned(sign(g, u))
    return g.compare(mode, _MIRRORED[relation] if negative else relation)


def is_real(g: Graph, u: int) -> int:
    """The condition that `u` is not NaN. Like a bound on error, it has no derivative or guard."""
    return g.compare(g.size(u), ">=")


def absolute(g: Graph, u: int) -> int:
    u = g.unsigned(u)[1]
    not_negative = g.select(holds(g, u, ">"), u, g.zero, continuous=True)
    return g.select(holds(g, u, ">="), not_negative, g.neg(u), continuous=True)


def maximum(g: Graph, a: int, b: int) -> int:
    return g.select(holds(g, g.sub(a, b), ">"), a, b, continuous=True)


def minimum(g: Graph, a: int, b: int) -> int:
    return g.select(holds(g, g.sub(a, b), "<"), a, b, continuous=True)


def floor(g: Graph, a: int, divisor: int) -> int:
    """The floor of `a / divisor`."""
    return g.node("switch", (a, divisor), "floor", cap=Level.MODE)


def modulo(g: Graph, a: int, divisor: int) -> int:
    return g.sub(a, g.mul(floor(g, a, divisor), divisor))


def atan2(g: Graph, y: int, x: int) -> int:
    """The mode says on which side of the cut a `y` within rounding of zero lies."""
    # Along the axis no slope warns of the jump at the origin, so the sign of x is watched too.
    return g.node("atan2", (y, x, sign(g, y), sign(g, x)))


def sinc(g: Graph, u: int) -> int:
    square = g.mul(u, u)
    series = g.polynomial(square, _SINC)
    near = holds(g, g.sub(square, g.one), "<")
    return g.select(near, series, g.div(g.apply("sin", u), u), continuous=True)


def power(g: Graph, base: int, exponent: int) -> int:
    if g.moves(exponent):
        return g.apply("exp", g.mul(exponent, g.apply("log", base)))
    if g.is_const(exponent):
        value = g.data[exponent]
        if value.is_integer() and abs(value) <= _LARGEST_WHOLE_EXPONENT:
            return g.whole_power(base, int(value))
        if value < 0:
            return g.fixed_power(base, exponent)
    if not g.moves(base):
        return g.fixed_power(base, exponent)
    if g.op[base] == "mul" and g.args[base][0] == g.args[base][1]:
        return power(g, absolute(g, g.args[base][0]), g.scale(2, exponent))
    return root(g, base, exponent, sign(g, base))


def root(g: Graph, base: int, exponent: int, mode: int) -> int:
    """A power that has no series where its base is zero, and is held flat while it stays so."""
    is_linear = g.compare(g.sub(exponent, g.one), "==")
    at_zero = g.select(is_linear, base, g.fixed_power(g.zero, exponent))
    away = g.fixed_power(base, exponent, mode)
    return g.select(g.compare(mode, "=="), at_zero, away, continuous=True)


def table_entry(g: Graph, piece: int, column: int) -> int:
    return g.node("entry", (piece,), (g.data[piece][1], column))


def lookup(g: Graph, table: int, width: int, u: int, order: int) -> int:
    """A derivative of the table whose pieces have `width` coefficients."""
    piece = g.node("switch", (u,), ("table", table), cap=Level.MODE)
    distance, value = g.sub(u, table_entry(g, piece, ORIGIN)), g.zero
    for k in reversed(range(order, width)):
        coefficient = g.scale(math.perm(k, order), table_entry(g, piece, COEFFICIENTS + k))
        value = g.add(g.mul(value, distance), coefficient)
    return value


def watched(g: Graph, switch: int) -> tuple[int, tuple[int, int] | None]:
    """What a run watches for this switch, and its bounds unless they follow from the sign.

    It is the same value on both sides of a bound, so both have the same rounding there.
    """
    u = g.args[switch][0]
    if g.data[switch] == "sign":
        return u, None
    if g.data[switch] == "floor":
        return g.div(u, g.args[switch][1]), (switch, g.add(switch, g.one))
    return u, (table_entry(g, switch, LOWER), table_entry(g, switch, UPPER))
