"""Limits that keep one seed from holding up a soak, or from ending it.

No signal handler can interrupt a loop in C. So seeds run in a child process, which a timer kills.
Where there is no `fork`, they run in this process, with no limit on their time.
"""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

MOST_EVENTS = 200_000
SEED_SECONDS = 100.0  # builds included
_in_child = False


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Within `guarded`, ends the seed after that much CPU time. Elsewhere it does nothing."""
    if not _in_child:
        yield
        return
    previous, _ = signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, previous)


def _serve(work: Callable[[int], Any], seeds: list[int], pipe: Connection) -> None:
    global _in_child
    _in_child = True
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for seed in seeds:
        with time_limit(SEED_SECONDS):
            pipe.send(work(seed))


def guarded(work: Callable[[int], Any], seeds: Iterable[int]) -> Iterator[tuple[int, Any]]:
    """Each seed with its `work(seed)`, or with a `ChildProcessError` if that hung or crashed."""
    left = list(seeds)
    if "fork" not in multiprocessing.get_all_start_methods():
        yield from ((seed, work(seed)) for seed in left)
        return
    context = multiprocessing.get_context("fork")
    while left:
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(work, left, writer), daemon=True)
        child.start()
        writer.close()
        try:
            while left:
                yield left[0], reader.recv()
                del left[0]
        except EOFError:
            child.join()
            hung = child.exitcode == -signal.SIGPROF
            text = "hang: a run ran out of time" if hung else f"crash: status {child.exitcode}"
            yield left.pop(0), ChildProcessError(text)
        finally:
            child.kill()
            child.join()
            reader.close()
