"""One order of every node's Taylor series, as graph nodes that serve for all orders.

At order k a product is `a_0 b_k + a_k b_0 + sum(a_j b_(k-j) for 0 < j < k)`, and quotients and
functions have the same form. The sums use earlier orders only, so they enter as inputs.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward, partials


@dataclass(frozen=True)
class Convolution:
    """The sum over j of `left_j * right_(k-j)`, with each term times j if `weighted`."""

    left: int
    right: int
    weighted: bool = False


class Sums:
    """The convolutions that a kernel needs, each numbered once."""

    def __init__(self, graph: Graph, kind: str) -> None:
        self._graph, self._kind = graph, kind
        self.numbers: dict[Convolution, int] = {}

    def __call__(self, left: int, right: int, weighted: bool = False) -> int:
        g = self._graph
        if not (g.moves(left) and g.moves(right)):
            return g.zero
        (of_left, left), (of_right, right) = g.factor(left), g.factor(right)
        number = self.numbers.setdefault(Convolution(left, right, weighted), len(self.numbers))
        return g.mul(g.mul(of_left, of_right), g.input(self._kind, number, Level.INNER))


class Coefficients(Forward):
    """The order-k coefficients of nodes, given those of the inputs in `seeds`."""

    def __init__(self, graph: Graph, seeds: Mapping[int, int], sums: Sums, late: int = 0) -> None:
        """`late` is the support of the inputs that are solved for. Terms without it add first."""
        super().__init__(graph, seeds)
        self._sums, self._late = sums, late
        self._one_over_k = graph.input("one_over_k", 0, Level.INNER)

    def operands(self, lagging: Forward) -> list[tuple[int, int]]:
        """What each convolution must remember of this order."""
        g = self.graph
        k = g.input("k", 0, Level.INNER)
        kept: list[tuple[int, int]] = []
        while pending := list(self._sums.numbers)[len(kept) :]:  # slopes bring their own sums
            for each in pending:
                [left] = self([each.left])
                [right] = (lagging if lagging.reaches(each.right) else self)([each.right])
                kept.append((g.mul(k, left) if each.weighted else left, right))
        return kept

    def rule(self, node: int) -> int:
        g = self.graph
        op, args = g.op[node], g.args[node]
        if op == "mul" and g.moves(args[0]):
            a, b = sorted(args, key=lambda arg: bool(g.support[arg] & self._late))
            if a == b:
                return g.add(self._sums(a, a), g.mul(g.scale(2, a), self.of(a)))
            early = g.add(self._sums(args[0], args[1]), g.mul(b, self.of(a)))
            return g.add(early, g.mul(a, self.of(b)))
        if op == "div":
            known = g.add(self._sums(args[1], node), g.mul(node, self.of(args[1])))
            return g.div(g.sub(self.of(args[0]), known), args[1])
        if op == "pow" and args[1] == g.const(0.5):
            return g.div(g.sub(self.of(args[0]), self._sums(node, node)), g.scale(2, node))
        if op in ("add", "sub", "neg", "mul", "select"):
            return super().rule(node)
        # A root's derivative is another root, without end; the quotient closes the chain.
        slopes = (
            [(args[0], g.mul(args[1], g.div(node, args[0])))] if op == "pow" else partials(g, node)
        )
        terms = [
            g.mul(self._one_over_k, self._sums(u, slope, weighted=True)) for u, slope in slopes
        ]
        return g.sum(terms + [g.mul(slope, self.of(u)) for u, slope in slopes])


class LaggingCoefficients(Forward):
    """The same for nodes that are linear in multipliers, which are known one order late.

    Their sums run up to j = k, so they hold the whole of `x_k * multiplier_0`.
    """

    def __init__(self, graph: Graph, seeds: Mapping[int, int], sums: Sums) -> None:
        super().__init__(graph, seeds)
        self._sums = sums

    def rule(self, node: int) -> int:
        g = self.graph
        if g.op[node] != "mul":
            return super().rule(node)
        plain, linear = sorted(g.args[node], key=self.reaches)
        return g.add(self._sums(plain, linear), g.mul(plain, self.of(linear)))
