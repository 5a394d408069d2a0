"""Checks that the parts of a model agree: on time, on names, and on which variables there are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.forces import force_names, joint_forces
from modelgen.quantities import alternatives
from modelgen.symbolic.checks import as_dict, check_unique, quoted, quoted_variables
from modelgen.symbolic.expressions import is_function_of_time, name_of, t, undotted, variables_in

if TYPE_CHECKING:
    from modelgen.model.base import Model

RESERVED_NAMES = ("t", "energy")


def find_time(states: Sequence[sp.Expr], used: set[sp.Expr]) -> sp.Symbol:
    """The one symbol that the states depend on; or else the one named `t`."""

    def argument(variable: sp.Expr) -> sp.Symbol:
        return undotted(variable).args[0]

    times = {argument(state) for state in states if is_function_of_time(state)}
    if len({time.name for time in times}) > 1:
        raise ModelError(
            f"The states depend on different times, {quoted_variables(times)}. Use one."
        )
    name = next(iter(times)).name if times else "t"
    symbols = {argument(v) if is_function_of_time(v) else v for v in used}
    times |= {symbol for symbol in symbols if name_of(symbol) == name}
    if len(times) > 1:
        raise ModelError(
            f"The model has two different symbols named {name!r} (their assumptions differ), and "
            "SymPy's derivative across them is 0. Make time once, or use mg.t throughout."
        )
    return times.pop() if times else t


def check_consistency(model: Model, used: set[sp.Expr]) -> None:
    """`used` holds the variables of all the model's expressions."""
    _check_names(model)
    _check_variables(model, used)
    _check_resets(model)
    _check_clocks(model)


def checked_units(model: Model, given: Any) -> dict[str, str]:
    """With any given, time is in seconds unless it says otherwise, and rates follow their states.

    They stay text, so that Pint is loaded only once one must be parsed.
    """
    units = {}
    known = ["t", *model.state_names, *model.rate_names, *model.param_names]
    known += [*map(name_of, model.derived), *model.outputs, "energy"]
    known += force_names(model) if given else ()
    for key, unit in as_dict(given, "units").items():
        name = "t" if key == model.time else name_of(key)
        if name not in known:
            raise ModelError(
                f"units names {name!r}, which the model lacks. {alternatives(name, known)}"
            )
        if name in units:
            raise ModelError(f"units names {name!r} twice. Keep one.")
        if not (isinstance(unit, str) or type(unit).__module__.startswith("pint")):
            raise ModelError(f'The unit of {name!r} must be text, such as "mm", not {unit!r}.')
        units[name] = str(unit).strip()
    if units:
        time = units.setdefault("t", "s")
        for state, rate in zip(model.state_names, model.rate_names, strict=True):
            if state in units:
                units.setdefault(rate, _per(units[state], time))
    return units


def _per(unit: str, time: str) -> str:
    time = time if time.isalpha() else f"({time})"
    if unit.endswith(f"/{time}"):
        return f"{unit}**2"
    return f"{unit or 1}/{time}"


def _check_names(model: Model) -> None:
    names = [*model.state_names, *model.param_names, *map(name_of, model.derived), *model.outputs]
    names += [constraint.name for constraint in model.constraints if constraint.name]
    names += joint_forces(model)
    for name in names:
        if name in RESERVED_NAMES:
            raise ModelError(f"The name {name!r} is reserved for the run's own. Choose another.")
    names += sorted(set(model.rate_names) - set(model.state_names))
    check_unique(names, "states, derivatives, parameters, outputs or constraints")
    check_unique([str(item.name) for item in model.contacts + model.events], "contacts or events")


def _check_variables(model: Model, used: set[sp.Expr]) -> None:
    known = {model.time, *model.states, *model.params, *model.derived, *model.specified}
    strangers = {undotted(v) for v in used} - known
    if not strangers:
        return
    state_names = {*model.state_names, *model.rate_names}
    param_names = {*model.param_names, *map(name_of, model.derived)}
    states = [s for s in strangers if name_of(s) in state_names]
    params = [s for s in strangers if name_of(s) in param_names]
    moving = {v.expr for v in used if v.is_Derivative} & strangers
    if states:
        remedy = f"{quoted_variables(states)} only share a name with a state: "
        remedy += "use the states themselves."
    elif params:
        remedy = f"{quoted_variables(params)} differ from the parameters so named: "
        remedy += "make each symbol once."
    elif moving and model.q:
        remedy = f"The model has the rate of {quoted_variables(moving)}: add a coordinate to q, "
        remedy += "or give a prescribed motion in params, as an expression in time."
    else:
        remedy = "Add each to params, or replace it by an expression in the coordinates."
        if model.q and any(map(is_function_of_time, strangers)):
            remedy += " A coordinate belongs in q."
    raise ModelError(f"Not a parameter, a state or time: {quoted_variables(strangers)}. {remedy}")


def _check_clocks(model: Model) -> None:
    for event in model.events:
        used = set() if event.every is None else variables_in(event.every)
        if moving := used - {*model.params, *model.derived}:
            raise ModelError(
                f"The period of event {event.name!r} uses {quoted_variables(moving)}, but may "
                "use parameters only. To vary it, reset such a parameter."
            )


def _check_resets(model: Model) -> None:
    settable = dict.fromkeys(model.state_names + model.param_names)
    for event in model.events:
        for name in event.reset:
            if name not in settable:
                raise ModelError(
                    f"event {event.name!r} resets {name!r}, which cannot be set. "
                    f"Choose from {quoted(settable)}."
                )
