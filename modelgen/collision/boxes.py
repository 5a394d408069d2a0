"""The patterns of a box against a particle or another box.

The axis of greatest separation picks a face of each box, and they can touch only where those two
overlap. Each corner of that overlap starts a side, which lies along one of the faces' eight edges.
So each edge has a contact, which is idle while no side lies along it.

The faces are seen from the middle of the lower one, whose outward normal is z.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import ANGLE_ERROR, ContactPoint, Pattern
from modelgen.collision.separation import ONE, ZERO, Separation
from modelgen.collision.ties import are_near, clearance_of
from modelgen.mechanics.geometry import (
    ORIGIN,
    Vector,
    Z,
    dot,
    nested_cross,
    nested_difference,
    nested_dot,
    nested_product,
    nested_sum,
    unit,
)

_CLOSE = sp.Rational(1, 32)  # of the reaches' harmonic sum: a face further off lets a pair sleep
_UNEVEN = sp.Rational(10, 11)  # between things that a lattice or a turn of 45° would make equal
_LEVEL = sp.sqrt(ANGLE_ERROR)  # radians: faces or edges that differ by less are parallel
# Anticlockwise. Edge k runs from corner k to the next, along the face's axis k % 2.
_CORNERS = (-1, -1), (1, -1), (1, 1), (-1, 1)
_FORWARD, _OUTWARD = (1, 1, -1, -1), (-1, 1, 1, -1)  # of each edge, along its axis and the other

Terms = list[tuple[sp.Expr, sp.Expr]]  # a sum of constants, each times a value that moves


class _Touch(NamedTuple):
    """One way for a contact to touch. Its place lies in the lower face."""

    offset: Sequence[Terms]  # from the lower box's corner, edge or face to the upper one's
    place: Sequence[Terms]
    directions: Sequence[Sequence[Terms]]  # two tangents, and then the normal


def point_on_box(pattern: Pattern, point: Collider, box: Collider) -> None:
    pair = Separation(pattern, box, point)
    axes = _face_axes(pair.best.sizes, dot(pair.best.signs, pair.best.sizes))
    gap = nested_sum(nested_dot(axes[Z], pair.centre), -dot(pair.best.sizes, box.sizes[1:]))
    pattern.points = [ContactPoint(gap, tuple(nested_dot(x, pair.velocity) for x in axes[:Z]))]
    pattern.when = are_near(point, box)


def box_on_box(pattern: Pattern, lower: Collider, upper: Collider) -> None:
    pair = Separation(pattern, lower, upper)
    faces = _Faces(pattern, pair, lower, upper)
    clear = clearance_of(pattern, lower, upper, pair.flush)
    clearance = pattern.constant(clear * _meet_along_an_edge(pattern, pair))
    for options in faces.options():
        idle = pattern.constant(1 - sp.Add(*(is_so for is_so, _ in options)))
        point = _blended(pattern, options, faces.velocity_at)
        pattern.points.append(
            point._replace(gap=nested_sum(point.gap, clearance + idle * pair.size))
        )
    close = (sp.Lt(x, _CLOSE * pair.size, evaluate=False) for x in pair.of_faces)
    pattern.when = sp.And(are_near(lower, upper), *close)
    pattern.is_when_tight = pattern.is_too_large_for_sympy = True


def _meet_along_an_edge(pattern: Pattern, pair: Separation) -> sp.Expr:
    """1 if two faces of a box both separate. Either may then be picked, so the boxes stand a little
    clear, and take no force before their motion has shown which face they glide along."""
    apart = [pattern.pick(nested_sum(x, pair.flush / 4), 1, 0) for x in pair.of_faces]
    pairs = [apart[box + i] * apart[box + (i + 1) % 3] for box in (0, 3) for i in range(3)]
    return 1 - sp.Mul(*(1 - both for both in pairs))


def _face_axes(chosen: Vector, sense: sp.Expr) -> list[Vector]:
    """Right-handed, with the normal last. `chosen` is 1 for the box's axis along that."""
    turned = [tuple(chosen[i - turns] for i in range(3)) for turns in (1, 2, 0)]
    return [turned[0], *(tuple(sense * x for x in axis) for axis in turned[1:])]


def _most(pattern: Pattern, scores: Sequence[sp.Expr]) -> Vector:
    """1 for the axis with about the greatest. Two that are equal, even at zero, make no tie."""
    weighed = [
        (nested_sum(nested_product(_UNEVEN**i, score), -i * ANGLE_ERROR), unit(i))
        for i, score in enumerate(scores)
    ]
    chosen: Vector = pattern.greatest(weighed)
    return chosen


