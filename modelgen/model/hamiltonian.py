"""A model given by its Hamiltonian."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp

from modelgen.description import Kind
from modelgen.equations.formulations import HamiltonsEquations
from modelgen.errors import ModelError
from modelgen.model.base import Model
from modelgen.model.events import Contacts, as_contacts
from modelgen.model.keywords import as_forces, as_rates, refuse_feedback
from modelgen.symbolic.expressions import as_expression, entries, is_variable, name_of
from modelgen.typing import Expressions, Scalar, Scalars


class Hamiltonian(Model):
    """`q' = ∂H/∂p` and `p' = -∂H/∂q + forces`. The states are `q`, `p`, then `odes`.

    These are Kane's equations with the momenta as speeds, which is how they take contacts.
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
            kinematics=tuple(_slope(H, momentum) for momentum in p),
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


def _variables(given: Any, what: str) -> tuple[sp.Expr, ...]:
    found = tuple(entries(given))
    if not found or not all(is_variable(x) and not x.is_Derivative for x in found):
        raise ModelError(
            f"{what} must list symbols or functions of time, as mg.coordinates makes them."
        )
    return found


def _slope(H: sp.Expr, momentum: sp.Expr) -> sp.Expr:
    """Left for the backends to evaluate. SymPy's constructor would walk every shared subtree."""
    if is_variable(H):
        return H.diff(momentum)
    return sp.Expr.__new__(sp.Derivative, H, sp.Tuple(momentum, 1))
