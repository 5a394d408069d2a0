"""How each SymPy function and condition is spelled in the graph's operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from modelgen.graph import switches
from modelgen.graph.core import Graph
from modelgen.graph.functions import FUNCTIONS

Spelling = Callable[..., int]


def _of_reciprocal(name: str) -> Spelling:
    return lambda g, u: g.apply(name, g.div(g.one, u))


def _reciprocal_of(name: str) -> Spelling:
    return lambda g, u: g.div(g.one, g.apply(name, u))


def _acot(g: Graph, u: int) -> int:
    # atan(1 / u) would have a pole in its series at the jump.
    side = g.select(switches.holds(g, u, "<"), g.minus_one, g.one)
    return g.mul(side, switches.atan2(g, g.one, g.mul(side, u)))


def _heaviside(g: Graph, u: int, at_zero: int | None = None) -> int:
    is_negative = switches.holds(g, u, "<")
    below = g.select(is_negative, g.zero, g.const(0.5) if at_zero is None else at_zero)
    return g.select(switches.holds(g, u, ">"), g.one, below)


def _log(g: Graph, u: int, base: int | None = None) -> int:
    return g.apply("log", u) if base is None else g.div(g.apply("log", u), g.apply("log", base))


def _relation(relation: str) -> Spelling:
    return lambda g, a, b: switches.holds(g, g.sub(a, b), relation)


def _folded(pairwise: Spelling) -> Spelling:
    return lambda g, *operands: reduce(partial(pairwise, g), operands)


def _applied(name: str) -> Spelling:
    return lambda g, u: g.apply(name, u)


# By the name of the SymPy class.
SPELLINGS: dict[str, Spelling] = {name: _applied(name) for name in FUNCTIONS} | {
    "log": _log,
    "cot": lambda g, u: g.div(g.apply("cos", u), g.apply("sin", u)),
    "sec": _reciprocal_of("cos"),
    "csc": _reciprocal_of("sin"),
    "coth": _reciprocal_of("tanh"),
    "csch": lambda g, u: g.div(g.apply("sech", u), g.apply("tanh", u)),
    "acot": _acot,
    "asec": _of_reciprocal("acos"),
    "acsc": _of_reciprocal("asin"),
    "acoth": _of_reciprocal("atanh"),
    "asech": _of_reciprocal("acosh"),
    "acsch": _of_reciprocal("asinh"),
    "atan2": switches.atan2,
    "sinc": switches.sinc,
    "Abs": switches.absolute,
    "sign": switches.sign,
    "Max": _folded(switches.maximum),
    "Min": _folded(switches.minimum),
    "Heaviside": _heaviside,
    "floor": lambda g, u: switches.floor(g, u, g.one),
    "ceiling": lambda g, u: g.neg(switches.floor(g, g.neg(u), g.one)),
    "frac": lambda g, u: switches.modulo(g, u, g.one),
    "Mod": switches.modulo,
    # Every value here is real. SymPy writes these when it has not been told so.
    "re": lambda g, u: u,
    "im": lambda g, u: g.zero,
    "conjugate": lambda g, u: u,
    "arg": lambda g, u: g.select(switches.holds(g, u, "<"), g.const(math.pi), g.zero),
    "UnevaluatedExpr": lambda g, u: u,
    "StrictLessThan": _relation("<"),
    "LessThan": _relation("<="),
    "Equality": _relation("=="),
    "Unequality": _relation("!="),
    "GreaterThan": _relation(">="),
    "StrictGreaterThan": _relation(">"),
    "BooleanTrue": lambda g: g.one,
    "BooleanFalse": lambda g: g.zero,
    "And": _folded(Graph.both),
    "Or": _folded(Graph.either),
    "Not": Graph.negation,
    "Xor": _folded(lambda g, a, b: g.select(a, g.negation(b), b)),
    "Implies": lambda g, a, b: g.select(a, b, g.one),
    "Equivalent": lambda g, a, *rest: reduce(g.both, (g.select(a, b, g.negation(b)) for b in rest)),
    "ITE": Graph.select,
}
