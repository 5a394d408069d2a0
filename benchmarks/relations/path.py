"""Path: every way to run a model gives one motion."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import modelgen as mg
from benchmarks.limits import MOST_EVENTS, time_limit
from benchmarks.relations.compare import differences
from benchmarks.relations.exported import by_export
from benchmarks.relations.generator import END, STRUCTURES, TIMES, Case

EXPORTED = 2, 20, 34  # the structures, of each era's; an export compiles the whole engine


def by_pieces(case: Case, run: mg.Result) -> np.ndarray:
    """The pieces end at random, on the lattice, and at the very times of events."""
    random, system, states = case.random("pieces"), case.structure.system, []
    events = run.events.t.tolist()
    stops = [random.uniform(0, END) for _ in range(3)] + random.sample(events, min(len(events), 3))
    stops += [random.randrange(11) / 8 for _ in range(4)]
    with time_limit(case.seconds):
        simulation = system.start(params=case.params)
        for time, sampled in sorted([(s, False) for s in stops] + [(s, True) for s in TIMES]):
            simulation.advance(time)
            if sampled:
                states.append(simulation.y)
    return np.transpose(states)


def by_ensemble(case: Case, run: mg.Result) -> np.ndarray:
    """It follows another run, which must leave nothing behind."""
    params = case.params | {"g": [case.params["g"] / 2, case.params["g"]]}
    system = case.structure.system
    with time_limit(2 * case.seconds):
        runs = system.ensemble(END, t_eval=TIMES, params=params, max_events=MOST_EVENTS, workers=1)
    if not runs.success[1]:
        raise mg.SimulationError(f"In an ensemble: {runs.message[1]}")
    return runs.y[1]


def by_restart(case: Case, run: mg.Result) -> np.ndarray:
    """A new run starts from the state and the parameters that another has reached."""
    time, system = case.random("restart").uniform(0, END), case.structure.system
    with time_limit(2 * case.seconds):
        first = system.start(params=case.params)
        first.advance(time)
        params, later = {name: first[name] for name in case.params}, TIMES > time
        second = system.simulate(
            (time, END), initial=first.y, params=params, t_eval=TIMES[later], max_events=MOST_EVENTS
        )
    return np.hstack([run.y[:, ~later], second.y])


WAYS = {"advance": by_pieces, "restart": by_restart, "ensemble": by_ensemble}


def path(case: Case) -> Iterator[str]:
    run = case.simulate()
    if not np.array_equal(case.simulate(np.linspace(0, END, 200)).events.t, run.events.t):
        yield "samples: they change the run"
    for name, way in WAYS.items():
        yield from differences(name, case, run, run.states, way(case, run))
    if case.structure.index % STRUCTURES in EXPORTED:
        yield from differences("export", case, run, run.states, by_export(case))
