"""A scene made ready to draw: its camera, and each shape's colour, strokes and label."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np

from modelgen.errors import ModelError
from modelgen.quantities import two_numbers
from modelgen.typing import Array
from modelgen.view.plots.grouping import coordinate_of
from modelgen.view.plots.panels import Panel
from modelgen.view.scene import markers, strokes
from modelgen.view.scene.camera import Camera, View, aim
from modelgen.view.scene.labels import labelled
from modelgen.view.scene.shapes import KINDS, Shape, made_from, needs_depth, place, up_axis
from modelgen.view.scene.strokes import Stroke
from modelgen.view.style import COLOURS, FLOOR, INK, QUIET
from modelgen.view.units import METRES, with_unit, written

if TYPE_CHECKING:
    from modelgen.result import Result

_TRAIL_SECONDS = 10  # of play, after which a trace's tail is dropped
_USUAL_VIEW = (22.0, -60.0)
_COLOURED = ("polygon", "circle", "box", "sphere", "link", "particle", "slider")
_CORNERS = np.array([*product((-1, 1), repeat=3)])
_DEEP_FALL = 8  # times its own size: a system that falls further gets no floor of ours

_NO_SCENE = (
    "Model {!r} has no scene, so there is nothing to draw. Add one to the model, such as\n"
    "    scene=[mg.Rod((0, 0), (x, y)), mg.Particle((x, y), m), mg.Trace((x, y))]\n"
    "A scene takes Body, Particle, Frame, Robot, Rod, Spring, Slider, Arrow, Force, Torque, "
    "Angle, Ground and Trace."
)


@dataclass(frozen=True)
class Item:
    shape: Shape  # in each frame
    colour: str
    strokes: list[Stroke]
    labels: list[Stroke] = field(default_factory=list)
    hollow: bool = False  # a solid that holds something is see-through
    path: Array | None = None  # a trace's point at each instant
    travel: tuple[float, float] | None = None  # a slider's, along its guide


@dataclass(frozen=True)
class Film:
    title: str
    times: Array  # of the frames
    values: Array  # the scene's, (rows, frames)
    fps: float
    speed: float
    camera: Camera
    items: list[Item]  # from back to front, in a flat picture
    substeps: int = 1  # a trace's instants for each frame
    lead: int = 0  # and before the first
    graphs: Sequence[Panel] = ()
    time_unit: str = ""  # as written
    length_unit: str = ""
    description: str = ""
    owners: Mapping[str, Item] = field(default_factory=dict)  # the body of each quantity, if any

    @property
    def trail_length(self) -> int:
        return self.lead + round(_TRAIL_SECONDS * self.fps * self.substeps)

    @property
    def clock_decimals(self) -> int:
        return max(0, math.ceil(-math.log10(self.speed / self.fps)))

    @property
    def after_clock(self) -> str:
        """What follows the time."""
        speed = "" if self.speed == 1 else f"  ({self.speed:.3g}x speed)"
        return with_unit("", self.time_unit) + speed


def view_of(run: Result, angles: Any) -> View | None:
    """Of the run's scene, from the user's `view`. None is flat."""
    if not (scene := run.scene):
        raise ModelError(_NO_SCENE.format(run.model))
    if angles is None and not needs_depth(scene, run.scene_values):
        return None
    elevation, azimuth = two_numbers(_USUAL_VIEW if angles is None else angles)
    if not math.isfinite(elevation + azimuth):
        raise ModelError(
            f"view must be (elevation, azimuth) in degrees, such as (20, -60), not {angles!r:.40}."
        )
    return View(elevation, azimuth, up_axis(scene))


def shoot(
    run: Result,
    times: Array,
    values: Array,
    *,
    size: int,
    view: View | None,
    follow: bool | None = None,
    fps: float = 1.0,
    speed: float = 1.0,
    substeps: int = 1,
    lead: int = 0,
) -> Film:
    """Every `substeps`-th instant after the `lead` is a frame. The others only make traces."""
    if not np.isfinite(values).all():
        when = times[np.argmin(np.isfinite(values).all(axis=0))]
        raise ModelError(
            f"The scene has a number that is not finite at t = {when:g}. "
            "Change the scene, or choose another part of the run."
        )
    title, scene = run.model, run.scene
    every, up = slice(lead, None, substeps), None if view is None else view.up
    whole = [place(shape, values, up) for shape in scene]
    shapes = [shape.at(every) for shape in whole]
    leads = [s.points[:lead].swapaxes(0, 1) for s in whole if s.kind == "trace" and lead]
    in_view = shapes + [Shape("trace", points) for points in leads]
    if view and (floor := _own_floor(in_view, view.up)):
        shapes.append(place(floor, values[:, every], up))
        in_view.append(shapes[-1])
    camera = aim(in_view, size, follow, view)
    if marked := _markers(run, shapes, values, size / camera.scale):
        for index, marker in marked.items():
            in_view[index] = shapes[index] = place(marker, values[:, every], up)
        camera = aim(in_view, size, follow, view)  # with room for them
    for index, shape in enumerate(scene):
        if shape["kind"] == "frame":  # its axes have a length in pixels
            sized = {**shape, "radius": [strokes.AXIS / camera.scale, None]}
            shapes[index] = place(sized, values[:, every], up)
    pins: set[tuple[float, ...]] = set()
    items = [
        Item(
            shape,
            colour,
            [replace(stroke, is_support=True) for stroke in _supports(shape, camera, pins)]
            + list(strokes.strokes_of(shape, colour, camera)),
            hollow=_holds_any(shape, shapes),
            path=whole[index].points[:, 0] if shape.kind == "trace" else None,
            travel=_travel(shape),
        )
        for index, (shape, colour) in enumerate(zip(shapes, _colours(shapes, view), strict=True))
    ]
    items.sort(key=lambda item: KINDS.index(item.shape.kind))
    film = Film(title, times[every], values[:, every], fps, speed, camera, items, substeps, lead)
    film = replace(film, time_unit=written(run.units.get("t")), length_unit=_length_unit(run))
    return labelled(replace(film, description=run.description, owners=_owners(run, items)))


def _owners(run: Result, items: Sequence[Item]) -> dict[str, Item]:
    """A coordinate and its rates belong to the body that it moves with the fewest others."""
    bodies: dict[str, Item] = {}
    for item in sorted(items, key=lambda item: len(item.shape.looks.get("coordinates", ()))):
        for name in item.shape.looks.get("coordinates", ()):
            bodies.setdefault(name, item)
    moved = {name: coordinate_of(name, run) for name in (*run.states, *run.derivatives)}
    return {name: bodies[own] for name, own in moved.items() if own in bodies}


def _markers(
    run: Result, shapes: Sequence[Shape], values: Array, side: float
) -> dict[int, dict[str, Any]]:
    """Those of the scene with their sizes, which hold through the whole run."""
    marked = {i: shape for i, shape in enumerate(shapes) if shape.kind in markers.MARKERS}
    given = {index: made_from(shape, run.scene_values) for index, shape in marked.items()}
    for index, shape in marked.items():
        if shape.kind != "angle":  # a load may peak between the run's samples
            given[index] = np.concatenate([given[index], made_from(shape, values)])
    labels = {index: shape.looks.get("label") for index, shape in marked.items()}
    named = {index: run[label] for index, label in labels.items() if label and label in run}
    return markers.sized(run.scene, given, named, side)


def _length_unit(run: Result) -> str:
    """The one that the states' lengths are in, or else the parameters'. Empty if they differ."""
    for names in (run.states, run.params):
        if found := {unit for name in names if (unit := run.units.get(name, "")) in METRES}:
            return min(found) if len({METRES[unit] for unit in found}) == 1 else ""
    return ""


def _colours(shapes: Sequence[Shape], view: View | None) -> list[str]:
    """Bodies take the palette in turn, and then the traces that belong to none."""
    taken = {shape.looks.get("color") for shape in shapes}
    palette = cycle([colour for colour in COLOURS if colour not in taken] or COLOURS)
    colours: dict[int, str] = {}
    for index, shape in sorted(
        enumerate(shapes), key=lambda entry: ("like" in entry[1].looks, entry[1].kind == "trace")
    ):
        looks = shape.looks
        if "color" in looks:
            colours[index] = looks["color"]
        elif looks.get("like") in colours:
            colours[index] = colours[looks["like"]]
        elif looks.get("obstacle"):
            colours[index] = QUIET
        elif shape.kind in (*_COLOURED, "trace"):
            colours[index] = next(palette)
        else:
            colours[index] = FLOOR if shape.kind == "ground" and view else INK
    return [colours[index] for index in range(len(shapes))]


def _supports(shape: Shape, camera: Camera, taken: set[tuple[float, ...]]) -> Iterator[Stroke]:
    """One stand for each fixed point, however many links meet there. `taken` gains its place."""
    for end in shape.looks.get("fixed", ()):
        if shape.kind == "spring":
            yield from strokes.wall(end)
            continue
        at = np.eye(shape.points.shape[1])[end] if shape.kind != "polygon" else _origin(shape)
        seen = camera.pixels(shape.points)
        if (place := tuple((at @ seen[0]).round().tolist())) not in taken:
            taken.add(place)
            rise = (seen.mean(axis=1) - at @ seen)[:, 1]
            yield from strokes.pivot(at, hanging=bool(rise.mean() < -0.5 * np.abs(rise).mean()))


def _origin(polygon: Shape) -> Array:
    """The weights of a polygon's corners that give its frame's origin."""
    assert polygon.local is not None
    corners = np.column_stack([polygon.local, np.ones(len(polygon.local))])
    return np.linalg.lstsq(corners.T, [0, 0, 1], rcond=None)[0]


def _travel(shape: Shape) -> tuple[float, float] | None:
    if shape.kind != "slider" or shape.direction is None:
        return None
    along = (shape.points[:, 0] * shape.direction).sum(axis=1)
    return float(along.min()), float(along.max())


def _own_floor(shapes: Sequence[Shape], up: int) -> dict[str, Any] | None:
    """A ground for a 3-D scene that has none: at zero if that suits, or else below it all."""
    if any(shape.kind == "ground" for shape in shapes):
        return None
    outlines = np.concatenate([shape.outline() for shape in shapes], axis=1)
    lows, size = outlines[..., up].min(axis=1), np.ptp(outlines, axis=1).max()
    size = size or np.ptp(outlines, axis=0).max()
    if np.ptp(lows) > _DEEP_FALL * size and lows.min() < -size:
        return None
    lowest = float(lows.min())
    if -1e-3 * size <= lowest <= 2 * size:
        lowest = 0.0
    elif np.ptp(lows):
        lowest -= 0.1 * size
    zero = [0.0, None]
    return {"kind": "ground", "points": [[zero, [lowest, None]]], "angle": zero}


def _holds_any(solid: Shape, shapes: Sequence[Shape]) -> bool:
    """Whether some body is ever wholly inside a solid, where it could not be seen."""
    if solid.kind not in ("box", "sphere"):
        return False
    some = slice(None, None, len(solid.points) // 5 + 1)
    centre, axes = solid.points[some, :1], solid.points[some, 1:] - solid.points[some, :1]
    halves = np.linalg.norm(axes, axis=2)[:, np.newaxis]
    for other in shapes:
        if other is solid or other.kind not in ("box", "sphere", "particle"):
            continue
        points, radius = other.points[some, :1], 0.0
        if other.kind == "box":
            points = points + _CORNERS @ (other.points[some, 1:] - points)
        elif other.kind == "sphere":
            radius = float(np.linalg.norm(other.points[0, 1] - other.points[0, 0]))
        if radius >= halves.min():
            continue
        offsets = np.abs((points - centre) @ axes.swapaxes(1, 2)) / halves
        if solid.kind == "sphere":
            offsets = np.linalg.norm(offsets, axis=2, keepdims=True)
        margin = -1e-6 if other.kind == "particle" else 1e-6  # a bead on a sphere is not in it
        if (offsets + radius <= halves * (1 + margin)).all(axis=(1, 2)).any():
            return True
    return False
