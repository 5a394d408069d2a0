"""A scene reduced to lines and dots in pixels, so that every format draws the same picture."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from modelgen.view.camera import Camera, aim
from modelgen.view.shapes import Shape
from modelgen.view.style import COLOURS, FAINT, INK, Pen

Array = NDArray[np.float64]

_TRAIL_SECONDS = 10  # of play, after which a trace's tail is dropped
_BACK_TO_FRONT = ("ground", "polygon", "circle", "slider", "spring", "rod", "particle")
_SLIDER, _COIL = (15.0, 9.0), 7.0  # half sizes in pixels
_TURN = np.linspace(0, 2 * np.pi, 96, endpoint=False)
# Outlines, as coordinates along two axes.
_RING = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)
_BOX = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
_ZIGZAG = np.array(
    [
        (0, 0),
        (0.12, 0),
        *((0.12 + 0.76 * (k + 0.5) / 14, (-1) ** k) for k in range(14)),
        (0.88, 0),
        (1, 0),
    ]
)


@dataclass(frozen=True)
class Stroke:
    """A line through `weights @ anchors[frame]`. Three anchors carry a whole circle or coil."""

    pen: Pen
    anchors: Array  # (frames, anchors, 2), in pixels from the picture's centre
    weights: Array | None = None  # (points, anchors); None where the anchors are the points

    def points(self, frame: int) -> Array:
        return self.anchors[frame] if self.weights is None else self.weights @ self.anchors[frame]


@dataclass(frozen=True)
class Trail:
    pen: Pen
    path: Array  # (instants, 2), in the world


@dataclass(frozen=True)
class Film:
    title: str
    times: Array
    fps: float
    speed: float
    camera: Camera
    strokes: list[Stroke]
    trails: list[Trail]
    substeps: int  # a trail's instants for each frame

    @property
    def trail_length(self) -> int:
        return round(_TRAIL_SECONDS * self.fps * self.substeps)

    @property
    def clock_decimals(self) -> int:
        return max(0, math.ceil(-math.log10(self.speed / self.fps)))

    @property
    def speed_label(self) -> str:
        return "" if self.speed == 1 else f"  ({self.speed:.3g}x speed)"


def shoot(
    title: str,
    shapes: Sequence[Shape],
    times: Array,
    *,
    substeps: int,
    fps: float,
    speed: float,
    size: int,
    follow: bool | None,
) -> Film:
    """Every `substeps`-th instant is a frame. Those between keep traces smooth."""
    every = slice(None, None, substeps)
    framed = [
        Shape(s.kind, s.points[every], None if s.direction is None else s.direction[every])
        for s in shapes
    ]
    camera = aim(framed, size, follow)
    palette = cycle(COLOURS)
    coloured = ("polygon", "circle", "particle", "slider")
    solids = [
        (s, next(palette) if s.kind in coloured else INK) for s in framed if s.kind != "trace"
    ]
    trails = [Trail(Pen(next(palette), 1.2), s.points[:, 0]) for s in shapes if s.kind == "trace"]
    solids.sort(key=lambda solid: _BACK_TO_FRONT.index(solid[0].kind))
    strokes = [stroke for shape, colour in solids for stroke in _strokes(shape, colour, camera)]
    return Film(title, times[every], fps, speed, camera, strokes, trails, substeps)


def _strokes(shape: Shape, colour: str, camera: Camera) -> Iterator[Stroke]:
    points = camera.pixels(shape.points)
    first = points[:, 0]
    if shape.kind == "polygon":
        yield Stroke(Pen(colour, 1.5, fill=0.16), points)
    elif shape.kind == "circle":
        yield _spanned(
            Pen(colour, 1.5, fill=0.16), _RING, first, points[:, 1] - first, points[:, 2] - first
        )
        yield Stroke(Pen(colour, 1.0), points[:, :2])  # a radius shows the spin
    elif shape.kind == "particle":
        yield Stroke(Pen(colour, dot=6.0), points)
    elif shape.kind == "rod":
        yield Stroke(Pen(INK, 2.5, dot=3.0), points)
    elif shape.kind == "spring":
        along = points[:, 1] - first
        length = np.linalg.norm(along, axis=1, keepdims=True)
        across = _turned(along) * _COIL / np.maximum(length, 1e-9)
        yield _spanned(Pen(INK, 1.3), _ZIGZAG, first, along, across)
    elif shape.kind == "slider":
        yield from _slider(shape, colour, camera)
    else:
        yield from _ground(shape, camera)


def _slider(shape: Shape, colour: str, camera: Camera) -> Iterator[Stroke]:
    assert shape.direction is not None
    centre, along = camera.pixels(shape.points)[:, 0], shape.direction
    position = (shape.points[:, 0] * along).sum(axis=1, keepdims=True) * camera.scale
    far = camera.width + camera.height
    ends = [position.min() - 2 * _SLIDER[0], position.max() + 2 * _SLIDER[0]]
    guide = [centre + np.clip(end - position, -far, far) * along for end in ends]
    yield Stroke(Pen(FAINT, 1.0), np.stack(guide, axis=1))
    block = Pen(colour, 1.5, fill=0.35)
    yield _spanned(block, _BOX, centre, _SLIDER[0] * along, _SLIDER[1] * _turned(along))


def _ground(shape: Shape, camera: Camera) -> Iterator[Stroke]:
    """The half plane to the right of its direction, as a box that overfills the picture."""
    assert shape.direction is not None
    up, far = _turned(shape.direction), camera.width + camera.height
    height = (camera.pixels(shape.points)[:, 0] * up).sum(axis=1, keepdims=True)
    centre = (np.clip(height, -far, far) - far) * up
    yield _spanned(Pen(INK, 1.5, fill=0.12), _BOX, centre, far * shape.direction, far * up)


def _spanned(pen: Pen, outline: Array, origin: Array, u: Array, v: Array) -> Stroke:
    weights = np.column_stack([np.ones(len(outline)), outline])
    return Stroke(pen, np.stack([origin, u, v], axis=1), weights)


def _turned(vectors: Array) -> Array:
    return np.stack([-vectors[:, 1], vectors[:, 0]], axis=1)
