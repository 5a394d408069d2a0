"""Puts a model's kernels together as C files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from typing import Any

from modelgen.derive.equations import Equations
from modelgen.description import Description
from modelgen.emit import control, errors, kernels
from modelgen.emit.context import Context
from modelgen.emit.corners import corner_kernel, corner_switches
from modelgen.emit.damping import damping_kernel
from modelgen.emit.degrees import free_degree
from modelgen.emit.families import FamilyKernels
from modelgen.emit.jacobian import jacobian_kernel
from modelgen.emit.mass import NEGLIGIBLE, VANISHING, Mass
from modelgen.emit.rest_bounds import rest_bounds_kernel
from modelgen.emit.rows import Rows
from modelgen.emit.series import SeriesKernel, series_kernel
from modelgen.emit.sources import kernel_headers, template
from modelgen.emit.spelling import comment_text, guard_info, listed, row_info, table
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import has_roots
from modelgen.toolchain.program import JACOBIAN_UNIT, Program, Unit

_BRANCHING = ("select", "compare", "switch", "entry", "atan2")
_LARGEST_INT = 2**31 - 1
_ABSENT = SeriesKernel("", 0, 0, 0)
# Lines of C beyond which a higher optimisation level costs more to compile than it gives back.
# In long functions most of GCC's time goes to registers, loop indices and combining instructions.
# Limits on those cost no speed.
_QUICK_PASSES = (
    "--param=lra-max-considered-reload-pseudos=10 --param=ira-max-conflict-table-size=1 "
    "--param=max-combine-insns=2 -fno-ivopts "
    "-Wno-unused-command-line-argument -Wno-ignored-optimization-argument"
)
_HOT_LEVELS = ((15_000, "-O2 -fno-tree-slp-vectorize"), (60_000, f"-O1 {_QUICK_PASSES}"))
_FAMILY_LEVELS = ((2_400, _HOT_LEVELS[0][1]), _HOT_LEVELS[1])  # packs gain little from -O2
_LINES_PER_BRANCH = 12  # that take as long to optimise; branches alone never bring it to -O0
_COLD_LEVELS = ((2_400, "-O1"),)


def emit(equations: Equations) -> Program:
    context = Context(equations)
    g, mass, rows = context.graph, Mass(context), Rows(context)
    free = _ABSENT if context.constraint_count else series_kernel(context, mass.inverse, held=False)
    roots = [*context.values.slots, *equations.switches, *equations.rates_and_forces.values()]
    roots += [node for _, node in kernels.value_targets(context, mass.inverse)]
    context.in_values = set(g.below(roots, lambda node: g.level[node] >= Level.MODE))
    context.in_values |= _waves_of(g, context.in_values)
    held = series_kernel(context, None, held=True) if context.has_rows else _ABSENT
    for_held = [node for node in context.values.slots if node not in context.in_values]

    smooth = [free.text, mass.kernel()]
    hot = [held.text, errors.guard_errors(context), rows.kernel(for_held)]
    hot += [control.inverse_dynamics_kernel(context), mass.rates_kernel()]
    start_and_outputs = [kernels.start(context), kernels.outputs(context)]
    jacobian = jacobian_kernel(context, mass)
    cold = [kernels.event_applies(context), kernels.reset(context)]
    cold += [corner_kernel(context), control.output_jacobian_kernel(context)]
    cold += [rest_bounds_kernel(context), rows.constraint_errors(), rows.displacement()]
    cold += [errors.rate_errors(context), kernels.broken_assumption(context)]
    damping = damping_kernel(context, mass)
    cold.append(damping.text)
    families = [FamilyKernels(context, x, f"family{i}") for i, x in enumerate(equations.families)]
    smooth.insert(0, kernels.values(context, mass.inverse))
    constants = kernels.constants(context)

    legend = _legend(equations.description, equations.own_contacts)
    model_c = template("model.c.in").substitute(
        _model_fields(context, mass, free, held, families),
        legend=legend,
        row_tables=rows.tables(),
        damping_table=table("damping_place", damping.places),
        damping_entries=len(damping.places),
        jacobian_tables=jacobian.tables,
        colours=jacobian.colours,
        jacobian_fields=jacobian.fields,
        smooth_kernels="\n".join(filter(None, smooth)),
        kernels="\n".join(filter(None, hot)),
    )
    cold_c = template("cold.c.in").substitute(
        legend=legend,
        constants=constants,
        start_and_outputs="\n".join(start_and_outputs),
        kernels="\n".join(cold),
    )
    jacobian_c = template("jacobian.c.in").substitute(kernel=jacobian.text)
    return Program(
        units=(
            Unit("model.c", model_c, _optimisation(model_c, _HOT_LEVELS)),
            Unit("model_cold.c", cold_c, _optimisation(cold_c, _COLD_LEVELS)),
            Unit(JACOBIAN_UNIT, jacobian_c, _optimisation(jacobian_c, _COLD_LEVELS)),
            *_family_units(families),
        ),
        headers=dict(kernel_headers()),
        description=replace(
            equations.description,
            runs_in_lanes=_runs_in_lanes(context),
            outputs_use_forces="multiplier" in control.inputs_of_outputs(context),
            is_smooth=_is_smooth(equations),
            has_jumps=_has_jumps(context),
            **_switch_fields(equations),
        ),
        data=equations.tables,
    )


def _family_units(families: list[FamilyKernels]) -> list[Unit]:
    if not families:
        return []
    text = template("families.c.in").substitute(
        kernels="\n".join(family.kernels for family in families),
        entries=listed(family.entry() for family in families),
    )
    return [Unit("model_families.c", text, _optimisation(text, _FAMILY_LEVELS))]


def _waves_of(g: Graph, stored: set[int]) -> set[int]:
    """The sines and cosines of stored phases. Once stored, those lack the time's extra digits."""
    angles = {g.args[node][0] for node in range(len(g)) if g.op[node] in ("sin", "cos")} & stored
    phases = [x for x in sorted(angles) if all(kind != "state" for kind, _ in g.inputs_under([x]))]
    return {g.node(op, (phase,)) for phase in phases for op in ("sin", "cos")}


