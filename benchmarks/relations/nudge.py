"""Nudge: a start a little off a tie gives nearly the same motion, where the physics is continuous.

Runs are nudged to either side, off some of its ties and off all. As long as they agree, the run on
the tie must agree with them. That ends at a hard impact with several contacts in it, since its law
is a convention.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import modelgen as mg
from benchmarks.relations.compare import clear_of_events, first_beyond
from benchmarks.relations.generator import TIMES, Case, generate

LIFT, SHIFT = 1e-7, 2e-6
# A fall through the lift takes 2e-4 and gives a speed of 2e-3, which levers and bounces multiply.
TOLERANCE = 0.05
AGREEMENT = 0.01  # of the two nudged runs
HARD = 0.02  # an impulse that no fall through the lift gives
TOGETHER = 0.005  # impacts this close may be simultaneous on the tie


def nudged(case: Case, side: int, keeps_ties: bool = True) -> Case:
    """A flush start can only be lifted; and is not if it is elastic, since it would chatter."""
    sheet, params, random = case.structure.sheet, dict(case.params), case.random("nudge")
    for name, number in sheet.numbers.items():
        size = random.choice([not keeps_ties, 1, 1]) * random.uniform(0.5, 1)
        if number.nudge == "shift":
            params[name] += side * random.choice([-1, 1]) * SHIFT * size
        elif number.nudge == "lift" and params.get(f"{name[:2]}e") != 1:
            params[name] += (side if params[name] else 1 + side / 2) * LIFT * size
    return case.changed(**params)


def horizon(run: mg.Result, together: float = TOGETHER, counts_ties: bool = True) -> float:
    """The time of the first hard impact that another contact of its part has a share in. A floor
    that yields makes all parts one."""
    log = run.events
    names = np.array(log.name, dtype=str)
    parts = np.full(len(names), "") if "floor_k" in run.params else names.astype("U2")
    for i in np.flatnonzero(log.impulse > HARD):
        near = (np.abs(log.t - log.t[i]) < together) & (parts == parts[i]) & (log.impulse > 0)
        near &= counts_ties | ((log.t != log.t[i]) & (log.impulse > HARD))
        if (names[near] != names[i]).any():
            return log.t[i]
    return np.inf


def nudge(case: Case) -> Iterator[str]:
    # With more static friction than kinetic, the least slip changes all that follows.
    case = generate(case.seed, lattice=True).changed(grip=0.0)
    run = case.simulate()
    near = [nudged(case, side, keeps).simulate() for keeps in (True, False) for side in (1, -1)]
    clear = clear_of_events(run, blur=TOGETHER)
    agree = np.maximum.accumulate(np.ptp([x.y for x in near], axis=0).max(0) * clear) < AGREEMENT
    judged = clear & agree & (TIMES < min(map(horizon, [run, *near])))
    apart = np.abs(run.y - near[0].y) * judged
    yield from first_beyond("off the tie", run.states, apart, TOLERANCE)
