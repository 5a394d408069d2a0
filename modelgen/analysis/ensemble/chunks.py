"""Runs an ensemble in chunks: on threads, or on an executor that shares nothing with the caller."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from modelgen.analysis.ensemble.members import Members
from modelgen.compiled import Compiled
from modelgen.compiled.lanes import run_in_lanes
from modelgen.errors import ModelError, ModelgenError
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import steps_per_pause
from modelgen.runtime.enums import Status
from modelgen.runtime.samples import Samples
from modelgen.typing import Array
from modelgen.warning import warn

END_COLUMNS = 5  # a run's status, culprit, amount, time and count of events
_VALUES_PER_CHUNK = 1 << 20
_REMOTE_CHUNKS = 256
_BAR_CHUNKS = 200
_FULL_LANES = 16  # runs, on any CPU
_POLL_SECONDS = 0.1

Receiver = Callable[[slice, "Chunk"], None]


@dataclass(frozen=True)
class Job:
    """What all runs share. Samples are of the states, or else of `quantity` alone."""

    request: Request
    quantity: str | None = None
    in_lanes: bool = False
    section: int | None = None  # the event or contact, as a source, whose occurrences are kept


@dataclass(frozen=True)
class Chunk:
    ends: Array
    y_final: Array
    samples: Array
    points: Array | None = None  # of the section: the run within the chunk, the time, the state


def run_chunk(compiled: Compiled, job: Job, runs: Members, cancelled: Array | None = None) -> Chunk:
    cancelled = np.zeros(1) if cancelled is None else cancelled
    initial = runs.initial.rows(runs.count)
    p = runs.p.rows(runs.count, compiled.hidden_parameters)
    if runs.guess:
        job = replace(job, request=replace(job.request, guess=runs.guess.rows(runs.count)))
    if not job.in_lanes:
        return _run_in_engine(compiled, job, initial, p, cancelled)
    arrays, asked = _sample_arrays(compiled, job, runs.count)
    y_final, steps = run_in_lanes(compiled, job.request, initial, p, cancelled, *arrays[:3])
    ends, kept = np.tile([Status.OK, 0, 0, job.request.t1, 0.0], (runs.count, 1)), asked()
    if (left := steps == 0).any():
        rest = _run_in_engine(compiled, job, initial[left], p[left], cancelled)
        ends[left], y_final[left], kept[left] = rest.ends, rest.y_final, rest.samples
    return Chunk(ends, y_final, kept)


def _run_in_engine(
    compiled: Compiled, job: Job, initial: Array, p: Array, cancelled: Array
) -> Chunk:
    model, request, count = compiled.model, job.request, len(initial)
    arrays, asked = _sample_arrays(compiled, job, count)
    ends, y_final = np.empty((count, END_COLUMNS)), np.full(initial.shape, np.nan)
    options = _native.Options(request, keep_events=job.section is not None)
    batch, sampled = _native.Batch(model.library), np.zeros(count, np.int64)
    batch.section = -1 if job.section is None else job.section
    inputs = cancelled, initial, p, np.array(request.times)
    batch.run_all(
        request.t0,
        request.t1,
        options,
        steps_per_pause(model),
        *inputs,
        ends,
        y_final,
        sampled,
        *arrays,
    )
    kept = asked()
    kept[np.arange(len(request.times)) >= sampled[:, None]] = np.nan
    return Chunk(ends, y_final, kept, None if job.section is None else batch.take_points())


def _sample_arrays(
    compiled: Compiled, job: Job, count: int
) -> tuple[tuple[Any, ...], Callable[[], Array]]:
    """The arrays for C to fill, and what then finds in them the quantity that the job asks for."""
    shape = count, len(job.request.times)
    if job.quantity is None:
        y = np.empty((*shape, len(compiled.names.states)))
        return (y, None, None, None), lambda: y
    samples = Samples.empty(compiled.model, *shape)
    return samples.arrays, partial(samples.by_name().__getitem__, job.quantity)


def on_threads(
    compiled: Compiled, job: Job, runs: Members, workers: int, receive: Receiver, fine: bool
) -> None:
    """`fine` asks for chunks small enough to move a progress bar."""
    cancelled = np.zeros(1)
    largest = _largest_chunk(compiled, job)
    largest = min(largest, 1 + runs.count // _BAR_CHUNKS) if fine else largest
    with ThreadPoolExecutor(workers) as pool:
        try:
            _gather(
                lambda part: pool.submit(run_chunk, compiled, job, runs[part], cancelled),
                _slices(job, runs.count, largest, share=2 * workers - 1),
                2 * workers,
                lambda part, future: receive(part, future.result()),
            )
        finally:
            cancelled[0] = 1


def on_executor(
    compiled: Compiled, job: Job, runs: Members, executor: Any, receive: Receiver
) -> None:
    # A Dask client runs a lost task again, but once closed it leaves its futures pending.
    client = executor if hasattr(executor, "get_executor") else None
    if client is not None:
        executor = client.get_executor(pure=False)
    if not hasattr(executor, "submit"):
        raise ModelError("executor must be a concurrent.futures.Executor or a Dask Client.")
    packed, lost = pickle.dumps(compiled), []

    def submit(part: slice) -> Future[Chunk]:
        try:
            return executor.submit(_run_packed, packed, job, runs[part])
        except Exception as error:  # it is broken, shut down or closed, and each kind has its own
            failed: Future[Chunk] = Future()
            failed.set_exception(error)
            return failed

    def collect(part: slice, future: Future[Chunk]) -> None:
        try:
            if not future.done():
                raise CancelledError("the client was closed")
            chunk = future.result()
        except ModelgenError:
            raise
        except Exception as error:
            lost.append((part, error))
        else:
            receive(part, chunk)

    largest = min(_largest_chunk(compiled, job), 1 + runs.count // _REMOTE_CHUNKS)
    _gather(
        submit,
        _slices(job, runs.count, largest, share=1),
        _REMOTE_CHUNKS,
        collect,
        lambda: client is not None and client.status == "closed",
    )
    if lost:
        warn(
            f"The executor lost {sum(runs[part].count for part, _ in lost):,} runs "
            f"({lost[0][1]!r}), so they run here. Check that it is open, and that its workers "
            "have modelgen."
        )
    for part, _ in lost:

        def shifted(within: slice, chunk: Chunk, first: int = part.start) -> None:
            receive(slice(first + within.start, first + within.stop), chunk)

        on_threads(compiled, job, runs[part], 1, shifted, fine=False)


def _run_packed(packed: bytes, job: Job, runs: Members) -> Chunk:
    return run_chunk(_unpacked(packed), job, runs)


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Compiled:
    return pickle.loads(packed)


def _largest_chunk(compiled: Compiled, job: Job) -> int:
    names = compiled.names
    values = len(names.params) + len(names.states) * (2 + len(job.request.times))
    return 1 + _VALUES_PER_CHUNK // (END_COLUMNS + values)


def _slices(job: Job, count: int, largest: int, share: int) -> Iterator[slice]:
    """Each takes a `share` of what is left, so that the workers finish together."""
    start = 0
    while start < count:
        size = max(min(largest, (count - start) // share), _FULL_LANES if job.in_lanes else 1)
        size = min(size, count - start)
        yield slice(start, start + size)
        start += size


def _gather(
    submit: Callable[[slice], Future[Chunk]],
    parts: Iterator[slice],
    in_flight: int,
    collect: Callable[[slice, Future[Chunk]], None],
    is_abandoned: Callable[[], bool] = lambda: False,
) -> None:
    waiting: dict[Future[Chunk], slice] = {}
    try:
        while True:
            while len(waiting) < in_flight and (part := next(parts, None)):
                waiting[submit(part)] = part
            if not waiting:
                return
            wait(waiting, _POLL_SECONDS, FIRST_COMPLETED)
            # `wait` never reports a future that was cancelled in a queue that no one now serves.
            for future in [future for future in waiting if future.done() or is_abandoned()]:
                collect(waiting.pop(future), future)
    finally:
        for future in waiting:
            future.cancel()
