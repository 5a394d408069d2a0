"""Runs of the whole engine in dual numbers, each of which carries one tangent."""

from __future__ import annotations

from dataclasses import dataclass

from modelgen.compiled.duals import derivative, seeded
from modelgen.runtime import _native
from modelgen.runtime.enums import Status
from modelgen.typing import Array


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
