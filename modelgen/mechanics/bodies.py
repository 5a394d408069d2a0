"""Rigid bodies and particles."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.appearance import as_color, as_label
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import ORIGIN, Vector, as_components, in_space, is_zero, sample
from modelgen.mechanics.inertia import uniform
from modelgen.mechanics.shapes import Shape, assumed_of, measures
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.expressions import (
    as_expression,
    components,
    entries,
    is_variable,
    subexpressions,
)
from modelgen.typing import Color, Key, Scalar, Scalars

_SYMMETRY_TOLERANCE = 1e-6  # of the largest entry


@dataclass(eq=False)
class Standing:
    """Where a body is, and the gravity that `lagrangian_of` last gave it."""

    position: tuple[sp.Expr, ...] = ()
    gravity: tuple[sp.Expr, ...] | None = None


class Body:
    """A rigid body that moves with a frame.

    A massless body with a shape serves as a container or an obstacle.

    Args:
        frame: The frame that it is fixed to.
        mass: Its mass.
        inertia: About the centre of mass, in the frame's axes. Give a scalar (about z), three
            moments, or a symmetric 3x3 matrix. A body that tilts needs more than the scalar.
            "uniform" is that of its shape filled evenly, a flat one as a thin plate. The shape's
            centroid is then the centre of mass.
        shape: A `Rectangle`, `Circle`, `Polygon`, `Box` or `Sphere`, for contacts and drawing. It
            is placed by the frame's origin, and a flat one lies in the frame's x-y plane.
        com: The centre of mass in the frame, by default its origin. It may not be given with
            "uniform".
        name: Names its contacts. The default is the frame's name, numbered if another body has it,
            as in `ball_2`. Running a notebook's cell again keeps the name.
        color: Any Matplotlib colour. By default bodies take six colours in turn, and a massless
            body that no state moves is grey.
        label: Text or a symbol, drawn beside it.
    """

    part_of: object = None  # for a robot's solid, that robot, whose links have the mass

    def __init__(
        self,
        frame: Frame,
        mass: Scalar = 0,
        inertia: Scalars | Literal["uniform"] = 0,
        *,
        shape: Shape | None = None,
        com: Scalars | None = None,
        name: str | None = None,
        color: Color = None,
        label: Key | None = None,
    ) -> None:
        if not isinstance(frame, Frame):
            raise ModelError(
                f"A Body needs a Frame first, not {type(frame).__name__}. "
                'Make one with world.child("name", x=..., y=..., angle=...).'
            )
        what = f"body {name or frame.name!r}"
        if shape is not None and not isinstance(shape, Shape):
            raise ModelError(
                f"The shape of {what} must be an mg.Rectangle, mg.Circle, mg.Polygon, mg.Box or "
                f"mg.Sphere, not {type(shape).__name__}."
            )
        self.frame = frame
        self.mass = _amount(mass, f"The mass of {what}")
        self.shape = shape
        if isinstance(inertia, str):
            self.com, self.inertia = uniform(_filled(shape, inertia, com, what), self.mass)
            self.has_scalar_inertia = False
        else:
            self.inertia = _inertia(inertia, f"The inertia of {what}")
            self.has_scalar_inertia = len(entries(inertia)) == 1 and not is_zero(self.inertia[2, 2])
            self.com = ORIGIN if com is None else in_space(as_components(com, f"com of {what}"))
        self.name = frame.name_for(self._likeness()) if name is None else str(name)
        self.standing = Standing()
        self.color, self.label = as_color(color), as_label(label)

    def __repr__(self) -> str:
        return f"<Body {self.name!r}>"

    @cached_property
    def assumed(self) -> tuple[Assumption, ...]:
        """What its contacts assume of its shape and its frame."""
        return (*assumed_of(self.shape, self.name), *self.frame.assumed)

    def _likeness(self) -> object:
        """The same for a body that is made again, as when a notebook's cell is run twice."""
        shape = self.shape
        return object() if shape is None else (self.com, type(shape), measures(shape))

    @property
    def position(self) -> Vector:
        """The centre of mass in the root frame."""
        return self.frame.pose(self.com)


