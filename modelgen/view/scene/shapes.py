"""A scene's shapes, placed in the world at each instant. scene.js follows the same recipes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from modelgen.errors import ModelError
from modelgen.typing import Array
from modelgen.view.scene import markers
from modelgen.view.scene.markers import MARKERS

Scene = Sequence[Mapping[str, Any]]

# From back to front, in a flat picture.
KINDS: tuple[str, ...] = ("ground", "trace", "polygon", "circle", "box", "sphere", "angle")
KINDS += ("slider", "spring", "rod", "link", "particle", "frame", "arrow", "torque", "force")
IN_FRONT = ("frame", "arrow", *MARKERS)  # of all else, in a 3-D view
ROUND = ("circle", "sphere")
_ZERO, _ONE = [0.0, None], [1.0, None]
_STILL = 1e-9  # of the largest coordinate, or component of a load: less along z is rounding


@dataclass(frozen=True)
class Shape:
    kind: str
    # (times, points, axes). Round shapes, boxes and frames have their centre, and then the ends
    # of their half axes.
    points: Array
    direction: Array | None = None  # (times, axes), along a slider's guide or the ground
    recipe: Mapping[str, Any] = field(default_factory=dict)  # how its points come from the values
    looks: Mapping[str, Any] = field(default_factory=dict)
    local: Array | None = None  # the points in the shape's own frame, at the first instant

    def outline(self) -> Array:
        """Points whose bounding box is the shape's."""
        centre = self.points[:, :1]
        if self.kind not in (*ROUND, "box"):
            return centre if self.kind == "frame" else self.points
        order = 1 if self.kind == "box" else 2
        reach = np.linalg.norm(self.points[:, 1:] - centre, order, axis=1, keepdims=True)
        return np.concatenate([centre - reach, centre + reach], axis=1)

    def at(self, instants: Any) -> Shape:
        direction = None if self.direction is None else self.direction[instants]
        return replace(self, points=self.points[instants], direction=direction)

    def normal(self) -> Array:
        """The ground's upward direction, (times, axes)."""
        assert self.direction is not None
        across, up = self.recipe.get("plane", (0, 1))
        normal = np.zeros_like(self.direction)
        normal[:, across], normal[:, up] = -self.direction[:, up], self.direction[:, across]
        return normal


def needs_depth(scene: Scene, values: Array) -> bool:
    """Whether a view along z would not do. `values` are the scene's, over the run."""
    with _readable():
        return _has_solids(scene) or any(_leaves_the_plane(shape, values) for shape in scene)


def _has_solids(scene: Scene) -> bool:
    solids = ("box", "sphere", "link")
    return any(shape["kind"] in solids or shape.get("up") in ("x", "z") for shape in scene)


def _leaves_the_plane(shape: Mapping[str, Any], values: Array) -> bool:
    """Whether a shape moves along z or tilts, or is a load that a view along z would hide."""
    hidden = {"force": [2], "torque": [0, 1]}.get(shape["kind"])
    if hidden:
        vector = np.abs(_numbers([shape["vector"]], values)[:, 0])
        if vector[:, hidden].max(initial=0) > _STILL * vector.max(initial=0):
            return True
    points = shape.get("pose") or shape["points"]
    if len(points[0]) < 3 or not values.shape[1]:
        return False
    placed = _numbers(points, values)
    return bool((np.ptp(placed[..., 2], axis=0) > _STILL * np.abs(placed).max(axis=(0, 2))).any())


def up_axis(scene: Scene) -> int:
    """The first ground's, if it names one; z for a scene in space; and otherwise y."""
    with _readable():
        named = next((shape.get("up") for shape in scene if shape["kind"] == "ground"), None)
        fields = [shape.get("pose") or shape["points"] for shape in scene]
        spatial = _has_solids(scene) or any(len(points[0]) == 3 for points in fields)
        return "xyz".index(named) if named else 1 + spatial


