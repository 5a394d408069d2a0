"""Straight-line C for a SIMD pack of a family's members at once, with no branch."""

from __future__ import annotations

from collections.abc import Callable

from modelgen.emit.block import Block
from modelgen.emit.spelling import HOLD, operation
from modelgen.graph.core import ARITHMETIC, Graph


class PackBlock(Block):
    """What differs between members is an mg_pack. All else is an mg_real, as in any block."""

    def __init__(
        self,
        graph: Graph,
        shared: Callable[[int], str | None],
        own: Callable[[int], str | None],
    ) -> None:
        """Each spells the nodes that come from outside: the same for all members, or a pack."""
        super().__init__(graph, lambda node: self._load(node, own(node)) or shared(node))
        self._packs: set[int] = set()

    def pack(self, node: int) -> str:
        text = self(node)
        return text if node in self._packs else f"mg_spread({text})"

    def slot(self, node: int) -> str:
        """The value in slot i."""
        return f"MG_IN_SLOT({self(node)}, i)" if node in self._packs else self.value(node)

    def _load(self, node: int, text: str | None) -> str | None:
        if text is None:
            return None
        self._define(node, text)
        return self._names[node]

    def _define(self, node: int, text: str) -> None:
        self._packs.add(node)
        self._names[node] = f"x{node}"
        self.line(f"const mg_pack x{node} MG_SPARE = {text};")

    def _compute(self, node: int) -> None:
        g = self.graph
        op, args = g.op[node], g.args[node]
        if node not in self.mode_places and self._packs.isdisjoint(args):
            super()._compute(node)
        elif self._is_wide(node):
            self._compute_wide(node)
        elif op in ARITHMETIC:
            self._define(node, operation(g, node, [self._names[arg] for arg in args]))
        elif op == "select":
            self._define(node, f"mg_pick({', '.join(map(self.pack, args))})")
        elif op == "size":
            self._define(node, f"mg_pack_size({self(args[0])})")
        elif op == "compare":
            self._define(node, f"MG_COMPARE({self.pack(args[0])}, {g.data[node]})")
        elif node in self.mode_places and g.data[node] == "sign":
            mode = f"w->mode + {self.mode_places[node]}"
            self._define(node, f"mg_hold_signs({mode}, {self.pack(args[0])})")
        elif op in ("sin", "cos"):
            self._compute_sine_and_cosine(args[0])
        else:
            operands = [self.slot(arg) if arg in self._packs else self(arg) for arg in args]
            text = operation(g, node, operands)
            if node in self.mode_places:
                text = HOLD.format(f"w->mode[{self.mode_places[node]} + i]", text)
            self._compute_by_slot(node, text)

    def _compute_by_slot(self, node: int, text: str) -> None:
        self._packs.add(node)
        self._names[node] = f"x{node}"
        self.line(f"mg_pack x{node} MG_SPARE = {{0}};")
        self.line(f"MG_EACH_SLOT(i) MG_IN_SLOT(x{node}, i) = {text};")

    def _compute_wide(self, node: int) -> None:
        wide = self._wide[node] = f"wide{node}[i]"
        self.line(f"mg_wide wide{node}[MG_PACK];")
        self.line(f"MG_EACH_SLOT(i) {wide} = {self._wide_expression(node, self.slot)};")
        self._compute_by_slot(node, f"{wide}.high + {wide}.low")

    def _compute_sine_and_cosine(self, angle: int) -> None:
        self.line(f"mg_pack turn{angle}[2];")
        self.line(f"mg_pack_sincos({self(angle)}, turn{angle});")
        for index, op in enumerate(("sin", "cos")):
            self._define(self.graph.node(op, (angle,)), f"turn{angle}[{index}]")
