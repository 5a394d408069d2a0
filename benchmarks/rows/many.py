"""Many like parts: discs that collide, bodies that attract, and masses on springs."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import modelgen as mg
from benchmarks import crowds, jack_box, ours
from benchmarks.accuracy import require, require_close
from benchmarks.problems import nudged
from benchmarks.rows.jack import per_event
from benchmarks.store import ROOT
from benchmarks.table import Row, amount
from benchmarks.timing import cpu_with_children, in_fresh_process, race

IMPACTS = 5000  # about, in a timed run of discs
JACK = f"mg.load({str(ours.model_file('jack_box'))!r})"


@cache
def _cold(model: str) -> tuple[float, float]:
    """The CPU time of a new process that makes and builds a model; and that of the making."""
    script = (
        "import time, modelgen as mg; from benchmarks import crowds; start = time.process_time(); "
        f"model = {model}; print(time.process_time() - start); mg.build(model).simulate(1e-3)"
    )
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"MODELGEN_CACHE": folder, "PYTHONDONTWRITEBYTECODE": ""}
        before = cpu_with_children()
        making = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment)
        return cpu_with_children() - before, float(making)


def build_row(work: str, model: str, at_most: float) -> Row:
    seconds, making = _cold(model)
    notes = f"{amount(making)} of it makes the SymPy model"
    return Row(
        f"{work}, cold build", seconds, "the jack's", _cold(JACK)[0], at_most=at_most, notes=notes
    )


def _impact_row(count: int, typed: bool, at_most: float | None, quick: bool) -> Row:
    system, starts = mg.build(crowds.gas(count, typed)), nudged(jack_box.START, 4)
    end = IMPACTS / len(system.simulate(3, t_eval=[]).events) * 3
    jobs = partial(system.simulate, end, t_eval=[0, end]), partial(ours.jack_runs, starts)
    mine, jack = race(*jobs, rounds=2 if quick else 4)
    run = mine.answer
    require_close("The energy", run["energy"][-1] / run["energy"][0], 1, 1e-8)
    lowest = min(system.gaps(0, y).min() for y in run.events.before.T[::50])
    require(lowest > -1e-8, "Two discs overlap.")
    work = f"{count} elastic discs{', gaps by hand' * typed}, per impact"
    notes = f"{len(system.contacts):,} contacts, {len(run.events):,} impacts"
    cost = mine.seconds / len(run.events)
    return Row(work, cost, "the jack's", per_event(jack), at_most=at_most, notes=notes)


def discs(quick: bool) -> Iterator[Row]:
    yield _impact_row(100, False, 8, quick)
    yield build_row("100 elastic discs", "crowds.gas(100)", 5)


def typed_discs(quick: bool) -> Iterator[Row]:
    yield _impact_row(50, True, 8, quick)
    (writing, seconds), (_, jack) = in_fresh_process(_warm_builds)
    work = "50 elastic discs, gaps by hand, cold build in a warm process"
    notes = f"SymPy takes {writing:.1f} s before that to write the model"
    yield Row(work, seconds, "the jack's", jack, at_most=8, notes=notes)


def _warm_builds() -> list[tuple[float, float]]:
    """The times to write a model and to build it, once another has loaded all that builds share."""
    seconds = []
    with tempfile.TemporaryDirectory() as os.environ["MODELGEN_CACHE"]:
        for make in (
            partial(ours.model_file, "bouncing_ball"),
            partial(crowds.gas, 50, typed=True),
            partial(ours.model_file, "jack_box"),
        ):
            before = cpu_with_children()
            model, written = make(), cpu_with_children()
            mg.build(model).simulate(1e-3)
            seconds.append((written - before, cpu_with_children() - written))
    return seconds[1:]


def disc_growth(quick: bool) -> Iterator[Row]:
    for count in (10, 30) if quick else (10, 30, 300):
        yield _impact_row(count, False, None, quick)


def gravity(quick: bool) -> Iterator[Row]:
    """heyoka runs its own model of N bodies. Each side gets its loosest tolerance for 1e-9."""
    import heyoka as hy

    hy.set_nthreads(1)
    count, end = 32, 30.0
    masses, places, speeds = crowds.planets(count)
    system, start = mg.build(crowds.gravitating(count)), np.hstack([places, speeds]).ravel()

    @cache
    def compiled(tolerance: float) -> Any:
        rates = hy.model.nbody(count, masses=list(masses))
        return hy.taylor_adaptive(rates, start, tol=tolerance, compact_mode=True, fast_math=True)

    def theirs(tolerance: float) -> np.ndarray:
        taylor = compiled(tolerance)
        taylor.time, taylor.state[:] = 0.0, start
        taylor.propagate_until(end)
        return taylor.state.reshape(count, 6)[:, :3].ravel()

    def mine(tolerance: float) -> np.ndarray:
        return ours.to_end(system, end, tolerance).y[: 3 * count, -1]

    exact, tolerances = theirs(1e-16).copy(), 10.0 ** -np.arange(6, 16)
    loosest = [
        next(each for each in tolerances if np.abs(side(each) - exact).max() < 1e-9)
        for side in (mine, theirs)
    ]
    laps = race(*map(partial, (mine, theirs), loosest), rounds=2 if quick else 5)
    notes = f"tolerances {loosest[0]:g} and {loosest[1]:g}"
    work = f"{count} gravitating bodies"
    yield Row(work, laps[0].seconds, "heyoka", laps[1].seconds, at_least=1.3, notes=notes)
    yield build_row(work, f"crowds.gravitating({count})", 3)


def springs(quick: bool) -> Iterator[Row]:
    count = 200 if quick else 1000
    yield build_row(f"a chain of {count:,} masses", f"crowds.spring_chain({count})", 4)
