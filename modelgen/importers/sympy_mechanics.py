"""Models from the objects of `sympy.physics.mechanics`.

SymPy has no public name for a method's constraints, so those are read from its attributes.
"""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.importers.kanes_method import from_kane
from modelgen.model.base import Model
from modelgen.model.keywords import added_forces
from modelgen.model.kinds import Lagrangian
from modelgen.model.parameters import by_element
from modelgen.symbolic.expressions import as_expression, entries, name_of, variables_in


def from_sympy(method: Any, **keywords: Any) -> Model:
    """Make a model from the equations of `sympy.physics.mechanics`, with their constraints.

    Kane's states are `q`, all of `u`, then the `odes`. Auxiliary speeds are not states, and the
    forces that they bring to light may be `outputs`. A constraint that the kinematics keep, such as
    a quaternion's norm, is projected onto and has no row in `constraint_forces`.

    Under Kane's method, `potential_energy` is ignored, as in SymPy. It is a `ModelError` if no load
    stands for it. A kinetic energy that can jump is kept as `model.kinetic_energy`, which plays the
    Lagrangian's part at corners, so its symbols must all be in `params`. The kinematic equations
    should not jump themselves.

    Args:
        method: A `LagrangesMethod`, a `KanesMethod` or a `System`, formed or not.
        **keywords: Those of every `Model`, with `contacts` and `odes`. Lagrange's method takes all
            those of `Lagrangian`, and adds `forces` and `constraints` to its own. In `params`, a
            specified input such as `T(t)` is a number, or an expression in time and the states. One
            that follows the states may not be in a constraint or a kinetic energy.
    """
    from sympy.physics import mechanics

    if isinstance(method, mechanics.System):
        method = _method_of(method)
    if isinstance(method, mechanics.LagrangesMethod):
        return _from_lagrange(method, **keywords)
    if isinstance(method, mechanics.KanesMethod):
        return from_kane(method, **keywords)
    raise ModelError(
        "from_sympy takes a LagrangesMethod, a KanesMethod or a System of "
        f"sympy.physics.mechanics, not {type(method).__name__}. For an expression, use "
        "mg.Lagrangian or mg.ODE."
    )


def _method_of(system: Any) -> Any:
    from sympy.physics.mechanics import KanesMethod, LagrangesMethod

    if system.eom_method is None:
        system = copy(system)  # the caller's own stays as it was
        try:
            system.form_eoms(KanesMethod if system.kdes else LagrangesMethod)
        except (TypeError, ValueError) as error:
            raise ModelError(
                f"SymPy cannot form the System's equations: {error} See its validate_system()."
            ) from None
    return system.eom_method


def _from_lagrange(
    method: Any, *, forces: Any = None, constraints: Any = None, **keywords: Any
) -> Lagrangian:
    q, holonomic = list(method.q), list(method._hol_coneqs)
    own = holonomic + list(method.coneqs)[len(holonomic) :]
    if isinstance(constraints, Mapping):
        constraints = {f"constraint_{i}": row for i, row in enumerate(own)} | dict(constraints)
    else:
        constraints = own + ([] if constraints is None else entries(constraints))
    L, work = _without_work_of_inputs(method, by_element(keywords.get("params")))
    loads = zip(q, _generalised_forces(method), strict=True)
    forces = added_forces(q, {name_of(x): load + work.diff(x) for x, load in loads}, forces)
    return Lagrangian(L, q, forces=forces, constraints=constraints, **keywords)


def _without_work_of_inputs(method: Any, params: dict[Any, Any]) -> tuple[sp.Expr, sp.Expr]:
    """The Lagrangian, and apart from it the terms such as `F(t) x` of inputs that follow states.

    SymPy holds an input fixed when it differentiates by a coordinate, so those terms are forces.
    """
    L, time = as_expression(method._L, "The Lagrangian"), method.q[0].args[0]
    uses = {
        name_of(key): {name_of(v) for v in variables_in(as_expression(value, "A parameter"))}
        for key, value in params.items()
        if isinstance(value, sp.Basic)
    }
    steady = {name_of(key) for key in params} | {time.name}
    while following := {name for name in steady if not uses.get(name, steady) <= steady}:
        steady -= following
    feedback = uses.keys() - steady
    if not feedback:
        return L, sp.S.Zero

    def is_work(term: sp.Expr) -> bool:
        variables = variables_in(term)
        return variables.isdisjoint(method.u) and any(name_of(v) in feedback for v in variables)

    work = sp.Add(*filter(is_work, sp.Add.make_args(L)))
    return L - work, work


def _generalised_forces(method: Any) -> list[sp.Expr]:
    frame = method.inertial
    if method.loads and frame is None:
        raise ModelError("The LagrangesMethod has a forcelist but no frame. Give it frame=.")
    forces = [sp.S.Zero] * len(method.q)
    for place, load in method.loads:
        try:
            velocity = place.vel(frame) if hasattr(place, "vel") else place.ang_vel_in(frame)
        except (AttributeError, ValueError) as error:
            raise ModelError(
                f"The load on {place} needs a point or frame with a velocity in {frame}: {error}"
            ) from None
        for index, speed in enumerate(method.u):
            forces[index] += velocity.diff(speed, frame).dot(load)
    return forces
