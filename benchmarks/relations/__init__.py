"""Relations that must hold for every generated model. Each takes a case and yields its faults, as
"kind: details". `python -m benchmarks.relations SEED` shows one case."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator

import modelgen as mg
from benchmarks.limits import guarded
from benchmarks.relations import (
    balance,
    bystander,
    derivative,
    exported,
    nudge,
    path,
    spelling,
    stepping,
    units,
)
from benchmarks.relations.generator import ERA, STRUCTURES, Case, generate

RELATIONS: dict[str, Callable[[Case], Iterator[str]]] = {
    "balance": balance.balance,
    "bystander": bystander.bystander,
    "units": units.units,
    "spelling": spelling.spelling,
    "nudge": nudge.nudge,
    "path": path.path,
    "derivative": derivative.derivative,
    "stepping": stepping.stepping,
}


def faults_of(relation: str, seed: int) -> list[str]:
    """The generator avoids all that modelgen may refuse, so any exception is a fault."""
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mg.ModelgenWarning)  # some bodies barely move
        try:
            for fault in RELATIONS[relation](generate(seed)):
                found.append(fault)
        except Exception as error:
            text = str(error).partition("\n")[0]
            gist = re.sub(r"'[^']*'|\S*\d\S*", "_", text)
            found.append(
                f"{type(error).__name__} ({' '.join(gist.replace(':', '').split()[:7])}): {text}"
            )
    return found


def soak_relation(relation: str, seeds: Iterable[int]) -> list[tuple[int, str]]:
    """Seeds and their faults. A structure's seeds run together, so a hang loses few builds."""
    exported.scratch()  # made here, as a child that is killed cannot remove it
    ordered = sorted(seeds, key=lambda seed: (seed // ERA, seed % STRUCTURES))
    found = []
    for seed, faults in guarded(lambda seed: faults_of(relation, seed), ordered):
        found += [
            (seed, str(fault)) for fault in (faults if isinstance(faults, list) else [faults])
        ]
    return sorted(found)
