"""Roots that pass through zero, as the flow `sign(d) * sqrt(abs(d))` through an orifice does.

Their slope there is infinite, so no step can follow the motion near it. Within the error of `d`
nothing is known of it anyway, so the root is taken of `abs(d)` plus that error. Its slope is then
finite, and it has a small jump at zero, on which the motion can slide as under dry friction.
"""

from __future__ import annotations

from collections.abc import Sequence

from modelgen.graph import switches
from modelgen.graph.core import Graph, Level

_ERRORS = 8  # a switch may flip two errors late, and its root must still be far from zero there


def with_finite_slopes(g: Graph, rates: Sequence[int], steep: dict[int, float]) -> list[int]:
    """The rates or forces with those roots changed. Outside a run the error is zero."""
    powers = [node for node in g.below(rates, g.moves) if _is_steep_root(g, node)]
    bases = {g.args[node][0] for node in powers}
    replacements = {}
    for node in powers:
        base, exponent, *mode = g.args[node]
        inner = _under_abs(g, base)
        if inner is None and g.neg(base) not in bases:
            continue
        if (error := _error_of(g, base if inner is None else inner)) == g.zero:
            continue
        shifted = g.add(base, g.scale(_ERRORS, error))
        if mode:
            replacements[switches.root(g, base, exponent, *mode)] = g.fixed_power(shifted, exponent)
        else:
            replacements[node] = g.fixed_power(shifted, exponent)
            steep.pop(g.unsigned(base)[1], None)
    return g.substitute(rates, replacements) if replacements else list(rates)


def _is_steep_root(g: Graph, node: int) -> bool:
    exponent = g.args[node][1] if g.op[node] == "pow" else g.one
    return g.is_const(exponent) and -1 < g.data[exponent] < 1


def _under_abs(g: Graph, node: int) -> int | None:
    if g.op[node] != "select":
        return None
    inner = g.unsigned(g.args[node][2])[1]
    return inner if g.moves(inner) and switches.absolute(g, inner) == node else None


def _error_of(g: Graph, total: int) -> int:
    """Of a sum, as far as its terms are multiples of states."""
    errors = []
    for factor, rest in map(g.factor, g.terms(total)):
        if g.is_input(rest, "state"):
            errors.append(g.mul(g.size(factor), g.input("atol", g.data[rest][1], Level.MODE)))
    return g.sum(errors)
