"""Derivatives on a switch, which are the mean of its two sides'."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from modelgen.errors import ModelgenError
from modelgen.typing import Array

_NUDGE, _NUDGE_OF_ZERO = 16 * np.finfo(float).eps, 1e-100
_SAME, _TRACE = 1e-9, 1e-30  # relative; and what the nudge itself can leave, as by its cube root


def either_side(values: Array) -> tuple[Array, Array]:
    """The values, moved by their rounding in a direction that lies along no switch, and back."""
    way = np.sin(np.arange(1, len(values) + 1) ** 2)
    nudge = (way + np.sign(way)) * (_NUDGE * abs(values) + _NUDGE_OF_ZERO)
    return values + nudge, values - nudge


def mean_of_sides(centre: Array, sides: Iterable[Callable[[], Array]]) -> Array:
    """`centre` is the derivative on the switch itself. A side with no value is left out."""
    found = []
    for side in sides:
        with suppress(ModelgenError):
            found.append(side())
    found = [each for each in found if np.isfinite(each).all()] or [centre]
    mean = np.mean(found, axis=0)
    return np.where(abs(mean - centre) > _SAME * np.abs(found).max(axis=0) + _TRACE, mean, centre)


def across_switches(derivative: Callable[[Array], Array], y: Array) -> Array:
    return mean_of_sides(derivative(y), (lambda at=at: derivative(at) for at in either_side(y)))
