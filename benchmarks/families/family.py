"""A model with random starts, and the laws that each run must obey. NumPy checks them from the
geometry, without the model's kernels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

import modelgen as mg

GRAVITY = 9.81
DEEPEST = 1e-6  # overlap; bodies are of about unit size
ENERGY_RISE = 1e-8  # of the largest energy, between two samples
FORCE_ERROR = 1e-5  # of the largest force at that time
e, mu = sp.symbols("e mu")


class Family(ABC):
    end = 5.0
    least_friction, most_friction = 0.0, 1.0

    @abstractmethod
    def model(self) -> mg.Lagrangian:
        """With the parameters `e` and `mu`."""

    @abstractmethod
    def start(self, random: np.random.Generator) -> dict[str, Any]:
        """Keywords for `simulate`. A `t_span` among them replaces `end`."""

    @abstractmethod
    def gaps(self, run: mg.Result) -> np.ndarray:
        """(pairs, times), negative where bodies overlap."""

    @abstractmethod
    def energy(self, run: mg.Result) -> np.ndarray | None:
        """None if the model is driven."""

    def imbalance(self, run: mg.Result) -> np.ndarray:
        """What Newton's second law leaves over, (equations, times)."""
        return np.zeros((1, len(run.t)))

    def least_force(self, run: mg.Result) -> float:
        """The scale of the forces' errors, while the contacts bear next to nothing."""
        return GRAVITY

    def other_faults(self, run: mg.Result) -> Iterator[str]:
        return iter(())

    @cached_property
    def system(self) -> mg.System:
        return mg.build(self.model())

    def draw(self, seed: int) -> dict[str, Any]:
        """Round values make ties, which are the hard cases, so half of the runs have them."""
        random = np.random.default_rng(seed)
        laws = random.uniform([0, self.least_friction], [0.9, self.most_friction]).round(
            1 if seed % 2 else 16
        )
        keywords = self.start(random)
        return keywords | {"params": {e: laws[0], mu: laws[1]} | keywords.get("params", {})}

    def faults(self, run: mg.Result) -> Iterator[str]:
        if (gap := self.gaps(run).min()) < -DEEPEST:
            yield f"an overlap of {-gap:.2g}"
        energy = self.energy(run)
        if energy is not None and (rise := np.diff(energy).max()) > ENERGY_RISE * energy.max():
            yield f"a gain in energy of {rise:.2g}"
        normal, friction = run.contact_forces, np.abs(run.friction_forces)
        largest = np.maximum(np.abs(normal).max(0), self.least_force(run))
        outside = np.maximum(friction - run.params["mu"] * normal, -normal) / largest
        if not outside.max() <= FORCE_ERROR:
            yield f"a force outside its cone by {outside.max():.2g}"
        if not (left := (np.abs(self.imbalance(run)) / largest).max()) <= FORCE_ERROR:
            yield f"forces out of balance by {left:.2g}"
        yield from self.other_faults(run)


def accelerations(run: mg.Result) -> np.ndarray:
    return np.array([run[f"{name}_ddot"] for name in run.states[: run.coordinates]])
