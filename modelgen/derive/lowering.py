"""One walk that checks a SymPy expression and lowers it into the graph."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

import sympy as sp
from sympy.core.function import AppliedUndef

from modelgen.derive.spellings import SPELLINGS
from modelgen.errors import ModelError
from modelgen.graph import switches
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward, gradient
from modelgen.graph.trigonometry import Simplifier
from modelgen.model.expressions import is_variable, name_of, subexpressions, variables_in
from modelgen.model.table import Table, TableLookup

_SUMS_SEARCHED = 64  # for each term, when looking for a part of a sum that exists already
_OVERFLOWING = 1e200  # a denominator this much larger than its numerator gives a flat zero
_GROWING = ("exp", "cosh", "sinh")
_SHOWN_NODES = 30
_POLE, _HIGH_POWER = 3, 12
_LARGE_LOGARITHM = 20


class Lowering:
    """Lowers the expressions of one model. `variables` gives the node of each known variable."""

    def __init__(self, graph: Graph, variables: dict[sp.Basic, int], rates: Mapping[int, int]):
        """`rates` gives the time derivative of time and of each state."""
        self.graph, self.variables = graph, variables
        self.tables: list[Table] = []
        self.origins: dict[int, str] = {}  # what the user would call each switch
        self.steep: dict[int, float] = {}  # the bases of powers that can make a narrow pulse
        self._rates = rates
        self._done: dict[int, tuple[sp.Basic, int]] = {}
        self._sums: dict[int, list[tuple[frozenset[int], int]]] = defaultdict(list)
        self._simplify = Simplifier(graph)
        self._where = ""

    def __call__(self, expression: sp.Basic, where: str) -> int:
        self._where = where
        g, heights, fresh = self.graph, {}, []
        for part in subexpressions(expression):
            operands = () if is_variable(part) else part.args
            heights[id(part)] = 1 + max((heights[id(arg)] for arg in operands), default=0)
            if id(part) not in self._done:
                self._refuse_unknown(part)
                fresh.append(part)
        # Short sums come first, so that longer ones can build on them.
        for part in sorted(fresh, key=lambda part: (heights[id(part)], len(part.args))):
            if not isinstance(part, (sp.Tuple, sp.Subs)):
                first_new = len(g)
                self._done[id(part)] = part, self._lower(part)
                for node in range(first_new, len(g)):
                    if g.op[node] == "switch":
                        shown = "a table" if isinstance(part, TableLookup) else _shown(part)
                        self.origins[node] = f"{shown} in {where}"
        node = self._node(expression)
        if g.is_const(node) and not math.isfinite(g.data[node]):
            raise self._error(f"{_shown(expression)} has no finite real value", "Correct it")
        return node

    def _error(self, fault: str, remedy: str) -> ModelError:
        return ModelError(f"In {self._where}: {fault}. {remedy}.")

    def _refuse_unknown(self, part: sp.Basic) -> None:
        kind = type(part)
        if isinstance(part, AppliedUndef) and not is_variable(part):
            raise self._error(
                f"the function {_shown(part)} is undefined",
                "Replace it by an expression, or by an mg.Table of measured values",
            )
        structural = (sp.Add, sp.Mul, sp.Pow, sp.Piecewise, sp.Tuple, sp.Derivative, TableLookup)
        spelled = kind.__name__ in SPELLINGS and kind.__module__.startswith("sympy.")
        if spelled or isinstance(part, structural) or is_variable(part) or part.is_Atom:
            return
        if not variables_in(part) and isinstance(part, sp.Function):
            return  # such as gamma(0.3), which SymPy can make a number of
        raise self._error(
            f"{kind.__name__} is not supported, in {_shown(part)}",
            "Write it with elementary functions and Piecewise, as an mg.Table, or as a state in odes",
        )

    def _node(self, part: sp.Basic) -> int:
        return self._done[id(part)][1]

    def _lower(self, part: sp.Basic) -> int:
        g = self.graph
        if is_variable(part):
            return self._variable(part)
        if isinstance(part, sp.Derivative):
            return self._derivative(self._node(part.expr), part)
        if isinstance(part, sp.Piecewise):
            value = g.const(math.nan)
            for branch, condition in reversed([pair.args for pair in part.args]):
                value = g.select(self._node(condition), self._node(branch), value)
            return value
        if isinstance(part, sp.Mul):
            return self._product(part)
        if isinstance(part, sp.Pow):
            return (
                self._product(part)
                if _divides(part)
                else self._power(part.base, self._node(part.exp))
            )
        operands = [self._node(arg) for arg in part.args]
        if isinstance(part, sp.Add):
            return self._simplify(self._sum(operands))
        if isinstance(part, TableLookup):
            if part.table not in self.tables:
                self.tables.append(part.table)
            index, width = self.tables.index(part.table), part.table.pieces.shape[1]
            return switches.lookup(g, index, width, operands[0], part.order)
        if type(part).__name__ in SPELLINGS:
            return SPELLINGS[type(part).__name__](g, *operands)
        try:
            return g.const(float(part))
        except TypeError:
            raise self._error(
                f"{_shown(part)} is not a real number",
                "Only the loops of a Linkage and constraints may be complex",
            ) from None

    def _variable(self, variable: sp.Basic) -> int:
        if variable not in self.variables and isinstance(variable, sp.Derivative):
            return self._derivative(self._variable(variable.expr), variable)
        if variable not in self.variables:
            raise self._error(
                f"{name_of(variable)!r} is not a parameter, a state or time", "Add it to params"
            )
        return self.variables[variable]

    def _derivative(self, node: int, derivative: sp.Derivative) -> int:
        g = self.graph
        for by, count in derivative.variable_count:
            along = self._variable(by) if is_variable(by) else g.zero
            for _ in range(int(count)):
                if g.op[along] != "input" or not g.moves(along):
                    raise self._error(
                        f"{_shown(derivative)} is not evaluated", "Call .doit() on the expression"
                    )
                if g.data[along][0] != "time":
                    [node] = gradient(g, [(node, g.one)], [along])
                elif g.support[node] & ~g.support_of(self._rates):
                    raise self._error(
                        f"{_shown(derivative)} goes beyond the accelerations",
                        "Give the higher derivative a state of its own",
                    )
                else:
                    [node] = Forward(g, self._rates)([node])
        return node

    def _sum(self, terms: list[int]) -> int:
        """SymPy flattens running sums; finding their shared parts keeps a chain's graph linear."""
        g, whole = self.graph, frozenset(terms)
        if len(whole) < len(terms):
            return g.sum(terms)
        known = [each for term in terms for each in self._sums[term][-_SUMS_SEARCHED:]]
        left, parts = whole, []
        for part, node in sorted(known, key=lambda each: -len(each[0])):
            if part <= left:
                left -= part
                parts.append(node)
        total = g.sum(parts + sorted(left))
        self._sums[max(terms)].append((whole, total))
        return total

    def _power(self, base: sp.Basic, exponent: int, sign: int = 1) -> int:
        """A `sign` of -1 tells that it will be divided by."""
        g = self.graph
        is_even = g.is_const(exponent) and g.data[exponent] % 2 == 0
        node = self._node(base.args[0] if isinstance(base, sp.Abs) and is_even else base)
        if g.is_const(exponent):
            self._note_steep(node, g.data[exponent] * sign)
        value = switches.power(g, node, exponent)
        if g.is_const(value) and math.isnan(g.data[value]):
            raise self._error(
                f"a power of {_shown(base)} is not real", "For a real odd root use sympy.real_root"
            )
        return value

    def _note_steep(self, base: int, exponent: float) -> None:
        g = self.graph
        terms = g.below([base], lambda node: g.op[node] in ("add", "sub", "neg", "mul"))
        # A low power of something that changes sign may be a removable 0 / 0, best stepped over.
        has_squares = any(
            g.op[n] == "mul" and len(set(g.args[n])) == 1 and g.moves(n) for n in terms
        )
        is_pole = exponent <= -_POLE or (
            exponent < 0 and has_squares and g.op[base] in ("add", "sub")
        )
        if g.moves(base) and (is_pole or exponent >= _HIGH_POWER):
            self.steep[base] = max(exponent, self.steep.get(base, 0), key=abs)

    def _exponential(self, factors: list[sp.Basic]) -> int | None:
        """SymPy splits exp(1000 x - 5000.0) into factors that a double cannot hold. This joins them."""
        g, numbers = self.graph, [f for f in factors if f.is_Float and f != 0]
        powers = [f for f in factors if isinstance(f, sp.exp)]
        if not (powers and numbers) or abs(sp.log(abs(numbers[0]))) < _LARGE_LOGARITHM:
            return None
        shift = g.const(float(sp.log(abs(numbers[0]))))
        joined = g.apply("exp", g.sum([shift, *(self._node(power.args[0]) for power in powers)]))
        for used in (numbers[0], *powers):
            factors.remove(used)
        return joined if numbers[0] > 0 else g.neg(joined)

    def _product(self, part: sp.Basic) -> int:
        g = self.graph
        factors = list(part.args) if isinstance(part, sp.Mul) else [part]
        above = [] if (joined := self._exponential(factors)) is None else [joined]
        above += [self._node(factor) for factor in factors if not _divides(factor)]
        below = []
        for factor in filter(_divides, factors):
            base, count = factor.base, -int(factor.exp)
            if isinstance(base, sp.cosh):
                # sech cannot overflow, nor can tanh, which takes up any sinh above it.
                u = self._node(base.args[0])
                for _ in range(count):
                    above.append(_over_cosh(g, above, u))
            elif isinstance(base, sp.Abs) and count == 1 and self._node(base.args[0]) in above:
                above.remove(self._node(base.args[0]))
                above.append(switches.sign(g, self._node(base.args[0])))
            else:
                below.append(self._power(base, g.const(count), sign=-1))
        if not below:
            return g.product(above)
        return self._simplify(_quotient(g, g.product(above), g.product(below)))


