"""A model's scene as plain shapes, whose numbers are compiled like outputs.

A shape is JSON: a `kind`, and fields that hold a number or a list of points. A number is
`[scale, row]`: `scale` times that row of the run's scene values, or `scale` alone if the row is
null. So constants cost nothing at run time, and a square's corners share one row. Points in the
x-y plane have no z. docs/file-format.md lists the keys.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import sympy as sp

from modelgen.errors import ModelError
from modelgen.importers.robot import Robot
from modelgen.mechanics.appearance import as_color, as_label
from modelgen.mechanics.bodies import Body, Particle, Point, as_point
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.geometry import Vector, add, is_zero
from modelgen.mechanics.loads import Force, Load
from modelgen.mechanics.shapes import Circle, Polygon, Sphere
from modelgen.model.base import Model
from modelgen.model.forces import in_multipliers
from modelgen.symbolic.checks import quoted
from modelgen.symbolic.expressions import (
    as_expression,
    entries,
    name_of,
    subexpressions,
    undotted,
    variables_in,
)
from modelgen.typing import Color, Key, Scalar

_BODIES = ("polygon", "circle", "box", "sphere", "particle", "slider", "link")


class SceneItem:
    """Something drawn.

    A point is two or three coordinates, a complex expression, a Particle, a Body or a Frame.
    """

    is_round = False  # a box that stands for the cylinder along z within it

    color: str | None = None
    label: str | None = None
    up: str | None = None  # of a Ground

    def __init__(
        self,
        kind: str,
        color: Color = None,
        label: Key | None = None,
        **fields: sp.Expr | list[Vector],
    ) -> None:
        self.kind = kind
        self.color, self.label = as_color(color), as_label(label)
        self.fields: dict[str, Any] = fields


class Rod(SceneItem):
    """A straight link, drawn with a pin at each end. A fixed end stands on a hatched pivot.

    Args:
        a: One end, as coordinates, a complex expression, a `Particle`, a `Body` or a `Frame`.
        b: The other end.
        color: Any Matplotlib colour.
        label: Text or a symbol, drawn beside it.
    """

    def __init__(
        self, a: Point, b: Point, *, color: Color = None, label: Key | None = None
    ) -> None:
        ends = [as_point(end, "An end of a Rod") for end in (a, b)]
        super().__init__("rod", color, label, points=ends)


class Spring(SceneItem):
    """A coil, which is only drawn. A fixed end is drawn on a wall.

    Args:
        a: One end, as coordinates, a complex expression, a `Particle`, a `Body` or a `Frame`.
        b: The other end.
        color: Any Matplotlib colour.
        label: Text or a symbol, drawn beside it.
    """

    def __init__(
        self, a: Point, b: Point, *, color: Color = None, label: Key | None = None
    ) -> None:
        ends = [as_point(end, "An end of a Spring") for end in (a, b)]
        super().__init__("spring", color, label, points=ends)


class Arrow(SceneItem):
    """An arrow of a true length. A `Force` is scaled to the picture instead.

    Args:
        point: Its tail, as coordinates, a complex expression, a `Particle`, a `Body` or a `Frame`.
        vector: From its tail to its tip.
        color: Any Matplotlib colour.
        label: Text or a symbol, drawn beside it.
    """

    def __init__(
        self, point: Point, vector: Point, *, color: Color = None, label: Key | None = None
    ) -> None:
        tail = as_point(point, "An Arrow's point")
        tip = add(tail, as_point(vector, "An Arrow's vector"))
        super().__init__("arrow", color, label, points=[tail, tip])


class Angle(SceneItem):
    """An arc that marks an angle.

    It goes the short way round, so a pendulum's swings to either side. One in the x-y plane that
    passes a half turn during the run is drawn anticlockwise, or clockwise if it turns on that way.

    Args:
        vertex: Its centre, as coordinates, a complex expression, a `Particle`, a `Body` or a
            `Frame`.
        start: A point on the ray where it starts.
        end: A point on the ray where it ends.
        label: Text or a symbol. If this is the angle's own coordinate, that value decides the arc,
            so 260° is not drawn as −100°.
        color: Any Matplotlib colour.
    """

    def __init__(
        self,
        vertex: Point,
        start: Point,
        end: Point,
        *,
        label: Key | None = None,
        color: Color = None,
    ) -> None:
        given = {"vertex": vertex, "start": start, "end": end}
        points = [as_point(point, f"An Angle's {name}") for name, point in given.items()]
        super().__init__("angle", color, label, points=points)


class Slider(SceneItem):
    """A block on a straight guide, which is only drawn.

    Args:
        point: Where it is, as coordinates, a complex expression, a `Particle`, a `Body` or a
            `Frame`.
        angle: The guide's angle from the x axis, in radians.
        color: Any Matplotlib colour.
        label: Text or a symbol, drawn beside it.
    """

    def __init__(
        self, point: Point, angle: Scalar = 0, *, color: Color = None, label: Key | None = None
    ) -> None:
        points = [as_point(point, "A Slider's point")]
        angle = as_expression(angle, "A Slider's angle")
        super().__init__("slider", color, label, points=points, angle=angle)


class Ground(SceneItem):
    """An endless floor. It is only drawn, and `mg.on_ground` makes its contacts.

    In a 3-D view the first one is the floor, and takes shadows from straight above. Others are
    see-through. A scene with none gets a floor at height 0, or else beneath its lowest point.

    Args:
        height: Its height, or any point on it. `Ground((2, 0), pi / 2)` is a wall on the right.
        angle: Its tilt, in radians.
        up: The axis of the height, "x", "y" or "z". The default is z in a 3-D view of a scene in
            space, and otherwise y.
        color: Any Matplotlib colour.
        label: Text or a symbol, drawn beside it.
    """

    def __init__(
        self,
        height: Point = 0,
        angle: Scalar = 0,
        *,
        up: str | None = None,
        color: Color = None,
        label: Key | None = None,
    ) -> None:
        if up not in (None, "x", "y", "z"):
            raise ModelError(f'The Ground\'s up must be "x", "y" or "z", not {up!r}.')
        through = (0, height) if len(entries(height)) == 1 else height
        point = as_point(through, "The Ground's height")
        # A pair is a distance and a height, whichever axis is up.
        points = [point[:2] if len(entries(through)) == 2 else point]
        angle = as_expression(angle, "The Ground's angle")
        super().__init__("ground", color, label, points=points, angle=angle)
        self.up = up


class Trace(SceneItem):
    """The path of a point. A still shows it from the start, and a film for the last 10 s of play.

    Args:
        point: Coordinates, a complex expression, a `Particle`, a `Body` or a `Frame`.
        color: Any Matplotlib colour. The default is that of the body that the point is on.
        label: Text or a symbol, drawn beside it.
    """

    def __init__(self, point: Point, *, color: Color = None, label: Key | None = None) -> None:
        super().__init__("trace", color, label, points=[as_point(point, "A Trace's point")])


def flatten_scene(model: Model) -> tuple[list[dict[str, Any]], list[sp.Expr]]:
    """The shapes as JSON, and the expressions that they refer to by index."""
    rows: dict[sp.Expr, int] = {}
    variables = cache(variables_in)

    def encode(value: Any) -> list[Any]:
        if isinstance(value, (list, tuple)):
            return [encode(entry) for entry in value]
        if not variables(value):
            return [_constant(value), None]
        scale, rest = value.as_coeff_Mul()
        return [_constant(scale), rows.setdefault(rest, len(rows))]

    steady = {*model.params, *model.derived} - {*model.reset_params.values()}

    def movers(points: Iterable[Vector]) -> set[sp.Expr]:
        return set().union(*(variables(x) for point in points for x in point)) - steady

    found = list(_items(model.scene))
    moved_by = [movers(item.fields.get("pose") or item.fields["points"]) for item, _ in found]
    coordinates, shapes = set(model.q or model.states), []
    for index, (item, body) in enumerate(found):
        looks = {
            "color": item.color,
            "label": item.label,
            "up": item.up,
            "round": item.is_round,
            "fixed": _pivots(item, movers),
            "obstacle": _is_massless(body) and moved_by[index] <= {model.time},
            "like": _owner(index, found, moved_by),
            "coordinates": item.kind in _BODIES and _roles(item, moved_by[index] & coordinates),
        }
        # Keys that say nothing are left out. The index 0 does say something.
        shapes.append(
            {"kind": item.kind}
            | {name: encode(_flattened(item, value)) for name, value in item.fields.items()}
            | {key: value for key, value in looks.items() if value or type(value) is int}
        )
    _check_variables(model, rows)
    return shapes, list(rows)


def _items(scene: Iterable[Any]) -> Iterator[tuple[SceneItem, Body | None]]:
    for item in scene:
        if isinstance(item, SceneItem):
            yield item, None
        elif isinstance(item, Body) and item.shape is not None:
            yield _body(item), item
        elif isinstance(item, (Body, Particle)):
            points = [as_point(item, "A Particle")]
            yield SceneItem("particle", item.color, item.label, points=points), None
        elif isinstance(item, Frame):
            yield SceneItem("frame", None, item.name, pose=_pose(item, 3)), None
        elif isinstance(item, Load):
            kind, looks = "force" if isinstance(item, Force) else "torque", (item.color, item.label)
            yield SceneItem(kind, *looks, points=[item.point], vector=list(item.vector)), None
        elif isinstance(item, (list, tuple)):
            yield from _items(item)
        elif isinstance(item, Robot):
            yield from _links(item)
        else:
            raise ModelError(
                f"The scene holds an item of type {type(item).__name__}, which cannot be drawn. "
                "Use a Body, Particle, Frame, Robot, Rod, Spring, Slider, Arrow, Force, Torque, "
                "Angle, Ground or Trace."
            )


def _pose(frame: Frame, axes: int) -> list[Vector]:
    """A frame's origin, and its first axes."""
    transform = frame.transform()
    return [tuple(transform[:3, column]) for column in (3, *range(axes))]


