"""`run.plot`: from a run and the user's choice of quantities to a figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from modelgen.files import PathLike
from modelgen.view import sampling
from modelgen.view.figure import figure_path, finished
from modelgen.view.plots import panels
from modelgen.view.plots.curves import axes_for, check_style, draw_panels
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
    default = panels.default_groups(run.states, run.coordinates, run.energy is not None)
    across, arranged = panels.arrange(groups or default, x, degrees, run.__getitem__)
    if not _marks_samples(style):
        curves, joined = sampling.resolved(run, panels.quantities_in(across, arranged))
        arranged = panels.refilled(across, arranged, curves)
        style = style if joined or across.name == "t" else _DOTS | dict(style)
    if not groups and ax is None:
        arranged = panels.by_size(arranged)
    after = dict(zip(run.states, run.events.after, strict=True))
    marks = [
        Marks(f"{kind}s", run.events.during(run.t, kind), run.events.t, after)
        for kind in (("impact", "event") if impacts else ())
    ]
    axes, shown = axes_for(arranged, ax, on_screen=target is None)
    draw_panels(axes, across, shown, marks, style, own=ax is None)
    return finished(axes[0], target, run.model if title is None and ax is None else title)


def _marks_samples(style: Mapping[str, Any]) -> bool:
    """Whether the user asked to see the samples themselves, as for a stroboscopic map."""
    return style.get("marker") not in (None, "", " ", "none", "None")
