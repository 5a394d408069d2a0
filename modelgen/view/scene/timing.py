"""Which instants of a run become frames."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from modelgen.typing import Array
from modelgen.warning import warn

_TOO_BRIEF = 0.25  # seconds: a run shorter than this cannot be followed in real time
_SLOWED_TO = 4.0


@dataclass(frozen=True)
class Schedule:
    times: Array  # of the frames, evenly spaced
    fps: float
    speed: float  # of the run's time against the clock's


def schedule(start: float, end: float, fps: float, speed: float | None, limit: int) -> Schedule:
    """At most `limit` frames. A long run is sped up to fit, or cut if its speed is given."""
    duration, longest = abs(end - start), (limit - 1) / fps
    advice = "Choose a part with t_span=(start, end), or raise max_frames."
    if speed is None and duration > longest:
        speed = duration / longest
        warn(
            f"The run lasts {duration:g} s, so it is sped up {speed:.3g} times to fit {limit} "
            f"frames. {advice}"
        )
    elif speed is None and 0 < duration < min(_TOO_BRIEF, longest):
        speed = duration / min(_SLOWED_TO, longest)
        warn(
            f"The run lasts only {duration:g} s, so it is slowed down {1 / speed:.3g} times. "
            "Choose with speed=."
        )
    elif speed is None:
        speed = 1.0
    elif duration > longest * speed * (1 + 1e-9):
        end = start + math.copysign(longest * speed, end - start)
        warn(f"At speed {speed:g}, {limit} frames are cut off at t = {end:g}. {advice}")
    steps = max(round(abs(end - start) / speed * fps), int(end != start))
    return Schedule(np.linspace(start, end, steps + 1), fps, speed)


def onto_impacts(times: Array, impacts: Array, impulses: Array) -> Array:
    """Move each inner frame onto the hardest impact within half a frame of it.

    An impact lasts no time, so even frames would show bodies that turn back without touching.
    """
    moved = times.copy()
    if len(times) > 2 and len(impacts):
        frames = np.rint((impacts - times[0]) / (times[-1] - times[0]) * (len(times) - 1))
        inner = np.flatnonzero((frames > 0) & (frames < len(times) - 1))
        hardest_first = inner[np.argsort(-np.abs(impulses[inner]), kind="stable")]
        chosen, first = np.unique(frames[hardest_first], return_index=True)
        moved[chosen.astype(np.intp)] = impacts[hardest_first[first]]
    return moved


def subdivided(times: Array, parts: int) -> Array:
    """The times, with each interval split into equal parts."""
    inner = times[:-1, np.newaxis] + np.diff(times)[:, np.newaxis] * (np.arange(parts) / parts)
    return np.append(inner, times[-1])
