"""The Legendre transform, from a Lagrangian model to the equivalent Hamiltonian one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from modelgen.equations.formulations import LagrangesEquations
from modelgen.errors import ModelError
from modelgen.symbolic.expressions import (
    is_function_of_time,
    name_of,
    replaced,
    rewritten,
    variables_in,
)
from modelgen.symbolic.table import TableLookup

if TYPE_CHECKING:
    from modelgen.model.events import Event
    from modelgen.model.kinds import Lagrangian


def legendre_transform(model: Lagrangian) -> dict[str, Any]:
    """The arguments of the equivalent `Hamiltonian`."""
    if model.constraints or model.invariants:
        raise ModelError(
            "A model with constraints, drivers or a free frame has no one Hamiltonian. Choose "
            "independent coordinates; or use momenta(), and the run's energy."
        )
    laws = LagrangesEquations(model)
    symbols = [laws.unknown(f"p_{name_of(x)}", leading=True) for x in model.q]
    p = [sp.Function(symbol.name)(model.time) for symbol in symbols]
    laws.typed.update({name_of(momentum): momentum for momentum in p})
    energy = _energy(laws, symbols)
    H, *momenta = laws.as_typed([energy, *map(laws.short, laws.momenta)])
    by_name = dict(zip(map(name_of, p), map(model.with_inputs, momenta), strict=True))
    return dict(
        H=H,
        q=model.q,
        p=p,
        forces=model.forces,
        contacts=model.contacts,
        odes=dict(model.odes),
        params={**model.params, **model.derived, **model.specified},
        initial=_start(model, by_name),
        events=[_keeping_velocities(model, event, by_name) for event in model.events],
        outputs=dict(model.outputs),
        scene=model.scene,
        name=model.name,
        description=model.description,
        units={k: x for k, x in model.units.items() if k not in model.rate_names},
    )


def _energy(laws: LagrangesEquations, p: list[sp.Symbol]) -> sp.Expr:
    """For `L = v M v / 2 + b v + L0` it is `(p - b) M⁻¹ (p - b) / 2 - L0`, found by elimination."""
    steps, speeds = laws.steps, laws.speeds

    def short(expression: sp.Expr) -> sp.Expr:
        return steps.add(laws.short(expression))

    mass = {
        i: {j: entry for j, x in row.items() if (entry := short(x)) != 0}
        for i, row in enumerate(laws.mass_matrix())
    }
    if steps.depends_on([x for row in mass.values() for x in row.values()], speeds):
        raise ModelError(
            "The Lagrangian is not quadratic in the velocities, so they do not follow from the "
            "momenta by linear algebra. Solve momenta() for them, and write an mg.Hamiltonian."
        )
    at_rest = [steps.add(laws.function), *laws.momenta]
    L0, *offsets = steps.substituted(at_rest, dict.fromkeys(speeds, sp.S.Zero))
    free = {i: p[i] - offset for i, offset in enumerate(offsets)}
    terms = [laws.short(-L0)]
    # Constant pivots go first, which keeps the quotients simple.
    for k in sorted(mass, key=lambda k: steps.depends_on([mass[k].get(k, 0)], laws.variables)):
        row = mass[k]
        if (pivot := row.pop(k, 0)) == 0:
            raise ModelError(
                f"The mass matrix is singular in {speeds[k].name!r}, so the momenta do not give "
                "the velocities. Give that coordinate kinetic energy."
            )
        terms.append(laws.short(free[k]) ** 2 / (2 * laws.short(pivot)))
        for i, coupling in row.items():
            del mass[i][k]
            free[i] = steps.add(free[i] - coupling / pivot * free[k])
            for j in row:
                if j >= i:
                    reduced = short(mass[i].get(j, 0) - coupling * row[j] / pivot)
                    mass[i][j] = mass[j][i] = reduced
    total = sp.Add(*terms)
    return steps.add(total) if any(x in steps for x in total.free_symbols) else total


def _start(model: Lagrangian, momenta: dict[str, sp.Expr]) -> dict[str, sp.Expr]:
    given = {**model.guess, **model.initial}
    pairs = zip(model.states, model.state_names, strict=True)
    values = {state: given.get(name, sp.S.Zero) for state, name in pairs}
    level = rewritten(list(momenta.values()), partial(_before_first_knot, model.time))
    start = replaced(level, values | {model.time: sp.S.Zero})
    return _without_velocities(model, given) | dict(zip(momenta, start, strict=True))


def _before_first_knot(time: sp.Symbol, node: sp.Basic) -> sp.Basic:
    """A run that starts on the first knot of a table in time has yet to cross that corner."""
    if not (isinstance(node, TableLookup) and node.order):
        return node
    [argument] = node.args
    if any(map(is_function_of_time, variables_in(argument))):
        return node
    start, rate = replaced([argument, argument.diff(time)], {time: sp.S.Zero})
    is_first = start.is_number and float(start) == node.table.x[0]
    return sp.S.Zero if is_first and not rate.is_nonpositive else node


def _keeping_velocities(model: Lagrangian, event: Event, momenta: dict[str, sp.Expr]) -> Event:
    """A reset keeps the velocities that it does not set, so it may change any momentum."""
    if not event.reset:
        return event
    variables = {name_of(x): x for x in [*model.states, *model.params]}
    new = {variables[name]: value for name, value in event.reset.items()}
    for symbol, value in model.derived.items():
        if (changed := replaced([value], new)[0]) is not value:
            new[symbol] = changed
    after = zip(momenta, replaced(list(momenta.values()), new), strict=True)
    jumps = {name: value for name, value in after if value is not momenta[name]}
    return replace(event, reset=_without_velocities(model, event.reset) | jumps)


def _without_velocities(model: Lagrangian, values: Mapping[str, sp.Expr]) -> dict[str, sp.Expr]:
    velocities = set(model.state_names[len(model.q) : 2 * len(model.q)])
    return {name: value for name, value in values.items() if name not in velocities}
