"""Products, quotients and powers, in forms that do not overflow before their result does."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from modelgen.graph import switches
from modelgen.graph.core import Graph, Level

_OVERFLOWING = 1e200  # a denominator this much larger than its numerator gives a flat zero
_POLYNOMIAL = ("add", "sub", "mul", "neg")
_GROWING = ("exp", "expm1", "cosh", "sinh")
PARTIAL = ("pow", "log", "log1p", "asin", "acos", "acosh", "atanh")  # not real everywhere
# The series of u / (exp(u) - 1) + u / 2 in u², which is exact to rounding for |u| < 1/4.
_BERNOULLI = (1, 1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000)
PULSING, _HIGH_POWER = 3, 12  # exponents from which a power can make a narrow pulse
_LARGE_LOGARITHM = 20


def divides(factor: sp.Basic) -> bool:
    return isinstance(factor, sp.Pow) and factor.exp.is_Integer and -1000 < factor.exp < 0


def hides_delta(product: sp.Mul) -> bool:
    """SymPy differentiates a kink twice into terms such as `x * DiracDelta(x)`, which are zero."""
    deltas = [factor for factor in product.args if isinstance(factor, sp.DiracDelta)]
    if len(deltas) != 1 or len(deltas[0].args) > 1:
        return False
    u = deltas[0].args[0]
    vanishing = {u, -u, abs(u), *(kink(0, side) for kink in (sp.Max, sp.Min) for side in (u, -u))}
    powers = (factor.as_base_exp() for factor in product.args)
    return any(base in vanishing and exponent.is_positive for base, exponent in powers)


class Products:
    def __init__(self, graph: Graph, node_of: Callable[[sp.Basic], int]) -> None:
        """`node_of` gives the operands, which are lowered already."""
        self._graph, self._node = graph, node_of
        # The exponent of each base that can make a pulse or a pole.
        self.steep: dict[int, float] = {}
        self.may_be_unreal = True  # a factor, where a step beside it is zero

    def power(self, base: sp.Basic, exponent: int, sign: int = 1) -> int:
        """A `sign` of -1 tells that it will be divided by."""
        g = self._graph
        is_even = g.is_const(exponent) and g.data[exponent] % 2 == 0
        node = self._node(base.args[0] if isinstance(base, sp.Abs) and is_even else base)
        if g.is_const(exponent):
            self.note_steep(node, g.data[exponent] * sign)
        return switches.power(g, node, exponent)

    def product(self, part: sp.Basic) -> tuple[int, bool]:
        """The node, and whether it is a quotient."""
        g = self._graph
        factors = list(part.args) if isinstance(part, sp.Mul) else [part]
        above = self._join_exponentials(factors)
        above += [self._node(factor) for factor in factors if not divides(factor)]
        below = []
        for factor in filter(divides, factors):
            base, count = factor.base, -int(factor.exp)
            if isinstance(base, sp.cosh):
                # sech cannot overflow, nor can tanh, which takes up any sinh above it.
                for _ in range(count):
                    above.append(_over_cosh(g, above, self._node(base.args[0])))
            elif isinstance(base, sp.Abs) and count == 1 and self._node(base.args[0]) in above:
                above.remove(self._node(base.args[0]))
                above.append(switches.sign(g, self._node(base.args[0])))
            elif _take_logistic(g, above, self._node(base)):
                above.append(_quotient(g, g.one, g.whole_power(self._node(base), count - 1)))
            else:
                below.append(self.power(base, g.const(count), sign=-1))
        node = _quotient(g, g.product(above), g.product(below)) if below else g.product(above)
        return _gated(g, node, above) if self.may_be_unreal else node, bool(below)

    def note_steep(self, base: int, exponent: float) -> None:
        g = self._graph
        base = g.unsigned(base)[1]  # a quotient takes the sign outside
        # A sum of exponentials has guards of its own and no zero, and it may overflow.
        is_wild = exponent < 0 and _only_grows(g, base)
        if not (-PULSING if is_wild else 0) < exponent < _HIGH_POWER and exponent and g.moves(base):
            self.steep[base] = max(exponent, self.steep.get(base, 0), key=abs)

    def _join_exponentials(self, factors: list[sp.Basic]) -> list[int]:
        """SymPy splits exp(1000 x - 5000.0) into two factors that a double cannot hold."""
        g, numbers = self._graph, [factor for factor in factors if factor.is_Float and factor != 0]
        powers = [factor for factor in factors if isinstance(factor, sp.exp)]
        if not (powers and numbers) or abs(sp.log(abs(numbers[0]))) < _LARGE_LOGARITHM:
            return []
        shift = g.const(float(sp.log(abs(numbers[0]))))
        joined = g.apply("exp", g.sum([shift, *(self._node(power.args[0]) for power in powers)]))
        for used in (numbers[0], *powers):
            factors.remove(used)
        return [joined if numbers[0] > 0 else g.neg(joined)]


def _growing_parts(g: Graph, node: int) -> list[int]:
    """Its sums, products and growing functions, as far down as there is nothing else."""
    return g.below([node], lambda n: g.op[n] in _POLYNOMIAL or g.op[n] in _GROWING)


def _only_grows(g: Graph, node: int) -> bool:
    """Whether it holds an exponential, and nothing is taken from that."""
    parts = [g.op[part] for part in _growing_parts(g, node)]
    outer = g.below([node], lambda n: g.moves(n) and g.op[n] in _POLYNOMIAL)
    signs = [g.op[n] in ("sub", "neg") or any(g.unsigned(x)[0] for x in g.args[n]) for n in outer]
    return bool({"exp", "cosh"} & set(parts)) and not any(signs)


def over_expm1(g: Graph, u: int) -> int:
    """`u / (exp(u) - 1)`. Near zero a quotient of series would magnify rounding, so sum one."""
    square = g.mul(u, u)
    series = g.polynomial(square, _BERNOULLI)
    near = switches.holds(g, g.sub(square, g.const(1 / 16)), "<")
    far = _quotient(g, u, g.apply("expm1", u))
    return g.select(near, g.sub(series, g.scale(0.5, u)), far, continuous=True)


def _gated(g: Graph, product: int, factors: list[int]) -> int:
    """A step that is zero hides a factor that is not real there, as in `Heaviside(x) * sqrt(x)`."""
    steps = [f for f in factors if g.level[f] == Level.MODE]
    steps += [f for f in factors if g.level[f] == Level.PARAMETER and g.op[f] == "select"]
    if steps and any(g.op[node] in PARTIAL for node in g.below([product])):
        for step in steps:
            product = g.select(g.compare(step, "!="), product, g.zero)
    return product


def _over_cosh(g: Graph, above: list[int], u: int) -> int:
    sinh = g.apply("sinh", u)
    for index, factor in enumerate(above):
        if factor == sinh or (g.op[factor] == "mul" and g.args[factor] == (sinh, sinh)):
            above[index] = g.one if factor == sinh else sinh
            return g.apply("tanh", u)
    return g.apply("sech", u)


def _take_logistic(g: Graph, above: list[int], denominator: int) -> bool:
    """Turns an `exp(u)` above `c + exp(u)` into `1 / (1 + c exp(-u))`, if there is one."""
    for term in g.args[denominator] if g.op[denominator] == "add" else ():
        [other] = [arg for arg in g.args[denominator] if arg != term]
        if g.op[term] == "exp" and term in above and g.moves(term) and not g.moves(other):
            falling = g.mul(other, g.apply("exp", g.neg(g.args[term][0])))
            above[above.index(term)] = _quotient(g, g.one, g.add(g.one, falling))
            return True
    return False


def _quotient(g: Graph, numerator: int, denominator: int) -> int:
    """Where only the denominator can overflow, as in `1 / (1 + exp(u))`, the quotient survives."""

    def grows(node: int) -> bool:
        parts = _growing_parts(g, node)
        return any(g.op[n] in _GROWING and g.level[n] == Level.MOVING for n in parts)

    quotient = g.div(numerator, denominator)
    if not grows(denominator) or grows(numerator):
        return quotient
    limit = g.scale(_OVERFLOWING, g.add(g.one, g.size(numerator)))
    flat = g.compare(g.sub(g.size(denominator), limit), ">")
    return g.select(flat, g.zero, quotient, continuous=True)
