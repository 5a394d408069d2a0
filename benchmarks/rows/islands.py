"""Work should follow the size of each island, whatever else is in the model and however heavy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp

import modelgen as mg
from benchmarks import crowds
from benchmarks.accuracy import require_close
from benchmarks.table import Row
from benchmarks.timing import race


def unrelated_driver(quick: bool) -> Iterator[Row]:
    count, end = (50 if quick else 200), 10.0
    systems = [mg.build(crowds.gas(count, driven=driven)) for driven in (True, False)]
    driven, plain = race(*(partial(s.simulate, end, t_eval=[0, end]) for s in systems), rounds=4)
    run = driven.answer
    require_close("The slider", run["slider"][-1], np.sin(end), 1e-8)
    energy = run["energy"] - run["slider_dot"] ** 2 / 2
    require_close("The discs' energy", energy[-1] / energy[0], 1, 1e-8)
    work, notes = f"{count} discs and an unrelated driver", f"{len(run.events):,} impacts"
    yield Row(work, driven.seconds, "no driver", plain.seconds, at_most=2, notes=notes)


def _crank_angle(loops: int, end: float) -> float:
    """The couplers stay level, so the mechanism is one pendulum."""
    pull = 9.81 * ((loops + 1) / 2 + loops) / ((loops + 1) / 3 + loops)
    motion = solve_ivp(
        lambda _, y: [y[1], -pull * np.cos(y[0])],
        (0, end),
        [np.pi / 2, -1],
        "DOP853",
        rtol=1e-13,
        atol=1e-13,
    )
    return motion.y[0, -1]


def many_loops(quick: bool) -> Iterator[Row]:
    counts, end = ((16, 4) if quick else (40, 10)), 10.0
    systems = [mg.build(crowds.four_bars(loops)) for loops in counts]
    laps = race(*(partial(s.simulate, end, t_eval=[end]) for s in systems), rounds=4)
    for loops, lap in zip(counts, laps, strict=True):
        require_close("A crank's angle", lap.answer["theta0"][-1], _crank_angle(loops, end), 1e-5)
    work, peer = f"{counts[0]}-fold four-bar (IFToMM)", f"the {counts[1]}-fold"
    yield Row(work, laps[0].seconds, peer, laps[1].seconds, at_most=10)


def heavy_top(quick: bool) -> Iterator[Row]:
    system, end = mg.build(crowds.stack(5)), 5.0
    jobs = (partial(system.simulate, end, params={"top": top}, t_eval=[0, end]) for top in (1e6, 1))
    heavy, equal = race(*jobs, rounds=2 if quick else 4)
    run = heavy.answer
    require_close("The stack's motion", np.ptp(run.y, axis=1).max(), 0, 1e-8)
    ground = [name.endswith("ground") for name in run.contacts]
    require_close(
        "The ground's force", run.contact_forces[ground, -1].sum() / (1e6 + 4), 9.81, 1e-7
    )
    work = "5 boxes stacked at rest, the top one 1e6 times as heavy"
    yield Row(work, heavy.seconds, "equal ones", equal.seconds, at_most=5)
