"""Gaps as terminal events for `scipy.integrate.solve_ivp`."""

from __future__ import annotations

from typing import Any

import numpy as np

from modelgen.errors import ModelgenError
from modelgen.typing import Array


class GapEvent:
    terminal = True
    direction = -1

    def __init__(self, system: Any, index: int, p: Array) -> None:
        self._system, self._index, self._p = system, index, p

    def __call__(self, t: float, y: Any, p: Any = None) -> float:
        # solve_ivp hands its `args` to events too.
        return float(self._system.gaps(t, y, self._p if p is None else p)[self._index])


class ConditionalGapEvent(GapEvent):
    """A wall with `when` counts only if that held where the gap closed, which may be far back."""

    _last_free: tuple[float, Array] | None = None

    def __call__(self, t: float, y: Any, p: Any = None) -> float:
        gap = super().__call__(t, y, p)
        if gap >= 0:
            self._last_free = t, np.array(y)
        elif not self._was_struck(t, y, self._p if p is None else p):
            self._last_free = None
            return -gap
        return gap

    def _was_struck(self, t: float, y: Any, p: Any) -> bool:
        if self._last_free is None or self._last_free[0] >= t:
            return False
        start, state = self._last_free
        # A little further, since solve_ivp's crossing is not ours to the last digit.
        span = start, t + (t - start)
        try:
            run = self._system.simulate(span, initial=state, params=p, t_eval=[], max_events=100)
        except ModelgenError as error:
            run = getattr(error, "result", None)
        name = self._system.contacts[self._index]
        return run is None or name in run.events.name or bool(run.contact_forces[self._index].any())
