"""One experiment of a fit: its run at trial values, and how far that is from its measurements."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from modelgen.analysis.fit.measurements import Measurements
from modelgen.analysis.tangents.core import Tangents
from modelgen.analysis.tangents.sensitivities import unit_changes
from modelgen.compiled import Compiled
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import Outcome, execute, result_of
from modelgen.typing import Array

_NOISE = 100  # tolerances: the error of a whole run


@dataclass(frozen=True)
class Experiment:
    """Covers the measurements up to the request's last time."""

    compiled: Compiled
    request: Request
    measured: Measurements
    free: list[str]

    def until(self, part: float) -> Experiment:
        times = self.request.times
        end = times[max(int(part * len(times)), 1) - 1]
        return replace(self, request=replace(self.request, t1=end, times=times[times <= end]))

    def request_at(self, x: Array) -> Request:
        names, initial, p = self.compiled.names, self.request.initial.copy(), self.request.p.copy()
        for name, value in zip(self.free, x, strict=True):
            if name in names.param_index:
                p[names.param_index[name]] = value
            else:
                initial[names.state_index[name]] = value
        return replace(self.request, initial=initial, p=p)

    @property
    def used(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.measured.values) & (self.measured.t <= self.request.t1)

    def residuals(self, x: Array) -> Array:
        found = self._at_data(self._run(self.request_at(x)).samples.by_name())
        return ((found - self.measured.values) / self.measured.sigma)[self.used]

    def slopes(self, x: Array) -> Array:
        """Of the residuals, exactly."""
        request = self.request_at(x)
        tangents = Tangents(self.compiled, request)
        directions = unit_changes(self.compiled, request, self.free)
        outcome = self._run(request, tangents.workspace(directions))
        found = tangents.at_samples(result_of(self.compiled.model, request, outcome))
        columns = [self._at_data(each) / self.measured.sigma for each in found.values()]
        return np.column_stack([each[self.used] for each in columns])

    def noise(self) -> float:
        """The length of the residuals that the integration's error could make."""
        values, states = self.measured.values, self.compiled.names.state_index
        atol = self.request.absolute_errors(abs(values[self.used]))
        floors = [[atol[states[n]] if n in states else atol.min()] for n in self.measured.names]
        errors = (floors + self.request.rtol * abs(values)) / self.measured.sigma
        return _NOISE * float(np.linalg.norm(errors[self.used]))

    def _at_data(self, quantities: Mapping[str, Array]) -> Array:
        """After a terminal event, the last values hold."""
        rows = np.searchsorted(self.request.times, self.measured.t)
        unloaded = np.zeros(1)  # derivatives leave out a contact that carries no force
        found = (quantities.get(name, unloaded) for name in self.measured.names)
        return np.array([values.take(rows, mode="clip") for values in found])

    def _run(self, request: Request, run: _native.Run | None = None) -> Outcome:
        p = self.compiled.all_parameters(request.p)
        outcome = execute(self.compiled.model, request, request.initial, p, run)
        if outcome.error is not None:
            raise outcome.error
        return outcome
