"""Trigonometric identities: `sin² + cos²`, angle sums, and factors that cancel in quotients.

Written in `exp(i angle)`, all of these are plain polynomial arithmetic. A node's form is a quotient
of polynomials whose variables are other nodes (`v >= 0`) and such exponentials (`~v`). The form
replaces the node only if it has no denominator and is cheaper.
"""

from __future__ import annotations

import math
from collections import defaultdict

from modelgen.graph import laurent
from modelgen.graph.core import ARITHMETIC, Graph
from modelgen.graph.laurent import ONE, Monomial, Polynomial

Form = tuple[Polynomial, Polynomial]

_MAX_ANGLE_TERMS = 6
# Costs, in additions of series. An angle that the original lacks may be needed nowhere else.
_PRODUCT, _QUOTIENT, _ANGLE, _NEW_ANGLE = 3, 50, 6, 9
_FIXED = 0.01  # the weight of what is computed once a run


class Simplifier:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._forms: dict[int, Form] = {}
        self._has_angles: set[int] = set()  # nodes whose forms look through to sines and cosines

    def __call__(self, node: int) -> int:
        g = self._graph
        for part in g.below([node], lambda n: n not in self._forms):
            try:
                self._forms[part] = self._form(part)
            except laurent.TooLargeError:
                self._has_angles.discard(part)
                self._forms[part] = _variable(part)
        numerator, denominator = self._forms[node]
        if node not in self._has_angles or denominator != ONE:
            return node
        angles = self._angles(node)
        if len(numerator) > 4 * len(g.below([node], self._has_angles.__contains__)):
            return node
        candidate = self._build(numerator)
        atoms = {variable for monomial in numerator for variable, _ in monomial}
        cheaper = self._cost(candidate, atoms, angles) < self._cost(node, atoms, angles)
        return candidate if cheaper else node

    def _form(self, node: int) -> Form:
        g = self._graph
        op, args = g.op[node], g.args[node]
        if op == "const" and math.isfinite(g.data[node]):
            return ({(): g.data[node]} if g.data[node] else {}), ONE
        if op in ("sin", "cos"):
            self._has_angles.add(node)
            turn = self._angle(args[0])
            back = tuple((variable, -count) for variable, count in turn)
            halves = (0.5, 0.5) if op == "cos" else (-0.5j, 0.5j)
            return laurent.add({turn: halves[0]}, {back: halves[1]}), ONE
        if op not in ARITHMETIC:
            return _variable(node)
        if any(arg in self._has_angles for arg in args):
            self._has_angles.add(node)
        elif op not in ("mul", "neg"):
            return _variable(node)  # expanding (x - 1e8)**2 would lose its digits
        a, b = self._forms[args[0]], self._forms[args[-1]]
        if op == "neg":
            return laurent.add({}, a[0], -1), a[1]
        if op == "div":
            b = b[::-1] if args[1] in self._has_angles else _variable(g.div(g.one, args[1]))
        if op in ("mul", "div"):
            return _reduced(laurent.multiply(a[0], b[0]), laurent.multiply(a[1], b[1]))
        return _sum(a, b, 1 if op == "add" else -1)

    def _angle(self, node: int) -> Monomial:
        """An angle as whole multiples of simpler ones."""
        g = self._graph
        counts: dict[int, int] = defaultdict(int)
        stack = [(node, 1)]
        for _ in range(4 * _MAX_ANGLE_TERMS):
            if not stack:
                return tuple(sorted(item for item in counts.items() if item[1]))
            part, count = stack.pop()
            coefficient, rest = g.factor(part)
            if rest != part and g.is_const(coefficient) and g.data[coefficient].is_integer():
                stack.append((rest, count * int(g.data[coefficient])))
            elif g.op[part] in ("add", "sub"):
                stack.append((g.args[part][0], count))
                stack.append((g.args[part][1], count if g.op[part] == "add" else -count))
            else:
                counts[~part] += count
        return ((~node, 1),)

    def _build(self, polynomial: Polynomial) -> int:
        """Gathers the terms by their sine or cosine, each of which then costs one product."""
        g = self._graph
        gathered: dict[tuple[str, Monomial], Polynomial] = defaultdict(dict)
        for monomial, coefficient in polynomial.items():
            angle = tuple(item for item in monomial if item[0] < 0)
            rest = monomial[len(angle) :]
            if not angle:
                laurent.accumulate(gathered["cos", ()], rest, coefficient.real)
            elif angle[0][1] > 0:  # its conjugate holds the other half
                laurent.accumulate(gathered["cos", angle], rest, 2 * coefficient.real)
                laurent.accumulate(gathered["sin", angle], rest, -2 * coefficient.imag)
        _restore_squares(gathered)
        terms = []
        for (name, angle), factor in gathered.items():
            if factor:
                wave = g.apply(name[:3], g.sum(g.scale(count, ~v) for v, count in angle))
                wave = g.mul(wave, wave) if name.endswith("²") else wave
                terms.append(g.mul(self._plain(factor), wave))
        return g.sum(terms)

    def _plain(self, polynomial: Polynomial) -> int:
        g = self._graph
        terms = [
            g.scale(number.real, g.product(g.whole_power(v, power) for v, power in monomial))
            for monomial, number in sorted(polynomial.items())
        ]
        return g.sum(sorted(terms, key=lambda term: g.factor(term)[1]))

    def _angles(self, node: int) -> set[int]:
        g = self._graph
        parts = g.below([node], self._has_angles.__contains__)
        return {g.args[part][0] for part in parts if g.op[part] in ("sin", "cos")}

    def _cost(self, node: int, atoms: set[int], old_angles: set[int]) -> float:
        g = self._graph
        cost, angles = 0.0, set()
        seen, stack = set(atoms), [node]
        while stack:
            part = stack.pop()
            if part in seen:
                continue
            seen.add(part)
            op, args = g.op[part], g.args[part]
            if op in ("sin", "cos"):
                angles.add(args[0])
            elif op in ARITHMETIC:
                stack += args
                price = 1 if op in ("add", "sub") else 0
                if op == "mul" and g.level[args[0]] == g.level[args[1]]:
                    price = _PRODUCT
                if op == "div" and args[1] in self._has_angles:
                    cost += _QUOTIENT
                cost += price * (1 if g.moves(part) else _FIXED)
        for angle in angles:
            price = _ANGLE if angle in old_angles else _NEW_ANGLE
            cost += price * (1 if g.moves(angle) else _FIXED)
        return cost


