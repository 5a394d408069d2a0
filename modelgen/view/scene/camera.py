"""What part of the world each frame shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from modelgen.typing import Array
from modelgen.view.scene.shapes import Shape

# The camera follows once the motion covers this many times the size of the system. It waits
# longer where the motion itself is the thing to see: along the ground or a trace, or of one body.
_FOLLOW_SOON, _FOLLOW_LATE = 1.5, 8.0
_MARGIN = 0.2  # of the picture's content, shared between both sides
_LEEWAY = 0.15  # of the system's size, within which a following camera need not move
_NARROWEST = 0.5  # a picture's short side over its long one
_STEADYING = 12  # frames on each side that the camera's path is averaged over
FLOOR_MARGIN = 0.12  # of the widest reach, by which the floor extends past the motion


@dataclass(frozen=True)
class View:
    """The direction from which a scene in space is seen, in degrees. Rays are parallel."""

    elevation: float
    azimuth: float
    up: int  # the axis

    def basis(self) -> Array:
        """Rows: to the right, upwards in the picture, and towards the eye."""
        a, b = np.radians([self.azimuth, self.elevation])
        right, level = np.array([-np.sin(a), np.cos(a), 0]), np.array([np.cos(a), np.sin(a), 0])
        z = np.array([0, 0, 1])
        rows = [right, np.cos(b) * z - np.sin(b) * level, np.cos(b) * level + np.sin(b) * z]
        return np.array(rows) @ UPRIGHT[self.up]


# By the axis that is up: a turn that takes it to z.
UPRIGHT = np.array(
    [[[0, 1, 0], [0, 0, 1], [1, 0, 0]], [[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.eye(3)]
)


@dataclass(frozen=True)
class Camera:
    centre: Array  # (frames, axes), in the world
    reach: Array  # half the size of the box around the centre that the motion keeps within
    follows: NDArray[np.bool_]  # for each axis
    scale: float  # pixels for a unit of length
    width: int
    height: int
    view: View | None = None  # None looks along z at a flat scene
    shift: Array = field(default_factory=lambda: np.zeros(3))  # in pixels, to centre a 3-D view

    @cached_property
    def basis(self) -> Array:
        return np.eye(2) if self.view is None else self.view.basis()

    def pixels(self, points: Array, frame: int | None = None) -> Array:
        """World points as pixels from the picture's centre, y upwards. In 3-D, depth comes third.

        They are (points, axes) in one frame, or else (frames, points, axes).
        """
        centre = self.centre[:, np.newaxis] if frame is None else self.centre[frame]
        return (points - centre) @ self.basis.T * self.scale + self.shift[: len(self.basis)]

    @property
    def grid_step(self) -> float:
        """A round length, of which the picture's long side holds from 3 to 8."""
        least = max(self.width, self.height) / self.scale / 8
        power = 10.0 ** math.floor(math.log10(least))
        return next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= least)


def aim(
    shapes: Sequence[Shape], size: int, follow: bool | None, view: View | None = None
) -> Camera:
    """A camera that keeps every solid in view, and moves only along an axis where it must."""
    points = _points_of_interest(shapes)
    low, high = points.min(axis=1), points.max(axis=1)
    system, axes = (high - low).max(axis=0), points.shape[2]
    traces = [shape.points.reshape(-1, axes) for shape in shapes if shape.kind == "trace"]
    everything = np.concatenate([points.reshape(-1, axes), *traces])
    whole = np.ptp(everything, axis=0)
    travel = high.max(axis=0) - low.min(axis=0)
    if follow is None:
        late = len(shapes) == 1 or any(s.kind in ("ground", "slider", "trace") for s in shapes)
        pinned = (np.ptp(points, axis=0) == 0).all(axis=1).any()
        follows = travel > system.max() * (_FOLLOW_LATE if late or pinned else _FOLLOW_SOON)
    else:
        follows = np.full(axes, bool(follow))
    follows &= system.max() > 0  # a lone point has no size to fill the picture with

    content = np.where(follows, (1 + _LEEWAY) * system.max(), whole)
    moving = np.clip(_steadied((low + high) / 2), high - content / 2, low + content / 2)
    centre = np.where(follows, moving, everything.min(axis=0) + whole / 2)
    camera = Camera(centre, content / 2, follows, 1.0, size, size, view)
    if view is None:
        return _fitted(camera, content, _MARGIN)
    seen = np.concatenate([_silhouette(shape, camera) for shape in shapes])[:, :2]
    camera = _fitted(camera, np.ptp(seen, axis=0), _MARGIN / 2)
    middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
    return replace(camera, shift=np.append(-middle * camera.scale, 0))


def floor_patch(ground: Shape, camera: Camera, frame: int) -> tuple[Array, Array, Array]:
    """The part of the ground under the camera: its middle, its two axes, and its half sizes."""
    assert ground.direction is not None
    along, normal = ground.direction[frame], ground.at([frame]).normal()[0]
    axes, centre = np.array([along, np.cross(normal, along)]), camera.centre[frame]
    middle = centre - normal * ((centre - ground.points[frame, 0]) @ normal)
    widest = camera.reach.max() or 1.0
    return middle, axes, np.maximum(np.abs(axes) @ camera.reach, widest / 3) + FLOOR_MARGIN * widest


def _fitted(camera: Camera, content: Array, margin: float) -> Camera:
    span, size = content + margin * content.max(), camera.width
    longest = span.max() or max(1.0, 1e-6 * np.abs(camera.centre).max())  # a lone point
    width, height = (2 * math.ceil(size / 2 * max(s / longest, _NARROWEST)) for s in span)
    return replace(camera, scale=float(size / longest), width=width, height=height)


def _silhouette(shape: Shape, camera: Camera) -> Array:
    """Points that bound a shape in a 3-D view, over all frames."""
    if shape.kind == "ground":
        middle, axes, halves = floor_patch(shape, camera, 0)
        return camera.pixels(middle + (np.array([*product((-1, 1), repeat=2)]) * halves) @ axes, 0)
    return replace(shape, points=camera.pixels(shape.points)).outline().reshape(-1, 3)


def _points_of_interest(shapes: Sequence[Shape]) -> Array:
    solids = [shape.outline() for shape in shapes if shape.kind not in ("ground", "trace")]
    points = np.concatenate(solids or [shape.points for shape in shapes], axis=1)
    middle = points.mean(axis=1, keepdims=True)
    for shape in shapes:
        if shape.kind == "ground":
            normal = shape.normal()[:, np.newaxis]
            height = ((middle - shape.points) * normal).sum(axis=2, keepdims=True)
            points = np.concatenate([points, middle - height * normal], axis=1)
    return points


def _steadied(path: Array) -> Array:
    """A moving average, since a spinning shape makes its bounding box shake."""
    reach = min(_STEADYING, len(path) - 1)
    padded = np.pad(path, [(reach, reach), (0, 0)], mode="reflect", reflect_type="odd")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0).mean(axis=2)
