"""A model's variables as plain symbols, in which its equations are derived, and the way back."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from modelgen.equations.steps import Steps, is_pick, size_of
from modelgen.equations.tidy import Tidier
from modelgen.symbolic.expressions import is_variable, name_of, rewritten, subexpressions

if TYPE_CHECKING:
    from modelgen.model.base import Model

MAX_TIDIED = 6000  # nodes in an expression that may yet turn out short
MAX_SHOWN = 1200  # nodes in one line; a longer one is given by its common subexpressions


class Notation:
    """`dotted` gives each symbol's name and its dots. A step stands for a long expression."""

    def __init__(self, model: Model, budget: int) -> None:
        """`budget` is the work to be spent on tidying."""
        self.model = model
        self.dotted: dict[sp.Symbol, tuple[str, int]] = {}
        self.just_after: dict[sp.Symbol, sp.Symbol] = {}  # each speed after an impact, and before
        self.picks: dict[sp.Expr, sp.Symbol] = {}  # the symbol that stands for each
        moving = [*(state for state in model.states if not state.is_Derivative), *model.specified]
        self._moving = set(map(name_of, moving))
        self.typed = {name_of(x): x for x in [model.time, *moving, *model.params, *model.derived]}
        self._taken = {*self.typed, *model.state_names, *model.rate_names, *model.outputs}
        self._taken |= {row.name or "" for row in model.constraints}
        self.steps = Steps(self.leaf, self.rate_of_leaf)

        states = [self.leaf(state) for state in model.states]
        rates = [self.rate_of_leaf(state) for state in states]
        self.accelerations = set(rates) - set(states)
        self.variables = {self.leaf(x) for x in [model.time, *model.specified]} | {*states, *rates}
        self.tidier = Tidier(self.variables, self.accelerations, budget)

    def leaf(self, variable: sp.Expr) -> sp.Expr:
        if variable in self.dotted:
            return variable
        if is_pick(variable):
            if variable not in self.picks:
                self.picks[variable] = symbol = self.unknown(f"kappa_{len(self.picks) + 1}")
                self.typed[symbol.name] = variable
            return self.picks[variable]
        if not isinstance(variable, sp.Derivative):
            return self.symbol(name_of(variable))
        name = name_of(variable.expr)
        return self.symbol(name, variable.derivative_count) if name in self._moving else sp.S.Zero

    def rate_of_leaf(self, leaf: sp.Expr) -> sp.Expr:
        name, dots = self.dotted.get(leaf, (None, 0))
        if name in self._moving:
            return self.symbol(name, dots + 1)
        return sp.S.One if name == self.model.time.name else sp.S.Zero

    def symbol(self, name: str, dots: int = 0) -> sp.Symbol:
        symbol = sp.Symbol(f"{name}_{'d' * dots}ot" if dots else name, real=True)
        self.dotted.setdefault(symbol, (name, int(dots)))
        return symbol

    def fresh(self, name: str) -> sp.Symbol:
        """A symbol that is none of the model's."""
        while name in self._taken:
            name += "'"
        return self.symbol(name)

    def unknown(self, name: str, leading: bool = False) -> sp.Symbol:
        """A fresh symbol that is no constant. Terms are gathered by the `leading` ones."""
        symbol = self.fresh(name)
        self.variables.add(symbol)
        if leading:
            self.accelerations.add(symbol)
        return symbol

    def after_impact(self, speed: sp.Symbol) -> sp.Symbol:
        symbol = self.unknown(f"{speed.name}_plus", leading=True)
        self.just_after[symbol] = speed
        return symbol

    def plainly(self, condition: sp.Basic) -> sp.Basic:
        """As it was typed, in these symbols."""
        picks = {x: self.leaf(x) for x in subexpressions(condition) if is_pick(x)}
        named = condition.xreplace(picks) if picks else condition
        return rewritten([named], lambda x: self.leaf(x) if is_variable(x) else x)[0]

    def short(self, expression: sp.Expr) -> sp.Expr:
        """The expression tidied if that fits a line, or else its step."""
        step = self.steps.add(expression)
        whole = self.steps.written_out(step, MAX_TIDIED)
        if whole is not None and size_of(tidied := self.tidier.shortest(whole)) <= MAX_SHOWN:
            return tidied
        return step

    def equation(self, left: sp.Expr, right: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Likewise for both sides, which lose the constant factors that they share."""
        steps = [self.steps.add(side) for side in (left, right)]
        sides = [self.steps.written_out(step, MAX_TIDIED) for step in steps]
        if sides[0] is not None and sides[1] is not None:
            left, right = self.tidier.equation(*sides)
            if size_of(left) + size_of(right) <= MAX_SHOWN:
                return left, right
        return steps[0], self.short(steps[1])

    def as_typed(self, values: list[sp.Expr]) -> list[sp.Expr]:
        """Short forms and steps, in the user's own symbols and functions."""
        typed = {}
        for symbol, (name, dots) in self.dotted.items():
            own = self.typed.get(name)
            if own is None:
                typed[symbol] = sp.Symbol(symbol.name)
            else:
                typed[symbol] = sp.Derivative(own, (self.model.time, dots)) if dots else own
        whole = self.steps.unsimplified([x for x in values if x in self.steps], typed)
        return [whole[x] if x in self.steps else x.xreplace(typed) for x in values]
