"""Boxes that meet: two dice thrown together, and thirty crates poured into a bin."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

import modelgen as mg
from benchmarks import crowds
from benchmarks.accuracy import require
from benchmarks.crowds import BIN, CRATE_LAW, CRATES
from benchmarks.families.boxes import height, separation
from benchmarks.peers import mujoco_rough
from benchmarks.rows.many import build_row
from benchmarks.table import Row
from benchmarks.timing import race

DIE, DIE_MASS, DIE_LAW = 0.016, 0.004, (0.4, 0.5)  # its restitution and its friction
THROWS = 8
ACROSS = 3  # crates


def state(centres: np.ndarray, speeds: np.ndarray, random: np.random.Generator) -> np.ndarray:
    attitudes = random.normal(size=(len(centres), 4))
    attitudes /= np.linalg.norm(attitudes, axis=1, keepdims=True)
    return np.append(np.hstack([centres, attitudes]), speeds)


def deepest_overlap(y: np.ndarray, side: float) -> float:
    """As a part of the side. `y` is (states, times)."""
    poses = y[: 7 * len(y) // 13].reshape(-1, 7, y.shape[1])
    boxes = [
        (pose[:3].T, Rotation.from_quat(pose[[4, 5, 6, 3]].T).as_matrix(), np.full(3, side / 2))
        for pose in poses
    ]
    gaps = [*map(height, boxes), *(separation(*two) for two in combinations(boxes, 2))]
    return -np.min(gaps) / side


def throw(seed: int) -> np.ndarray:
    """Side by side and towards each other, so that they meet."""
    random = np.random.default_rng(seed)
    speeds = np.hstack([[[0.3, 0.15, 0], [0.3, -0.15, 0]], random.normal(0, 15, (2, 3))])
    return state(np.array([[0, -0.015, 0.06], [0, 0.015, 0.06]]), speeds, random)


def dice(quick: bool) -> Iterator[Row]:
    system, soft = (
        mg.build(crowds.cubes(2, DIE, DIE_MASS, DIE_LAW)),
        mujoco_rough.cubes(2, DIE, DIE_MASS, *DIE_LAW),
    )
    starts = [throw(seed) for seed in range(THROWS // 2 if quick else THROWS)]

    def thrown() -> list[mg.Result]:
        return [system.simulate(5, initial=y, until="rest", dt=mujoco_rough.STEP) for y in starts]

    runs = thrown()
    require(all(run.stopped_by == "rest" for run in runs), "modelgen: the dice did not rest.")
    mine, peer = race(
        thrown,
        lambda: [soft.run(y, run.t[-1]) for y, run in zip(starts, runs, strict=True)],
        rounds=2 if quick else 5,
    )
    sunk, soft_sunk = (
        max(deepest_overlap(y, DIE) for y in states)
        for states in ([x.y for x in runs], peer.answer)
    )
    require(sunk < 1e-6, f"modelgen: the dice sink by {sunk:.1e} of a side.")
    met = sum(any(name.startswith("cube0:cube1") for name in run.events.name) for run in runs)
    notes = f"they meet in {met} throws; sunk by {sunk:.0e} and {soft_sunk:.0%} of a side"
    work, count = "two dice, thrown to rest", len(runs)
    yield Row(
        work,
        mine.seconds / count,
        "MuJoCo, step 1e-3",
        peer.seconds / count,
        at_most=2,
        notes=notes,
    )


def crates_start() -> np.ndarray:
    places = np.transpose(np.unravel_index(np.arange(CRATES), (CRATES, ACROSS, ACROSS)))[:, ::-1]
    random = np.random.default_rng(0)
    return state(0.95 + 1.8 * places, random.normal(0, 0.5, (CRATES, 6)), random)


def crates(quick: bool) -> Iterator[Row]:
    end, step, y0 = 1.5 if quick else 3.0, mujoco_rough.STEP, crates_start()
    system, soft = mg.build(crowds.crates()), mujoco_rough.cubes(CRATES, 1, 1, *CRATE_LAW, BIN)
    mine, peer = race(
        lambda: system.simulate(end, dt=step, initial=y0, method="moreau", step=step).y,
        lambda: soft.run(y0, end),
        rounds=1 if quick else 2,
    )
    sunk, soft_sunk = (deepest_overlap(lap.answer[:, ::10], 1) for lap in (mine, peer))
    require(sunk < 0.005, f"modelgen: the crates sink by {sunk:.1%} of a side.")
    work = f"{CRATES} boxes poured, by Moreau's method for {end:g} s"
    notes = f"sunk by {sunk:.3%} and {soft_sunk:.1%} of a side"
    yield Row(work, mine.seconds, "MuJoCo with CG, step 1e-3", peer.seconds, at_most=2, notes=notes)


def crates_build(quick: bool) -> Iterator[Row]:
    yield build_row(f"{CRATES} boxes", "crowds.crates()", 8)
