"""The smooth problems, written once for any peer's symbols."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

G = 9.81


@dataclass(frozen=True)
class Problem:
    """A state is the coordinates, angles first, and then their velocities."""

    name: str
    title: str
    lagrangian: Callable[[Sequence[Any], Sequence[Any], Any], Any]  # of q, v and sin's module
    start: tuple[float, ...]
    angles: int
    end: float

    @property
    def coordinates(self) -> int:
        return len(self.start) // 2


def _two_bar_lagrangian(q: Sequence[Any], v: Sequence[Any], maths: Any) -> Any:
    """That of models/two_bar.py. A peer gets the parameters as numbers, which it can fold."""
    (theta, phi, _, y), (theta_dot, phi_dot, x_dot, y_dot) = q, v
    L = 2.0 * ((x_dot**2 + y_dot**2) / 2.0 - G * y)
    for mass, length, angle, rate in ((1.0, 1.0, theta, theta_dot), (3.0, 1.5, phi, phi_dot)):
        across, down = length * maths.sin(angle), length * maths.cos(angle)
        speed_squared = (x_dot + down * rate) ** 2 + (y_dot + across * rate) ** 2
        L += mass * (speed_squared / 2.0 - G * (y - down))
    return L


def _chain_lagrangian(q: Sequence[Any], v: Sequence[Any], maths: Any) -> Any:
    angle = rate = x_dot = y_dot = y = L = 0.0
    for bend, bend_rate in zip(q, v, strict=True):
        angle, rate = angle + bend, rate + bend_rate
        sin, cos = maths.sin(angle), maths.cos(angle)
        x_dot, y_dot, y = x_dot + cos * rate, y_dot + sin * rate, y - cos
        L = L + (x_dot**2 + y_dot**2) / 2.0 - G * y
    return L


TWO_BAR = Problem(
    "two_bar", "two-bar linkage", _two_bar_lagrangian, (0.3, 2, 0, 0, 3, -2, 1, 5), 2, 100.0
)


def chain(links: int) -> Problem:
    """Unit masses on unit links, in relative angles, from rest."""
    start = (0.5, *[0.1] * (links - 1), *[0.0] * links)
    return Problem(f"chain_{links}", f"{links}-link chain", _chain_lagrangian, start, links, 10.0)


def nudged(start: Sequence[float], count: int, size: float = 1e-3) -> np.ndarray:
    """(count, states): the start itself, and then seeded neighbours of it."""
    nudges = np.random.default_rng(0).uniform(-size, size, (count, len(start)))
    nudges[0] = 0
    return np.asarray(start) + nudges
