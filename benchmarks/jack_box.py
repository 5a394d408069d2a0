"""The benchmark's jack in the box in plain numbers, and the checks on a run of it."""

from typing import Any, NamedTuple

import numpy as np

from benchmarks.accuracy import require, require_close

# The defaults of models/jack_box.py, with a lift that carries both bodies.
M_B, L_B, M_J, L_J, G = 20.0, 10.0, 1.0, 1.0, 9.81
LIFT, TORQUE, OMEGA = 206.01, 2000.0, 1.5
I_B, I_J = M_B * L_B**2 / 3, M_J * L_J**2 / 6
START = (0, 0, 0, 0.5, 1, 0.3, 0, 0, 0, 1, 0, 2)
END, TOLERANCE = 200.0, 1e-12
FIRST_IMPACTS = (
    1.0579272483792,
    1.5473419123313,
    2.4250951432583,
    2.4379548184927,
    3.1151680965694,
)

CORNERS = [(x * L_J / 2, y * L_J / 2) for x in (-1, 1) for y in (-1, 1)]  # in the jack's axes
WALLS = [(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)]  # outward normals, in the box's axes


class Run(NamedTuple):
    impacts: Any  # their times
    final: np.ndarray
    steps: int


def penetration(y: np.ndarray) -> float:
    """How far any corner is inside any wall, over states (states, times); 0 if none is."""
    x_b, y_b, theta_b, x_j, y_j, theta_j = y[:6]
    centre = (x_j - x_b + 1j * (y_j - y_b)) * np.exp(-1j * theta_b)
    corners = np.array([centre + complex(*c) * np.exp(1j * (theta_j - theta_b)) for c in CORNERS])
    return max(0.0, float(np.max(np.abs([corners.real, corners.imag]))) - L_B / 2)


def check_end(who: str, start: np.ndarray, final: np.ndarray, depth: float = 1e-7) -> None:
    """The motion is chaotic, so a whole run is held only to what must be true of any."""
    require(penetration(final) <= depth, f"{who}: the jack has left the box.")
    before, after = (M_B * y[6:8] + M_J * y[9:11] for y in (start, final))
    require_close(f"{who}: the momentum", after, before, 1e-6)


def check_elastic(who: str, starts: np.ndarray, runs: list[Run], within: float = 1e-9) -> None:
    """The first start must be START itself."""
    require_close(f"{who}: the first impacts", runs[0].impacts[:5], FIRST_IMPACTS, within)
    for start, run in zip(starts, runs, strict=True):
        check_end(who, start, run.final)
