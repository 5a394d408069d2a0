"""What a run gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

EVENT_KINDS = ("impact", "event", "rest", "liftoff", "stick", "slip")


@dataclass(eq=False)
class EventLog:
    """An entry for each event. Names and kinds are kept as codes, to keep long logs small."""

    t: Array
    source: NDArray[Any]  # whole numbers: an index into `sources`
    kind_code: NDArray[Any]  # whole numbers: an index into EVENT_KINDS
    impulse: Array
    friction_impulse: Array
    before: Array  # (states, events)
    after: Array
    sources: tuple[str, ...]  # the contacts' names, then the events'

    def __len__(self) -> int:
        return len(self.t)

    @property
    def name(self) -> NDArray[np.str_]:
        return np.array(self.sources, dtype=str)[self.source.astype(np.intp)]

    @property
    def kind(self) -> NDArray[np.str_]:
        return np.array(EVENT_KINDS)[self.kind_code.astype(np.intp)]


@dataclass(eq=False)
class Result:
    """One run: its samples, its events, and how it ended."""

    t: Array
    y: Array  # (states, times)
    states: tuple[str, ...]
    coordinates: int  # how many of the states are positions; as many velocities follow
    model: str
    params: dict[str, float]  # as the run started
    events: EventLog
    derivatives: dict[str, Array]  # those that are not states themselves, such as x_ddot
    outputs: dict[str, Array]
    energy: Array | None
    constraint_forces: Array  # (rows, times)
    constraint_names: tuple[str | None, ...]  # for each row
    contact_forces: Array  # (contacts, times)
    friction_forces: Array
    contacts: tuple[str, ...]
    scene: list[dict[str, Any]]  # what to draw; its numbers are rows of `scene_values`
    scene_values: Array  # (values, times)
    stats: dict[str, Any]
    success: bool = True
    message: str = "The run reached its end time."
    stopped_by: str | None = None
    sol: Callable[[Any], Array] | None = None
    # By a parameter's or start value's name: the derivative of each quantity, by its name.
    sensitivities: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    # The same run sampled at other times. It is neither saved nor pickled.
    resample: Callable[[Array], Result] | None = None

    def __getitem__(self, name: str) -> Array:
        forces = dict(zip(self.constraint_names, self.constraint_forces, strict=True))
        found = dict(zip(self.states, self.y, strict=True)) | self.derivatives | self.outputs
        return (forces | found | {"energy": self.energy, "t": self.t})[name]
