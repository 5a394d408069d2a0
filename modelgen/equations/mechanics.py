"""A model's laws, derived in the symbols of its notation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from modelgen.equations.notation import Notation
from modelgen.model.events import Contact
from modelgen.model.hamiltonian import Hamiltonian
from modelgen.model.kinds import Kane, Lagrangian, Linkage
from modelgen.model.numbers import at_the_start, values_at
from modelgen.symbolic.expressions import name_of


@dataclass(frozen=True)
class Line:
    """Each side is a short expression, or the step of a long one."""

    left: sp.Expr
    relation: str  # "=", ">=" or ":="
    right: sp.Expr
    label: str = ""
    notes: tuple[tuple[str, sp.Basic | None], ...] = ()  # words, each perhaps with an expression


class Mechanics:
    def __init__(self, notation: Notation) -> None:
        self._notation, self._steps = notation, notation.steps
        model = self._model = notation.model
        self.q = [notation.leaf(coordinate) for coordinate in model.q]
        self.speeds = [notation.leaf(speed) for speed in model.u]
        self.multipliers = [
            notation.symbol(row.name) if row.name else notation.fresh(f"lambda_{index}")
            for index, row in enumerate(model.constraints)
        ]
        notation.variables.update(self.multipliers)

    @cached_property
    def function(self) -> sp.Expr:
        """The Lagrangian or the Hamiltonian."""
        model: Any = self._model
        return self._notation.short(model.H if isinstance(model, Hamiltonian) else model.L)

    @cached_property
    def momenta(self) -> list[sp.Expr]:
        if isinstance(self._model, Hamiltonian):
            return self.speeds
        if isinstance(self._model, Kane):
            return [self._dot(row, self.speeds) for row in self._model.mass]
        return self._slopes[len(self.q) :]

    def mass_matrix(self) -> list[dict[int, sp.Expr]]:
        """Each row's entries by column, without those that are plainly zero."""
        column = {speed: index for index, speed in enumerate(self.speeds)}
        rows = (self._steps.sparse_gradient(momentum, column) for momentum in self.momenta)
        return [{column[speed]: entry for speed, entry in row.items()} for row in rows]

    def motion(self) -> Iterator[Line]:
        """The equations of the coordinates and the speeds."""
        model, steps = self._model, self._steps
        if isinstance(model, Hamiltonian):
            pulls, velocities = self._slopes[: len(self.q)], self._slopes[len(self.q) :]
            yield from map(self._first_order, model.q, velocities)
            for p, pull, force in zip(model.p, pulls, model.forces, strict=True):
                yield self._first_order(p, steps.add(force) - pull)
        elif isinstance(model, Kane):
            yield from map(self._first_order, model.q, model.kinematics)
            rates = [self._notation.rate_of_leaf(speed) for speed in self.speeds]
            forces = self._with_reactions(model.forcing, self.multipliers)
            for speed, row, force in zip(model.u, model.mass, forces, strict=True):
                yield self._equation(self._dot(row, rates), force, name_of(speed))
        elif isinstance(model, Lagrangian):
            for attitude in model.attitudes:
                yield from map(self._first_order, attitude.quaternion, attitude.rates)
            forces = self._with_reactions(model.forces, self.multipliers)
            changes = steps.substituted(list(map(steps.rate, self.momenta)), self._kinematics)
            for name, change, pull, force in zip(
                model.force_names, changes, self._pulls(), forces, strict=True
            ):
                yield self._equation(change - pull, force, name)

    def odes(self) -> list[Line]:
        return [self._first_order(state, rate) for state, rate in self._model.odes.items()]

    def constraints(self) -> list[Line]:
        lines = []
        for row, multiplier in zip(self._model.constraints, self.multipliers, strict=True):
            label = row.label if isinstance(self._model, Linkage) else multiplier.name
            lines.append(Line(self._notation.short(row.expression), "=", sp.S.Zero, label))
        return lines

    def invariants(self) -> list[Line]:
        rows = self._model.invariants
        return [Line(self._notation.short(x.expression), "=", sp.S.Zero, x.label) for x in rows]

    def impact(self, contact: Contact) -> Iterator[Line]:
        """Newton's law without friction: the momenta jump along the gap's gradient."""
        notation, steps = self._notation, self._steps
        plus = {v: notation.after_impact(v) for v in self.speeds}
        impulse = notation.unknown("impulse")
        reactions = [notation.unknown(f"impulse_{each.name}") for each in self.multipliers]
        gap = steps.add(self._side(contact) * steps.add(contact.gap))
        approach = self._velocity(gap)
        by = self.q if isinstance(self._model, Hamiltonian) else self.speeds
        slopes = steps.gradient(gap if by is self.q else approach, by)
        pushes = self._with_reactions([impulse * slope for slope in slopes], reactions)
        rows = [approach, *self._velocity_rows]
        after = steps.substituted([*self.momenta, *rows], plus)
        for speed, old, new, push in zip(self.speeds, self.momenta, after, pushes, strict=False):
            yield self._equation(new - old, push, speed.name)
        leaving, *kept = after[len(self.speeds) :]
        rebound = -steps.add(contact.restitution) * approach
        yield Line(notation.short(leaving), "=", notation.short(rebound), "restitution")
        for row, multiplier in zip(kept, self.multipliers, strict=True):
            yield Line(notation.short(row), "=", sp.S.Zero, multiplier.name)

    @cached_property
    def _slopes(self) -> list[sp.Expr]:
        return self._steps.gradient(self._steps.add(self.function), self.q + self.speeds)

    @cached_property
    def _kinematics(self) -> dict[sp.Expr, sp.Expr]:
        """The coordinates' rates in the speeds, where those are not the speeds themselves."""
        rates = map(self._notation.rate_of_leaf, self.q)
        pairs = zip(rates, map(self._steps.add, self._model.kinematics), strict=True)
        return {rate: value for rate, value in pairs if rate != value}

    def _pulls(self) -> list[sp.Expr]:
        """∂L/∂q along each speed. For a free frame's spin it is Poincaré's, with `p x ω`."""
        leaf, rate_of = self._notation.leaf, self._notation.rate_of_leaf
        slopes = dict(zip(self.q + self.speeds, self._slopes, strict=True))
        pulls = {rate_of(x): slopes[x] for x in self.q}
        for attitude in self._model.attitudes:
            omega = sp.Matrix([leaf(w) for w in attitude.omega])
            parts = sp.Matrix([slopes[leaf(part)] for part in attitude.quaternion])
            N = sp.Matrix([self._notation.plainly(rate) for rate in attitude.rates]).jacobian(omega)
            torques = N.T * parts + sp.Matrix([slopes[w] for w in omega]).cross(omega)
            pulls.update(zip(omega, torques, strict=True))
        return [pulls[speed] for speed in self.speeds]

    def _velocity(self, position: sp.Expr) -> sp.Expr:
        return self._in_speeds(self._steps.rate(position))

    def _in_speeds(self, step: sp.Expr) -> sp.Expr:
        return self._steps.substituted([step], self._kinematics)[0]

    @cached_property
    def _velocity_rows(self) -> list[sp.Expr]:
        rows = []
        for row in self._model.constraints:
            step = self._steps.add(row.expression)
            is_holonomic = not self._steps.depends_on([step], [*self.speeds, *self._kinematics])
            rows.append(self._velocity(step) if is_holonomic else self._in_speeds(step))
        return rows

    def _with_reactions(
        self, forces: Sequence[sp.Expr], multipliers: Sequence[sp.Expr]
    ) -> list[sp.Expr]:
        totals = list(map(self._steps.add, forces))
        for row, multiplier in zip(self._velocity_rows, multipliers, strict=True):
            slopes = self._steps.gradient(row, self.speeds)
            totals = [f + multiplier * slope for f, slope in zip(totals, slopes, strict=True)]
        return totals

    def _side(self, contact: Contact) -> int:
        """-1 if the contact is free where its gap is negative."""
        if contact.side == "positive":
            return 1
        [gap] = values_at([self._model.with_inputs(contact.gap)], at_the_start(self._model))
        return -1 if gap < 0 else 1

    def _dot(self, row: Sequence[sp.Expr], symbols: Sequence[sp.Expr]) -> sp.Expr:
        terms = (self._steps.add(x) * symbol for x, symbol in zip(row, symbols, strict=True))
        return self._steps.add(sp.Add(*terms))

    def _first_order(self, state: sp.Expr, rate: sp.Expr) -> Line:
        notation = self._notation
        left = notation.rate_of_leaf(notation.leaf(state))
        return Line(left, "=", notation.short(rate), name_of(state))

    def _equation(self, left: sp.Expr, right: sp.Expr, label: str) -> Line:
        left, right = self._notation.equation(left, right)
        return Line(left, "=", right, label)
