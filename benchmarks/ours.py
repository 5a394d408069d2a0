"""modelgen's side of the benchmarks, through its public interface."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import modelgen as mg
from benchmarks import jack_box
from benchmarks.problems import TWO_BAR, G, Problem
from benchmarks.store import ROOT


def model_file(name: str) -> Path:
    return ROOT / "models" / f"{name}.py"


@cache
def built(name: str, backend: str = "c") -> mg.System:
    return mg.build(model_file(name), backend=backend)


def model_of(problem: Problem) -> Any:
    return mg.load(model_file("two_bar")) if problem is TWO_BAR else _chain(problem)


def _chain(problem: Problem) -> Any:
    import sympy as sp

    q = mg.coordinates(f"q_1:{problem.coordinates + 1}")
    angle = x = y = 0
    masses = []
    for bend in q:
        angle += bend
        x, y = x + sp.sin(angle), y - sp.cos(angle)
        masses.append(mg.Particle((x, y), 1))
    initial = dict(zip(q, problem.start, strict=False))
    return mg.Lagrangian(mg.lagrangian_of(masses, gravity=(0, -G)), q=q, initial=initial)


def to_end(system: mg.System, end: float, tolerance: float, **options: Any) -> Any:
    """A run that keeps one sample, at its end."""
    return system.simulate(end, t_eval=[end], rtol=tolerance, atol=tolerance, **options)


def solver(problem: Problem) -> Callable[[float], np.ndarray]:
    """The final angles, as a function of the tolerance."""
    system = mg.build(model_of(problem))
    return lambda tolerance: to_end(system, problem.end, tolerance).y[: problem.angles, -1]


def jack_runs(
    starts: np.ndarray, method: str = "taylor", end: float = jack_box.END, **params: float
) -> list[jack_box.Run]:
    system, params = built("jack_box"), {"lift": jack_box.LIFT, **params}
    results = (
        to_end(system, end, jack_box.TOLERANCE, initial=y, params=params, method=method)
        for y in starts
    )
    return [jack_box.Run(run.events.t, run.y[:, -1], run.stats["steps"]) for run in results]
