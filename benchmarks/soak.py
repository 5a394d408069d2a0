"""Random runs of the jack in the box, with e and mu from 0 to 1: `python -m benchmarks.soak`."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import modelgen as mg

DEEPEST_GAP = -1e-6
MOMENTUM_DRIFT = 1e-7
ENERGY_RISE = 1e-9  # of the energy in play, between two samples


@dataclass
class Report:
    events: int = 0
    seconds: float = 0.0
    slowest: float = 0.0
    lowest_gap: float = np.inf
    faults: list[str] = field(default_factory=list)


def draw(seed: int, driven: bool) -> dict[str, Any]:
    """A start and parameters. The ends of the ranges are the hard cases, so they come up often."""
    random = np.random.default_rng(seed)
    e, mu = np.clip(random.uniform(-0.05, 1.05, 2), 0, 1)
    places, speeds = random.uniform(-3, 3, 3), random.uniform(-3, 3, 3)
    initial = dict(zip(("x_j", "y_j", "theta_j"), places, strict=True))
    initial |= dict(zip(("x_j_dot", "y_j_dot", "theta_j_dot"), speeds, strict=True))
    drive = {"lift": 206.01 if seed % 2 else 196.2} | ({} if driven else {"torque": 0})
    return {"initial": initial, "params": {"e": e, "mu": mu} | drive}


def soak(jack: mg.System, seeds: Iterable[int], driven: bool, t_end: float = 200) -> Report:
    report = Report()
    for seed in seeds:
        try:
            run = jack.simulate(t_end, **draw(seed, driven))
        except mg.SimulationError as error:
            report.faults.append(f"seed {seed}: {error}")
            continue
        report.events += len(run.events)
        report.seconds += run.stats["seconds"]
        report.slowest = max(report.slowest, run.stats["seconds"])
        gap = min(jack.gaps(t, y).min() for t, y in zip(run.t, run.y.T, strict=True))
        report.lowest_gap = min(report.lowest_gap, gap)
        momentum = run.params["m_b"] * run["x_b_dot"] + run.params["m_j"] * run["x_j_dot"]
        # A steady lift is a potential. Without it the jack would never rest on a wall.
        energy = run["energy"] - run.params["lift"] * run["y_b"]
        rise = 0 if driven else np.diff(energy).max() / np.abs(run["energy"]).max()
        if gap < DEEPEST_GAP or np.ptp(momentum) > MOMENTUM_DRIFT or rise > ENERGY_RISE:
            found = f"gap {gap:.2g}, momentum drift {np.ptp(momentum):.2g}, energy rise {rise:.2g}"
            report.faults.append(f"seed {seed}: {found}")
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    jack = mg.build(Path(__file__).parents[1] / "models" / "jack_box.py")
    faults = 0
    for driven in (True, False):
        report = soak(jack, range(options.first, options.first + options.runs), driven)
        print(
            f"Drive {'on' if driven else 'off'}: {options.runs:,} runs, {report.events:,} events "
            f"in {report.seconds:.1f} s (slowest {report.slowest:.2f} s), lowest gap "
            f"{report.lowest_gap:.2g}, {len(report.faults)} faults",
            *report.faults,
            sep="\n",
        )
        faults += len(report.faults)
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