def _body(body: Body) -> SceneItem:
    shape, looks = body.shape, (body.color, body.label)
    if isinstance(shape, Circle):
        return SceneItem("circle", *looks, pose=_pose(body.frame, 2), radius=shape.radius)
    if isinstance(shape, Polygon):
        return SceneItem("polygon", *looks, pose=_pose(body.frame, 2), points=[*shape.vertices])
    if isinstance(shape, Sphere):
        return SceneItem("sphere", *looks, pose=_pose(body.frame, 3), radius=shape.radius)
    assert shape is not None
    return SceneItem("box", *looks, pose=_pose(body.frame, 3), sizes=list(shape.sizes))


def _links(robot: Robot) -> Iterator[tuple[SceneItem, Body | None]]:
    """Each link's collision shapes. With none, bars from its joint to its children's, or from a
    last link's past its centre. Nothing joins a link that floats."""
    children: dict[Frame, list[Frame]] = {frame: [] for frame in robot.frames.values()}
    for name, frame in robot.frames.items():
        parent = next((f for f in frame.lineage() if f is not frame and f in children), None)
        if parent is not None and name not in robot.loose_links:
            children[parent].append(frame)
    for name, frame in robot.frames.items():
        body, ends = robot.bodies[name], [child.pose.origin for child in children[frame]]
        for kind, solid in robot.shapes[name]:
            item = _body(solid)
            item.is_round = kind == "cylinder"
            yield item, solid
        if robot.shapes[name] or (robot.loose_links and not ends and frame.parent is None):
            continue
        if not ends:
            ends = [frame.pose(tuple(2 * x for x in body.com))]
        yield SceneItem("link", body.color, body.label, points=[frame.pose.origin, *ends]), None


