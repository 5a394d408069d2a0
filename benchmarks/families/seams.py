"""A square block that glides over the seams of a level floor, at any size and speed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks.families.family import GRAVITY, Family, e, mu
from benchmarks.families.polygons import rectangle

size, launch = sp.Symbol("size", positive=True), sp.Symbol("launch")
TRAVEL = 4  # sizes, without friction
ERROR = 1e-4  # of the size, and of the first speed
TILES = {  # in sizes, with seams at 0 and 2
    "square": [
        [(-8, -1), (0, -1), (0, 0), (-8, 0)],
        [(0, -1), (2, -1), (2, 0), (0, 0)],
        [(2, -1), (10, -1), (10, 0), (2, 0)],
    ],
    "slanted": [
        [(-8, -1), (1, -1), (0, 0), (-8, 0)],
        [(1, -1), (2, 0), (0, 0)],
        [(3, -2), (9, -2), (10, -1), (10, 0), (2, 0)],
    ],
}


class Seams(Family):
    most_friction = 0.8  # the block tips at 1

    def __init__(self, tiles: str) -> None:
        self.tiles = TILES[tiles]

    def model(self) -> mg.Lagrangian:
        world, q = mg.Frame("world"), mg.coordinates("x y a")
        frame = world.child("block", x=q[0], y=q[1], angle=q[2])
        block = mg.Body(frame, 1, size**2 / 6, shape=mg.Rectangle(size, size))
        tiles = [
            mg.Body(
                world, shape=mg.Polygon([(size * x, size * y) for x, y in tile]), name=f"tile{i}"
            )
            for i, tile in enumerate(self.tiles)
        ]
        return mg.Lagrangian(
            mg.lagrangian_of([block], gravity=(0, -GRAVITY)),
            q,
            contacts=mg.between(block, tiles, restitution=e, friction=mu),
            params={e: 0, mu: 0, size: 1, launch: 1},
            initial={q[1]: size / 2, "x_dot": launch},
        )

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        """Half start with a corner or the middle on a seam. Friction lets it reach the seams."""
        side, speed = 10 ** random.uniform(np.log10([0.002, 1e-5]), [2, 1])
        behind = random.choice([random.integers(-1, 4) / 2, random.uniform(0.5, 1.5)])
        way = random.choice([-1, 1])
        friction = min(speed**2 / (2 * GRAVITY * side * random.uniform(1.5, 8)), self.most_friction)
        return {
            "t_span": TRAVEL * side / speed,
            "initial": {"x": (1 - way * (1 + behind)) * side},
            "params": {size: side, launch: way * speed, mu: friction * random.integers(2)},
        }

    def gaps(self, run: mg.Result) -> np.ndarray:
        corners = rectangle(1, 1)[:, None] * np.exp(1j * run["a"])
        return run["y"] / run.params["size"] + corners.imag

    def energy(self, run: mg.Result) -> np.ndarray:
        spin = run.params["size"] ** 2 / 6 * run["a_dot"] ** 2
        return (run["x_dot"] ** 2 + run["y_dot"] ** 2 + spin) / 2 + GRAVITY * run["y"]

    def other_faults(self, run: mg.Result) -> Iterator[str]:
        """It slows at mu g until it stops."""
        first, slowing = run.params["launch"], run.params["mu"] * GRAVITY
        t = np.minimum(run.t, abs(first) / slowing) if slowing else run.t
        speed = first - np.sign(first) * slowing * t
        place = run["x"][0] + (first + speed) / 2 * t
        off = np.abs(
            [(run["x"] - place) / run.params["size"], (run["x_dot"] - speed) / first]
        ).max()
        if not off <= ERROR:
            case = f"size {run.params['size']:.2g}, speed {first:.2g}"
            yield f"a glide that is off by {off:.2g} ({case})"
