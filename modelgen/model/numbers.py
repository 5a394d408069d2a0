"""A model's expressions at chosen numbers, for the checks that its form alone cannot settle."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from modelgen.newton import project
from modelgen.symbolic.expressions import evaluated, variables_in
from modelgen.symbolic.rates import Directional
from modelgen.typing import Array

if TYPE_CHECKING:
    from modelgen.model.base import Model

Point = dict[sp.Expr, float]

_NEARBY = 0.05  # of a start value, or of 1 if that is zero


def values_at(expressions: Sequence[sp.Basic], point: Mapping[sp.Expr, float]) -> NDArray:
    """Variables that the point lacks are zero. All are NaN if any is not a real number."""
    return evaluated(expressions, lambda variable: point.get(variable, 0))


def default_parameters(model: Model) -> Point:
    point = dict(model.params)
    for symbol, value in model.derived.items():
        point[symbol] = values_at([value], point)[0]
    return point


def at_the_start(model: Model) -> Point:
    """The default parameters, time zero, and the states as the model gives or guesses them."""
    point, given = default_parameters(model), {**model.guess, **model.initial}
    values = values_at([given.get(name, sp.S.Zero) for name in model.state_names], point)
    return point | {model.time: 0.0} | dict(zip(model.states, values, strict=True))


def near_the_start(model: Model) -> Point:
    """The same with time and the states moved a little, so that the point is not special."""
    point, draw = at_the_start(model), random.Random(0)
    for variable in (model.time, *model.states):
        point[variable] += _NEARBY * (abs(point[variable]) or 1) * draw.uniform(0.5, 1.5)
    return point


def assembled(model: Model) -> Point:
    """Such a point with the start's own speeds, moved onto the constraints that have none."""
    rows = [model.with_inputs(row.expression) for row in model.constraints + model.invariants]
    speeds = {*model.u, *(x.diff(model.time) for x in model.q)}
    rows = [row for row in rows if variables_in(row).isdisjoint(speeds)]
    point = near_the_start(model) | {x: v for x, v in at_the_start(model).items() if x in speeds}
    return Surface(rows, model.q).nearest(point) if rows else point


class Surface:
    """Where some expressions in the coordinates `q` and time are all zero."""

    def __init__(self, rows: Sequence[sp.Expr], q: Sequence[sp.Expr]) -> None:
        self._rows, self._q = rows, q
        self._steps = [sp.Dummy() for _ in q]
        self._changes = list(map(Directional(dict(zip(q, self._steps, strict=True))), rows))

    def slopes(self, point: Point) -> NDArray:
        """The rows' derivatives by the coordinates."""
        return slopes_at(self._changes, self._steps, point)

    def nearest(self, point: Point) -> Point:
        """It may fail, so callers check the residual if that matters."""

        def at(q: Array) -> Point:
            return point | dict(zip(self._q, q, strict=True))

        start = np.array([point[x] for x in self._q])
        return at(project(lambda q: (values_at(self._rows, at(q)), self.slopes(at(q))), start))


def slopes_at(linear: Sequence[sp.Expr], by: Sequence[sp.Expr], point: Point) -> NDArray:
    """The coefficients of the variables `by`, in expressions that are linear in them."""
    still = point | dict.fromkeys(by, 0.0)
    offset = values_at(linear, still)
    return np.column_stack([values_at(linear, still | {x: 1.0}) - offset for x in by])