def _divides(factor: sp.Basic) -> bool:
    return isinstance(factor, sp.Pow) and factor.exp.is_Integer and -1000 < factor.exp < 0


def _over_cosh(g: Graph, above: list[int], u: int) -> int:
    sinh = g.apply("sinh", u)
    for index, factor in enumerate(above):
        if factor == sinh or (g.op[factor] == "mul" and g.args[factor] == (sinh, sinh)):
            above[index] = g.one if factor == sinh else sinh
            return g.apply("tanh", u)
    return g.apply("sech", u)


def _quotient(g: Graph, numerator: int, denominator: int) -> int:
    """Where only the denominator can overflow, as in `1 / (1 + exp(u))`, the quotient survives."""

    def grows(node: int) -> bool:
        arithmetic = g.below([node], lambda n: g.op[n] in ("add", "sub", "mul", "neg", *_GROWING))
        return any(g.op[n] in _GROWING and g.level[n] == Level.MOVING for n in arithmetic)

    quotient = g.div(numerator, denominator)
    if not grows(denominator) or grows(numerator):
        return quotient
    limit = g.scale(_OVERFLOWING, g.add(g.one, g.size(numerator)))
    flat = g.compare(g.sub(g.size(denominator), limit), ">")
    return g.select(flat, g.zero, quotient, continuous=True)


def _shown(part: sp.Basic) -> str:
    """Its text if it is small: printing a large expression can take for ever."""
    stack, count = [part], 0
    while stack and count <= _SHOWN_NODES:
        stack += stack.pop().args
        count += 1
    return f"{type(part).__name__}(...)" if stack else str(part)
