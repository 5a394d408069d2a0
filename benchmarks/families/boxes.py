"""Three boxes on the ground, which meet each other."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp
from scipy.spatial.transform import Rotation

import modelgen as mg
from benchmarks.families.family import GRAVITY, Family, e, mu
from benchmarks.families.solids import vector

NAMES = "a", "b", "c"
TRIES = 2000  # at placing them: the first may leave no room on a lattice
SIZES, MASSES = sp.symarray("size", (len(NAMES), 3)), sp.symarray("mass", len(NAMES))
Placed = tuple[np.ndarray, np.ndarray, np.ndarray]  # centres, rotations, and the half sides


def separation(one: Placed, other: Placed) -> np.ndarray:
    """By the separating axis theorem. Centres are (times, 3), and rotations (times, 3, 3)."""
    a, b = (np.swapaxes(box[1], 1, 2) for box in (one, other))
    axes = np.hstack([a, b, np.cross(a[:, :, None], b[:, None]).reshape(-1, 9, 3)])
    lengths = np.linalg.norm(axes, axis=2)
    apart = np.abs(np.einsum("tkx,tx->tk", axes, other[0] - one[0]))
    apart -= sum(np.abs(axes @ turn) @ halves for _, turn, halves in (one, other))
    return np.where(lengths > 1e-9, apart / np.maximum(lengths, 1e-9), -np.inf).max(axis=1)


def height(box: Placed) -> np.ndarray:
    return box[0][:, 2] - np.abs(box[1][:, 2]) @ box[2]


class ThrownBoxes(Family):
    """Dice or bricks, thrown at each other in any attitude."""

    end = 3.0
    least_friction, most_friction = 0.0, 0.8

    def model(self) -> mg.Lagrangian:
        world = mg.Frame("world")
        boxes = [
            mg.Body(world.free(name), mass, inertia="uniform", shape=mg.Box(*sizes))
            for name, mass, sizes in zip(NAMES, MASSES, SIZES, strict=True)
        ]
        law = {"restitution": e, "friction": mu}
        return mg.Lagrangian(
            mg.lagrangian_of(boxes, gravity=(0, 0, -GRAVITY)),
            q=[q for box in boxes for q in box.frame.q],
            contacts=[mg.between(boxes, **law), mg.on_ground(boxes, **law)],
            params={e: 0, mu: 0} | dict.fromkeys([*SIZES.flat, *MASSES], 1),
            initial={f"{name}_z": 1 + 2 * k for k, name in enumerate(NAMES)},
        )

    def place(self, random: np.random.Generator, sizes: np.ndarray, k: int) -> tuple[Any, ...]:
        """A centre, an attitude, and the speeds, which may overlap those before it."""
        centre = random.uniform([-1, -1, 0.5], [1, 1, 3])
        speeds = random.normal(0, [1, 1, 1, 3, 3, 3]) - np.r_[2 * centre[:2], np.zeros(4)]
        return centre, Rotation.random(random_state=random), speeds

    def sizes(self, random: np.random.Generator) -> np.ndarray:
        return np.ones(SIZES.shape) if random.integers(2) else random.uniform(0.3, 1.5, SIZES.shape)

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        sizes, placed, places, speeds = self.sizes(random), [], [], []
        for _ in range(TRIES):
            k = len(placed)
            centre, turn, speed = self.place(random, sizes, k)
            box = centre[None], turn.as_matrix()[None], sizes[k] / 2
            if min([height(box), *(separation(box, other) for other in placed)]) > -1e-12:
                placed.append(box)
                places += [*centre, *np.roll(turn.as_quat(), 1)]
                speeds += [*speed]
            if len(placed) == len(NAMES):
                params = dict(zip(SIZES.flat, sizes.flat, strict=True))
                return {"initial": np.r_[places, speeds], "params": params, "dt": 0.002}
        return self.start(random)

    def boxes(self, run: mg.Result) -> list[Placed]:
        return [
            (
                vector(run, name + "_{}").T,
                Rotation.from_quat(vector(run, name + "_q{}", "xyzw").T).as_matrix(),
                np.array([run.params[size.name] for size in sizes]) / 2,
            )
            for name, sizes in zip(NAMES, SIZES, strict=True)
        ]

    def gaps(self, run: mg.Result) -> np.ndarray:
        boxes = self.boxes(run)
        return np.array(
            [*map(height, boxes), *(separation(*two) for two in combinations(boxes, 2))]
        )

    def energy(self, run: mg.Result) -> np.ndarray:
        total = np.zeros(len(run.t))
        for name, mass, (centres, _, halves) in zip(NAMES, MASSES, self.boxes(run), strict=True):
            moments = (halves @ halves - halves**2) / 3
            speeds, spins = vector(run, name + "_{}_dot"), vector(run, name + "_w{}")
            kinetic = ((speeds**2).sum(0) + moments @ spins**2) / 2
            total += run.params[mass.name] * (kinetic + GRAVITY * centres[:, 2])
        return total


class DroppedBoxes(ThrownBoxes):
    """Let go from rest, so that most speeds have never had a size. Some lean about one axis."""

    end = 1.5

    def place(self, random: np.random.Generator, sizes: np.ndarray, k: int) -> tuple[Any, ...]:
        centre, turn, _ = super().place(random, sizes, k)
        axes = random.integers(2, size=3)
        centre[:2] *= random.integers(2, size=2)
        return centre, Rotation.from_rotvec(turn.as_rotvec() * axes), np.zeros(6)


class StackedBoxes(ThrownBoxes):
    """On a lattice, at right angles or half of them, and mostly touching: all is a tie."""

    def sizes(self, random: np.random.Generator) -> np.ndarray:
        return (
            np.ones(SIZES.shape) if random.integers(2) else random.choice([0.5, 1, 2], SIZES.shape)
        )

    def place(self, random: np.random.Generator, sizes: np.ndarray, k: int) -> tuple[Any, ...]:
        eighths = 2 * random.integers(4, size=3) + (random.uniform(size=3) < [0.1, 0.1, 0.2])
        turn = Rotation.from_euler("xyz", np.pi / 4 * eighths)
        centre = random.choice([-1, -0.5, 0, 0, 0, 0.5, 1], 3)
        centre[2] = np.abs(turn.as_matrix()[2]) @ sizes[k] / 2 + random.choice(2 * k + 1) * 0.5
        centre[2] += 0.25 * (random.uniform() < 0.2)
        return centre, turn, random.integers(-2, 3, 6) * (random.uniform(size=6) < 0.15)


class UnequalBoxes(StackedBoxes):
    """The same, with masses up to a million times apart."""

    end = 1.0

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        start = super().start(random)
        masses = 10 ** random.uniform(0, 6, len(NAMES)).round(random.choice([0, 9]))
        return start | {"params": start["params"] | dict(zip(MASSES, masses, strict=True))}

    def least_force(self, run: mg.Result) -> float:
        return GRAVITY * max(1e-4 * max(run.params[mass.name] for mass in MASSES), 1)
