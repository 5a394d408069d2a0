"""The attitude of a free frame: a unit quaternion, whose speeds are the angular velocity."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.geometry import Rate, Rotation, Vector, cross, dot
from modelgen.symbolic.checks import quoted_variables
from modelgen.symbolic.expressions import t


class Attitude(Rotation):
    """`quaternion` is (w, x, y, z), and `omega` the angular velocity in the turned axes."""

    def __init__(self, name: str) -> None:
        self.name = name
        # The mark is how a model tells these coordinates from those that have rates of their own.
        self.quaternion = tuple(sp.Function(f"{name}_q{x}", attitude=name)(t) for x in "wxyz")
        self.omega: Vector = tuple(sp.Function(f"{name}_w{x}")(t) for x in "xyz")

    @cached_property
    def rows(self) -> tuple[Vector, ...]:  # type: ignore[override]
        w, x, y, z = self.quaternion
        return (
            (1 - 2 * (y**2 + z**2), 2 * (x * y - w * z), 2 * (x * z + w * y)),
            (2 * (x * y + w * z), 1 - 2 * (x**2 + z**2), 2 * (y * z - w * x)),
            (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x**2 + y**2)),
        )

    @cached_property
    def rates(self) -> Vector:
        """Of the quaternion: half its product with the angular velocity."""
        w, vector = self.quaternion[0], self.quaternion[1:]
        turned = zip(self.omega, cross(vector, self.omega), strict=True)
        return -dot(vector, self.omega) / 2, *((w * spin + across) / 2 for spin, across in turned)

    def spin(self, rate: Rate) -> Vector:
        return self.omega


def attitudes_in(q: Sequence[sp.Expr]) -> tuple[Attitude, ...]:
    """Those of the free frames whose coordinates are listed."""
    marks = [getattr(coordinate, "attitude", None) for coordinate in q]
    attitudes = tuple(Attitude(name) for name in dict.fromkeys(marks) if name)
    for attitude in attitudes:
        first = marks.index(attitude.name)
        if tuple(q[first : first + 4]) != attitude.quaternion:
            raise ModelError(
                f"q must list all of {quoted_variables(attitude.quaternion)}, in the order w, x, "
                f"y, z. Pass the `q` of frame {attitude.name!r} whole."
            )
    return attitudes


def speeds_and_rates(q: Sequence[sp.Expr], attitudes: Sequence[Attitude]) -> tuple[Vector, Vector]:
    """The speeds that follow these coordinates, and the rate of each coordinate in them."""
    turning: dict[sp.Expr, sp.Expr] = {}
    spins = {}
    for attitude in attitudes:
        turning.update(zip(attitude.quaternion, attitude.rates, strict=True))
        spins[attitude.quaternion[0]] = attitude.omega
    rates = {x: turning[x] if x in turning else sp.Derivative(x, x.args[0]) for x in q}
    speeds = [u for x in q for u in (spins.get(x, ()) if x in turning else [rates[x]])]
    return tuple(speeds), tuple(rates[x] for x in q)
