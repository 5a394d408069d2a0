"""Joints between two frames: the rows that they keep at zero, and what those rows exert."""

from __future__ import annotations

import random
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Body
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import AXES, ORIGIN, Rotation, Vector, is_zero, subtract, unit
from modelgen.quantities import JOINT_COMPONENTS
from modelgen.symbolic.checks import check_name, quoted
from modelgen.symbolic.expressions import entries, evaluated
from modelgen.typing import Array

# Whether each kind lets `b` slide along the axis; and about how many axes it lets it turn.
_FREEDOMS = {
    "revolute": (False, 1),
    "prismatic": (True, 0),
    "cylindrical": (True, 1),
    "spherical": (False, 3),
    "fixed": (False, 0),
}
_POSES = 8  # more than a joint has rows
_KEPT = 1e-9  # of its size: a row that moves less is kept by the coordinates


class JointRow(NamedTuple):
    expression: sp.Expr
    label: str
    wrench: Vector  # the force and the moment on `b` of a unit multiplier, in the root's axes
    margins: tuple[sp.Expr, ...] = ()  # not negative where the joint is assembled


class Joint:
    """Joins two frames, as one of a model's `constraints` or a linkage's loops.

    Args:
        kind: "revolute", "prismatic", "cylindrical", "spherical" or "fixed".
        a: One frame, or a body for its frame.
        b: The other.
        axis: The axis of both frames about or along which it moves, "x", "y" or "z".
        name: Gives a run the forces `<name>_fx`, `_fy`, `_fz`, `_mx`, `_my` and `_mz`. They are
            what `a` exerts on `b`, in the root's axes, with the moment about the origin of `b`. A
            component that the coordinates keep by themselves is not available.
    """

    def __init__(
        self,
        kind: str,
        a: Frame | Body,
        b: Frame | Body,
        *,
        axis: str = "z",
        name: str | None = None,
    ) -> None:
        check_name(name, "a joint")
        if not isinstance(kind, str) or kind not in _FREEDOMS:
            raise ModelError(f"A Joint's kind is one of {quoted(_FREEDOMS)}, not {kind!r}.")
        if axis not in AXES:
            raise ModelError(f'The axis of a Joint must be "x", "y" or "z", not {axis!r}.')
        self.kind, self.a, self.b, self.axis, self.name = kind, _frame(a), _frame(b), axis, name
        if self.a is self.b:
            raise ModelError(f"A Joint joins frame {self.a.name!r} to itself. Give two frames.")
        self.rows = [*self._position_rows(), *self._attitude_rows()]

    def __repr__(self) -> str:
        return f"<Joint {self.kind} of {self.a.name!r} and {self.b.name!r}>"

    def _position_rows(self) -> list[JointRow]:
        """A point is cheapest to hold in the axes that both frames hang from."""
        slides = _FREEDOMS[self.kind][0]
        seer = self.a if slides else self.a.common_ancestor(self.b)
        offset = self.b.seen_from(seer).origin
        if not slides:
            offset = subtract(offset, self.a.seen_from(seer).origin)
        return [
            JointRow(offset[i], f"along {axis}", (*seer.pose.rotation(unit(i)), *ORIGIN))
            for i, axis in enumerate(AXES)
            if not (slides and axis == self.axis)
        ]

    def _attitude_rows(self) -> list[JointRow]:
        """Each is twice the tangent of half an angle. Its sine would be zero at half a turn too."""
        turns, k = _FREEDOMS[self.kind][1], AXES.index(self.axis)
        if turns == 3:
            return []
        R, i, j = self.b.seen_from(self.a).rotation.rows, (k + 1) % 3, (k + 2) % 3
        angles = {i: (-R[j][k], 1 + R[k][k]), j: (R[i][k], 1 + R[k][k])}
        if not turns:
            angles[k] = R[j][i] - R[i][j], 1 + R[i][i] + R[j][j] + R[k][k]
        if any(is_zero(below) for _, below in angles.values()):
            raise ModelError(
                f"Frames {self.a.name!r} and {self.b.name!r} are always half a turn apart, which "
                f"a {self.kind} joint about {self.axis} does not allow. Turn one of them round."
            )
        axes: Rotation = self.a.pose.rotation
        return [
            JointRow(2 * above / below, f"about {AXES[n]}", (*ORIGIN, *axes(unit(n))), (below - 1,))
            for n, (above, below) in sorted(angles.items())
        ]

    def components(self) -> list[int]:
        """Those of `JOINT_COMPONENTS` that the multipliers give.

        Where the coordinates keep a row, or a sum of rows, its force is not solved for.
        """
        count = len(self.rows)
        places = [*self.a.pose.origin, *self.b.pose.origin]
        wrenches = entries([row.wrench for row in self.rows])
        table = _at_poses([*(row.expression for row in self.rows), *places, *wrenches])
        values, lengths, weights = np.hsplit(table, [count, count + len(places)])
        is_length = [is_zero(*row.wrench[3:]) for row in self.rows]
        moves = (values - values[0]) / np.where(is_length, abs(lengths).max() or 1, 1)
        _, sizes, sums = np.linalg.svd(moves)
        unknown = sums[sizes <= _KEPT] @ weights.reshape(_POSES, count, len(JOINT_COMPONENTS))
        return np.flatnonzero((abs(unknown) <= _KEPT**0.5).all(axis=(0, 1))).tolist()


def _frame(given: Any) -> Frame:
    frame = given.frame if isinstance(given, Body) else given
    if not isinstance(frame, Frame):
        raise ModelError(
            f"A Joint joins two Frames, not a {type(given).__name__}. For a point of a body, make "
            'a frame there: body.frame.child("pin", x=...).'
        )
    return frame


def _at_poses(expressions: list[sp.Expr]) -> Array:
    """A row for each of several random poses, with the same random parameters."""

    def at(pose: int) -> Array:
        def value_of(variable: sp.Expr) -> float:
            seed = f"{variable} {pose * isinstance(variable, AppliedUndef)}"
            return random.Random(seed).uniform(0.1, 1.4)

        return evaluated(expressions, value_of)

    table = np.array([at(pose) for pose in range(_POSES)])
    # Where frames have no value there, only the rows and weights that are zero as typed count.
    typed = np.random.default_rng(0).uniform(0.1, 1.4, table.shape)
    return table if np.isfinite(table).all() else typed * [not is_zero(x) for x in expressions]
