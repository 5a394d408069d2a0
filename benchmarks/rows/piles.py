"""Rough bodies that come to rest, event by event, beside MuJoCo's soft contacts."""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import ours
from benchmarks.accuracy import require
from benchmarks.families import discs
from benchmarks.peers import mujoco_rough
from benchmarks.table import Row
from benchmarks.timing import race


def settling_discs(quick: bool) -> Iterator[Row]:
    """In a box that four discs fill exactly, they wedge, which is the slowest case."""
    for width in (4.25, 4):
        yield discs_in_box(width, quick)


def discs_in_box(width: float, quick: bool) -> Row:
    """Each start is a loose grid, three wide. The count of events varies, so several are run."""
    family, end, laws = discs.DroppedDiscs(10), 2.0, {"e": 0.5, "mu": 0.3, "width": width}
    grid = np.array([0.8 + 1.2 * (i % 3) + 1j * (0.8 + 1.2 * (i // 3)) for i in range(10)])
    random = np.random.default_rng(0)
    starts = [
        discs.state(grid + random.uniform(-0.05, 0.05, 10), random.normal(size=30))
        for _ in range(2 if quick else 6)
    ]
    system, soft = family.system, mujoco_rough.discs(10, laws["width"], laws["e"], laws["mu"])
    mine, peer = race(
        lambda: [system.simulate(end, dt=0.01, initial=start, params=laws) for start in starts],
        lambda: [soft.run(start, end) for start in starts],
        rounds=2,
    )
    faults = [fault for run in mine.answer for fault in family.faults(run)]
    require(not faults, f"modelgen: the discs have {faults}.")
    softly = [SimpleNamespace(y=y, params=laws) for y in peer.answer]
    depths = [max(-family.gaps(run).min() for run in runs) for runs in (mine.answer, softly)]
    require(depths[1] < 0.25, f"MuJoCo: the discs overlap by {depths[1]:.2g}.")
    events = sum(len(run.events) for run in mine.answer) // len(starts)
    notes = f"{events:,} events a run; deepest overlap {depths[0]:.1e} and {depths[1]:.1e}"
    work = f"10 discs with e = 0.5 and mu = 0.3, settling for 2 s in a box {width:g} discs wide"
    each = [lap.seconds / len(starts) for lap in (mine, peer)]
    return Row(work, each[0], "MuJoCo, step 1e-3", each[1], at_most=7, notes=notes)


def penetration(y: np.ndarray, size: float) -> float:
    """Of a cube's lowest corner into the table, over its states (13, times)."""
    up = Rotation.from_quat(y[[4, 5, 6, 3]].T).as_matrix()[:, 2]
    return max((np.abs(up).sum(1) * size / 2 - y[2]).max(), 0)


def thrown_die(quick: bool) -> Iterator[Row]:
    """Both sides keep the state every 1 ms. Creep is how far it goes in one more second."""
    system, end, random = ours.built("thrown_die"), 1.0, np.random.default_rng(0)
    defaults = dict(zip(system.params, system.p0, strict=True))
    size, mass, e, mu = (defaults[name] for name in ("l", "m", "e", "mu"))
    soft = mujoco_rough.cubes(1, size, mass, e, mu)
    starts = [
        system.y0 + np.r_[np.zeros(10), random.normal(0, 5, 3)] for _ in range(4 if quick else 20)
    ]

    def exact(start: np.ndarray, end: float) -> np.ndarray:
        return system.simulate(end, dt=mujoco_rough.STEP, initial=start).y

    laps = race(
        *(lambda run=run: [run(y, end) for y in starts] for run in (exact, soft.run)), rounds=3
    )
    depths, creeps = [], []
    for side, run, lap in zip(("modelgen", "MuJoCo"), (exact, soft.run), laps, strict=True):
        heights = np.array([y[2, -1] for y in lap.answer])
        require(np.allclose(heights, size / 2, rtol=0.01), f"{side}: a die does not lie flat.")
        depths.append(max(penetration(y, size) for y in lap.answer))
        creeps.append(max(np.ptp(run(y[:, -1], 1.0)[:2], axis=1).max() for y in lap.answer))
    require(depths[0] < 1e-8, f"modelgen: the die is {depths[0]:.2g} inside the table.")
    notes = (
        f"deepest penetration {depths[0]:.1e} and {depths[1]:.1e} m; "
        f"creep at rest {creeps[0]:.1e} and {creeps[1]:.1e} m/s"
    )
    each = [lap.seconds / len(starts) for lap in laps]
    work = "a 16 mm die thrown to rest in 3-D, for 1 s, sampled every 1 ms"
    yield Row(work, each[0], "MuJoCo, step 1e-3", each[1], notes=notes)
