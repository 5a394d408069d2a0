"""Many runs of one system, and what is kept of them."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelgen.analysis.ensemble import chunks
from modelgen.analysis.ensemble.chunks import Chunk, Job
from modelgen.analysis.ensemble.members import Members
from modelgen.compiled import Compiled, lanes
from modelgen.errors import ModelError, OutOfMemoryError, even_if_failed
from modelgen.quantities import key_name, look_up
from modelgen.result import Result
from modelgen.result.section import Section, constant, just_after, later
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import ending, execute, result_of, stopped_by
from modelgen.runtime.enums import Status
from modelgen.runtime.progress import count_bar
from modelgen.runtime.samples import quantities_of
from modelgen.runtime.status import FIRST_FAILURE
from modelgen.typing import Array, Key


class Ensemble:
    """Many runs, as `System.ensemble` returns them.

    With samples, `runs[name]` gives a quantity as `(*shape, times)`. Any but a state is found by
    running the ensemble again, on this machine.

    Attributes:
        shape: That of the arrays given, broadcast. Each array of results starts with it.
        states: The states' names.
        y_final: The last states, as `(*shape, states)`.
        t: The samples' times, or None if neither `dt` nor `t_eval` was given.
        y: The samples, as `(*shape, states, times)`, or None.
    """

    def __init__(self, compiled: Compiled, job: Job, runs: Members, workers: int) -> None:
        self._compiled, self._job, self._runs, self._workers = compiled, job, runs, workers
        self._quantities: dict[str, Array] = {}
        self._points: dict[int, Array] = {}  # of the section, by each chunk's first run
        self.states, self.shape = compiled.names.states, runs.shape
        times, n = job.request.times, len(self.states)
        arguments.check_sample_count(runs.count * len(times), n)
        self._ends = np.empty((runs.count, chunks.END_COLUMNS))
        self._samples = np.empty((runs.count, len(times), n))
        self._y_final = np.empty((runs.count, n))
        self.y_final = self._shaped(self._y_final)
        self.t = times if len(times) else None
        self.y = self._shaped(self._samples).swapaxes(-1, -2) if len(times) else None

    def __len__(self) -> int:
        return self._runs.count

    def __repr__(self) -> str:
        failed = len(self) - self.success.sum()
        return f"<Ensemble {self._compiled.names.model!r}: {len(self)} runs, {failed} failed>"

    def __getitem__(self, name: Key) -> Array:
        """A quantity as (*shape, times). Any but a state is found by running the ensemble again."""
        name, names, held = key_name(name), self._compiled.names, self._job.request.inputs
        if held and names.param_index.get(name) in held.series and name not in names.reset_params:
            before = self._runs.p.rows(len(self))[:, names.param_index[name], None]
            return self._shaped(held.at(names.param_index[name], self._job.request.times, before))
        look_up(name, quantities_of(self._compiled.model), "quantity")
        if self.y is None:
            raise ModelError("The ensemble has no samples. Pass dt or t_eval, or use y_final.")
        if name in self.states:
            return self.y[..., self.states.index(name), :]
        if name not in self._quantities:
            try:
                found = np.empty(self._samples.shape[:2])
            except MemoryError as error:
                raise OutOfMemoryError.of(error, "Use fewer runs, or a larger dt.") from None

            def receive(part: slice, chunk: Chunk) -> None:
                found[part] = chunk.samples

            job = replace(self._job, quantity=name, section=None)
            chunks.on_threads(self._compiled, job, self._runs, self._workers, receive, fine=False)
            self._quantities[name] = self._shaped(found)
        return self._quantities[name]

    @property
    def t_final(self) -> Array:
        """When each run ended."""
        return self._shaped(self._ends[:, 3])

    @cached_property
    def success(self) -> NDArray[np.bool_]:
        """Whether each run ended without failure."""
        return self._shaped(self._ends[:, 0] < FIRST_FAILURE)

    @cached_property
    def event_count(self) -> NDArray[np.int64]:
        """The number of events in each run."""
        return self._shaped(self._ends[:, 4].astype(np.int64))

    @cached_property
    def stopped_by(self) -> NDArray[np.object_]:
        """The terminal event's name, "rest", or None."""
        found = np.full(len(self), None, object)
        for index in np.flatnonzero(self.success.ravel() & (self._ends[:, 0] != Status.OK)):
            status, culprit = map(int, self._ends[index, :2])
            found[index] = stopped_by(self._compiled.model, status, culprit)
        return self._shaped(found)

    @cached_property
    def message(self) -> NDArray[np.object_]:
        """How each run ended, or why it failed."""
        stoppers = self.stopped_by.ravel().tolist()
        endings = {stopper: ending(stopper) for stopper in set(stoppers)}
        found = np.array([endings[stopper] for stopper in stoppers], dtype=object)
        for index in np.flatnonzero(~self.success):
            status, culprit, amount, t, _ = self._ends[index]
            fault, y = (int(culprit), amount), self._y_final[index]
            found[index] = str(self._compiled.model.explain(int(status), fault, t, y))
        return self._shaped(found)

    def run(self, index: int) -> Result:
        """Make one run again, in full, as a `Result`. If it fails, the result ends there.

        Args:
            index: Its flat index.
        """
        if not -len(self) <= operator.index(index) < len(self):
            raise ModelError(f"There is no run {index}: the ensemble has {len(self)}.")
        request = self._request_of(index % len(self))
        if not len(request.times):
            end = request.t1 if np.isfinite(request.t1) else self.t_final.flat[index]
            request.times = arguments.even_times(request.t0, end)
        if self._job.in_lanes and (result := lanes.replay(self._compiled, request)):
            return result
        return even_if_failed(self._compiled.simulate, request)

    def section(self, name: Key, *, after: float | None = None) -> Section:
        """The sections of all the runs, as one `Section`.

        Args:
            name: The event or the contact that `ensemble` was given as `section`.
            after: Leave out the points up to this time.
        """
        model, runs = self._compiled.model, self._runs
        source = arguments.index_of(name, model.sources, "event or contact")
        if source != self._job.section:
            raise ModelError(
                f"The ensemble did not keep this section. Pass section={model.sources[source]!r} "
                "to ensemble."
            )
        parts = (self._points[first] for first in sorted(self._points))
        empty = np.empty((0, 2 + len(self.states)))
        points = np.concatenate([empty, *(part[later(part[:, 1], after)] for part in parts)]).T
        run, t = points[0].astype(np.intp), points[1]
        params = dict(zip(model.names.params, runs.p.common.tolist(), strict=True))
        params |= {model.names.params[index]: each for index, each in runs.p.columns.items()}
        inputs = self._job.request.inputs
        held = [model.names.params[index] for index in inputs.series] if inputs else []
        sampled = dict.fromkeys([*quantities_of(model), *held])
        return Section(
            name=model.sources[source],
            t=t,
            y=points[2:],
            states=self.states,
            run=run,
            model=model.names.model,
            params=constant(params, [*model.names.reset_params, *held]),
            others=tuple(key for key in sampled if key not in self.states),
            units=dict(model.names.units),
            _replay=partial(self._at_points, run, t),
        )

    def _at_points(self, run: NDArray[np.intp], t: Array, name: str) -> Array:
        backwards = self._job.request.t1 < self._job.request.t0
        indices, firsts = np.unique(run, return_index=True)
        return np.concatenate(
            [
                just_after(partial(self._sampled, index), times, backwards, name)
                for index, times in zip(indices, np.split(t, firsts[1:]), strict=True)
            ]
        )

    def _sampled(self, index: int, times: Array) -> Result:
        model, request = self._compiled.model, replace(self._request_of(index), times=times)
        p = self._compiled.all_parameters(request.p)
        return result_of(model, request, execute(model, request, request.initial, p))

    def _request_of(self, index: int) -> Request:
        one = self._runs[index : index + 1]
        initial, p = one.initial.rows(1)[0], one.p.rows(1)[0]
        guess = one.guess.rows(1)[0] if one.guess else None
        return replace(self._job.request, initial=initial, p=p, guess=guess)

    def _shaped(self, flat: Any) -> Any:
        return flat.reshape(self.shape + flat.shape[1:])


def ensemble(
    compiled: Compiled,
    request: Request,
    runs: Members,
    section: Any,
    workers: int,
    executor: Any,
    progress: bool,
) -> Ensemble:
    if section is None:
        in_lanes = runs.guess is None and lanes.suits(compiled, request, runs.count)
        job = Job(request, in_lanes=in_lanes)
    else:
        source = arguments.index_of(section, compiled.model.sources, "event or contact")
        job = Job(request, section=source)
    result, done = Ensemble(compiled, job, runs, workers), 0
    with count_bar(runs.count, progress) as report:

        def receive(part: slice, chunk: Chunk) -> None:
            nonlocal done
            result._ends[part], result._y_final[part] = chunk.ends, chunk.y_final
            result._samples[part] = chunk.samples
            if chunk.points is not None:
                result._points[part.start] = points = np.require(chunk.points, requirements="W")
                points[:, 0] += part.start
            done += len(chunk.ends)
            if report:
                report(done)

        if executor is None:
            chunks.on_threads(compiled, job, runs, workers, receive, fine=progress)
        else:
            chunks.on_executor(compiled, job, runs, executor, receive)
    return result
