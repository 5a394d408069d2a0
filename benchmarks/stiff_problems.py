"""Classic stiff problems, as SymPy rates."""

from functools import cache
from typing import NamedTuple

import numpy as np
import sympy as sp


class StiffProblem(NamedTuple):
    name: str
    title: str
    rates: dict[sp.Symbol, sp.Expr]
    start: list[float]
    end: float
    least_size: float  # atol is the tolerance times this, so that small states are found too


def robertson(end: float = 1e11) -> StiffProblem:
    x, y, z = sp.symbols("y:3")
    slow, fast = 0.04 * x - 1e4 * y * z, 3e7 * y * y
    rates = {x: -slow, y: slow - fast, z: fast}
    return StiffProblem("robertson", "Robertson's kinetics", rates, [1, 0, 0], end, 1e-10)


def hires() -> StiffProblem:
    y = sp.symbols("y:8")
    binding = 280 * y[5] * y[7]
    rates = [
        -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + 0.0007,
        1.71 * y[0] - 8.75 * y[1],
        -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4],
        8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3],
        -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6],
        -binding + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5] + 0.69 * y[6],
        binding - 1.81 * y[6],
        1.81 * y[6] - binding,
    ]
    start = [1, 0, 0, 0, 0, 0, 0, 0.0057]
    return StiffProblem("hires", "HIRES", dict(zip(y, rates, strict=True)), start, 321.8122, 1e-4)


def van_der_pol() -> StiffProblem:
    x, v = sp.symbols("y:2")
    rates = {x: v, v: 1000 * (1 - x * x) * v - x}
    return StiffProblem("van-der-pol", "van der Pol with mu = 1000", rates, [2, 0], 2000, 1e-3)


def oregonator() -> StiffProblem:
    x, y, z = sp.symbols("y:3")
    rates = {
        x: 77.27 * (y + x * (1 - 8.375e-6 * x - y)),
        y: (z - (1 + x) * y) / 77.27,
        z: 0.161 * (x - z),
    }
    return StiffProblem("oregonator", "the Oregonator", rates, [1, 2, 3], 360, 1)


@cache
def brusselator(states: int) -> StiffProblem:
    """Reaction and diffusion along a line. The two species alternate, so the Jacobian is banded."""
    points, y = states // 2, sp.symbols(f"y:{states}")
    u, v, diffusion = [1, *y[::2], 1], [3, *y[1::2], 3], (points + 1) ** 2 / 50
    rates, start = {}, []
    for i in range(1, points + 1):
        reaction = u[i] ** 2 * v[i] - 3 * u[i]
        rates[u[i]] = 1 - u[i] + reaction + diffusion * (u[i - 1] - 2 * u[i] + u[i + 1])
        rates[v[i]] = -reaction + diffusion * (v[i - 1] - 2 * v[i] + v[i + 1])
        start += [1 + np.sin(2 * np.pi * i / (points + 1)), 3]
    title = f"the Brusselator with {states:,} states"
    return StiffProblem(f"brusselator-{states}", title, rates, start, 10, 1)


def brusselator_grid(side: int) -> StiffProblem:
    """The same on a periodic square of cells, row by row, as in Hairer and Wanner's second volume
    (IV.10) but without its source."""
    y, diffusion, rates, start = sp.symbols(f"y:{2 * side**2}"), 0.1 * side**2, {}, []

    def at(i: int, j: int, species: int) -> sp.Symbol:
        return y[2 * (i % side * side + j % side) + species]

    for i, j in np.ndindex(side, side):
        u, v = at(i, j, 0), at(i, j, 1)
        near = [(i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)]
        spread = [sp.Add(*(at(*cell, k) for cell in near), -4 * at(i, j, k)) for k in (0, 1)]
        rates[u] = 1 + u**2 * v - 4.4 * u + diffusion * spread[0]
        rates[v] = 3.4 * u - u**2 * v + diffusion * spread[1]
        start += [22 * j / side * (1 - j / side) ** 1.5, 27 * i / side * (1 - i / side) ** 1.5]
    title = f"the Brusselator on {side} x {side} cells"
    return StiffProblem(f"grid-{side}", title, rates, start, 11.5, 1)
