"""Any family of piles again, by fixed steps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import modelgen as mg
from benchmarks.families.family import Family

STEP = 1e-3
DEEPEST = 0.004  # overlap: a hundredth of the radius of these families' smallest body
ENERGY_RISE = STEP  # of the largest energy, which is the method's own error


class Stepped(Family):
    def __init__(self, family: Family) -> None:
        self.family, self.end = family, family.end

    def model(self) -> mg.Lagrangian:
        return self.family.model()

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        return self.family.start(random) | {"method": "moreau", "step": STEP, "dt": 2 * STEP}

    def gaps(self, run: mg.Result) -> np.ndarray:
        return self.family.gaps(run)

    def energy(self, run: mg.Result) -> np.ndarray:
        return self.family.energy(run)

    def faults(self, run: mg.Result) -> Iterator[str]:
        if (gap := self.gaps(run).min()) < -DEEPEST:
            yield f"an overlap of {-gap:.2g}"
        energy = self.energy(run)
        if (rise := (energy - np.minimum.accumulate(energy)).max()) > ENERGY_RISE * energy.max():
            yield f"a gain in energy of {rise:.2g}"
