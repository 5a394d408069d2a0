"""Models from the objects of `sympy.physics.mechanics`.

SymPy has no public name for a method's constraints, so those are read from its attributes.
"""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.base import Model
from modelgen.model.checks import as_dict
from modelgen.model.expressions import entries, name_of, variables_in
from modelgen.model.kinds import Kane, Lagrangian


def from_sympy(method: Any, **keywords: Any) -> Model:
    """The model of a `LagrangesMethod`, a `KanesMethod` or a `System`, formed or not.

    All take `params`, `initial` and the other common keywords. Lagrange's method takes those of
    `Lagrangian` too; `forces` and `constraints` are added to its own. Kane's states are `q`, then
    all `u`. A specified quantity such as `T(t)` may be a key of `params`.
    """
    from sympy.physics import mechanics

    if isinstance(method, mechanics.System):
        method = _method_of(method)
    if isinstance(method, mechanics.LagrangesMethod):
        return _from_lagrange(method, **keywords)
    if isinstance(method, mechanics.KanesMethod):
        return _from_kane(method, **keywords)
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
    loads = _generalised_forces(method)
    if isinstance(forces, Mapping):
        named = {name_of(key): value for key, value in forces.items()}
        forces = named | {
            name_of(x): load + named.get(name_of(x), 0) for x, load in zip(q, loads, strict=True)
        }
    elif forces is None:
        forces = loads
    elif len(entries(forces)) == len(q):  # Lagrangian refuses any other count
        forces = [load + force for load, force in zip(loads, entries(forces), strict=True)]
    return Lagrangian(method._L, q, forces=forces, constraints=constraints, **keywords)


def _generalised_forces(method: Any) -> list[sp.Expr]:
    frame = method.inertial
    if method.forcelist and frame is None:
        raise ModelError("The LagrangesMethod has a forcelist but no frame. Give it frame=.")
    forces = [sp.S.Zero] * len(method.q)
    for place, load in method.forcelist:
        try:
            velocity = place.vel(frame) if hasattr(place, "vel") else place.ang_vel_in(frame)
        except (AttributeError, ValueError) as error:
            raise ModelError(
                f"The load on {place} needs a point or frame with a velocity in {frame}: {error}"
            ) from None
        for index, speed in enumerate(method.u):
            forces[index] += velocity.diff(speed, frame).dot(load)
    return forces


def _from_kane(method: Any, **keywords: Any) -> Kane:
    for keyword in ("forces", "contacts", "constraints", "drivers", "odes"):
        if keyword in keywords:
            raise ModelError(
                f"Kane's equations take no {keyword}. Put loads and constraints in the "
                "KanesMethod, write an impact as an Event, or use a LagrangesMethod."
            )
    formed = _formed(method)
    q, u = list(method.q), method.u
    time, free = q[0].args[0], len(u) - len(formed._udep)
    still = {x: sp.S.Zero for speed in method._uaux for x in (speed.diff(time), speed)}
    kinematics = [method.kindiffdict()[x.diff(time)].xreplace(still) for x in q]
    in_speeds = still | {x.diff(time): rate for x, rate in zip(q, kinematics, strict=True)}

    mass = formed.mass_matrix[:free, :].xreplace(in_speeds)
    forcing = formed.forcing[:free, :].xreplace(in_speeds)
    if reactions := _reactions(formed, in_speeds, keywords.get("params")):
        forcing = forcing.xreplace(reactions)
        outputs = as_dict(keywords.get("outputs"), "outputs")
        keywords["outputs"] = {
            name: value.xreplace(reactions) if hasattr(value, "xreplace") else value
            for name, value in outputs.items()
        }
    accelerations = u.diff(time)
    if variables_in(*forcing) & set(accelerations):  # loads in the accelerations are added mass
        mass -= forcing.jacobian(accelerations)
        forcing = forcing.xreplace(dict.fromkeys(accelerations, sp.S.Zero))

    velocity_rows = (
        list((method._k_nh * u + method._f_nh).xreplace(in_speeds)) if method._udep else []
    )
    return Kane(
        q,
        list(u),
        kinematics=kinematics,
        mass=mass.col_join(sp.zeros(len(u) - free, len(u))).tolist(),
        forcing=list(forcing.col_join(sp.zeros(len(u) - free, 1))),
        constraints=[*method._f_h, *velocity_rows],
        **keywords,
    )


def _formed(method: Any) -> Any:
    """A method with its equations formed, for all of its speeds where that can be done."""
    if not method._qdot_u_map:
        raise ModelError("The KanesMethod has no kinematic equations. Give it kd_eqs=.")
    if method.bodies is None:
        raise ModelError(
            "The KanesMethod has no bodies yet. Call kanes_equations(bodies, loads) first."
        )
    if method._udep and not method._uaux:
        # SymPy eliminates dependent speeds with fixed pivots, which vanish in ordinary positions.
        kinematics = [rate - value for rate, value in method.kindiffdict().items()]
        method = type(method)(
            method._inertial,
            method.q,
            method.u,
            kinematics,
            bodies=method.bodies,
            forcelist=method.loads,
        )
    if method._frstar is None:
        method = copy(method)
        method.kanes_equations()
    return method


def _reactions(method: Any, in_speeds: dict[Any, Any], params: Any) -> dict[sp.Expr, sp.Expr]:
    """The forces that auxiliary speeds bring to light, in the states and accelerations."""
    if not method._uaux:
        return {}
    equations = method.auxiliary_eqs.xreplace(in_speeds)
    known = {name_of(x) for x in [*method.q, *method.u, *as_dict(params, "params")]}
    known.add(name_of(method.q[0].args[0]))
    unknown = [
        x for x in variables_in(*equations) if not x.is_Derivative and name_of(x) not in known
    ]
    if len(unknown) != len(equations):
        return {}  # if one of them matters, the model's own check names it
    unknown.sort(key=name_of)
    try:
        A, b = sp.linear_eq_to_matrix(list(equations), unknown)
        return dict(zip(unknown, A.LUsolve(b), strict=True))
    except ValueError:  # they are nonlinear or singular
        return {}
