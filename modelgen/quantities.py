"""Finding a run's quantities by name."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Number
from typing import Any, TypeVar

from modelgen.errors import ModelError

Value = TypeVar("Value")

JOINT_COMPONENTS = ("fx", "fy", "fz", "mx", "my", "mz")
_FRICTION = "_friction"
_MOST_LISTED = 100  # names in a message


class UnknownNameError(ModelError, KeyError):
    """A run holds nothing by that name."""

    __str__ = Exception.__str__  # KeyError's own would put the message in quotes


class ContactForces(Mapping[str, tuple[str, int]]):
    """The kind and the contact of each force that contacts name. It is indexed on first use."""

    def __init__(self, contacts: Sequence[str]) -> None:
        self._contacts = contacts

    def __getitem__(self, name: str) -> tuple[str, int]:
        if name in self._index:
            return "normal", self._index[name]
        return "friction", self._index[name.removesuffix(_FRICTION)]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self.names_of(range(len(self._contacts)))))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def names_of(self, contacts: Iterable[int]) -> list[str]:
        return [self._contacts[index] + end for index in contacts for end in ("", _FRICTION)]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._contacts)}


def driver_force(coordinate: str) -> str:
    return f"{coordinate}_force"


def is_name(key: Any) -> bool:
    """Whether a key is text or a variable, and so not an expression."""
    if getattr(key, "is_Derivative", False) is True:
        return is_name(key.expr)
    if getattr(key, "is_Function", False) is True:  # x(t), but not sin(t)
        return "AppliedUndef" in (base.__name__ for base in type(key).__mro__)
    has_name = isinstance(key, str) or isinstance(getattr(key, "name", None), str)
    return has_name or type(key).__name__ == "MatrixElement"


def is_expression(key: Any) -> bool:
    return hasattr(key, "free_symbols") and not (is_name(key) or is_group(key))


def key_name(key: Any) -> str:
    """The name of a key that is text or a SymPy object, found without importing SymPy."""
    if isinstance(key, str):
        return str(key)
    if getattr(key, "is_Derivative", False) is True:
        return f"{key_name(key.expr)}_{'d' * int(key.derivative_count)}ot"
    if isinstance(getattr(key, "name", None), str):
        if getattr(key, "is_Function", False) is True and not key.args[0].is_Symbol:
            raise UnknownNameError(
                f"A run has {key.name!r} at its samples, and not as {key}. For its first value, "
                f"write run[{key.name!r}][0]."
            )
        return str(key.name)
    if type(key).__name__ == "MatrixElement":
        return str(key)
    raise UnknownNameError(
        f"{key!r:.80} is not a name. Give one name, or its symbol. To follow an expression here, "
        "add it to the model's outputs."
    )


class Formula(str):
    """An expression as text, in the names of its variables. A run evaluates it as a key."""

    expression: Any  # as it was typed
    plain: Any  # with a symbol so named for each variable


def label_of(key: Any) -> str:
    """A key's name, or an expression's `Formula`."""
    if not is_expression(key):
        return key if isinstance(key, Formula) else key_name(key)
    from sympy import Symbol

    plain = key.xreplace({x: Symbol(key_name(x)) for x in key.find(is_name)})
    formula = Formula(plain)
    formula.expression, formula.plain = key, plain
    return formula


def look_up(key: Any, choices: Mapping[str, Value], what: str) -> Value:
    name = key_name(key)
    if name in choices:
        return choices[name]
    raise UnknownNameError(f"The run has no {what} {name!r}. {alternatives(name, list(choices))}")


def alternatives(name: str, choices: Sequence[str]) -> str:
    """The end of a message about an unknown name."""
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    parts = [x for x in choices if x.startswith(name) and x[len(name) + 1 :] in JOINT_COMPONENTS]
    if parts:
        hint = f"A joint's force has components, such as {parts[0]!r}. "
    elif name.endswith("_force") and not any(x.endswith("_force") for x in choices):
        hint = "Only a driver in a model with masses has a force so named. "
    elif name.endswith(tuple(f"_{part}" for part in JOINT_COMPONENTS)):
        hint = (
            "A joint gives no component that the coordinates already keep: add mg.reaction to the "
            "outputs for that. "
        )
    shown = ", ".join(map(repr, choices[:_MOST_LISTED])) or "none"
    rest = len(choices) - _MOST_LISTED
    return f"{hint}It has: {shown}{f', and {rest:,} more' * (rest > 0)}."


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
