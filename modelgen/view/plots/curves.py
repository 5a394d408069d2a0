"""Panels of curves, drawn with Matplotlib."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from modelgen.errors import ModelError
from modelgen.view.figure import new_figure
from modelgen.view.lettering import literal, typeset
from modelgen.view.plots.overlaps import dashes_of
from modelgen.view.plots.panels import Marks, Panel, Series
from modelgen.view.units import is_in_degrees

_WIDTH, _HALF_WIDTH, _PANEL_HEIGHT, _LEGEND_COLUMN = 7.0, 4.6, 1.9, 1.1  # inches
_ONE_COLUMN = 6  # default panels, at most
_LEGEND_ROWS, _LEGEND_ENTRIES = 8, 64
_FULL_HEIGHT_MARKS = 100  # more would hide the curves, so they become ticks
_MAX_MARKS = 2000  # about a screen's pixels
_CONSERVED = 1e-6  # of the energy
_MARK_COLOURS = ("0.45", "tab:olive")
_DASHES = ("-", "--", ":", "-.")
# A line's label stays the quantity's name, by which programs find it. The legend shows this.
_TYPESET: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def axes_for(
    panels: Sequence[Panel], ax: Any, on_screen: bool, may_wrap: bool = False
) -> tuple[list[Axes], Sequence[Panel]]:
    """The user's `ax`, or a new figure's; and the panels, as one if it is one for all."""
    if ax is None:
        return _new_axes(panels, on_screen, may_wrap and len(panels) > _ONE_COLUMN), panels
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(axis, Axes) for axis in axes):
        raise ModelError(f"ax must be a Matplotlib Axes or several, not {type(ax).__name__}.")
    if len(axes) == 1 and len(panels) > 1:
        aspect, *others = {panel.aspect for panel in panels}
        every = [series for panel in panels for series in panel.series]
        return axes, [Panel(every, aspect=None if others else aspect)]
    if len(axes) < len(panels):
        raise ModelError(
            f"The plot has {len(panels)} panels, but ax has {len(axes)}. "
            "Give an Axes for each panel, or one for all."
        )
    return axes[: len(panels)], panels


def has_columns(axes: Sequence[Axes]) -> bool:
    return any(_place(axis).colspan.start for axis in axes)


def _place(axis: Axes) -> Any:
    return axis.get_subplotspec()


def _new_axes(panels: Sequence[Panel], on_screen: bool, wraps: bool) -> list[Axes]:
    """In a column, or in two halves side by side: velocities are then level with positions."""
    half = len(panels) // 2 if wraps else len(panels)
    cells = [(index % half, index // half) for index in range(2 * half if wraps else half)]
    cells += [(half, 0)] * (len(panels) - len(cells))
    rows, columns = np.max(cells, axis=0) + 1
    legends = max(_legend_columns(len(panel.series)) for panel in panels)
    width = columns * ((_HALF_WIDTH if wraps else _WIDTH) + _LEGEND_COLUMN * legends)
    figure = new_figure((width, max(4.5, 0.8 + _PANEL_HEIGHT * rows)), on_screen)
    grid, axes = figure.add_gridspec(rows, columns), list[Axes]()
    shares = all(panel.aspect is None for panel in panels)  # equal scales need their own limits
    for row, column in cells:
        axes.append(
            figure.add_subplot(grid[row, column], sharex=axes[0] if shares and axes else None)
        )
        axes[-1].tick_params(labelbottom=not shares or (row + 1, column) not in cells)
    return axes


def draw_panels(
    axes: Sequence[Axes],
    x: Series,
    panels: Sequence[Panel],
    marks: Sequence[Marks],
    style: Mapping[str, Any],
    own: bool,
) -> None:
    """Axes of our `own` name an x axis where it has numbers, and have their legends beside them."""
    for index, (axis, panel) in enumerate(zip(axes, panels, strict=True)):
        _draw_curves(axis, x, panel, style)
        if own and [series.name for series in panel.series] == ["energy"]:
            _level_if_conserved(axis, panel.series[0].values)
        drawn = [
            _draw_marks(axis, x, panel, kind, colour)
            for kind, colour in zip(marks, _MARK_COLOURS, strict=False)
        ]
        _add_legend(axis, panel, drawn if index == 0 else [], outside=own)
        if not own or axis.xaxis.get_major_ticks(1)[0].label1.get_visible():
            axis.set_xlabel(x.caption)
        else:
            axis.xaxis.offsetText.set_visible(False)
    if own:
        axes[0].figure.align_ylabels()


def check_style(style: Mapping[str, Any]) -> None:
    try:
        Line2D([], []).set(**style)
    except (AttributeError, TypeError, ValueError) as error:
        raise ModelError(
            f"plot passes {', '.join(style)} on to Matplotlib's lines, which failed: {error}"
        ) from None


def _draw_curves(axis: Axes, x: Series, panel: Panel, style: Mapping[str, Any]) -> None:
    colours = len(matplotlib.rcParams["axes.prop_cycle"])
    earlier = [line.get_xydata().T for line in axis.lines[-colours:]]  # type: ignore[union-attr]
    curves = [
        (x.shown(x.values if series.across is None else series.across), series.shown(series.values))
        for series in panel.series
    ]
    dashes = dashes_of([*earlier, *curves[:colours]])[len(earlier) :]
    for index, (series, curve) in enumerate(zip(panel.series, curves, strict=True)):
        (line,) = axis.plot(*curve, linewidth=1.2)
        if index >= colours:
            line.set_linestyle(_DASHES[index // colours % len(_DASHES)])  # type: ignore[arg-type]
        elif pattern := dashes[index]:
            line.set_linestyle((0, pattern))
        if len(curve[0]) == 1:
            line.set_marker("o")
        line.set(**{"label": literal(series.name), **style})
        entry = typeset(series.name) if panel.has_one_unit else series.caption
        if "label" not in style:
            _TYPESET[line] = entry
        elif len(panel.series) > 1:
            line.set_label(f"{literal(series.name)}, {style['label']}")
            _TYPESET[line] = f"{entry}, {style['label']}"
    axis.set_ylabel(panel.caption)
    axis.grid(alpha=0.25)
    shared = axis.get_shared_x_axes().get_siblings(axis) + axis.get_shared_y_axes().get_siblings(
        axis
    )
    if panel.aspect is not None and set(shared) == {axis}:
        axis.set_aspect(panel.aspect, adjustable="datalim")
    if is_in_degrees(x.unit):
        axis.locator_params(axis="x", steps=[1, 1.5, 3, 4.5, 9, 10])  # ticks at 45, 90, ...


def _level_if_conserved(axis: Axes, energy: Any) -> None:
    """Left to fill the panel, the solver's error would look like physics."""
    spread, size = (np.ptp(energy), abs(energy[0])) if len(energy) else (0, 0)
    if 0 < spread < _CONSERVED * size:
        axis.set_ylim(energy[0] - 0.05 * size, energy[0] + 0.05 * size)
        axis.text(0.01, 0.95, f"constant within {spread:.0e}", transform=axis.transAxes, va="top")


