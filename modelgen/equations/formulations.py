"""The equations of motion in Lagrange's, Hamilton's and Kane's forms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.equations.mechanics import Line, Mechanics
from modelgen.symbolic.expressions import name_of

if TYPE_CHECKING:
    from modelgen.model.kinds import Hamiltonian, Kane, Lagrangian


class LagrangesEquations(Mechanics):
    model: Lagrangian

    @cached_property
    def function(self) -> sp.Expr:
        return self.short(self.model.L)

    def heading(self) -> dict[str, list[Line]]:
        return {"Lagrangian": [Line(self.fresh("L"), "=", self.function)]}

    @cached_property
    def momenta(self) -> list[sp.Expr]:
        return self._slopes[len(self.q) :]

    def motion(self) -> Iterator[Line]:
        model, steps = self.model, self.steps
        for attitude in model.attitudes:
            yield from map(self._first_order, attitude.quaternion, attitude.rates)
        forces = self._with_reactions(model.forces, self.multipliers)
        changes = steps.substituted(list(map(steps.rate, self.momenta)), self._kinematics)
        for name, change, pull, force in zip(
            model.force_names, changes, self._pulls(), forces, strict=True
        ):
            yield self._equation(change - pull, force, name)

    @cached_property
    def _slopes(self) -> list[sp.Expr]:
        return self.steps.gradient(self.steps.add(self.function), self.q + self.speeds)

    def _pulls(self) -> list[sp.Expr]:
        """∂L/∂q along each speed. For a free frame's spin it is Poincaré's, with `p x ω`."""
        leaf, rate_of = self.leaf, self.rate_of_leaf
        slopes = dict(zip(self.q + self.speeds, self._slopes, strict=True))
        pulls = {rate_of(x): slopes[x] for x in self.q}
        for attitude in self.model.attitudes:
            omega = sp.Matrix([leaf(w) for w in attitude.omega])
            parts = sp.Matrix([slopes[leaf(part)] for part in attitude.quaternion])
            N = sp.Matrix([self.plainly(rate) for rate in attitude.rates]).jacobian(omega)
            torques = N.T * parts + sp.Matrix([slopes[w] for w in omega]).cross(omega)
            pulls.update(zip(omega, torques, strict=True))
        return [pulls[speed] for speed in self.speeds]


class HamiltonsEquations(Mechanics):
    model: Hamiltonian

    @cached_property
    def function(self) -> sp.Expr:
        return self.short(self.model.H)

    def heading(self) -> dict[str, list[Line]]:
        return {"Hamiltonian": [Line(self.fresh("H"), "=", self.function)]}

    def motion(self) -> Iterator[Line]:
        model, steps = self.model, self.steps
        slopes = steps.gradient(steps.add(self.function), self.q + self.speeds)
        yield from map(self._first_order, model.q, slopes[len(self.q) :])
        for p, pull, force in zip(model.p, slopes, model.forces, strict=False):
            yield self._first_order(p, steps.add(force) - pull)

    def _impulse_directions(self, gap: sp.Expr, approach: sp.Expr) -> list[sp.Expr]:
        return self.steps.gradient(gap, self.q)


class KanesEquations(Mechanics):
    model: Kane

    @cached_property
    def momenta(self) -> list[sp.Expr]:
        return [self._dot(row, self.speeds) for row in self.model.mass]

    def motion(self) -> Iterator[Line]:
        model = self.model
        yield from map(self._first_order, model.q, model.kinematics)
        rates = [self.rate_of_leaf(speed) for speed in self.speeds]
        forces = self._with_reactions(model.forcing, self.multipliers)
        for speed, row, force in zip(model.u, model.mass, forces, strict=True):
            yield self._equation(self._dot(row, rates), force, name_of(speed))

    def _dot(self, row: Sequence[sp.Expr], symbols: Sequence[sp.Expr]) -> sp.Expr:
        terms = (self.steps.add(x) * symbol for x, symbol in zip(row, symbols, strict=True))
        return self.steps.add(sp.Add(*terms))