class _Faces:
    """The two that face each other. The upper has its centre, its two axes and its normal."""

    def __init__(
        self, pattern: Pattern, pair: Separation, lower: Collider, upper: Collider
    ) -> None:
        self._pattern, best = pattern, pair.best
        chosen = _most(pattern, best.sizes)
        own = _face_axes(chosen, dot(best.signs, chosen))

        def seen(vector: Vector) -> Vector:
            return tuple(nested_dot(axis, vector) for axis in own)

        # Of the faces that hold the nearest corner or edge, take one that is not seen edge on.
        axes = [seen(axis) for axis in pair.axes]
        chosen = _most(
            pattern, [nested_product(x, y[Z]) for x, y in zip(best.in_upper, axes, strict=True)]
        )
        its = _face_axes(chosen, dot(chosen, [dot(own[Z], signs) for signs in pair.signs]))
        *self._axes, self._normal = (
            tuple(nested_dot(weights, row) for row in zip(*axes, strict=True)) for weights in its
        )
        halves = [
            [pattern.constant(dot([x**2 for x in axis], box.sizes[1:])) for axis in frame]
            for frame, box in ((own, lower), (its, upper))
        ]
        middle = nested_difference(seen(pair.centre), (ZERO, ZERO, halves[0][Z]))
        down = tuple(nested_product(halves[1][Z], x) for x in self._normal)
        self._centre, self._spin = nested_difference(middle, down), seen(pair.spin)
        self._velocity = nested_difference(seen(pair.velocity), nested_cross(self._spin, middle))
        self._settle_ties(pair, halves, _LEVEL * sp.sqrt(lower.reach * upper.reach))

    def _settle_ties(self, pair: Separation, halves: list[list[sp.Expr]], margin: sp.Expr) -> None:
        """A face that separates the boxes is taken a little larger, which cannot bring them nearer.
        So flush corners take its normal, and are not left to rounding. So is the lower face, if the
        two are parallel. Edges that are parallel do not cross."""
        pick, constant, best = self._pattern.pick, self._pattern.constant, pair.best
        slopes = [axis[Z] for axis in self._axes]
        tilted = nested_sum(nested_dot(slopes, slopes), -(_LEVEL**2))
        # A face may win a tie though the other box lies a little behind it.
        leading = best.is_lower_face, best.is_upper_face
        behind = nested_sum(best.separation, pair.flush)
        grown = pick(tilted, pick(behind, leading, (0, 0)), (1, 0))
        self._halves = [
            (constant(x + is_grown * margin), constant(y + is_grown * margin * _UNEVEN))
            for (x, y, _), is_grown in zip(halves, grown, strict=True)
        ]
        parallel = constant(-((ANGLE_ERROR + sum(grown) * _LEVEL * _UNEVEN**2) ** 2))
        self._crosses = [
            [pick(nested_sum(nested_product(x, x), parallel), 1, 0) for x in axis[:Z]]
            for axis in self._axes
        ]

    def velocity_at(self, place: Vector) -> Vector:
        """Of the upper box."""
        return tuple(map(nested_sum, self._velocity, nested_cross(self._spin, (*place, ZERO))))

    def options(self) -> Iterator[list[tuple[sp.Expr, _Touch]]]:
        """For each edge, where its side of the overlap may start, each with 1 if it does so: at the
        edge's own corner, or where it enters across an edge of the other face."""
        outside, edges = self._outside(), list(product(range(4), repeat=2))
        enters: list[dict[tuple[int, int], sp.Expr]] = [{}, {}]  # by the lower edge and the upper
        for face, (i, k) in product(range(2), edges):
            own, other = (k, i) if face else (i, k)
            mine, its = outside[face], outside[1 - face]
            straddles = mine[own][other] * (1 - mine[own - 3][other])
            straddles *= its[other - 3][own] * (1 - its[other][own])
            enters[face][i, k] = self._pattern.constant(straddles * self._crosses[k % 2][1 - i % 2])

        def crossing(face: int, i: int, k: int) -> tuple[sp.Expr, _Touch]:
            alike = [(a, b) for a, b in edges if a % 2 == i % 2 and b % 2 == k % 2]
            unused = sp.Mul(*(1 - each[edge] for each in enters for edge in alike))
            sense = _FORWARD[k] * _OUTWARD[i] * (-1 if face else 1)
            return enters[face][i, k], self._crossing(
                i, k, sense, self._pattern.constant(1 - unused)
            )

        for face, own in product((1, 0), range(4)):
            is_inside = self._pattern.constant(sp.Mul(*(1 - x for x in outside[face][own])))
            corner = self._upper_corner(own) if face else self._lower_corner(own)
            pairs = [(other, own) if face else (own, other) for other in range(4)]
            yield [(is_inside, corner), *(crossing(face, i, k) for i, k in pairs)]

    def _corner(self, face: int, k: int) -> Vector:
        return tuple(x * half for x, half in zip(_CORNERS[k], self._halves[face], strict=True))

    def _outside(self) -> list[list[Vector]]:
        """By face, corner, and edge of the other face: 1 if the corner lies beyond that edge."""
        centre = self._centre[:Z]
        u, v = (
            tuple(map(nested_product, crosses, axis))
            for crosses, axis in zip(self._crosses, self._axes, strict=True)
        )

        def area(a: Vector, b: Vector) -> sp.Expr:
            return nested_cross((*a, ZERO), (*b, ZERO))[Z]

        def beyond(place: Vector, halves: Vector, scale: sp.Expr) -> Vector:
            terms = ((_OUTWARD[i], -halves[1 - i % 2], place[1 - i % 2]) for i in range(4))
            tests = (nested_dot((sp.S(sense), half), (x, scale)) for sense, half, x in terms)
            return tuple(self._pattern.pick(test, 1, 0) for test in tests)

        lower, upper = [], []
        for k in range(4):
            corner = self._corner(0, k)
            place = (area(corner, v), area(u, corner)), (area(centre, v), area(u, centre))
            lower.append(beyond(nested_difference(*place), self._halves[1], area(u, v)))
            weights = (ONE, *self._corner(1, k))
            shadow = tuple(nested_dot(weights, parts) for parts in zip(centre, u, v, strict=True))
            upper.append(beyond(shadow, self._halves[0], ONE))
        return [lower, upper]

    def _upper_corner(self, k: int) -> _Touch:
        weights = (ONE, *self._corner(1, k))
        *place, height = (
            list(zip(weights, parts, strict=True))
            for parts in zip(self._centre, *self._axes, strict=True)
        )
        directions = [[[(x, ONE)] for x in unit(axis)] for axis in range(3)]
        return _Touch([[], [], height], place, directions)

    def _lower_corner(self, i: int) -> _Touch:
        corner = self._corner(0, i)
        offset = [
            [(ONE, x), (-own, ONE)] for x, own in zip(self._centre, (*corner, ZERO), strict=True)
        ]
        directions = [[[(ONE, x)] for x in axis] for axis in (*self._axes, self._normal)]
        return _Touch(offset, [[(x, ONE)] for x in corner], directions)

    def _crossing(self, i: int, k: int, sense: int, used: sp.Expr) -> _Touch:
        """Of the lower edge i with the upper edge k, whose axis goes across it in this sense.

        `used` is 1 if any contact is on two edges like these. Otherwise they may be parallel, and
        so nothing is divided by their angle.
        """
        along, across = i % 2, 1 - i % 2
        edge, aside = self._axes[k % 2], self._axes[1 - k % 2]
        line, offset = (
            _OUTWARD[i] * self._halves[0][across],
            _OUTWARD[k] * self._halves[1][1 - k % 2],
        )
        run, rise = nested_sum(nested_product(used, edge[across]), 1 - used), edge[Z]
        scale = sp.Pow(nested_dot((run, rise), (run, rise)), -sp.S.Half, evaluate=False)
        normal = list(ORIGIN)
        normal[across], normal[Z] = nested_product(-ONE, rise, scale), nested_product(run, scale)
        # Its parts are small where the edges are all but parallel, and so hide the normal's error.
        apart = [[(ONE, x), (offset, y)] for x, y in zip(self._centre, aside, strict=True)]
        apart[along], apart[across] = [], [*apart[across], (-line, ONE)]
        skew = nested_product(edge[along], sp.Pow(run, -1, evaluate=False))
        start, shift = (
            nested_sum(x[along], nested_product(-ONE, x[across], skew))
            for x in (self._centre, aside)
        )
        place = {along: [(ONE, start), (offset, shift), (line, skew)], across: [(line, ONE)]}
        directions: list[list[Terms]] = [[[], [], []] for _ in range(3)]
        directions[along][along] = [(ONE, ONE)]
        directions[across][across] = directions[Z][Z] = [(sense * ONE, normal[Z])]
        directions[across][Z] = [(-sense * ONE, normal[across])]
        directions[Z][across] = [(sense * ONE, normal[across])]
        return _Touch(apart, [place[0], place[1]], directions)


def _blended(
    pattern: Pattern, options: list[tuple[sp.Expr, _Touch]], velocity_at: Callable[[Vector], Vector]
) -> ContactPoint:
    """The one of `options` that holds. Their constants are summed first, which costs no series."""

    def blend(each: Iterable[Terms]) -> sp.Expr:
        weights: dict[sp.Expr, sp.Expr] = defaultdict(lambda: ZERO)
        for is_so, terms in zip(conditions, each, strict=True):
            for weight, value in terms:
                weights[value] += is_so * weight
        return nested_dot(map(pattern.constant, weights.values()), weights)

    def vector(each: Iterable[Sequence[Terms]]) -> Vector:
        return tuple(map(blend, zip(*each, strict=True)))

    conditions, touches = zip(*options, strict=True)
    velocity = velocity_at(vector(touch.place for touch in touches))
    rows = [vector(touch.directions[k] for touch in touches) for k in range(3)]
    *slip, rate = (nested_dot(row, velocity) for row in rows)
    offset = vector(touch.offset for touch in touches)
    return ContactPoint(nested_dot(rows[Z], offset), tuple(slip), rate=rate)
