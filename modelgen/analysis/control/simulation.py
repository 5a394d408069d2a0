"""A run that is advanced piece by piece, for sampled control."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from modelgen.compiled import Compiled
from modelgen.errors import ModelError, SimulationError
from modelgen.quantities import key_name, look_up
from modelgen.runtime import _native, arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import advance, steps_per_pause, stopped_by
from modelgen.runtime.enums import Status
from modelgen.runtime.samples import Samples
from modelgen.runtime.status import explain_doubt
from modelgen.typing import Array, Key
from modelgen.warning import warn

_INFINITY = float("inf")


class Simulation:
    """A run that you advance piece by piece, as `System.start` returns it.

    `sim[name]` gives the present value of a state, a parameter, a derivative, an output, a force,
    `energy` or `t`. It serves one thread at a time.

    Attributes:
        stopped_by: The name of the terminal event that stopped it, or None.
    """

    def __init__(self, compiled: Compiled, request: Request) -> None:
        self._model, self._names = compiled.model, compiled.names
        self._run = _native.Run(self._model.library)
        self._budget = steps_per_pause(self._model)
        self._states = self._names.state_index
        self._params = self._names.param_index
        self._unnamed = np.full(len(self._states), np.nan)
        self._ended: str | None = None  # why it cannot go on
        self._has_doubted = False
        self.stopped_by: str | None = None
        p, options = compiled.all_parameters(request.p), _native.Options(request, keep_events=False)
        if status := self._run.start(request.t0, request.initial, p, options):
            raise self._model.failure(status, self._run)

    def __repr__(self) -> str:
        return f"<Simulation {self._names.model!r} at t = {self.t:g}>"

    @property
    def t(self) -> float:
        """The present time."""
        return self._run.t

    @property
    def y(self) -> Array:
        """A copy of the state."""
        return self._run.y

    @property
    def stats(self) -> dict[str, int]:
        """The counts so far, such as `steps` and `events`."""
        return self._run.stats

    def advance(self, to: float) -> None:
        """Run on to a time, or to a terminal event. After one, it raises until `set` is called.

        Args:
            to: The absolute time, such as `sim.t + dt`.
        """
        run = self._run
        if self._ended or not (isinstance(to, float) and run.t <= to < _INFINITY):
            to = self._checked_time(to)
        status = run.advance(to, self._budget)
        if status == 0 or (
            status == Status.PAUSED and not (status := advance(run, to, self._budget))
        ):
            if run.doubt and not self._has_doubted:
                self._has_doubted = True
                warn(explain_doubt(self._model.description, *run.doubt))
            return
        self.stopped_by = stopped_by(self._model, status, run.fault[0])
        if self.stopped_by is None:
            error = self._model.failure(status, run)
            self._ended = f"The simulation has failed. {error}"
            raise error
        self._ended = f"Event {self.stopped_by!r} stopped the simulation at t = {run.t:.12g}."

    def set(self, mapping: Mapping[Any, Any] | None = None, /, **values: Any) -> None:
        """Change parameters and states. If the model refuses them, nothing changes.

        States that are not named follow the constraints.

        Args:
            mapping: The new values, by name or by SymPy object.
            **values: More of them, by name.
        """
        run = self._run
        y, p = self._unnamed.copy(), run.p
        for key, value in (values if mapping is None else {**mapping, **values}).items():
            name = key if type(key) is str else key_name(key)
            if not (isinstance(value, float) and -_INFINITY < value < _INFINITY):
                value = arguments.number(value, repr(name))
            if name in self._states:
                y[self._states[name]] = value
            elif name in self._params:
                p[self._params[name]] = value
            else:
                arguments.settable_name(self._names, name)  # raises
        before = run.y, run.p
        if status := run.set(y, p):
            error = self._model.failure(status, run)
            run.set(*before)
            raise error
        self._ended = self.stopped_by = None

    def __getitem__(self, name: Key) -> float:
        """A state, a parameter, a derivative, an output, a force, `energy` or `t`."""
        name = key_name(name)
        if name in self._states:
            return float(self._run.y[self._states[name]])
        if name in self._params:
            return float(self._run.p[self._params[name]])
        if name == "t":
            return self.t
        samples = Samples.empty(self._model, 2)
        look_up(name, samples.by_name(), "quantity")
        if not self._ended:
            self.advance(self.t)  # contacts and switches settle to what was set
        self._run.sample_now(*samples.arrays)
        return float(samples.by_name()[name][0])

    def _checked_time(self, to: Any) -> float:
        if self._ended:
            raise SimulationError(f"{self._ended} Change it with set(), or start another.")
        time = arguments.number(to, "The time to advance to")
        if time < self.t:
            raise ModelError(
                f"Cannot advance to t = {time:.17g} from t = {self.t:.17g}. The time is absolute: "
                "pass sim.t + dt."
            )
        return time
