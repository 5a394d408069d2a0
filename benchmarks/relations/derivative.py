"""Derivative: a sensitivity agrees with differences of two runs, wherever those have a limit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import modelgen as mg
from benchmarks.relations.compare import clear_of_events, first_beyond
from benchmarks.relations.generator import Case, generate

STEPS = 1e-4, 1e-5
TOLERANCE = 1e-2  # of the derivative's size, or of 1. Differences have the times of rest in them.
AGREEMENT = 1e-3  # of the one-sided differences, likewise
REFUSALS = "no derivative", "sensitivity by"


def varied(case: Case) -> str:
    """A number that is free to change both ways."""
    numbers = case.structure.sheet.numbers
    return case.random("derivative").choice(
        [k for k, x in numbers.items() if case.params[k] and x.low < x.high and not x.whole]
    )


def derivative(case: Case) -> Iterator[str]:
    case = generate(case.seed, lattice=False)
    name = varied(case)
    try:
        run = case.simulate(sensitivities=[name])
    except mg.SimulationError as error:
        if any(words in str(error) for words in REFUSALS):
            return
        raise
    exact = np.array([run.sensitivity(state, name) for state in run.states])
    steps = [sign * step for step in STEPS for sign in (1, -1)]
    others = [case.changed(**{name: case.params[name] + step}).simulate() for step in steps]
    slopes = np.array([(other.y - run.y) / step for other, step in zip(others, steps, strict=True)])
    size, clear = np.abs(slopes).max((0, 1)).clip(1), clear_of_events(run, *others)
    has_limit = np.maximum.accumulate(np.ptp(slopes, axis=0).max(0) / size * clear) < AGREEMENT
    apart = np.abs(exact - slopes.mean(0)) / size * (clear & has_limit)
    yield from first_beyond(f"by {name}", run.states, apart, TOLERANCE)
