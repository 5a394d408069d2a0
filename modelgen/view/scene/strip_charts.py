"""Graphs that grow beside an animation's scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from modelgen.errors import ModelError
from modelgen.quantities import listed
from modelgen.view import sampling
from modelgen.view.plots import panels
from modelgen.view.plots.curves import draw_panels
from modelgen.view.plots.panels import Panel, Series
from modelgen.view.scene.film import Film
from modelgen.view.style import COLOURS

if TYPE_CHECKING:
    from modelgen.result import Result

MOST_GRAPHS = 8
_PANEL_HEIGHT, _TIME_AXIS, _NARROWEST = 90, 40, 320  # pixels, at least
_STYLE = {"font.size": 8, "axes.prop_cycle": cycler(color=COLOURS)}


def groups_of(plot: Any) -> list[tuple[str | None, Sequence[Any]]]:
    """A graph for each quantity in `plot`, or list of them."""
    groups = [] if plot is None else [(None, listed(entry)) for entry in listed(plot)]
    if len(groups) > MOST_GRAPHS:
        raise ModelError(
            f"plot asks for {len(groups)} graphs, and {MOST_GRAPHS} fit. "
            "Put quantities in a list, and they share one."
        )
    return [group for group in groups if group[1]]


def graphs_of(run: Result, plot: Any, start: float, end: float) -> list[Panel]:
    """The panels that `plot` names, over a part of the run."""
    time, chosen = panels.arrange(groups_of(plot), "t", False, run)
    if not chosen:
        return []
    curves, _ = sampling.resolved(run, panels.quantities_in(time, chosen))
    first, last = np.sort(sampling.nearest(curves["t"], np.array([start, end])))
    part = slice(max(first - 1, 0), last + 2)
    return panels.refilled(time, chosen, {name: values[part] for name, values in curves.items()})


def with_graphs(film: Film, graphs: Sequence[Panel]) -> Film:
    """The film, made tall enough for its graphs."""
    height = height_with_graphs(film, len(graphs))
    return replace(film, graphs=graphs, camera=replace(film.camera, height=height))


def height_with_graphs(film: Film, count: int) -> int:
    return max(film.camera.height, _PANEL_HEIGHT * count + _TIME_AXIS if count else 0)


def graphs_width(film: Film) -> int:
    return 2 * round(max(0.4 * max(film.camera.width, film.camera.height), _NARROWEST / 2))


class GrowingGraphs:
    """The graphs are drawn twice, empty and whole. A frame takes its past from the second."""

    def __init__(self, film: Film) -> None:
        inches = (graphs_width(film) + 0.1) / 100, (film.camera.height + 0.1) / 100
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            figure = Figure(inches, dpi=100, layout="constrained")
            self._axes = list(figure.subplots(len(film.graphs), sharex=True, squeeze=False).flat)
            time = Series("t", film.times, film.time_unit)
            draw_panels(self._axes, time, film.graphs, [], {}, own=True)
            if film.times[0] != film.times[-1]:
                self._axes[0].set_xlim(film.times[0], film.times[-1])
            canvas = FigureCanvasAgg(figure)
            self._whole = _pixels(canvas)
            figure.set_layout_engine("none")
            for axis in self._axes:
                for line in axis.lines:
                    line.set_visible(False)
            self._empty = _pixels(canvas)

    def beside(self, scene: Image.Image, time: float) -> Image.Image:
        now = round(self._axes[0].transData.transform((time, 0))[0]) + 1
        parts = np.asarray(scene), self._whole[:, :now], self._empty[:, now:]
        return Image.fromarray(np.hstack(parts))


def _pixels(canvas: FigureCanvasAgg) -> Any:
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]
