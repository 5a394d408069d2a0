"""Parameters: those with a number, those derived from others, and inputs that move."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.symbolic.checks import as_dict, check_unique, quoted_variables, real_number
from modelgen.symbolic.expressions import (
    entries,
    is_function_of_time,
    is_variable,
    name_of,
    undotted,
    variables_in,
)


@dataclass(frozen=True)
class Parameters:
    """The numbers are in the order typed. Each of the others comes after those that it uses."""

    numbers: dict[sp.Expr, float]
    derived: dict[sp.Expr, sp.Expr]  # from other parameters
    specified: dict[sp.Expr, sp.Expr]  # functions of time, given in time and the states


def by_element(params: Any) -> dict[Any, Any]:
    """The `params` keyword, with an entry for each element of a key that is an array."""
    found = {}
    for key, value in as_dict(params, "params").items():
        if not isinstance(key, (sp.IndexedBase, sp.MatrixSymbol)):
            found[key] = value
            continue
        shape, values = key.shape or np.shape(value), entries(value)
        if not all(sp.S(size).is_Integer for size in shape):
            shape = np.shape(value)
        if not shape or sp.prod(shape) != len(values):
            raise ModelError(
                f"params gives {len(values)} values for the array {str(key)!r}. Give one for each "
                "element, in an array of its shape."
            )
        found |= {key[i]: x for i, x in zip(np.ndindex(*map(int, shape)), values, strict=True)}
    return found


def sort_parameters(
    keys: Iterable[Any],
    defaults: Mapping[str, sp.Expr],
    used: set[sp.Expr],
    moving: Container[sp.Expr],
) -> Parameters:
    """`used` holds the model's variables, and `moving` its time and states."""
    named = {name_of(v): v for v in used if not isinstance(v, sp.Derivative)}
    symbols = [_symbol(key, named) for key in keys]
    check_unique(map(name_of, symbols), "parameters")
    uses = {s: _uses(defaults[name_of(s)]) for s in symbols}
    for symbol, others in uses.items():
        if strangers := [x for x in others if x not in uses and x not in moving]:
            raise ModelError(
                f"Parameter {name_of(symbol)!r} is given in terms of "
                f"{quoted_variables(strangers)}. Add those to params."
            )
    try:
        order = [s for s in TopologicalSorter(uses).static_order() if s in uses and uses[s]]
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
    found = Parameters(numbers, {}, {})
    for symbol in order:
        movers = [x for x in uses[symbol] if x in moving or x in found.specified]
        if movers and not is_function_of_time(symbol):
            raise ModelError(
                f"Parameter {name_of(symbol)!r} is given in terms of {quoted_variables(movers)}, "
                "but SymPy takes a Symbol as constant. Make it a function of time, as "
                f'dynamicsymbols("{name_of(symbol)}") is, or use only other parameters.'
            )
        (found.specified if movers else found.derived)[symbol] = defaults[name_of(symbol)]
    return found


def _uses(default: sp.Expr) -> list[sp.Expr]:
    variables = {undotted(v) for v in variables_in(default)}
    return sorted(variables, key=name_of)


def _symbol(key: Any, named: Mapping[str, sp.Expr]) -> sp.Expr:
    if isinstance(key, str):
        return named[key] if key in named else sp.Symbol(key)
    if not is_variable(key) or isinstance(key, sp.Derivative):
        raise ModelError(f"A key of params must be a symbol or its name, not {name_of(key)!r}.")
    return key
