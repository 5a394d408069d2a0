"""The data of a fit: a mapping, a data frame or a CSV file, as checked arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelgen.errors import ModelError
from modelgen.quantities import key_name
from modelgen.runtime.arguments import finite_array, index_of, real_array
from modelgen.tables.headings import Matcher
from modelgen.tables.reading import read_table
from modelgen.tables.units import in_model_unit
from modelgen.typing import Array
from modelgen.warning import warn


@dataclass(frozen=True)
class Measurements:
    """`values` and `sigma` are (names, times), in the data's own order. NaN is missing."""

    t: Array
    names: tuple[str, ...]
    values: Array
    sigma: Array
    inputs: dict[str, tuple[Array, Array]]  # the columns that are named after parameters


def measurements(
    data: Any,
    sigma: Any,
    quantities: Sequence[str],
    params: Sequence[str],
    units: Mapping[str, str],
    named: Any,
) -> Measurements:
    columns, unknown = _columns(data, ["t", *quantities, *params], units, named)
    known = ", ".join(map(repr, quantities))
    if "t" not in columns:
        raise ModelError(
            "The data has no column 't'. Head the column of times so, or name it with columns= "
            "or --column."
        )
    t = columns.pop("t")
    if not columns.keys() - set(params):
        raise ModelError(
            f"No column of the data matches the model, which has: {known}. Name one with "
            "columns={heading: name} or --column."
        )
    if unknown:
        warn(
            f"The fit ignores {', '.join(map(repr, unknown))}, which the model does not have. "
            f"It has: {known}."
        )
    for name, column in columns.items():
        if column.shape != t.shape or t.ndim != 1:
            raise ModelError(f"The data's {name!r} has shape {column.shape}, but t has {t.shape}.")
    inputs = {name: _held(t, columns.pop(name)) for name in params if name in columns}
    inputs = {name: pair for name, pair in inputs.items() if len(pair[0])}
    values, timed = np.array(list(columns.values())), ~np.isnan(t)
    if np.isinf(values).any() or np.isinf(t).any():
        raise ModelError("The data holds an infinite value. Write NaN where one is missing.")
    for row in np.flatnonzero(~timed & ~np.isnan(values).all(axis=0)):
        raise ModelError(
            f"Row {row + 1} of the data has a value but no time. Fill it, or remove it."
        )
    errors = np.array([_sigma(sigma, name, list(columns), len(t)) for name in columns])
    return Measurements(t[timed], tuple(columns), values[:, timed], errors[:, timed], inputs)


def _held(t: Array, values: Array) -> tuple[Array, Array]:
    """In order of time, without the missing. Of rows at one time, the last holds."""
    given = np.flatnonzero(~np.isnan(t) & ~np.isnan(values))[::-1]
    times, last = np.unique(t[given], return_index=True)
    return times, values[given[last]]


def _columns(
    data: Any, known: list[str], units: Mapping[str, str], named: Any
) -> tuple[dict[str, Array], list[str]]:
    if isinstance(data, (str, os.PathLike)):
        table = read_table(data, known, units, named)
        return dict(table.values), table.unknown
    if not hasattr(data, "keys"):
        raise ModelError('data must be {"t": times, name: values}, a data frame or a CSV path.')
    names = Matcher(known, named)
    index = getattr(getattr(data, "index", None), "name", None)
    if index is not None and index not in data.keys() and names.candidates(str(index))[1] == ["t"]:
        data = data.reset_index()
    keys = list(data.keys())
    headings = [key_name(key) if hasattr(key, "is_Atom") else str(key).strip() for key in keys]
    matched, found = names.columns(headings, "The data"), {}
    for at, name in matched.items():
        column, unit = data[keys[at]], names.unit(headings[at])
        if hasattr(column, "magnitude"):  # one of Pint's quantities
            column, unit = column.magnitude, str(column.units)
        numbers = real_array(column, f"The data's {name!r}")
        try:
            found[name] = in_model_unit(numbers, unit, name, units.get(name))
        except ModelError as error:
            raise ModelError(f"The data's column {headings[at]!r}: {error}") from None
    return found, [heading for at, heading in enumerate(headings) if at not in matched]


def _sigma(sigma: Any, name: str, measured: list[str], count: int) -> Array:
    if isinstance(sigma, Mapping):
        by_name = {measured[index_of(k, measured, "measured")]: v for k, v in sigma.items()}
        if name not in by_name:
            raise ModelError(f"sigma has no entry for {name!r}. Give one for each measured column.")
        sigma = by_name[name]
    errors = finite_array(1.0 if sigma is None else sigma, "sigma")
    if errors.shape not in ((), (count,)) or (errors <= 0).any():
        raise ModelError(f"sigma must be above 0: one number, or one for each of {count} times.")
    return np.broadcast_to(errors, (count,))
