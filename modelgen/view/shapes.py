"""A scene's shapes, placed in the world at each instant."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError

Array = NDArray[np.float64]

_KINDS = ("polygon", "circle", "particle", "rod", "spring", "slider", "ground", "trace")


@dataclass(frozen=True)
class Shape:
    kind: str
    # (times, points, 2). A circle has its centre, then the ends of two perpendicular radii.
    points: Array
    direction: Array | None = None  # (times, 2), along a slider's guide or the ground

    def outline(self) -> Array:
        """Points whose bounding box is the shape's."""
        if self.kind != "circle":
            return self.points
        centre = self.points[:, :1]
        reach = np.linalg.norm(self.points[:, 1:] - centre, axis=1, keepdims=True)
        return np.concatenate([centre - reach, centre + reach], axis=1)


def place(shape: Mapping[str, Any], values: Array) -> Shape:
    """A shape of `flatten_scene`, given the scene's values as (rows, times)."""
    try:
        return _placed(shape, values)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ModelError(
            f"The run's scene holds a shape that this version cannot draw ({error!r}). "
            "Build and run the model again."
        ) from error


def _placed(shape: Mapping[str, Any], values: Array) -> Shape:
    def number(entry: Any) -> Array:
        scale, row = entry
        return float(scale) * (np.ones(values.shape[1]) if row is None else values[row])

    def points(field: str) -> Array:
        return np.array([[number(x), number(y)] for x, y in shape[field]]).transpose(2, 0, 1)

    kind = _KINDS[_KINDS.index(shape["kind"])]
    if "pose" in shape:
        origin, axes = np.split(points("pose"), [1], axis=1)
        if kind == "circle":
            local = np.multiply.outer(number(shape["radius"]), [[0, 0], [1, 0], [0, 1]])
        else:
            local = points("points")
        return Shape(kind, origin + local @ axes)
    if "angle" in shape:
        angle = number(shape["angle"])
        return Shape(kind, points("points"), np.stack([np.cos(angle), np.sin(angle)], axis=1))
    return Shape(kind, points("points"))
