"""The bounds that `fit` and `optimize` are given."""

from __future__ import annotations

from typing import Any

import numpy as np

from modelgen.description import Description
from modelgen.errors import ModelError


def checked_pair(name: str, pair: Any) -> tuple[float, float]:
    try:
        low, high = np.array([*pair], dtype=float)
    except (TypeError, ValueError):
        low = high = np.inf
    low, high = np.fmax(low, -np.inf), np.fmin(high, np.inf)  # None has become NaN
    if low == np.inf or low > high:
        raise ModelError(
            f"The bounds of {name!r} must be (lowest, highest), with None for no limit."
        )
    return float(low), float(high)


def within_model(description: Description, name: str, pair: Any) -> tuple[float, float]:
    """A pair or None, cut to what the model assumes, as of a sign or of a restitution."""
    own = description.limits_of(name)
    low, high = own if pair is None else checked_pair(name, pair)
    return max(low, own[0]), min(high, own[1])
