"""Where labels go: each takes the place beside its shape that covers the least ink."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from modelgen.typing import Array
from modelgen.view.lettering import outline, typeset_label
from modelgen.view.scene import picture
from modelgen.view.scene.markers import ARC
from modelgen.view.scene.strokes import RING, SLIDER, Stroke, glyph
from modelgen.view.style import FLOOR, FLOOR_LINES, INK, QUIET, SHADOW, Pen

if TYPE_CHECKING:
    from modelgen.view.scene.film import Film, Item

# Where a label may stand: a point's weights, a direction from it, the pixels to keep clear of it,
# and the anchors that the direction turns with.
Place = tuple[Array, Array, float, tuple[int, int] | None]

_GAP = 4.0  # pixels between a label and what it names
_LARGE = 70.0  # pixels in radius: a larger shape may hold others, so its label goes outside
_AROUND = RING[[12, 36, 24, 0, 48, 84, 60, 72]]  # the usual places first
_OVERLAP = 200  # what it costs to cover a label or to leave the picture, in points of ink


def labelled(film: Film) -> Film:
    """The film with its labels, placed by the look of its first frame."""
    if not any("label" in item.shape.looks for item in film.items):
        return film
    ink = _ink(film)
    half_picture = np.array([film.camera.width, film.camera.height]) / 2
    taken = [(np.full(2, np.inf), np.zeros(2))]
    items = []
    for item in film.items:
        if not item.shape.looks.get("label"):
            items.append(item)
            continue
        colour = INK if item.colour in (QUIET, FLOOR) else item.colour
        pen = Pen(colour, text=typeset_label(item.shape.looks["label"]))
        half, anchors = outline(pen.text)[1] + 1.5, picture.anchors_of(item, film, 0)
        choices = [_stroke(pen, half, anchors, place) for place in _places(item, anchors, film)]
        spots = np.array([choice.points(anchors)[0] for choice in choices])
        cost = np.arange(len(spots)) / 4 + _OVERLAP * (np.abs(spots) + half > half_picture).any(
            axis=1
        )
        cost += (np.abs(ink - spots[:, np.newaxis]) < half + 1).all(axis=2).sum(axis=1)
        for spot, size in taken:
            cost += _OVERLAP * (np.abs(spots - spot) < half + size).all(axis=1)
        best = int(np.argmin(cost))
        taken.append((spots[best], half))
        items.append(replace(item, labels=[choices[best]]))
    return replace(film, items=items)


def _ink(film: Film) -> Array:
    """Points a few pixels apart on all that the first frame draws."""
    found, far = [np.empty((0, 2))], film.camera.width + film.camera.height
    for pen, points in picture.marks(film, 0):
        if pen.colour in (FLOOR, FLOOR_LINES, SHADOW):
            continue
        if pen.dot:
            found += [point + pen.dot * RING[::8] for point in points]
        path = np.vstack([points, points[:1]]) if pen.fill else points
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
        even = np.linspace(0, along[-1], int(min(along[-1], 40 * far) / 3) + 1)
        found.append(np.column_stack([np.interp(even, along, part) for part in path.T]))
    ink = np.concatenate(found)
    return ink[(np.abs(ink) < far).all(axis=1)]


def _stroke(pen: Pen, half: Array, anchors: Array, place: Place) -> Stroke:
    weights, direction, clear, turn = place
    seen = (
        glyph(pen, weights, direction[np.newaxis], turn).points(anchors)[0]
        - weights @ anchors[:, :2]
    )
    # A line that is too short to have a direction yet, as a force of zero is, may take any.
    is_turned = np.isclose(np.hypot(*seen), np.hypot(*direction))
    distance = clear + _GAP + float(np.abs(seen) @ half if is_turned else half.max())
    return glyph(pen, weights, distance * direction[np.newaxis], turn)


def _places(item: Item, anchors: Array, film: Film) -> Iterator[Place]:
    kind, each = item.shape.kind, np.eye(len(anchors))
    if kind in ("rod", "spring", "link") and len(each) > 1:
        clear = {"rod": 1.0, "spring": 7.0, "link": 8.0}[kind]
        for part in (0.5, 0.65, 0.35, 0.8, 0.2):
            for side in (1, -1):
                yield (1 - part) * each[0] + part * each[1], np.array([0, side]), clear, (0, 1)
    elif kind in ("angle", "torque"):  # in a film the arc changes, and only its middle stays apt
        is_still = len(film.times) == 1
        for part in (0.5, 0.35, 0.65, 0.2, 0.8, 0, 1) if is_still else (0.5,):
            anchor = 1 + round(part * (ARC - 1))
            for way in RING[[0, 12, 84] if is_still else [0]]:
                yield each[anchor], way, 0, (0, anchor)
    elif kind in ("arrow", "force"):
        yield from ((each[1], way, 1, (0, 1)) for way in RING[[0, 12, 84, 24, 72]])
    elif kind == "frame":
        for clear in (3, 14, 26):
            yield from ((each[0], way, clear, (0, 1)) for way in RING[[60, 48, 72, 12, 36, 84]])
    elif kind == "ground":  # below its line, in the part that shows
        left = film.camera.width / 2 + anchors[:, 0]
        for part in (0.85, 0.15, 0.5):
            along = (part * film.camera.width - left[2]) / (left[3] - left[2] or 1.0)
            along = along if abs(along - 0.5) < 0.1 else 0.5
            yield (1 - along) * each[2] + along * each[3], RING[72], 1, (0, 1)
    elif kind in ("polygon", "circle", "box", "sphere"):
        yield from _by_a_body(kind, anchors)
    else:
        clear = {"slider": SLIDER[0], "particle": 6.0}.get(kind, 2.0)
        yield from ((each[0], way, clear, None) for way in _AROUND)


def _by_a_body(kind: str, anchors: Array) -> Iterator[Place]:
    each = np.eye(len(anchors))
    middle = each.mean(axis=0) if kind == "polygon" else each[0]
    offsets = anchors - middle @ anchors
    radius = np.linalg.norm(offsets) if kind == "box" else np.linalg.norm(offsets, axis=1).max()
    if kind == "polygon":
        if radius < _LARGE:
            yield middle, np.zeros(2), 0, None
        clockwise = np.cross(*np.c_[offsets[:2, :2], [0, 0]])[2] < 0
        sides = [(corner, (corner + 1) % len(each)) for corner in range(len(each))]
        for a, b in sorted(sides, key=lambda side: -anchors[list(side), 1].sum()):
            yield (each[a] + each[b]) / 2, RING[24 if clockwise else 72], 1, (a, b)
    yield from ((middle, way, float(radius), None) for way in _AROUND)
