"""Derivatives of a run by parameters and start values, through its impacts and events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from modelgen.analysis.tangents.core import Directions, Tangents
from modelgen.compiled import Compiled
from modelgen.description import Names
from modelgen.errors import ModelError, SimulationError
from modelgen.quantities import listed
from modelgen.result import Result
from modelgen.runtime import arguments
from modelgen.runtime.backend import NATIVE_METHODS, Request
from modelgen.runtime.driver import simulate


def checked_names(names: Names, chosen: Any) -> list[str]:
    """The names of some parameters and states."""
    return list(dict.fromkeys(arguments.settable_name(names, key) for key in listed(chosen)))


def unit_of(request: Request) -> float:
    """A size for a value that is zero: 1, unless the tolerances show that the units are small."""
    if request.atol is None or not request.rtol:
        return 1
    return max(1, np.max(request.atol) / request.rtol)


def simulate_with(compiled: Compiled, request: Request, by: Any) -> Result:
    names = checked_names(compiled.names, by)
    if request.method not in NATIVE_METHODS or request.method == "moreau":
        raise ModelError(
            f'Sensitivities take the default, "taylor" or "implicit", not {request.method!r}.'
        )
    tangents = Tangents(compiled, request)
    run = tangents.workspace(unit_changes(compiled, request, names))
    result = simulate(compiled.model, request, tangents.p, run)
    try:
        result.sensitivities = tangents.at_samples(result)
    except SimulationError as error:
        error.result = result
        raise
    return result


def unit_changes(compiled: Compiled, request: Request, by: Sequence[str]) -> Directions:
    """Each name changes by a size that the tolerances can see, whatever its unit."""
    names, start = compiled.names, compiled.all_parameters(request.p)
    y, p = np.zeros((len(by), len(names.states))), np.zeros((len(by), len(start)))
    sizes = np.empty(len(by))
    for row, name in enumerate(by):
        if request.inputs and names.param_index.get(name) in request.inputs.series:
            raise ModelError(f"{name!r} is an input, so it has no one value to vary. Leave it out.")
        if name in names.param_index:
            changes, values, index = p, start, names.param_index[name]
        else:
            changes, values, index = y, request.initial, names.state_index[name]
        changes[row, index] = sizes[row] = max(unit_of(request), abs(values[index]))
    return Directions(by, y, p, sizes)
