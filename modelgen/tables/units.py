"""Brings a column to the model's unit. Pint is slow to load, so it is asked only if need be."""

from __future__ import annotations

import math
import re
from functools import cache
from typing import Any

from modelgen.errors import ModelError
from modelgen.typing import Array

_PLAINLY_SI = re.compile(r"((kg|rad|Pa|[msNJWVAK])(?![^\W\d²³])(\^?[23²³])?[/*· ]?)+")
_FACTOR = re.compile(r"[x×*]\s*\d|\d[\d.]*\s*[^\d\s.]")  # as in "10^-3 m" or "x1000"
# What people write and Pint takes otherwise: its Nm is a count of yarn, and its px a length.
_RESPELLINGS = (
    (r"^([-–]|a\. ?u\.)$", "1"),
    (r"N(?=[cm]?m\b)", "N*"),
    (r"\bGrad\b", "deg"),
    (r"\bpx\b", "pixel"),
    (r"[A-Z][A-Za-z]{2,}(?<!Pa)(?<!Hz)", lambda word: _known_case(word[0])),
    (r"(?<=[A-Za-z])(-?\d)\b", r"**\1"),
)


def in_model_unit(values: Array, given: str | None, name: str, wanted: str | None) -> Array:
    """`given` is the column's unit and `wanted` the model's, if they have one."""
    if not given or given == wanted:
        return values
    if wanted is None:
        _check_unscaled(given, name)
        return values
    source, target = _parsed(given), _parsed(wanted)
    if target is None:
        raise ModelError(f"the model's unit of {name!r}, {wanted!r}, is not one that Pint knows.")
    if given.isupper() and not (source is not None and _are_alike(source, target)):
        source = _parsed(given.lower()) or source  # the whole heading may be in capitals
    if source is None:
        raise ModelError(f"{given!r} is not a known unit. Write one such as {wanted!r}, or none.")
    if not _are_alike(source, target):
        raise ModelError(
            f"{given!r} is not the kind of unit that the model has for {name!r}, {wanted!r}. "
            "Convert the column, or name the right one with columns= or --column."
        )
    converted: Array = _registry().Quantity(values, source).to(target).magnitude
    return converted


def _check_unscaled(given: str, name: str) -> None:
    if given.lower() == "s" if name == "t" else _PLAINLY_SI.fullmatch(given):
        return
    unit = _parsed(given)
    if name == "t" and unit is not None and not (unit.dimensionless or _is_time(given)):
        raise ModelError(
            f"it would be the time, but {given!r} is no unit of time. Head the column of times t, "
            "or name it with columns= or --column."
        )
    if _FACTOR.match(given) if unit is None else not math.isclose(_in_si(unit).magnitude, 1):
        raise ModelError(
            f"it is in {given!r}, and the model does not say what its {name!r} is in. Give the "
            f"model units={{{name!r}: ...}} with that unit, and the column is converted."
        )


def _is_time(given: str) -> bool:
    return any(
        unit and unit.is_compatible_with("s") for unit in map(_parsed, (given, given.lower()))
    )


def _in_si(unit: Any) -> Any:
    """The size of one step of the unit, whatever its zero."""
    quantity = _registry().Quantity
    return (quantity(1, unit) - quantity(0, unit)).to_base_units()


def _are_alike(source: Any, target: Any) -> bool:
    """Pint takes an angle for a plain number, and so would read rpm as Hz, 2 pi times too many."""
    if not source.is_compatible_with(target):
        return False
    a, b = _in_si(source), _in_si(target)
    if len({dict(each.unit_items()).get("radian", 0) for each in (a, b)}) == 1:
        return True
    return math.isclose(a.magnitude, b.magnitude) and "hertz" not in f"{source}{target}"


def _parsed(text: str) -> Any:
    for pattern, spelling in _RESPELLINGS:
        text = re.sub(pattern, spelling, text)
    try:
        return _registry().parse_units(text)
    except Exception:  # Pint lets the errors of its tokenizer and its arithmetic through
        return None


def _known_case(word: str) -> str:
    return word if word in _registry() else word.lower()


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
