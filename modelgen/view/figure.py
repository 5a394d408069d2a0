"""Matplotlib figures that save safely, and show once in a notebook."""

from __future__ import annotations

import io
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from modelgen.files import PathLike, atomic_path, output_path
from modelgen.view.lettering import literal


class _Figure(Figure):
    _showing = False
    _shown_in: int | None = None  # the cell that has just shown it, while pyplot held it

    def _repr_png_(self) -> bytes:
        # A notebook learns to show figures only once pyplot has made one.
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()

    def _ipython_display_(self) -> None:
        """A cell shows its value and then every open figure, and a widget does so in reverse."""
        if self._showing or "inline" not in matplotlib.get_backend():
            raise NotImplementedError  # IPython then formats it as any figure
        from IPython import display, get_ipython
        from matplotlib import pyplot

        cell, shown_in, self._shown_in = get_ipython().execution_count, self._shown_in, None
        if shown_in == cell and not self.stale:
            return
        self._showing = True
        try:
            display.display(self)
        finally:
            self._showing = False
        if self.canvas.manager and pyplot.fignum_exists(self.canvas.manager.num):
            pyplot.close(self)
            self._shown_in, self.stale = cell, False


def new_figure(inches: tuple[float, float], on_screen: bool) -> Figure:
    if on_screen:
        try:
            from matplotlib import pyplot

            return pyplot.figure(figsize=inches, layout="constrained", FigureClass=_Figure)
        except ImportError:  # the configured backend wants a display, and there is none
            pass
    # pyplot would keep every figure of a loop that only writes files.
    return _Figure(figsize=inches, layout="constrained")


def figure_path(path: PathLike | None, model: str) -> Path | None:
    suffixes = [f".{name}" for name in FigureCanvasBase.get_supported_filetypes()]
    return None if path is None else output_path(path, suffixes, model)


def finished(axes: Axes, target: Path | None, title: str | None, over_all: bool = False) -> Figure:
    """The figure that holds the axes, saved if there is a target. The title is theirs, or its."""
    figure = axes.figure.figure  # the whole figure, if the axes are in a subfigure
    if title is not None:
        (figure.suptitle if over_all else axes.set_title)(literal(title))
    if target is not None:
        with atomic_path(target) as partial:
            figure.savefig(partial)
    return figure
