"""The elastic jack in the box, per impact."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import jack_box, ours
from benchmarks.accuracy import require, require_close
from benchmarks.problems import nudged
from benchmarks.table import Row
from benchmarks.timing import Lap, race

WORK = "jack in the box, per impact, tol 1e-12"
FLAT = 1.25  # how much dearer an impact may become in a long run


def events(lap: Lap) -> int:
    return sum(len(run.impacts) for run in lap.answer)


def per_event(lap: Lap) -> float:
    return lap.seconds / events(lap)


def steps_per_event(lap: Lap) -> float:
    return sum(run.steps for run in lap.answer) / events(lap)


def beside_heyoka(quick: bool) -> Iterator[Row]:
    from benchmarks.peers import closed_form_jack, heyoka_jack

    starts = nudged(jack_box.START, 3 if quick else 12)
    sides = ours.jack_runs, heyoka_jack.runs, closed_form_jack.runs
    mine, peer, by_hand = race(*(partial(side, starts) for side in sides), rounds=3 if quick else 9)
    jack_box.check_elastic("modelgen", starts, mine.answer)
    jack_box.check_elastic("heyoka", starts, peer.answer)
    jack_box.check_elastic("The closed form", starts, by_hand.answer)
    early = ([run.impacts[:5] for run in lap.answer] for lap in (mine, peer))
    require_close("The nudged starts' first impacts", *early, 1e-8)
    notes = (
        f"{len(starts)} starts; {events(mine):,} and {events(peer):,} impacts, "
        f"of {steps_per_event(mine):.1f} and {steps_per_event(peer):.1f} steps"
    )
    yield Row(WORK, per_event(mine), "heyoka", per_event(peer), at_least=5.5, notes=notes)
    notes = f"the limit: it serves this model alone; {steps_per_event(by_hand):.1f} steps an impact"
    yield Row(WORK, per_event(mine), "closed forms, by hand", per_event(by_hand), notes=notes)


def beside_scipy(quick: bool) -> Iterator[Row]:
    from benchmarks.peers import scipy_jack

    starts, lambdified = nudged(jack_box.START, 1 if quick else 2), scipy_jack.Jack()
    ours.jack_runs(starts)  # builds it
    mine, usual, driven = race(
        lambda: ours.jack_runs(starts),
        lambda: [lambdified.run(start) for start in starts],
        lambda: ours.jack_runs(starts, method="DOP853"),
        rounds=1 if quick else 3,
    )
    jack_box.check_elastic("modelgen", starts, mine.answer)
    # Impacts are located on DOP853's interpolant, which is of a lower order than its steps.
    jack_box.check_elastic("modelgen under SciPy", starts, driven.answer, within=1e-7)
    for start, run in zip(starts, usual.answer, strict=True):
        jack_box.check_end("SciPy", start, run.final)
    right = np.isclose(usual.answer[0].impacts[:5], jack_box.FIRST_IMPACTS, rtol=0, atol=1e-9)
    require(right[0], "SciPy: the first impact is wrong.")
    notes = "" if right.all() else f"SciPy steps over impact {np.argmin(right) + 1}"
    yield Row(WORK, per_event(mine), "SciPy's DOP853 with lambdify", per_event(usual), notes=notes)
    yield Row(WORK, per_event(mine), "our kernels under SciPy's DOP853", per_event(driven))


def cost_per_impact(quick: bool) -> Iterator[Row]:
    """With gravity and the drive off: the drive would heat the jack, and shorten its flights."""
    system, params = ours.built("jack_box"), {"g": 0, "lift": 0, "torque": 0}
    # Short runs are pooled, since the steps of one chaotic run vary by a third.
    starts = nudged(jack_box.START, 10)
    starts[:, 6:8] = -starts[:, 9:11] * jack_box.M_J / jack_box.M_B  # so that nothing drifts away

    def runs(end: float, count: int) -> list[jack_box.Run]:
        return ours.jack_runs(starts[:count], end=end, **params)

    pilot = 5000.0
    flight = pilot / np.mean([len(run.impacts) for run in runs(pilot, len(starts))])
    for impacts in (10**4, 10**5) if quick else (10**4, 10**5, 10**6):
        jobs = partial(runs, flight * impacts, 1), partial(runs, flight * 1000, len(starts))
        long, short = race(*jobs, rounds=2 if quick or impacts > 10**5 else 4)
        for lap in (long, short):
            for start, run in zip(starts, lap.answer, strict=False):
                jack_box.check_end("modelgen", start, run.final)
                energies = (system.energy(0, y, params) for y in (run.final, start))
                require_close("The energy", *energies, 1e-4)
        yield Row(
            f"free jack, per impact, over {events(long):,}",
            per_event(long),
            f"the same over {events(short) // len(starts):,}",
            per_event(short),
            at_most=FLAT,
            notes=f"{steps_per_event(long):.1f} and {steps_per_event(short):.1f} steps an impact",
        )
