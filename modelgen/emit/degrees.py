"""Which nodes are polynomials in time. Their series end early, and so do sums over them."""

from __future__ import annotations

import math
from collections.abc import Iterable

from modelgen.derive.equations import Equations
from modelgen.emit.mass import Inverse
from modelgen.graph.core import Graph, Level

HIGHEST = 3  # beyond this a short sum saves too little


def state_degrees(equations: Equations, inverse: Inverse | None) -> dict[int, float]:
    """By node, with time's. `inverse` is the mass matrix's, if no row acts on the speeds."""
    g, states = equations.graph, equations.states
    speeds = [states[index] for index in equations.implicit]
    sources = {states[index]: [rate] for index, rate in equations.rates.items()}
    steady = [not g.support[momentum] & ~g.support_of(speeds) for momentum in equations.momenta]
    for (i, j), entry in inverse.entries.items() if inverse else ():
        # A momentum that changes with the position brings in the whole motion.
        known = steady[j] and g.level[entry] < Level.MOVING
        sources.setdefault(speeds[i], []).append(equations.forces[j] if known else speeds[i])
    found = dict.fromkeys(states, math.inf) | {equations.time: 1}
    for _ in range(HIGHEST + 1):
        of = degrees(g, [node for nodes in sources.values() for node in nodes], found)
        for state, nodes in sources.items():
            found[state] = max((of[node] + 1 for node in nodes if node != g.zero), default=0)
    return found


def degrees(g: Graph, roots: Iterable[int], of_inputs: dict[int, float]) -> dict[int, float]:
    """Of the roots and all under them; infinite for what is no polynomial."""
    found: dict[int, float] = {}
    for node in g.below(roots):
        parts = [found[arg] for arg in g.args[node]]
        if not g.moves(node):
            found[node] = 0
        elif g.op[node] in ("add", "sub", "neg", "select"):
            found[node] = max(parts)
        else:
            found[node] = sum(parts) if g.op[node] == "mul" else of_inputs.get(node, math.inf)
    return found
