"""Progress bars, which appear only once work has gone on for a while."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

DELAY_SECONDS = 1.0

Report = Callable[[float], None]


def time_bar(t0: float, t1: float, shown: bool) -> AbstractContextManager[Report | None]:
    """Gives a function to call with the time reached, or None."""
    if not shown:
        return nullcontext()
    if math.isinf(t1):
        return _bar(t0, t1, "{n:.6g} simulated, {elapsed}")
    return _bar(t0, t1, "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}")


def count_bar(total: int, shown: bool) -> AbstractContextManager[Report | None]:
    """Gives a function to call with the number of runs done, or None."""
    layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} runs, {elapsed}<{remaining}"
    return _bar(0, total, layout) if shown else nullcontext()


def tally_bar(what: str, shown: bool) -> AbstractContextManager[Report | None]:
    """Gives a function to call with the count so far, of work whose length is not known."""
    return _bar(0, math.inf, f"{{n:.0f}} {what}, {{elapsed}}") if shown else nullcontext()


@contextmanager
def _bar(start: float, end: float, layout: str) -> Iterator[Report]:
    from tqdm.auto import tqdm

    with tqdm(total=abs(end - start), bar_format=layout, delay=DELAY_SECONDS, leave=False) as bar:
        yield lambda reached: bar.update(min(abs(reached - start), abs(end - start)) - bar.n)
