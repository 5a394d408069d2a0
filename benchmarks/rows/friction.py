"""The jack in the box with inelastic impacts, friction and resting contact."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import jack_box, ours
from benchmarks.accuracy import require, require_close
from benchmarks.problems import nudged
from benchmarks.rows.jack import events, per_event, steps_per_event
from benchmarks.table import Row, amount
from benchmarks.timing import race

ROUGH = {"e": 0.5, "mu": 0.3}
TITLE = "jack with e = 0.5 and mu = 0.3"
DEEPEST = 1e-6  # that we may go into a wall


def beside_elastic(quick: bool) -> Iterator[Row]:
    starts = nudged(jack_box.START, 2 if quick else 12)
    jobs = partial(ours.jack_runs, starts, **ROUGH), partial(ours.jack_runs, starts)
    rough, elastic = race(*jobs, rounds=2 if quick else 4)
    jack_box.check_elastic("modelgen", starts, elastic.answer)
    for start, run in zip(starts, rough.answer, strict=True):
        jack_box.check_end("modelgen with friction", start, run.final, DEEPEST)
    notes = (
        f"{events(rough):,} and {events(elastic):,} events, "
        f"of {steps_per_event(rough):.1f} and {steps_per_event(elastic):.1f} steps"
    )
    work, peer = f"{TITLE}, per event", "the elastic jack"
    yield Row(work, per_event(rough), peer, per_event(elastic), at_most=5, notes=notes)


def beside_mujoco(quick: bool) -> Iterator[Row]:
    """Both sides keep the state at each of MuJoCo's steps, where the penetration is measured."""
    from benchmarks.peers import mujoco_jack

    end, start = 20.0 if quick else jack_box.END, np.array(jack_box.START, float)
    system, soft = ours.built("jack_box"), mujoco_jack.Jack(end)
    options = {"params": {"lift": jack_box.LIFT, **ROUGH}}
    options |= {"rtol": jack_box.TOLERANCE, "atol": jack_box.TOLERANCE}
    mine, peer, bare = race(
        lambda: system.simulate(end, dt=soft.step, **options).y[:, 1:],
        lambda: soft.run(start),
        lambda: system.simulate(end, t_eval=[end], **options),
        rounds=3,
    )
    depths = [jack_box.penetration(lap.answer) for lap in (mine, peer)]
    require(depths[0] <= DEEPEST, f"modelgen: the jack is {depths[0]:.2g} inside a wall.")
    jack_box.check_end("modelgen", start, mine.answer[:, -1], DEEPEST)
    jack_box.check_end("MuJoCo", start, peer.answer[:, -1], jack_box.L_J / 2)
    # Soft contact takes another path after the first impact.
    flight = int(jack_box.FIRST_IMPACTS[0] / soft.step)
    require_close("The first flight", peer.answer[:, :flight], mine.answer[:, :flight], 0.01)
    notes = (
        f"deepest penetration {depths[0]:.1e} and {depths[1]:.1e}; "
        f"ours takes {amount(bare.seconds)} without the samples"
    )
    work = f"{TITLE}, to t = {end:g}, sampled every 1 ms"
    yield Row(work, mine.seconds, "MuJoCo, step 1e-3", peer.seconds, notes=notes)
