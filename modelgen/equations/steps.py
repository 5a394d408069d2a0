"""Expressions as lists of one-operation steps, so that no size or depth troubles SymPy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence

import sympy as sp
from sympy.core.function import Application, AppliedUndef
from sympy.logic.boolalg import Boolean

from modelgen.errors import ModelError
from modelgen.symbolic.expressions import is_variable, subexpressions

MAX_DEPTH = 40  # of an expression that is written out
SHORT = 30  # nodes: a step that is used once and is no larger needs no name

_KNOWN = (sp.Add, sp.Mul, sp.Pow, sp.UnevaluatedExpr, Application, sp.Tuple, Boolean)


class Steps:
    """Each step is a symbol that stands for one operation on earlier symbols and numbers."""

    def __init__(
        self, leaf: Callable[[sp.Expr], sp.Expr], rate_of_leaf: Callable[[sp.Symbol], sp.Expr]
    ) -> None:
        """`leaf` gives the symbol for a variable or a pick, and `rate_of_leaf` its derivative."""
        self._leaf, self._rate_of_leaf = leaf, rate_of_leaf
        self._operation: dict[sp.Symbol, sp.Expr] = {}
        self._symbol: dict[sp.Expr, sp.Symbol] = {}
        self._operands: dict[sp.Symbol, list[sp.Symbol]] = {}
        self._extent: dict[sp.Symbol, tuple[int, int]] = {}  # size and depth, written out
        self._slopes: dict[sp.Symbol, dict[sp.Symbol, sp.Expr]] = {}
        self._rates: dict[sp.Symbol, sp.Expr] = {}

    def __contains__(self, value: sp.Expr) -> bool:
        return value in self._operation

    def add(self, expression: sp.Expr) -> sp.Expr:
        """The symbol or number that stands for an expression, of the model's or of symbols."""
        done: dict[int, sp.Basic] = {}
        for node in subexpressions(expression):
            if is_variable(node):
                done[id(node)] = node if node in self._operation else self._leaf(node)
            elif is_pick(node):
                done[id(node)] = self._leaf(node)
            elif node.is_Atom:
                done[id(node)] = _plain(node)
            elif isinstance(node, sp.Derivative):
                value = done[id(node.expr)]
                for by in map(self._leaf, node.variables):
                    is_time = self._rate_of_leaf(by) == 1
                    value = self.rate(value) if is_time else self.gradient(value, [by])[0]
                done[id(node)] = value
            elif isinstance(node, _KNOWN) and not isinstance(node, AppliedUndef):
                operands = [done[id(operand)] for operand in node.args]
                unwrapped = isinstance(node, sp.UnevaluatedExpr)
                done[id(node)] = self._step(operands[0] if unwrapped else node.func(*operands))
            else:
                raise ModelError(
                    f"The model uses {type(node).__name__}, which is not supported. Write it with "
                    "elementary functions, or give its values in an mg.Table."
                )
        return done[id(expression)]

    def gradient(self, value: sp.Expr, by: Sequence[sp.Symbol]) -> list[sp.Expr]:
        found = self.sparse_gradient(value, set(by))
        return [found.get(symbol, sp.S.Zero) for symbol in by]

    def sparse_gradient(self, value: sp.Expr, by: Container[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
        """The partial derivatives that are not plainly zero, all in one backward sweep."""
        shares: dict[sp.Expr, list[sp.Expr]] = defaultdict(list, {value: [sp.S.One]})
        varying: set[sp.Symbol] = set()
        steps = self._needed([value])
        for step in steps:
            if any(operand in varying or operand in by for operand in self._operands[step]):
                varying.add(step)
        for step in reversed(steps):
            if step in varying:
                weight = self._sum(shares[step])
                for operand, slope in self._slopes_of(step).items():
                    if operand in varying or operand in by:
                        shares[operand].append(self._step(weight * slope))
        return {symbol: self._sum(terms) for symbol, terms in shares.items() if symbol in by}

    def rate(self, value: sp.Expr) -> sp.Expr:
        """The time derivative."""

        def known(x: sp.Expr) -> sp.Expr:
            return self._rates[x] if x in self._operation else self._rate_of_leaf(x)

        for step in self._needed([value], self._rates):
            slopes = self._slopes_of(step).items()
            self._rates[step] = self._sum([self._step(slope * known(x)) for x, slope in slopes])
        return known(value)

    def substituted(
        self, values: Sequence[sp.Expr], replacements: Mapping[sp.Expr, sp.Expr]
    ) -> list[sp.Expr]:
        new = dict(replacements)
        for step in self._needed(values) if new else ():
            if any(operand in new for operand in self._operands[step]):
                new[step] = self.add(self._operation[step].xreplace(new))
        return [new.get(value, value) for value in values]

    def depends_on(self, values: Sequence[sp.Expr], symbols: Collection[sp.Symbol]) -> bool:
        used = {*values, *(x for step in self._needed(values) for x in self._operands[step])}
        return not used.isdisjoint(symbols)

    def unsimplified(
        self, values: Sequence[sp.Expr], leaves: Mapping[sp.Expr, sp.Expr]
    ) -> dict[sp.Expr, sp.Expr]:
        """Each step under the values, as one expression of any size, with shared subtrees."""
        whole = dict(leaves)
        with sp.evaluate(False):  # SymPy's evaluation would walk a subtree once for each use
            for step in self._needed(values):
                whole[step] = self._operation[step].xreplace(whole)
        return whole

    def written_out(self, value: sp.Expr, max_size: int) -> sp.Expr | None:
        """The whole expression, unless it is too large or too deep."""
        size, depth = self._extent.get(value, (1, 0))
        if size > max_size or depth > MAX_DEPTH:
            return None
        whole: dict[sp.Expr, sp.Expr] = {}
        for step in self._needed([value]):
            whole[step] = self._operation[step].xreplace(whole)
        return whole.get(value, value)

    def listing(
        self, values: Sequence[sp.Expr], names: Iterator[sp.Symbol]
    ) -> tuple[dict[sp.Expr, sp.Expr], list[tuple[sp.Symbol, sp.Expr]]]:
        """Short forms of the values, and the definitions of the names that those use."""
        steps = self._needed(values)
        uses = Counter([*values, *(x for step in steps for x in self._operands[step])])
        forms: dict[sp.Expr, sp.Expr] = {}
        definitions = []
        for step in steps:
            form = self._operation[step].xreplace(forms)
            if uses[step] > 1 or (size_of(form) > SHORT and step not in values):
                definitions.append((next(names), form))
                form = definitions[-1][0]
            forms[step] = form
        return forms, definitions

    def _step(self, operation: sp.Basic) -> sp.Basic:
        if operation.is_Atom or not isinstance(operation, sp.Expr):
            return operation
        if operation not in self._symbol:
            step = self._symbol[operation] = sp.Dummy(real=True)
            self._operation[step] = operation
            operands = list(dict.fromkeys(x for x in subexpressions(operation) if x.is_Symbol))
            self._operands[step] = operands
            extents = [self._extent.get(x, (1, 0)) for x in operands]
            sizes, depths = zip((1, 0), *extents, strict=True)
            self._extent[step] = sum(sizes), 1 + max(depths)
        return self._symbol[operation]

    def _sum(self, terms: list[sp.Expr]) -> sp.Expr:
        return self._step(sp.Add(*terms))

    def _needed(
        self, values: Sequence[sp.Expr], known: Container[sp.Symbol] = ()
    ) -> list[sp.Symbol]:
        """The steps that the values rest on, earliest first."""
        found, stack = set(), list(values)
        while stack:
            step = stack.pop()
            if step in self._operation and step not in found and step not in known:
                found.add(step)
                stack += self._operands[step]
        return sorted(found, key=lambda step: step.dummy_index)

    def _slopes_of(self, step: sp.Symbol) -> dict[sp.Symbol, sp.Expr]:
        if step not in self._slopes:
            shares = defaultdict(list)
            for term in sp.Add.make_args(self._operation[step]):
                for operand in sp.ordered(term.free_symbols):
                    shares[operand].append(_slope(term, operand))
            self._slopes[step] = {x: self.add(sp.Add(*each)) for x, each in shares.items()}
        return self._slopes[step]


def is_pick(node: sp.Basic) -> bool:
    """Whether it is a contact pattern's choice of a corner or a side, which has no formula."""
    return isinstance(node, sp.Function) and hasattr(type(node), "pattern")


def size_of(expression: sp.Basic) -> int:
    """The number of nodes when written out."""
    sizes: dict[int, int] = {}
    for node in subexpressions(expression):
        sizes[id(node)] = 1 + sum(sizes[id(operand)] for operand in node.args)
    return sizes[id(expression)]


def _slope(term: sp.Expr, by: sp.Symbol) -> sp.Expr:
    """A derivative between the jumps, so with no delta."""
    if term == by:
        return sp.S.One
    # SymPy's own diff is slow, so the commonest steps go without it.
    if term.is_Pow and term.base == by and term.exp.is_Number:
        return term.exp * by ** (term.exp - 1)
    if term.is_Mul and len(varying := [x for x in term.args if by in x.free_symbols]) == 1:
        return sp.Mul(*(_slope(x, by) if x is varying[0] else x for x in term.args))
    if isinstance(term, (sp.sign, sp.Heaviside, sp.floor, sp.ceiling)):
        return sp.S.Zero
    if isinstance(term, (sp.Mod, sp.frac)):
        a, b = (*term.args, sp.S.One)[:2]
        return a.diff(by) - sp.floor(a / b) * b.diff(by)
    return term.diff(by)


def _plain(atom: sp.Basic) -> sp.Basic:
    """0.5 as a half, so that it cancels."""
    return sp.Rational(atom) if atom.is_Float and abs(atom) < 1e6 and (4 * atom) % 1 == 0 else atom
