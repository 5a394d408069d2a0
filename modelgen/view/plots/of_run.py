"""`run.plot`: from a run and the user's choice of quantities to a figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from modelgen.files import PathLike
from modelgen.view import sampling
from modelgen.view.figure import figure_path, finished
from modelgen.view.plots import grouping, panels
from modelgen.view.plots.curves import axes_for, check_style, draw_panels, has_columns
from modelgen.view.plots.panels import Marks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from modelgen.result import Result

_DOTS = {"linestyle": "none", "marker": ","}


def plot_run(
    run: Result,
    chosen: Sequence[Any],
    x: Any,
    path: PathLike | None,
    ax: Any,
    degrees: Any,
    impacts: bool,
    title: str | None,
    style: Mapping[str, Any],
) -> Figure:
    target, groups = figure_path(path, run.model), panels.chosen_groups(chosen)
    check_style(style)
    # The user's own axes are for a number of panels that does not depend on the values.
    default = grouping.default_groups if ax is None else grouping.coarse_groups
    across, arranged = panels.arrange(groups or default(run), x, degrees, run)
    if not _marks_samples(style):
        curves, joined = sampling.resolved(run, panels.quantities_in(across, arranged))
        arranged = panels.refilled(across, arranged, curves)
        style = style if joined or across.name == "t" else _DOTS | dict(style)
    after = dict(zip(run.states, run.events.after, strict=True))
    marks = [
        Marks(f"{kind}s", run.events.during(run.t, kind), run.events.t, after)
        for kind in (("impact", "event") if impacts else ())
    ]
    axes, shown = axes_for(arranged, ax, on_screen=target is None, may_wrap=not groups)
    draw_panels(axes, across, shown, marks, style, own=ax is None)
    title = run.model if title is None and ax is None else title
    return finished(axes[0], target, title, over_all=ax is None and has_columns(axes))


def _marks_samples(style: Mapping[str, Any]) -> bool:
    """Whether the user asked to see the samples themselves, as for a stroboscopic map."""
    return style.get("marker") not in (None, "", " ", "none", "None")
