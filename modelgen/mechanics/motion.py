"""Velocities and heights of frames, passed from link to link in each link's own axes."""

from __future__ import annotations

from collections.abc import Container, Iterable
from itertools import takewhile
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.mechanics.geometry import (
    ORIGIN,
    Rotation,
    Vector,
    cross,
    is_zero,
    nested_product,
    nested_sum,
    subtract,
)
from modelgen.symbolic.rates import TimeDerivative

if TYPE_CHECKING:
    from modelgen.mechanics.frames import Frame


class Motion:
    """The motion of frames relative to a `base` above them, each derived once.

    With `nested`, sums and products are left unevaluated. SymPy would spread each link's numbers
    over all the links before it, and take minutes to ask whether a deep tree's sums are finite.
    """

    def __init__(
        self,
        rate: TimeDerivative,
        base: Frame | None = None,
        field: Vector = ORIGIN,
        nested: bool = False,
    ) -> None:
        self._rate, self._nested = rate, nested
        self._spins: dict[Frame | None, Vector] = {base: ORIGIN}
        self._velocities: dict[Frame | None, Vector] = {base: ORIGIN}
        self._fields: dict[Frame | None, tuple[Vector, sp.Expr]] = {base: (field, sp.S.Zero)}

    def spin(self, frame: Frame | None) -> Vector:
        """A frame's angular velocity, in its own axes."""
        for link in _missing(frame, self._spins):
            rotation = link.local.rotation
            carried = self._undo(rotation, self._spins[link.parent])
            pairs = zip(carried, rotation.spin(self._rate), strict=True)
            self._spins[link] = tuple(self.sum(*pair) for pair in pairs)
        return self._spins[frame]

    def velocity(self, frame: Frame | None, point: Vector = ORIGIN) -> Vector:
        """Of a point that is given in a frame, in that frame's axes."""
        for link in _missing(frame, self._velocities):
            carried = self.velocity(link.parent, link.local.origin)
            self._velocities[link] = self._undo(link.local.rotation, carried)
        spin, origin = self.spin(frame), self._velocities[frame]
        return tuple(
            self.sum(
                origin[i],
                self._rate(point[i]),
                self.dot((point[i - 1], -point[i - 2]), (spin[i - 2], spin[i - 1])),
            )
            for i in range(3)
        )

    def work(self, frame: Frame | None, point: Vector) -> sp.Expr:
        """The field's dot product with the place of a point that is given in a frame."""
        for link in _missing(frame, self._fields):
            field = self._undo(link.local.rotation, self._fields[link.parent][0])
            self._fields[link] = field, self.work(link.parent, link.local.origin)
        field, work = self._fields[frame]
        return self.sum(work, self.dot(point, field))

    def _undo(self, rotation: Rotation, vector: Vector) -> Vector:
        if rotation.is_identity or is_zero(*vector):
            return vector
        return tuple(self.dot(column, vector) for column in zip(*rotation.rows, strict=True))

    def sum(self, *terms: sp.Expr) -> sp.Expr:
        return nested_sum(*terms) if self._nested else sp.Add(*(x for x in terms if not is_zero(x)))

    def product(self, *factors: sp.Expr) -> sp.Expr:
        if self._nested:
            return nested_product(*factors)
        return sp.S.Zero if any(map(is_zero, factors)) else sp.Mul(*factors)

    def dot(self, a: Vector, b: Vector) -> sp.Expr:
        return self.sum(*map(self.product, a, b))


def rate_in(frames: Iterable[Frame | None], *more: sp.Expr) -> TimeDerivative:
    """d/dt, in the time that these frames and expressions move with."""
    links = dict.fromkeys(link for frame in frames if frame for link in frame.lineage())
    return TimeDerivative(*more, *(x for link in links for x in link.local.expressions()))


def relative_motion(frame: Frame, seer: Frame) -> tuple[Vector, Vector]:
    """The velocity of a frame's origin and its angular velocity, as another frame sees them."""
    base, rate = frame.common_ancestor(seer), rate_in([frame, seer])
    motion, pose = Motion(rate, base if base.parent else None), frame.seen_from(seer)
    own, other = frame.seen_from(base), seer.seen_from(base)
    velocity = other.rotation.undo(tuple(map(rate, subtract(own.origin, other.origin))))
    return (
        subtract(velocity, cross(motion.spin(seer), pose.origin)),
        subtract(pose.rotation(motion.spin(frame)), motion.spin(seer)),
    )


def _missing(frame: Frame | None, known: Container[Frame | None]) -> list[Frame]:
    """The frames from the last known one down to this one."""
    return list(takewhile(lambda link: link not in known, frame.lineage() if frame else ()))[::-1]
