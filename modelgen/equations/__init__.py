"""A model's equations, for people to read."""

from __future__ import annotations

from modelgen.equations.printing import as_latex, as_text
from modelgen.equations.sheet import Sheet
from modelgen.errors import ModelError
from modelgen.model.base import Model

__all__ = ["describe", "for_notebook"]

MAX_NOTEBOOK_CHARACTERS = 30_000  # a browser takes many seconds to typeset more


def describe(model: Model, latex: bool = False) -> str:
    """The Lagrangian, the equations of motion, the constraints and the gaps, in dot notation."""
    sheet = Sheet(model)
    return as_latex(sheet) if latex else as_text(sheet)


def for_notebook(model: Model) -> str | None:
    """LaTeX to display, or None where the model's plain `repr` serves better."""
    try:
        latex = describe(model, latex=True)
    except ModelError:
        return None
    return f"$${latex}$$" if len(latex) <= MAX_NOTEBOOK_CHARACTERS else None
