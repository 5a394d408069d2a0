"""Derives the equations of each kind of model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import sympy as sp

from modelgen.derive import sliding
from modelgen.derive.contacts import ContactEquations, Site, contact_equations, lower_sites
from modelgen.derive.corners import hamiltonian_corners, lagrangian_corners
from modelgen.derive.description import describe
from modelgen.derive.equations import CornerLaw, Equations, EventLaw, Family, Guard, Row
from modelgen.derive.families import Families
from modelgen.derive.forces import UsedForces, as_sampled, sensed_under
from modelgen.derive.formulations import (
    Dynamics,
    hamiltons_equations,
    kanes_equations,
    lagranges_equations,
)
from modelgen.derive.guards import function_guards, moving_switches
from modelgen.derive.orifices import with_finite_slopes
from modelgen.derive.variables import Variables
from modelgen.errors import ModelError
from modelgen.graph.core import Graph, Level
from modelgen.model.base import Model
from modelgen.model.kinds import Hamiltonian, Kane, Lagrangian
from modelgen.scene import flatten_scene
from modelgen.symbolic.table import packed

MAX_STATES = 4000
_MOST_MIXED_FORCES = 12
_ROUNDING = 1e-12  # a constraint that is a number this small is identically zero


def derive(model: Model) -> Equations:
    if len(model.states) > MAX_STATES:
        raise ModelError(
            f"The model has {len(model.states):,} states, past the limit of {MAX_STATES:,}. "
            "modelgen's matrices are dense: use fewer states, or a sparse solver."
        )
    return _Derivation(model).equations()


class _Derivation:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.graph = Graph()
        self.variables = Variables(self.graph, model)
        self.rates = dict(self.variables.explicit_rates)
        self.implicit = [i for i in range(len(model.states)) if i not in self.rates]
        self.state_index = {name: index for index, name in enumerate(model.state_names)}
        self.rows: list[Row] = []

    def equations(self) -> Equations:
        g, model, variables = self.graph, self.model, self.variables
        self.momenta, self.forces, energy = self._dynamics()
        self._ease_roots()
        self._add_constraints()
        sites = lower_sites(variables)
        shapes, drawn = flatten_scene(model)
        used = UsedForces(variables, drawn)
        (contacts, gaps, slips, _), own_contacts, families = self._contacts(sites, used.contacts)
        used.make_known(self.rows, own_contacts)
        events, crossings = self._events()
        corner_law = self._corner_law(energy)
        watched = [
            *(corner_law.corners + corner_law.speed_switches if corner_law else ()),
            *self.rates.values(),
            *self.momenta,
            *self.forces,
            *(guard.value for guard in gaps + crossings + slips),
            *(row.position or row.velocity for row in self.rows),
            *(contact.armed for contact in contacts),
        ]
        modes = moving_switches(g, watched)
        origins, steep = variables.lower.origins, variables.lower.products.steep
        typed = [x for site in sites if site.typed for x in (site.typed.gap, *site.typed.slips)]
        kinks = set(moving_switches(g, typed))
        functions = function_guards(g, watched, modes, origins, steep, kinks)
        guards = [*gaps, *crossings, *functions, *slips]
        outputs = as_sampled(g, [energy, *self._outputs([*used.of_joints.values()], drawn)])
        coupled = self._add_sliding(modes, outputs)
        self._add_event_impacts()
        self._add_invariants()
        timed = watched + [
            node
            for event in events
            for node in (event.when, *event.states.values(), *event.params.values())
        ]
        is_timed = variables.time in g.below(timed) or any(each.is_timed for each in families)
        return Equations(
            graph=g,
            time=variables.time,
            states=tuple(variables.states),
            coordinates=len(model.q),
            parameter_count=len(model.params) + sum(site.side is not None for site in sites),
            initial=self._start_values(model.initial, "initial"),
            guess=self._start_values(model.guess, "guess"),
            rates=self.rates,
            implicit=tuple(self.implicit),
            momenta=tuple(self.momenta),
            forces=tuple(self.forces),
            applied_forces=self._applied_forces(),
            speeds_are_velocities=not (isinstance(model, (Kane, Hamiltonian)) or model.attitudes),
            rows=tuple(self.rows),
            switches=tuple(modes),
            coupled_switches=coupled,
            guards=tuple(guards),
            contacts=tuple(contacts),
            events=tuple(events),
            outputs=tuple(outputs),
            tables=packed([table.block() for table in variables.lower.tables]),
            mechanical_states=len(model.q) + len(model.u) if model.u else len(model.states),
            corner_law=corner_law,
            sensed=tuple(sensed_under(g, timed)),
            assumptions=tuple(
                tuple(variables.of_state(margin, "an assumption") for margin in each.margins)
                for each in model.assumptions
            ),
            own_contacts=tuple(own_contacts),
            families=tuple(families),
            description=describe(
                variables, guards[len(gaps) :], sites, self.rows, self.implicit, shapes, is_timed
            ),
        )

    def _dynamics(self) -> Dynamics:
        g, model = self.graph, self.model
        if isinstance(model, Hamiltonian):
            return hamiltons_equations(self.variables, model)
        if isinstance(model, Lagrangian):
            return lagranges_equations(self.variables, model)
        if isinstance(model, Kane):
            return kanes_equations(self.variables, model)
        # A linkage's rows decide all of its motion, so any masses will do.
        return list(self.variables.speeds), [g.zero] * len(self.variables.speeds), g.zero

    def _applied_forces(self) -> tuple[int, ...]:
        """Only a Lagrangian keeps them apart from inertia's, whose slopes are a full matrix."""
        if isinstance(self.model, Lagrangian):
            return tuple(self.variables.of_state(x, "a force") for x in self.model.forces)
        return tuple(self.forces) if len(self.forces) <= _MOST_MIXED_FORCES else ()

    def _ease_roots(self) -> None:
        first_order = [index for index in self.rates if index >= len(self.model.q)]
        rates = [*(self.rates[index] for index in first_order), *self.forces]
        eased = with_finite_slopes(self.graph, rates, self.variables.lower.products.steep)
        self.rates.update(zip(first_order, eased, strict=False))
        self.forces = eased[len(first_order) :]

    def _corner_law(self, energy: int) -> CornerLaw | None:
        g, model, of_state = self.graph, self.model, self.variables.of_state
        speeds = self.variables.speeds
        if isinstance(model, Hamiltonian):
            velocities = [self.rates[i] for i in range(len(speeds))]
            return hamiltonian_corners(g, energy, speeds, velocities)
        if isinstance(model, Lagrangian):
            return lagrangian_corners(g, of_state(model.L, "the Lagrangian"), speeds)
        if isinstance(model, Kane) and model.kinetic_energy is not None:
            kinetic = of_state(model.kinetic_energy, "the kinetic energy")
            return lagrangian_corners(g, kinetic, speeds)
        return None

    def _add_constraints(self) -> None:
        g, constraints = self.graph, self.model.constraints
        values = [self.variables.of_state(row.expression, row.label) for row in constraints]
        for index, (constraint, value) in enumerate(zip(constraints, values, strict=True)):
            if self.variables.has_speeds(value):
                velocity = self.variables.checked_velocity(value, constraint.label)
                row = Row("constraint", index, velocity)
            elif g.is_const(value) and abs(g.data[value]) <= _ROUNDING:
                row = Row("constraint", index, g.zero, g.zero)
            elif g.level[value] == Level.PARAMETER and any(map(g.moves, values)):
                # An entry of a transform, say. The start checks that it is zero.
                row = Row("constraint", index, g.zero, value)
            else:
                velocity = self.variables.velocity_of(value, constraint.label)
                driven = -1 if constraint.driven is None else self.model.q.index(constraint.driven)
                row = Row("constraint", index, velocity, value, driven=driven)
            self.rows.append(row)

    def _contacts(
        self, sites: list[Site], apart: set[int]
    ) -> tuple[ContactEquations, list[int], list[Family]]:
        """Those in no family, with their places among the model's; and the families."""
        g, contacts = self.graph, self.model.contacts
        families, rest = Families(self.variables).sort(sites, apart)
        own = []
        for site in rest:
            for index, nodes in zip(site.contacts, site.nodes(g, site.arguments), strict=True):
                label = f"contact {contacts[index].name!r}"
                own.append((site, nodes, label))
                if site.template:
                    switches = moving_switches(g, [nodes.gap, nodes.armed])
                    origins = dict.fromkeys(switches, partial("a corner of {}".format, label))
                    self.variables.lower.origins.update(origins)
        equations = contact_equations(g, own, len(self.rows))
        self.rows += equations.rows
        return equations, [index for site in rest for index in site.contacts], families

    def _events(self) -> tuple[list[EventLaw], list[Guard]]:
        variables, states, params = self.variables, self.state_index, self.model.param_names
        laws, crossings = [], []
        for index, event in enumerate(self.model.events):
            what = f"event {event.name!r}"
            crossings.append(Guard("event", index, variables.of_state(event.watched, what), what))
            new = {k: variables.of_state(v, f"the reset of {what}") for k, v in event.reset.items()}
            laws.append(
                EventLaw(
                    direction=event.direction,
                    terminal=int(event.terminal),
                    is_clock=event.every is not None,
                    has_impact=bool(event.impact),
                    is_on_force=bool(sensed_under(self.graph, [crossings[-1].value])),
                    when=variables.condition(event.when, f"`when` of {what}"),
                    states={states[k]: v for k, v in new.items() if k in states},
                    params={params.index(k): v for k, v in new.items() if k in params},
                )
            )
        return laws, crossings

    def _outputs(self, of_joints: list[sp.Expr], drawn: list[sp.Expr]) -> list[int]:
        model, lower = self.model, self.variables.lower
        return [
            *(lower(value, f"output {name!r}") for name, value in model.outputs.items()),
            *(lower(symbol, "a reset") for symbol in model.reset_params.values()),
            *(lower(symbol, "a parameter") for symbol in model.derived),
            *(lower(value, "a joint") for value in of_joints),
            *(lower(sp.sympify(value), "the scene") for value in drawn),
        ]

    def _add_event_impacts(self) -> None:
        for index, event in enumerate(self.model.events):
            what = f"impact of event {event.name!r}"
            if event.impact and not self.model.kind.takes_impulses:
                raise ModelError(f"The {what} needs masses. Use a Lagrangian, or write a reset.")
            for expression in event.impact:
                position = self.variables.of_state(expression, what)
                velocity = self.variables.velocity_of(position, f"The {what}")
                self.rows.append(Row("impact", index, velocity))

    def _add_invariants(self) -> None:
        for index, invariant in enumerate(self.model.invariants):
            position = self.variables.of_state(invariant.expression, invariant.label)
            self.rows.append(Row("invariant", index, self.graph.zero, position))

    def _add_sliding(self, modes: list[int], outputs: list[int]) -> frozenset[int]:
        """Adds a row for each switch that can slide, and blends the outputs that it enters."""
        g, states = self.graph, self.variables.states
        pushed = dict(zip(self.implicit, self.forces, strict=True))
        pushed |= {i: rate for i, rate in self.rates.items() if i >= len(self.model.q)}
        found: dict[int, dict[int, int]] = {}
        pushed_bits = g.support_of(states[i] for i in pushed)
        for index, switch in enumerate(modes):
            surface = g.support[g.args[switch][0]]
            if g.data[switch] != "sign" or not surface & pushed_bits:
                continue
            jumps = sliding.jumps(g, switch, list(pushed.values())) or [g.zero] * len(pushed)
            push = {i: jump for i, jump in zip(pushed, jumps, strict=True) if jump != g.zero}
            if any(surface & g.support[states[i]] or i in self.implicit for i in push):
                found[index] = push
        # A first-order state that a multiplier pushes is solved for with the speeds.
        for i in sorted({i for push in found.values() for i in push} & self.rates.keys()):
            self.implicit.append(i)
            self.momenta.append(states[i])
            self.forces.append(self.rates.pop(i))
        coupled = set()
        for index, push in found.items():
            weight = g.input("multiplier", len(self.rows))
            sliding_now = g.input("active", len(self.rows), Level.MODE)
            gated = tuple(g.select(sliding_now, push.get(i, g.zero), g.zero) for i in self.implicit)
            self.rows.append(Row("sliding", index, g.args[modes[index]][0], push=gated))
            for place, output in enumerate(outputs):
                [jump] = sliding.jumps(g, modes[index], [output]) or [g.zero]
                outputs[place] = g.add(output, g.select(sliding_now, g.mul(weight, jump), g.zero))
            for other in found.keys() - {index}:
                if sliding.jumps(g, modes[other], gated) != [g.zero] * len(gated):
                    coupled.add(index)
        return frozenset(coupled)

    def _start_values(self, given: Mapping[str, sp.Expr], what: str) -> dict[int, int]:
        return {
            self.state_index[name]: self.variables.of_params(value, f"{what}[{name!r}]")
            for name, value in given.items()
        }
