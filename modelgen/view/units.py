"""Units as pictures and summaries show them. Pint is slow to load, so they are read as text."""

from __future__ import annotations

import re

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_RADIANS = re.compile(r"\brad(ian)?s?\b")
_DEGREES = re.compile(r"\bdeg(ree)?s?\b|°(?![CF])")
_PREFIXES = {
    "": 1.0,
    **dict.fromkeys(("k", "kilo"), 1e3),
    **dict.fromkeys(("d", "deci"), 1e-1),
    **dict.fromkeys(("c", "centi"), 1e-2),
    **dict.fromkeys(("m", "milli"), 1e-3),
    **dict.fromkeys(("u", "µ", "μ", "micro"), 1e-6),
    **dict.fromkeys(("n", "nano"), 1e-9),
    **dict.fromkeys(("p", "pico"), 1e-12),
}
# Each unit of length, in metres.
METRES = {
    prefix + word: size
    for prefix, size in _PREFIXES.items()
    for word in ("m", "meter", "meters", "metre", "metres")
} | {
    **dict.fromkeys(("angstrom", "Å"), 1e-10),
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("yd", "yard", "yards"), 0.9144),
    **dict.fromkeys(("mi", "mile", "miles"), 1609.344),
    **dict.fromkeys(("au", "AU", "astronomical_unit"), 149_597_870_700.0),
}


def written(unit: str | None) -> str:
    """`kg*m/s**2` as `kg·m/s²`. A plain number's is empty."""
    if unit is None or unit in ("1", "dimensionless"):
        return ""
    power = r"\s*(?:\*\*|\^)\s*(-?\d+)(?![\d.])"
    unit = re.sub(power, lambda found: found[1].translate(_SUPERSCRIPTS), unit)
    return re.sub(r"\s*/\s*", "/", re.sub(r"\s*(?<!\*)\*(?!\*)\s*", "·", unit))


def with_unit(number: str, unit: str | None) -> str:
    return f"{number} {written(unit)}".rstrip()


def is_in_degrees(unit: str) -> bool:
    return _DEGREES.search(unit) is not None


def in_degrees(unit: str) -> str | None:
    """The unit with degrees for its radians. None if it is no angle's, and no angle's rate's."""
    if _RADIANS.search(unit):
        return _RADIANS.sub("deg", unit)
    return "deg" + unit[1:] if re.fullmatch(r"(1(/.*)?)?", unit) else None
