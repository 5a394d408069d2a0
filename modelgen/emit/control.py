"""The kernels for control: inverse dynamics, and the gradients of the outputs."""

from __future__ import annotations

from modelgen.emit.context import Context
from modelgen.graph.core import Level
from modelgen.graph.differentiate import Forward


def inverse_dynamics_kernel(context: Context) -> str:
    """Where momenta pass from link to link, this is the recursive Newton-Euler method."""
    g, equations, block = context.graph, context.equations, context.block()
    seeds = {equations.states[index]: rate for index, rate in equations.rates.items()}
    seeds |= {speed: g.input("acceleration", i) for i, speed in enumerate(context.speeds)}
    changes = Forward(g, seeds | {equations.time: g.one})(equations.momenta)
    for index, force in enumerate(map(g.sub, changes, equations.forces)):
        block.assign(f"out[{index}]", force)
    return block.function(
        "The forces to add for the given accelerations.",
        "static void inverse_dynamics(mg_work *w, const mg_real *given, mg_real *restrict out)",
    )


def output_jacobian_kernel(context: Context) -> str:
    g, equations, block = context.graph, context.equations, context.block()
    count = len(equations.states)
    if outputs := equations.outputs[1 : 1 + len(equations.description.outputs)]:
        seeds = {state: g.input("seed", i, Level.INNER) for i, state in enumerate(equations.states)}
        seeds |= {
            g.input("rate", i): g.input("slope", i * count, Level.INNER) for i in range(count)
        }
        changes = Forward(g, seeds)(outputs)
        block.hoist(changes)
        block.line(f"for (int column = 0; column < {count}; column++, out++) {{")
        for index, change in enumerate(changes):
            block.assign(f"out[{index * count}]", change)
        block.line("}")
    return block.function(
        "The gradient of each of the user's outputs. `given` is the Jacobian of the rates.",
        "void mg_model_output_jacobian(mg_work *w, const mg_real *given, mg_real *restrict out)",
    )


def inputs_of_outputs(context: Context) -> set[str]:
    """Their kinds, such as "rate" and "multiplier"."""
    return {kind for kind, _ in context.graph.inputs_under(context.equations.outputs)}
