"""Lagrange's, Hamilton's and Kane's equations, in the momentum form that every model takes."""

from __future__ import annotations

from modelgen.derive.variables import Variables
from modelgen.errors import ModelError
from modelgen.graph.differentiate import Forward, gradient
from modelgen.model.kinds import Hamiltonian, Kane, Lagrangian
from modelgen.symbolic.expressions import name_of

Dynamics = tuple[list[int], list[int], int]  # the momenta, the forces and the energy


def lagranges_equations(variables: Variables, model: Lagrangian) -> Dynamics:
    """Poincaré's for a free frame: with q' = N u, the force is Nᵀ ∂L/∂q, less ω x p for a spin."""
    g, positions, speeds = variables.graph, variables.positions, variables.speeds
    L = variables.of_state(model.L, "the Lagrangian")
    slopes = gradient(g, [(L, g.one)], speeds + positions)
    momenta, pulls = slopes[: len(speeds)], slopes[len(speeds) :]
    rates = [variables.explicit_rates[index] for index in range(len(model.q))]
    forces = [
        g.add(pull, variables.of_state(force, f"the force on {name!r}"))
        for pull, force, name in zip(
            gradient(g, zip(rates, pulls, strict=True), speeds),
            model.forces,
            model.force_names,
            strict=True,
        )
    ]
    for attitude in model.attitudes:
        first = model.u.index(attitude.omega[0])
        omega, p = speeds[first : first + 3], momenta[first : first + 3]
        for i in range(3):
            turning = g.sub(g.mul(omega[i - 2], p[i - 1]), g.mul(omega[i - 1], p[i - 2]))
            forces[first + i] = g.sub(forces[first + i], turning)
    return momenta, forces, g.sub(g.sum(map(g.mul, momenta, speeds)), L)


def hamiltons_equations(variables: Variables, model: Hamiltonian) -> Dynamics:
    g, q, p = variables.graph, variables.positions, variables.speeds
    H = variables.of_state(model.H, "the Hamiltonian")
    forces = [
        g.sub(variables.of_state(force, f"the force on {name_of(x)!r}"), pull)
        for x, force, pull in zip(model.q, model.forces, gradient(g, [(H, g.one)], q), strict=True)
    ]
    if not model.has_impulses:
        return p, forces, H
    # A row pushes along its slope by p, which is ∂²H/∂p² times its slope by the velocities. So
    # the equations are multiplied by that matrix too, and become those of the velocities.
    velocities = [variables.explicit_rates[index] for index in range(len(model.q))]
    seeds = {variables.states[index]: rate for index, rate in variables.explicit_rates.items()}
    seeds |= dict(zip(p, forces, strict=True)) | {variables.time: g.one}
    return velocities, Forward(g, seeds)(velocities), H


def kanes_equations(variables: Variables, model: Kane) -> Dynamics:
    """`M u' = F` is written as `(M u)' = F + M' u`. They have no energy."""
    g, speeds = variables.graph, variables.speeds
    mass = [[variables.of_state(entry, "the mass matrix") for entry in row] for row in model.mass]
    if any(variables.has_speeds(*row) for row in mass):
        raise ModelError("Kane's mass matrix depends on the speeds. Choose other speeds.")
    momenta = [g.sum(map(g.mul, row, speeds)) for row in mass]
    forcing = [variables.of_state(force, "the forcing") for force in model.forcing]
    return momenta, list(map(g.add, forcing, variables.drift(momenta))), g.zero
