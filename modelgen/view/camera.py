"""What part of the world each frame shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modelgen.view.shapes import Shape

Array = NDArray[np.float64]

# The camera follows once the motion covers this many times the size of the system. It waits
# longer where the motion itself is the thing to see: along the ground or a trace, or of one body.
_FOLLOW_SOON, _FOLLOW_LATE = 1.5, 8.0
_MARGIN = 0.2  # of the picture's content, shared between both sides
_LEEWAY = 0.15  # of the system's size, within which a following camera need not move
_NARROWEST = 0.5  # a picture's short side over its long one
_STEADYING = 12  # frames on each side that the camera's path is averaged over


@dataclass(frozen=True)
class Camera:
    centre: Array  # (frames, 2), in the world
    scale: float  # pixels for a unit of length, on both axes
    width: int
    height: int

    def pixels(self, points: Array) -> Array:
        """World points (frames, points, 2) as pixels from the picture's centre, y upwards."""
        return (points - self.centre[:, np.newaxis]) * self.scale

    @property
    def grid_step(self) -> float:
        """A round length, of which the picture's long side holds from 3 to 8."""
        least = max(self.width, self.height) / self.scale / 8
        power = 10.0 ** math.floor(math.log10(least))
        return next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= least)


def aim(shapes: Sequence[Shape], size: int, follow: bool | None) -> Camera:
    """A camera that keeps every solid in view, and moves only along an axis where it must."""
    points = _points_of_interest(shapes)
    low, high = points.min(axis=1), points.max(axis=1)
    system = (high - low).max(axis=0)
    traces = [shape.points for shape in shapes if shape.kind == "trace"]
    everything = np.concatenate([points, *traces], axis=1).reshape(-1, 2)
    whole = np.ptp(everything, axis=0)
    travel = high.max(axis=0) - low.min(axis=0)
    if follow is None:
        late = len(shapes) == 1 or any(s.kind in ("ground", "slider", "trace") for s in shapes)
        pinned = (np.ptp(points, axis=0) == 0).all(axis=1).any()
        follows = travel > system.max() * (_FOLLOW_LATE if late or pinned else _FOLLOW_SOON)
    else:
        follows = np.full(2, bool(follow))
    follows &= system.max() > 0  # a lone point has no size to fill the picture with

    content = np.where(follows, (1 + _LEEWAY) * system.max(), whole)
    span = content + _MARGIN * content.max()
    longest = span.max() or 1.0
    width, height = (2 * math.ceil(size / 2 * max(s / longest, _NARROWEST)) for s in span)
    moving = np.clip(_steadied((low + high) / 2), high - content / 2, low + content / 2)
    still = everything.min(axis=0) + whole / 2
    return Camera(np.where(follows, moving, still), float(size / longest), width, height)


def _points_of_interest(shapes: Sequence[Shape]) -> Array:
    solids = [shape.outline() for shape in shapes if shape.kind not in ("ground", "trace")]
    points = np.concatenate(solids or [shape.points for shape in shapes], axis=1)
    middle = points.mean(axis=1, keepdims=True)
    for shape in shapes:
        if shape.kind == "ground" and shape.direction is not None:
            along = shape.direction[:, np.newaxis]
            distance = ((middle - shape.points) * along).sum(axis=2, keepdims=True)
            points = np.concatenate([points, shape.points + distance * along], axis=1)
    return points


def _steadied(path: Array) -> Array:
    """A moving average, since a spinning shape makes its bounding box shake."""
    reach = min(_STEADYING, len(path) - 1)
    padded = np.pad(path, [(reach, reach), (0, 0)], mode="reflect", reflect_type="odd")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0).mean(axis=2)
