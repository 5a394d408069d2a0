"""Checking answers, and finding the tolerance at which two solvers make the same error."""

from collections.abc import Callable
from typing import Any

import numpy as np

GOAL = 1e-8  # the error at which smooth runs are compared
LOOSEST, TIGHTEST = 2, 15  # in decades


class WrongAnswer(Exception):
    pass


def error(found: Any, expected: Any) -> float:
    return float(np.max(np.abs(np.subtract(found, expected))))


def require(holds: Any, complaint: str) -> None:
    if not holds:
        raise WrongAnswer(complaint)


def require_close(what: str, found: Any, expected: Any, within: float) -> None:
    off = error(found, expected)
    require(off <= within, f"{what}: off by {off:.2g}, where {within:g} is allowed.")


def loosest_tolerance(
    solve: Callable[[float], Any], expected: Any, goal: float = GOAL, rungs: int = 4
) -> float:
    """The last tolerance that meets the goal, on a ladder with so many rungs in a decade.

    The search walks up or down from the goal itself, since a rung can cost heyoka a compilation.
    """

    def tolerance(rung: int) -> float:
        return 10 ** (-rung / rungs)

    def passes(rung: int) -> bool:
        return error(solve(tolerance(rung)), expected) <= goal

    first = round(-np.log10(goal) * rungs)
    if passes(first):
        while first > LOOSEST * rungs and passes(first - 1):
            first -= 1
        return tolerance(first)
    for rung in range(first + 1, TIGHTEST * rungs + 1):
        if passes(rung):
            return tolerance(rung)
    raise WrongAnswer(f"No tolerance down to 1e-{TIGHTEST} gives an error of {goal:g}.")
