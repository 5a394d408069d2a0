"""Markers: angles, forces and torques, sized by the picture. markers.js finds the same points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from modelgen.typing import Array

MARKERS = ("angle", "torque", "force")
# An arc's points: its centre, the ARC points along it, and one that its arrowhead points from.
ARC = 33
HEAD_TURN = 0.35  # radians, by which that last point is short of the arc's end
FULL_SWEEP = 1.5 * np.pi  # of the largest torque
# As parts of the largest load: one that is drawn too long rather than lost, and how long that is;
# and the most that is drawn, where a slider takes a load past the largest.
LEAST_SEEN, SHORTEST, LONGEST = 1e-3, 0.2, 1.25
ROUNDING = 1e-9  # radians: an angle this far below zero is not a whole turn

# As parts of the picture's long side.
_SIZES = {"angle": 0.085, "torque": 0.11, "force": 0.22}
_NEXT_ARC = 0.05  # by which each further arc about one point is larger


def sized(
    scene: Sequence[Mapping[str, Any]],
    given: Mapping[int, Array],
    named: Mapping[int, Array],
    side: float,
) -> dict[int, dict[str, Any]]:
    """The markers with their sizes, by index. `side` is the picture's, in the world.

    `given` has what each is made from over the whole run, and `named` the quantity that its label
    names, if any. All forces share one scale, and so do all torques.
    """
    found, largest = {}, dict.fromkeys(MARKERS, 0.0)
    outermost: dict[str, float] = {}  # the arc about each point
    for index, points in given.items():
        kind, amounts = scene[index]["kind"], np.linalg.norm(points[:, 1], axis=1)
        largest[kind] = max(largest[kind], float(amounts[np.isfinite(amounts)].max(initial=0)))
    for index, points in given.items():
        shape = scene[index]
        kind, centre = shape["kind"], repr(shape["points"][0])
        size = _SIZES[kind]
        if kind != "force":
            size = outermost[centre] = max(size, outermost.get(centre, 0) + _NEXT_ARC)
        found[index] = {**shape, "size": side * size}
        if kind == "angle":
            found[index]["sense"] = _sense(points, named.get(index))
        else:
            found[index]["largest"] = largest[kind]
    return found


def drawn(kind: str, given: Array, recipe: Mapping[str, Any]) -> Array:
    """The points to draw, as (times, points, 3). With no size yet, all are at the first."""
    centre, size = given[:, 0], recipe["size"]
    if kind == "angle":
        start, across, sweep = _between(given, recipe["planar"])
        sweep += 2 * np.pi * recipe["sense"] * (recipe["sense"] * sweep < -ROUNDING)
        return _arc(centre, size * start, size * across, 0 * sweep, sweep)
    direction, amount = _unit(given[:, 1]), np.linalg.norm(given[:, 1], axis=1)
    part = amount / recipe["largest"] if recipe["largest"] else np.sign(amount)
    part = np.clip(part, SHORTEST * np.minimum(part / LEAST_SEEN, 1), LONGEST)
    if kind == "force":
        return np.stack([centre, centre + size * part[:, np.newaxis] * direction], axis=1)
    start, sweep = _square_to(direction) * (amount > 0)[:, np.newaxis], FULL_SWEEP * part
    return _arc(centre, size * start, size * np.cross(direction, start), -sweep / 2, sweep)


def _sense(given: Array, named: Array | None) -> int:
    """1 or -1 for an angle in the plane that passes a half turn, so that its arc does not flip.

    It is then drawn anticlockwise, unless it turns on clockwise. Any other goes the short way. If
    the quantity that its label names is this angle, that says how many turns it has made.
    """
    if given[..., 2].any() or not (len(given) and np.isfinite(given).all()):
        return 0
    sweep = _between(given, planar=True)[2]
    is_named = named is not None and np.allclose(np.exp(1j * named), np.exp(1j * sweep))
    turned = named if named is not None and is_named else np.unwrap(sweep)
    if np.abs(turned).max() <= np.pi:
        return 0
    clockwise = turned[-1] - turned[0] < -np.pi or (is_named and turned.max() <= 0)
    return -1 if clockwise else 1


def _between(given: Array, planar: bool) -> tuple[Array, Array, Array]:
    """The first ray's direction, the one at a right angle to it, and the angle to the second."""
    start, end = (_unit(given[:, ray] - given[:, 0]) for ray in (1, 2))
    along = (start * end).sum(axis=1)
    if planar:
        across = np.cross([0, 0, 1], start)
    else:
        rest = end - along[:, np.newaxis] * start
        in_line = np.linalg.norm(rest, axis=1, keepdims=True) < ROUNDING
        across = np.where(in_line, _square_to(start), _unit(rest))
    return start, across, np.arctan2((across * end).sum(axis=1), along)


def _arc(centre: Array, x: Array, y: Array, first: Array, sweep: Array) -> Array:
    behind = sweep - np.clip(sweep, -HEAD_TURN, HEAD_TURN)
    angles = first[:, np.newaxis] + np.column_stack(
        [np.outer(sweep, np.linspace(0, 1, ARC)), behind]
    )
    turned = np.stack([np.cos(angles), np.sin(angles)], axis=2) @ np.stack([x, y], axis=1)
    return centre[:, np.newaxis] + np.pad(turned, [(0, 0), (1, 0), (0, 0)])


def _unit(vectors: Array) -> Array:
    """A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _square_to(directions: Array) -> Array:
    """At a right angle to each: near the x axis, unless the direction is."""
    axis = np.where(np.abs(directions[:, :1]) < 0.9, [1, 0, 0], [0, 1, 0])
    return _unit(axis - (axis * directions).sum(axis=1, keepdims=True) * directions)
