"""One frame of a film as marks in pixels, from back to front. scene.js makes the same marks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from modelgen.typing import Array
from modelgen.view.scene import solids
from modelgen.view.scene.camera import floor_patch
from modelgen.view.scene.shapes import IN_FRONT
from modelgen.view.scene.solids import Mark, Piece
from modelgen.view.scene.strokes import SLIDER, SQUARE
from modelgen.view.style import AXES, FLOOR, FLOOR_LINES, SHADOW, Pen

if TYPE_CHECKING:
    from modelgen.view.scene.film import Film, Item


_SOLIDS = "box", "sphere"
TRACE_WIDTH = 1.2
TRACE_PIECES = 125  # a full trace is cut into these, and each passes behind or before a solid
COMPASS = 34, 18  # pixels from the corner, and in length
OVERHANG = 2 * SLIDER[0]  # pixels of a guide beyond its slider's travel


def marks(film: Film, frame: int) -> Iterator[Mark]:
    """A pen and its points, in pixels from the picture's centre with y upwards."""
    placed = [(item, anchors_of(item, film, frame)) for item in film.items]
    if film.camera.view is None:
        for item, anchors in placed:
            if item.path is not None:
                yield Pen(item.colour, TRACE_WIDTH), _trace(item, film, frame)[1]
            yield from _stroked(item, anchors)
    else:
        yield from _in_depth(film, frame, placed)
        yield from _compass(film)
    for item, anchors in placed:
        yield from ((label.pen, label.points(anchors)) for label in item.labels)


def anchors_of(item: Item, film: Film, frame: int) -> Array:
    """In pixels. A slider and the ground have a point, one further along, and their line's ends."""
    camera, shape = film.camera, item.shape
    points = shape.points[frame]
    if shape.direction is not None:
        along, far = shape.direction[frame], 4 * (camera.width + camera.height) / camera.scale
        here, middle = points[0] @ along, camera.centre[frame] @ along
        overhang = OVERHANG / camera.scale
        low, high = item.travel or (-math.inf, math.inf)
        ends = np.clip(
            [min(low, here) - overhang, max(high, here) + overhang], middle - far, middle + far
        )
        points = points[0] + np.outer([0, overhang, *(ends - here)], along)
    return camera.pixels(points, frame)


def _stroked(item: Item, anchors: Array) -> list[Mark]:
    return [(stroke.pen, stroke.points(anchors)) for stroke in item.strokes]


def _trace(item: Item, film: Film, frame: int) -> tuple[int, Array]:
    """The first instant that still shows, and the path from it."""
    assert item.path is not None
    end = frame * film.substeps + film.lead + 1
    start = max(0, end - film.trail_length)
    return start, film.camera.pixels(item.path[start:end], frame)


def _in_depth(film: Film, frame: int, placed: list[tuple[Item, Array]]) -> Iterator[Mark]:
    grounds = [item for item, _ in placed if item.shape.kind == "ground"]
    for ground in grounds:
        yield from _floor(ground, film, frame, placed if ground is grounds[0] else None)
    containers = [(item, anchors) for item, anchors in placed if item.hollow]
    for item, anchors in containers:
        yield from _solid(item, anchors, side=-1)
    pieces = [
        piece
        for item, anchors in _with_rods_cut(placed)
        for piece in _pieces(item, anchors, film, frame)
    ]
    for piece in solids.back_to_front(pieces):
        yield from piece.marks
    for item, anchors in containers:
        yield from _solid(item, anchors)
    for item, anchors in placed:
        if item.shape.kind in IN_FRONT:
            yield from _stroked(item, anchors)


def _solid(item: Item, anchors: Array, side: int = 1) -> Iterator[Mark]:
    if item.shape.kind == "sphere":
        return solids.sphere(item.colour, anchors, hollow=item.hollow, side=side)
    is_round = item.shape.recipe["round"]
    return solids.box(item.colour, anchors, hollow=item.hollow, side=side, is_round=is_round)


