"""Turning what users type into SymPy expressions, and looking inside those without recursion."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from modelgen.errors import ModelError
from modelgen.typing import Array

t = sp.Symbol("t")

_MAX_SUMMED = 10_000  # terms of a Sum that is written out
_MAX_ADVISED = 60  # distinct nodes of an expression that a message writes out
_IMAGINARY = 1e-12  # of its real part: a value with less is real
_VARIABLE_TYPES = (sp.Symbol, AppliedUndef, sp.Derivative, sp.Indexed, MatrixElement)
_SHORTHAND_TYPES = (sp.Function, sp.Sum, sp.Product, sp.Subs)
# Between their jumps. SymPy does not know these slopes.
_SLOPES = {sp.floor: 0, sp.ceiling: 0, sp.sign: 0, sp.frac: 1, sp.Mod: 1}


def coordinates(names: str | Iterable[str]) -> Any:
    """Make functions of the time `mg.t`, to use as coordinates or states.

    Args:
        names: As `sympy.symbols` takes them. "x" gives one function, and "x y" a tuple.
    """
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
    if isinstance(value, (list, tuple, range, sp.Tuple, Iterator, ValuesView)):
        return [entry for item in value for entry in entries(item)]
    return [value]


def as_expression(value: Any, what: str, may_be_complex: bool = False) -> sp.Expr:
    """One scalar expression. Text is refused, since parsing it would run it."""
    if hasattr(value, "magnitude") and hasattr(value, "units"):  # SymPy would drop an angle's
        raise ModelError(f"{what} has a unit. Give a plain number, and the unit in units=.")
    found = entries(value)
    if len(found) != 1:
        raise ModelError(f"{what} must be one expression, but has {len(found)} entries.")
    try:
        expression = sp.sympify(found[0], strict=True)
    except sp.SympifyError:
        expression = None
    if isinstance(expression, Relational):
        raise ModelError(
            f"{what} must be an expression, not a comparison. Write {_difference(expression)}, "
            "which is zero where the two sides meet and positive where an inequality holds."
        )
    if not isinstance(expression, sp.Expr):
        raise ModelError(
            f"{what} must be a number or a SymPy expression, not {type(found[0]).__name__}."
        )
    if not expression.args:
        return expression
    [expression] = written_out([expression])
    return expression if may_be_complex or not _has_i(expression) else _without_i(expression)


def _has_i(expression: sp.Basic) -> bool:
    return any(node is sp.I for node in subexpressions(expression))


def _without_i(expression: sp.Expr) -> sp.Expr:
    """Writes the real parts of a complex expression, such as a modulus, in real terms."""
    real = {variable: sp.Dummy(real=True) for variable in variables_in(expression)}
    point = {dummy: sp.Float(0.3 + np.sin(k) ** 2) for k, dummy in enumerate(real.values(), 1)}

    def rule(node: sp.Basic) -> sp.Basic:
        if is_variable(node):
            return real.get(node, node)
        if not (isinstance(node, sp.Expr) and node.args and _has_i(node)):
            return node
        if isinstance(node, (sp.Abs, sp.re, sp.im, sp.arg)):
            x, y = node.args[0].as_real_imag()
            forms = {sp.Abs: sp.sqrt(x**2 + y**2), sp.re: x, sp.im: y, sp.arg: sp.atan2(y, x)}
            return forms[type(node)]
        x, y = node.as_real_imag()
        size, rest = evaluated([x, y], point.__getitem__)
        return x if abs(rest) < _IMAGINARY * abs(size) else x + sp.I * y

    [found] = rewritten([expression], rule)
    back = {dummy: variable for variable, dummy in real.items()}
    return expression if _has_i(found) else found.xreplace(back)


def _difference(comparison: Relational) -> str:
    if len(list(subexpressions(comparison))) > _MAX_ADVISED:
        return "the greater side less the other"
    greater, lesser = (comparison.reversed if "<" in comparison.rel_op else comparison).args
    return str(greater - lesser)


def as_condition(value: Any, what: str) -> Boolean | None:
    """A SymPy condition, or None."""
    if value is None:
        return None
    if isinstance(value, (bool, np.bool_)):
        raise ModelError(
            f"{what} is Python's {value}, as `n == 1` and `n != 1` always are. Write "
            "sympy.Eq(n, 1) or sympy.Ne(n, 1). For a fixed condition, use sympy.true or "
            "sympy.false."
        )
    if not isinstance(value, Boolean) or isinstance(value, sp.Symbol):
        raise ModelError(f"{what} must be a SymPy condition, such as (x > 0) & (x < 1).")
    return written_out([value])[0]


def is_variable(expression: Any) -> bool:
    """Whether this is a symbol, an array's element `K[0]`, `x(t)`, or a derivative of `x(t)`."""
    if not isinstance(expression, _VARIABLE_TYPES):
        return False
    if isinstance(expression, sp.Indexed):
        return all(index.is_Integer for index in expression.indices)
    if isinstance(expression, MatrixElement):
        matrix, *indices = expression.args
        return isinstance(matrix, sp.MatrixSymbol) and all(index.is_Integer for index in indices)
    return isinstance(expression, sp.Symbol) or is_function_of_time(expression)


