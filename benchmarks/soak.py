"""Random runs with impacts and friction, checked against the laws: `python -m benchmarks.soak`.

The jack in the box is here, and the families of many contacts are in families/. The relations
that generated models must obey are in relations/.
"""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import modelgen as mg
from benchmarks.families import FAMILIES, Family
from benchmarks.limits import guarded, time_limit
from benchmarks.relations import RELATIONS, soak_relation

DEEPEST_GAP = -1e-6
MOMENTUM_DRIFT = 1e-7
ENERGY_RISE = 1e-9  # of the energy in play, between two samples
FAMILY_SECONDS = 20.0  # for one run


@dataclass
class Report:
    events: int = 0
    seconds: float = 0.0
    slowest: tuple[float, int] = 0.0, 0  # its seconds and its seed
    lowest_gap: float = np.inf
    faults: list[str] = field(default_factory=list)

    def add(self, seed: int, run: mg.Result, gap: float) -> None:
        self.events += len(run.events)
        self.seconds += run.stats["seconds"]
        self.slowest = max(self.slowest, (run.stats["seconds"], seed))
        self.lowest_gap = min(self.lowest_gap, gap)

    def merge(self, other: Report) -> None:
        self.events += other.events
        self.seconds += other.seconds
        self.slowest = max(self.slowest, other.slowest)
        self.lowest_gap = min(self.lowest_gap, other.lowest_gap)
        self.faults += other.faults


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
        gap = min(jack.gaps(t, y).min() for t, y in zip(run.t, run.y.T, strict=True))
        report.add(seed, run, gap)
        momentum = run.params["m_b"] * run["x_b_dot"] + run.params["m_j"] * run["x_j_dot"]
        # A steady lift is a potential. Without it the jack would never rest on a wall.
        energy = run["energy"] - run.params["lift"] * run["y_b"]
        rise = 0 if driven else np.diff(energy).max() / np.abs(run["energy"]).max()
        if gap < DEEPEST_GAP or np.ptp(momentum) > MOMENTUM_DRIFT or rise > ENERGY_RISE:
            found = f"gap {gap:.2g}, momentum drift {np.ptp(momentum):.2g}, energy rise {rise:.2g}"
            report.faults.append(f"seed {seed}: {found}")
    return report


def soak_family(family: Family, seeds: Iterable[int]) -> Report:
    report = Report()
    for seed in seeds:
        try:
            system = family.system
            with warnings.catch_warnings(), time_limit(FAMILY_SECONDS):
                warnings.simplefilter("ignore", mg.ModelgenWarning)  # some bodies barely move
                run = system.simulate(**{"t_span": family.end} | family.draw(seed))
        except mg.SimulationError as error:
            report.faults.append(f"seed {seed}: {error}")
            continue
        report.add(seed, run, family.gaps(run).min())
        report.faults += [f"seed {seed}: {fault}" for fault in family.faults(run)]
    return report


def soak_guarded(family: Family, seeds: Iterable[int]) -> Report:
    """A run that hangs or crashes is one more fault."""
    report, _ = Report(), family.system  # built once, for every child
    for seed, one in guarded(lambda seed: soak_family(family, [seed]), seeds):
        report.merge(one if isinstance(one, Report) else Report(faults=[f"seed {seed}: {one}"]))
    return report


def print_relation(name: str, seeds: range) -> int:
    """Returns the number of faults."""
    start = sum(os.times()[:4])
    faults = soak_relation(name, seeds)
    seconds = sum(os.times()[:4]) - start
    print(f"{name}: {len(seeds):,} models in {seconds:.1f} s of CPU, {len(faults)} faults")
    for kind, count in Counter(fault.partition(":")[0] for _, fault in faults).most_common():
        print(f"{count:7} {kind}")
    for seed, fault in faults:
        print(f"seed {seed}: {fault}")
    if faults:
        print(f"To see one: python -m benchmarks.relations {faults[0][0]} {name}")
    sys.stdout.flush()
    return len(faults)


def main() -> int:
    names = ["jack-driven", "jack", *FAMILIES, "relations"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=[*names, *RELATIONS], default=names, metavar="NAME"
    )
    parser.add_argument("--runs", type=int, default=1000, help="of each family and relation")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    seeds, faults = range(options.first, options.first + options.runs), 0
    for name in options.only:
        if name == "relations" or name in RELATIONS:
            chosen = RELATIONS if name == "relations" else [name]
            faults += sum(print_relation(relation, seeds) for relation in chosen)
            continue
        if name in FAMILIES:
            report = soak_guarded(FAMILIES[name], seeds)
        else:
            jack = mg.build(Path(__file__).parents[1] / "models" / "jack_box.py")
            report = soak(jack, seeds, driven=name == "jack-driven")
        print(
            f"{name}: {options.runs:,} runs, {report.events:,} events "
            f"in {report.seconds:.1f} s (slowest: seed {report.slowest[1]}, "
            f"{report.slowest[0]:.2f} s), lowest gap {report.lowest_gap:.2g}, "
            f"{len(report.faults)} faults",
            *report.faults,
            sep="\n",
            flush=True,
        )
        faults += len(report.faults)
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
