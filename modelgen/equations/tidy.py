"""Shortening expressions by rules whose cost is known, which that of `simplify` is not."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress

import sympy as sp
from sympy.simplify.fu import TR8

from modelgen.equations.steps import size_of

MAX_TERMS = 2500  # in one product, multiplied out
MAX_KEPT_TERMS = 300  # more cannot be gathered into a line
BUDGET = 25_000  # terms for a whole model: a few seconds
MAX_TRIG_DEGREE = 6  # a product of n sines is a sum of 2**(n - 1)
NODES_PER_TERM = 2  # of a sum to be factored, for the cost of one term
CALL_COST, EQUATION_COST = 10, 50  # in terms, however short the expression
TRIG_COST = 25  # of turning one product into a sum, in terms


class _OverBudget(Exception):
    pass


def _termwise(change: Callable[[sp.Expr], sp.Expr], expression: sp.Expr) -> sp.Expr:
    return sp.Add(*map(change, sp.Add.make_args(expression)))


class Tidier:
    """Shortens one model's expressions, until its budget is spent."""

    def __init__(
        self, variables: Collection[sp.Symbol], accelerations: Collection[sp.Symbol], budget: int
    ) -> None:
        self._variables, self._accelerations = variables, accelerations
        self._budget = budget
        self._sums: dict[sp.Expr, sp.Expr] = {}

    def shortest(self, expression: sp.Expr) -> sp.Expr:
        """As it is, multiplied out, or with products of sines as sums: whichever is shortest."""
        if not self._afford(CALL_COST):
            return expression
        return min([expression, *map(self._grouped, self._expansions(expression))], key=size_of)

    def equation(self, left: sp.Expr, right: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Both sides without the constant factors that all their terms share."""
        if not self._afford(EQUATION_COST):
            return left, right
        left = min(self._expansions(left), key=lambda x: size_of(self._grouped(x)), default=left)
        right = self.shortest(right)
        terms = [term for side in (left, right) for term in sp.Add.make_args(side) if term != 0]
        constants = [sp.Mul(*filter(self._is_constant, sp.Mul.make_args(x))) for x in terms]
        # Each constant keeps a mark of its own, so that none cancels against another.
        marks = [sp.Dummy() for _ in terms]
        marked = sp.Add(*(constant * mark for constant, mark in zip(constants, marks, strict=True)))
        common = sp.factor_terms(marked).as_independent(*marks, as_Add=False)[0] if terms else 1
        number, symbols = sp.S(common).as_coeff_Mul()
        common = abs(number) * symbols
        choices = [
            tuple(sp.Add(*(x / divisor for x in sp.Add.make_args(side))) for side in (left, right))
            for divisor in (sp.fraction(common)[0], common)  # clear a fraction if that is shorter
        ]
        left, right = min(choices, key=lambda sides: sum(map(size_of, sides)))
        return self._grouped(left), right

    def _expansions(self, expression: sp.Expr) -> list[sp.Expr]:
        found = []
        with suppress(_OverBudget):
            found.append(self._expand(expression))
            found.append(_termwise(self._without_squared_sines, found[0]))
            found.append(_termwise(self._trig_as_sum, min(found, key=size_of)))
        return [x for x in dict.fromkeys(found) if len(sp.Add.make_args(x)) <= MAX_KEPT_TERMS]

    def _expand(self, expression: sp.Expr) -> sp.Expr:
        """Sums multiplied out, but not inside functions, roots or denominators."""
        if expression.is_Add:
            return sp.Add(*map(self._expand, expression.args))
        if expression.is_Mul:
            factors = list(map(self._expand, expression.args))
        elif expression.is_Pow and expression.base.is_Add and expression.exp in (2, 3, 4):
            factors = [self._expand(expression.base)] * int(expression.exp)
        elif expression.is_Pow and expression.base.is_Add and expression.exp.is_Integer:
            # An inverted rotation leaves sin² + cos² in its denominators.
            forms = [expression.base, *self._expansions(expression.base)]
            return min(forms, key=size_of) ** expression.exp
        else:
            return expression
        product = sp.Mul(*(factor for factor in factors if not factor.is_Add))
        for factor in factors:
            if factor.is_Add:
                product = self._times(product, factor)
        return product

    def _times(self, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        left, right = sp.Add.make_args(a), sp.Add.make_args(b)
        self._spend(len(left) * len(right))
        return sp.Add(*(x * y for x in left for y in right))

    def _without_squared_sines(self, term: sp.Expr) -> sp.Expr:
        """In this form the terms that cancel by sin² + cos² = 1 do, even over a cosine."""
        for base, power in [factor.as_base_exp() for factor in sp.Mul.make_args(term)]:
            if isinstance(base, sp.sin) and power.is_Integer and 2 <= power <= MAX_TRIG_DEGREE:
                for _ in range(power // 2):
                    term = self._times(term, 1 - sp.cos(*base.args) ** 2)
                term = self._times(term, base ** (power % 2 - power))
        return term

    def _trig_as_sum(self, term: sp.Expr) -> sp.Expr:
        powers = {
            base: power
            for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(term))
            if isinstance(base, (sp.sin, sp.cos)) and power.is_Integer and power > 0
        }
        if not 2 <= sum(powers.values()) <= MAX_TRIG_DEGREE:
            return term
        product = sp.Mul(*(base**power for base, power in powers.items()))
        if product not in self._sums:
            self._spend(TRIG_COST * 2 ** (sum(powers.values()) - 2))
            self._sums[product] = self._expand(TR8(product))
        return self._times(term / product, self._sums[product])

    def _grouped(self, expression: sp.Expr) -> sp.Expr:
        """Terms gathered by their acceleration, or else by all that moves in them."""
        groups: dict[sp.Expr, list[sp.Expr]] = {}
        for term in sp.Add.make_args(expression):
            factors = sp.Mul.make_args(term)
            key = [factor for factor in factors if factor in self._accelerations]
            key = key or [x for x in factors if not self._is_constant(x)]
            coefficient = sp.Mul(*(x for x in factors if x not in key))
            groups.setdefault(sp.Mul(*key), []).append(coefficient)
        return sp.Add(*(key * self._factored(sp.Add(*rest)) for key, rest in groups.items()))

    def _is_constant(self, factor: sp.Expr) -> bool:
        return factor.free_symbols.isdisjoint(self._variables)

    def _factored(self, total: sp.Expr) -> sp.Expr:
        if total.is_Add and self._afford(size_of(total) // NODES_PER_TERM):
            return sp.factor_terms(total, clear=False)
        return total

    def _afford(self, terms: int) -> bool:
        """Takes them from the budget, if it allows."""
        if terms > min(MAX_TERMS, self._budget):
            return False
        self._budget -= terms
        return True

    def _spend(self, terms: int) -> None:
        if not self._afford(terms):
            raise _OverBudget
