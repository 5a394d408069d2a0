"""Stacks and piles in a box, of bodies whose masses are up to a million times apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks.families.family import GRAVITY
from benchmarks.families.polygons import BOX, Bodies, rectangle

SHAPES = {"disc": np.zeros(1), "box": rectangle(0.8, 0.8)}


class UnequalMasses(Bodies):
    """A third are stacks at rest, a third have the top body dropped, and a third fall in a pile."""

    end = 1.5
    width = BOX[0]

    def __init__(self, *shapes: str) -> None:
        self.outlines = [SHAPES[shape] for shape in shapes]
        self.heights = np.array([np.ptp(z.imag) or 1 for z in self.outlines])
        self.masses = sp.symbols(f"m:{len(shapes)}")

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        count, kind = len(self.outlines), random.choice(["stack", "drop", "pile"])
        order, places = random.permutation(count), np.zeros((count, 3))
        places[:, 0] = self.width / 2
        places[order, 1] = np.cumsum(self.heights[order]) - self.heights[order] / 2
        if kind == "drop":
            places[order[-1], 1] += random.uniform(0.01, 0.5)
        elif kind == "pile":
            places[order, 1] = 0.7 + 1.2 * np.arange(count)
            places[:, ::2] += random.uniform(-0.8, 0.8, (count, 2))
        masses = 10 ** random.uniform(0, 6, count).round(random.choice([0, 9]))
        return {
            "initial": np.r_[places.ravel(), np.zeros(3 * count)],
            "params": dict(zip(self.masses, masses, strict=True)),
        }

    def other_faults(self, run: mg.Result) -> Iterator[str]:
        """A stack stays, and the floor bears its weight. A disc may roll off it after a while."""
        if not np.isclose(
            run.y[1 : run.coordinates : 3, 0].max(), self.top(run), rtol=0, atol=1e-9
        ):
            return
        early = run.t < min(0.5, 8 / self.buckling_rate(run))
        if (moved := np.ptp(run.y[:, early], axis=1).max()) > 1e-5:
            yield f"a motion of {moved:.2g} in a stack at rest"
        floor = [name.endswith("box.bottom") for name in run.contacts]
        borne = run.contact_forces[floor][:, early].sum(0) / (GRAVITY * self.mass_values(run).sum())
        if (off := np.abs(borne - 1).max()) > 1e-5:
            yield f"a floor's force that is off the weight by {off:.2g} of it"

    def buckling_rate(self, run: mg.Result) -> float:
        """How fast errors grow, as a light body is squeezed out from under a load that tilts."""
        masses = self.mass_values(run)
        return (GRAVITY**2 * masses.sum() / masses.min()) ** 0.25

    def least_force(self, run: mg.Result) -> float:
        """Their error is then 1e-9 of the heaviest weight, as the default tolerance allows."""
        return GRAVITY * max(1e-4 * self.mass_values(run).max(), 1)

    def top(self, run: mg.Result) -> float:
        """The height of the top body's centre, if the bodies were stacked."""
        return self.heights.sum() - self.heights[run.y[1 : run.coordinates : 3, 0].argmax()] / 2
