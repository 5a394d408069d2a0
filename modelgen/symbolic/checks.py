"""Small checks of what users pass to a model, and lists of names for their messages."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from modelgen.errors import ModelError
from modelgen.quantities import is_labelled
from modelgen.symbolic.expressions import name_of


def quoted(names: Iterable[str]) -> str:
    return ", ".join(repr(name) for name in names)


def quoted_variables(variables: Iterable[sp.Expr]) -> str:
    return quoted(
        sorted(
            f"{name_of(v)}({name_of(v.args[0])})" if isinstance(v, AppliedUndef) else name_of(v)
            for v in variables
        )
    )


def as_dict(value: Any, what: str) -> dict[Any, Any]:
    if value is None:
        return {}
    if not (is_labelled(value) or isinstance(value, sp.Dict)):
        raise ModelError(f"{what} must be a dict, not {type(value).__name__}.")
    return dict(value.items())


def check_name(name: Any, what: str) -> None:
    """For a name that may be left out."""
    if name is not None and (not isinstance(name, str) or not name):
        raise ModelError(f"The name of {what} must be text, not {name!r}.")


def check_unique(names: Iterable[str], among: str) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ModelError(f"The name {quoted(twice)} is used twice among {among}. Rename one.")


def real_number(value: sp.Expr, what: str) -> float:
    try:
        number = float(value)
    except TypeError:
        number = math.nan
    if not math.isfinite(number):
        raise ModelError(f"{what} is {value}. Give it a finite real number.")
    return number
