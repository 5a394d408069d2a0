"""Deriving what is shown of a model, as titled sections of relations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import sympy as sp

from modelgen.equations.steps import Steps, size_of
from modelgen.equations.tidy import Tidier
from modelgen.model.base import Model
from modelgen.model.expressions import name_of, variables_in
from modelgen.model.kinds import Kane, Lagrangian, Linkage

MAX_TIDIED = 6000  # nodes in an expression that may yet turn out short
MAX_SHOWN = 1200  # nodes in one line; a longer one is given by its common subexpressions


@dataclass(frozen=True)
class Line:
    left: sp.Expr
    relation: str  # "=", ">=" or ":="
    right: sp.Expr
    label: str = ""


class Sheet:
    """A model's `sections`, in plain symbols. `dotted` gives each one's name and its dots."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.dotted: dict[sp.Symbol, tuple[str, int]] = {}
        self._moving = {name_of(state) for state in model.states if not state.is_Derivative}
        self._taken = {*model.state_names, *model.rate_names, *model.param_names, *model.outputs}
        self._taken |= {
            *map(name_of, model.derived),
            *(row.name or "" for row in model.constraints),
        }
        self._steps = Steps(self._leaf, self._rate_of_leaf)
        self._long: list[sp.Expr] = []

        states = [self._leaf(state) for state in model.states]
        rates = [self._rate_of_leaf(state) for state in states]
        self.accelerations = set(rates) - set(states)
        self._multipliers = [
            self._symbol(row.name) if row.name else self._fresh(f"lambda_{index}")
            for index, row in enumerate(model.constraints)
        ]
        variables = {self._leaf(model.time), *states, *rates, *self._multipliers}
        self._tidier = Tidier(variables, self.accelerations)

        sections = self._dynamics() | self._conditions()
        names = (self._fresh(f"w_{index}") for index in count(1))
        forms, definitions = self._steps.listing(self._long, names)
        sections["Common subexpressions"] = [Line(name, "=", x) for name, x in definitions]
        self.sections = {
            title: [
                replace(x, left=forms.get(x.left, x.left), right=forms.get(x.right, x.right))
                for x in lines
            ]
            for title, lines in sections.items()
            if lines
        }

    def _dynamics(self) -> dict[str, list[Line]]:
        model, sections = self.model, {}
        motion: list[Line] = []
        if isinstance(model, Lagrangian):
            L = self._short(model.L)
            sections["Lagrangian"] = [Line(self._fresh("L"), "=", L)]
            motion += self._lagranges_equations(model, self._steps.add(L))
        elif isinstance(model, Kane):
            motion += self._kanes_equations(model)
        motion += [self._first_order(state, rate) for state, rate in model.odes.items()]
        # An ODE's state named x_dot makes the equation of x say nothing.
        return sections | {"Equations of motion": [x for x in motion if x.left != x.right]}

    def _lagranges_equations(self, model: Lagrangian, L: sp.Expr) -> Iterator[Line]:
        steps = self._steps
        q = [self._leaf(coordinate) for coordinate in model.q]
        v = [self._rate_of_leaf(coordinate) for coordinate in q]
        forces = [steps.add(force) for force in model.forces]
        velocities = set(model.states[len(q) : 2 * len(q)])
        for row, multiplier in zip(model.constraints, self._multipliers, strict=True):
            by = v if variables_in(row.expression) & velocities else q
            slopes = steps.gradient(steps.add(row.expression), by)
            forces = [f + multiplier * slope for f, slope in zip(forces, slopes, strict=True)]
        slopes = steps.gradient(L, q + v)
        for x, pull, momentum, force in zip(q, slopes, slopes[len(q) :], forces, strict=False):
            yield self._equation(steps.rate(momentum) - pull, force, x.name)

    def _kanes_equations(self, model: Kane) -> Iterator[Line]:
        for coordinate, rate in zip(model.q, model.kinematics, strict=True):
            yield self._first_order(coordinate, rate)
        u = [self._leaf(speed) for speed in model.u]
        rates = [self._rate_of_leaf(speed) for speed in u]
        forces = [self._steps.add(force) for force in model.forcing]
        # Kane's method lists each constraint on q among those on u too, which carry the forces.
        for constraint, multiplier in zip(model.constraints, self._multipliers, strict=True):
            slopes = self._steps.gradient(self._steps.add(constraint.expression), u)
            forces = [f + multiplier * slope for f, slope in zip(forces, slopes, strict=True)]
        for speed, row, force in zip(model.u, model.mass, forces, strict=True):
            left = sp.Add(*(self._steps.add(m) * a for m, a in zip(row, rates, strict=True)))
            yield self._equation(left, force, name_of(speed))

    def _first_order(self, state: sp.Expr, rate: sp.Expr) -> Line:
        return Line(self._rate_of_leaf(self._leaf(state)), "=", self._short(rate), name_of(state))

    def _conditions(self) -> dict[str, list[Line]]:
        model, zero = self.model, sp.S.Zero
        constraints, events = [], []
        for row, multiplier in zip(model.constraints, self._multipliers, strict=True):
            label = row.label if isinstance(model, Linkage) else multiplier.name
            constraints.append(Line(self._short(row.expression), "=", zero, label))
        for event in model.events:
            name = str(event.name)
            events.append(Line(self._short(event.expression), "=", zero, name))
            events += [
                Line(self._resettable(key), ":=", self._short(value), name)
                for key, value in event.reset.items()
            ]
        gaps: dict[str, list[Line]] = {"positive": [], "initial": []}
        for contact in model.contacts:
            relation = ">=" if contact.side == "positive" else "="
            gaps[contact.side].append(
                Line(self._short(contact.gap), relation, zero, str(contact.name))
            )
        title = (
            "Loops and drivers"
            if isinstance(model, Linkage)
            else "Constraints, by their multipliers"
        )
        return {
            title: constraints,
            "Gaps": gaps["positive"],
            "Gaps that close at zero, and are free on the side where they start": gaps["initial"],
            "Events": events,
            "Outputs": [
                Line(self._symbol(k), "=", self._short(x)) for k, x in model.outputs.items()
            ],
            "Derived parameters": [
                Line(self._leaf(k), "=", self._short(x)) for k, x in model.derived.items()
            ],
        }

    def _equation(self, left: sp.Expr, right: sp.Expr, label: str) -> Line:
        steps = [self._steps.add(side) for side in (left, right)]
        sides = [self._steps.written_out(step, MAX_TIDIED) for step in steps]
        if sides[0] is not None and sides[1] is not None:
            left, right = self._tidier.equation(*sides)
            if size_of(left) + size_of(right) <= MAX_SHOWN:
                return Line(left, "=", right, label)
        self._long.append(steps[0])
        return Line(steps[0], "=", self._short(steps[1]), label)

    def _short(self, expression: sp.Expr) -> sp.Expr:
        """The expression tidied, or else its step, for the list of common subexpressions."""
        step = self._steps.add(expression)
        whole = self._steps.written_out(step, MAX_TIDIED)
        if whole is not None and size_of(tidied := self._tidier.shortest(whole)) <= MAX_SHOWN:
            return tidied
        self._long.append(step)
        return step

    def _resettable(self, name: str) -> sp.Symbol:
        states = dict(zip(self.model.state_names, self.model.states, strict=True))
        return self._leaf(states[name]) if name in states else self._symbol(name)

    def _leaf(self, variable: sp.Expr) -> sp.Expr:
        if variable in self.dotted:
            return variable
        if not isinstance(variable, sp.Derivative):
            return self._symbol(name_of(variable))
        name = name_of(variable.expr)
        return self._symbol(name, variable.derivative_count) if name in self._moving else sp.S.Zero

    def _rate_of_leaf(self, leaf: sp.Expr) -> sp.Expr:
        name, dots = self.dotted.get(leaf, (None, 0))
        if name in self._moving:
            return self._symbol(name, dots + 1)
        return sp.S.One if name == self.model.time.name else sp.S.Zero

    def _symbol(self, name: str, dots: int = 0) -> sp.Symbol:
        symbol = sp.Symbol(f"{name}_{'d' * dots}ot" if dots else name, real=True)
        self.dotted.setdefault(symbol, (name, int(dots)))
        return symbol

    def _fresh(self, name: str) -> sp.Symbol:
        while name in self._taken or name == self.model.time.name:
            name += "'"
        return self._symbol(name)
