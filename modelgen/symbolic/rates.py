"""Derivatives that visit each shared subexpression once, which SymPy's `diff` does not."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp
from sympy.core.function import AppliedUndef, ArgumentIndexError
from sympy.functions.elementary.miscellaneous import MinMaxBase

from modelgen.errors import ModelError
from modelgen.symbolic.expressions import is_variable, subexpressions, undotted, variables_in

_STEPS = (sp.sign, sp.floor, sp.ceiling, sp.Heaviside)


class Directional:
    """The derivative along a direction, which gives the rates of some variables."""

    def __init__(self, direction: Mapping[sp.Expr, sp.Expr]) -> None:
        self._known: dict[sp.Basic, sp.Expr] = {**direction}

    def __call__(self, expression: sp.Expr) -> sp.Expr:
        for node in subexpressions(expression):
            if isinstance(node, sp.Expr) and node not in self._known:
                self._known[node] = self._of(node) if is_variable(node) else self._rate(node)
        return self._known[expression]

    def _of(self, variable: sp.Expr) -> sp.Expr:
        return sp.S.Zero

    def _rate(self, node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Piecewise):
            return sp.Piecewise(*[(self._known[value], when) for value, when in node.args])
        if isinstance(node, _STEPS):
            return sp.S.Zero
        rates = [self._known.get(operand, sp.S.Zero) for operand in node.args]
        if node.is_Add:
            return sp.Add(*rates)
        moving = [(index, rate) for index, rate in enumerate(rates) if rate is not sp.S.Zero]
        return sp.Add(*[sp.Mul(*_partial(node, index), rate) for index, rate in moving])


class TimeDerivative(Directional):
    """d/dt. Time is what the functions in `context` depend on, or else the symbol named `t`."""

    def __init__(self, *context: sp.Expr) -> None:
        super().__init__({})
        variables = {undotted(v) for v in variables_in(*context)}
        times = sorted({v.args[0].name for v in variables if isinstance(v, AppliedUndef)})
        if len(times) > 1:
            raise ModelError(
                f"The coordinates depend on different times, {times[0]!r} and {times[1]!r}. "
                "Use one."
            )
        self._time = times[0] if times else "t"

    def later(self, expression: sp.Expr) -> sp.Expr:
        """The same, left for the backends to evaluate: in a deep tree SymPy would take minutes."""
        moving = [undotted(v) for v in variables_in(expression) if self._of(v) != 0]
        if not moving or is_variable(expression):
            return self(expression) if moving else sp.S.Zero
        time = moving[0].args[0] if moving[0].args else moving[0]
        return unevaluated_derivative(expression, time)

    def moves(self, *expressions: sp.Expr) -> bool:
        return any(self._of(variable) != 0 for variable in variables_in(*expressions))

    def _of(self, variable: sp.Expr) -> sp.Expr:
        function = undotted(variable)
        if isinstance(function, AppliedUndef):
            return sp.Derivative(variable, function.args[0])
        return sp.S.One if variable.is_Symbol and variable.name == self._time else sp.S.Zero


def unevaluated_derivative(expression: sp.Expr, by: sp.Expr) -> sp.Expr:
    """Left for the backends to evaluate. SymPy's constructor would walk every shared subtree."""
    if is_variable(expression):
        return expression.diff(by)
    return sp.Expr.__new__(sp.Derivative, expression, sp.Tuple(by, 1))


def _partial(node: sp.Expr, index: int) -> tuple[sp.Expr, ...]:
    """The factors of a node's derivative by one of its operands."""
    operands = node.args
    if node.is_Mul:
        return operands[:index] + operands[index + 1 :]
    if node.is_Pow:
        base, power = operands
        return (node, sp.log(base)) if index else (power, base ** (power - 1))
    if isinstance(node, sp.Mod):
        return (-sp.floor(operands[0] / operands[1]),) if index else ()
    if isinstance(node, (sp.Function, MinMaxBase)):
        try:
            partial = node.fdiff(index + 1)
        except ArgumentIndexError:
            partial = None
        if partial is not None and not isinstance(partial, (sp.Derivative, sp.Subs)):
            return (partial,)
    raise ModelError(
        f"A position or angle uses {type(node).__name__!r}, whose time derivative is not known. "
        "Write it with SymPy's elementary functions, or as an mg.Table."
    )
