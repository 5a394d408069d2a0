"""The keywords that several kinds of model take: coordinates, forces, constraints and rates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from modelgen.errors import ModelError
from modelgen.mechanics.attitudes import attitudes_in, speeds_and_rates
from modelgen.mechanics.geometry import dot, is_zero
from modelgen.mechanics.joints import Joint
from modelgen.mechanics.loads import generalised_forces
from modelgen.model.base import Constraint, Model
from modelgen.quantities import JOINT_COMPONENTS
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.checks import as_dict, check_unique, quoted, quoted_variables
from modelgen.symbolic.expressions import (
    as_expression,
    components,
    entries,
    is_variable,
    name_of,
    undotted,
    variables_in,
)
from modelgen.typing import Expressions

Constraints: TypeAlias = "Expressions | Joint | Iterable[Joint] | Mapping[str, Joint]"


def refuse_feedback(model: Model, differentiated: Sequence[sp.Expr]) -> None:
    """Whether an input that follows the states is differentiated by them changes the motion."""
    states = set(model.states)
    feedback = {x for x in model.specified if variables_in(model.with_inputs(x)) & states}
    used = variables_in(*differentiated) if feedback else ()
    if found := feedback & {undotted(v) for v in used}:
        raise ModelError(
            f"The input {quoted_variables(found)} follows the states, and is in L, H, a "
            "kinetic energy or a constraint. Apply it as a force; or, if it is geometry, write out "
            "its expression."
        )


def as_coordinates(q: Any) -> tuple[sp.Expr, ...]:
    found = tuple(entries(q))
    if not found:
        raise ModelError('q is empty. List the coordinates, from mg.coordinates("x y").')
    for coordinate in found:
        if not (isinstance(coordinate, AppliedUndef) and is_variable(coordinate)):
            raise ModelError(
                f"Coordinate {coordinate!r} is not a function of time. "
                'Make coordinates with mg.coordinates("x y"), or as Function("x")(t). '
                "A free frame's are its `q`."
            )
    return found


def set_coordinates(model: Model, given: Any) -> tuple[sp.Expr, ...]:
    """With their speeds: their own rates, but an angular velocity for a free frame's quaternion."""
    q = as_coordinates(given)
    attitudes = attitudes_in(q)
    u, kinematics = speeds_and_rates(q, attitudes)
    norms = tuple(
        Constraint((dot(x.quaternion, x.quaternion) - 1) / 2, f"the quaternion of {x.name!r}")
        for x in attitudes
    )
    model._set(q=q, u=u, kinematics=kinematics, attitudes=attitudes, invariants=norms)
    return q


def _by_coordinate(given: Any, named: Mapping[str, sp.Expr], what: str) -> dict[sp.Expr, sp.Expr]:
    found: dict[sp.Expr, sp.Expr] = {}
    for key, value in as_dict(given, what).items():
        name = name_of(key)
        if name not in named:
            raise ModelError(f"{what} names {name!r}, but the coordinates are {quoted(named)}.")
        if named[name] in found:
            raise ModelError(f"{what} names {name!r} twice. Keep one.")
        found[named[name]] = as_expression(value, f"{what}[{name!r}]")
    return found


def as_forces(model: Model, forces: Any, loads: Any) -> tuple[sp.Expr, ...]:
    acted_on = [undotted(u) for u in model.u]
    word = "speeds" if model.attitudes else "coordinates"
    if forces is not None and not isinstance(forces, Mapping):
        vector = entries(forces)
        if len(vector) != len(acted_on):
            raise ModelError(
                f"forces has {len(vector)} entries for {len(acted_on)} {word}. "
                "Give one for each, or a dict by coordinate."
            )
        forces = dict(zip(model.force_names, vector, strict=True))
    named = dict(zip(model.force_names, acted_on, strict=True))
    if model.attitudes:  # where some forces go by their speeds, all may
        named |= zip(map(name_of, model.u), acted_on, strict=True)
    given = _by_coordinate(forces, named, "forces")
    applied = generalised_forces(() if loads is None else loads, model.u, model.attitudes)
    return tuple(given.get(x, sp.S.Zero) + load for x, load in zip(acted_on, applied, strict=True))


def added_forces(q: Sequence[sp.Expr], own: Mapping[str, sp.Expr], given: Any) -> Any:
    """A `forces` keyword, with more added to it by the names of coordinates."""
    if given is None or isinstance(given, Mapping):
        named = {name_of(key): value for key, value in (given or {}).items()}
        return named | {
            name: force + as_expression(named.get(name, 0), f"forces[{name!r}]")
            for name, force in own.items()
        }
    speeds, vector = speeds_and_rates(q, attitudes_in(q))[0], entries(given)
    if len(vector) != len(speeds):
        return vector  # which Lagrangian refuses
    names = [name_of(undotted(u)) for u in speeds]
    return added_forces(q, own, dict(zip(names, vector, strict=True)))


def as_drivers(drivers: Any, q: Sequence[sp.Expr]) -> tuple[Constraint, ...]:
    named = {name_of(coordinate): coordinate for coordinate in q}
    return tuple(
        Constraint(coordinate - motion, f"the driver of {name_of(coordinate)!r}", driven=coordinate)
        for coordinate, motion in _by_coordinate(drivers, named, "drivers").items()
    )


def as_constraints(given: Any, word: str) -> tuple[Constraint, ...]:
    if given is None:
        return ()
    items: list[tuple[str | int, Any]]
    if isinstance(given, Mapping):
        items = [(name_of(name), value) for name, value in given.items()]
    else:
        items = list(enumerate(given if isinstance(given, (list, tuple, Iterator)) else [given]))
    found = []
    for key, value in items:
        if isinstance(value, Joint):
            found += _of_joint(value, value.name or key)
            continue
        label = f"{word} {key!r}"
        rows = components(value, label)
        for index, row in enumerate(rows):
            suffix = f"_{index}" if len(rows) > 1 else ""
            name = key + suffix if isinstance(key, str) else None
            found.append(Constraint(row, f"{label} (row {index})" if suffix else label, name))
    joints = (x.name or key for key, x in items if isinstance(x, Joint))
    check_unique((name for name in joints if isinstance(name, str)), "joints")
    return tuple(found)


def _of_joint(joint: Joint, key: str | int) -> list[Constraint]:
    """A name makes its components results. It keeps one row, though the coordinates keep all."""
    given = joint.components() if isinstance(key, str) else []
    rows = [row for row in joint.rows if not is_zero(row.expression)] or joint.rows[:1]
    turned = f"Joint {key!r} starts half a turn out of place. Give a closer guess or start."
    return [
        Constraint(
            row.expression,
            f"joint {key!r} ({row.label})",
            shares=tuple((f"{key}_{JOINT_COMPONENTS[i]}", row.wrench[i]) for i in given),
            assumed=(Assumption(row.margins, turned),) if row.margins else (),
        )
        for row in rows
    ]


def as_rates(given: Any, what: str) -> dict[sp.Expr, sp.Expr]:
    rates = as_dict(given, what)
    for state in rates:
        if not is_variable(state) or isinstance(state, sp.Derivative):
            raise ModelError(
                f"{what}: the key {state!r} is not a state. Use a symbol or a function of time, "
                "and give a derivative a state of its own: {x: v, v: ...}."
            )
    return {s: as_expression(rate, f"The rate of {name_of(s)!r}") for s, rate in rates.items()}
