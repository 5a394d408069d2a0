"""Finds the constraints that Kane's kinematics already keep, such as a quaternion's unit norm.

The rate of such a constraint is zero whatever the speeds, so no force can act along it. Computed,
that rate is rounding, which must not be taken for a direction.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy as sp

from modelgen.model.base import Constraint, Model
from modelgen.model.numbers import Point, Surface, near_the_start, values_at
from modelgen.symbolic.expressions import variables_in
from modelgen.symbolic.rates import TimeDerivative

_CANCELLED = 1e-9  # a rate this far below the sum of its terms is zero


def kept_constraints(model: Model, kinematics: Sequence[sp.Expr]) -> tuple[Constraint, ...]:
    speeds = set(model.states) - set(model.q)
    holonomic = [
        row
        for row in model.constraints
        if not any(v in speeds or v.is_Derivative for v in variables_in(row.expression))
    ]
    if not holonomic:
        return ()
    rows = [model.with_inputs(row.expression) for row in holonomic]
    kinematics = [model.with_inputs(rate) for rate in kinematics]
    surface, changes = Surface(rows, model.q), list(map(TimeDerivative(*model.q), rows))
    rates_of_q = [x.diff(model.time) for x in model.q]

    def rates_and_sizes(point: Point) -> tuple[np.ndarray, np.ndarray]:
        velocities = values_at(kinematics, point)
        rates = values_at(changes, point | dict(zip(rates_of_q, velocities, strict=True)))
        return np.abs(rates), np.abs(surface.slopes(point)) @ np.abs(velocities)

    # Some are kept only where they hold, as when a direction cosine matrix stays orthogonal.
    off = near_the_start(model)
    rates, sizes = rates_and_sizes(surface.nearest(off))
    kept = rates <= _CANCELLED * np.fmax(sizes, rates_and_sizes(off)[1])
    return tuple(row for row, is_kept in zip(holonomic, kept, strict=True) if is_kept)