def _with_rods_cut(placed: list[tuple[Item, Array]]) -> Iterator[tuple[Item, Array]]:
    """Only the part of a rod outside its bodies shows, and only that has one depth among them."""
    bodies = [(i.shape.kind, own) for i, own in placed if i.shape.kind in _SOLIDS and not i.hollow]
    centres = np.array([own[0] for _, own in bodies]).reshape(-1, 1, 3)
    radii = np.array([[np.linalg.norm(own[1:] - own[0])] for _, own in bodies]).reshape(-1, 1)
    for item, anchors in placed:
        if item.shape.kind == "rod":
            near = (np.linalg.norm(anchors - centres, axis=2) < radii).any(axis=1)
            for body in compress(bodies, near):
                a, b = anchors
                anchors = np.array([solids.emerging(a, b, *body), solids.emerging(b, a, *body)])
        yield item, anchors


def _pieces(item: Item, anchors: Array, film: Film, frame: int) -> Iterator[Piece]:
    kind = item.shape.kind
    if item.path is not None:
        start, path = _trace(item, film, frame)
        length = math.ceil(film.trail_length / TRACE_PIECES)
        for first in range(-(start % length), len(path) - 1, length):
            part = path[max(first, 0) : first + length + 1]
            yield _around([(Pen(item.colour, TRACE_WIDTH), part[:, :2])], part)
    elif kind in _SOLIDS and not item.hollow:
        axes = anchors[1:] - anchors[0]
        radius = float(np.linalg.norm(axes if kind == "box" else axes[0]))
        drawn = list(_solid(item, anchors))
        yield Piece(drawn, anchors[0], radius, axes if kind == "box" else None)
    elif item.strokes and kind not in IN_FRONT:
        centred = kind in ("circle", "slider")
        yield _around(_stroked(item, anchors), anchors[:1] if centred else anchors)


def _around(drawn: list[Mark], points: Array) -> Piece:
    centre = points.mean(axis=0)
    return Piece(drawn, centre, float(np.linalg.norm(points - centre, axis=1).max()))


def _floor(
    ground: Item, film: Film, frame: int, casting: list[tuple[Item, Array]] | None
) -> Iterator[Mark]:
    """A patch of ground with its grid. The floor takes shadows, and any other is see-through."""
    camera, step = film.camera, film.camera.grid_step
    middle, axes, halves = floor_patch(ground.shape, camera, frame)
    origin, spans = camera.pixels(middle, frame), axes @ camera.basis.T
    plain = ground.colour == FLOOR
    pen = Pen(ground.colour, fill=1.0 if casting else 0.5, tone=0 if plain else 0.7)
    yield pen, (origin + (SQUARE * halves) @ spans * camera.scale)[:, :2]
    floor = np.array([origin, *spans, np.cross(*spans)])
    for item, anchors in casting or ():
        if item.shape.kind in _SOLIDS:
            shade = solids.shadow(item.shape.kind, anchors, floor, item.shape.recipe["round"])
            yield from () if item.hollow else shade
        elif item.shape.kind not in IN_FRONT:
            for stroke in item.strokes:
                if stroke.offsets is None:
                    dark = replace(stroke.pen, colour=SHADOW, tone=0, line_tone=0)
                    yield dark, stroke.points(solids.flattened(anchors, floor))
    for axis in (0, 1):
        here = middle @ axes[axis]
        first = math.ceil((here - halves[axis]) / step)
        for line in range(first, math.floor((here + halves[axis]) / step) + 1):
            ends = (line * step - here) * spans[axis] + np.outer(
                [-1, 1], halves[1 - axis] * spans[1 - axis]
            )
            yield Pen(FLOOR_LINES, 1.0), (origin + ends * camera.scale)[:, :2]


def _compass(film: Film) -> Iterator[Mark]:
    """The world's axes, in a corner."""
    camera = film.camera
    corner = COMPASS[0] - np.array([camera.width, camera.height]) / 2
    for name, colour, axis in zip("xyz", AXES, camera.basis[:2].T, strict=True):
        yield Pen(colour, 1.5), corner + np.outer([0, COMPASS[1]], axis)
        if np.hypot(*axis) > 0.2:
            yield (
                Pen(colour, text=name),
                corner + np.outer([COMPASS[1] + 8 / np.hypot(*axis)], axis),
            )
