"""What stands for `atol` by default: each state is held to `rtol` of its size, down to rounding."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from modelgen.typing import Array

SMALLEST = 1e-290
NEWBORN = 1e-20  # of the largest state: the floor of one that is zero, and has no rate yet
FADING = 0.8  # of a floor in each step, so that none outlasts its cause
SPACING = 1e-3  # of a step: at this, a sixth difference of the rates is only their rounding
DIFFERENCE = 6


def starting_floors(y: Array, changes: Array, rtol: float) -> Array:
    """No step follows a state from zero to a part of its size, so it takes the size that it may
    reach. `changes` is what the rates would do over the whole span."""
    largest = np.abs(y).max() or np.abs(changes).max() or 1
    reached = rtol * np.minimum(np.abs(changes), largest) + NEWBORN * min(largest, 1)
    return np.where(y == 0, reached, SMALLEST)


def rounding_floors(
    rates: Callable[[float, Array], Array], at: Callable[[float], Array], start: float, end: float
) -> Array:
    """What the rounding in the rates does to each state, over a step with the interpolant `at`."""
    times = start + (end - start) * SPACING * np.arange(1, DIFFERENCE + 2)
    differences = np.diff([rates(time, at(time)) for time in times], DIFFERENCE, axis=0)
    return np.abs(differences[0] * (end - start))
