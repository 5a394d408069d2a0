"""Finding a run's quantities by name."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any, TypeVar

from modelgen.errors import ModelError

Value = TypeVar("Value")


class UnknownNameError(ModelError, KeyError):
    """A run holds nothing by that name."""

    __str__ = Exception.__str__  # KeyError's own would put the message in quotes


def key_name(key: Any) -> str:
    """The name of a key that is text or a SymPy object, found without importing SymPy."""
    if isinstance(key, str):
        return str(key)
    if getattr(key, "is_Derivative", False) is True:
        return f"{key_name(key.expr)}_{'d' * int(key.derivative_count)}ot"
    if isinstance(getattr(key, "name", None), str):
        return str(key.name)
    if type(key).__name__ == "MatrixElement":
        return str(key)
    raise UnknownNameError(
        f"{key!r:.80} is not a name. Use a name or its symbol; to follow an expression, "
        "add it to the model's outputs."
    )


def look_up(key: Any, choices: Mapping[str, Value], what: str) -> Value:
    name = key_name(key)
    if name in choices:
        return choices[name]
    raise UnknownNameError(f"The run has no {what} {name!r}. {alternatives(name, list(choices))}")


def alternatives(name: str, choices: Sequence[str]) -> str:
    """The end of a message about an unknown name."""
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return f"{hint}It has: {', '.join(map(repr, choices)) or 'none'}."


def is_group(value: Any) -> bool:
    """Whether this is several quantities: a list, a tuple, a Matrix of coordinates and so on."""
    several = hasattr(value, "__iter__") or getattr(value, "is_Matrix", False)
    return bool(several) and not isinstance(value, (str, Mapping))


def listed(value: Any) -> Sequence[Any]:
    """One quantity or several, as several. A dict of arrays stays in one piece."""
    return list(value) if is_group(value) else [value]


def is_labelled(values: Any) -> bool:
    """Whether values come with names: a dict, or a pandas Series or DataFrame that has any."""
    if isinstance(values, (dict, Mapping)):
        return True
    return hasattr(values, "keys") and not all(isinstance(key, Number) for key in values.keys())


def printable(name: str) -> str:
    """A user's name with nothing in it that a terminal would obey."""
    return name if name.isprintable() else repr(name)


def two_numbers(value: Any) -> tuple[float, float]:
    """Both are NaN if the value is anything else."""
    try:
        first, second = map(float, () if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return math.nan, math.nan
    return first, second
