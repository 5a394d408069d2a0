"""The kinds of model: Lagrangian, ODE, Linkage, Hamiltonian, and Kane's equations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp

from modelgen.description import Kind
from modelgen.equations.formulations import HamiltonsEquations, KanesEquations, LagrangesEquations
from modelgen.equations.legendre import legendre_transform
from modelgen.errors import ModelError
from modelgen.mechanics.loads import Load
from modelgen.model.base import Constraint, Model
from modelgen.model.events import Contacts, as_contacts
from modelgen.model.invariants import kept_constraints
from modelgen.model.keywords import (
    Constraints,
    as_constraints,
    as_coordinates,
    as_drivers,
    as_forces,
    as_rates,
    refuse_feedback,
    set_coordinates,
)
from modelgen.symbolic.assumptions import carried_by
from modelgen.symbolic.expressions import as_expression, entries, is_variable, name_of, written_out
from modelgen.symbolic.rates import unevaluated_derivative
from modelgen.typing import Expressions, Scalar, Scalars


class Lagrangian(Model):
    """A mechanical system given by its Lagrangian `L` in the coordinates `q`.

    Args:
        L: The kinetic energy less the potential, in `q`, its rates, the parameters and time.
        q: The coordinates, as `mg.coordinates` makes them, or a free frame's `q`.
        forces: Generalised forces, as `{coordinate: force}` or one for each coordinate.
        contacts: `mg.Contact`, or what `mg.between`, `mg.inside` and `mg.on_ground` give.
        constraints: `mg.Joint`, or expressions that stay zero. In a dict, their forces have names.
        drivers: `{coordinate: its value in time}`.
        odes: `{state: rate}` for further states of the first order.
        loads: `mg.Force` and `mg.Torque`, which add to `forces`.
        **common: The keywords of `mg.Model`: `params`, `initial`, `guess`, `events`, `outputs`,
            `scene`, `units`, `name` and `description`.
    """

    kind = Kind(
        has_energy=True, has_mass_matrix=True, has_inverse_dynamics=True, takes_impulses=True
    )
    formulation = LagrangesEquations
    L: sp.Expr
    forces: tuple[sp.Expr, ...]  # along each speed, with the loads

    def __init__(
        self,
        L: Scalar,
        q: Scalars,
        *,
        forces: Expressions | None = None,
        contacts: Contacts | None = None,
        constraints: Constraints | None = None,
        drivers: Mapping[Any, Scalar] | None = None,
        odes: Mapping[Any, Scalar] | None = None,
        loads: Load | Iterable[Load] | None = None,
        **common: Any,
    ) -> None:
        q = set_coordinates(self, q)
        self._set(
            assumptions=tuple(carried_by(L)),
            L=as_expression(L, "The Lagrangian"),
            forces=as_forces(self, forces, loads),
            contacts=as_contacts(contacts),
            constraints=as_constraints(constraints, "constraint") + as_drivers(drivers, q),
            odes=as_rates(odes, "odes"),
        )
        self._finish([*q, *self.u, *self.odes], [self.L, *self.forces], **common)
        refuse_feedback(self, [self.L, *(row.expression for row in self.constraints)])

    def hamiltonian(self) -> Hamiltonian:
        made = Hamiltonian(**legendre_transform(self))
        made._set(assumptions=self.assumptions)  # H no longer shows those of the frames
        made._set(assumptions=tuple(dict.fromkeys(made._all_assumptions())))
        return made


class ODE(Model):
    """A system of first-order differential equations.

    Args:
        rates: `{state: rate}`. A state is a symbol or a function of time.
        **common: The keywords of `mg.Model`: `params`, `initial`, `guess`, `events`, `outputs`,
            `scene`, `units`, `name` and `description`.
    """

    def __init__(self, rates: Mapping[Any, Scalar], **common: Any) -> None:
        self._set(odes=as_rates(rates, "The rates of an ODE"))
        if not self.odes:
            raise ModelError("An ODE needs at least one state: ODE({x: dx_dt}).")
        self._finish(list(self.odes), [], **common)


class Linkage(Model):
    """Kinematics without masses: the `loops` stay zero while the `drivers` move.

    Args:
        loops: `mg.Joint`, or expressions in the coordinates. A complex one counts as two.
        q: The coordinates, as `mg.coordinates` makes them.
        drivers: `{coordinate: its value in time}`, one for each degree of freedom.
        **common: The keywords of `mg.Model`: `params`, `initial`, `guess`, `events`, `outputs`,
            `scene`, `units`, `name` and `description`.
    """

    kind = Kind(is_kinematic=True)

    def __init__(
        self,
        loops: Constraints,
        q: Scalars,
        *,
        drivers: Mapping[Any, Scalar] | None = None,
        **common: Any,
    ) -> None:
        q = set_coordinates(self, q)
        closures, driven = as_constraints(loops, "loop"), as_drivers(drivers, q)
        if len(closures) + len(driven) < (freedom := len(self.u)):
            raise ModelError(
                f"The linkage has {freedom} coordinates, but only {len(closures)} loop equations "
                f"and {len(driven)} drivers. Add {freedom - len(closures) - len(driven)} more, as "
                "drivers or loops (a planar loop counts as two)."
            )
        unnamed = tuple(Constraint(x.expression, x.label, assumed=x.assumed) for x in closures)
        self._set(constraints=unnamed + driven)
        self._finish([*q, *self.u], [], **common)


class Hamiltonian(Model):
    """`q' = ∂H/∂p` and `p' = -∂H/∂q + forces`. The states are `q`, `p`, then `odes`.

    These are Kane's equations with the momenta as speeds, which is how they take contacts.

    Args:
        H: The Hamiltonian, in `q`, `p`, the parameters and time.
        q: The coordinates, as symbols or functions of time.
        p: The momenta, one for each coordinate.
        forces: Generalised forces, as `{coordinate: force}` or one for each coordinate.
        contacts: `mg.Contact`, or what `mg.between`, `mg.inside` and `mg.on_ground` give.
        odes: `{state: rate}` for further states of the first order.
        **common: The keywords of `mg.Model`: `params`, `initial`, `guess`, `events`, `outputs`,
            `scene`, `units`, `name` and `description`.
    """

    kind = Kind(has_energy=True, takes_impulses=True)
    formulation = HamiltonsEquations
    H: sp.Expr
    p: tuple[sp.Expr, ...]
    forces: tuple[sp.Expr, ...]

    def __init__(
        self,
        H: Scalar,
        q: Scalars,
        p: Scalars,
        *,
        forces: Expressions | None = None,
        contacts: Contacts | None = None,
        odes: Mapping[Any, Scalar] | None = None,
        **common: Any,
    ) -> None:
        H, q, p = as_expression(H, "The Hamiltonian"), _variables(q, "q"), _variables(p, "p")
        if len(q) != len(p):
            raise ModelError(
                f"q has {len(q)} coordinates, but p has {len(p)} momenta. Give one for each."
            )
        if given := {"constraints", "drivers"} & common.keys():
            raise ModelError(f"A Hamiltonian takes no {given.pop()}. Use an mg.Lagrangian.")
        self._set(
            H=H,
            q=q,
            p=p,
            u=p,
            kinematics=tuple(unevaluated_derivative(H, momentum) for momentum in p),
            force_names=tuple(map(name_of, q)),
            contacts=as_contacts(contacts),
            odes=as_rates(odes, "odes"),
        )
        self._set(forces=as_forces(self, forces, None))
        self._finish([*q, *p, *self.odes], [H, *self.forces], **common)
        refuse_feedback(self, [H])

    def hamiltonian(self) -> Hamiltonian:
        return self

    def mass_matrix(self) -> sp.Matrix:
        raise ModelError(
            "A Hamiltonian has no mass matrix of its own. Invert sympy.hessian(model.H, model.p), "
            "or use an mg.Lagrangian."
        )

    @property
    def has_impulses(self) -> bool:
        return bool(self.contacts or any(event.impact for event in self.events))


class Kane(Model):
    """Kane's equations, made by `from_sympy`: `q' = kinematics` and `mass u' = forcing`.

    The states are `q`, `u`, then `odes`.

    Args:
        q: The coordinates.
        u: The speeds.
        kinematics: The rate of each coordinate, in the speeds.
        mass: The mass matrix, with a row for each speed.
        forcing: The right-hand side, with an entry for each speed.
        kinetic_energy: In `q`, `u` and time. It plays the Lagrangian's part at corners, and is
            None unless it can jump.
        constraints: Expressions in `q`, or linear in `u`, that stay zero. They add their forces,
            unless the kinematics keep them already.
        contacts: `mg.Contact`, or what `mg.between`, `mg.inside` and `mg.on_ground` give.
        odes: `{state: rate}` for further states of the first order.
        **common: The keywords of `mg.Model`: `params`, `initial`, `guess`, `events`, `outputs`,
            `scene`, `units`, `name` and `description`.
    """

    kind = Kind(has_inverse_dynamics=True, takes_impulses=True, is_symmetric=False)
    formulation = KanesEquations
    mass: tuple[tuple[sp.Expr, ...], ...]
    forcing: tuple[sp.Expr, ...]
    kinetic_energy: sp.Expr | None = None

    def __init__(
        self,
        q: Sequence[sp.Expr],
        u: Sequence[sp.Expr],
        *,
        kinematics: Sequence[sp.Expr],
        mass: Sequence[Sequence[sp.Expr]],
        forcing: Sequence[sp.Expr],
        kinetic_energy: sp.Expr | None = None,
        constraints: Constraints | None = None,
        contacts: Contacts | None = None,
        odes: Mapping[Any, Scalar] | None = None,
        **common: Any,
    ) -> None:
        equations = written_out([sp.S(x) for x in [*kinematics, *entries(mass), *forcing]])
        parts = iter(equations)
        self._set(
            q=as_coordinates(q),
            u=as_coordinates(u),
            kinematics=tuple(next(parts) for _ in kinematics),
            mass=tuple(tuple(next(parts) for _ in row) for row in mass),
            forcing=tuple(parts),
            constraints=as_constraints(constraints, "constraint"),
            contacts=as_contacts(contacts),
            odes=as_rates(odes, "odes"),
        )
        energy = []
        if kinetic_energy is not None:
            energy = [as_expression(kinetic_energy, "The kinetic energy")]
            self._set(kinetic_energy=energy[0])
        self._finish([*self.q, *self.u, *self.odes], [*equations, *energy], **common)
        refuse_feedback(self, [*energy, *(row.expression for row in self.constraints)])
        kept = kept_constraints(self, self.kinematics)
        self._set(invariants=kept, constraints=tuple(x for x in self.constraints if x not in kept))


def _variables(given: Any, what: str) -> tuple[sp.Expr, ...]:
    found = tuple(entries(given))
    if not found or not all(is_variable(x) and not x.is_Derivative for x in found):
        raise ModelError(
            f"{what} must list symbols or functions of time, as mg.coordinates makes them."
        )
    return found
