"""A branch of equilibria or cycles against its parameter."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from matplotlib.figure import Figure

from modelgen.files import PathLike
from modelgen.quantities import key_name
from modelgen.view.figure import figure_path, finished
from modelgen.view.plots.scatter import dots, label_axes


def plot_branch(
    branch: Any, name: Any, path: PathLike | None, ax: Any, title: str | None
) -> Figure:
    target, x, y = figure_path(path, branch.model), branch[branch.parameter], branch[name]
    marked = list(branch.marked)
    axes = dots(x[marked], y[marked], ax, target is None, {"zorder": 3})
    colour = axes.lines[-1].get_color()
    # A bifurcation's own point takes the side of its neighbour.
    ends = [(i + 1 if i in marked else i) for i in range(len(x) - 1)]
    for is_stable, steps in groupby(range(len(x) - 1), lambda i: branch.stable[ends[i]]):
        rows = list(steps)
        part = slice(rows[0], rows[-1] + 2)
        axes.plot(x[part], y[part], "-" if is_stable else "--", color=colour)
    for row, (kind, _) in zip(marked, branch.bifurcations, strict=True):
        axes.annotate(kind, (x[row], y[row]), (8, -10), textcoords="offset points")
    label_axes(axes, branch.parameter, key_name(name), branch.units)
    return finished(axes, target, branch.model if title is None and ax is None else title)
