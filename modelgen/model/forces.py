"""The forces that a model names, in terms of its multipliers, and where they may be used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.geometry import nested_product, nested_sum
from modelgen.quantities import ContactForces, alternatives, driver_force
from modelgen.symbolic.expressions import name_of
from modelgen.symbolic.forces import Multiplier, NamedForce, forces_in

if TYPE_CHECKING:
    from modelgen.model.base import Model


def joint_forces(model: Model) -> dict[str, sp.Expr]:
    """The components of what the named joints exert."""
    terms: dict[str, list[sp.Expr]] = {}
    for index, row in enumerate(() if model.kind.is_kinematic else model.constraints):
        for name, weight in row.shares:
            term = nested_product(weight, Multiplier.of("constraint", index))
            terms.setdefault(name, []).append(term)
    return {name: nested_sum(*each) for name, each in terms.items()}


def constraint_forces(model: Model) -> dict[str, sp.Expr]:
    """Those of the drivers, the named constraints and the joints."""
    if model.kind.is_kinematic:
        return {}
    rows = [(row, Multiplier.of("constraint", i)) for i, row in enumerate(model.constraints)]
    found = {driver_force(name_of(row.driven)): x for row, x in rows if row.driven is not None}
    return found | {row.name: x for row, x in rows if row.name} | joint_forces(model)


def force_names(model: Model) -> Iterator[str]:
    yield from constraint_forces(model)
    yield from ContactForces([str(contact.name) for contact in model.contacts])


def in_multipliers(model: Model, expressions: Iterable[sp.Basic]) -> dict[NamedForce, sp.Expr]:
    """What each `mg.force` in these expressions stands for."""
    if not (used := forces_in(*expressions)):
        return {}
    held = constraint_forces(model)
    of_contacts = ContactForces([str(contact.name) for contact in model.contacts])
    for name in (x.name for x in used if x.name not in held and x.name not in of_contacts):
        if model.kind.is_kinematic:
            raise ModelError(
                f"A Linkage has no masses, and so no force {name!r}. Use an mg.Lagrangian."
            )
        choices = alternatives(name, list(force_names(model)))
        raise ModelError(f"The model has no force {name!r}. {choices}")
    return {
        x: held[x.name] if x.name in held else Multiplier.of(*of_contacts[x.name]) for x in used
    }


def refuse_forces(laws: Iterable[sp.Basic]) -> None:
    for symbol in forces_in(*laws):
        raise ModelError(
            f"mg.force({symbol.name!r}) is in the laws of motion or the start, from which it is "
            "solved for. Use it only in outputs, in the scene, and in an event's expression, "
            "`when` or reset. For friction, give a contact friction=."
        )
