"""`modelgen run`: one simulation, its summary and its files."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from modelgen.cli.inputs import check_output, given, load_system, split_settings
from modelgen.cli.terminal import BAD_INPUT, FAILED, OK, complain, counted, print_json, print_table
from modelgen.errors import ModelError, ModelgenError, SimulationError
from modelgen.quantities import printable
from modelgen.result import EVENT_KINDS, Result
from modelgen.system import System

_SUFFIXES = {
    "out": (".npz", ".csv"),
    "plot": (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp"),
    "animate": (".gif", ".mp4", ".html", ".htm"),
}


def execute(options: Namespace) -> int:
    _check_files(options)
    system = load_system(options.model, options.backend, given(options, *_SUFFIXES).values())
    keywords = split_settings(system, options.set)
    keywords |= given(options, "rtol", "atol", "method", "step")
    if options.inputs:
        keywords["inputs"] = _read_inputs(system, options)
    _check_pictures(system, keywords, options)
    keywords |= given(options, "dt", "max_step", "until", "progress")
    try:
        run, failure = system.simulate(options.t_end, **keywords), None
    except SimulationError as error:
        run, failure = error.result, error
    if run is None:
        if options.json:
            print_json({"model": system.name, "success": False, "message": str(failure)})
        complain(failure)
        return FAILED
    try:
        if options.json:
            print_json(_summary(run))
        else:
            _print_summary(run)
    except BrokenPipeError:  # a reader that stops early, such as `head`, must not cost the files
        _write_files(run, options)
        raise
    if failure:
        complain(failure)
    written = _write_files(run, options)
    for path in () if options.json else written:
        print(f"Wrote {path}")
    all_written = len(written) == len(given(options, *_SUFFIXES))
    return FAILED if failure else OK if all_written else BAD_INPUT


def _check_files(options: Namespace) -> None:
    for name, path in given(options, *_SUFFIXES).items():
        check_output(path, _SUFFIXES[name], [options.model, *filter(None, [options.inputs])])
    if not options.plot and (options.against or options.degrees):
        raise ModelError("--against and --degrees steer a plot. Add --plot FILE.")
    if not options.animate and given(options, "view", "speed"):
        raise ModelError("--view and --speed steer an animation. Add --animate FILE.")
    if options.quantities and not (options.plot or options.animate):
        raise ModelError("--quantities chooses graphs. Add --plot FILE or --animate FILE.")
    if options.animate and options.quantities and not options.plot:
        from modelgen.view.scene.strip_charts import groups_of

        groups_of(options.quantities)  # raises if they are too many
    if options.animate and options.animate.lower().endswith(".mp4"):
        from modelgen.view.scene.video import find_ffmpeg

        find_ffmpeg()


def _read_inputs(system: System, options: Namespace) -> dict[str, tuple[Any, Any]]:
    """An empty cell leaves its input as it was."""
    from modelgen.tables.reading import read_table

    known = ["t", *system.params, *system.tables]
    table = read_table(options.inputs, known, system.units, dict(options.column))
    times = table.values.pop("t", None)
    if times is None or not table.values or table.unknown:
        unknown = f"has the unknown column {table.unknown[0]!r}, but " if table.unknown else ""
        raise ModelError(
            f"{options.inputs} {unknown}needs a column t, and others named among "
            f"{', '.join(known[1:]) or 'no parameters'}. Name them so, or with --column."
        )
    given = {name: (times[~np.isnan(x)], x[~np.isnan(x)]) for name, x in table.values.items()}
    for name, (own, values) in given.items():
        if not len(own):
            raise ModelError(f"The column {name!r} of {options.inputs} is empty. Fill or drop it.")
        for value in values[np.isnan(own)][:1]:
            raise ModelError(
                f"A row of {options.inputs} has {name} = {value:g}, but no time. Give it one."
            )
    return given


def _check_pictures(system: System, keywords: dict[str, Any], options: Namespace) -> None:
    """A run of no length shows whether the real one will have what is to be drawn."""
    if not (options.quantities or options.against or options.animate):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            start = system.simulate(0.0, **keywords)
    except SimulationError:
        return  # the real run reports it
    for name in chain(*_panels(start, options), [options.against or "t"]):
        start[name]
    if options.animate and not start.scene:
        start.animate()  # raises, and shows how to add a scene


def _panels(run: Result, options: Namespace) -> list[list[str]]:
    """Names joined by + share a panel."""
    return [[name] if name in run else name.split("+") for name in options.quantities or ()]


def _animate(run: Result, path: str, options: Namespace) -> None:
    """A plot has room for more panels than an animation, which then shows the first of them."""
    from modelgen.view.scene.strip_charts import MOST_GRAPHS

    run.animate(path, plot=_panels(run, options)[:MOST_GRAPHS], **given(options, "view", "speed"))


def _write_files(run: Result, options: Namespace) -> list[str]:
    """Write all that can be written, and give their paths."""
    writers: dict[str, Callable[[str], object]] = {
        "out": run.save,
        "plot": lambda path: run.plot(
            *_panels(run, options),
            x=options.against or "t",
            path=path,
            degrees=options.degrees,
        ),
        "animate": lambda path: _animate(run, path, options),
    }
    written = []
    for name, path in given(options, *writers).items():
        try:
            writers[name](path)
        except ModelgenError as error:
            complain(error)
        else:
            written.append(path)
    return written


def _summary(run: Result) -> dict[str, Any]:
    ends = _ends(run)
    return {
        "model": run.model,
        "success": run.success,
        "message": run.message,
        "stopped_by": run.stopped_by,
        "t_final": run.t[-1] if len(run.t) else None,
        "samples": len(run.t),
        "events": len(run.events),
        "event_kinds": _event_kinds(run),
        "params": run.params,
        "units": run.units,
        "initial": {name: start for name, start, _ in ends},
        "final": {name: end for name, _, end in ends},
        "stats": run.stats,
    }


def _print_summary(run: Result) -> None:
    outcome = f"stopped by {run.stopped_by!r} at" if run.stopped_by else "ran to"
    if not run.success:
        outcome = "failed; its samples reach"
    unit = printable(run.units.get("t", ""))
    reached = f"t = {run.t[-1]:.10g} {unit}".rstrip() if len(run.t) else "no time"
    print(f"{printable(run.model)} {outcome} {reached}")
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in _event_kinds(run).items())
    print(
        f"{counted(run.stats['steps'], 'step')} and {counted(len(run.events), 'event')}"
        f"{f' ({kinds})' if kinds else ''} in {run.stats['seconds']:.3g} s"
    )
    if len(run.t):
        print()
        print_table(["", "start", "end"], _ends(run), run.units)


def _ends(run: Result) -> list[tuple[str, float, float]]:
    names = [*run.states, *run.outputs, *(["energy"] if run.energy is not None else [])]
    return [(name, run[name][0], run[name][-1]) for name in names if len(run.t)]


def _event_kinds(run: Result) -> dict[str, int]:
    counts = Counter(run.events.kind_code.astype(int).tolist())
    return {EVENT_KINDS[code]: count for code, count in sorted(counts.items())}
