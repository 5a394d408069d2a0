"""A model's equations: for people to read, and as SymPy objects."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.equations.latex import as_latex
from modelgen.equations.sheet import impact_sheet, model_sheet
from modelgen.equations.solving import Point, solved_loops, solved_motion
from modelgen.equations.text import as_text
from modelgen.errors import ModelError
from modelgen.symbolic.expressions import entries, subexpressions

if TYPE_CHECKING:
    from modelgen.model.base import Model

# Past these a notebook would wait for seconds, on us or on the browser's typesetting.
MAX_NOTEBOOK_CHARACTERS = 30_000
_MAX_NOTEBOOK_NODES = 1_500
_MAX_NOTEBOOK_LINES = 100
_NOTEBOOK_BUDGET = 3_000


def describe(model: Model, latex: bool = False, impact: str | None = None) -> str:
    """The model's laws in dot notation; or, given the name of a contact, that of its `impact`."""
    laws = model.formulation(model)
    if impact is None:
        sheet = model_sheet(laws)
    else:
        sheet = impact_sheet(laws, model.find_contact(impact))
    return (as_latex if latex else as_text)(sheet, laws)


def as_sympy(model: Model, solved: bool, order: int, point: Callable[[], Point]) -> list[sp.Eq]:
    """`Model.equations`. `point` gives an ordinary one on the constraints, if that is needed."""
    if isinstance(order, bool) or not isinstance(order, Integral) or order not in (0, 1, 2):
        raise ModelError(
            f"order must be 0 for positions, 1 for velocities or 2 for accelerations, not "
            f"{order!r:.40}."
        )
    if order and not model.constraints:
        raise ModelError(
            f"order={order} differentiates loops, constraints and drivers, and the model "
            f"{model.name!r} has none. Ask for equations() without it."
        )
    laws = model.formulation(model)
    if solved and model.kind.is_kinematic:
        return laws.as_equations(solved_loops(laws, order or 2, point()))
    motion = solved_motion(laws, point()) if solved else laws.motion()
    return laws.as_equations([*motion, *laws.constraints(order), *laws.invariants(), *laws.odes()])


def for_notebook(model: Model) -> str | None:
    """LaTeX to display, or None where the model's plain `repr` serves better."""
    if _is_large(model):
        return None
    laws = model.formulation(model, _NOTEBOOK_BUDGET)
    try:
        latex = as_latex(model_sheet(laws), laws)
    except ModelError:
        return None
    return f"$${latex}$$" if len(latex) <= MAX_NOTEBOOK_CHARACTERS else None


def _is_large(model: Model) -> bool:
    if len(model.states) + len(model.contacts) + len(model.events) > _MAX_NOTEBOOK_LINES:
        return True
    laws = entries([getattr(model, name, ()) for name in ("L", "H", "forces", "mass", "forcing")])
    laws += [*model.odes.values(), *model.outputs.values()]
    laws += [row.expression for row in model.constraints] + [x.gap for x in model.contacts]
    return any(True for _ in islice(subexpressions(*laws), _MAX_NOTEBOOK_NODES, None))
