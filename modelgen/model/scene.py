"""A model's drawing, as plain shapes whose numbers are compiled like outputs.

A shape is JSON: a `kind`, and fields that hold a number or a list of points. A number is
`[scale, row]`: `scale` times that row of the run's scene values, or `scale` alone if the row is
null. So constants cost nothing at run time, and a square's corners share one row.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.base import Model
from modelgen.model.bodies import Body, Particle
from modelgen.model.checks import quoted
from modelgen.model.expressions import as_expression, components, entries, name_of, variables_in
from modelgen.model.frames import Frame
from modelgen.model.shapes import Circle

Point = tuple[sp.Expr, sp.Expr]


class SceneItem:
    """Something drawn. A point is a pair, a complex expression, a Particle, a Body or a Frame."""

    def __init__(self, kind: str, **fields: sp.Expr | list[Point]) -> None:
        self.kind = kind
        self.fields = fields


class Rod(SceneItem):
    """A straight link between two points."""

    def __init__(self, a: Any, b: Any) -> None:
        super().__init__("rod", points=[_point(end, "An end of a Rod") for end in (a, b)])


class Spring(SceneItem):
    """A coil between two points."""

    def __init__(self, a: Any, b: Any) -> None:
        super().__init__("spring", points=[_point(end, "An end of a Spring") for end in (a, b)])


class Slider(SceneItem):
    """A block at a point, on a guide that runs at `angle` from the x axis."""

    def __init__(self, point: Any, angle: Any = 0) -> None:
        super().__init__(
            "slider",
            points=[_point(point, "A Slider's point")],
            angle=as_expression(angle, "A Slider's angle"),
        )


class Ground(SceneItem):
    """An endless floor through (0, height), turned by `angle`. A pair gives any point on it."""

    def __init__(self, height: Any = 0, angle: Any = 0) -> None:
        through = (0, height) if len(entries(height)) == 1 else height
        super().__init__(
            "ground",
            points=[_point(through, "The Ground's height")],
            angle=as_expression(angle, "The Ground's angle"),
        )


class Trace(SceneItem):
    """The path that a point has taken."""

    def __init__(self, point: Any) -> None:
        super().__init__("trace", points=[_point(point, "A Trace's point")])


def flatten_scene(model: Model) -> tuple[list[dict[str, Any]], list[sp.Expr]]:
    """The shapes as JSON, and the expressions that they refer to by index."""
    rows: dict[sp.Expr, int] = {}

    def encode(value: Any) -> list[Any]:
        if isinstance(value, (list, tuple)):
            return [encode(entry) for entry in value]
        if not variables_in(value):
            return [_constant(value), None]
        scale, rest = value.as_coeff_Mul()
        return [_constant(scale), rows.setdefault(rest, len(rows))]

    shapes = [
        {"kind": item.kind} | {name: encode(value) for name, value in item.fields.items()}
        for item in _items(model.scene)
    ]
    _check_variables(model, rows)
    return shapes, list(rows)


def _items(scene: Iterable[Any]) -> Iterator[SceneItem]:
    for item in scene:
        if isinstance(item, SceneItem):
            yield item
        elif isinstance(item, Body):
            yield _body(item)
        elif isinstance(item, Particle):
            yield SceneItem("particle", points=[_point(item, "A Particle")])
        elif isinstance(item, (list, tuple)):
            yield from _items(item)
        else:
            raise ModelError(
                f"The scene holds an item of type {type(item).__name__}, which cannot be drawn. "
                "Use a Body, Particle, Rod, Spring, Slider, Ground or Trace."
            )


def _body(body: Body) -> SceneItem:
    """A body's `pose` is its frame's origin and x and y axes, seen along the world's z."""
    if body.shape is None:
        return SceneItem("particle", points=[_point(body, "A Body")])
    transform = body.frame.transform()
    pose = [(transform[0, column], transform[1, column]) for column in (3, 0, 1)]
    if isinstance(body.shape, Circle):
        return SceneItem("circle", pose=pose, radius=as_expression(body.shape.radius, "A radius"))
    corners = [_point(vertex, "A vertex") for vertex in body.shape.vertices]
    return SceneItem("polygon", pose=pose, points=corners)


def _point(value: Any, what: str) -> Point:
    if isinstance(value, (Body, Particle)):
        value = value.position
    elif isinstance(value, Frame):
        value = value.point(0, 0)
    given = [as_expression(entry, what) for entry in entries(value)]
    found = components(given, what)
    if len(given) == 1:
        return found[0], found[1] if len(found) > 1 else sp.S.Zero
    # A z, and the 1 of homogeneous coordinates, do not show in the plane.
    if len(found) == len(given) and (len(found) in (2, 3) or found[3:] in ([1], [1.0])):
        return found[0], found[1]
    raise ModelError(
        f"{what} is not a point. Give (x, y), a complex expression, a Particle, a Body or a Frame."
    )


def _constant(value: sp.Expr) -> float:
    if not (value.is_number and value.is_real):
        raise ModelError(f"The scene holds {value}. Give it a finite real number.")
    return float(value)


def _check_variables(model: Model, expressions: Iterable[sp.Expr]) -> None:
    used = {v.expr if isinstance(v, sp.Derivative) else v for v in variables_in(*expressions)}
    if strangers := used - {model.time, *model.states, *model.params, *model.derived}:
        raise ModelError(
            "The scene uses what is not a parameter, a state or time: "
            f"{quoted(sorted(map(name_of, strangers)))}. Add each to params."
        )
