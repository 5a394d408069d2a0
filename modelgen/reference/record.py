"""What a run keeps: samples, events and interpolants, and the `Result` made of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from modelgen.description import Names
from modelgen.errors import SimulationError
from modelgen.model.forces import joint_forces
from modelgen.quantities import driver_force
from modelgen.reference.linear import Rank
from modelgen.reference.motion import Motion, finite
from modelgen.reference.stepper import Step
from modelgen.result import EVENT_KINDS, EventLog, Result
from modelgen.runtime.backend import Request
from modelgen.scene import flatten_scene
from modelgen.symbolic.expressions import name_of
from modelgen.typing import Array


class Observer:
    """Everything that a sample holds, in one row."""

    def __init__(self, motion: Motion) -> None:
        self.motion, model, s = motion, motion.model, motion.symbols
        self.scene, drawn = flatten_scene(model)
        energy = [motion.energy] if model.kind.has_energy else []
        self.of_joints = joint_forces(model)
        more = [*model.derived, *self.of_joints.values()]
        expressions = [*s.converted(model.outputs.values()), *energy, *s.converted(drawn + more)]
        self._values = s.numeric(expressions, s.rates, s.multipliers)
        self._labels = [f"output {name!r}" for name in model.outputs]
        self._labels += ["the energy"] * len(energy) + ["the scene"] * len(drawn)
        self._labels += map(repr, [*map(name_of, model.derived), *self.of_joints])
        states = len(model.states)
        self.sizes = [1, states, states, len(model.constraints), len(model.outputs), len(energy)]
        self._reset = [model.param_names.index(name) for name in model.reset_params]
        self.sizes += [len(drawn), len(model.derived), len(self.of_joints), len(self._reset)]

    def __call__(self, t: float, y: Array, p: Array, rank: Rank) -> Array:
        rates, multipliers = self.motion.rates_and_multipliers(t, y, p, rank)
        values = finite(self._values(t, y, p, rates, multipliers), self._labels, t)
        return np.concatenate([[t], y, rates, multipliers, values, p[self._reset]])


class Solution:
    """The state at any time of a run. At an event it is the state after."""

    def __init__(self, t0: float, steps: list[Step], end: float, last: Array) -> None:
        self._t0, self._steps, self._end, self._last = t0, steps, end, last
        self._direction = -1 if end < 0 else 1
        self._starts = np.abs([step.start for step in steps])

    def __call__(self, t: Any) -> Array:
        if np.ndim(t):
            return np.array([self(each) for each in t]).reshape(-1, len(self._last)).T
        time = t - self._t0
        if not self._steps or time == self._end:
            return self._last.copy()
        index = np.searchsorted(self._starts, self._direction * time, side="right") - 1
        return self._steps[max(index, 0)].at(time)


class Record:
    """The samples and the events of one run so far."""

    def __init__(self, observer: Observer, names: Names, request: Request, rank: Rank) -> None:
        self._observer, self._names, self._request, self._rank = observer, names, request, rank
        self._samples: list[Array] = []
        self._events: list[Array] = []
        self._steps: list[Step] = []

    @property
    def event_count(self) -> int:
        return len(self._events)

    def keep(self, step: Step) -> None:
        if self._request.dense_output:
            self._steps.append(step)

    def sample_before(self, time: float, state: Callable[[float], Array], p: Array) -> None:
        """Take the samples due before this long after the start, but not within rounding of it."""
        request = self._request
        for t in request.times[len(self._samples) :]:
            if abs(t - request.t0) >= abs(time) * (1 - 4e-15) - 2 * np.spacing(abs(t)):
                break
            self._samples.append(self._observer(t, state(t - request.t0), p, self._rank))

    def sample_end(self, t: float, y: Array, p: Array, stopped: bool) -> None:
        """Take the samples that remain, or the one with which a stopped run ends."""
        for each in [t] if stopped else self._request.times[len(self._samples) :]:
            self._samples.append(self._observer(each, y, p, self._rank))

    def log(
        self, t: float, source: int, kind: str, impulse: float, before: Array, after: Array
    ) -> None:
        if len(self._events) >= self._request.max_events:
            raise SimulationError(
                f"At t = {t:.12g} the run passed max_events = {self._request.max_events}. "
                "Raise max_events, or shorten the run."
            )
        self._events.append(np.r_[t, source, EVENT_KINDS.index(kind), impulse, before, after])

    def result(self, time: float, y: Array, **ending: Any) -> Result:
        names, model, sizes = self._names, self._observer.motion.model, self._observer.sizes
        table = np.array(self._samples).reshape(-1, sum(sizes)).T.copy()
        parts = np.vsplit(table, np.cumsum(sizes[:-1]))
        t, states, rates, forces, outputs, energy, drawn, derived, of_joints, reset = parts
        rows = () if model.kind.is_kinematic else model.constraints
        pairs = zip(rows, forces, strict=False)
        driving = {
            driver_force(name_of(row.driven)): x for row, x in pairs if row.driven is not None
        }
        dense = self._request.dense_output
        return Result(
            t=t[0],
            y=states,
            states=names.states,
            coordinates=names.coordinates,
            model=names.model,
            description=names.description,
            params=dict(zip(names.params, self._request.p.tolist(), strict=True)),
            events=self._event_log(),
            derivatives={
                name: row
                for name, row in zip(names.rates, rates, strict=True)
                if name not in names.states
            },
            outputs=dict(zip(model.outputs, outputs, strict=True)),
            reset_params=dict(zip(names.reset_params, reset, strict=True)),
            derived_params=dict(zip(names.derived, derived, strict=True)),
            named_forces=driving | dict(zip(self._observer.of_joints, of_joints, strict=True)),
            energy=energy[0] if len(energy) else None,
            constraint_forces=forces[: len(rows)],
            constraint_names=tuple(row.name for row in rows),
            contact_forces=np.zeros((len(names.contacts), t.size)),
            friction_forces=np.zeros((len(names.contacts), t.size)),
            contacts=names.contacts,
            units=dict(names.units),
            scene=self._observer.scene,
            scene_values=drawn,
            sol=Solution(self._request.t0, self._steps, time, y) if dense else None,
            **ending,
        )

    def _event_log(self) -> EventLog:
        count = len(self._names.states)
        table = np.array(self._events).reshape(-1, 4 + 2 * count).T.copy()
        return EventLog(
            t=table[0],
            source=table[1].astype(np.intp),
            kind_code=table[2].astype(np.intp),
            impulse=table[3],
            friction_impulse=np.zeros_like(table[3]),
            before=table[4 : 4 + count],
            after=table[4 + count :],
            sources=self._names.contacts + self._names.events,
            states=self._names.states,
        )
