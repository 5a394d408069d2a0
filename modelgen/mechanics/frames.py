"""Frames: a tree of rigid transforms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.attitudes import Attitude
from modelgen.mechanics.geometry import (
    AXES,
    Pose,
    Rotation,
    Turn,
    as_components,
    cross,
    dot,
    is_zero,
    sample,
)
from modelgen.mechanics.motion import Motion, rate_in
from modelgen.symbolic.assumptions import Assumption, rigidity
from modelgen.symbolic.expressions import as_expression, entries, is_variable, t
from modelgen.typing import Scalar, Scalars

_MULTIPLIED_OUT = 6  # frames below a turn in space, after which SymPy's evaluation is too slow
_RIGID_TOLERANCE = 1e-3  # a rotation copied from a data sheet has about four digits


class Frame:
    """A frame of reference. `Frame(name)` is the inertial root, and `child` makes the others.

    A scene draws a frame as its name and its axes: x red, y green and z blue.

    Args:
        name: Its name.

    Attributes:
        parent: The frame that it was made from, or None for the root.
        root: The root of its tree.
        q: Its seven coordinates, if `free` made it.
    """

    def __init__(self, name: str = "world") -> None:
        if not isinstance(name, str) or not name:
            raise ModelError(f"The name of a frame must be text, not {name!r}.")
        self.name = name
        self.parent: Frame | None = None
        self.root = self
        self.is_any_root = False  # a robot's root is the same as whichever the user makes
        self.local = Pose()  # seen from the parent
        self.q: tuple[sp.Expr, ...] = ()  # its own coordinates, if it is free
        self._pose: Pose | None = Pose()
        self.assumed: tuple[Assumption, ...] = ()  # of its transform, and of those above it
        self._place: tuple[Any, ...] = ()  # the same for a frame that is made again
        # For each name of a body in this tree: its frame's place, that frame, and its likeness.
        self._names_given: dict[str, tuple[Any, Frame, object]] = {}

    def __repr__(self) -> str:
        return f"<Frame {self.name!r}>"

    def child(
        self,
        name: str,
        x: Scalar = 0,
        y: Scalar = 0,
        z: Scalar = 0,
        *,
        angle: Scalar = 0,
        axis: str = "z",
        transform: Scalars | None = None,
    ) -> Frame:
        """Make a frame that is placed in this one.

        Its place may depend on coordinates, parameters and time.

        Args:
            name: The new frame's name.
            x: Its origin, along this frame's x axis.
            y: Its origin, along the y axis.
            z: Its origin, along the z axis.
            angle: How far it is turned, in radians.
            axis: What it is turned about, "x", "y" or "z".
            transform: In place of those, the 4x4 matrix that takes the child's coordinates to this
                frame's. It may not scale, shear or mirror. Where that depends on values, as for a
                quaternion's matrix, each run's start is checked, and the model's constraints must
                keep it so. A chain of children with an `axis` each compiles to less code.
        """
        child = Frame(name)
        what = f"frame {name!r}"
        if axis not in AXES:
            raise ModelError(f'The axis of {what} must be "x", "y" or "z", not {axis!r}.')
        origin = tuple(
            as_expression(value, f"{key} of {what}")
            for key, value in zip(AXES, (x, y, z), strict=True)
        )
        angle = as_expression(angle, f"The angle of {what}")
        if transform is None:
            child.local = Pose(Turn(AXES.index(axis), angle), origin)
        elif is_zero(*origin, angle):
            child.local, child.assumed = _rigid_pose(transform, f"The transform of {what}")
        else:
            raise ModelError(
                f"{what} has a transform and also x, y, z or angle. Give one or the other, "
                "or make two frames."
            )
        return self._adopt(child)

    def free(self, name: str) -> Frame:
        """Make a child with six degrees of freedom, and no singular attitude.

        Its `q` is `<name>_x _y _z _qw _qx _qy _qz`: its origin in this frame, and the unit
        quaternion that takes its axes to this frame's. Its speeds are `<name>_x_dot _y_dot _z_dot`
        and its angular velocity in its own axes, `<name>_wx _wy _wz`.

        Args:
            name: The new frame's name, with which its states' names begin.
        """
        child, attitude = Frame(name), Attitude(name)
        origin = tuple(sp.Function(f"{name}_{axis}")(t) for axis in AXES)
        child.local, child.q = Pose(attitude, origin), origin + attitude.quaternion
        return self._adopt(child)

    @property
    def pose(self) -> Pose:
        """As seen from the root. A deep tree's is costly and seldom needed, so it waits for use."""
        pose = self._pose
        if pose is None:
            pose, depth = Pose(), 0
            for frame in reversed(list(self.lineage())):
                depth += not isinstance(pose.rotation, Turn)
                times = pose.nested_times if depth > _MULTIPLIED_OUT else pose.__mul__
                pose = frame._pose = frame._pose or times(frame.local)
        return pose

    def twist(self) -> sp.Matrix:
        """The 6x1 Matrix (v, ω) of the origin's velocity and the angular velocity.

        Both are relative to the root, and in this frame's own axes.
        """
        motion = Motion(rate_in([self]))
        return sp.Matrix([*motion.velocity(self), *motion.spin(self)])

    def transform(self, to: Frame | None = None) -> sp.Matrix:
        """The 4x4 matrix that takes this frame's coordinates to another's.

        Turns about one axis add their angles. Inverses are transposes, so they hold at every angle.

        Args:
            to: The other frame, by default the root.
        """
        return self.seen_from(to).matrix()

    def point(
        self, x: Scalar = 0, y: Scalar = 0, z: Scalar = 0, to: Frame | None = None
    ) -> sp.Matrix:
        """A point of this frame, as a 3-vector in another's coordinates.

        Args:
            x: Its place along this frame's x axis.
            y: Its place along the y axis.
            z: Its place along the z axis.
            to: The other frame, by default the root.
        """
        point = as_components([x, y, z], f"a point of frame {self.name!r}")
        return sp.Matrix(self.seen_from(to)(point))

    def seen_from(self, other: Frame | None) -> Pose:
        """This frame's pose in another. What the two have in common does not enter it."""
        if other is None:
            return self.pose
        ancestor = self.common_ancestor(other)
        return self._below(ancestor).seen_from(other._below(ancestor))

    def common_ancestor(self, other: Frame) -> Frame:
        """The nearest frame that is this one or above it, and likewise for the other."""
        if not isinstance(other, Frame):
            raise ModelError(f"Expected a Frame, not {type(other).__name__}. A body's is `.frame`.")
        if other.root is not self.root and not (self.root.is_any_root or other.root.is_any_root):
            raise ModelError(
                f"Frames {self.name!r} and {other.name!r} have different roots. "
                "Make one root with mg.Frame, and all other frames with child()."
            )
        shared = set(other.lineage())
        return next((frame for frame in self.lineage() if frame in shared), self.root)

    def lineage(self) -> Iterator[Frame]:
        """This frame, its parent, and so on up to the root."""
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.parent

    def name_for(self, likeness: object) -> str:
        """This frame's name, numbered if another body in the tree has it already.

        A body is no other if it is made again, on this frame or on one that is made again.
        """
        name, count, given = self.name, 1, self.root._names_given
        while name in given:
            place, frame, its = given[name]
            if place == self._place and (frame is not self or its == likeness):
                break
            count += 1
            name = f"{self.name}_{count}"
        given[name] = self._place, self, likeness
        return name

    def _adopt(self, child: Frame) -> Frame:
        child.parent, child.root, child._pose = self, self.root, None
        child.assumed += self.assumed
        own = child.q or tuple(child.local.expressions())
        child._place = self._place, child.name, own
        return child

    def _below(self, ancestor: Frame) -> Pose:
        if ancestor.parent is None:
            return self.pose
        path = list(self.lineage())
        pose = Pose()
        for frame in reversed(path[: path.index(ancestor)]):
            pose = pose * frame.local
        return pose


