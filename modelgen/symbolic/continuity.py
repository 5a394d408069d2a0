"""Tells from its functions whether an expression can jump."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp

from modelgen.symbolic.expressions import (
    is_function_of_time,
    name_of,
    subexpressions,
    undotted,
    written_out,
)
from modelgen.symbolic.table import TableLookup

_STEPS = (
    *(sp.Piecewise, sp.Heaviside, sp.sign),
    *(sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.atan2, sp.acot),
)
_KINKS = (sp.Abs, sp.Max, sp.Min, TableLookup)  # their derivatives jump


def can_jump(expression: sp.Expr, params: Mapping[Any, Any]) -> bool:
    """The specified inputs among `params` count as written out."""
    given = {name_of(key): value for key, value in params.items() if isinstance(value, sp.Basic)}
    pending, seen = [(expression, False)], set()
    while pending:
        root, is_differentiated = pending.pop()
        for node in subexpressions(root):
            if isinstance(node, _STEPS) or (isinstance(node, TableLookup) and node.order):
                return True
            if is_differentiated and isinstance(node, _KINKS):
                return True
            if is_function_of_time(node):
                use = name_of(undotted(node)), is_differentiated or node.is_Derivative
                if use[0] in given and use not in seen:
                    seen.add(use)
                    pending.append((written_out([given[use[0]]])[0], use[1]))
            elif node.is_Derivative:
                pending.append((node.expr, True))
    return False