def place(shape: Mapping[str, Any], values: Array, up: int | None = None) -> Shape:
    """A shape of `flatten_scene`, given the scene's values as (rows, times).

    It lies in space if there is an axis that points `up`, and otherwise in the x-y plane.
    """
    with _readable():
        kind, recipe = KINDS[KINDS.index(shape["kind"])], _recipe(shape, up)
        placed = local = _numbers(recipe["points"], values)
        direction = None
        if "pose" in recipe:
            origin, axes = np.split(_numbers(recipe["pose"], values), [1], axis=1)
            placed = origin + local @ axes
        if kind in MARKERS:
            placed = markers.drawn(kind, local, recipe)[..., : 2 if up is None else 3]
        if "angle" in recipe:
            angle, direction = _number(recipe["angle"], values), np.zeros_like(placed[:, 0])
            direction[:, recipe["plane"]] = np.stack([np.cos(angle), np.sin(angle)], axis=1)
        return Shape(kind, placed, direction, recipe, _looks(shape), local[0])


def made_from(marker: Shape, values: Array) -> Array:
    """An angle's three points, or a load's point and vector, as (times, points, 3)."""
    return _numbers(marker.recipe["points"], values)


def _number(entry: Any, values: Array) -> Array:
    scale, row = entry
    return float(scale) * (np.ones(values.shape[1]) if row is None else values[row])


def _numbers(points: Any, values: Array) -> Array:
    """(times, points, axes)."""
    return np.array([[_number(x, values) for x in point] for point in points]).transpose(2, 0, 1)


def _recipe(shape: Mapping[str, Any], up: int | None) -> dict[str, Any]:
    """`points`, in the axes of a `pose` if there is one, and perhaps an `angle` in a `plane`."""

    def padded(points: Any) -> list[Any]:
        return [[*point, _ZERO][: 2 if up is None else 3] for point in points]

    kind = shape["kind"]
    if kind in MARKERS:  # three numbers each, even in a flat picture, for a torque about z
        points = [[*point, _ZERO][:3] for point in padded(shape["points"])]
        sizes = {key: shape.get(key, 0) for key in ("size", "largest", "sense")}
        planar = up is None or len(shape["points"][0]) == 2
        points += [shape["vector"]] if kind != "angle" else []
        return {"points": points, "planar": planar, **sizes}
    if "pose" in shape:
        pose = padded(shape["pose"])
        if kind == "frame" and up is None:
            pose = pose[:3]
        elif kind == "frame" and len(pose) == 3:
            pose.append([_ZERO, _ZERO, _ONE])
        count = len(pose) - 1
        if kind == "polygon":
            return {"pose": pose, "points": shape["points"]}
        halves = [[scale / 2, row] for scale, row in shape.get("sizes", ())]
        reach = halves or [shape.get("radius", _ONE)] * count
        ends = [[reach[i] if i == j else _ZERO for j in range(count)] for i in range(-1, count)]
        return {"pose": pose, "points": ends, "round": bool(shape.get("round"))}
    if "angle" not in shape:
        return {"points": padded(shape["points"])}
    height = 1 if kind == "slider" or up is None else "xyz".index(shape.get("up") or "xyz"[up])
    plane, (point,) = [int(height == 0), height], shape["points"]
    if kind == "ground" and len(point) == 2:
        point = [dict(zip(plane, point, strict=True)).get(axis, _ZERO) for axis in range(3)]
    return {"points": padded([point]), "angle": shape["angle"], "plane": plane}


def _looks(shape: Mapping[str, Any]) -> dict[str, Any]:
    readers: dict[str, Any] = {
        "color": to_hex,
        "label": str,
        "fixed": lambda ends: [end for end in (0, 1) if end in ends],
        "obstacle": bool,
        "like": int,
        "coordinates": tuple,
    }
    return {key: read(shape[key]) for key, read in readers.items() if key in shape}


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ModelError(
            f"The run's scene holds a shape that this version cannot draw ({error!r}). "
            "Build and run the model again."
        ) from error
