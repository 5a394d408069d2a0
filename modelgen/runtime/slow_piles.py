"""Warns of a run that is buried in the events of a pile."""

from __future__ import annotations

from time import thread_time

from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.warning import warn

PERIOD = 2.0  # CPU seconds between looks
LONG_WAIT = 15  # periods still to go, at the present pace
FEWEST_CLOSED = 6  # contacts; a gas of any size has none
LEAST_EVENTS_PER_STEP = 0.1


class PileWatch:
    """It is called with the time reached whenever the run pauses, and passes that on."""

    def __init__(self, run: _native.Run, request: Request) -> None:
        self._run, self._request = run, request
        self._last: tuple[float, float, dict[str, int]] | None = None
        self._has_warned = False

    def __call__(self, t: float) -> None:
        if self._request.progress:
            self._request.progress(t)
        if self._last and (self._has_warned or thread_time() - self._last[0] < PERIOD):
            return
        last, self._last = self._last, (thread_time(), t, self._run.stats)
        if not last:
            return
        done = {key: self._last[2][key] - last[2][key] for key in ("steps", "events", "bridges")}
        steps, events = done["steps"], done["events"] + done["bridges"]
        covered, closed = abs(t - last[1]), self._run.closed_contacts
        is_slow = abs(self._request.t1 - t) > LONG_WAIT * covered
        if is_slow and closed >= FEWEST_CLOSED and events > LEAST_EVENTS_PER_STEP * steps:
            self._has_warned = True
            warn(
                f"The run is buried in contact events: at t = {t:.6g}, with {closed} contacts "
                f"closed, the last {events:,} took it only {covered:.2g} further. For piles and "
                'jams, use method="moreau" with a fixed step.'
            )
