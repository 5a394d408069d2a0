"""Forces at points and torques on frames, and the generalised forces that they make."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.appearance import as_color, as_label
from modelgen.mechanics.attitudes import Attitude
from modelgen.mechanics.bodies import Body, Point, as_point
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import ORIGIN, Vector, as_components, dot, in_space
from modelgen.mechanics.motion import Motion, rate_in
from modelgen.symbolic.expressions import as_expression, entries, variables_in
from modelgen.symbolic.rates import Directional
from modelgen.typing import Color, Key, Scalars


class Load:
    """Its power is the dot product of `effort` and `flow`, a velocity in the same axes."""

    effort: Vector
    flow: Vector

    def __init__(self, point: Vector, vector: Vector, label: Key | None, color: Color) -> None:
        """A scene draws it at `point`. Both that and `vector` are in the root's axes."""
        self.point, self.vector = point, vector
        self.color, self.label = as_color(color), as_label(label)


class Force(Load):
    """A force at a point. In a model's `loads` it acts, and in its `scene` it is drawn.

    All forces in a scene share one scale, on which the run's largest is about a fifth of the
    picture. One between a thousandth and a fifth of the largest is drawn as a fifth, to show it.

    Args:
        point: Coordinates, a complex expression, a `Particle`, a `Body` for its centre of mass, or
            a `Frame` for its origin.
        vector: Two or three components, in the root's axes.
        label: Text or a symbol, drawn beside it.
        color: Any Matplotlib colour.
    """

    def __init__(
        self, point: Point, vector: Scalars, *, label: Key | None = None, color: Color = None
    ) -> None:
        place = as_point(point, "The point of a Force")
        self.effort = in_space(as_components(vector, "the vector of a Force"))
        self.flow = tuple(map(rate_in([], *place), place))
        super().__init__(place, self.effort, label, color)


class Torque(Load):
    """A torque. In a model's `loads` it acts, and in its `scene` it is drawn.

    It is drawn as a curved arrow, by the right-hand rule. The run's largest sweeps three quarters
    of a turn.

    Args:
        frame: The `Frame` or the `Body` that it acts on.
        vector: Three components in the root's axes, or a scalar about z.
        label: Text or a symbol, drawn beside it.
        color: Any Matplotlib colour.
    """

    def __init__(
        self, frame: Frame | Body, vector: Scalars, *, label: Key | None = None, color: Color = None
    ) -> None:
        if not isinstance(frame, (Frame, Body)):
            raise ModelError(f"A Torque acts on a Frame or a Body, not {type(frame).__name__}.")
        parts = [as_expression(x, "Each entry of a Torque") for x in entries(vector)]
        if len(parts) not in (1, 3):
            raise ModelError(f"A Torque has {len(parts)} entries. Give one (about z), or three.")
        super().__init__(as_point(frame, "A Torque's frame"), (*ORIGIN, *parts)[-3:], label, color)
        frame = frame.frame if isinstance(frame, Body) else frame
        self.effort = frame.pose.rotation.undo(self.vector)
        self.flow = Motion(rate_in([frame])).spin(frame)


def generalised_forces(loads: Any, speeds: Vector, attitudes: Sequence[Attitude]) -> list[sp.Expr]:
    """For each speed, the power of the loads where that speed is 1 and the others are 0."""
    # A quaternion's rates are linear in the angular velocity.
    directions = {speed: {speed: sp.S.One} for speed in speeds}
    for attitude in attitudes:
        for speed in attitude.omega:
            for part, rate in zip(attitude.quaternion, attitude.rates, strict=True):
                directions[speed][sp.Derivative(part, part.args[0])] = rate.coeff(speed)
    terms: dict[sp.Expr, list[sp.Expr]] = {speed: [] for speed in speeds}
    for load in loads if isinstance(loads, Iterable) else [loads]:
        if not isinstance(load, Load):
            raise ModelError(f"loads takes mg.Force and mg.Torque, not {type(load).__name__}.")
        used = variables_in(*load.flow)
        for speed, direction in directions.items():
            if not used.isdisjoint(direction):
                terms[speed].append(dot(load.effort, map(Directional(direction), load.flow)))
    return [sp.Add(*terms[speed]) for speed in speeds]
