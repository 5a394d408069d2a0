"""The equations of motion of any model: `q' = k`, `M a = F + Gᵀλ`, `G a = b` and `z' = f`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from modelgen.errors import ModelError, SimulationError
from modelgen.model.base import Model
from modelgen.model.kinds import Hamiltonian, Kane, Lagrangian
from modelgen.reference.functions import denominators_in, switches_in
from modelgen.reference.linear import Inertia, Rank
from modelgen.reference.symbols import Numeric, Symbols, jacobian
from modelgen.symbolic.expressions import entries
from modelgen.typing import Array

CANCELLED = 1e-14  # of the size of its terms: a sum this small is zero


class Instant(NamedTuple):
    t: float
    y: Array
    p: Array


def finite(values: Array, labels: Sequence[str], t: float) -> Array:
    """The values, unless one is NaN or infinite. There is a label for each row."""
    if np.isfinite(values).all():
        return values
    where = tuple(np.argwhere(~np.isfinite(values))[0])
    raise SimulationError(
        f"At t = {t:.12g}, {labels[where[0]]} is {values[where]}, not a finite real number. Look "
        "for a division by zero, or a root, power or logarithm of a negative number."
    )


class Motion:
    """Derives the equations with SymPy, and evaluates them with NumPy."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.symbols = s = Symbols(model)
        self.q, self.v = slice(0, len(s.q)), slice(len(s.q), len(s.q) + len(s.v))
        self._z = slice(self.v.stop, None)
        self._speed_names = model.force_names
        self._odes = self._explicit_odes()

        self.constraints = self._without_identities([row.expression for row in model.constraints])
        self.holonomic = np.array([not row.has(*s.v) for row in self.constraints], dtype=bool)
        self.velocity_rows = [
            self._explicit(s.rate(row)) if holonomic else row
            for row, holonomic in zip(self.constraints, self.holonomic, strict=True)
        ]
        self._G = jacobian(self.velocity_rows, s.v)
        self._b = [-self._explicit(s.rate(row, accelerating=False)) for row in self.velocity_rows]
        self._M, self._F = self._dynamics()
        self._check_form()

        resting = dict.fromkeys(s.a, sp.S.Zero)
        odes = [rate.xreplace(resting) for rate in self._odes]
        parts = [self._M, self._F, self._G, self._b, s.kinematics, odes]
        self._terms = s.numeric([term for part in parts for term in part])
        self._parts = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, parts)]))]
        self._labels = self._term_labels()
        self._late_odes = s.numeric(self._odes, s.a) if s.has_rates(self._odes) else None
        self._find_switches([term for part in parts for term in part])

    def inertia(self, t: float, y: Array, p: Array, rank: Rank | None = None) -> Inertia:
        return self._evaluate(t, y, p, rank)[0]

    @cached_property
    def row_velocities(self) -> Numeric:
        """Of the constraints, which hold them at zero."""
        return self.function(self.velocity_rows)

    def rates(self, t: float, y: Array, p: Array, rank: Rank | None = None) -> Array:
        return self._solve(t, y, p, rank)[0]

    def lacking_forces(self, t: float, y: Array, p: Array, a: Array) -> Array:
        inertia, F, *_ = self._evaluate(t, y, p, None)
        return inertia.M @ a - F

    def rates_and_multipliers(
        self, t: float, y: Array, p: Array, rank: Rank | None
    ) -> tuple[Array, Array]:
        rates, inertia, F = self._solve(t, y, p, rank)
        return rates, inertia.multipliers(rates[self.v], F)

    def slopes(self, t: float, y: Array, p: Array, rank: Rank | None = None) -> Array:
        """Of the rates and then the multipliers: it differentiates their equations implicitly."""
        rates, inertia, F = self._solve(t, y, p, rank)
        a = rates[self.v]
        partials = self._partials(t, y, p, a, inertia.multipliers(a, F))
        finite(partials, ["the Jacobian"] * len(partials), t)
        table = partials.reshape(-1, len(y) + len(a))
        J, by_a = table[: len(y), : len(y)].copy(), table[: len(y), len(y) :]
        J[self.v] = inertia.solve(J[self.v], table[len(y) :, : len(y)])
        J[self._z] += by_a[self._z] @ J[self.v]
        return np.vstack([J, inertia.multipliers(J[self.v], table[self.v, : len(y)])])

    def function(self, expressions: Sequence[sp.Basic]) -> Numeric:
        """A function of `(t, y, p)`, for converted expressions that may hold rates or forces."""
        if not self.symbols.has_rates(expressions):
            return self.symbols.numeric(expressions)
        inner = self.symbols.numeric(expressions, self.symbols.rates, self.symbols.multipliers)

        def evaluate(t: Any, y: Array, p: Array) -> Array:
            if y.ndim == 1:
                return inner(t, y, p, *self.rates_and_multipliers(t, y, p, None))
            return np.column_stack([evaluate(*point) for point in zip(t, y.T, p.T, strict=True)])

        return evaluate

    @cached_property
    def energy(self) -> sp.Expr:
        if isinstance(self.model, Hamiltonian):
            return self.symbols.convert(self.model.H)
        pairs = zip(self.symbols.v, self.momenta, strict=True)
        return sp.Add(*(v * momentum for v, momentum in pairs)) - self._L

    def _without_identities(self, typed: Sequence[sp.Expr]) -> list[sp.Expr]:
        """With 0 for rows whose terms cancel everywhere. Their rounding is no direction."""
        s = self.symbols
        rows = s.converted(typed)
        sums = [x for x in rows if x.is_Add and not switches_in([x]) and not s.has_rates([x])]
        if not sums:
            return rows
        t, *others = np.random.default_rng(0).uniform(0.2, 1, (1 + len(s.y) + len(s.p), 4))
        y, p = np.vsplit(np.array(others), [len(s.y)])
        values = s.numeric([term for row in sums for term in row.args])(t, y, p)
        by_row = np.vsplit(values, np.cumsum([len(row.args) for row in sums])[:-1])
        zeros = [
            row
            for row, terms in zip(sums, by_row, strict=True)
            if (np.abs(terms.sum(axis=0)) < CANCELLED * np.abs(terms).sum(axis=0)).all()
        ]
        return [sp.S.Zero if row in zeros else row for row in rows]

    def _find_switches(self, terms: Sequence[sp.Expr]) -> None:
        """`corners` are where the energy may jump, and `kinks` where the constraints may."""
        s = self.symbols

        def moving(expressions: Sequence[sp.Expr]) -> list[sp.Expr]:
            return [x for x in switches_in(expressions) if x.has(s.t, *s.y)]

        in_energy = moving([self.function_of_corners])
        self.corners = [x for x in in_energy if not x.has(*s.v)]
        self.momentum_switches = [x for x in moving(self.momenta) if x.has(*s.v)]
        self.kinks = moving([*self.constraints, *self.velocity_rows])
        found = [*self.corners, *self.momentum_switches, *self.kinks, *moving(terms)]
        found += [x for x in denominators_in(terms) if x.has(s.t, *s.y)]
        self.switches = list(dict.fromkeys(found))

    def _dynamics(self) -> tuple[list[sp.Expr], list[sp.Expr]]:
        s, model = self.symbols, self.model
        self.function_of_corners = sp.S.Zero  # L, H, or Kane's kinetic energy
        self.momenta: list[sp.Expr] = []  # where they follow from the speeds
        if isinstance(model, Hamiltonian):
            H = self.function_of_corners = s.convert(model.H)
            F = [s.convert(force) - H.diff(q) for force, q in zip(model.forces, s.q, strict=True)]
            # Impulses act along slopes by p, so the equations take the same factor as those.
            weight = sp.hessian(H, s.v) if model.has_impulses else sp.eye(len(s.v))
            M, F = list(weight), list(weight * sp.Matrix(F))
        elif isinstance(model, Kane):
            M, F = s.converted(entries(model.mass)), s.converted(model.forcing)
            if model.kinetic_energy is not None:
                self.function_of_corners = s.convert(model.kinetic_energy)
                self.momenta = jacobian([self.function_of_corners], s.v)
        elif isinstance(model, Lagrangian):
            self._L = self.function_of_corners = s.convert(model.L)
            self.momenta = [self._L.diff(v) for v in s.v]
            M = jacobian(self.momenta, s.v)
            F = [
                s.convert(force) + pull - s.rate(momentum, accelerating=False)
                for force, pull, momentum in zip(
                    model.forces, self._pulls(), self.momenta, strict=True
                )
            ]
        else:  # a linkage's constraints leave no freedom, so any masses will do
            M, F = list(sp.eye(len(s.v))), [sp.S.Zero] * len(s.v)
        F = [self._explicit(force) for force in F]
        if s.has_rates(F):  # a force in the accelerations is added mass
            M = [mass - added for mass, added in zip(M, jacobian(F, s.a), strict=True)]
            F = [force.xreplace(dict.fromkeys(s.a, sp.S.Zero)) for force in F]
        return M, F

    def _pulls(self) -> list[sp.Expr]:
        """The change of L by a virtual step along each speed: Poincaré's form of ∂L/∂q."""
        s = self.symbols
        pairs = [(self._L.diff(q), rate) for q, rate in zip(s.q, s.kinematics, strict=True)]
        pulls = {
            v: sp.Add(*(slope * rate.diff(v) for slope, rate in pairs if rate.has(v))) for v in s.v
        }
        for attitude in self.model.attitudes:
            omega = sp.Matrix(s.converted(attitude.omega))
            turning = sp.Matrix(jacobian([self._L], list(omega))).cross(omega)
            pulls |= {v: pulls[v] + torque for v, torque in zip(omega, turning, strict=True)}
        return list(pulls.values())

    def _explicit_odes(self) -> list[sp.Expr]:
        self._odes = self.symbols.converted(self.model.odes.values())
        for _ in range(len(self._odes) + 1):
            if not any(rate.has(*self.symbols.rates[self._z]) for rate in self._odes):
                return self._odes
            self._odes = [self._explicit(rate) for rate in self._odes]
        raise ModelError("The rates of the ODEs are defined by each other. Solve for them first.")

    def _explicit(self, expression: sp.Expr) -> sp.Expr:
        """With the rates of the first-order states written out."""
        return expression.xreplace(dict(zip(self.symbols.rates[self._z], self._odes, strict=True)))

    def _check_form(self) -> None:
        s, count = self.symbols, len(self.symbols.v)
        for index, row in enumerate(self.model.constraints):
            if any(slope.has(*s.v) for slope in self._G[index * count : (index + 1) * count]):
                raise ModelError(f"{row.label} is not linear in the velocities. Rewrite it so.")
        if s.has_rates([*self._M, *self._b]):
            raise ModelError("The forces must be linear in the accelerations. Rewrite them so.")
        for index, name in enumerate(self._speed_names):
            if all(entry == 0 for entry in self._M[index::count] + self._G[index::count]):
                raise ModelError(
                    f"Coordinate {name!r} has no mass. Give it kinetic energy, a constraint or a "
                    "driver, or make it a first-order state with odes=."
                )

    def _term_labels(self) -> list[str]:
        names, speeds = self.model.state_names, self._speed_names
        rows = [row.label for row in self.model.constraints]
        return [
            *(f"the inertia of {name!r}" for name in speeds for _ in speeds),
            *(f"the force on {name!r}" for name in speeds),
            *(f"the slope of {row}" for row in rows for _ in speeds),
            *(f"the curvature of {row}" for row in rows),
            *(f"the rate of {name!r}" for name in names[self.q] + names[self._z]),
        ]

    def _evaluate(
        self, t: float, y: Array, p: Array, rank: Rank | None
    ) -> tuple[Inertia, Array, Array, Array, Array]:
        terms = finite(self._terms(t, y, p), self._labels, t)
        M, F, G, b, kinematics, odes = (terms[part] for part in self._parts)
        M, G = M.reshape(len(F), len(F)), G.reshape(len(b), len(F))
        return Inertia(M, G, rank, self._speed_names), F, b, kinematics, odes

    def _solve(
        self, t: float, y: Array, p: Array, rank: Rank | None
    ) -> tuple[Array, Inertia, Array]:
        inertia, F, b, kinematics, odes = self._evaluate(t, y, p, rank)
        a = inertia.solve(F, b)
        if self._late_odes:
            odes = finite(self._late_odes(t, y, p, a), self._labels[self._parts[-1]], t)
        return np.concatenate([kinematics, a, odes]), inertia, F

    @cached_property
    def _partials(self) -> Numeric:
        s = self.symbols
        multipliers = s.multipliers
        a, count = sp.Matrix(len(s.a), 1, s.a), len(s.a)
        M, G = sp.Matrix(count, count, self._M), sp.Matrix(len(self._b), count, self._G)
        reaction = G.T * sp.Matrix(len(multipliers), 1, multipliers)
        forces = sp.Matrix(count, 1, self._F) + reaction - M * a
        rows = [*s.kinematics, *forces, *self._odes, *(sp.Matrix(G.rows, 1, self._b) - G * a)]
        return s.numeric(jacobian(rows, [*s.y, *s.a]), s.a, multipliers)
