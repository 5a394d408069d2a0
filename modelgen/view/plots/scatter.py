"""Plots of points, such as Poincaré sections and bifurcation diagrams."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from modelgen.errors import ModelError
from modelgen.typing import Array
from modelgen.view.figure import new_figure
from modelgen.view.lettering import captioned, typeset
from modelgen.view.style import COLOURS
from modelgen.view.units import written

_INCHES = (6.4, 4.4)
_DOT_SIZES = (0.7, 5.0)  # points across
_INK = 130  # a dot's size times the root of their number, so that a crowd stays open
_MOST_VECTOR_DOTS = 5000  # more would make a PDF or an SVG slow to open


def dots(across: Array, up: Array, ax: Any, on_screen: bool, style: dict[str, Any]) -> Axes:
    """Draws them on the user's `ax`, or on a new figure's."""
    if ax is not None and not isinstance(ax, Axes):
        raise ModelError(f"ax must be one Matplotlib Axes, not {ax!r:.80}.")
    axes = ax or new_figure(_INCHES, on_screen).add_subplot()
    usual = {
        "color": COLOURS[len(axes.lines) % len(COLOURS)],
        "linestyle": "none",
        "marker": "o",
        "markeredgewidth": 0,
        "markersize": np.clip(_INK / np.sqrt(len(up) + 1), *_DOT_SIZES),
        "rasterized": len(up) > _MOST_VECTOR_DOTS,
    }
    axes.plot(across, up, **usual | normalize_kwargs(style, Line2D))
    return axes


def label_axes(axes: Axes, across: str, up: str, units: Mapping[str, str]) -> None:
    x, y = (captioned(typeset(name), written(units.get(name))) for name in (across, up))
    axes.set(xlabel=x, ylabel=y)
