"""Smooth runs at equal error: each side at its loosest tolerance that gets the answer to 1e-8."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks import ours, problems
from benchmarks.accuracy import GOAL, error, loosest_tolerance, require_close
from benchmarks.peers import cyrk_dop853, heyoka_smooth
from benchmarks.problems import TWO_BAR, Problem
from benchmarks.store import ROOT, kept
from benchmarks.table import Row
from benchmarks.timing import race

DOP853 = "CasADi's C under CyRK's DOP853"
TWO_BAR_THETA = 294.7677351263  # at t = 100
FOUR_BAR_TIP = (0.328458111540815, 0.944518538178601)  # of the first crank, at t = 10


class Side(NamedTuple):
    name: str
    solve: Callable[[float], Any]  # of the tolerance
    target: float | None = None  # how many times as fast as this we should be
    tolerance: float | None = None  # searched for, unless given


def two_bar(quick: bool) -> Iterator[Row]:
    require_close("The reference", heyoka_smooth.reference(TWO_BAR)[0], TWO_BAR_THETA, 1e-10)
    yield from _beside_both(TWO_BAR, 1.5, 1.5, quick)


def chain_10(quick: bool) -> Iterator[Row]:
    yield from _beside_both(problems.chain(10), 10, 1, quick)


def chain_20(quick: bool) -> Iterator[Row]:
    yield from _beside_both(problems.chain(20), 25, 1.5, quick)


def batch(quick: bool) -> Iterator[Row]:
    problem, system = replace(TWO_BAR, end=10.0), ours.built("two_bar")
    starts = problems.nudged(problem.start, 128 if quick else 1024)

    def ensemble(tolerance: float) -> np.ndarray:
        runs = system.ensemble(
            problem.end, initial=starts, rtol=tolerance, atol=tolerance, workers=1
        )
        return runs.y_final[:, : problem.angles]

    peers = [
        Side(f"heyoka in batches of {size}", heyoka_smooth.batch_solver(problem, starts, size), 1.2)
        for size in heyoka_smooth.batch_sizes()
    ]
    work = f"{len(starts):,} two-bar runs to t = {problem.end:g}"
    expected = heyoka_smooth.reference(problem, starts)
    rows = _at_equal_error(work, ensemble, peers, expected, 3 if quick else 9)
    yield min(rows, key=lambda row: row.theirs or 0)


def double_four_bar(quick: bool) -> Iterator[Row]:
    def tip(backend: str, tolerance: float) -> list[float]:
        run = ours.to_end(ours.built("double_four_bar", backend), 10, tolerance)
        return [run["tip_x"][-1], run["tip_y"][-1]]

    python = partial(tip, "python")
    tolerance = kept(
        "python-double_four_bar-tolerance",
        lambda: loosest_tolerance(python, FOUR_BAR_TIP),
        [ours.model_file("double_four_bar"), *(ROOT / "modelgen" / "reference").glob("*.py")],
    )
    peer = Side("the Python backend", python, 100, tolerance)
    work = "double four-bar to t = 10"
    yield from _at_equal_error(work, partial(tip, "c"), [peer], FOUR_BAR_TIP, 2 if quick else 4)


def _beside_both(problem: Problem, heyoka: float, dop853: float, quick: bool) -> Iterator[Row]:
    peers = [
        Side("heyoka", heyoka_smooth.solver(problem), heyoka),
        Side(DOP853, cyrk_dop853.solver(problem), dop853),
    ]
    work, expected = f"{problem.title} to t = {problem.end:g}", heyoka_smooth.reference(problem)
    return _at_equal_error(work, ours.solver(problem), peers, expected, 3 if quick else 9)


def _at_equal_error(
    work: str, solve: Callable[[float], Any], peers: list[Side], expected: Any, rounds: int
) -> Iterator[Row]:
    sides = [Side("modelgen", solve), *peers]
    tolerances = [side.tolerance or loosest_tolerance(side.solve, expected) for side in sides]
    jobs = [partial(side.solve, tol) for side, tol in zip(sides, tolerances, strict=True)]
    laps = race(*jobs, rounds=rounds)
    for side, lap in zip(sides, laps, strict=True):
        require_close(f"{work}, by {side.name}", lap.answer, expected, GOAL)
    for peer, lap, tolerance in zip(peers, laps[1:], tolerances[1:], strict=True):
        notes = (
            f"tol {tolerances[0]:.1e} and {tolerance:.1e}; "
            f"error {error(laps[0].answer, expected):.1e} and {error(lap.answer, expected):.1e}"
        )
        yield Row(work, laps[0].seconds, peer.name, lap.seconds, at_least=peer.target, notes=notes)
