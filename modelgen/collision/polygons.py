"""The patterns of a convex polygon against a particle, a disc or another polygon.

Two convex colliders are apart if one lies wholly beyond a side of the other (the separating axis
theorem). The side of greatest separation is the reference, and decides what touches what.
"""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from modelgen.collision.colliders import Collider
from modelgen.collision.patterns import ContactPoint, Pattern
from modelgen.collision.ties import are_near, clearance_of, flush_of, gliding_of
from modelgen.mechanics.geometry import Vector, add, dot, scaled, subtract

_NONE: Vector = (sp.S.Zero, sp.S.Zero)


class _Side(NamedTuple):
    """In its polygon's own axes. It runs anticlockwise, and its normal points outwards."""

    start: Vector
    end: Vector
    normal: Vector


class _Pairing(NamedTuple):
    """A corner against a side: a point of each collider, and a normal of the one with the side."""

    first_point: Vector
    second_point: Vector
    first_normal: Vector
    second_normal: Vector


class _View:
    """One collider as seen from another, whose sides it may touch."""

    def __init__(self, pattern: Pattern, collider: Collider, seer: Collider) -> None:
        self._pattern, self._collider = pattern, collider
        back = (seer.axes[0], -seer.axes[1])
        self.centre = _turned(back, subtract(collider.position, seer.position))
        self.spin = collider.spin[0] - seer.spin[0]
        carried = scaled(seer.spin[0], _left(self.centre))
        self.velocity = subtract(_turned(back, subtract(collider.velocity, seer.velocity)), carried)
        self._axes = _turned(back, collider.axes or (sp.S.One, sp.S.Zero))

    def turned(self, vector: Vector) -> Vector:
        return _turned(self._axes, vector)

    def place(self, point: Vector) -> Vector:
        return add(self.centre, self.turned(point))

    def speed(self, point: Vector) -> Vector:
        return add(self.velocity, scaled(self.spin, _left(self.turned(point))))

    def height(self, point: Vector, base: Vector, normal: Vector) -> sp.Expr:
        return dot(normal, subtract(self.place(point), base))

    def deepest(self, normal: Vector) -> Vector:
        """The collider's corner that lies furthest against a normal of the seer."""
        collider, pick = self._collider, self._pattern.pick
        own = _turned((self._axes[0], -self._axes[1]), normal)
        if collider.kind.name == "rectangle":
            return tuple(pick(x, -h, h) for x, h in zip(own, collider.sizes[1:], strict=True))
        corners = [side.start for side in _sides(collider)] or [_NONE]
        deepest: Vector = self._pattern.greatest([(-dot(own, c), c) for c in corners])
        return deepest


def point_on_polygon(pattern: Pattern, point: Collider, polygon: Collider) -> None:
    view = _View(pattern, point, polygon)
    flush = flush_of(polygon.reach + point.reach)
    gliding = _gliding(pattern, view, point)
    side = pattern.greatest(_separations(pattern, view, polygon, flush, gliding))
    slip = -dot(_left(side.normal), view.velocity)
    pattern.points = [ContactPoint(view.height(_NONE, side.start, side.normal), (slip,))]
    pattern.when = are_near(point, polygon)


def disc_on_polygon(pattern: Pattern, disc: Collider, polygon: Collider) -> None:
    """The polygon's nearest point is on the side of greatest separation, or at an end of it."""
    view, radius = _View(pattern, disc, polygon), disc.reach
    side = pattern.greatest([(view.height(_NONE, s.start, s.normal), s) for s in _sides(polygon)])
    before, beyond = (view.height(_NONE, end, _left(side.normal)) for end in side[:2])
    nearest = pattern.pick(beyond, (side.end, _NONE, 1), (side.start, side.normal, 0))
    base, flat, is_corner = pattern.pick(-before, (side.start, _NONE, 1), nearest)
    offset = subtract(view.centre, base)
    gap = dot(flat, offset) + is_corner * (dot(offset, offset) + radius**2) / (2 * radius) - radius
    normal = add(flat, scaled(is_corner / radius, offset))
    pattern.points = [ContactPoint(gap, (radius * view.spin - dot(_left(normal), view.velocity),))]
    pattern.when = are_near(disc, polygon)


