"""A model's drawing, as plain shapes whose numbers are compiled like outputs."""

from __future__ import annotations

from typing import Any

import sympy as sp

from modelgen.model.base import Model


def flatten_scene(model: Model) -> tuple[list[dict[str, Any]], list[sp.Expr]]:
    """The shapes as JSON, and the expressions that they refer to by index."""
    return [], []
