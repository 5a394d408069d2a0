"""A SymPy expression in a run's quantities, parameters and time, at each of its samples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from modelgen.errors import ModelError
from modelgen.quantities import is_name
from modelgen.typing import Array

_VARIABLES = (sp.Symbol, AppliedUndef, sp.Derivative, sp.Indexed, MatrixElement)


def at_samples(expression: sp.Basic, t: Array, value_of: Callable[[Any], Any]) -> Array:
    """`value_of` gives a variable's samples, or its one value."""
    expression = expression.replace(
        lambda node: node.is_Derivative and not is_name(node), lambda node: node.doit()
    )
    times = {each.args[0] for each in expression.atoms(AppliedUndef)} & expression.free_symbols
    stand_ins: dict[sp.Basic, sp.Dummy] = {}
    walk = sp.preorder_traversal(expression)
    for node in walk:
        if isinstance(node, _VARIABLES):
            stand_ins[node] = sp.Dummy()
            walk.skip()
    values = [t if variable in times else value_of(variable) for variable in stand_ins]
    try:
        plain = expression.xreplace(stand_ins)
        function = sp.lambdify(list(stand_ins.values()), plain, ["scipy", "numpy"], cse=True)
        with np.errstate(all="ignore"):
            return np.broadcast_to(function(*map(np.asarray, values)), t.shape) * 1.0
    except (NameError, NotImplementedError, TypeError) as error:
        raise ModelError(
            f"NumPy cannot evaluate {expression!s:.80} ({error}). Write it with elementary "
            "functions."
        ) from None
