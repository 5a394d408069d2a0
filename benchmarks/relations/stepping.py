"""Fixed steps converge at first order to the default method, and keep balance and bystander."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import modelgen as mg
from benchmarks.relations.balance import mechanics_of, points_of
from benchmarks.relations.bystander import with_bystander
from benchmarks.relations.compare import clear_of_events, reader
from benchmarks.relations.generator import END, TIMES, Case
from benchmarks.relations.nudge import horizon

STEPS = 1e-3, 1e-4, 1e-5  # a shorter one is tried only while the error is too large
ERROR = 300.0  # steps; accelerations are about 10, and there are many impacts
SHRINKING = 3.0  # at least, for a tenth of the step
EARLY = 0.4  # of the run
SUNK = 1000.0  # times the step squared
GAIN = 10.0  # of energy, in steps


def stepped(case: Case, step: float, times: np.ndarray = TIMES) -> mg.Result:
    return case.simulate(times, method="moreau", step=step)


def spread(case: Case, run: mg.Result, step: float) -> np.ndarray:
    """How far the exact motion moves by each time, if its places are off by a step."""
    numbers, read = case.structure.sheet.numbers, reader(run.states)
    found = np.zeros(len(TIMES))
    for name in (name for name in numbers if numbers[name].nudge == "shift"):
        for sign in (1, -1):
            try:
                other = case.changed(**{name: case.params[name] + sign * step}).simulate()
            except mg.ModelgenError:  # it starts inside a wall
                continue
            apart = np.abs(read(other) - read(run)).max(0)
            found = np.maximum(found, apart * clear_of_events(run, other, blur=10 * step))
    return np.maximum.accumulate(found)


def convergence(case: Case) -> Iterator[str]:
    """Where the error first is large, it must have shrunk with the step, or be due to chaos."""
    run, before = case.simulate(), np.inf
    judged = TIMES < horizon(run, 2 * STEPS[-1], counts_ties=False)  # a step takes those as one
    for step in STEPS:
        apart = np.abs(stepped(case, step).y - run.y) * clear_of_events(run, blur=10 * step)
        errors = apart.max(0) * judged
        if not (wrong := errors > ERROR * step).any():
            return
        has_shrunk, before = (errors < before / SHRINKING)[wrong.argmax()], errors
    if not has_shrunk and (wrong := errors > ERROR * (step + spread(case, run, step) / 10)).any():
        at = wrong.argmax()
        name = run.states[apart[:, at].argmax()]
        yield f"no convergence: {name} is off by {errors[at]:.2g} at t = {TIMES[at]:.4f}"


def balance(case: Case) -> Iterator[str]:
    step, laws = STEPS[1], mechanics_of(case.structure)
    run = stepped(case, step, step * np.arange(17, round(END / step), 17))  # at the steps' ends
    along = laws.along(points_of(case, run))
    for pair in laws.sheet.pairs:
        if (depth := -laws.gap(pair, along).min()) > SUNK * step**2 + 10 * step * (
            not laws.sheet.passive
        ):
            yield f"overlap: {depth:.2g} near {run.contacts[pair.contacts.start]}"
    if (off := np.abs(along["held"]).max(initial=0)) > ERROR * step:
        yield f"constraint broken: by {off:.2g}"
    # After an event a sample may fall within a bounce, where the speeds pass through zero.
    energy = np.maximum(along["energy"][1:], along["energy"][:-1])
    rise = energy - np.minimum.accumulate(energy)
    if laws.sheet.passive and rise.max() > GAIN * step:
        yield f"energy gained: {rise.max():.2g} by t = {run.t[rise.argmax()]:.4f}"
    if (pull := -run.contact_forces.min(initial=0)) > 1e-6:
        yield f"a contact pulls: by {pull:.2g}"


def bystander(case: Case) -> Iterator[str]:
    run = stepped(case, STEPS[0])
    apart = np.abs(reader(run.states)(stepped(with_bystander(case), STEPS[0])) - run.y)
    if (off := apart[:, TIMES < EARLY * END].max()) > STEPS[0]:
        yield f"bystander: a state is off by {off:.2g}"


def stepping(case: Case) -> Iterator[str]:
    for relation in (convergence, balance, bystander):
        yield from relation(case)
