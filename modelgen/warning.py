"""The one way to warn."""

from __future__ import annotations

import sys
import warnings

from modelgen.errors import ModelgenWarning


def warn(message: str) -> None:
    """Issues a `ModelgenWarning` against the nearest line outside modelgen."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("modelgen."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ModelgenWarning, stacklevel=level)  # noqa: TID251
