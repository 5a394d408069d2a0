"""How numbers, names and graph operations are written in C."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

from modelgen.derive.equations import Guard, Row
from modelgen.graph.core import ARITHMETIC, Graph

# A switch's mode, which is set from its value if it is unset.
HOLD = "mg_number(mg_hold(&{0}, mg_value({1})))"
_PLAIN = ("compare", "switch", "entry")  # their expressions are doubles


def literal(value: float) -> str:
    """A double that reads back exactly."""
    text = "NAN" if math.isnan(value) else repr(value).replace("inf", "INFINITY")
    return f"({text})" if value < 0 else text


def padded(count: int) -> int:
    """As MG_PAD in C."""
    return (count + 7) & ~7


def comment_text(name: str) -> str:
    """A user's name, made harmless inside a C comment."""
    return re.sub(r"[^A-Za-z0-9_ .,:()'{}^+=<>-]", lambda found: f"<U+{ord(found[0]):04X}>", name)


def call(name: str, *operands: str) -> str:
    """Arithmetic is spelled as calls too, since not every mg_real has operators."""
    return f"mg_{name}({', '.join(operands)})"


def operation(g: Graph, node: int, operands: Sequence[str]) -> str:
    """The node's operation on the given texts of its operands."""
    op = g.op[node]
    if op in ARITHMETIC:
        return call(op, *operands)
    args = [
        f"mg_number({text})" if g.is_const(arg) else text
        for arg, text in zip(g.args[node], operands, strict=True)
    ]
    text = _function(g, node, args)
    return f"mg_number({text})" if op in _PLAIN else text


def _function(g: Graph, node: int, args: list[str]) -> str:
    op, data = g.op[node], g.data[node]
    if op == "select":
        return f"mg_value({args[0]}) != 0 ? {args[1]} : {args[2]}"
    if op == "compare":
        return f"mg_value({args[0]}) {data} 0"
    if op == "switch" and data not in ("sign", "floor"):
        return f"mg_piece(w->tables, {data[1]}, {args[0]})"
    if op == "entry":
        return f"mg_entry_of(w->tables, {data[0]}, {args[0]}, {data[1]})"
    if op == "pow":
        base = args[0] if len(args) == 2 else f"mg_clamped({args[0]}, {args[2]})"
        exponent = g.data[g.args[node][1]] if g.is_const(g.args[node][1]) else None
        if exponent in (0.5, -0.5):
            return f"mg_sqrt({base})" if exponent > 0 else call("div", "1.0", f"mg_sqrt({base})")
        return f"mg_pow({base}, {args[1]})"
    return call(data if op == "switch" else op, *args)


def listed(items: Iterable[str]) -> str:
    """The structs of an array's initialiser. C has no empty ones."""
    return "".join(f"\n    {{{item}}}," for item in items) or "{0}"


def row_info(row: Row, is_coupled: bool = False) -> str:
    numbers = row.owner, int(row.position is not None), int(is_coupled), row.driven
    return f"MG_ROW_{row.kind.upper()}, {', '.join(map(str, numbers))}"


def guard_info(guard: Guard) -> str:
    return f"MG_GUARD_{guard.kind.upper()}, {guard.owner}, {literal(float(guard.setting))}"


def table(name: str, values: Sequence[int] | Sequence[float], kind: str = "int") -> str:
    """A constant array. C has no empty ones."""
    entries = map(str, values) if kind == "int" else (literal(float(value)) for value in values)
    return f"static const {kind} {name}[] = {{{','.join(entries) or 0}}};"


def pattern_tables(name: str, columns: Sequence[Sequence[int]]) -> str:
    """The two arrays of an mg_pattern, from each row's columns."""
    starts = list(accumulate(map(len, columns), initial=0))
    return f"{table(f'{name}_start', starts)}\n{table(f'{name}_column', list(chain(*columns)))}"
