"""Graph nodes in interval arithmetic, as kernel/intervals.h has it."""

from __future__ import annotations

from collections.abc import Callable

from modelgen.emit.block import Block
from modelgen.graph.core import ARITHMETIC, RELATIONS, Level

_DIRECT = (*ARITHMETIC, "select", "sin", "cos")
_MONOTONIC = (
    *("exp", "expm1", "log", "log1p", "erf", "erfc"),
    *("asin", "acos", "atan", "sinh", "tanh", "asinh", "acosh", "atanh"),
)


class Bounds:
    """Writes into a block the range of nodes, given the range of each moving input."""

    def __init__(self, block: Block, box_of: Callable[[int], str]) -> None:
        self._block, self._box_of = block, box_of
        self._names: dict[int, str] = {}

    def __call__(self, root: int) -> str:
        g = self._block.graph
        for node in g.below([root], lambda node: node not in self._names and self._varies(node)):
            self._block.line(f"const mg_interval range{node} MG_SPARE = {self._range(node)};")
            self._names[node] = f"range{node}"
        return self._names.get(root) or f"mg_point({self._number(root)})"

    def _varies(self, node: int) -> bool:
        g = self._block.graph
        return g.moves(node) or (g.level[node] > Level.PARAMETER and g.op[node] != "input")

    def _number(self, node: int) -> str:
        return f"mg_value({self._block(node)})"

    def _range(self, node: int) -> str:
        g = self._block.graph
        op, args, data = g.op[node], g.args[node], g.data[node]
        if op == "input":
            return self._box_of(node)
        if op == "mul" and not self._varies(args[0]):
            return f"mg_bound_scale({self._number(args[0])}, {self(args[1])})"
        first = self(args[0])
        if op == "mul" and args[0] == args[1]:
            return f"mg_bound_square({first})"
        if op in _DIRECT:
            return f"mg_bound_{op}({', '.join(map(self, args))})"
        if op in _MONOTONIC:
            return f"mg_between({op}({first}.low), {op}({first}.high))"
        if op == "pow" and not self._varies(args[1]):
            return f"mg_bound_pow({first}, {self._number(args[1])})"
        if op == "compare":
            accepts = ", ".join(str(int(RELATIONS[data](side, 0))) for side in (-1, 0, 1))
            return f"mg_bound_compare({first}, {accepts})"
        return f"mg_bound_sign({first})" if (op, data) == ("switch", "sign") else "MG_ANY"
