"""CyRK's Radau and SUNDIALS's CVODE, on rates written in C. Each finds its own Jacobian."""

import ctypes
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from sksundae.cvode import CVODE

from benchmarks import libraries
from benchmarks.accuracy import require
from benchmarks.peers import cyrk_dop853
from benchmarks.stiff_problems import StiffProblem

Solver = Callable[[float], np.ndarray]  # the final state, as a function of the tolerance
FLAGS = ("-O3", "-march=native", "-ffast-math")
BRUSSELATOR = """
void rates(double *restrict out, const double *restrict y, int points) {
    const double diffusion = (points + 1.0) * (points + 1.0) / 50, edge[] = {1, 3};
    for (int i = 0; i < points; i++, y += 2, out += 2) {
        const double *left = i ? y - 2 : edge, *right = i + 1 < points ? y + 2 : edge;
        const double reaction = y[0] * y[0] * y[1] - 3 * y[0];
        out[0] = 1 - y[0] + reaction + diffusion * (left[0] - 2 * y[0] + right[0]);
        out[1] = -reaction + diffusion * (left[1] - 2 * y[1] + right[1]);
    }
}
"""
GRID = """
void rates(double *restrict out, const double *restrict y, int points) {
    int side = 1;
    while (side * side < points) side++;
    for (int i = 0; i < side; i++) {
        const double *row = y + 2 * side * i, *above = y + 2 * side * (i ? i - 1 : side - 1),
                     *below = y + 2 * side * (i + 1 < side ? i + 1 : 0);
        for (int j = 0; j < 2 * side; j += 2, out += 2) {
            const int left = j ? j - 2 : 2 * side - 2, right = j + 2 < 2 * side ? j + 2 : 0;
            const double u = row[j], reaction = u * u * row[j + 1] - 3.4 * u;
            for (int k = 0; k < 2; k++)
                out[k] = (k ? -reaction : 1 - u + reaction) + 0.1 * points *
                    (above[j + k] + below[j + k] + row[left + k] + row[right + k] - 4 * row[j + k]);
        }
    }
}
"""


def cyrk_radau(problem: StiffProblem) -> Solver:
    y = sp.IndexedBase("y", len(problem.start))
    entries = {state: y[index] for index, state in enumerate(problem.rates)}
    body = "".join(
        f"out[{index}] = {sp.ccode(rate.xreplace(entries))};\n"
        for index, rate in enumerate(problem.rates.values())
    )
    signature = "void rates(double *restrict out, double t, const double *y, char *a, void *b)"
    rates = _compiled(problem.name, f"#include <math.h>\n{signature} {{\n{body}}}\n").rates
    start = np.array(problem.start, float)
    return lambda tolerance: cyrk_dop853.final_state(
        "radau", rates, start, problem.end, tolerance, tolerance * problem.least_size
    )


def cvode_banded(problem: StiffProblem) -> Solver:
    return _cvode(problem, "brusselator", BRUSSELATOR, linsolver="band", lband=2, uband=2)


def cvode_gmres(problem: StiffProblem) -> Solver:
    return _cvode(problem, "grid", GRID, linsolver="gmres")


def _cvode(problem: StiffProblem, name: str, source: str, **options: Any) -> Solver:
    """For a Brusselator. Each call of the rates passes through Python, for a few microseconds."""
    rates, start = _compiled(name, source).rates, np.array(problem.start, float)
    rates.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int

    def call(t: float, y: Any, out: Any) -> None:
        rates(out.ctypes.data, y.ctypes.data, len(y) // 2)

    def solve(tolerance: float) -> np.ndarray:
        solver = CVODE(call, rtol=tolerance, atol=tolerance, max_num_steps=10**6, **options)
        solver.init_step(0, start)
        solution = solver.step(problem.end)
        require(solution.success, f"CVODE failed at a tolerance of {tolerance:g}.")
        return np.array(solution.y)

    return solve


def _compiled(name: str, source: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rates.c").write_text(source)
        return libraries.with_flags(f"stiff-{name}", Path(folder), FLAGS)
