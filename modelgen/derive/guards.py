"""Finds the guards that the functions in a model bring with them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping

from modelgen.derive.equations import Guard
from modelgen.derive.products import PULSING
from modelgen.graph import switches
from modelgen.graph.core import Graph, Level
from modelgen.graph.functions import FUNCTIONS

_DEEPEST_FRACTION = 2


def moving_switches(g: Graph, roots: Iterable[int]) -> list[int]:
    """The switches under the roots that can flip during a run, inner ones first."""
    return [n for n in g.below(roots) if g.op[n] == "switch" and g.level[n] == Level.MODE]


def function_guards(
    g: Graph,
    roots: Iterable[int],
    modes: list[int],
    origins: Mapping[int, Callable[[], str]],
    steep: Mapping[int, float],
    kinks: Container[int],
) -> list[Guard]:
    """A guard for each switch in `modes`, then those of roots, steep powers and saturations.

    `origins` gives the switches' labels, and `steep` the exponent of each base that can pulse.
    `kinks` are the switches in contacts that the user typed.
    """
    nodes = g.below(roots, lambda node: g.level[node] >= Level.MODE)
    number = {switch: index for index, switch in enumerate(modes)}
    labels = [origins[switch]() if switch in origins else "a switch" for switch in modes]
    # A series carries a root on below zero, as if sqrt(x**2) were x; so its value is watched.
    root_guards, sides = {}, {}
    for node in nodes:
        if g.op[node] == "pow" and len(g.args[node]) == 3:
            base, _, mode = g.args[node]
            index = number.get(g.unsigned(mode)[1])
            if index is not None and index not in root_guards:
                first = min(n for n in nodes if g.op[n] == "pow" and g.args[n][::2] == (base, mode))
                value = g.select(g.compare(mode, ">"), first, g.one)
                root_guards[index] = Guard("root", index, value, labels[index])
                sides[index] = -1 if g.unsigned(mode)[0] else 1
    guards = []
    for index, switch in enumerate(modes):
        value, bounds = switches.watched(g, switch)
        kind = "stair" if bounds else "base" if index in root_guards else "sign"
        setting = sides.get(index, switch in kinks)
        guards.append(Guard(kind, index, value, labels[index], bounds, setting))
    guards += root_guards.values()
    divisors = _divisors(g, nodes)
    for node in filter(steep.__contains__, nodes):
        # A false division, as in the inverse of a transform, has cancelled by now.
        if steep[node] > 0 or not divisors.isdisjoint(_factors(g, [node])):
            watched = _numerator(g, node) if -PULSING < steep[node] < 0 else node
            guards += [] if watched is None else [_power_guard(g, watched, steep[node])]
    cosines = [g.apply("cos", *g.args[n]) for n in nodes if g.op[n] == "tan" and g.moves(n)]
    guards += [_power_guard(g, cosine, -1) for cosine in cosines]
    return guards + _saturation_guards(g, nodes)


def _numerator(g: Graph, denominator: int) -> int | None:
    """What vanishes with a denominator, and lacks its poles, which would halt the steps.

    Common factors cancel, as a multiple zero cannot be seen to be that of a 0 / 0. There is no
    numerator for a pivot deep in an elimination: it uses each earlier one many times, and so its
    degree doubles at each level.
    """
    nodes, depth, uses = g.below([denominator]), dict[int, int](), dict[int, int]()
    for node in nodes:
        args = g.args[node] if g.moves(node) else ()
        depth[node] = _has_pole(g, node) + max((depth[arg] for arg in args), default=0)
        uses[node] = _has_pole(g, node) + sum(uses[arg] for arg in args)
    shares_fractions = uses[denominator] > sum(_has_pole(g, node) for node in nodes)
    if shares_fractions and depth[denominator] > _DEEPEST_FRACTION:
        return None
    if not depth[denominator]:
        return denominator
    powers: dict[int, Counter[int]] = {}  # of each node's factors; negative in its denominator
    for node in nodes:
        op, args = g.op[node] if g.moves(node) else "const", g.args[node]
        own = powers[node] = Counter()
        if op in ("mul", "div"):
            own.update(powers[args[0]])
            (own.update if op == "mul" else own.subtract)(powers[args[1]])
        elif op == "neg":
            own.update([g.const(-1)])
            own.update(powers[args[0]])
        elif op == "tan":
            own.update({g.apply("sin", *args): 1, g.apply("cos", *args): -1})
        elif op in ("add", "sub", "select") and depth[node]:
            a, b = (powers[arg] for arg in args[-2:])
            own.update({factor: min(a[factor], b[factor]) for factor in [*a, *b]})
            x, y = (g.product((each - own).elements()) for each in (a, b))
            joined = g.select(args[0], x, y) if op == "select" else getattr(g, op)(x, y)
            own[joined] += 1
        else:
            own[node] = 1
    found = g.product(powers[denominator].elements())
    has_poles = any(_has_pole(g, node) for node in g.below([found], g.moves))
    return found if g.moves(found) and not has_poles else None


def _has_pole(g: Graph, node: int) -> bool:
    return g.op[node] in ("div", "tan") and g.moves(g.args[node][-1])


def _factors(g: Graph, products: list[int]) -> list[int]:
    seen, stack = set(), list(products)
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            stack += g.args[node] if g.op[node] in ("mul", "neg", "div") else ()
    return [node for node in seen if g.moves(node)]


def _divisors(g: Graph, nodes: list[int]) -> set[int]:
    place = {"div": 1, "pow": 0}
    return set(_factors(g, [g.args[n][place[g.op[n]]] for n in nodes if g.op[n] in place]))


def _power_guard(g: Graph, base: int, exponent: float) -> Guard:
    """With squares in it, a denominator can come near zero and leave again within a step."""
    terms = g.below([base], lambda node: g.op[node] in ("add", "sub", "neg", "mul"))
    has_square = any(g.op[n] == "mul" and len(set(g.args[n])) == 1 and g.moves(n) for n in terms)
    is_simple = -PULSING < exponent < 0 and not (has_square and g.op[base] in ("add", "sub"))
    return Guard("power", 0, base, "a power", setting=exponent, is_simple_pole=is_simple)


def _saturation_guards(g: Graph, nodes: list[int]) -> list[Guard]:
    """One for each argument of a function that goes flat, such as `exp` or `tanh`."""
    saturations: dict[int, float] = {}
    for node in nodes:
        level = FUNCTIONS[g.op[node]].saturation if g.op[node] in FUNCTIONS else None
        if level and g.moves(node):
            argument = g.unsigned(g.args[node][0])[1]
            saturations[argument] = min(level, saturations.get(argument, level))
    return [
        Guard("saturation", 0, argument, "an exponential", setting=level)
        for argument, level in saturations.items()
    ]
