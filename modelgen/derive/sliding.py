"""Switches that both sides can point at, as in `-mu * sign(v)`.

While such a switch slides, its mode stays at +1 and a multiplier between 0 and 1 blends in the
jump to the other side (Filippov). That has one meaning only if the switch enters linearly.
"""

from __future__ import annotations

from collections.abc import Sequence

from modelgen.graph.core import Graph


def jumps(g: Graph, switch: int, roots: Sequence[int]) -> list[int] | None:
    """Each root at mode -1 less the same at +1, on the switch's surface. None if not linear."""
    jump = {switch: g.const(-2)}
    nonlinear: set[int] = set()
    for node in g.below(roots, lambda node: node > switch):
        op, args = g.op[node], g.args[node]
        if op == "select" and g.data[node]:
            args = args[1:]  # a kink has the same value on both sides
        elif op == "pow":
            args = args[:2]
        changed = [arg for arg in args if arg in jump]
        if not changed:
            continue
        parts = [jump.get(arg, g.zero) for arg in args]
        if op == "compare" or (op == "select" and g.args[node][0] in changed and len(args) == 3):
            minus, plus = (g.substitute([node], {switch: g.const(side)})[0] for side in (-1, 1))
            jump[node] = g.sub(minus, plus)
            continue
        if op in ("add", "sub", "neg"):
            jump[node] = g.rebuilt(node, tuple(parts))
        elif op == "select":
            jump[node] = g.select(g.args[node][0], parts[-2], parts[-1])
        elif (op == "mul" and len(changed) == 1) or (op == "div" and changed == [args[0]]):
            jump[node] = g.rebuilt(node, tuple(jump.get(arg, arg) for arg in args))
        else:
            jump[node] = g.zero
            nonlinear.add(node)
        if nonlinear.intersection(changed):
            nonlinear.add(node)
    if nonlinear.intersection(roots):
        return None
    return [jump.get(root, g.zero) for root in roots]
