"""Vectors, rotations and poses in SymPy, kept in the form that is cheapest to compute."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.symbolic.expressions import as_expression, entries, evaluated
from modelgen.typing import Array

Vector = tuple[sp.Expr, ...]
Rate = Callable[[sp.Expr], sp.Expr]

ORIGIN: Vector = (sp.S.Zero,) * 3
AXES = ("x", "y", "z")
Z = 2


def as_components(value: Any, what: str) -> Vector:
    """Two or three expressions."""
    found = entries(value)
    if len(found) not in (2, 3):
        raise ModelError(f"{what} must be (x, y) or (x, y, z), but has {len(found)} entries.")
    return tuple(as_expression(entry, f"Each entry of {what}") for entry in found)


def in_space(vector: Vector) -> Vector:
    return (*vector, sp.S.Zero)[:3]


def unit(axis: int) -> Vector:
    return tuple(sp.S.One if index == axis else sp.S.Zero for index in range(3))


def is_zero(*values: sp.Expr) -> bool:
    """Whether all are zero as typed. SymPy's own test is slow on large expressions."""
    return all(value.is_Number and value.is_zero for value in values)


def add(a: Vector, b: Vector) -> Vector:
    return tuple(x + y for x, y in zip(a, b, strict=True))


def subtract(a: Vector, b: Vector) -> Vector:
    return tuple(x - y for x, y in zip(a, b, strict=True))


def scaled(factor: sp.Expr, vector: Vector) -> Vector:
    return tuple(factor * x for x in vector)


def dot(a: Iterable[sp.Expr], b: Iterable[sp.Expr]) -> sp.Expr:
    pairs = [(x, y) for x, y in zip(a, b, strict=True) if not (is_zero(x) or is_zero(y))]
    return sp.Add(*[y if x is sp.S.One else x * y for x, y in pairs])


def kept_sum(*terms: sp.Expr) -> sp.Expr:
    """A sum that keeps inner sums whole. SymPy would merge them, and then none could be shared."""
    kept = [term for term in terms if not is_zero(term)]
    return sp.Add(*kept, evaluate=not any(term.as_coeff_Mul()[1].is_Add for term in kept))


def kept_terms(weights: Vector, vector: Vector) -> list[sp.Expr]:
    """The terms of a dot product, with no number multiplied into a sum."""
    return [
        sp.Mul(weight, part, evaluate=weight is sp.S.One or not (weight.is_Number and part.is_Add))
        for weight, part in zip(weights, vector, strict=True)
        if not (is_zero(weight) or is_zero(part))
    ]


def nested_sum(*terms: sp.Expr) -> sp.Expr:
    """A sum that SymPy never evaluates, for expressions as deep as a tree of links."""
    kept = [term for term in terms if not is_zero(term)]
    return sp.Add(*kept) if all(x.is_Number for x in kept) else _unevaluated(sp.Add, *kept)


def nested_product(*factors: sp.Expr) -> sp.Expr:
    """Likewise a product. Only its numbers are multiplied."""
    number = sp.Mul(*[x for x in factors if x.is_Number])
    rest = [x for x in factors if not x.is_Number]
    if is_zero(number):
        return sp.S.Zero
    return _unevaluated(sp.Mul, *rest if number is sp.S.One else [number, *rest])


def nested_dot(a: Iterable[sp.Expr], b: Iterable[sp.Expr]) -> sp.Expr:
    return nested_sum(*map(nested_product, a, b))


def nested_difference(a: Vector, b: Vector) -> Vector:
    return tuple(nested_sum(x, nested_product(-sp.S.One, y)) for x, y in zip(a, b, strict=True))


def nested_cross(a: Vector, b: Vector) -> Vector:
    ahead, behind = (
        [nested_product(a[i - 2], b[i - 1]) for i in range(3)] for a, b in ((a, b), (b, a))
    )
    return nested_difference(tuple(ahead), tuple(behind))


@lru_cache(maxsize=1 << 17)
def _unevaluated(kind: Any, *operands: sp.Expr) -> sp.Expr:
    """The same object each time. SymPy takes exponential time to compare two copies of a tree's
    expressions, which its own small cache does when the tree is made again."""
    return kind._from_args(operands, is_commutative=True)


def cross(a: Vector, b: Vector) -> Vector:
    return tuple(dot((a[j], a[k]), (b[k], -b[j])) for j, k in ((1, 2), (2, 0), (0, 1)))


def sample(values: Sequence[sp.Expr], seed: int) -> Array | None:
    """The expressions with a positive number for each variable, or None if they are not real."""
    draw = random.Random(seed)
    drawn: dict[sp.Expr, float] = {}
    numbers = evaluated(values, lambda variable: drawn.setdefault(variable, draw.uniform(0.1, 1.4)))
    return numbers if np.isfinite(numbers).all() else None


