"""`System.explore`: the page, with its module, its sliders, its graphs and its scene."""

from __future__ import annotations

import base64
import warnings
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from modelgen.compiled import Compiled
from modelgen.errors import ModelError, ModelgenWarning, SimulationError
from modelgen.explore.sliders import Slider, sliders_of
from modelgen.explore.wasm import compile_module, own_file, require_zig
from modelgen.files import PathLike, atomic_path, output_path
from modelgen.quantities import key_name, look_up
from modelgen.result import Result
from modelgen.runtime import arguments
from modelgen.runtime.enums import EventKind, LogColumn, Status
from modelgen.runtime.samples import Samples
from modelgen.view.plots import grouping, panels
from modelgen.view.scene import strip_charts
from modelgen.view.scene.film import shoot, view_of
from modelgen.view.units import written
from modelgen.view.web.colours import curve_looks
from modelgen.view.web.page import Heading, Layout, assemble, framed

if TYPE_CHECKING:
    from modelgen.system import System

_SUFFIXES = ".html", ".htm"
_SCRIPTS = "following.js", "sliders.js", "address.js", "live.js"
_WINDOW = 10  # seconds of play that the graphs and traces show, and that the camera is aimed by
_SAMPLE_RATE = 480  # in a second of play
_TRIAL_STEPS = 5000  # a slow model's trial run ends after about this many
_SIZE, _GRAPHS_ALONE = 480, 720  # pixels
_SLIDER_HEIGHT, _SLIDER_WIDTH, _SLIDER_ROWS = 44, 340, 6
_CURVES = 6  # in a graph that the user did not choose, which is one for each colour
_SPEEDS = (0.001, 0.01, 0.1, 0.25, 0.5, 1, 2, 4, 10, 100)


class Explorer:
    """A page that runs a model live. As a notebook cell's value, it shows inline."""

    def __init__(self, title: str, page: str, layout: Layout) -> None:
        self._title, self._page, self._layout = title, page, layout

    def __repr__(self) -> str:
        return f"<Explorer {self._title!r}: a page of {len(self._page) / 1000:.0f} kB>"

    def _repr_html_(self) -> str:
        return framed(self._page, self._layout)

    def to_html(self) -> str:
        """A web page that needs nothing else."""
        return self._page

    def save(self, path: PathLike) -> None:
        with atomic_path(output_path(path, _SUFFIXES, self._title)) as partial:
            partial.write_text(self._page, "utf-8")


def explore(
    system: System,
    compiled: Compiled,
    path: PathLike | None,
    sliders: Any,
    plot: Any,
    view: Any,
    speed: Any,
) -> Explorer:
    if path is not None:
        output_path(path, _SUFFIXES, system.name)
    require_zig()
    speed, controls = arguments.positive(speed, "speed"), sliders_of(compiled, sliders)
    trial, columns = _trial_run(system, controls, _WINDOW * speed), _columns(compiled)
    chosen = [[key_name(name) for name in group] for _, group in strip_charts.groups_of(plot)]
    chosen = chosen or _usual_graphs(trial)
    found = {name: look_up(name, columns, "quantity") for group in chosen for name in group}
    _, graphs = panels.arrange([(None, group) for group in chosen], "t", False, trial)
    film, layout = None, Layout(0, _GRAPHS_ALONE, max(320, 120 * len(graphs)))
    if trial.scene:
        seen_from, fps = view_of(trial, view), _SAMPLE_RATE / 4
        film = shoot(trial, trial.t, trial.scene_values, size=_SIZE, view=seen_from, fps=fps)
        layout = Layout.of(film, len(graphs))
    curves = [
        [
            look | {"column": found[series.name]}
            for series, look in zip(graph.series, curve_looks(graph, trial.t, film), strict=True)
        ]
        for graph in graphs
    ]
    across = max(1, (layout.scene + layout.graphs) // _SLIDER_WIDTH)
    layout = replace(
        layout, below=_SLIDER_HEIGHT * (1 + min(-(-len(controls) // across), _SLIDER_ROWS))
    )
    data = {
        "module": base64.b64encode(zlib.compress(compile_module(compiled), 9)).decode(),
        "worker": own_file("libm.js") + own_file("worker.js"),
        "statuses": {status.name: status.value for status in Status},
        "logColumns": [LogColumn.TIME, LogColumn.SOURCE, LogColumn.KIND],
        "kinds": [kind.name.lower() for kind in EventKind],
        "sources": compiled.model.sources,
        "firstSceneColumn": 1 + 2 * len(system.states) + compiled.model.first_scene_column,
        "sliders": [
            asdict(each) | {"unit": written(system.units.get(each.name))} for each in controls
        ],
        "timeUnit": written(system.units.get("t")),
        "graphs": curves,
        "window": _WINDOW,
        "sampleRate": _SAMPLE_RATE,
        "speeds": sorted({speed * factor for factor in _SPEEDS} | {1.0}),
        "speed": speed,
    }
    page = assemble(
        Heading(system.name, system.description),
        layout,
        film,
        data,
        controls=own_file("live.html"),
        script="\n".join(map(own_file, _SCRIPTS)),
        css=own_file("live.css"),
    )
    explorer = Explorer(system.name, page, layout)
    if path is not None:
        explorer.save(path)
    return explorer


def _trial_run(system: System, sliders: Sequence[Slider], span: float) -> Result:
    """The start of the motion, to aim the camera by. If it fails, the page will say so in turn."""
    moved = [slider for slider in sliders if not slider.is_own]
    settings: dict[str, Any] = {
        "initial": {slider.name: slider.value for slider in moved if slider.is_start},
        "params": {slider.name: slider.value for slider in moved if not slider.is_start},
    }
    simulation, end = system.start(**settings), 0.0
    with suppress(SimulationError, ModelError):
        for time in np.geomspace(1e-9 * span, span, 100).tolist():
            simulation.advance(time)
            end = time
            if simulation.stopped_by or simulation.stats["steps"] > _TRIAL_STEPS:
                break
    with warnings.catch_warnings(action="ignore", category=ModelgenWarning):
        return system.simulate(end, **settings)


def _columns(compiled: Compiled) -> dict[str, int]:
    """Where each quantity is in a sample of live.c, which starts with the time."""
    widths = [array.shape[-1] for array in Samples.empty(compiled.model, 1).arrays]
    numbers = np.split(1.0 + np.arange(sum(widths)), np.cumsum(widths[:-1]))
    found = Samples(compiled.model, *numbers).by_name().without_contacts
    return {"t": 0} | {name: int(column) for name, column in found.items()}


def _usual_graphs(run: Result) -> list[list[str]]:
    """The default plot's panels. Beside a scene they are its first two by unit, and the energy."""
    groups = grouping.default_groups(run, by_body=not run.scene)
    names = [list(group[:_CURVES]) for _, group in groups]
    most = 2 if run.scene else strip_charts.MOST_GRAPHS - 1
    return names[:most] + [group for group in names[most:] if group == ["energy"]]
