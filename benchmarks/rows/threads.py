"""An ensemble on two threads, beside two processes that share nothing and take half each."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks import jack_box, ours
from benchmarks.accuracy import require
from benchmarks.problems import nudged
from benchmarks.table import Row
from benchmarks.timing import fresh_processes, race

END = 20.0


def beside_processes(quick: bool) -> Iterator[Row]:
    starts = nudged(jack_box.START, 256 if quick else 1024)
    ours.built("jack_box")
    with fresh_processes(1) as first, fresh_processes(1) as second:

        def in_processes(starts: np.ndarray) -> np.ndarray:
            pools, halves = (first, second), np.split(starts, 2)
            jobs = [pool.submit(_finals, half, 1) for pool, half in zip(pools, halves, strict=True)]
            return np.concatenate([job.result() for job in jobs])

        in_processes(starts[:2])  # their start-up is not timed
        alone, threads, processes = race(
            lambda: _finals(starts, 1),
            lambda: _finals(starts, 2),
            lambda: in_processes(starts),
            rounds=3 if quick else 5,
            clock=time.perf_counter,
        )
    for lap in (threads, processes):
        require(np.array_equal(lap.answer, alone.answer), "The result depends on the workers.")
    for start, final in zip(starts, alone.answer, strict=True):
        jack_box.check_end("The ensemble", start, final)
    gains = [alone.seconds / lap.seconds for lap in (threads, processes)]
    yield Row(
        f"{len(starts):,} jack runs to t = {END:g} on two threads, wall time",
        threads.seconds,
        "two processes",
        processes.seconds,
        at_least=0.9,
        notes=f"{gains[0]:.2f} and {gains[1]:.2f} times as fast as one thread",
    )


def _finals(starts: np.ndarray, workers: int) -> np.ndarray:
    params = {"lift": jack_box.LIFT}
    runs = ours.built("jack_box").ensemble(END, initial=starts, params=params, workers=workers)
    return runs.y_final