def _runs_in_lanes(context: Context) -> bool:
    """Lanes cannot branch, and see a denominator only at the ends of their steps."""
    g, equations = context.graph, context.equations
    nodes = g.below(
        [*context.constants.slots, *context.values.slots, *equations.momenta, *context.in_values]
    )
    return not (
        any(not guard.is_simple_pole for guard in equations.guards)
        or equations.rows
        or equations.families
        or any(g.op[node] in _BRANCHING for node in nodes)
    )


def _is_smooth(equations: Equations) -> bool:
    """Whether no row, reset or switch can act. A root's base is a switch that seldom flips."""
    resets = any(event.has_reset for event in equations.events)
    switches = any(guard.kind in ("sign", "stair") for guard in equations.guards)
    return not (equations.rows or equations.families or resets or switches)


def _has_jumps(context: Context) -> bool:
    """Kinks, such as those of `Abs` and of tables, leave the rates continuous."""
    g, equations = context.graph, context.equations
    resets = any(event.has_reset for event in equations.events)
    is_held = any(row.kind not in ("constraint", "invariant") for row in equations.rows)
    if resets or is_held or equations.families or equations.corner_law:
        return True
    if equations.rows:
        return bool(equations.switches)
    for node in g.below([*equations.forces, *equations.rates.values()], g.moves):
        is_kink = (g.op[node] == "select" and g.data[node]) or g.op[node] == "pow"
        operands = g.args[node][:2] if g.op[node] == "pow" else g.args[node][bool(is_kink) :]
        if any(g.level[arg] == Level.MODE and g.op[arg] != "entry" for arg in operands):
            return True
    return False


def _moves_rows(equations: Equations) -> list[int]:
    """For each parameter, whether it enters more than the forces, the events and the outputs."""
    roots = [*equations.momenta, *(equations.rates[i] for i in range(equations.coordinates))]
    roots += [x for row in equations.rows for x in (row.velocity, row.position) if x is not None]
    roots += [x for row in equations.rows for x in row.push or ()]
    roots += [x for law in equations.contacts for x in astuple(law)]
    roots += [x for family in equations.families for own in family.constants for x in own]
    for guard in equations.guards:
        is_period = guard.kind == "event" and equations.events[guard.owner].is_clock
        if guard.kind == "gap" or is_period:
            roots.append(guard.value)
    inputs = equations.graph.inputs_under(roots)
    return [int(("param", i) in inputs) for i in range(equations.parameter_count)]


def _switch_fields(equations: Equations) -> dict[str, Any]:
    """The fields of the `Description` that tell of switches."""
    g, names = equations.graph, equations.description.names
    roots = [*equations.rates.values(), *equations.forces, *equations.momenta, *equations.outputs]
    roots += [*(guard.value for guard in equations.guards), *equations.initial.values()]
    fixed = [n for n in g.below(roots) if g.op[n] == "switch" and g.level[n] <= Level.PARAMETER]
    kinked = sorted(index for _, index in g.inputs_under(fixed) if index < len(names.params))
    return {
        "has_switches": bool(fixed or equations.switches),
        "kinked_params": tuple(names.params[index] for index in kinked),
    }


def _optimisation(text: str, levels: Sequence[tuple[int, str]]) -> str:
    lines = text.count("\n")
    size = min(lines + _LINES_PER_BRANCH * text.count(" ? "), max(lines, levels[-1][0]))
    return next((flag for limit, flag in levels if size <= limit), "-O0")


