"""Hamilton's equations in the momentum form that every model takes."""

from __future__ import annotations

from modelgen.derive.variables import Variables
from modelgen.graph.core import Graph
from modelgen.graph.differentiate import Forward, gradient
from modelgen.model.hamiltonian import Hamiltonian
from modelgen.symbolic.expressions import name_of


def hamiltons_equations(
    g: Graph, variables: Variables, model: Hamiltonian
) -> tuple[list[int], list[int], int]:
    """Momenta, forces and energy."""
    count = len(model.q)
    q, p = variables.states[:count], variables.states[count : 2 * count]
    H = variables.of_state(model.H, "the Hamiltonian")
    forces = [
        g.sub(variables.of_state(force, f"the force on {name_of(x)!r}"), pull)
        for x, force, pull in zip(model.q, model.forces, gradient(g, [(H, g.one)], q), strict=True)
    ]
    if not model.has_impulses:
        return p, forces, H
    # A row pushes along its slope by p, which is ∂²H/∂p² times its slope by the velocities. So
    # the equations are multiplied by that matrix too, and become those of the velocities.
    velocities = [variables.explicit_rates[index] for index in range(count)]
    seeds = {variables.states[index]: rate for index, rate in variables.explicit_rates.items()}
    seeds |= dict(zip(p, forces, strict=True)) | {variables.time: g.one}
    return velocities, Forward(g, seeds)(velocities), H
