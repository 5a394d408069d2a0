"""The start values and parameters of an ensemble's runs, kept as columns."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from modelgen.description import Names
from modelgen.errors import ModelError
from modelgen.quantities import is_labelled
from modelgen.runtime import arguments
from modelgen.typing import Array


@dataclass(frozen=True)
class Varying:
    """A vector that is `common` to all runs, but for some entries."""

    common: Array
    columns: dict[int, Array]

    def __getitem__(self, runs: slice) -> Varying:
        return Varying(self.common, {index: column[runs] for index, column in self.columns.items()})

    def rows(self, count: int, extra: Any = ()) -> Array:
        rows = np.empty((count, len(self.common) + len(extra)))
        rows[:] = np.append(self.common, extra)
        for index, column in self.columns.items():
            rows[:, index] = column
        return rows


@dataclass(frozen=True)
class Members:
    """The runs fill `shape` in C order, and are counted and sliced by that flat index."""

    shape: tuple[int, ...]
    initial: Varying
    p: Varying
    guess: Varying | None

    @property
    def count(self) -> int:
        return prod(self.shape)

    def __getitem__(self, runs: slice) -> Members:
        guess = self.guess and self.guess[runs]
        return Members((len(range(self.count)[runs]),), self.initial[runs], self.p[runs], guess)


def members(names: Names, initial: Any, params: Any, guess: Any) -> Members:
    starts, guesses = (
        _columns(given, names.states, what, lambda k: arguments.index_of(k, names.states, "state"))
        for given, what in ((initial, "initial"), (guess, "guess"))
    )
    changes = _columns(params, names.params, "params", lambda k: arguments.param_index(names, k))
    shapes = {names.states[i]: v.shape for i, v in (guesses | starts).items() if v.ndim}
    shapes |= {names.params[i]: v.shape for i, v in changes.items() if v.ndim}
    try:
        shape = np.broadcast_shapes((1,), *shapes.values(), *(v.shape for v in guesses.values()))
    except ValueError:
        shown = ", ".join(
            f"{name!r} has {' by '.join(map(str, each))}" for name, each in shapes.items()
        )
        raise ModelError(
            f"An ensemble's arrays need one length, or shapes that broadcast, but {shown}. For a "
            "grid, give a row and a column, as in a[:, None] and b."
        ) from None
    return Members(
        shape,
        _varying(arguments.initial_values(names, None), starts, shape),
        _varying(arguments.parameters(names, None), changes, shape),
        _varying(arguments.initial_values(names, None), guesses, shape) if guesses else None,
    )


def _columns(given: Any, names: tuple[str, ...], what: str, index_of: Any) -> dict[int, Array]:
    """By index: one number, or one for each run."""
    if given is None:
        return {}
    if not is_labelled(given):
        table = arguments.finite_array(given, what)
        if not table.ndim or table.shape[-1] != len(names):
            raise ModelError(
                f"{what} has shape {table.shape}, but needs (runs, {len(names)}): "
                f"{', '.join(names)}."
            )
        return {index: table[..., index] for index in range(len(names))}
    columns = {}
    for key, value in given.items():
        index = index_of(key)
        columns[index] = arguments.finite_array(value, f"{what}[{names[index]!r}]")
    return columns


def _varying(common: Array, columns: dict[int, Array], shape: tuple[int, ...]) -> Varying:
    for index, column in columns.items():
        if not column.ndim:
            common[index] = column
    # Copies, since runs can be replayed after the caller has changed the arrays.
    flat = {i: np.broadcast_to(each, shape).flatten() for i, each in columns.items() if each.ndim}
    return Varying(common, flat)
