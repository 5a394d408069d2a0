"""`run.draw`: one instant of a scene as a Matplotlib figure, in the world's own coordinates."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon

from modelgen.errors import ModelError
from modelgen.files import PathLike
from modelgen.typing import Array
from modelgen.view.figure import figure_path, finished, new_figure
from modelgen.view.lettering import captioned
from modelgen.view.sampling import scene_at
from modelgen.view.scene.film import Film, shoot, view_of
from modelgen.view.scene.picture import marks
from modelgen.view.style import GRID, LABEL_SIZE, Pen, toned
from modelgen.view.units import with_unit

if TYPE_CHECKING:
    from modelgen.result import Result

_SIZE = 560  # pixels, at 100 to the inch
_POINTS = 0.72  # to such a pixel
_TRACE_INSTANTS = 2000, 100_000  # at least and at most
_INSTANTS_A_STEP = 8


def draw(
    run: Result, t: Any, path: PathLike | None, ax: Any, view: Any, title: str | None
) -> Figure:
    target, seen_from, time = (
        figure_path(path, run.model),
        view_of(run, view),
        _instant(run, t),
    )
    if not isinstance(title, str | None):
        raise ModelError(f'title must be text, or "" for none, not {title!r:.40}.')
    if ax is not None and (not isinstance(ax, Axes) or ax.name != "rectilinear"):
        raise ModelError(
            f"ax must be a plain Matplotlib Axes, for a 3-D view too, not {type(ax).__name__}."
        )
    traced = time != run.t[0] and any(shape["kind"] == "trace" for shape in run.scene)
    lead = int(np.clip(_INSTANTS_A_STEP * run.stats.get("steps", 0), *_TRACE_INSTANTS)) * traced
    times = np.append(np.linspace(run.t[0], time, lead, endpoint=False), time)
    size = _SIZE if ax is None else max(64, round(100 * min(ax.bbox.size) / ax.figure.dpi))
    film = shoot(run, *scene_at(run, times), size=size, view=seen_from, follow=False, lead=lead)
    if ax is None:
        title = f"{run.model}, t = {_rounded(run, film.times[0])}" if title is None else title
        border = 0.7 if seen_from is None else 0.4
        inches = film.camera.width / 100 + border, film.camera.height / 100 + border
        ax = new_figure(inches, on_screen=target is None).subplots()
    _paint(film, ax)
    return finished(ax, target, title)


def _instant(run: Result, t: Any) -> float:
    if not len(run.t):
        raise ModelError("The run has no samples, so there is nothing to draw.")
    low, high = np.sort(run.t[[0, -1]])
    if t is not None and not (isinstance(t, numbers.Real) and low <= t <= high):
        raise ModelError(f"t must be a time in the run, from {low:g} to {high:g}, not {t!r:.40}.")
    return float(run.t[0] if t is None else t)


def _rounded(run: Result, time: float) -> str:
    """With its unit, to four digits, or to a hundredth of the run if that is finer."""
    steps = [abs(time) / 1000, abs(run.t[-1] - run.t[0]) / 100]
    decimals = -math.floor(math.log10(min(filter(None, steps), default=1)))
    return with_unit(f"{round(float(time), decimals) + 0:.12g}", run.units.get("t"))


def _paint(film: Film, ax: Axes) -> None:
    camera = film.camera
    # Two stills of one view agree on where the world's origin is, so they can be overlaid.
    origin = camera.pixels(np.zeros(len(camera.basis)), 0)[:2]
    half = np.array([camera.width, camera.height]) / 2
    limits = (np.array([-half, half]) - origin) / camera.scale
    if ax.has_data():
        limits = np.sort([*limits, *ax.viewLim.get_points()], axis=0)[[0, -1]]
    for order, (pen, points) in enumerate(marks(film, 0)):
        _add(ax, pen, (points - origin) / camera.scale, camera.scale, zorder=2 + order * 1e-6)
    ax.set(xlim=limits[:, 0], ylim=limits[:, 1], aspect="equal")
    if camera.view is None:
        x, y = (captioned(f"${name}$", film.length_unit) for name in "xy")
        ax.set(xlabel=x, ylabel=y, axisbelow=True)
        ax.grid(color=GRID)
    else:
        ax.set_axis_off()


def _add(ax: Axes, pen: Pen, points: Array, scale: float, zorder: float) -> None:
    inside, line = toned(pen.colour, pen.tone), toned(pen.colour, pen.line_tone)
    width = pen.width * _POINTS
    if pen.text:
        place: dict[str, Any] = {"ha": "center", "va": "center", "zorder": zorder}
        x, y = points[0]
        ax.text(x, y, pen.text, color=inside, size=LABEL_SIZE * _POINTS, **place)
    if pen.fill:
        face = toned(pen.colour, pen.tone, pen.fill)
        ax.add_patch(Polygon(points, fc=face, ec=line, lw=width, joinstyle="round", zorder=zorder))
    elif pen.width:
        ax.add_line(Line2D(*points.T, color=line, lw=width, solid_capstyle="round", zorder=zorder))
    for x, y in points if pen.dot else ():
        ax.add_patch(Circle((x, y), pen.dot / scale, fc=inside, lw=0, zorder=zorder))