def polygon_on_polygon(pattern: Pattern, first: Collider, second: Collider) -> None:
    """Two contacts, one at each end of the stretch where the polygons' facing sides overlap."""
    ahead, behind = _View(pattern, second, first), _View(pattern, first, second)
    flush, pick = flush_of(first.reach + second.reach), pattern.pick
    gliding = _gliding(pattern, ahead, second)
    own = _separations(pattern, ahead, first, flush, gliding)
    other = _separations(pattern, behind, second, flush, gliding)
    first_leads, *normals = pattern.greatest(
        [(score, (1, side.normal, _NONE)) for score, side in own]
        + [(score, (0, _NONE, side.normal)) for score, side in other]
    )
    to_second = subtract(normals[0], ahead.turned(normals[1]))
    to_first = subtract(normals[1], behind.turned(normals[0]))
    a = pattern.greatest([(dot(side.normal, to_second), side) for side in _sides(first)])
    b = pattern.greatest([(dot(side.normal, to_first), side) for side in _sides(second)])

    def on_a(corner: Vector) -> _Pairing:
        return _Pairing(a.start, corner, a.normal, _NONE)

    def on_b(corner: Vector) -> _Pairing:
        return _Pairing(corner, b.start, _NONE, b.normal)

    # A corner this little past the end of the reference side still touches that side. So corners
    # that meet exactly take the reference's normal, and are not left to rounding.
    margin = sp.sqrt(flush * first.reach * second.reach / (first.reach + second.reach))
    leads = first_leads - sp.S.Half
    # Where only two corners meet, either side may be the reference. So they stand a little clear,
    # and take no force or impulse before their motion has shown which side they glide along.
    points, clearance, clear = [], sp.S.Zero, clearance_of(pattern, first, second, flush)
    for sign in (1, -1):
        (a_near, a_far), (b_far, b_near) = a[:2][::sign], b[:2][::sign]
        inwards = scaled(sign, _left(to_second))
        a0, a1 = (dot(inwards, corner) for corner in (a_near, a_far))
        b0, b1 = (dot(inwards, ahead.place(corner)) for corner in (b_near, b_far))
        # The reference's corner falls short of the other side, within it, or past it.
        past_near, before_far, short, within, past = pick(
            leads,
            (a0 - b0, b1 - a0, on_a(b_near), on_b(a_near), on_a(b_far)),
            (b0 - a0, a1 - b0, on_b(a_near), on_a(b_near), on_b(a_far)),
        )
        p, q, n, m = pick(past_near - margin, pick(before_far - margin, within, past), short)
        slip = -dot(_left(n), ahead.speed(q)) - dot(_left(m), behind.speed(p))
        points.append((ahead.height(q, p, n) + behind.height(p, q, m), slip))
        clearance = pick(before_far - flush / 4, clearance, clear)
    pattern.points = [ContactPoint(gap + clearance, (slip,)) for gap, slip in points]
    pattern.when = are_near(first, second)


def _separations(
    pattern: Pattern, view: _View, polygon: Collider, flush: sp.Expr, gliding: sp.Expr
) -> list[tuple[sp.Expr, _Side]]:
    """How far the collider in view lies beyond each side.

    A side that it is closing on counts for `flush` less. So where corners meet exactly, as when a
    block slides over a seam, the side that it glides along wins over the one that it would strike.
    """
    scored = []
    for side in _sides(polygon):
        corner = view.deepest(side.normal)
        closing = -dot(side.normal, view.speed(corner)) - gliding
        handicap = pattern.pick(closing, flush, 0)
        scored.append((view.height(corner, side.start, side.normal) - handicap, side))
    return scored


def _gliding(pattern: Pattern, view: _View, seen: Collider) -> sp.Expr:
    return gliding_of(pattern, (*view.velocity, seen.reach * view.spin))


def _sides(collider: Collider) -> list[_Side]:
    numbers = collider.sizes[1:]
    if collider.kind.name == "rectangle":
        x, y = numbers
        numbers = sp.Tuple(-x, -y, x, -y, x, y, -x, y, 0, -1, 1, 0, 0, 1, -1, 0).args
    pairs = list(zip(numbers[::2], numbers[1::2], strict=True))
    count = len(pairs) // 2
    return [_Side(pairs[k], pairs[(k + 1) % count], pairs[count + k]) for k in range(count)]


def _turned(axes: Vector, vector: Vector) -> Vector:
    cosine, sine = axes
    return dot((cosine, -sine), vector), dot((sine, cosine), vector)


def _left(vector: Vector) -> Vector:
    """Turned anticlockwise by a right angle."""
    return -vector[1], vector[0]
