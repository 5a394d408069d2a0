"""Clocks, and a race between jobs that take turns."""

import math
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

SHORTEST_TURN = 0.01  # seconds; a quicker job is repeated within its turn


class Lap(NamedTuple):
    seconds: float
    answer: Any


def race(
    *jobs: Callable[[], Any], rounds: int, clock: Callable[[], float] = time.process_time
) -> list[Lap]:
    """Each job's best time, and its last answer. Taking turns shares out the machine's moods."""
    best, calls = [math.inf] * len(jobs), [1] * len(jobs)
    answers = [None] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            started = clock()
            for _ in range(calls[index]):
                answers[index] = job()
            best[index] = min(best[index], (clock() - started) / calls[index])
            calls[index] = math.ceil(SHORTEST_TURN / max(best[index], 1e-6))
    return [Lap(*pair) for pair in zip(best, answers, strict=True)]


def cpu_with_children() -> float:
    """CPU time, with that of the processes that have been waited for, such as compilers."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, mp_context=multiprocessing.get_context("spawn"))


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function where nothing has been imported, cached or allocated yet."""
    with fresh_processes(1) as pool:
        return pool.submit(function, *arguments).result()