def _flattened(item: SceneItem, value: Any) -> Any:
    """Points without their z, if all are in the x-y plane."""
    if item.kind == "ground" or not (isinstance(value, list) and isinstance(value[0], tuple)):
        return value
    kept = value[:3] if item.kind == "frame" else value  # a planar frame's z axis is not drawn
    planar = is_zero(*(z for point in kept for z in point[2:]))
    return [point[:2] for point in kept] if planar else value


def _pivots(item: SceneItem, movers: Callable[[Iterable[Vector]], set[sp.Expr]]) -> list[int]:
    """Which points stay put while the item turns or stretches about them."""
    if item.kind in ("rod", "spring"):
        return [index for index, end in enumerate(item.fields["points"]) if not movers([end])]
    pose = item.fields["pose"] if item.kind in ("polygon", "circle") else []
    return [0] if not movers(pose[:1]) and movers(pose[1:]) else []


def _roles(body: SceneItem, coordinates: set[sp.Expr]) -> dict[str, str]:
    """For each coordinate that moves a body: "length" or "angle" if it is plainly one, else ""."""
    origin, *axes = body.fields.get("pose") or body.fields["points"]
    roles = dict.fromkeys(coordinates, "")
    for node in subexpressions(*origin, *(x for axis in axes for x in axis)):
        if isinstance(node, (sp.sin, sp.cos)):
            roles |= dict.fromkeys(_plain_terms(node.args[0]) & coordinates, "angle")
    for position in origin:
        roles |= dict.fromkeys(_plain_terms(position) & coordinates, "length")
    return dict(sorted((name_of(coordinate), role) for coordinate, role in roles.items()))


