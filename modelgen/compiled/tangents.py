"""Tangents: how a run changes with small changes at its start.

They follow a run that the engine makes, and are tied to its states, so that they belong to it even
in chaos. Along a smooth run they go side by side in SIMD lanes. Through anything else, each is
carried by the whole engine in dual numbers.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import isfinite
from typing import Any

from modelgen.compiled.backend import Compiled
from modelgen.compiled.duals import derivative, seeded
from modelgen.runtime import _native
from modelgen.runtime.backend import AUTOMATIC, Request
from modelgen.runtime.enums import Status
from modelgen.typing import Array


@dataclass(frozen=True)
class Directions:
    """Changes at the start, with a row for each tangent. `p` includes the hidden parameters."""

    y: Array
    p: Array

    def __len__(self) -> int:
        return len(self.y)


def followed_run(
    compiled: Compiled, request: Request, directions: Directions, **job: Any
) -> _native.FollowedRun | None:
    """A run whose tangents follow it in SIMD lanes, or None if they cannot.

    `job` has the fields of mg_tangent_job that say what to keep.
    """
    ends_by_time = isfinite(request.t1) and not request.until_rest
    by_series = request.method in (AUTOMATIC, "taylor")
    if not (ends_by_time and by_series and compiled.description.is_smooth and compiled.dual_lanes):
        return None
    run = _native.FollowedRun(compiled.model.library)
    run.attach(compiled.dual_lanes, directions.y, directions.p, **job)
    return run


class DualRun(_native.Run):
    """A run in dual numbers, which carries one tangent."""

    def tangent(self) -> tuple[Array, Array]:
        """Of the state, and of the parameters."""
        return derivative(self.y), derivative(self.p)

    def tie(self, y: Array, p: Array, tangent: tuple[Array, Array] | None = None) -> int:
        """Moves onto another run's state. The tangent stays, unless one is given."""
        dy, dp = tangent or self.tangent()
        return self.set(seeded(y, dy), seeded(p, dp))


@dataclass(frozen=True)
class Waypoint:
    """Where a run was, in the middle of a step."""

    t: float
    y: Array
    p: Array
    events: int  # since the last waypoint


class TiedRun(DualRun):
    """A run in dual numbers that is put back on another run's trajectory at each waypoint."""

    def __init__(self, library: _native.Library, waypoints: list[Waypoint], near: Array) -> None:
        """It is tied only from within `near` of a waypoint, and after as many events."""
        self._ahead, self._near, self._events = waypoints[::-1], near, 0

    def advance(self, to: float, budget: int) -> int:
        if not self._ahead:
            return super().advance(to, budget)
        status = super().advance(self._ahead[-1].t, budget)
        if status != Status.OK:
            return status
        there, events = self._ahead.pop(), self.stats["events"]
        if (
            events - self._events == there.events
            and (abs(self.y.real - there.y) <= self._near).all()
        ):
            status = self.tie(there.y, there.p)
        self._events = self.stats["events"]
        return status or Status.PAUSED
