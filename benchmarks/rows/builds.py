"""Build times. Each build runs in a new process, and its CPU time includes the C compiler's."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import modelgen as mg
from benchmarks import jack_box, ours, problems
from benchmarks.accuracy import GOAL, require_close
from benchmarks.problems import Problem
from benchmarks.store import ROOT
from benchmarks.table import Row, amount
from benchmarks.timing import cpu_with_children, in_fresh_process, race

TOLERANCE = 1e-10
GROWTH_LINKS = (5, 10, 20, 35, 50)


class Build(NamedTuple):
    cpu: float
    wall: float
    answer: Any


def jack(quick: bool) -> Iterator[Row]:
    """Whole processes, from Python's start to a first impact."""
    script = (
        "import modelgen as mg; "
        f"system = mg.build({str(ours.model_file('jack_box'))!r}); "
        f"print(system.simulate(1.1, params={{'lift': {jack_box.LIFT}}}).events.t[0])"
    )

    def python(code: str, cache: str) -> str:
        # SymPy's bytecode is cached, so a checkout's must be too.
        environment = os.environ | {"MODELGEN_CACHE": cache, "PYTHONDONTWRITEBYTECODE": ""}
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=ROOT, env=environment, text=True
        )

    colds = []
    for _ in range(1 if quick else 2):
        with tempfile.TemporaryDirectory() as cache:
            colds.append(_timed(partial(python, script, cache)))
            jobs = partial(python, script, cache), partial(python, "import sympy", cache)
            cached, bare = race(*jobs, rounds=2 if quick else 3, clock=cpu_with_children)
    cold = min(colds)
    for answer in (cold.answer, cached.answer):
        require_close("The first impact", float(answer), jack_box.FIRST_IMPACTS[0], 1e-9)
    yield Row("jack, cold build", cold.cpu, limit=5, notes=f"{amount(cold.wall)} of wall time")
    yield Row("jack, cached build", cached.seconds, "importing SymPy", bare.seconds, at_most=1.5)


def chain(quick: bool) -> Iterator[Row]:
    from benchmarks.peers import heyoka_smooth

    problem = problems.chain(10 if quick else 20)
    rounds = [
        [in_fresh_process(side, problem) for side in (_ours_cold, _heyoka_cold)]
        for _ in range(1 if quick else 2)
    ]
    mine, peer = (min(builds, key=lambda build: build.cpu) for builds in zip(*rounds, strict=True))
    expected = heyoka_smooth.reference(problem)
    require_close("modelgen's angles", mine.answer[: problem.angles], expected, GOAL)
    require_close("heyoka's angles", peer.answer, expected, GOAL)
    work = f"{problem.title}, from Lagrangian to first result, cold"
    notes = f"{amount(mine.wall)} and {amount(peer.wall)} of wall time"
    yield Row(work, mine.cpu, "heyoka", peer.cpu, at_least=0.7, notes=notes)


def growth(quick: bool) -> Iterator[Row]:
    """Each chain is built once; its steps are timed beside those of the other chains."""
    sizes = GROWTH_LINKS[:3] if quick else GROWTH_LINKS
    chains = [problems.chain(links) for links in sizes]
    builds = [in_fresh_process(_ours_cold, problem) for problem in chains]
    systems = [mg.build(ours.model_of(problem)) for problem in chains]
    jobs = [
        partial(ours.to_end, system, problem.end, TOLERANCE)
        for system, problem in zip(systems, chains, strict=True)
    ]
    laps = race(*jobs, rounds=5)
    for links, system, build, lap in zip(sizes, systems, builds, laps, strict=True):
        hanging = problems.G * links * (links + 1) / 2  # the energy's scale; its value can be 0
        for final in (build.answer, lap.answer.y[:, -1]):
            energies = (system.energy(0, y) / hanging for y in (final, system.y0))
            require_close(f"The energy of {links} links", *energies, GOAL)
    steps = [lap.seconds / lap.answer.stats["steps"] for lap in laps]
    for what, costs in (("per step", steps), ("cold build and run", [b.cpu for b in builds])):
        for index, problem in enumerate(chains):
            notes = ""
            if index:
                power = math.log(costs[index] / costs[index - 1], sizes[index] / sizes[index - 1])
                notes = f"grows as links^{power:.1f} from {sizes[index - 1]}"
            yield Row(f"{problem.title}, {what}", costs[index], notes=notes)


def _ours_cold(problem: Problem) -> Build:
    import_module("sympy")  # like heyoka's own import, it comes before the Lagrangian

    def first_result() -> Any:
        return ours.to_end(mg.build(ours.model_of(problem)), problem.end, TOLERANCE).y[:, -1]

    with tempfile.TemporaryDirectory() as cache:
        os.environ["MODELGEN_CACHE"] = cache
        return _timed(first_result)


def _heyoka_cold(problem: Problem) -> Build:
    from benchmarks.peers.heyoka_smooth import final_angles, integrator

    return _timed(lambda: final_angles(integrator(problem, TOLERANCE), problem, problem.start))


def _timed(job: Callable[[], Any]) -> Build:
    cpu, wall = cpu_with_children(), time.perf_counter()
    answer = job()
    return Build(cpu_with_children() - cpu, time.perf_counter() - wall, answer)
