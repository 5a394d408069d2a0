"""The axis that best separates two boxes, by the separating axis theorem.

Boxes are apart if and only if their shadows are so on one of 15 axes: the normal of a face, or of
an edge of each. All is in the axes of the lower box, from which the upper one is seen.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import Pattern
from modelgen.collision.ties import flush_of, gliding_of
from modelgen.mechanics.geometry import (
    ORIGIN,
    Vector,
    nested_cross,
    nested_difference,
    nested_dot,
    nested_product,
    nested_sum,
    unit,
)

ONE, ZERO = sp.S.One, sp.S.Zero
_AXES = range(3)
# How many times an angle's error counts, as guards add up the errors of two attitudes.
_IN_GAP, _IN_SEPARATION = 16, 24


class Axis(NamedTuple):
    """A direction from the lower box to the upper one. It need not have unit length."""

    separation: sp.Expr  # times `length`
    length: sp.Expr  # to within a factor of √2
    signs: Vector  # of its components
    sizes: Vector  # of its components
    in_upper: Vector  # its components in the axes of the upper box
    is_lower_face: sp.Expr = ZERO
    is_upper_face: sp.Expr = ZERO
    closes: sp.Expr = ZERO  # 1 while the separation shrinks


class Separation:
    """`upper` is a box or a particle."""

    def __init__(self, pattern: Pattern, lower: Collider, upper: Collider) -> None:
        self._pattern, self._halves = pattern, (lower.sizes[1:], upper.sizes[1:])
        own = [lower.axes[i::3] for i in _AXES]

        def seen(vector: Vector) -> Vector:
            return tuple(nested_dot(axis, vector) for axis in own)

        apart = nested_difference(upper.position, lower.position)
        moving = nested_difference(upper.velocity, lower.velocity)
        self.centre = seen(apart)
        self.velocity = seen(nested_difference(moving, nested_cross(lower.spin, apart)))
        self.spin = seen(nested_difference(upper.spin, lower.spin))
        self.axes = [seen(upper.axes[j::3]) for j in _AXES] if upper.axes else []  # the upper box's
        # Lengths: that of the smaller one, or near it; and what is lost in a gap's error.
        self.size = 1 / (1 / lower.reach + 1 / upper.reach) if upper.axes else lower.reach
        self.flush = flush_of(_IN_GAP * self.size)
        self._blur = flush_of(_IN_SEPARATION * (lower.reach + upper.reach))
        self.signs = [tuple(pattern.pick(x, 1, -1) for x in axis) for axis in self.axes]
        self._rates = [nested_cross(self.spin, axis) for axis in self.axes]
        faces = [*self._lower_faces(), *self._upper_faces()]
        self.of_faces = [axis.separation for axis, _ in faces]
        self._gliding = gliding_of(pattern, tuple(rate for _, rate in faces[:3]))
        # A particle that starts on a seam would fit into it, unless the tie goes to the top.
        self.best = self._best(faces if upper.axes else faces[::-1], self._edges())

    def _best(
        self, faces: list[tuple[Axis, sp.Expr]], edges: Iterator[tuple[Axis, sp.Expr]]
    ) -> Axis:
        """Each must beat those before it by a margin, so that a tie goes to the first.

        An axis on which the boxes close counts for less, by `flush` more than the margin. So at a
        seam, the face that a box glides along wins over the one that it would strike, and no axis
        wins while it overlaps by more than a gap's errors. An edge's margin does not shrink with
        its axis, and is clear of all errors, so parallel edges never win.
        """
        pick = self._pattern.pick
        best, *others = (
            axis._replace(closes=pick(nested_sum(rate, self._gliding), 0, 1))
            for axis, rate in chain(faces, edges)
        )
        for index, axis in enumerate(others, start=1):
            margin = self.flush if index < len(faces) else self._blur
            lead, held = (
                nested_sum(
                    x.separation, nested_product(-(margin + self.flush) * x.closes, x.length)
                )
                for x in (axis, best)
            )
            test = nested_dot((nested_sum(lead, -margin), held), (best.length, -axis.length))
            best = pick(test, axis, best)
        return best

    def _along(
        self, distance: Vector, fixed: sp.Expr, arms: list[tuple[sp.Expr, int, int]]
    ) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """An axis's sense, the separation along it, and its rate.

        `distance` is that between the centres, and its rate. The shadows' half lengths add up to
        `fixed`, and each of `arms` times the size of the cosine between axes i and j.
        """
        sense = self._pattern.pick(nested_sum(distance[0], -self._blur), 1, -1)
        weights = [sense, *(-arm * self.signs[j][i] for arm, i, j in arms)]
        separation, rate = (
            nested_dot(weights, [apart, *(cosines[j][i] for _, i, j in arms)])
            for apart, cosines in zip(distance, (self.axes, self._rates), strict=True)
        )
        return sense, nested_sum(separation, -fixed), rate

    def _size(self, i: int, j: int) -> sp.Expr:
        return nested_product(self.signs[j][i], self.axes[j][i])

    def _lower_faces(self) -> Iterator[tuple[Axis, sp.Expr]]:
        lower, upper = self._halves
        for i in _AXES:
            arms = [(half, i, j) for j, half in enumerate(upper)]
            sense, apart, rate = self._along((self.centre[i], self.velocity[i]), lower[i], arms)
            in_upper = tuple(nested_product(sense, axis[i]) for axis in self.axes)
            signs = tuple(sense * x for x in unit(i))
            yield Axis(apart, ONE, signs, unit(i), in_upper, is_lower_face=ONE), rate

    def _upper_faces(self) -> Iterator[tuple[Axis, sp.Expr]]:
        lower, upper = self._halves
        for j, (axis, turning) in enumerate(zip(self.axes, self._rates, strict=True)):
            distance = nested_dot(axis, self.centre)
            drift = nested_dot((*turning, *axis), (*self.centre, *self.velocity))
            arms = [(half, i, j) for i, half in enumerate(lower)]
            sense, apart, rate = self._along((distance, drift), upper[j], arms)
            signs = tuple(sense * sign for sign in self.signs[j])
            sizes = tuple(self._size(i, j) for i in _AXES)
            in_upper = tuple(sense * x for x in unit(j))
            yield Axis(apart, ONE, signs, sizes, in_upper, is_upper_face=ONE), rate

    def _edges(self) -> Iterator[tuple[Axis, sp.Expr]]:
        """The cross product of the lower box's axis i with the upper one's axis j."""
        lower, upper = self._halves
        for j, i in product(range(len(self.axes)), _AXES):
            (k, l), (m, n) = ((i + 1) % 3, (i + 2) % 3), ((j + 1) % 3, (j + 2) % 3)
            distance = nested_cross(self.axes[j], self.centre)[i]
            drift = nested_sum(
                nested_cross(self._rates[j], self.centre)[i],
                nested_cross(self.axes[j], self.velocity)[i],
            )
            arms = [(lower[k], l, j), (lower[l], k, j), (upper[m], i, n), (upper[n], i, m)]
            sense, apart, rate = self._along((distance, drift), ZERO, arms)
            signs, sizes, in_upper = list(ORIGIN), list(ORIGIN), list(ORIGIN)
            signs[k], signs[l] = -sense * self.signs[j][l], sense * self.signs[j][k]
            sizes[k], sizes[l] = self._size(l, j), self._size(k, j)
            in_upper[m] = nested_product(sense, self.axes[n][i])
            in_upper[n] = nested_product(-sense, self.axes[m][i])
            yield Axis(apart, nested_sum(*sizes), *map(tuple, (signs, sizes, in_upper))), rate
