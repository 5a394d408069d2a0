"""A run's `inputs`: held values for parameters, and other rows for named tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from modelgen.compiled.backend import Compiled
from modelgen.errors import ModelError
from modelgen.quantities import key_name
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.inputs import HeldInputs
from modelgen.typing import Array


def with_inputs(compiled: Compiled, request: Request, inputs: Any) -> Compiled:
    """Gives the request its held values, and returns the same library with the tables' rows."""
    if not isinstance(inputs, Mapping):
        raise ModelError("inputs must be {name: (times, values)}, for parameters and named tables.")
    tables = {name for name, _ in compiled.description.tables if name}
    given = {key_name(key): _series(key_name(key), pair) for key, pair in inputs.items()}
    held = {}
    for name in given.keys() - tables:
        if name not in compiled.names.derived:
            arguments.index_of(name, [*compiled.names.params, *tables], "parameter or named table")
        held[arguments.param_index(compiled.names, name)] = given[name]
    if held and request.t1 < request.t0:
        raise ModelError("Held inputs run only forwards. Run forwards, or use an mg.Table.")
    request.inputs = HeldInputs(dict(sorted(held.items()))) if held else None
    rows = {name: given[name] for name in given.keys() & tables}
    return _with_rows(compiled, rows) if rows else compiled


def _series(name: str, pair: Any) -> tuple[Array, Array]:
    try:
        times, values = pair
    except (TypeError, ValueError):
        raise ModelError(f"The input {name!r} must be a pair: (times, values).") from None
    times = np.array(arguments.finite_array(times, f"The times of input {name!r}"))
    values = np.array(arguments.finite_array(values, f"The values of input {name!r}"))
    if times.ndim != 1 or times.shape != values.shape or not len(times):
        raise ModelError(
            f"The input {name!r} has times of shape {times.shape} and values of {values.shape}. "
            "Give one value for each time."
        )
    for row in np.flatnonzero(np.diff(times) <= 0)[:1] + 1:
        raise ModelError(
            f"The times of input {name!r} must increase, but {times[row]:g} follows "
            f"{times[row - 1]:g}. Sort them, and drop repeats."
        )
    return times, values


def _with_rows(compiled: Compiled, rows: Mapping[str, tuple[Array, Array]]) -> Compiled:
    from modelgen.symbolic.table import Table, packed, unpacked

    tables = compiled.description.tables
    blocks = [
        Table(*rows[name], kind).block() if name in rows else block
        for (name, kind), block in zip(tables, unpacked(compiled.program.data), strict=True)
    ]
    return Compiled(replace(compiled.program, data=packed(blocks)), compiled.library)
