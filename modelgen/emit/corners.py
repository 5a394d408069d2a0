"""The kernel from which the engine finds the velocities beyond a corner in the Lagrangian."""

from __future__ import annotations

from modelgen.derive.equations import CornerLaw
from modelgen.emit.context import Context
from modelgen.graph.core import Level
from modelgen.graph.differentiate import ErrorBound, Forward, gradient


def corner_switches(context: Context) -> list[int]:
    """Their indices among the switches. Those on speeds come last."""
    law, switches = context.equations.corner_law, context.equations.switches
    return [switches.index(node) for node in law.corners + law.speed_switches] if law else []


def corner_kernel(context: Context) -> str:
    block = context.block()
    if law := context.equations.corner_law:
        block.line("const mg_real *given __attribute__((unused)) = w->state_error;")
        for target, node in _side(context, law).items():
            block.line(f"out->{target} = {block.value(node)};")
    return block.function(
        "The Lagrangian and its momenta, and the rate and the normal of one corner.",
        "void mg_model_side(mg_work *w, int column, mg_side *out)",
    )


def _side(context: Context, law: CornerLaw) -> dict[str, int]:
    g, equations = context.graph, context.equations
    states, positions = equations.states, equations.states[: equations.coordinates]
    first = len(equations.contacts) + len(equations.events)
    corners = corner_switches(context)[: len(law.corners)]
    surfaces = [equations.guards[first + switch].value for switch in corners]
    chosen = [g.input("seed", place, Level.INNER) for place in range(len(surfaces))]
    surface = g.sum(g.select(c, s, g.zero) for c, s in zip(chosen, surfaces, strict=True))

    rates = {states[i]: node for i, node in equations.rates.items()}
    [rate] = Forward(g, rates | {equations.time: g.one})([surface])
    [moving] = Forward(g, {state: rates[state] for state in positions})([surface])
    slope = gradient(g, [(moving, g.one)], context.speeds)
    error = ErrorBound(g, {state: g.input("error", i) for i, state in enumerate(states)})
    arrays = {
        "slope": slope,
        "normal": gradient(g, [(surface, g.one)], positions) if law.speeds_are_momenta else slope,
        "velocity": law.velocities,
        "momentum": law.momenta,
        "momentum_error": error(law.momenta) if law.speed_switches else [],
        "term": law.terms,
        "term_error": error(law.terms),
    }
    entries = {f"{name}[{i}]": n for name, nodes in arrays.items() for i, n in enumerate(nodes)}
    return entries | {"rate": rate}
