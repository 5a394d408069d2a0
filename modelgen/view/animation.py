"""From a run's scene to an animation, in a file or a notebook."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from modelgen.errors import ModelError
from modelgen.files import PathLike, atomic_path, output_path
from modelgen.quantities import two_numbers
from modelgen.typing import Array
from modelgen.view.sampling import scene_at
from modelgen.view.scene import timing
from modelgen.view.scene.film import Film, shoot, view_of
from modelgen.view.scene.strip_charts import graphs_of, with_graphs
from modelgen.view.web import player

if TYPE_CHECKING:
    from PIL.Image import Image

    from modelgen.result import Result

# By suffix: frames a second, and the most frames. That is 30 s, 2 minutes and 1 minute of play.
_FORMATS = {".gif": (25, 751), ".mp4": (30, 3601), ".html": (50, 3001), ".htm": (50, 3001)}
_TRACE_RATE = 100  # points for a second of play
_MAX_FPS, _MAX_FRAMES, _SIZES = 240, 100_000, (64, 2048)


class Animation:
    """A run's frames. As a notebook cell's value, it plays inline."""

    def __init__(self, film: Film) -> None:
        self._film = film
        self.times = film.times  # the run's time in each frame
        self.fps = film.fps
        self.speed = film.speed

    def __repr__(self) -> str:
        return (
            f"<Animation {self._film.title!r}: {len(self.times)} frames at {self.fps:g} a second>"
        )

    def _repr_html_(self) -> str:
        return player.inline(self._film)

    def to_html(self) -> str:
        """A web page that needs nothing else."""
        return player.page(self._film)

    def frame(self, index: int) -> Image:
        """One frame, as a Pillow image."""
        from modelgen.view.scene.raster import Painter

        return Painter(self._film).frame(range(len(self.times))[index])

    def save(self, path: PathLike) -> None:
        """Write these frames as a `.gif`, an `.mp4` or an `.html`."""
        suffix = output_path(path, [*_FORMATS], self._film.title).suffix.lower()
        with atomic_path(path) as partial:
            if suffix in (".gif", ".mp4"):
                from modelgen.view.scene import video

                (video.write_gif if suffix == ".gif" else video.write_mp4)(self._film, partial)
            else:
                partial.write_text(self.to_html(), "utf-8")


def animate(
    run: Result,
    path: PathLike | None,
    t_span: Any,
    speed: float | None,
    fps: float | None,
    size: int,
    follow: bool | None,
    max_frames: int | None,
    plot: Any,
    view: Any,
) -> Animation:
    seen_from = view_of(run, view)
    suffix = ".html" if path is None else output_path(path, [*_FORMATS], run.model).suffix.lower()
    usual_fps, usual_limit = _FORMATS[suffix]
    size = round(_within(size, "size", *_SIZES))
    plan = timing.schedule(
        *_span(run.t, t_span),
        fps=_within(usual_fps if fps is None else fps, "fps", 0.1, _MAX_FPS),
        speed=None if speed is None else _within(speed, "speed", 1e-100, 1e100),
        limit=int(
            _within(usual_limit if max_frames is None else max_frames, "max_frames", 2, _MAX_FRAMES)
        ),
    )
    graphs = graphs_of(run, plot, *plan.times[[0, -1]])
    traced = any(shape["kind"] == "trace" for shape in run.scene)
    substeps = min(math.ceil(_TRACE_RATE / plan.fps), 10) if traced else 1
    impacts = run.events.during(run.t, "impact")
    wanted = timing.onto_impacts(plan.times, run.events.t[impacts], run.events.impulse[impacts])
    film = shoot(
        run,
        *scene_at(run, timing.subdivided(wanted, substeps)),
        size=size,
        view=seen_from,
        follow=follow,
        fps=plan.fps,
        speed=plan.speed,
        substeps=substeps,
    )
    animation = Animation(with_graphs(film, graphs))
    if path is not None:
        animation.save(path)
    return animation


def _within(value: Any, what: str, least: float, most: float) -> float:
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most):
        raise ModelError(f"{what} must be a number from {least:g} to {most:g}, not {value!r:.40}.")
    return float(value)


def _span(t: Array, t_span: Any) -> tuple[float, float]:
    """The part asked for, within the samples and in the run's direction."""
    if not len(t):
        raise ModelError("The run has no samples, so there is nothing to animate.")
    first, last = float(t[0]), float(t[-1])
    if t_span is None:
        return first, last
    start, end = two_numbers(t_span if np.iterable(t_span) else (first, t_span))
    low, high = max(min(start, end), min(first, last)), min(max(start, end), max(first, last))
    if math.isnan(start + end) or low > high:
        raise ModelError(
            f"t_span must be an end time or (start, end) in the run, which goes from {first:g} "
            f"to {last:g}. It is {t_span!r:.60}."
        )
    return (low, high) if first <= last else (high, low)
