"""Cuts expressions off from their states and constants, so that like ones can be told by shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from modelgen.graph.core import Graph, Level

_COMMUTATIVE = ("add", "mul")


class Cut(NamedTuple):
    """Cuts of one `shape` are the same expressions in their own states and constants."""

    shape: int
    roots: tuple[int, ...]
    states: tuple[int, ...]
    constants: tuple[int, ...]


class Cutter:
    def __init__(self, graph: Graph, roles: Mapping[int, int]) -> None:
        """`roles` has each state's node. States of different roles never stand for each other."""
        self._graph, self._roles = graph, roles
        self._shapes: dict[tuple[object, ...], int] = {}
        self._outlines: dict[int, int] = {}  # by node: a number for its tree, without the leaves
        self._cuts: dict[tuple[int, ...], Cut] = {}

    def __call__(self, roots: Sequence[int]) -> Cut:
        key = tuple(roots)
        if key not in self._cuts:
            self._cuts[key] = self._cut(key)
        return self._cuts[key]

    def _cut(self, roots: tuple[int, ...]) -> Cut:
        g, outlines = self._graph, self._outlines
        for node in g.below(roots, lambda node: node not in outlines and self._varies(node)):
            parts = sorted(outlines.get(arg, -1) for arg in g.args[node])
            outlines[node] = self._number((self._label(node), *parts))
        # Depth first, with each node numbered as it is first met.
        places = {node: place for place, node in enumerate(dict.fromkeys(roots))}
        steps: list[object] = [places[root] for root in roots]
        states, constants, stack = [], [], list(places)
        while stack:
            node = stack.pop()
            operands = self._operands(node)
            stack += [arg for arg in dict.fromkeys(operands) if arg not in places]
            numbers = [places.setdefault(arg, len(places)) for arg in operands]
            steps.append((self._label(node), *numbers))
            if node in self._roles:
                states.append(node)
            elif not self._varies(node):
                constants.append(node)
        return Cut(self._number(tuple(steps)), roots, tuple(states), tuple(constants))

    def _varies(self, node: int) -> bool:
        return self._graph.level[node] > Level.PARAMETER

    def _label(self, node: int) -> object:
        g = self._graph
        if node in self._roles:
            return self._roles[node]
        return (g.op[node], g.data[node]) if self._varies(node) else None

    def _operands(self, node: int) -> Sequence[int]:
        """In an order that depends on their shapes and states, not on when they were made."""
        g = self._graph
        if not self._varies(node):
            return ()
        if g.op[node] not in _COMMUTATIVE:
            return g.args[node]
        return sorted(g.args[node], key=lambda arg: (self._outlines.get(arg, -1), g.support[arg]))

    def _number(self, shape: tuple[object, ...]) -> int:
        return self._shapes.setdefault(shape, len(self._shapes))