class Particle:
    """A point mass. A scene draws it as a dot of fixed size.

    Args:
        position: (x, y) or (x, y, z) in the root frame, as expressions in the coordinates and time.
            A complex expression does too, and a `Frame` stands for its origin.
        mass: Its mass.
        name: Names its contacts. The default is made from its position.
        color: Any Matplotlib colour.
        label: Text or a symbol, drawn beside it.
    """

    assumed: tuple[Assumption, ...] = ()

    def __init__(
        self,
        position: Scalars | Frame,
        mass: Scalar = 0,
        *,
        name: str | None = None,
        color: Color = None,
        label: Key | None = None,
    ) -> None:
        if isinstance(position, Frame):
            position = position.pose.origin
        elif isinstance(position, (sp.Expr, complex)) and len(entries(position)) == 1:
            position = components(position, "The position of a Particle")
        self.position = as_components(position, "the position of a Particle")
        self.mass = _amount(mass, "The mass of a Particle")
        self._name = name
        self.standing = Standing(in_space(self.position))
        self.color, self.label = as_color(color), as_label(label)

    def __repr__(self) -> str:
        return f"<Particle {self.name!r}>"

    @property
    def name(self) -> str:
        """As given, or else made from the position, so that particles' contacts differ in name."""
        if self._name is not None:
            return str(self._name)
        if all(is_variable(entry) or entry.is_Integer for entry in self.position):
            return "particle" + "".join(f"_{as_label(entry)}" for entry in self.position)
        return f"particle_{_checksum(self.position):08x}"


Bodies: TypeAlias = "Body | Particle | Iterable[Body | Particle]"
Point: TypeAlias = "Scalars | Particle | Body | Frame"


def as_point(value: Point, what: str) -> Vector:
    """(x, y, z) in the root: from coordinates, a complex expression, a particle, body or frame."""
    if isinstance(value, (Body, Particle)):
        return in_space(value.position)
    if isinstance(value, Frame):
        return value.pose.origin
    given = [as_expression(entry, what, may_be_complex=True) for entry in entries(value)]
    found = components(given, what)
    # The 1 of homogeneous coordinates is dropped.
    is_vector = len(found) == len(given) and (len(found) in (2, 3) or found[3:] in ([1], [1.0]))
    if len(given) != 1 and not is_vector:
        raise ModelError(
            f"{what} is not a point. Give (x, y), (x, y, z), a complex expression, a Particle, a "
            "Body or a Frame."
        )
    return (*found, *ORIGIN)[:3]


def _amount(value: Any, what: str) -> sp.Expr:
    amount = as_expression(value, what)
    if amount.is_number and not amount.is_nonnegative:
        raise ModelError(f"{what} is {amount}. Give zero or more.")
    return amount


def _filled(shape: Shape | None, inertia: str, com: Any, what: str) -> Shape:
    """The shape that a body's inertia is to come from."""
    if inertia != "uniform":
        raise ModelError(
            f'The inertia of {what} is the text {inertia!r:.40}. Give "uniform", a scalar (about '
            "z), three moments, or 3x3."
        )
    if shape is None:
        raise ModelError(
            f'The inertia of {what} is "uniform", but it has no shape to fill. Give it shape=, or '
            "the inertia's value."
        )
    if com is not None:
        raise ModelError(
            f'The inertia of {what} is "uniform", so its centre of mass is its shape\'s centroid. '
            "Drop com=, or give the inertia's value."
        )
    return shape


def _inertia(value: Any, what: str) -> sp.ImmutableMatrix:
    cells = entries(value)
    if len(cells) in (1, 3):
        moments = [_amount(cell, what) for cell in [0, 0, *cells][-3:]]
        return sp.ImmutableMatrix(sp.diag(*moments))
    if len(cells) != 9:
        raise ModelError(
            f"{what} has {len(cells)} entries. Give a scalar (about z), three moments, or 3x3."
        )
    checked = [(as_expression if k % 4 else _amount)(cell, what) for k, cell in enumerate(cells)]
    numbers = sample(checked, seed=0)
    if numbers is not None:
        J = numbers.reshape(3, 3)
        if abs(J - J.T).max() > _SYMMETRY_TOLERANCE * abs(J).max():
            raise ModelError(f"{what} is not symmetric. Give each product of inertia twice.")
    return sp.ImmutableMatrix(3, 3, checked)


def _checksum(values: Vector) -> int:
    """Unlike `hash`, this is the same in every process."""
    sums: dict[sp.Basic, int] = {}
    for node in subexpressions(*values):
        is_leaf = is_variable(node) or not node.args
        text = str(node) if is_leaf else f"{type(node).__name__}{[sums[a] for a in node.args]}"
        sums[node] = zlib.crc32(text.encode())
    return zlib.crc32(str([sums[value] for value in values]).encode())
