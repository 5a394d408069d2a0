"""A return map near one point: which variables take part in a cycle, and its multipliers."""

from __future__ import annotations

from typing import Any

import numpy as np

from modelgen.analysis.stability.return_map import ReturnMap
from modelgen.analysis.subspaces import RANK, eigenpairs, null_space
from modelgen.typing import Array

_NO_EFFECT = 1e-9  # a slope of one variable by another, each in its own size
_SLOPE_ERROR = 1e3  # times rtol


class LocalMap:
    """The linear map at a point, with each variable in its own size.

    States that are not `ignored` must close. The rest, with the reset parameters and the time, may
    drift. Those of them that the motion depends on are `hidden` unknowns of the cycle.
    """

    def __init__(self, step: ReturnMap, point: Array, ignored: Any, timed: bool) -> None:
        """`ignored` has an entry for each state. `timed` is whether the model depends on time."""
        self.step, self.end = step, step(point)
        is_param = np.arange(len(point)) >= len(ignored)
        is_param[-1] = False
        drifts = np.concatenate([ignored, np.zeros(is_param.sum(), bool), [True]])
        self.closes = ~drifts & ~is_param
        sizes = step.sizes(point, self.end, drifts)
        slopes = step.slopes(point, sizes)
        # A parameter that is nearly zero on the cycle is as large as the terms that it is made of.
        # Those may be other parameters, as in a delay line.
        terms, factors = abs(slopes - np.diag(np.diag(slopes))) * ~drifts, np.ones(len(point))
        for _ in range(is_param.sum()):
            factors = np.where(is_param, (terms @ factors).clip(1), 1)
        self.sizes, self.slopes = sizes * factors, slopes * factors / factors[:, None]
        acts = abs(self.slopes) > _NO_EFFECT
        acts[:, -1] &= timed
        # A parameter with a motion of its own counts, even if nothing else depends on it.
        own = abs(np.diag(self.slopes))
        counts = self.closes | (is_param & (own > _NO_EFFECT) & (abs(own - 1) > _NO_EFFECT))
        for _ in range((~counts).sum()):
            counts = counts | acts[counts].any(axis=0)
        self.hidden = counts & ~self.closes
        self.overwritten = is_param & ~acts.any(axis=0)
        self.constant = is_param & ~acts.any(axis=1)  # such as a flag, which must stay exact
        self.unknown = counts & ~self.constant
        self.movable = self.unknown | drifts
        self.movable[-1] = self.unknown[-1] and not step.is_clock
        # A hidden variable's drift is not known, but the next cycle must have the same.
        self.needs_two = bool(self.hidden.any() or is_param.any())
        self._gradients = step.gradients(point, self.sizes)
        self.directions = self._along(self._gradients)

    def multipliers(self, rtol: float) -> Any:
        """The largest first, without those of the motion itself and of symmetries."""
        rows = self.unknown
        basis = self.directions[rows]
        small = basis.T @ (self.slopes @ self.directions)[rows]
        # Shifting hidden variables together, as a body and its foot, may give the same cycle.
        unmoved = np.vstack([small - np.eye(len(small)), basis[self.closes[rows]]])
        _, sizes, Vt = np.linalg.svd(unmoved)
        others = Vt[sizes > RANK]
        found = eigenpairs(others @ small @ others.T, _SLOPE_ERROR * max(rtol, 1e-14))[0]
        found = sorted(found, key=lambda z: (-abs(z), -z.imag))
        if self.step.is_clock:
            return np.array(found)
        # Unless the event's surface rules it out, the motion is among them, and maps to nothing.
        unruled = self._along(self._gradients[: -1 if self.step.on_guard else None])
        return np.array(found[:-1] if unruled.shape == self.directions.shape else found)

    def _along(self, gradients: Array) -> Array:
        """The directions in which `gradients` vanish, orthonormal in the unknowns."""
        fixed = np.eye(len(self.sizes))[~self.movable]
        along = null_space(np.vstack([gradients, fixed])) * self.movable[:, None]
        _, sizes, Vt = np.linalg.svd(along[self.unknown], full_matrices=False)
        return along @ Vt[sizes > RANK].T / sizes[sizes > RANK]