class Rotation:
    """A rotation matrix. One about a coordinate axis keeps its angle, so that angles can add."""

    def __init__(self, rows: Iterable[Iterable[sp.Expr]]) -> None:
        self.rows = tuple(tuple(row) for row in rows)

    @staticmethod
    def of(rows: Iterable[Iterable[sp.Expr]]) -> Rotation:
        """From a matrix, as a `Turn` if it is typed as one."""
        general = Rotation(rows)
        for axis in range(3):
            cosine = general.rows[axis - 1][axis - 1]
            angle = cosine.args[0] if isinstance(cosine, sp.cos) else sp.S.Zero
            for turn in (Turn(axis, angle), Turn(axis, -angle)):
                if all(
                    is_zero(*subtract(a, b)) for a, b in zip(turn.rows, general.rows, strict=True)
                ):
                    return turn
        return general

    @property
    def is_identity(self) -> bool:
        return False

    @property
    def is_planar(self) -> bool:
        return is_zero(self.rows[0][Z], self.rows[1][Z])

    def __call__(self, vector: Vector) -> Vector:
        if is_zero(*vector):
            return ORIGIN
        return tuple(dot(row, vector) for row in self.rows)

    def __mul__(self, other: Rotation) -> Rotation:
        if other.is_identity:
            return self
        if self.is_identity:
            return other
        if isinstance(self, Turn) and isinstance(other, Turn) and self.axis == other.axis:
            return Turn(self.axis, self.angle + other.angle)
        return Rotation(other.undo(row) for row in self.rows)

    def undo(self, vector: Vector) -> Vector:
        """The inverse rotation of a vector."""
        return tuple(dot(column, vector) for column in zip(*self.rows, strict=True))

    def inverse(self) -> Rotation:
        return Rotation(zip(*self.rows, strict=True))

    def spin(self, rate: Rate) -> Vector:
        """The angular velocity in the rotated axes: the entries of the skew matrix RᵀṘ."""
        columns = list(zip(*self.rows, strict=True))
        return tuple(dot(columns[k], map(rate, columns[j])) for j, k in ((1, 2), (2, 0), (0, 1)))


class Turn(Rotation):
    """A rotation about the x, y or z axis, numbered 0 to 2."""

    def __init__(self, axis: int, angle: sp.Expr) -> None:
        self.axis, self.angle = axis, angle

    @cached_property
    def rows(self) -> tuple[Vector, ...]:  # type: ignore[override]
        j, k = (self.axis + 1) % 3, (self.axis + 2) % 3
        cosine, sine = sp.cos(self.angle), sp.sin(self.angle)
        rows = [list(ORIGIN) for _ in range(3)]
        rows[self.axis][self.axis] = sp.S.One
        rows[j][j], rows[j][k], rows[k][j], rows[k][k] = cosine, -sine, sine, cosine
        return tuple(tuple(row) for row in rows)

    @property
    def is_identity(self) -> bool:
        return is_zero(self.angle)

    def inverse(self) -> Rotation:
        return Turn(self.axis, -self.angle)

    def spin(self, rate: Rate) -> Vector:
        return tuple(rate(self.angle) if axis == self.axis else sp.S.Zero for axis in range(3))


@dataclass(frozen=True)
class Pose:
    """An element of SE(3): where a frame is, seen from another."""

    rotation: Rotation = Turn(Z, sp.S.Zero)
    origin: Vector = ORIGIN

    def __call__(self, point: Vector) -> Vector:
        return add(self.origin, self.rotation(point))

    def __mul__(self, other: Pose) -> Pose:
        return Pose(self.rotation * other.rotation, self(other.origin))

    def nested_times(self, other: Pose) -> Pose:
        """The same product, with this pose's entries kept whole."""
        rows, columns = self.rotation.rows, list(zip(*other.rotation.rows, strict=True))
        offsets = [nested_dot(row, other.origin) for row in rows]
        rotation = Rotation([nested_dot(row, column) for column in columns] for row in rows)
        return Pose(rotation, tuple(map(nested_sum, self.origin, offsets)))

    def seen_from(self, other: Pose) -> Pose:
        """`other⁻¹ self`, with the origins subtracted before they are rotated."""
        offset = subtract(self.origin, other.origin)
        return Pose(other.rotation.inverse() * self.rotation, other.rotation.undo(offset))

    def expressions(self) -> list[sp.Expr]:
        return [*self.origin, *entries(self.rotation.rows)]

    def matrix(self) -> sp.Matrix:
        rows = [[*row, offset] for row, offset in zip(self.rotation.rows, self.origin, strict=True)]
        return sp.Matrix([*rows, [0, 0, 0, 1]])
