"""Spelling: every way to write one model gives one motion."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from benchmarks.limits import time_limit
from benchmarks.relations.compare import differences, reader
from benchmarks.relations.generator import TIMES, Case, Structure
from benchmarks.relations.sheet import NEVER


@cache
def respellings(structure: Structure) -> dict[str, dict[str, Any]]:
    """By name, the changes of spelling that this structure is tried with."""
    own, sheet, found = structure.spelling, structure.sheet, {}
    if "change" in sheet.choices:
        other = "reset" if own.change == "switch" else "switch"
        found[f"{other} for {own.change}"] = {"change": other}
    if "floor" in sheet.choices:
        other = "gap" if own.floor != "gap" else "driver"
        found[f"floor by {other} for {own.floor}"] = {"floor": other}
    # Momenta are kept across a step in the places, and other coordinates have other momenta.
    if "reduced" in sheet.choices and not sheet.steps:
        found["rods for angles" if own.reduced else "angles for rods"] = {
            "reduced": not own.reduced
        }
    if not any(pair.shape and pair.shape.height for pair in sheet.pairs):  # those build slowly
        for equations in "kane", "hamilton":
            found[equations] = {"equations": equations, "floor": "gap", "reduced": True}
    return {name: each for name, each in found.items() if structure.respelled(**each).possible}


def starts_on_corner(case: Case) -> bool:
    """There the same speeds are two different momenta."""
    sheet = case.structure.sheet
    values = {sp.Symbol(name, real=True): value for name, value in case.params.items()}
    return any(corner.xreplace(sheet.initial).subs(values).is_zero for corner in sheet.corners)


def respelled(case: Case) -> tuple[str, Case] | None:
    if not (others := respellings(case.structure)):
        return None
    name = case.random("spelling").choice(list(others))
    if name == "hamilton" and starts_on_corner(case):
        return None
    return name, case.respelled(**others[name])


def by_set(case: Case) -> np.ndarray:
    """The states at `TIMES`, with `Simulation.set` in place of the resets."""
    sheet, params, states = case.structure.sheet, case.params, []
    system = case.structure.system
    with time_limit(case.seconds):
        simulation = system.start(params=params | {"delay": NEVER})
        stops = [(params["t_change"], "change"), (params["t_kick"], "kick")]
        for time, what in sorted(stops + [(time, "sample") for time in TIMES]):
            simulation.advance(time)
            if what == "sample":
                states.append(simulation.y)
            elif what == "change" and "change" in sheet.choices:
                named = {f"{q.name}_dot": params[speed.name] for q, speed in sheet.named.items()}
                simulation.set(named, changed=1.0)
            elif what == "kick" and sheet.kicks:
                gains = {f"{q.name}_dot": params[gain.name] for q, gain in sheet.kicks.items()}
                simulation.set({name: simulation[name] + gain for name, gain in gains.items()})
    return np.transpose(states)


def spelling(case: Case) -> Iterator[str]:
    """Each seed tries one other spelling, and `set`."""
    sheet, run = case.structure.sheet, case.simulate()
    if found := respelled(case):
        name, other = found
        names = [each for each in sheet.outputs if each in other.structure.sheet.outputs]
        yield from differences(name, case, run, names, reader(names)(other.simulate()))
    if "change" in sheet.choices or sheet.kicks:
        if "change" in sheet.choices and case.structure.spelling.change == "switch":
            case = case.respelled(change="reset")
            run = case.simulate()
        yield from differences("set for reset", case, run, run.states, by_set(case))