def _rigid_pose(transform: Any, what: str) -> tuple[Pose, tuple[Assumption, ...]]:
    cells = [as_expression(cell, f"{what}: each entry") for cell in entries(transform)]
    if len(cells) != 16:
        raise ModelError(f"{what} must be a 4x4 matrix, but has {len(cells)} entries.")
    # Evaluated, since Matrix.inv() leaves sin² + cos² in place of 1.
    last_row = sample(cells[12:], seed=0)
    if last_row is not None and not np.allclose(last_row, [0, 0, 0, 1]):
        raise ModelError(f"{what} must end in the row 0, 0, 0, 1. Is it transposed?")
    rows = [cells[start : start + 3] for start in (0, 4, 8)]
    pose = Pose(Rotation.of(rows), tuple(cells[3:12:4]))
    if _has_bare_variable(entries(rows)):
        misses = (dot(rows[i], rows[j]) - int(i == j) for i in range(3) for j in range(i + 1))
        margins = [_RIGID_TOLERANCE**2 - miss**2 for miss in misses]
        return pose, (rigidity([*margins, dot(rows[0], cross(*map(tuple, rows[1:])))]),)
    numbers = sample(entries(rows), seed=0)
    if numbers is not None:
        R = numbers.reshape(3, 3)
        if np.abs(R.T @ R - np.eye(3)).max() > _RIGID_TOLERANCE or np.linalg.det(R) < 0:
            raise ModelError(
                f"{what} is not rigid: its upper left 3x3 block scales, shears or mirrors. "
                "Check the signs of its sines."
            )
    return pose, ()


def _has_bare_variable(cells: list[sp.Expr]) -> bool:
    """Whether a variable stands outside any function, as a quaternion's components do.

    Such a matrix may be a rotation only for the values that a run starts with, which judges it.
    """
    seen, stack = set(cells), list(cells)
    while stack:
        node = stack.pop()
        if is_variable(node):
            return True
        if not node.is_Function:
            stack += set(node.args) - seen
            seen.update(node.args)
    return False
