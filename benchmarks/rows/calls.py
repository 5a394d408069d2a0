"""The cost of one call: `rhs` from Python and from C, and `advance`."""

import ctypes
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import libraries, ours, problems
from benchmarks.accuracy import require, require_close
from benchmarks.problems import TWO_BAR, Problem, nudged
from benchmarks.store import ROOT
from benchmarks.table import Row
from benchmarks.timing import race
from modelgen.api import export

PASSES = 50  # over the states in one call of C, to drown that call's own cost


def from_python(quick: bool) -> Iterator[Row]:
    states = list(nudged(TWO_BAR.start, 200, size=1))

    def rates(backend: str) -> list[np.ndarray]:
        rhs = ours.built("two_bar", backend).rhs
        return [rhs(0.0, y) for y in states]

    mine, peer = race(partial(rates, "c"), partial(rates, "python"), rounds=3 if quick else 15)
    require_close("The rates", mine.answer, peer.answer, 1e-11)
    work, calls = "two-bar `rhs`, called from Python", len(states)
    yield Row(work, mine.seconds / calls, "the Python backend", peer.seconds / calls, at_least=25)


def from_c(quick: bool) -> Iterator[Row]:
    from benchmarks.peers import casadi_rates

    for problem in map(problems.chain, (10,) if quick else (10, 20)):
        states = nudged(problem.start, 64, size=0.5)
        sides = _exported(problem), casadi_rates.compiled(problem)
        mine, peer = race(*(partial(_rates, side, states) for side in sides), rounds=15)
        require_close("The rates", mine.answer, peer.answer, 1e-10 * np.abs(peer.answer).max())
        work, calls = f"{problem.title} `rhs`, called from C", PASSES * len(states)
        yield Row(work, mine.seconds / calls, "CasADi's C", peer.seconds / calls, at_least=1)


def advance(quick: bool) -> Iterator[Row]:
    """The call's whole cost, its one step included, beside that step inside `simulate`."""
    system, period = ours.built("cart_pole"), 1e-3
    times = (period * np.arange(1, 2001)).tolist()

    def sampled() -> np.ndarray:
        simulation = system.start()
        for time in times:
            simulation.advance(time)
        return simulation.y

    unbroken = partial(system.simulate, times[-1], t_eval=times[-1:], max_step=period)
    mine, whole = race(sampled, unbroken, rounds=3 if quick else 15)
    require_close("The final state", mine.answer, whole.answer.y[:, -1], 1e-8)
    work, step = "cart-pole, one `advance` of 1 ms", whole.seconds / whole.answer.stats["steps"]
    yield Row(work, mine.seconds / len(times), "one step of `simulate`", step, limit=5e-6)


def _exported(problem: Problem) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as scratch:
        folder = export(ours.model_of(problem), Path(scratch, "exported"))
        shutil.copy(ROOT / "benchmarks" / "exported_rates.c", folder)
        return libraries.with_makefile(f"exported-{problem.name}", folder)


def _rates(library: ctypes.CDLL, states: np.ndarray) -> np.ndarray:
    out = np.empty_like(states)
    failed = library.rates_at_all(PASSES, *states.shape, states.ctypes, out.ctypes)
    require(not failed, "A call of the rates from C failed.")
    return out
