"""One walk that checks a SymPy expression and lowers it into the graph."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from modelgen.collision.patterns import ANGLE_ERROR, Choice, Pattern
from modelgen.derive.products import PARTIAL, Products, divides, hides_delta, over_expm1
from modelgen.derive.spellings import SPELLINGS
from modelgen.errors import ModelError
from modelgen.graph import switches
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward, gradient
from modelgen.graph.trigonometry import Simplifier
from modelgen.symbolic.expressions import is_variable, name_of, subexpressions, variables_in
from modelgen.symbolic.removable import OverExpm1, without_removable_zero
from modelgen.symbolic.table import Table, TableLookup

_SUMS_SEARCHED = 64  # for each term, when looking for a part of a sum that exists already
# Sums nested this deep with no identity found are the links of a tree in space, where seeking
# further is slow and undoes sharing.
_FRUITLESS_DEPTH = 5
_SHOWN_NODES = 30
_HIDING_NAN = (sp.Heaviside, sp.Max, sp.Min, sp.im, sp.arg)


class Lowering:
    """Lowers the expressions of one model. `variables` gives the node of each known variable."""

    def __init__(
        self, graph: Graph, variables: dict[sp.Basic, int], rates: Mapping[int, int]
    ) -> None:
        """`rates` gives the time derivative of time and of each state."""
        self.graph, self.variables = graph, variables
        self.tables: list[Table] = []
        # What the user would call each switch. Printing is slow, and few are ever named.
        self.origins: dict[int, Callable[[], str]] = {}
        self.products = Products(graph, self._node)
        self._rates = rates
        self._done: dict[int, tuple[sp.Basic, int]] = {}
        self._heights: dict[int, int] = {}
        self._fruitless: dict[int, int] = {}  # how many sums deep each part is, since an identity
        self._sums: dict[int, list[tuple[frozenset[int], int]]] = defaultdict(list)
        self._simplify = Simplifier(graph)
        self._where = ""

    def __call__(self, expression: sp.Basic, where: str) -> int:
        self._where = where
        g, fresh, heights = self.graph, [], self._heights
        for part in subexpressions(expression, known=self._done):
            operands = () if is_variable(part) else part.args
            heights[id(part)] = 1 + max((heights[id(arg)] for arg in operands), default=0)
            if not isinstance(part, sp.DiracDelta):
                self._refuse_unknown(part)
                fresh.append(part)
        # Short sums come first, so that longer ones can build on them.
        for part in sorted(fresh, key=lambda part: (heights[id(part)], len(part.args))):
            if not isinstance(part, (sp.Tuple, sp.Subs)):
                first_new = len(g)
                depths = (self._fruitless.get(id(arg), 0) for arg in part.args)
                self._fruitless[id(part)] = max(depths, default=0)
                self._done[id(part)] = part, self._lower(part)
                for node in range(first_new, len(g)):
                    if g.op[node] == "switch":
                        self.origins[node] = partial(_origin, part, where)
        node = self._node(expression)
        if g.is_const(node) and not math.isfinite(g.data[node]):
            raise self._error(f"{_shown(expression)} has no finite real value", "Correct it")
        return node

    def or_nan(self, condition: sp.Basic) -> int:
        """A condition that is lowered already, or NaN where it compares what is not real."""
        g = self.graph
        return g.select(self._is_decided(condition), self._node(condition), g.const(math.nan))

    def _error(self, fault: str, remedy: str) -> ModelError:
        return ModelError(f"In {self._where}: {fault}. {remedy}.")

    def _refuse_unknown(self, part: sp.Basic) -> None:
        kind = type(part)
        if isinstance(part, AppliedUndef) and not is_variable(part):
            raise self._error(
                f"the function {_shown(part)} is undefined",
                "Replace it by an expression, or by an mg.Table of measured values",
            )
        structural = (sp.Add, sp.Mul, sp.Pow, sp.Piecewise, sp.Tuple, sp.Derivative)
        spelled = kind.__name__ in SPELLINGS and kind.__module__.startswith("sympy.")
        spelled |= isinstance(part, (TableLookup, OverExpm1))
        if spelled or isinstance(part, (*structural, Choice)) or is_variable(part) or part.is_Atom:
            return
        if not variables_in(part) and isinstance(part, sp.Function):
            return  # such as gamma(0.3), which SymPy can make a number of
        raise self._error(
            f"{kind.__name__} is not supported, in {_shown(part)}",
            "Write it with elementary functions, as an mg.Table, or as a state in odes",
        )

    def _node(self, part: sp.Basic) -> int:
        if isinstance(part, sp.DiracDelta):
            self._refuse_unknown(part)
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
                value = g.select(self._is_decided(condition), value, g.const(math.nan))
            return value
        if isinstance(part, (sp.Mul, sp.Pow)):
            return self._product(part)
        operands = [self._node(arg) for arg in part.args]
        if isinstance(part, sp.Add):
            return self._simplified(part, self._sum(operands))
        if isinstance(part, Choice):
            lower = unfold(g, part.pattern, zip(part.pattern.deciders, operands[1:], strict=True))
            return lower(part.pattern.picks[int(part.args[0])].symbol)
        if isinstance(part, TableLookup):
            if part.table not in self.tables:
                self.tables.append(part.table)
            index, width = self.tables.index(part.table), part.table.pieces.shape[1]
            return switches.lookup(g, index, width, operands[0], part.order)
        if isinstance(part, OverExpm1):
            return over_expm1(g, *operands)
        if type(part).__name__ in SPELLINGS:
            value = SPELLINGS[type(part).__name__](g, *operands)
            if g.op[quotient := g.unsigned(value)[1]] == "div":  # as for cot or sec
                self.products.note_steep(g.args[quotient][1], -1)
            for operand in operands if isinstance(part, _HIDING_NAN) else ():
                value = g.select(self._is_real(operand), value, g.const(math.nan), continuous=True)
            return value
        try:
            return g.const(float(part))
        except TypeError:
            raise self._error(
                f"{_shown(part)} is not a real number",
                "Only the loops of a Linkage and constraints may be complex",
            ) from None

    def _is_real(self, node: int) -> int:
        """The condition that a value is not NaN, which comparisons would take for false."""
        g = self.graph
        if not any(g.op[below] in PARTIAL for below in g.below([node])):
            return g.one
        return switches.is_real(g, node)

    def _is_decided(self, condition: sp.Basic) -> int:
        """One false part decides an And, and one true part an Or, whatever the others are."""
        g = self.graph
        if isinstance(condition, Relational):
            return g.both(*(self._is_real(self._node(side)) for side in condition.args))
        parts = [self._is_decided(part) for part in condition.args]
        decided = reduce(g.both, parts, g.one)
        if decided != g.one and isinstance(condition, (sp.And, sp.Or)):
            for part, is_decided in zip(map(self._node, condition.args), parts, strict=True):
                settles = g.negation(part) if isinstance(condition, sp.And) else part
                decided = g.either(g.both(is_decided, settles), decided)
        return decided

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

    def _simplified(self, part: sp.Add, total: int) -> int:
        depth = self._fruitless[id(part)]
        simpler = self._simplify(total) if depth < _FRUITLESS_DEPTH else total
        self._fruitless[id(part)] = depth + 1 if simpler == total else 0
        return simpler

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

    def _product(self, part: sp.Basic) -> int:
        g = self.graph
        if isinstance(part, sp.Mul) and hides_delta(part):
            return g.zero
        if isinstance(part, sp.Mul) and (regular := without_removable_zero(part)) is not None:
            return self(regular, self._where)
        if any(arg.is_Rational and arg != 0 and self._node(arg) == g.zero for arg in part.args):
            raise self._error("a coefficient is too small for a double", "Rescale the variables")
        if isinstance(part, sp.Mul) or divides(part):
            node, is_quotient = self.products.product(part)
            return self._simplify(node) if is_quotient else node
        node = self.products.power(part.base, self._node(part.exp))
        if g.is_const(node) and math.isnan(g.data[node]):
            raise self._error(
                f"a power of {_shown(part.base)} is not real",
                "For a real odd root use sympy.real_root",
            )
        return node


def error_of_sum(g: Graph, total: int) -> int:
    """The errors of the states that a node adds up."""
    return g.sum(g.input("atol", index, Level.MODE) for index in g.states_in_sum(total))


def unfold(
    g: Graph,
    pattern: Pattern,
    inputs: Iterable[tuple[sp.Expr, int]],
    error_of: Callable[[Graph, int], int] = error_of_sum,
) -> Callable[[sp.Basic], int]:
    """A function that lowers a pattern's expressions, with these nodes for its inputs."""
    known: dict[sp.Basic, int] = dict(inputs)
    known[ANGLE_ERROR] = g.input("angle_error", 0, Level.MODE)
    for symbol, parts in pattern.errors.items():
        known[symbol] = g.sum(error_of(g, known[part]) for part in parts)
    lowering = Lowering(g, known, {})
    lowering.products.may_be_unreal = False
    lower = partial(lowering, where="the contact of two shapes")
    for pick in pattern.picks:
        passes = switches.holds(g, lower(pick.test), ">")
        known[pick.symbol] = g.select(passes, lower(pick.yes), lower(pick.no))
    return lower


def _origin(part: sp.Basic, where: str) -> str:
    return f"{'a table' if isinstance(part, TableLookup) else _shown(part)} in {where}"


def _shown(part: sp.Basic) -> str:
    """Its text if it is small: printing a large expression can take for ever."""
    stack, count = [part], 0
    while stack and count <= _SHOWN_NODES:
        stack += stack.pop().args
        count += 1
    return f"{type(part).__name__}(...)" if stack else str(part)
