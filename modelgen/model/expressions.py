"""Turning what users type into SymPy expressions, and looking inside those without recursion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from modelgen.errors import ModelError

t = sp.Symbol("t")


def coordinates(names: str | Iterable[str]) -> Any:
    """Functions of `t`, named as `sympy.symbols` names them: one name gives one."""
    functions = sp.symbols(names, cls=sp.Function)
    if isinstance(functions, (tuple, list)):
        return tuple(function(t) for function in functions)
    return functions(t)


def entries(value: Any) -> list[Any]:
    """The scalars in a scalar, sequence, array or Matrix, in row order."""
    if isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase):
        value = value.as_explicit()
    if isinstance(value, (sp.MatrixBase, sp.NDimArray, np.ndarray)):
        value = value.tolist()
    if isinstance(value, (list, tuple, sp.Tuple, Iterator)):
        return [entry for item in value for entry in entries(item)]
    return [value]


def as_expression(value: Any, what: str) -> sp.Expr:
    """One scalar expression. Text is refused, since parsing it would run it."""
    found = entries(value)
    if len(found) != 1:
        raise ModelError(f"{what} must be one expression, but has {len(found)} entries.")
    try:
        expression = sp.sympify(found[0], strict=True)
    except sp.SympifyError:
        expression = None
    if not isinstance(expression, sp.Expr):
        raise ModelError(
            f"{what} must be a number or a SymPy expression, not {type(found[0]).__name__}."
        )
    return expression


def as_condition(value: Any, what: str) -> Boolean | None:
    """A SymPy condition, or None."""
    if value is None:
        return None
    if isinstance(value, (bool, np.bool_)):
        return sp.true if value else sp.false
    if not isinstance(value, Boolean) or isinstance(value, sp.Symbol):
        raise ModelError(f"{what} must be a SymPy condition, such as (x > 0) & (x < 1).")
    return value


def is_variable(expression: Any) -> bool:
    """Whether this is a symbol, a function `x(t)` of one symbol, or a derivative of one."""
    if isinstance(expression, sp.Derivative):
        expression = expression.expr
        return isinstance(expression, AppliedUndef) and is_variable(expression)
    if isinstance(expression, AppliedUndef):
        return len(expression.args) == 1 and isinstance(expression.args[0], sp.Symbol)
    return isinstance(expression, sp.Symbol)


def subexpressions(*roots: sp.Basic) -> Iterator[sp.Basic]:
    """Each distinct object under the roots once, operands first. Variables are leaves."""
    seen: dict[int, sp.Basic] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif id(node) not in seen:
            seen[id(node)] = node  # holding the object keeps its id from being reused
            stack.append((node, True))
            if not is_variable(node):
                stack.extend((operand, False) for operand in reversed(node.args))


def variables_in(*roots: sp.Basic) -> set[sp.Expr]:
    """The symbols, functions of time and their derivatives that the roots mention."""
    nodes = list(subexpressions(*roots))
    for node in nodes:
        if isinstance(node, (sp.Integral, sp.Sum, sp.Product, sp.Limit)):
            raise ModelError(
                f"{type(node).__name__} is not supported. Evaluate it with .doit(); or, for an "
                "integral over time, add a state to odes."
            )
    return {node for node in nodes if is_variable(node)}


def name_of(variable: Any) -> str:
    """`x` for a symbol or `x(t)`, `x_dot` and `x_ddot` for its derivatives; text as it is."""
    if isinstance(variable, str):
        return variable
    if not is_variable(variable):
        raise ModelError(
            f"A {type(variable).__name__} cannot name a state or parameter. "
            "Use its symbol, its function of time, or its name as text."
        )
    if isinstance(variable, sp.Derivative):
        return f"{name_of(variable.expr)}_{'d' * int(variable.derivative_count)}ot"
    return str(variable.name)


def components(value: Any, what: str) -> list[sp.Expr]:
    """The real rows of a scalar, a vector, or a complex expression (real part first)."""
    rows: list[sp.Expr] = []
    for entry in entries(value):
        if isinstance(entry, sp.Equality):
            entry = entry.lhs - entry.rhs
        if hasattr(entry, "to_matrix"):
            rows += [row for row in _vector_components(entry, what) if row != 0]
            continue
        expression = as_expression(entry, what)
        if any(node is sp.I for node in subexpressions(expression)):
            rows += _real_and_imaginary(expression)
        else:
            rows.append(expression)
    return rows


def _vector_components(vector: Any, what: str) -> list[sp.Expr]:
    frames = [frame for _, frame in getattr(vector, "args", ()) if hasattr(frame, "dcm")]
    if not frames:
        raise ModelError(f"{what} is a vector with no frame. Pass its components as a Matrix.")
    # The first frame to be made is the ground in all usual code.
    return list(vector.to_matrix(min(frames, key=lambda frame: frame.index)))


def _real_and_imaginary(expression: sp.Expr) -> list[sp.Expr]:
    real = {variable: sp.Dummy(real=True) for variable in variables_in(expression)}
    back = {dummy: variable for variable, dummy in real.items()}
    return [part.xreplace(back) for part in expression.xreplace(real).as_real_imag()]
