"""Comparing runs in short pieces, each from a state of the compiled run.

Whole runs of a chaotic model part ways however right both are. A piece holds at most one instant
with events, and only a few steps.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from modelgen.errors import ModelError, SimulationError
from modelgen.reference.backend import Reference
from modelgen.reference.findings import Finding
from modelgen.reference.linear import Rank
from modelgen.reference.run import ComesToRest
from modelgen.reference.symbols import NotCovered
from modelgen.result import Result
from modelgen.typing import Array

if TYPE_CHECKING:
    from modelgen.system import System

RUN_TOLERANCE = 1e-7
STEPS_PER_PIECE = 5
MIN_PIECES, MAX_PIECES = 20, 200  # past the most, a random choice of them is compared
SURVEY_SAMPLES = 100  # they place a failure that leaves no sample of its own
MAX_EVENTS = 10_000
NOT_COVERED = "the reference has no resting contact or friction"


def compare_runs(
    compiled: System,
    reference: System,
    backend: Reference,
    t_end: float,
    random: np.random.Generator,
) -> list[Finding]:
    options: dict[str, Any] = {"rtol": 1e-12, "atol": 1e-12, "max_events": MAX_EVENTS}
    survey = _attempt(compiled, t_end, dt=t_end / SURVEY_SAMPLES, **options)
    if survey is not None and _is_stiff(survey):
        options["method"] = "Radau"
        survey = _attempt(compiled, t_end, dt=t_end / SURVEY_SAMPLES, **options)
    reached = survey.t[-1] if survey is not None and survey.t.size else 0.0
    run = survey and _attempt(compiled, t_end, t_eval=_checkpoints(survey), **options)
    if run is None or not run.t.size:
        finding = Finding("flights", "pieces", RUN_TOLERANCE)
        _same_failure(finding, reference, (0, t_end), "it cannot start", options)
        return [finding]

    pieces = _Pieces(run, reference, backend, options)
    last = len(run.t) - (1 if run.success else 2)
    if last > 0:
        for index in np.sort(random.permutation(last)[:MAX_PIECES]):
            pieces.compare(index)
    if not run.success and len(run.events) < MAX_EVENTS:
        start = max(last, 0)
        span = run.t[start], min(t_end, reached + t_end / MIN_PIECES)
        _same_failure(pieces.flights, reference, span, run.message, pieces.start(start) | options)
    findings = [pieces.flights, pieces.outputs]
    if (
        not backend.model.constraints
        or not backend.motion.inertia(0, run.y[:, 0], compiled.p0).free.size
    ):
        findings.append(_start(compiled, reference))  # else there are many ways to complete it
    return [finding for finding in findings if finding.compared or finding.skipped]


def _attempt(system: System, t_span: Any, **options: Any) -> Result | None:
    try:
        return system.simulate(t_span, **options)
    except SimulationError as error:
        return error.result


def _is_stiff(run: Result) -> bool:
    return bool(run.stats.get("implicit_steps", 0) > run.stats["steps"] / 4)


def _checkpoints(run: Result) -> Array:
    """Times that divide a run into pieces, and keep clear of its events."""
    end = run.t[-1] if run.t.size else 0.0
    count = np.clip(run.stats["steps"] // STEPS_PER_PIECE, MIN_PIECES, 10**5)
    events = np.unique(run.events.t)
    bounds = np.unique(np.concatenate([[0], events, [end]]))
    times = [[0, end] if run.success and not run.stopped_by else [0]]
    for start, stop in zip(bounds, bounds[1:], strict=False):
        if stop - start > 1e-9 * end:
            inside = math.ceil(count * (stop - start) / end)
            # Off round fractions, where a model's own switches and singular positions tend to lie.
            times.append(start + (stop - start) * (np.arange(inside) + 0.4142) / inside)
    return np.unique(np.concatenate(times))


def _start(compiled: System, reference: System) -> Finding:
    finding = Finding("start", "state", RUN_TOLERANCE)
    scale = np.abs(reference.y0).max() + 1e-300
    finding.add(np.abs(compiled.y0 - reference.y0).max() / scale, f"y0 = {compiled.y0.tolist()}")
    return finding


def _same_failure(
    finding: Finding, reference: System, span: Any, message: str, options: dict[str, Any]
) -> None:
    try:
        reference.simulate(span, t_eval=span, **options)
    except (NotCovered, ComesToRest):
        finding.skip(f"the run fails where {NOT_COVERED} ({message})")
    except SimulationError:
        finding.skip(f"both runs fail ({message})")
    else:
        finding.add(math.inf, f"only the generated code fails: {message}")


class _Pieces:
    """The pieces between the samples of a compiled run."""

    def __init__(
        self, run: Result, reference: System, backend: Reference, options: dict[str, Any]
    ) -> None:
        self._run, self._reference, self._options = run, reference, options
        self.flights = Finding("flights", "pieces", RUN_TOLERANCE)
        self.outputs = Finding("outputs", "states", RUN_TOLERANCE)
        self._counted = {event.name for event in backend.model.events if event.terminal > 1}
        self._state_scale = _scale(run.y)
        self._output_scale = _scale(_derived(run))
        self._names, self._instant = run.events.name, np.isin(run.events.kind, ["impact", "event"])
        # Parameters are not logged, so replay the resets: these are the values after each count.
        self._params = [np.array(list(run.params.values()))]
        for t, source, before in zip(
            run.events.t, run.events.source, run.events.before.T, strict=True
        ):
            p, event = self._params[-1], int(source) - len(run.contacts)
            resets = backend.jumps.resets
            is_reset = 0 <= event < len(resets)
            self._params.append(resets[event](t, before, p, Rank())[1] if is_reset else p)

    def start(self, index: int) -> dict[str, Any]:
        return {"initial": self._run.y[:, index], "params": self._params[self._passed(index)]}

    def compare(self, index: int) -> None:
        run = self._run
        start, end = run.t[index : index + 2]
        where = f"from t = {start:.9g} to {end:.9g}"
        stops = run.stopped_by is not None and index + 2 == len(run.t)
        if stops and run.stopped_by in self._counted:
            self.flights.skip("a piece cannot count the events before it")
            return
        span = start, end + stops * max(1e-3 * (end - start), 1e-9 * end)
        try:
            piece = self._reference.simulate(
                span, t_eval=span, **self.start(index), **self._options
            )
        except (NotCovered, ComesToRest):
            self.flights.skip(NOT_COVERED)
            return
        except (ModelError, SimulationError) as error:
            if run.contact_forces[:, index].any():
                self.flights.skip(NOT_COVERED)
            else:
                self.flights.add(math.inf, f"{where} only the reference fails: {error}")
            return

        logged = np.arange(self._passed(index), self._passed(index + 1))
        logged = logged[self._instant[logged]]
        if index == 0:  # the first sample already shows what happened at the start
            logged = logged[run.events.t[logged] > start]
        names, expected = sorted(self._names[logged].tolist()), sorted(piece.events.name.tolist())
        if names != expected:
            self.flights.add(math.inf, f"{where} the events are {names}, not {expected}")
            return
        late = np.abs(run.events.t[logged] - piece.events.t).max(initial=0) / run.t[-1]
        off = np.abs(run.y[:, index + 1] - piece.y[:, -1]) / self._state_scale
        self.flights.add(max(late, off.max()), f"{run.states[off.argmax()]!r} {where}")
        found, expected_values = _derived(run, index), _derived(piece, 0)
        if found.shape != expected_values.shape:
            self.outputs.add(math.inf, "their number differs")
        elif found.size:
            off = np.abs(found - expected_values) / self._output_scale
            self.outputs.add(off.max(), f"t = {start:.9g}")

    def _passed(self, index: int) -> int:
        """How many events a sample comes after."""
        return int(np.searchsorted(self._run.events.t, self._run.t[index], side="right"))


def _derived(run: Result, samples: Any = slice(None)) -> Array:
    """Accelerations, outputs, constraint forces and the scene."""
    rows = [*run.derivatives.values(), *run.outputs.values(), *run.constraint_forces]
    return np.array([row[samples] for row in [*rows, *run.scene_values]])


def _scale(rows: Array) -> Array:
    """The size of each row, or a share of the largest for one that stays near zero."""
    sizes = np.abs(rows).max(axis=-1, initial=0)
    return sizes + 1e-2 * sizes.max(initial=0) + 1e-4
