"""Stiff runs at equal error: each side at its loosest tolerance that gets every state to 1e-6.

Tolerances are tried in half decades.
"""

from collections.abc import Iterator

import numpy as np

import modelgen as mg
from benchmarks import stiff_problems
from benchmarks.accuracy import error, loosest_tolerance, require_close
from benchmarks.peers.stiff_solvers import Solver, cvode_banded, cvode_gmres, cyrk_radau
from benchmarks.stiff_problems import StiffProblem
from benchmarks.table import Row
from benchmarks.timing import race

GOAL = 1e-6  # relative
FINE = 1e-11  # the peer's tolerance for the reference


def small_models(quick: bool) -> Iterator[Row]:
    others = stiff_problems.hires, stiff_problems.van_der_pol, stiff_problems.oregonator
    for problem in (*map(stiff_problems.robertson, (1e5, 1e11)), *(each() for each in others)):
        ours, theirs, notes = _at_equal_error(problem, cyrk_radau(problem), 3 if quick else 9)
        work = f"{problem.title} to t = {problem.end:g}"
        yield Row(work, ours, "C under CyRK's Radau", theirs, at_least=1, notes=notes)


def brusselator(quick: bool) -> Iterator[Row]:
    seconds = []
    for states in (100, 1000):
        problem = stiff_problems.brusselator(states)
        ours, theirs, notes = _at_equal_error(problem, cvode_banded(problem), 2 if quick else 5)
        seconds.append(ours)
        yield Row(problem.title, ours, "C under CVODE, banded", theirs, notes=notes)
    yield Row(problem.title, seconds[1], "ourselves, with 100", seconds[0], at_most=15)


def grid(quick: bool) -> Iterator[Row]:
    problem = stiff_problems.brusselator_grid(16 if quick else 32)
    ours, theirs, notes = _at_equal_error(problem, cvode_gmres(problem), 2, goal=1e-5)
    yield Row(problem.title, ours, "C under CVODE, with GMRES", theirs, at_most=2.5, notes=notes)


def _solver(problem: StiffProblem) -> Solver:
    """With no `method`."""
    system = mg.build(mg.ODE(problem.rates))
    start, times = np.array(problem.start, float), np.array([problem.end])

    def solve(tolerance: float) -> np.ndarray:
        atol = tolerance * problem.least_size
        run = system.simulate(problem.end, initial=start, t_eval=times, rtol=tolerance, atol=atol)
        return run.y[:, -1]

    return solve


def _at_equal_error(
    problem: StiffProblem, peer: Solver, rounds: int, goal: float = GOAL
) -> tuple[float, float, str]:
    expected, ours = peer(FINE), _solver(problem)
    mine, theirs = (
        loosest_tolerance(lambda tolerance, solve=solve: solve(tolerance) / expected, 1, goal, 2)
        for solve in (ours, peer)
    )
    laps = race(lambda: ours(mine), lambda: peer(theirs), rounds=rounds)
    for lap in laps:
        require_close(problem.title, lap.answer / expected, 1, goal)
    errors = " and ".join(f"{error(lap.answer / expected, 1):.1e}" for lap in laps)
    return laps[0].seconds, laps[1].seconds, f"tol {mine:.1e} and {theirs:.1e}; error {errors}"
