"""The kernel that bounds what time can still do to a model at rest.

Time, and any first-order states beside the coordinates and speeds, range over intervals. All else
stays as it is.
"""

from __future__ import annotations

from modelgen.emit.block import Block
from modelgen.emit.bounds import Bounds
from modelgen.emit.context import Context
from modelgen.emit.corners import corner_switches

_MOST_NODES = 1000  # more would slow every build, for the sake of a shorter wait for rest


class _RestBounds(Bounds):
    def __init__(self, block: Block, boxes: dict[int, str], varying: set[int]) -> None:
        super().__init__(block, boxes.__getitem__)
        self._varying = varying

    def _varies(self, node: int) -> bool:
        return node in self._varying

    def _range(self, node: int) -> str:
        g = self._block.graph
        op, args, data = g.op[node], g.args[node], g.data[node]
        if op == "switch" and data[0] == "table":
            ends = (f"mg_piece(w->tables, {data[1]}, {self(args[0])}.{x})" for x in ("low", "high"))
            return f"isnan({self(args[0])}.low) ? MG_ANY : mg_between({', '.join(ends)})"
        if op == "entry":
            piece = self(args[0])
            entry = f"mg_entry_of(w->tables, {data[0]}, {piece}.low, {data[1]})"
            return f"mg_is_point({piece}) ? mg_point({entry}) : MG_ANY"
        return super()._range(node)


def rest_bounds_kernel(context: Context) -> str:
    block = context.block()
    block.line(f"return {int(_write_bounds(context, block))};")
    return block.function(
        "How far time can change each rate or force. Gives 0 if it can change anything else.",
        "int mg_model_rest_bounds(mg_work *w, const mg_interval *box, mg_interval *change)",
    )


def _write_bounds(context: Context, block: Block) -> bool:
    g, equations = context.graph, context.equations
    acting = [i for i, x in enumerate(equations.events) if x.has_reset or x.has_impact]
    if any(family.is_timed for family in equations.families):
        return False
    if any(equations.events[index].is_clock for index in acting):
        return False
    first_event = len(equations.contacts)
    guards_of_acting = [equations.guards[first_event + i].value for i in acting]
    first_order = range(equations.mechanical_states, len(equations.states))
    is_driven = equations.description.depends_on_time or bool(first_order)
    if is_driven and g.support_of(guards_of_acting) & g.support_of(equations.sensed):
        return False
    guards = [*range(first_event), *(first_event + index for index in acting)]
    driving = equations.rates_and_forces
    fixed = _must_stay_fixed(context)

    boxes = {equations.time: "box[0]"} | {equations.states[i]: f"box[{1 + i}]" for i in first_order}
    varying = set(boxes)
    for node in g.below([*fixed, *driving.values(), *(equations.guards[i].value for i in guards)]):
        if not varying.isdisjoint(g.args[node]):
            varying.add(node)
    if len(varying) > _MOST_NODES:
        return False
    bounds = _RestBounds(block, boxes, varying)
    for node in sorted(varying.intersection(fixed)):
        block.line(f"if (!mg_is_point({bounds(node)})) return 0;")
    for index in guards:
        if (value := equations.guards[index].value) in varying:
            error = f"mg_value(w->error[{context.guard(index)}])"
            block.line(f"if (!mg_keeps_its_side({bounds(value)}, {error})) return 0;")
    for index, node in driving.items():
        if node in varying:
            block.line(f"change[{index}] = mg_change({bounds(node)}, mg_value({block(node)}));")
    return True


def _must_stay_fixed(context: Context) -> list[int]:
    g, equations = context.graph, context.equations
    fixed = [*equations.momenta, *(contact.armed for contact in equations.contacts)]
    for row in context.solved_rows:
        fixed += [] if row.kind == "normal" else [row.velocity, *(row.push or ())]
    # A step in the potential that moves could reach a body, though it exerts no force before.
    positions = g.support_of(equations.states[: equations.coordinates])
    corners = [equations.switches[index] for index in corner_switches(context)]
    return fixed + [switch for switch in corners if g.support_of(g.args[switch]) & positions]