def _plain_terms(total: sp.Expr) -> set[sp.Expr]:
    """What a sum adds up, without signs, sines and cosines: `x` and `r` in `x - r cos(theta)`."""
    found: set[sp.Expr] = set()
    for term in sp.Add.make_args(total):
        rest = [x for x in sp.Mul.make_args(term) if x != -1 and type(x) not in (sp.sin, sp.cos)]
        found.update(rest if len(rest) == 1 else ())
    return found


def _is_massless(body: Body | None) -> bool:
    return body is not None and is_zero(body.mass, *body.inertia)


def _owner(
    index: int, found: list[tuple[SceneItem, Body | None]], moved_by: list[set[sp.Expr]]
) -> int | None:
    """The body whose colour a trace or a massless part takes: the first that moves as it does."""
    (item, body), own = found[index], moved_by[index]
    if not own or not (item.kind == "trace" or _is_massless(body)):
        return None
    owners = [
        other
        for other, (candidate, its_body) in enumerate(found)
        if candidate.kind in _BODIES
        and own <= moved_by[other]
        and (body is None or (its_body is not None and own == moved_by[other]))
        and (body is None or other < index or not _is_massless(its_body))
    ]

    def rank(other: int) -> tuple[bool, int]:
        fields = found[other][0].fields
        on_it = item.fields.get("points", [()])[0] == (fields.get("pose") or fields["points"])[0]
        return not on_it, len(moved_by[other])

    return min(owners, key=rank, default=None)


def _constant(value: sp.Expr) -> float:
    if not (value.is_number and value.is_real):
        raise ModelError(f"The scene holds {value}. Give it a finite real number.")
    return float(value)


def _check_variables(model: Model, expressions: Iterable[sp.Expr]) -> None:
    used = {undotted(v) for v in variables_in(*expressions)}
    known = {model.time, *model.states, *model.params, *model.derived, *model.specified}
    if strangers := used - known - set(in_multipliers(model, used)):
        raise ModelError(
            "The scene uses what is not a parameter, a state or time: "
            f"{quoted(sorted(map(name_of, strangers)))}. Add each to params."
        )
