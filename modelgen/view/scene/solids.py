"""Solids and floors in a 3-D view, and which hides which. solids.js does the same.

Points are in pixels from the picture's centre, with z towards the eye.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from modelgen.typing import Array
from modelgen.view.scene.strokes import RING, SQUARE
from modelgen.view.style import SHADOW, Pen

Mark = tuple[Pen, Array]  # a pen, and the points (count, 2) that it draws

LIGHT = np.array([-0.36, 0.8, 0.48])  # towards it: from above, the left and the front
GLASS = 0.07  # the opacity of a container's wall
SHADES = 6, 32  # discs that make a sphere look round: one for every two pixels, within these
_HALF_TURN = np.linspace(-np.pi / 2, np.pi / 2, 17)
_RIM = RING[::4]  # of a cylinder
_EDGE_ON = 1e-3  # pixels: rounding must not choose between two faces that are seen edge on


@dataclass(frozen=True)
class Piece:
    """Something that hides what is behind it."""

    marks: Sequence[Mark]
    centre: Array
    radius: float  # of a ball that holds it
    axes: Array | None = None  # a box's half axes


def box(
    colour: str, anchors: Array, *, hollow: bool = False, side: int = 1, is_round: bool = False
) -> Iterator[Mark]:
    """The faces that look at the eye, or with a `side` of -1 those that look away."""
    for normal, corners in _faces(anchors, np.array([0, 0, side]), is_round):
        if hollow:
            yield Pen(colour, 1.3 if side > 0 else 0.7, fill=GLASS), corners[:, :2]
        else:
            tone = round(12 * float(normal @ LIGHT)) / 24 + 0.05
            edge = tone if is_round and len(corners) == len(SQUARE) else -0.35
            yield Pen(colour, 1.0, fill=1.0, tone=tone, line_tone=edge), corners[:, :2]


def sphere(colour: str, anchors: Array, *, hollow: bool = False, side: int = 1) -> Iterator[Mark]:
    """A shaded disc, and the near halves of three great circles, which show the spin."""
    centre, axes = anchors[0, :2], anchors[1:] - anchors[0]
    radius = float(np.linalg.norm(axes[0]))
    if hollow:
        yield Pen(colour, 1.3 if side > 0 else 0, fill=GLASS), centre + radius * RING
    else:
        count = int(np.clip(radius / 2, *SHADES))
        for part in np.arange(count) / count:
            pen = Pen(colour, dot=radius * (1 - part**1.5), tone=0.7 * part - 0.25)
            yield pen, (centre + 0.62 * part**1.5 * radius * LIGHT[:2])[np.newaxis]
    for u, v in zip(axes, np.roll(axes, 1, axis=0), strict=True):
        angles = math.atan2(side * v[2], side * u[2]) + _HALF_TURN
        arc = np.outer(np.cos(angles), u[:2]) + np.outer(np.sin(angles), v[:2])
        yield Pen(colour, 0.5 if hollow else 0.8, line_tone=0 if hollow else -0.4), centre + arc


def shadow(kind: str, anchors: Array, floor: Array, is_round: bool) -> Iterator[Mark]:
    """A solid's shadow from straight above. `floor` holds a point, two axes and the normal."""
    pen = Pen(SHADOW, 1.0, fill=1.0)
    if kind == "box":
        for _, corners in _faces(anchors, floor[3], is_round):
            yield pen, flattened(corners, floor)[:, :2]
    else:
        radius = np.linalg.norm(anchors[1] - anchors[0])
        yield pen, (flattened(anchors[:1], floor) + radius * RING[::2] @ floor[1:3])[:, :2]


def emerging(end: Array, other: Array, kind: str, anchors: Array) -> Array:
    """Where a rod leaves the solid that holds one end of it. Otherwise, that end."""
    axes = anchors[1:] - anchors[0]
    own = axes / np.maximum((axes**2).sum(axis=1, keepdims=True), 1e-18)
    start, along = own @ (end - anchors[0]), own @ (other - end)  # where the solid's radius is 1
    order = np.inf if kind == "box" else 2
    if np.linalg.norm(start, order) >= 1 or np.linalg.norm(start + along, order) <= 1:
        return end
    if kind == "box":
        part = ((1 - start * np.sign(along)) / np.maximum(np.abs(along), 1e-18)).min()
    else:
        a, b = along @ along, start @ along
        part = (math.sqrt(b * b + a * (1 - start @ start)) - b) / a
    return end + part * (other - end)


def flattened(points: Array, floor: Array) -> Array:
    return points - np.outer((points - floor[0]) @ floor[3], floor[3])


def back_to_front(pieces: Sequence[Piece]) -> list[Piece]:
    """By the depth of their centres, except that a box's faces decide what is in front of it.

    So a small ball at the far end of a table is still drawn on top of it.
    """
    pieces = sorted(pieces, key=lambda piece: piece.centre[2])
    centres = np.array([piece.centre for piece in pieces])
    radii = np.array([piece.radius for piece in pieces])
    is_box = np.array([piece.axes is not None for piece in pieces])
    behind: list[list[int]] = [[] for _ in pieces]
    for index in np.flatnonzero(is_box).tolist():
        offsets, axes = centres - centres[index], np.asarray(pieces[index].axes)
        halves = np.linalg.norm(axes, axis=1)
        normals = axes / np.maximum(halves, 1e-9)[:, np.newaxis]
        near = np.hypot(offsets[:, 0], offsets[:, 1]) < radii + radii[index]
        # Of two boxes the larger decides, and of two equal ones the first.
        yields = ~is_box | (
            radii < radii[index] * (1 + 1e-9 * np.sign(np.arange(len(pieces)) - index))
        )
        for other in np.flatnonzero(near & yields).tolist():
            heights = normals @ offsets[other]
            face = int(np.argmax(np.abs(heights) - halves))
            in_front = abs(heights[face]) > halves[face] and heights[face] * normals[face, 2] > 0
            behind[other if in_front else index].append(index if in_front else other)
    order: list[Piece] = []
    seen: set[int] = set()
    for first in range(len(pieces)):
        stack = [first] if first not in seen else []
        while stack:
            seen.add(stack[-1])
            waiting = next((other for other in behind[stack[-1]] if other not in seen), None)
            if waiting is None:
                order.append(pieces[stack.pop()])
            else:
                stack.append(waiting)
    return order


def _faces(anchors: Array, towards: Array, is_round: bool) -> Iterator[tuple[Array, Array]]:
    """The normal and the corners of each face that looks that way, of a box or of its cylinder."""
    axes = anchors[1:] - anchors[0]
    rim = _RIM @ axes[:2]
    for a, b in zip(rim, np.roll(rim, -1, axis=0), strict=True) if is_round else ():
        if (a + b) @ towards > _EDGE_ON:
            corners = anchors[0] + np.array([a - axes[2], b - axes[2], b + axes[2], a + axes[2]])
            yield (a + b) / np.linalg.norm(a + b), corners
    for index in range(2 * is_round, 3):
        out = axes[index] if axes[index] @ towards > -_EDGE_ON else -axes[index]
        corners = anchors[0] + out + (rim if is_round else SQUARE @ axes[[index - 2, index - 1]])
        yield out / max(float(np.linalg.norm(out)), 1e-9), corners
