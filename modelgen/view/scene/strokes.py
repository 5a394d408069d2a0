"""Each kind of shape as pen strokes, which are data: scene.js draws them as picture.py does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modelgen.typing import Array
from modelgen.view.scene.camera import Camera
from modelgen.view.scene.markers import ARC
from modelgen.view.scene.shapes import Shape
from modelgen.view.style import AXES, FAINT, INK, PAPER, Pen

# Sizes in pixels.
SLIDER = (15.0, 9.0)  # halves
AXIS = 46.0  # of a frame
_COIL = 7.0
_RAY = 1.3  # of an angle's radius
_SOLID = 16.0  # a shape up to this wide is all but opaque
FULL_GLYPH = 12.0  # along a shorter line a glyph shrinks, so that a zero arrow vanishes
_HEAD = np.array([(0, 0), (-11, 4), (-8.5, 0), (-11, -4)])
_STAND = np.array([(0, 0), (-9, -15), (9, -15)])
_WALL = np.array([(-14, 0), (14, 0)])
_HATCHING = [np.array([(x, 0), (x - 5, -6)]) for x in range(-10, 15, 6)]

_TURN = np.linspace(0, 2 * np.pi, 96, endpoint=False)
RING = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)
SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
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
    """A line through `weights @ anchors`, so that three anchors carry a whole circle.

    `offsets` then move its points by pixels, which makes glyphs of a fixed size. They run along and
    across the line from the first anchor of `turn` to the second, or else right and up.
    """

    pen: Pen
    weights: Array  # (points, anchors)
    offsets: Array | None = None  # (points, 2)
    turn: tuple[int, int] | None = None
    is_support: bool = False  # part of a stand or a wall, whose colours are not its shape's

    def points(self, anchors: Array) -> Array:
        points = self.weights @ anchors[:, :2]
        if self.offsets is None:
            return points
        if self.turn is None:
            return points + self.offsets
        x, y = anchors[self.turn[1], :2] - anchors[self.turn[0], :2]
        return points + self.offsets @ [[x, y], [-y, x]] / max(np.hypot(x, y), FULL_GLYPH)


def glyph(pen: Pen, at: Array, offsets: Array, turn: tuple[int, int] | None = None) -> Stroke:
    """A stroke of fixed size, at the point that has these weights."""
    return Stroke(pen, np.tile(at, (len(offsets), 1)), np.asarray(offsets, float), turn)


def strokes_of(shape: Shape, colour: str, camera: Camera) -> Iterator[Stroke]:
    """Solids, floors and traces have none: how they look depends on more than their anchors."""
    kind, flat = shape.kind, camera.view is None
    each = np.eye(shape.points.shape[1])
    if kind == "polygon":
        yield Stroke(_face(shape, colour, camera), each)
    elif kind == "circle":
        face = _face(shape, colour, camera)
        yield Stroke(face, np.column_stack([1 - RING.sum(axis=1), RING]))
        if not shape.looks.get("obstacle") or np.ptp(shape.points[:, 1], axis=0).any():
            yield Stroke(
                Pen(colour, 1.0, line_tone=face.line_tone), each[:2]
            )  # a radius shows the spin
    elif kind == "particle":
        yield Stroke(Pen(colour, dot=6.0), each)
    elif kind == "rod":
        yield Stroke(Pen(colour, 2.5, dot=3.0), each)
    elif kind == "link":
        yield from _link(each, colour, max(camera.width, camera.height) / 40)
    elif kind == "spring":
        along, across = _ZIGZAG.T
        offsets = np.column_stack([0 * across, _COIL * across])
        yield Stroke(Pen(colour, 1.3), np.column_stack([1 - along, along]), offsets, (0, 1))
    elif kind == "arrow":
        yield from _arrow(colour, 2.0, each[0], each[1], (0, 1))
    elif kind == "force":
        yield from _arrow(colour, 2.4, each[0], each[1], (0, 1), head=1.25)
    elif kind == "torque":
        yield from _curved_arrow(colour, 2.4, each, head=1.25)
    elif kind == "angle":  # the rays show what it is measured between
        for end in each[[1, ARC]]:
            yield Stroke(Pen(colour, 0.6), np.array([each[0], _RAY * end + (1 - _RAY) * each[0]]))
        yield from _curved_arrow(colour, 1.3, each, head=0.75)
    elif kind == "frame":
        for axis, tip in enumerate(each[1:]):
            yield from _arrow(AXES[axis], 1.5, each[0], tip, (0, axis + 1))
    elif kind == "slider":  # its anchors: its point, one further along, and its guide's ends
        yield Stroke(Pen(FAINT, 1.0), np.eye(4)[2:])
        yield glyph(Pen(colour, 1.5, fill=0.35), np.eye(4)[0], SQUARE * SLIDER, (0, 1))
    elif kind == "ground" and flat:  # a box that overfills the picture
        depth = np.outer([0, 0, 1, 1], [0, -8 * (camera.width + camera.height)])
        yield Stroke(Pen(colour, 1.5, fill=0.12), np.eye(4)[[2, 3, 3, 2]], depth, (0, 1))


def _face(shape: Shape, colour: str, camera: Camera) -> Pen:
    """A large shape may hold others, so it is faint. A small one must show its colour."""
    size = np.ptp(shape.outline()[0], axis=0).max() * camera.scale
    faintest = 0.16 if camera.view is None else 0.6
    fill = float(np.clip(_SOLID / max(size, 1.0), faintest, 0.9))
    return Pen(colour, 1.5 if size > _SOLID else 1.0, fill=fill, line_tone=-0.4 * (fill - 0.16))


def pivot(at: Array, hanging: bool) -> Iterator[Stroke]:
    """A pin on a hatched stand, which is overhead if what it holds hangs."""
    flip = np.array([1, -1 if hanging else 1])
    yield glyph(Pen(PAPER, fill=1.0), at, _STAND * flip)
    yield glyph(Pen(INK, 1.2, fill=0.12), at, _STAND * flip)
    for line in (_WALL, *_HATCHING):
        yield glyph(Pen(INK, 1.2 if line is _WALL else 0.9), at, (line - (0, 15)) * flip)
    yield glyph(Pen(INK, dot=3.0), at, np.zeros((1, 2)))


def wall(end: int) -> Iterator[Stroke]:
    """A hatched wall across one end of a spring."""
    for line in (_WALL, *_HATCHING):
        pen = Pen(INK, 1.2 if line is _WALL else 0.9)
        yield glyph(pen, np.eye(2)[end], line[:, ::-1], (end, 1 - end))


def _arrow(
    colour: str, width: float, tail: Array, tip: Array, turn: tuple[int, int], head: float = 1.0
) -> Iterator[Stroke]:
    yield Stroke(Pen(colour, width), np.array([tail, tip]), np.array([[0.0, 0], [-8, 0]]), turn)
    yield glyph(Pen(colour, fill=1.0), tip, head * _HEAD, turn)


def _curved_arrow(colour: str, width: float, each: Array, head: float) -> Iterator[Stroke]:
    """The line stops within the head, so that it does not blunt the tip."""
    along = np.linspace(0, 1, ARC)[:, np.newaxis] ** 8
    yield Stroke(Pen(colour, width), each[1 : ARC + 1], along * [-5 * head, 0], (ARC + 1, ARC))
    yield glyph(Pen(colour, fill=1.0), each[ARC], head * _HEAD, (ARC + 1, ARC))


def _link(each: Array, colour: str, width: float) -> Iterator[Stroke]:
    """Round bars from the first point to each other, shaded by ever narrower, lighter lines."""
    bars = each[[index for end in range(len(each)) for index in (0, end)]]
    for part, tone in ((1, -0.3), (0.8, 0), (0.45, 0.18), (0.15, 0.35)):
        yield Stroke(Pen(colour, width * part, line_tone=tone), bars)
    for part, tone in ((0.66, -0.3), (0.56, 0), (0.36, 0.25), (0.16, 0.5)):
        yield Stroke(Pen(FAINT, dot=width * part, tone=tone), each[:1])
