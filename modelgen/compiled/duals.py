"""Exact derivatives from the model's variant in dual numbers, one direction at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from modelgen.compiled.backend import Compiled
from modelgen.runtime import _native
from modelgen.runtime.enums import Quantity
from modelgen.typing import Array

SCALE = 2.0**-600  # MG_DUAL_SCALE in csrc/include/real.h


def seeded(values: Array, direction: Any = 0.0) -> Array:
    """`values`, carrying `direction` as their derivatives."""
    dual: Any = values.astype(np.complex128)
    dual.imag = SCALE * np.asarray(direction)
    return dual


def derivative(dual: Any) -> Array:
    return np.imag(dual) / SCALE


class Slopes:
    """Derivatives of the model's kernels at a point. It serves one thread."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._run = _native.Run(compiled.dual.library)

    def along(
        self, quantity: Quantity, t: float, y: Array, p: Array, dy: Any = 0.0, dp: Any = 0.0
    ) -> Array:
        """`p` includes the hidden parameters."""
        values = self._compiled.dual.evaluate(self._run, quantity, t, seeded(y, dy), seeded(p, dp))
        return derivative(values)

    def by_state(self, quantity: Quantity, t: float, y: Array, p: Array) -> Array:
        return np.column_stack([self.along(quantity, t, y, p, dy) for dy in np.eye(len(y))])


def output_slopes(compiled: Compiled, t: Any, y: Any, p: Any) -> Array:
    """The gradients of the user's outputs. The plain kernel has none of a force."""
    t, y, p, _ = compiled.checked(t, y, p)
    slopes = Slopes(compiled).by_state(Quantity.OUTPUTS, t, y, compiled.all_parameters(p))
    return slopes[1 : 1 + len(compiled.output_names)]