def _variable(node: int) -> Form:
    return {((node, 1),): 1}, ONE


def _reduced(numerator: Polynomial, denominator: Polynomial) -> Form:
    quotient = None if denominator == ONE else laurent.divide(numerator, denominator)
    if quotient is None or any(v >= 0 and power < 0 for term in quotient for v, power in term):
        return numerator, denominator
    return quotient, ONE


def _sum(a: Form, b: Form, sign: int) -> Form:
    if a[1] == b[1]:
        to_a, to_b = ONE, ONE
    elif ratio := laurent.divide(a[1], b[1]):
        to_a, to_b = ONE, ratio
    elif ratio := laurent.divide(b[1], a[1]):
        to_a, to_b = ratio, ONE
    else:
        to_a, to_b = b[1], a[1]
    numerator = laurent.add(laurent.multiply(a[0], to_a), laurent.multiply(b[0], to_b), sign)
    return _reduced(numerator, laurent.multiply(a[1], to_a))


def _restore_squares(gathered: dict[tuple[str, Monomial], Polynomial]) -> None:
    """`1 - cos 2x` has lost its digits at small x, so write it as `2 sin² x` again."""
    constant = gathered["cos", ()]
    for (name, angle), factor in list(gathered.items()):
        if name != "cos" or not angle or any(count % 2 for _, count in angle):
            continue
        half = tuple((variable, count // 2) for variable, count in angle)
        for monomial in [monomial for monomial in factor if monomial in constant]:
            number = factor.pop(monomial).real
            sign = -1 if number * constant[monomial].real < 0 else 1
            laurent.accumulate(constant, monomial, -sign * number)
            square = gathered["sin²" if sign < 0 else "cos²", half]
            laurent.accumulate(square, monomial, 2 * sign * number)
