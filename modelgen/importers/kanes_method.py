"""The model of a `KanesMethod`, whose constraints SymPy gives only as private attributes."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.kinds import Kane
from modelgen.model.parameters import by_element
from modelgen.symbolic.checks import as_dict, quoted
from modelgen.symbolic.continuity import can_jump
from modelgen.symbolic.expressions import evaluated, name_of, replaced, variables_in, written_out


def from_kane(method: Any, **keywords: Any) -> Kane:
    _check(method, keywords)
    q, u = list(method.q), method.u
    time = q[0].args[0]
    still = {x: sp.S.Zero for speed in method._uaux for x in (speed.diff(time), speed)}
    kinematics = [method.kindiffdict()[x.diff(time)].xreplace(still) for x in q]
    in_speeds = still | {x.diff(time): rate for x, rate in zip(q, kinematics, strict=True)}

    free = _formed(_without_constraints(method) if method._udep else method)
    mass = free.mass_matrix[: len(u), :].xreplace(in_speeds)
    forcing = free.forcing[: len(u), :].xreplace(in_speeds)
    _refuse_idle_potentials(free, kinematics, keywords.get("params"))
    if method._uaux:
        forcing = _put_in_reactions(_formed(method), forcing, in_speeds, keywords)
    energy = sp.Add(*(body.kinetic_energy(method._inertial) for body in method.bodies))
    accelerations = u.diff(time)
    if variables_in(*forcing) & set(accelerations):  # loads in the accelerations are added mass
        added = -forcing.jacobian(accelerations)
        mass += added
        energy += u.dot(added * u) / 2
        forcing = forcing.xreplace(dict.fromkeys(accelerations, sp.S.Zero))
    [energy] = written_out(replaced([energy], in_speeds))

    velocity_rows = (
        list((method._k_nh * u + method._f_nh).xreplace(in_speeds)) if method._udep else []
    )
    return Kane(
        q,
        list(u),
        kinematics=kinematics,
        mass=mass.tolist(),
        forcing=list(forcing),
        kinetic_energy=energy if can_jump(energy, by_element(keywords.get("params"))) else None,
        constraints=[*method._f_h, *velocity_rows],
        **keywords,
    )


def _check(method: Any, keywords: dict[str, Any]) -> None:
    for keyword in ("forces", "loads", "constraints", "drivers"):
        if keyword in keywords:
            raise ModelError(
                f"Kane's equations take no {keyword}. Put loads and constraints in the "
                "KanesMethod, or use a LagrangesMethod."
            )
    if not method._qdot_u_map:
        raise ModelError("The KanesMethod has no kinematic equations. Give it kd_eqs=.")
    if method.bodies is None:
        raise ModelError(
            "The KanesMethod has no bodies yet. Call kanes_equations(bodies, loads) first."
        )


def _without_constraints(method: Any) -> Any:
    """SymPy eliminates dependent speeds with fixed pivots, which vanish in ordinary positions."""
    kinematics = [rate - value for rate, value in method.kindiffdict().items()]
    auxiliary = list(method._uaux)
    free = type(method)(method._inertial, method.q, method.u, kinematics, u_auxiliary=auxiliary)
    free.kanes_equations(method.bodies, method.loads)
    return free


def _formed(method: Any) -> Any:
    if method._frstar is None:
        method = copy(method)  # the caller's own stays as it was
        method.kanes_equations()
    return method


def _put_in_reactions(
    method: Any, forcing: sp.Matrix, in_speeds: dict[Any, Any], keywords: dict[str, Any]
) -> sp.Matrix:
    """Writes out the forces that auxiliary speeds bring to light, in `keywords` too."""
    known = [*method.q, *method.u, method.q[0].args[0], *by_element(keywords.get("params"))]
    known += as_dict(keywords.get("odes"), "odes")
    reactions = _reactions(method.auxiliary_eqs.xreplace(in_speeds), set(map(name_of, known)))
    for keyword in ("outputs", "odes"):
        keywords[keyword] = {
            key: replaced([value], reactions)[0] if isinstance(value, sp.Basic) else value
            for key, value in as_dict(keywords.get(keyword), keyword).items()
        }
    # One that does no work acts along the constraints, whose multipliers stand for it.
    working = variables_in(*method.forcing.xreplace(in_speeds))
    return forcing.xreplace({x: value if x in working else 0 for x, value in reactions.items()})


def _reactions(equations: sp.Matrix, known: set[str]) -> dict[sp.Expr, sp.Expr]:
    """The unknowns of the auxiliary equations, in the states and accelerations."""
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


def _refuse_idle_potentials(method: Any, kinematics: list[sp.Expr], params: Any) -> None:
    """Kane's method ignores `potential_energy`. Many scripts set it beside the same loads."""
    at_rest = dict.fromkeys([*method.u, *method.q.diff(method.q[0].args[0])], sp.S.Zero)
    loads = method._fr[: len(method.u), :].xreplace(at_rest)
    in_loads, idle = variables_in(*loads), []
    for body in method.bodies:
        energy = sp.S(body.potential_energy)
        pulls = {i: pull for i, x in enumerate(method.q) if (pull := energy.diff(x)) != 0}
        moved = variables_in(*(kinematics[i] for i in pulls))
        is_loaded = any(load != 0 for load, u in zip(loads, method.u, strict=True) if u in moved)
        if pulls and not (is_loaded and variables_in(*pulls.values()) <= in_loads):
            idle.append(str(body))
    if idle and not _has_every_pull(method, kinematics, loads, params):
        raise ModelError(
            f"Kane's method ignores the potential energy of {quoted(idle)}, and no load stands for "
            "it. Add its force to the loads (a System has apply_uniform_gravity), or use a "
            "LagrangesMethod. If it is meant to do nothing, set it to 0."
        )


def _has_every_pull(method: Any, kinematics: list[sp.Expr], loads: sp.Matrix, params: Any) -> bool:
    """Whether the loads come to the same in other symbols, as a weight does for m g."""
    energy = sp.Add(*(body.potential_energy for body in method.bodies))
    power = sp.Add(*(-energy.diff(x) * rate for x, rate in zip(method.q, kinematics, strict=True)))
    values = {name_of(x): np.sin(k) for k, x in enumerate(method.q, 1)}
    values |= {name_of(k): x for k, x in by_element(params).items() if sp.S(x).is_number}
    pulls, given = (
        evaluated(list(forces), lambda x: values.get(name_of(x), np.nan))
        for forces in ([power.diff(u) for u in method.u], loads)
    )
    return bool(np.allclose(pulls, given, atol=0))