def _draw_marks(axis: Axes, x: Series, panel: Panel, marks: Marks, colour: str) -> Any:
    """Mark the instants, and return what stands for them in the legend, if anything."""
    if not len(marks.entries):
        return None
    if x.name == "t":
        times = _thinned(marks.t[marks.entries])
        height = 1.0 if len(times) <= _FULL_HEIGHT_MARKS else 0.04
        segments = [[(t, 0.0), (t, height)] for t in times]
        lines = LineCollection(segments, colors=colour, linewidths=0.6, alpha=0.6, zorder=1)
        lines.set(transform=axis.get_xaxis_transform(), label=marks.label)
        return axis.add_collection(lines, autolim=False)
    dots = None
    every = marks.entries[:: math.ceil(len(marks.entries) / _MAX_MARKS)]
    for series in panel.series:
        if x.name in marks.states and series.name in marks.states:
            across, up = (s.shown(marks.states[s.name][every]) for s in (x, series))
            dots = axis.scatter(across, up, s=9, color=colour, zorder=3, label=marks.label)
    return dots


def _thinned(times: Any) -> Any:
    """One time for each pixel or so that holds any, so that quiet stretches still show."""
    if len(times) <= _MAX_MARKS:
        return times
    bins = (times - times.min()) / (np.ptp(times) or 1.0) * (_MAX_MARKS - 1)
    return times[np.unique(bins.astype(np.intp), return_index=True)[1]]


def _add_legend(axis: Axes, panel: Panel, marks: Sequence[Any], outside: bool) -> None:
    curves = [line for line in axis.lines if not str(line.get_label()).startswith("_child")]
    handles = [*curves[:_LEGEND_ENTRIES], *(mark for mark in marks if mark is not None)]
    labels = [_TYPESET.get(handle, handle.get_label()) for handle in handles]
    if labels == [typeset(panel.series[0].name)] and not panel.title:
        return
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.0, 1.0), "frameon": False}
    hidden = len(curves) - _LEGEND_ENTRIES
    legend = axis.legend(
        handles,
        ["name"] * len(handles),  # Matplotlib can drop a label that starts with an underscore
        fontsize="small",
        labelspacing=0.3,
        ncols=_legend_columns(len(curves)),
        title=f"and {hidden} more" if hidden > 0 else None,
        **(place if outside else {"loc": "upper right"}),
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _legend_columns(entries: int) -> int:
    return max(1, math.ceil(min(entries, _LEGEND_ENTRIES) / _LEGEND_ROWS))
