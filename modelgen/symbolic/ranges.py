"""The range of values that an expression can take, by interval arithmetic."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import reduce
from itertools import product

import sympy as sp

from modelgen.symbolic.expressions import is_variable, subexpressions
from modelgen.symbolic.table import TableLookup

Range = tuple[float, float]

ANY: Range = (-math.inf, math.inf)
_NOT_NEGATIVE: Range = (0, math.inf)
_FIXED: dict[type, Range] = {
    **dict.fromkeys([sp.sin, sp.cos, sp.tanh, sp.erf, sp.sign], (-1, 1)),
    **dict.fromkeys([sp.Heaviside, sp.frac], (0, 1)),
    sp.exp: _NOT_NEGATIVE,
    sp.cosh: (1, math.inf),
    sp.acos: (0, math.pi),
    sp.atan2: (-math.pi, math.pi),
    **dict.fromkeys([sp.asin, sp.atan], (-math.pi / 2, math.pi / 2)),
}


class Ranges:
    """Bounds that are never too narrow. Each shared subexpression is visited once."""

    def __init__(self, of_variables: Mapping[sp.Expr, Range]) -> None:
        self._of_variables = of_variables
        self._found: dict[int, Range] = {}
        self._roots: list[sp.Basic] = []  # holding them keeps their ids from being reused

    def __call__(self, expression: sp.Expr) -> Range:
        self._roots.append(expression)
        for node in subexpressions(expression, known=self._found):
            self._found[id(node)] = self._range(node)
        return self._found[id(expression)]

    def _range(self, node: sp.Basic) -> Range:
        if is_variable(node):
            return self._of_variables.get(node, ANY)
        if node.is_Number or node.is_NumberSymbol:
            return (float(node), float(node)) if node.is_finite else ANY
        if type(node) in _FIXED:
            return _FIXED[type(node)]
        if isinstance(node, sp.Piecewise):
            return _hull([self._found[id(pair.args[0])] for pair in node.args])
        if (
            isinstance(node, TableLookup)
            and node.table.kind == "linear"
            and not (node.order or node.table.name)
        ):
            return float(node.table.y.min()), float(node.table.y.max())
        operands = [self._found[id(operand)] for operand in node.args]
        lows, highs = [low for low, _ in operands], [high for _, high in operands]
        if node.is_Add:
            return sum(lows), sum(highs)
        if node.is_Mul:
            return reduce(_times, operands)
        if isinstance(node, (sp.Max, sp.Min)):
            pick = max if isinstance(node, sp.Max) else min
            return pick(lows), pick(highs)
        if isinstance(node, sp.Abs):
            return _size(operands[0])
        if isinstance(node, sp.Mod):
            return _hull([(0, 0), operands[1]])
        if node.is_Pow and node.exp.is_Number:
            if node.exp == 2 or float(node.exp) == 2:
                return _times(*[_size(operands[0])] * 2)
            return _NOT_NEGATIVE if float(node.exp) % 2 != 1 or lows[0] >= 0 else ANY
        return ANY


def _hull(ranges: list[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _size(values: Range) -> Range:
    low, high = values
    return max(low, -high, 0), max(-low, high)


def _times(a: Range, b: Range) -> Range:
    corners = [x * y if x and y else 0 for x, y in product(a, b)]
    return min(corners), max(corners)
