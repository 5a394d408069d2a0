"""The kernels that evaluate a model at one instant."""

from __future__ import annotations

from modelgen.emit.context import Context
from modelgen.emit.mass import Inverse
from modelgen.graph.core import Level


def constants(context: Context) -> str:
    block = context.block(first=True)
    for node, slot in context.constants.slots.items():
        block.assign(f"c[{slot}]", node)
    return block.function(
        "What depends on the parameters alone.", "void mg_model_constants(mg_work *w)"
    )


def start(context: Context) -> str:
    equations, block = context.equations, context.block()
    for array, nodes in (("initial", equations.initial), ("guess", equations.guess)):
        for index, node in nodes.items():
            block.assign(f"{array}[{index}]", node)
    for index, contact in enumerate(equations.contacts):
        block.assign(f"friction[{2 * index}]", contact.static_friction)
        block.assign(f"friction[{2 * index + 1}]", contact.kinetic_friction)
    return block.function(
        "The start values and guesses that the model gives, and its coefficients of friction.",
        "void mg_model_start(mg_work *w, mg_real *initial, mg_real *guess, mg_real *friction)",
    )


def value_targets(context: Context, inverse: Inverse | None) -> list[tuple[str, int]]:
    """What `values` writes besides the nodes that other kernels ask for."""
    equations = context.equations
    targets = [
        (f"w->guard[{context.guard(i)}]", guard.value)
        for i, guard in enumerate(context.free_guards)
    ]
    targets += [(f"w->armed[{i}]", contact.armed) for i, contact in enumerate(equations.contacts)]
    margins = inverse.margins if inverse else ()
    return targets + [(f"w->margin[{i}]", margin) for i, margin in enumerate(margins)]


def values(context: Context, inverse: Inverse | None) -> str:
    equations, block = context.equations, context.block(stored=lambda node: False)
    block.mode_places = {switch: index for index, switch in enumerate(equations.switches)}
    targets = value_targets(context, inverse)
    targets += [
        (f"v[{slot}]", n) for n, slot in context.values.slots.items() if n in context.in_values
    ]
    block.batch_angles([*equations.switches, *(node for _, node in targets)])
    for target, node in sorted(targets, key=lambda target: target[1]):
        block.assign(target, node)
    for switch in equations.switches:
        block.line(f"(void){block(switch)};")
    for index, guard in enumerate(equations.guards):
        for side, bound in zip(("lower", "upper"), guard.bounds or (), strict=False):
            block.line(f"w->{side}[{context.guard(index)}] = mg_value({block(bound)});")
    return block.function(
        "The forces and the guards, at order 0.", "static void values(mg_work *w)"
    )


def outputs(context: Context) -> str:
    block = context.block()
    for index, node in enumerate(context.equations.outputs):
        block.assign(f"out[{index}]", node)
    return block.function(
        "The energy, the outputs, and the scene.",
        "void mg_model_outputs(mg_work *w, mg_real *restrict out)",
    )


def event_applies(context: Context) -> str:
    block = context.block()
    for index, event in enumerate(context.equations.events):
        if event.when != context.graph.one:
            block.line(f"if (event == {index}) return mg_value({block(event.when)});")
    block.line("return 1;")
    return block.function(
        "Each event's `when`: 0, 1 or NaN.", "double mg_model_event_applies(mg_work *w, int event)"
    )


def broken_assumption(context: Context) -> str:
    g, block = context.graph, context.block(stored=lambda node: False)
    for index, margins in enumerate(context.equations.assumptions):
        for margin in margins:
            applies = "is_start && " if g.level[margin] > Level.PARAMETER else ""
            block.line(f"if ({applies}mg_value({block.value(margin)}) < 0) return {index};")
    block.line("(void)is_start;")
    block.line("return -1;")
    return block.function(
        "The first assumption that the values break, or -1.",
        "int mg_model_broken_assumption(mg_work *w, int is_start)",
    )


def reset(context: Context) -> str:
    block = context.block()
    for index, event in enumerate(context.equations.events):
        for array, changes in (("new_y", event.states), ("new_p", event.params)):
            for slot, node in changes.items():
                block.line(f"if (event == {index}) {array}[{slot}] = {block.value(node)};")
    return block.function(
        "Each event's reset.",
        "void mg_model_reset(mg_work *w, int event, mg_real *new_y, mg_real *new_p)",
    )
