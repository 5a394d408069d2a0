"""The graph. A node is an int, and its operands are always smaller ints.

Equal operations on equal operands give the same node, which is all the CSE there is.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Any

from modelgen.errors import ModelError
from modelgen.graph.functions import value_of

MAX_NODES = 2_000_000

ARITHMETIC = ("add", "sub", "mul", "div", "neg")
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Level(IntEnum):
    """How often a node's value changes, and so how often it must be computed."""

    NUMBER = 0
    PARAMETER = 1  # once a run
    MODE = 2  # only where a switch flips
    MOVING = 3  # with time and the state
    INNER = 4  # within a kernel's own loop, over orders or directions


class Graph:
    """Builds nodes, applying the identities that cost nothing to find."""

    def __init__(self) -> None:
        self.op: list[str] = []
        self.args: list[tuple[int, ...]] = []
        self.data: list[Any] = []
        self.level: list[int] = []
        self.support: list[int] = []  # a bit for each moving input that a node varies with
        self._known: dict[tuple[str, tuple[int, ...], Hashable], int] = {}
        self._moving_inputs = 0
        self.zero: int = self.const(0)
        self.one: int = self.const(1)
        self.minus_one: int = self.const(-1)

    def __len__(self) -> int:
        return len(self.op)

    def node(
        self, op: str, args: tuple[int, ...], data: Hashable = None, cap: int = Level.INNER
    ) -> int:
        """The node as given, with no identities. Its level is its operands', up to `cap`."""
        found = self._known.get((op, args, data))
        if found is not None:
            return found
        if len(self.op) >= MAX_NODES:
            raise ModelError(
                f"The model needs more than the limit of {MAX_NODES:,} operations. Avoid "
                "expand() and simplify(), which undo the sharing of subexpressions."
            )
        level = support = 0
        for arg in args:
            level = max(level, self.level[arg])
            support |= self.support[arg]
        self._known[op, args, data] = found = len(self.op)
        self.op.append(op)
        self.args.append(args)
        self.data.append(data)
        self.level.append(min(level, cap))
        self.support.append(support if cap >= Level.MOVING else 0)
        return found

    def const(self, value: float) -> int:
        return self.node("const", (), math.nan if value != value else float(value) + 0.0)

    def input(self, kind: str, index: int = 0, level: int = Level.MOVING) -> int:
        """A value from outside, such as `("state", 2)`."""
        count = len(self.op)
        node = self.node("input", (), (kind, index))
        if node == count:
            self.level[node] = level
            if level == Level.MOVING:
                self.support[node] = 1 << self._moving_inputs
                self._moving_inputs += 1
        return node

    def is_const(self, *nodes: int) -> bool:
        return all(self.op[node] == "const" for node in nodes)

    def is_input(self, node: int, kind: str) -> bool:
        return self.op[node] == "input" and self.data[node][0] == kind

    def moves(self, node: int) -> bool:
        return self.level[node] >= Level.MOVING

    def support_of(self, nodes: Iterable[int]) -> int:
        bits = 0
        for node in nodes:
            bits |= self.support[node]
        return bits

    def below(self, roots: Iterable[int], enter: Callable[[int], Any] | None = None) -> list[int]:
        """The roots and all that they use, operands first, leaving out what `enter` refuses."""
        seen: set[int] = set()
        stack = list(roots)
        while stack:
            node = stack.pop()
            if node not in seen and (enter is None or enter(node)):
                seen.add(node)
                stack += self.args[node]
        return sorted(seen)

    def inputs_under(self, roots: Iterable[int]) -> set[tuple[str, int]]:
        """The kind and the index of each input that the roots use."""
        return {self.data[node] for node in self.below(roots) if self.op[node] == "input"}

    def neg(self, a: int) -> int:
        if self.op[a] == "const":
            return self.const(-self.data[a])
        return self.args[a][0] if self.op[a] == "neg" else self.node("neg", (a,))

    def unsigned(self, a: int) -> tuple[bool, int]:
        """Whether `a` is a negation, and of what."""
        if self.op[a] == "neg" or (self.op[a] == "const" and self.data[a] < 0):
            return True, self.neg(a)
        return False, a

    def factor(self, a: int) -> tuple[int, int]:
        """`a` as a coefficient of a lower level, times the rest."""
        negative, a = self.unsigned(a)
        coefficient = self.one
        if self.op[a] == "mul" and self.level[self.args[a][0]] < self.level[a]:
            coefficient, a = self.args[a]
        return (self.neg(coefficient) if negative else coefficient), a

    def add(self, a: int, b: int) -> int:
        if a == self.zero or b == self.zero:
            return b if a == self.zero else a
        if self.is_const(a, b):
            return self.const(self.data[a] + self.data[b])
        (of_a, rest_a), (of_b, rest_b) = self.factor(a), self.factor(b)
        if rest_a == rest_b:
            return self.mul(self.add(of_a, of_b), rest_a)
        (minus_a, a), (minus_b, b) = sorted(
            (self.unsigned(a), self.unsigned(b)), key=lambda term: -term[1]
        )
        total = self.node("add" if minus_a == minus_b else "sub", (a, b))
        return self.neg(total) if minus_a else total

    def sub(self, a: int, b: int) -> int:
        return self.add(a, self.neg(b))

    def sum(self, terms: Iterable[int]) -> int:
        """Adds the terms of low level first, so that their sum is computed less often."""
        total = self.zero
        for term in sorted(terms, key=self.level.__getitem__):
            total = self.add(total, term)
        return total

    def states_in_sum(self, a: int) -> list[int]:
        """The indices of the states that are themselves terms of `a`, of either sign."""
        terms = (self.unsigned(term)[1] for term in self.terms(a))
        return sorted({self.data[term][1] for term in terms if self.is_input(term, "state")})

    def terms(self, a: int) -> list[int]:
        """Nodes that add up to `a`. Sums are taken apart, also within a factor that is fixed."""
        found, stack, seen = [], [(self.one, a)], set()
        while stack:
            factor, node = stack.pop()
            op, args = self.op[node], self.args[node]
            fixed = [arg for arg in args if self.level[arg] <= Level.PARAMETER]
            # A shared sum is opened only once, or the terms could double at each level.
            if op in ("add", "sub") and node not in seen:
                seen.add(node)
                stack += [(factor, args[0]), (factor if op == "add" else self.neg(factor), args[1])]
            elif op == "neg":
                stack.append((self.neg(factor), args[0]))
            elif op == "mul" and len(fixed) == 1:
                stack.append((self.mul(factor, fixed[0]), args[args[0] == fixed[0]]))
            elif op == "div" and fixed == [args[1]]:
                stack.append((self.div(factor, args[1]), args[0]))
            else:
                found.append(self.mul(factor, node))
        return found

    def mul(self, a: int, b: int) -> int:
        if self.is_const(a, b):
            return self.const(self.data[a] * self.data[b])
        if self.zero in (a, b):
            return self.zero
        (minus_a, a), (minus_b, b) = self.unsigned(a), self.unsigned(b)
        product = self._mul_unsigned(a, b)
        return self.neg(product) if minus_a != minus_b else product

    def _mul_unsigned(self, a: int, b: int) -> int:
        if (self.level[a], a) > (self.level[b], b):
            a, b = b, a
        if self.one in (a, b):
            return b if a == self.one else a
        # Coefficients move outwards, so that products of series are shared.
        of_b, rest_b = self.factor(b)
        if self.level[a] < self.level[b]:
            if of_b != self.one:
                return self.mul(self.mul(a, of_b), rest_b)
        else:
            of_a, rest_a = self.factor(a)
            if of_a != self.one or of_b != self.one:
                return self.mul(self.mul(of_a, of_b), self.mul(rest_a, rest_b))
        return self.node("mul", (a, b))

    def has_product(self, a: int, b: int) -> bool:
        """Whether the product of two moving nodes is in the graph already, up to a coefficient."""
        return ("mul", tuple(sorted((self.factor(a)[1], self.factor(b)[1]))), None) in self._known

    def product(self, factors: Iterable[int]) -> int:
        total = self.one
        for factor in sorted(factors, key=lambda node: (self.level[node], node)):
            total = self.mul(total, factor)
        return total

    def scale(self, number: float, a: int) -> int:
        return self.mul(self.const(number), a)

    def div(self, a: int, b: int) -> int:
        if b == self.one or a == self.zero:
            return a
        if self.is_const(a, b) and b != self.zero:
            return self.const(self.data[a] / self.data[b])
        if self.level[b] < self.level[a]:
            return self.mul(self.div(self.one, b), a)
        (minus_a, a), (minus_b, b) = self.unsigned(a), self.unsigned(b)
        quotient = self.node("div", (a, b))
        return self.neg(quotient) if minus_a != minus_b else quotient

    def whole_power(self, a: int, exponent: int) -> int:
        if exponent < 0:
            return self.div(self.one, self.whole_power(a, -exponent))
        result = self.one
        for bit in f"{exponent:b}":
            result = self.mul(result, result)
            if bit == "1":
                result = self.mul(result, a)
        return result

    def polynomial(self, a: int, coefficients: Sequence[float]) -> int:
        """By Horner's rule. The coefficients run from the lowest power up."""
        total = self.zero
        for coefficient in reversed(coefficients):
            total = self.add(self.mul(total, a), self.const(coefficient))
        return total

    def fixed_power(self, a: int, exponent: int, mode: int | None = None) -> int:
        """`a` to an exponent that does not move. Given `mode`, `a` is held to that side of zero."""
        if self.is_const(a, exponent):
            return self.const(value_of("pow", self.data[a], self.data[exponent]))
        return self.node("pow", (a, exponent) if mode is None else (a, exponent, mode))

    def apply(self, name: str, a: int) -> int:
        """One of `functions.FUNCTIONS`."""
        if self.op[a] == "const":
            return self.const(value_of(name, self.data[a]))
        if self.op[a] == "neg" and name in ("sin", "cos"):
            mirrored = self.node(name, self.args[a])
            return self.neg(mirrored) if name == "sin" else mirrored
        return self.node(name, (a,))

    def size(self, a: int) -> int:
        """The absolute value, for error bounds alone: it has no derivative and no guard."""
        a = self.unsigned(a)[1]
        return a if self.op[a] in ("const", "size") else self.node("size", (a,))

    def compare(self, a: int, relation: str) -> int:
        """1 where `a relation 0` holds and otherwise 0, as `a` stands at the start of a step."""
        if self.op[a] == "const":
            return self.const(RELATIONS[relation](self.data[a], 0))
        return self.node("compare", (a,), relation, cap=Level.MODE)

    def select(self, condition: int, a: int, b: int, continuous: bool = False) -> int:
        """`a` where the condition is 1, else `b`. The other may be NaN and does no harm."""
        if self.op[condition] == "const" or a == b:
            return b if condition == self.zero else a
        return self.node("select", (condition, a, b), continuous)

    def both(self, a: int, b: int) -> int:
        return a if self.one == b or a == b else self.select(a, b, self.zero)

    def either(self, a: int, b: int) -> int:
        return a if a == b else self.select(a, self.one, b)

    def negation(self, a: int) -> int:
        return self.compare(a, "==")

    def rebuilt(self, node: int, args: tuple[int, ...]) -> int:
        """The same operation on other operands."""
        op, data = self.op[node], self.data[node]
        if args == self.args[node]:
            return node
        if op in ARITHMETIC:
            return int(getattr(self, op)(*args))
        if op == "select":
            return self.select(args[0], args[1], args[2], data)
        if op == "compare":
            return self.compare(args[0], data)
        return self.node(op, args, data, cap=Level.MODE if op == "switch" else Level.INNER)

    def substitute(self, roots: Iterable[int], replacements: dict[int, int]) -> list[int]:
        roots = list(roots)
        new = dict(replacements)
        for node in self.below(roots, lambda node: node not in replacements):
            new[node] = self.rebuilt(node, tuple(new[arg] for arg in self.args[node]))
        return [new[root] for root in roots]

    def copy(self, source: Graph, roots: Iterable[int], copies: dict[int, int]) -> list[int]:
        """Another graph's nodes, with no identities. `copies` has some already, and gains all."""
        roots = list(roots)
        for node in source.below(roots, lambda node: node not in copies):
            op, data = source.op[node], source.data[node]
            if op == "input":
                copies[node] = self.input(data[0], data[1], source.level[node])
            else:
                cap = Level.MODE if op in ("switch", "compare") else Level.INNER
                args = tuple([copies[arg] for arg in source.args[node]])
                copies[node] = self.node(op, args, data, cap)
        return [copies[root] for root in roots]
