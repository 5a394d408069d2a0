"""A model's laws, derived in the symbols of its notation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.equations.notation import Notation
from modelgen.equations.tidy import BUDGET
from modelgen.symbolic.expressions import name_of

if TYPE_CHECKING:
    from modelgen.model.base import Model
    from modelgen.model.events import Contact


@dataclass(frozen=True)
class Line:
    """Each side is a short expression, or the step of a long one."""

    left: sp.Expr
    relation: str  # "=", ">=" or ":="
    right: sp.Expr
    label: str = ""
    notes: tuple[tuple[str, sp.Basic | None], ...] = ()  # words, each perhaps with an expression


class Mechanics(Notation):
    """What all kinds of model share. Those with masses add their laws in formulations.py."""

    def __init__(self, model: Model, budget: int = BUDGET) -> None:
        super().__init__(model, budget)
        self.q = [self.leaf(coordinate) for coordinate in model.q]
        self.speeds = [self.leaf(speed) for speed in model.u]
        self.multipliers = [
            self.symbol(row.name) if row.name else self.fresh(f"lambda_{index}")
            for index, row in enumerate(model.constraints)
        ]
        self.variables.update(self.multipliers)

    def heading(self) -> dict[str, list[Line]]:
        """The function that the motion follows from, if there is one, under its title."""
        return {}

    @cached_property
    def momenta(self) -> list[sp.Expr]:
        return self.speeds

    def mass_matrix(self) -> list[dict[int, sp.Expr]]:
        """Each row's entries by column, without those that are plainly zero."""
        column = {speed: index for index, speed in enumerate(self.speeds)}
        rows = (self.steps.sparse_gradient(momentum, column) for momentum in self.momenta)
        return [{column[speed]: entry for speed, entry in row.items()} for row in rows]

    def motion(self) -> Iterator[Line]:
        """The equations of the coordinates and the speeds."""
        return iter(())

    def odes(self) -> list[Line]:
        return [self._first_order(state, rate) for state, rate in self.model.odes.items()]

    def constraints(self, order: int = 0) -> list[Line]:
        """As typed; or, with `order` 1 or 2, in the velocities or the accelerations."""
        rows, lines = self.model.constraints, []
        sides = self.constraint_rates(order) if order else [row.expression for row in rows]
        for row, side, multiplier in zip(rows, sides, self.multipliers, strict=True):
            label = row.label if self.model.kind.is_kinematic else multiplier.name
            lines.append(Line(self.short(side), "=", sp.S.Zero, label))
        return lines

    def constraint_rates(self, order: int) -> list[sp.Expr]:
        """Steps that are linear in the speeds, for order 1, or in their rates, for order 2."""
        rows = self._velocity_rows
        return rows if order == 1 else list(map(self._velocity, rows))

    def invariants(self) -> list[Line]:
        rows = self.model.invariants
        return [Line(self.short(x.expression), "=", sp.S.Zero, x.label) for x in rows]

    def impact(self, contact: Contact) -> Iterator[Line]:
        """Newton's law without friction: the momenta jump along the gap's gradient."""
        steps = self.steps
        plus = {v: self.after_impact(v) for v in self.speeds}
        impulse = self.unknown("impulse")
        reactions = [self.unknown(f"impulse_{each.name}") for each in self.multipliers]
        gap = steps.add(self.model.free_side(contact) * steps.add(contact.gap))
        approach = self._velocity(gap)
        slopes = self._impulse_directions(gap, approach)
        pushes = self._with_reactions([impulse * slope for slope in slopes], reactions)
        rows = [approach, *self._velocity_rows]
        after = steps.substituted([*self.momenta, *rows], plus)
        for speed, old, new, push in zip(self.speeds, self.momenta, after, pushes, strict=False):
            yield self._equation(new - old, push, speed.name)
        leaving, *kept = after[len(self.speeds) :]
        rebound = -steps.add(contact.restitution) * approach
        yield Line(self.short(leaving), "=", self.short(rebound), "restitution")
        for row, multiplier in zip(kept, self.multipliers, strict=True):
            yield Line(self.short(row), "=", sp.S.Zero, multiplier.name)

    def as_equations(self, lines: Iterable[Line]) -> list[sp.Eq]:
        """In the user's own symbols and functions."""
        sides = self.as_typed([side for line in lines for side in (line.left, line.right)])
        return [sp.Eq(a, b, evaluate=False) for a, b in zip(sides[::2], sides[1::2], strict=True)]

    def as_matrix(self, rows: list[dict[int, sp.Expr]], columns: int) -> sp.Matrix:
        """Likewise, from each row's entries by column."""
        filled = list(dict.fromkeys(x for row in rows for x in row.values()))
        typed = dict(zip(filled, self.as_typed(list(map(self.short, filled))), strict=True))
        cells = {(i, j): typed[x] for i, row in enumerate(rows) for j, x in row.items()}
        return sp.Matrix(sp.SparseMatrix(len(rows), columns, cells))

    def _impulse_directions(self, gap: sp.Expr, approach: sp.Expr) -> list[sp.Expr]:
        """What a unit impulse adds to each momentum."""
        return self.steps.gradient(approach, self.speeds)

    @cached_property
    def _kinematics(self) -> dict[sp.Expr, sp.Expr]:
        """The coordinates' rates in the speeds, where those are not the speeds themselves."""
        rates = map(self.rate_of_leaf, self.q)
        pairs = zip(rates, map(self.steps.add, self.model.kinematics), strict=True)
        return {rate: value for rate, value in pairs if rate != value}

    def _velocity(self, position: sp.Expr) -> sp.Expr:
        return self._in_speeds(self.steps.rate(position))

    def _in_speeds(self, step: sp.Expr) -> sp.Expr:
        return self.steps.substituted([step], self._kinematics)[0]

    @cached_property
    def _velocity_rows(self) -> list[sp.Expr]:
        rows = []
        for row in self.model.constraints:
            step = self.steps.add(row.expression)
            is_holonomic = not self.steps.depends_on([step], [*self.speeds, *self._kinematics])
            rows.append(self._velocity(step) if is_holonomic else self._in_speeds(step))
        return rows

    def _with_reactions(
        self, forces: Sequence[sp.Expr], multipliers: Sequence[sp.Expr]
    ) -> list[sp.Expr]:
        totals = list(map(self.steps.add, forces))
        for row, multiplier in zip(self._velocity_rows, multipliers, strict=True):
            slopes = self.steps.gradient(row, self.speeds)
            totals = [f + multiplier * slope for f, slope in zip(totals, slopes, strict=True)]
        return totals

    def _first_order(self, state: sp.Expr, rate: sp.Expr) -> Line:
        left = self.rate_of_leaf(self.leaf(state))
        return Line(left, "=", self.short(rate), name_of(state))

    def _equation(self, left: sp.Expr, right: sp.Expr, label: str) -> Line:
        left, right = self.equation(left, right)
        return Line(left, "=", right, label)