def is_function_of_time(expression: Any) -> bool:
    """Whether this is a function `x(t)` of one symbol, or a derivative of one."""
    if isinstance(expression, sp.Derivative):
        expression = expression.expr
    return (
        isinstance(expression, AppliedUndef)
        and len(expression.args) == 1
        and isinstance(expression.args[0], sp.Symbol)
    )


def undotted(variable: sp.Expr) -> sp.Expr:
    """`x(t)` for any derivative of it. Other variables stay as they are."""
    return variable.expr if isinstance(variable, sp.Derivative) else variable


def subexpressions(*roots: sp.Basic, known: Container[int] = ()) -> Iterator[sp.Basic]:
    """Each distinct object under the roots once, operands first. Variables are leaves.

    Objects whose ids are `known` are left out, with what lies only under them.
    """
    seen: dict[int, sp.Basic] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif id(node) not in seen and id(node) not in known:
            seen[id(node)] = node  # holding the object keeps its id from being reused
            stack.append((node, True))
            if not is_variable(node):
                stack.extend((operand, False) for operand in reversed(node.args))


def rewritten(roots: Sequence[sp.Basic], rule: Callable[[sp.Basic], sp.Basic]) -> list[Any]:
    """The roots with a rule applied to each node, operands first. Shared nodes are visited once."""
    changed: dict[int, sp.Basic] = {}
    for node in subexpressions(*roots):
        new = node
        if changed and not is_variable(node) and any(id(x) in changed for x in node.args):
            new = node.func(*[changed.get(id(x), x) for x in node.args])
        if (new := rule(new)) is not node:
            changed[id(node)] = new
    return [changed.get(id(root), root) for root in roots]


def replaced(roots: Sequence[sp.Basic], values: Mapping[sp.Expr, sp.Expr]) -> list[Any]:
    """The roots with values in place of variables. A derivative is a variable of its own."""
    return rewritten(roots, lambda node: values.get(node, node) if is_variable(node) else node)


def evaluated(roots: Sequence[sp.Basic], value_of: Callable[[sp.Expr], float]) -> Array:
    """The roots with a number for each variable. All are NaN if any is not a real number."""
    known: dict[int, sp.Basic] = {}
    try:
        for node in subexpressions(*roots):
            if is_variable(node):
                known[id(node)] = sp.Float(value_of(node))
            elif node.args:
                known[id(node)] = node.func(*[known[id(x)] for x in node.args])
            else:
                known[id(node)] = node
        return np.array([float(known[id(root)]) for root in roots])
    except (TypeError, ValueError, ZeroDivisionError):
        return np.full(len(roots), np.nan)


def written_out(roots: Sequence[sp.Basic]) -> list[Any]:
    """With formulas in place of what merely stands for one, such as a muscle's curve or a `Sum`."""
    return rewritten(roots, _formula)


def _formula(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, _SHORTHAND_TYPES) or isinstance(node, AppliedUndef):
        return node
    if isinstance(node, (sp.Sum, sp.Product)):
        counts = [high - low + 1 for _, low, high in node.limits]
        if not all(count.is_Integer for count in counts) or sp.prod(counts) > _MAX_SUMMED:
            return node
        formula = node.doit(deep=False)
    elif isinstance(node, sp.Subs) and _is_slope_of_stair(node.expr):
        return sp.S(_SLOPES[type(node.expr.expr)] if node.expr.derivative_count == 1 else 0)
    elif isinstance(node, sp.SingularityFunction):
        formula = node.rewrite(sp.Piecewise)
    elif type(node).__name__ == "Cbrt":  # C's, which is real
        formula = sp.real_root(node.args[0], 3)
    elif type(node).__module__.startswith("sympy.functions."):
        return node
    elif type(node).doit is not sp.Basic.doit:
        formula = node.doit(deep=False)
    elif type(node).__module__.startswith("sympy.codegen.") and not _is_accurate(node):
        formula = sp.expand_func(node, deep=False)
    else:
        return node
    is_stuck = any(type(part) is type(node) for part in subexpressions(formula))
    return node if is_stuck else written_out([formula])[0]


def _is_slope_of_stair(node: sp.Basic) -> bool:
    """As the chain rule leaves it in `Mod(x + 5, 10).diff(t)`."""
    return (
        isinstance(node, sp.Derivative)
        and type(node.expr) in _SLOPES
        and set(node.variables) == {node.expr.args[0]}
    )


def _is_accurate(node: sp.Basic) -> bool:
    """These two are kept, since their formulas lose digits."""
    return type(node).__name__ in ("expm1", "log1p")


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
    return str(variable if isinstance(variable, MatrixElement) else variable.name)


def components(value: Any, what: str) -> list[sp.Expr]:
    """The real rows of a scalar, a vector, or a complex expression (real part first)."""
    rows: list[sp.Expr] = []
    for entry in entries(value):
        if isinstance(entry, sp.Equality):
            entry = entry.lhs - entry.rhs
        if hasattr(entry, "to_matrix"):
            rows += [row for row in _vector_components(entry, what) if row != 0]
            continue
        expression = as_expression(entry, what, may_be_complex=True)
        if _has_i(expression):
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
