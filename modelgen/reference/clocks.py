"""When the clocks among a model's events next fire."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.model.events import Event
from modelgen.typing import Array

ROUNDING = 4 * np.finfo(float).eps  # of the time


class Clocks:
    """Its arrays have an entry for each event. Those that are no clocks never tick."""

    def __init__(self, events: Sequence[Event], direction: float) -> None:
        self._events, self._direction = events, direction
        self._ticks = np.full(len(events), direction * math.inf)

    def set(self, t: float, periods: Array) -> None:
        """Each will next fire at the first multiple of its period that is clearly after `t`."""
        for index, (event, period) in enumerate(zip(self._events, periods, strict=True)):
            if event.every is None:
                continue
            if not 8 * ROUNDING * abs(t) < period < math.inf:
                raise ModelError(
                    f"The period of event {event.name!r} is {period:g} at t = {t:.12g}. Give "
                    "every= a time above 0, and above the rounding of t."
                )
            ticks = (round(t / period) + self._direction * np.arange(2)) * period
            self._ticks[index] = ticks[int(self._reached(t, ticks).sum())]

    def due(self, t: float) -> NDArray[np.bool_]:
        return self._reached(t, self._ticks)

    def stop_before(self, end: float) -> float:
        """The next tick, or `end` if that comes first or within rounding of it."""
        early = self._ticks[np.isfinite(self._ticks)]
        early = early[self._direction * (end - early) > ROUNDING * np.abs(early)]
        return float(self._direction * (self._direction * early).min()) if early.size else end

    def _reached(self, t: float, ticks: Array) -> NDArray[np.bool_]:
        return self._direction * (t - ticks) >= -ROUNDING * abs(t)
