"""A model's equations as SymPy objects, in the user's own symbols and functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import sympy as sp

from modelgen.equations.mechanics import Line
from modelgen.equations.notation import Notation
from modelgen.errors import ModelError

if TYPE_CHECKING:
    from modelgen.model.base import Model


def equations(model: Model) -> list[sp.Eq]:
    notation = Notation(model)
    laws = model.formulation(notation)
    return _as_sympy(
        notation, [*laws.motion(), *laws.constraints(), *laws.invariants(), *laws.odes()]
    )


def momenta(model: Model) -> sp.Matrix:
    notation = _with_masses(model, "momenta")
    return sp.Matrix(
        notation.as_typed([notation.short(p) for p in model.formulation(notation).momenta])
    )


def mass_matrix(model: Model) -> sp.Matrix:
    notation = _with_masses(model, "mass matrix")
    rows = model.formulation(notation).mass_matrix()
    filled = list(dict.fromkeys(x for row in rows for x in row.values()))
    typed = dict(zip(filled, notation.as_typed(list(map(notation.short, filled))), strict=True))
    cells = {(i, j): typed[x] for i, row in enumerate(rows) for j, x in row.items()}
    return sp.Matrix(sp.SparseMatrix(len(rows), len(rows), cells))


def impact_equations(model: Model, contact: Any) -> list[sp.Eq]:
    notation = _with_masses(model, "impacts")
    return _as_sympy(notation, model.formulation(notation).impact(model.find_contact(contact)))


def _with_masses(model: Model, what: str) -> Notation:
    if not model.kind.takes_impulses:
        raise ModelError(
            f"A model of kind {type(model).__name__} has no masses, and so no {what}. Use an "
            "mg.Lagrangian, or ask for equations()."
        )
    return Notation(model)


def _as_sympy(notation: Notation, lines: Iterable[Line]) -> list[sp.Eq]:
    sides = notation.as_typed([side for line in lines for side in (line.left, line.right)])
    return [sp.Eq(a, b, evaluate=False) for a, b in zip(sides[::2], sides[1::2], strict=True)]
