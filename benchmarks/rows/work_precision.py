"""The work-precision plot: CPU time against the error of the final angles."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import ours, problems
from benchmarks.accuracy import GOAL, error, require
from benchmarks.peers import cyrk_dop853, heyoka_smooth
from benchmarks.problems import TWO_BAR, Problem
from benchmarks.rows.smooth import DOP853
from benchmarks.store import FOLDER, ROOT
from benchmarks.table import Row
from benchmarks.timing import race

IMAGE = ROOT / "docs" / "images" / "work_precision.png"
SOLVERS = (
    ("modelgen", ours.solver, "o-"),
    ("heyoka", heyoka_smooth.solver, "s--"),
    (DOP853, cyrk_dop853.solver, "^:"),
)
# Each problem, with the decades of tolerance that span its useful errors.
PANELS = ((TWO_BAR, range(7, 15)), (problems.chain(10), range(5, 13)))


def plot(quick: bool) -> Iterator[Row]:
    """A quick plot is a draft, and stays out of docs/."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, len(PANELS))
    for axes, (problem, decades) in zip(panels, PANELS, strict=True):
        tolerances = [10.0**-decade for decade in (decades[::3] if quick else decades)]
        _draw(axes, problem, tolerances, 2 if quick else 5)
    panels[0].set_ylabel("CPU time (ms)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    path = FOLDER / IMAGE.name if quick else IMAGE
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    yield Row("work-precision plot", None, notes=f"written to {path.relative_to(ROOT)}")


def _draw(axes: Any, problem: Problem, tolerances: list[float], rounds: int) -> None:
    expected = heyoka_smooth.reference(problem)
    solvers = [solver(problem) for _, solver, _ in SOLVERS]
    jobs = [partial(solve, tolerance) for solve in solvers for tolerance in tolerances]
    laps = race(*jobs, rounds=rounds)
    points = [(error(lap.answer, expected), 1e3 * lap.seconds) for lap in laps]
    curves = np.reshape(points, (len(SOLVERS), len(tolerances), 2))
    for (name, _, style), curve in zip(SOLVERS, curves, strict=True):
        require(curve[:, 0].min() <= GOAL, f"{name} never gets the {problem.title} right.")
        axes.loglog(*curve.T, style, label=name, markersize=4)
    axes.axvline(GOAL, color="0.5", linewidth=0.8, zorder=0)
    axes.set(title=f"{problem.title} to t = {problem.end:g}", xlabel="error of the final angles")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:e}"[0] in "25" else "")
    axes.grid(which="both", alpha=0.2)
