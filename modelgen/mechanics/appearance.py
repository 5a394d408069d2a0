"""The colour and the label that a body or a scene's item is drawn with."""

from __future__ import annotations

from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.symbolic.expressions import is_variable, name_of


def as_color(color: Any) -> str | None:
    """Any Matplotlib colour as `#rrggbb`."""
    if color is None:
        return None
    from matplotlib.colors import to_hex

    try:
        return to_hex(color)
    except (TypeError, ValueError):
        raise ModelError(
            f'{color!r:.60} is not a colour. Give a name such as "red", "#0072b2", '
            "or (red, green, blue) from 0 to 1."
        ) from None


def as_label(label: Any) -> str | None:
    """Text, or the name of a symbol or a coordinate."""
    if isinstance(label, sp.Basic) and is_variable(label):
        return name_of(label)
    return None if label is None else str(label)
