"""Comparing two motions that should be one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

import modelgen as mg
from benchmarks.relations.generator import TIMES, Case

# Times of rest are good to 1e-5, and accelerations are about 10.
TOLERANCE = 2e-4
# A pile that takes bridges cuts off bounces of up to 4,096 errors, whose speed is 3e-3.
PILE_TOLERANCE = 1e-2
# Two runs may be on either side of an event this near, or at other phases of the last bounces.
BLUR = 1e-3
# How many times its own sensitivity a motion may be off by.
SLACK = 100

Reader = Callable[[mg.Result], np.ndarray]


def reader(names: Sequence[str]) -> Reader:
    return lambda run: np.array([run[name] for name in names])


def clear_of_events(*runs: mg.Result, blur: float = BLUR) -> np.ndarray:
    events = np.concatenate([run.events.t for run in runs])
    return (np.abs(TIMES[:, None] - events) > blur).all(1)


def sensitivity(case: Case, run: mg.Result, read: Reader) -> np.ndarray:
    """How far other steps' errors, and rounding in the places or in gravity, have moved the motion
    by each time. All are too small to break a tie that modelgen treats as one. An impact at the
    very time of a change or a kick may come before it or after, so those move a little further."""
    numbers = case.structure.sheet.numbers
    places = [name for name in numbers if numbers[name].nudge == "shift" and name != "t_change"]
    shifts = (places, 1e-14), (["g"], 1e-13), (["t_change"], 1e-9), (["t_kick"], 1e-9)
    others = (
        case.changed(**{name: case.params[name] + sign * shift for name in names}).simulate(
            max_step=step
        )
        for names, shift in shifts
        for sign, step in ((1, 0.0313), (-1, 0.0071))
    )
    spread = np.max([np.abs(read(other) - read(run)).max(0) for other in others], axis=0)
    return np.maximum.accumulate(spread * clear_of_events(run))


def cut_off_spread(case: Case, run: mg.Result, read: Reader) -> np.ndarray:
    """How far the motion moves if its last bounces are cut off at another height."""
    apart = np.abs(read(case.simulate(atol=3e-10)) - read(run)).max(0)
    return np.maximum.accumulate(apart * clear_of_events(run))


def differences(
    kind: str, case: Case, run: mg.Result, names: Sequence[str], other: np.ndarray
) -> Iterator[str]:
    """Where `other` first leaves the case's own `run`, unless chaos could have done that. A restart
    has forgotten how large the states have been, so its gaps have other errors."""
    read = reader(names)
    apart = np.nan_to_num(np.abs(other - read(run)), nan=np.inf) * clear_of_events(run)
    tolerance = PILE_TOLERANCE if run.stats["bridges"] else TOLERANCE
    if apart.max() > tolerance:
        allowed = tolerance + SLACK * sensitivity(case, run, read)
        if kind == "restart":
            allowed += 2 * cut_off_spread(case, run, read)
        yield from first_beyond(kind, names, apart, allowed)


def first_beyond(
    kind: str, names: Sequence[str], apart: np.ndarray, allowed: np.ndarray
) -> Iterator[str]:
    for i in np.flatnonzero(apart.max(0) > allowed)[:1]:
        name = names[apart[:, i].argmax()]
        yield f"{kind}: {name} is off by {apart[:, i].max():.2g} at t = {TIMES[i]:.4f}"
