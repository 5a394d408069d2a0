"""Parameters that take recorded values in a run, and hold each until the next."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelgen.typing import Array

_REACHED = 4 * np.finfo(float).eps  # TICK_ROUNDING in C


@dataclass(frozen=True)
class HeldInputs:
    series: Mapping[int, tuple[Array, Array]]  # each parameter's times and values, by its index

    @cached_property
    def rows(self) -> Array:
        """For the engine: a time, a parameter and a value each, in order of time."""
        parts = [np.column_stack([t, np.full(len(t), i), x]) for i, (t, x) in self.series.items()]
        rows = np.vstack(parts)
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def at(self, index: int, t: Array, before: Array | float) -> Array:
        """A parameter at these times. It has the value `before` until its first."""
        times, values = self.series[index]
        count = np.searchsorted(times, t + _REACHED * abs(t), side="right")
        return np.where(count > 0, values[count - 1], before)
