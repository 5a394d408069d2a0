"""Gaps as terminal events for `scipy.integrate.solve_ivp`."""

from __future__ import annotations

from typing import Any

import numpy as np

from modelgen.errors import ModelgenError
from modelgen.typing import Array


class GapEvent:
    """A wall with `when` counts only if that held where the gap closed, which may be far back."""

    terminal = True
    direction = -1

    def __init__(self, system: Any, index: int, p: Array) -> None:
        self._system, self._index, self._p = system, index, p
        self._last_free: tuple[float, Array] | None = None

    def __call__(self, t: float, y: Any, p: Any = None) -> float:
        p = self._p if p is None else p  # solve_ivp hands its `args` to events too
        gap = float(self._system.gaps(t, y, p)[self._index])
        if self._index not in self._system._names.conditional_contacts:
            return gap
        if gap >= 0:
            self._last_free = t, np.array(y)
        elif not self._was_struck(t, p):
            self._last_free = None
            return -gap
        return gap

    def _was_struck(self, t: float, p: Any) -> bool:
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