def _legend(description: Description, own_contacts: Iterable[int]) -> str:
    names = description.names
    lines = [f"The model {comment_text(names.model)}, as compiled by modelgen.", ""]
    own = [description.guards[index] for index in own_contacts]
    guards = [*own, *description.guards[len(names.contacts) :]]
    arrays = {"y": names.states, "p": names.params, "guard": guards}
    for array, labels in arrays.items():
        lines += [
            f"  {array}[{index}]  {comment_text(label)}" for index, label in enumerate(labels)
        ]
    return "\n * ".join(lines).replace(" \n", "\n")


def _model_fields(
    context: Context,
    mass: Mass,
    free: SeriesKernel,
    held: SeriesKernel,
    families: list[FamilyKernels],
) -> dict[str, Any]:
    """What model.c.in takes, besides its kernels."""
    g, equations = context.graph, context.equations
    law, mass_tables = equations.corner_law, mass.pattern()
    description, observed = equations.description, control.inputs_of_outputs(context)
    signs = [description.signs.get(name, 0) for name in description.names.states]
    return {
        "states": len(equations.states),
        "coordinates": equations.coordinates,
        "speeds": len(context.speeds),
        "params": equations.parameter_count,
        "outputs": len(equations.outputs),
        "outputs_use_rates": int(not observed.isdisjoint(("rate", "multiplier"))),
        "reads_forces": int("multiplier" in observed or bool(equations.sensed)),
        "senses_forces": int(bool(equations.sensed)),
        "rows": len(equations.rows),
        "solved_rows": len(context.solved_rows),
        "constraints": context.constraint_count,
        "invariants": sum(row.kind == "invariant" for row in equations.rows),
        "contacts": len(equations.contacts),
        "events": len(equations.events),
        "switches": len(equations.switches),
        "guards": len(equations.guards),
        "free_guards": len(context.free_guards),
        "constant_count": len(context.constants.slots),
        "value_count": len(context.values.slots),
        "scratch_count": context.scratch.used,
        "history_width": max(
            [free.history_width, held.history_width, *(x.history_width for x in families)]
        ),
        "all_guards": context.count("guards", len(equations.guards)),
        "all_free_guards": context.count("free_guards", len(context.free_guards)),
        "families": len(families),
        "public_contacts": len(description.names.contacts),
        "public_rows": len(description.forces),
        "public_contact": table("public_contact", equations.own_contacts),
        "public_row": table(
            "public_row", context.force_columns(context.solved_rows, equations.own_contacts)
        ),
        "family": "mg_model_families" if families else "0",
        "pivots": mass.pivot_table(),
        "mass_tables": mass_tables,
        "mass_pattern": "mass_start, mass_column" if mass_tables else "0",
        "free_degree": 0 if context.constraint_count else free_degree(equations, mass.inverse),
        "mass_is_constant": int(mass.is_constant),
        "speeds_are_velocities": int(equations.speeds_are_velocities),
        "is_linkage": int(description.kind.is_kinematic),
        "series_needs_inverse": int(mass.inverse is None),
        "free_size": f"{free.operations}, {free.full_sums}",
        "held_size": f"{held.operations}, {held.full_sums}",
        "rates": "rates" if mass.is_solved_afresh else "0",
        "has_roots": int(has_roots(g, (guard.value for guard in context.free_guards))),
        "free_series": "free_series" if free.text else "0",
        "held_series": "held_series" if held.text else "0",
        "vanishing": VANISHING,
        "negligible": NEGLIGIBLE,
        "quaternions": len(description.names.quaternions),
        "quaternion_state": ", ".join(map(str, description.names.quaternions)) or "0",
        "mechanical_states": equations.mechanical_states,
        "discontinuities": len(law.corners) if law else 0,
        "speed_switches": len(law.speed_switches) if law else 0,
        "terms": len(law.terms) if law else 0,
        "speeds_are_momenta": int(bool(law and law.speeds_are_momenta)),
        "discontinuity": table("discontinuity", corner_switches(context)),
        "is_angle": table("is_angle", errors.angles(equations)),
        "is_error_read": table("is_error_read", errors.errors_read(equations)),
        "sign": table("sign", signs) if any(signs) else "",
        "sign_or_null": "sign" if any(signs) else "0",
        "moves_rows": table("moves_rows", _moves_rows(equations)),
        "speed_state": ", ".join(map(str, equations.implicit)) or "0",
        "row_info": listed(
            row_info(row, row.kind == "sliding" and row.owner in equations.coupled_switches)
            for row in equations.rows
        ),
        "guard_info": listed(map(guard_info, equations.guards)),
        "event_info": listed(
            f"{event.direction}, {min(event.terminal, _LARGEST_INT)}, "
            f"{int(event.has_reset)}, {int(event.is_clock)}, "
            f"{int(event.is_on_force)}"
            for event in equations.events
        ),
    }
