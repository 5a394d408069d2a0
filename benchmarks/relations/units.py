"""Units: other units of length, time or mass rescale the answer, with the default tolerances."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import sympy as sp

from benchmarks.relations.compare import differences, reader
from benchmarks.relations.generator import Case
from benchmarks.relations.sheet import UNITS


def rescaled(case: Case) -> Case:
    """By about 1e-9 to 1e9. Powers of two keep the ties of the lattice exact."""
    random = case.random("units")
    powers = {unit.name: random.choice([-30, 0, 30, random.randint(-30, 30)]) for unit in UNITS}
    return case.respelled(rescaled=True).changed(**{k: 2.0**n for k, n in powers.items()})


def units(case: Case) -> Iterator[str]:
    run, other = case.simulate(), rescaled(case)
    factors = {unit: other.params[unit.name] for unit in UNITS}
    known = other.structure.sheet.units
    sizes = np.array([[float(sp.S(unit).xreplace(factors))] for unit in known.values()])
    found = reader(list(known))(other.simulate()) / sizes
    for fault in differences("in other units", case, run, list(known), found):
        yield f"{fault}, with {', '.join(f'{k} = {v:.2g}' for k, v in factors.items())}"
