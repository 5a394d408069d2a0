"""The kernels that bound what errors and rounding can do to the guards and the rates."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from modelgen.derive.equations import Equations, Guard
from modelgen.emit.context import Context
from modelgen.graph.core import Graph
from modelgen.graph.differentiate import ErrorBound

ROUNDING = 8 * sys.float_info.epsilon  # as ROUNDING in C


def errors_of(
    g: Graph, guards: Iterable[Guard], states: Sequence[int], sensed: Sequence[int] = ()
) -> list[int]:
    """A pole must be seen however narrow it is, so a denominator's error is only its rounding."""
    time = g.input("time")
    seeds = {node: g.input("error", index) for index, node in enumerate(states)}
    seeds |= {node: g.input("sensed_error", g.data[node][1]) for node in sensed}
    usual = ErrorBound(g, seeds | {time: g.input("time_error")})
    rounding = ErrorBound(g, {node: g.scale(ROUNDING, g.size(node)) for node in (*seeds, time)})

    def error_of(guard: Guard) -> int:
        bound = rounding if guard.kind == "power" and guard.setting < 0 else usual
        [error] = bound([guard.value])
        # A stair's bounds are not zero, and so have a rounding of their own.
        return g.add(error, g.scale(ROUNDING, g.size(guard.value))) if guard.bounds else error

    return [error_of(guard) for guard in guards]


def guard_errors(context: Context) -> str:
    block, equations = context.block(), context.equations
    errors = errors_of(context.graph, context.free_guards, equations.states, equations.sensed)
    for index, error in enumerate(errors):
        block.assign(f"out[{context.guard(index)}]", error)
    return block.function(
        "How far the given errors in the states and in time can move each guard.",
        "static void guard_errors(mg_work *w, const mg_real *given, mg_real *restrict out)",
    )


def rate_errors(context: Context) -> str:
    g, equations, block = context.graph, context.equations, context.block()
    inputs = (*equations.states, equations.time)
    bound = ErrorBound(g, {node: g.input("error", index) for index, node in enumerate(inputs)})
    rates = equations.rates_and_forces
    for (index, rate), error in zip(rates.items(), bound(rates.values()), strict=True):
        block.assign(f"out[{index}]", g.add(error, g.scale(ROUNDING, g.size(rate))))
    return block.function(
        "How far the given errors can move each state's rate, or the force on a speed.",
        "void mg_model_rate_errors(mg_work *w, const mg_real *given, mg_real *out)",
    )


def angles(equations: Equations) -> list[int]:
    """For each state, 1 if it turns a gap: by its own sine and cosine, or in a quaternion."""
    gaps = [guard.value for guard in equations.guards if guard.kind == "gap"]
    found = _under_sines(equations.graph, gaps)
    for family in equations.families:
        places = _under_sines(family.graph, [x.value for x in family.guards if x.kind == "gap"])
        found |= {states[place] for states in family.states for place in places}
    found |= {i + part for i in equations.description.names.quaternions for part in range(4)}
    return [int(index in found) for index in range(len(equations.states))]


def errors_read(equations: Equations) -> list[int]:
    """For each state, 1 if its error enters the equations."""
    roots = [*equations.rates.values(), *equations.forces, *(x.value for x in equations.guards)]
    found = _errors_under(equations.graph, roots)
    for family in equations.families:
        places = _errors_under(family.graph, [x.value for x in family.guards])
        found |= {states[place] for states in family.states for place in places}
    return [int(index in found) for index in range(len(equations.states))]


def _errors_under(g: Graph, roots: Iterable[int]) -> set[int]:
    return {index for kind, index in g.inputs_under(roots) if kind == "atol"}


def _under_sines(g: Graph, roots: Iterable[int]) -> set[int]:
    arguments = (g.args[node][0] for node in g.below(roots) if g.op[node] in ("sin", "cos"))
    return {index for argument in arguments for index in g.states_in_sum(argument)}
