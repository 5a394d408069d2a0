"""heyoka on the smooth problems, with its own `lagrangian()`. It also gives the references."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import heyoka as hy
import numpy as np

from benchmarks import problems
from benchmarks.problems import Problem
from benchmarks.store import kept

COMPACT_FROM = 10  # coordinates; unrolled code for more takes minutes to compile
SOURCES = (Path(__file__), Path(problems.__file__))

hy.set_nthreads(1)
hy.llvm_state.set_diskcache_enabled(False)


def integrator(problem: Problem, tolerance: float) -> Any:
    """Derived and compiled now."""
    compact = problem.coordinates >= COMPACT_FROM
    start = np.array(problem.start, float)
    return hy.taylor_adaptive(
        _equations(problem), start, tol=tolerance, fast_math=True, compact_mode=compact
    )


def final_angles(taylor: Any, problem: Problem, start: Any) -> np.ndarray:
    number = taylor.state.dtype.type
    taylor.time, taylor.state[:] = number(0), start
    taylor.propagate_until(number(problem.end))
    return taylor.state[: problem.angles].astype(float)


def solver(problem: Problem) -> Callable[[float], np.ndarray]:
    """The final angles, as a function of the tolerance."""

    @cache
    def compiled(tolerance: float) -> Any:
        name = f"heyoka-{problem.name}-order{_order(tolerance)}"
        return kept(name, lambda: integrator(problem, tolerance), SOURCES)

    start = np.array(problem.start, float)
    return lambda tolerance: final_angles(compiled(tolerance), problem, start)


def batch_sizes() -> list[int]:
    """More than one vector at a time can hide latency."""
    return [hy.recommended_simd_size() * vectors for vectors in (1, 2, 4)]


def batch_solver(problem: Problem, starts: np.ndarray, size: int) -> Callable[[float], np.ndarray]:
    """The final angles (runs, angles), as a function of the tolerance."""
    batches = starts.reshape(-1, size, starts.shape[1]).transpose(0, 2, 1).copy()

    @cache
    def compiled(tolerance: float) -> Any:
        return kept(
            f"heyoka-{problem.name}-batch{size}-order{_order(tolerance)}",
            lambda: hy.taylor_adaptive_batch(
                _equations(problem), batches[0], tol=tolerance, fast_math=True
            ),
            SOURCES,
        )

    def solve(tolerance: float) -> np.ndarray:
        taylor, finals = compiled(tolerance), np.empty_like(batches)
        state = taylor.state
        for index, batch in enumerate(batches):
            taylor.set_time(0.0)
            state[:] = batch
            taylor.propagate_until(problem.end)
            finals[index] = state
        return finals.transpose(0, 2, 1).reshape(starts.shape)[:, : problem.angles]

    return solve


def reference(problem: Problem, starts: np.ndarray | None = None) -> np.ndarray:
    """The final angles in long double, at its epsilon and without `fast_math`."""
    rows = np.array([problem.start] if starts is None else starts, np.longdouble)

    def solve() -> np.ndarray:
        taylor = hy.taylor_adaptive(
            _equations(problem), rows[0], fp_type=np.longdouble, compact_mode=True
        )
        return np.array([final_angles(taylor, problem, row) for row in rows])

    angles = kept(f"reference-{problem.name}-t{problem.end:g}-{len(rows)}", solve, SOURCES)
    return angles[0] if starts is None else angles


def _equations(problem: Problem) -> Any:
    q, v = ([hy.expression(f"{x}{i}") for i in range(problem.coordinates)] for x in "qv")
    return hy.lagrangian(problem.lagrangian(q, v, hy), q, v)


def _order(tolerance: float) -> int:
    """Jorba and Zou's rule. heyoka's steps depend on the tolerance only through this order."""
    return math.ceil(1 - math.log(tolerance) / 2)
