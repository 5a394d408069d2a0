"""Parameters: those with a number, and those derived from others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.checks import check_unique, quoted_variables, real_number
from modelgen.model.expressions import is_variable, name_of, variables_in


def sort_parameters(
    keys: Iterable[Any], defaults: Mapping[str, sp.Expr], used: set[sp.Expr]
) -> tuple[dict[sp.Expr, float], dict[sp.Expr, sp.Expr]]:
    """The numbers as typed, and the derived parameters, each after those that it uses."""
    symbols = [_symbol(key, used) for key in keys]
    check_unique(map(name_of, symbols), "parameters")
    uses = {s: sorted(variables_in(defaults[name_of(s)]), key=name_of) for s in symbols}
    for symbol, others in uses.items():
        if strangers := others - uses.keys():
            raise ModelError(
                f"Parameter {name_of(symbol)!r} is given in terms of "
                f"{quoted_variables(strangers)}. A default may use only other parameters: "
                "add those to params."
            )
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        raise ModelError(
            f"Parameters {quoted_variables(set(error.args[1]))} are defined by each other. "
            "Give one of them a number."
        ) from None
    numbers = {
        s: real_number(defaults[name_of(s)], f"Parameter {name_of(s)!r}")
        for s in symbols
        if not uses[s]
    }
    return numbers, {s: defaults[name_of(s)] for s in order if uses[s]}


def _symbol(key: Any, used: set[sp.Expr]) -> sp.Expr:
    if isinstance(key, str):
        matches = [v for v in used if name_of(v) == key and not isinstance(v, sp.Derivative)]
        return matches[0] if matches else sp.Symbol(key)
    if not is_variable(key) or isinstance(key, sp.Derivative):
        raise ModelError(f"A key of params must be a symbol or its name, not {name_of(key)!r}.")
    return key
