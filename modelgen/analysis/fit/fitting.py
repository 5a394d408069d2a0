"""Finds the parameters and start values that best explain measurements."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from modelgen.analysis.bounds import within_model
from modelgen.analysis.fit.experiment import Experiment
from modelgen.analysis.fit.least_squares import Problem, Solution
from modelgen.analysis.fit.measurements import measurements
from modelgen.analysis.tangents.sensitivities import checked_names
from modelgen.compiled import Compiled
from modelgen.compiled.inputs import with_inputs
from modelgen.errors import ModelError, ModelgenError
from modelgen.files import as_path
from modelgen.quantities import listed
from modelgen.result import Result
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.runtime.samples import quantities_of
from modelgen.sources import read_by
from modelgen.typing import Array

# A wrong start drifts out of phase with long data and ends in a false minimum. So besides the
# direct fit there is one that sees these parts of the data in turn.
_GROWING_PARTS = (1 / 32, 1 / 16, 1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1.0)
_POINTS_PER_UNKNOWN = 4  # the fewest in a part
_PART_TOLERANCE = 1e-6  # a part only gives the next its start
_UNDETERMINED = 1e-8  # of the largest singular value, with the columns scaled to one


@dataclass(frozen=True, eq=False)
class Fit:
    """What `System.fit` found.

    Attributes:
        values: The free values, by name.
        stderr: Their standard errors, which assume independent noise. One is infinite if the data
            do not determine its value.
        covariance: Their covariance, in the order of `values`.
        residuals: (model - data) / sigma, column after column, without the missing values.
        success: False if no value changes what was measured, if the run does not change smoothly
            with one, or if the search stalled short of a minimum.
        message: How the search ended.
        runs: A run for each experiment, with the values found, sampled at the data's times.
    """

    values: dict[str, float]
    stderr: dict[str, float]
    covariance: Array
    residuals: Array
    success: bool
    message: str
    runs: list[Result]

    @property
    def run(self) -> Result:
        """The first experiment's run."""
        return self.runs[0]


def fit(
    compiled: Compiled, request: Request, free: Any, bounds: Any, columns: Any, **given: Any
) -> Fit:
    """`given` has `data`, `initial`, `sigma` and `t0`: each for all experiments, or a list."""
    names = checked_names(compiled.names, list(free) if isinstance(free, Mapping) else free)
    for name in set(names).intersection(compiled.description.whole_params):
        raise ModelError(
            f"{name!r} was declared an integer, which a fit cannot vary. Fit with each value of it "
            "in turn, or make its symbol without that assumption."
        )
    each = _by_experiment(given)
    experiments = [_experiment(compiled, request, names, columns, **own) for own in each]
    limits = _limits(compiled, names, bounds) if names else np.empty(0)
    problem = Problem(experiments, names, limits)
    points = problem.points
    if not 0 < len(names) <= points:
        raise ModelError(
            f"A fit of {len(names)} values to {points} measurements is not possible. Free at "
            "least one value, and no more than there are measurements."
        )
    best = _best_fit(problem, _guess(problem, free if isinstance(free, Mapping) else {}))
    if fault := problem.fault(best):
        problem = replace(problem, exact=False)
        best = _best_fit(problem, best.x)
        fault = problem.fault(best)
    spare = points - len(names)
    variance = 1.0 if given["sigma"] is not None else best.cost / spare if spare else np.inf
    covariance = _covariance(best.jacobian, variance)
    return Fit(
        values=dict(zip(names, best.x.tolist(), strict=True)),
        stderr=dict(zip(names, np.sqrt(np.diag(covariance)).tolist(), strict=True)),
        covariance=covariance,
        residuals=best.residuals,
        success=fault is None,
        message=fault or best.message,
        runs=[compiled.simulate(each.request_at(best.x)) for each in experiments],
    )


def _by_experiment(given: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not isinstance(data := given["data"], (list, tuple)):
        return [dict(given)]
    if not data:
        raise ModelError("data is an empty list. Give an experiment, or a list of them.")
    columns = {}
    for key, value in given.items():
        is_list = isinstance(value, (list, tuple))
        if key == "initial":  # a list of numbers is one state
            is_list = is_list and not any(isinstance(x, Number) for x in value)
        if is_list and len(value) != len(data):
            raise ModelError(
                f"{key} has {len(value)} entries for {len(data)} experiments. Give one for each."
            )
        columns[key] = value if is_list else [value] * len(data)
    if len({sigma is None for sigma in columns["sigma"]}) > 1:
        raise ModelError("sigma is None for only some experiments. Give one for each, or none.")
    return [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]


def _experiment(
    compiled: Compiled, request: Request, free: list[str], columns: Any, **own: Any
) -> Experiment:
    names, quantities = compiled.names, list(quantities_of(compiled.model))
    settable = [name for name in names.params if name not in names.reset_params]
    if isinstance(own["data"], (str, os.PathLike)):
        read_by[names.model].add(as_path(own["data"]).resolve())
    measured = measurements(
        own["data"], own["sigma"], quantities, settable, dict(names.units), columns
    )
    for name in measured.inputs.keys() & set(free):
        raise ModelError(f"{name!r} is free, but the data has it as an input. Drop one of the two.")
    first = float(measured.t.min(initial=np.inf))
    start = first if own["t0"] is None else arguments.number(own["t0"], "t0")
    if start > first:
        raise ModelError(f"t0 = {start:g} is after the first measurement. Make it earlier.")
    initial, times = arguments.initial_values(names, own["initial"]), np.sort(measured.t)
    end = float(times.max(initial=start))
    request = replace(request, t0=start, t1=end, times=times, initial=initial)
    return Experiment(with_inputs(compiled, request, measured.inputs), request, measured, free)


def _guess(problem: Problem, given: Mapping[Any, Any]) -> Array:
    compiled, request = problem.experiments[0].compiled, problem.experiments[0].request
    names, y0 = compiled.names, compiled.start_state(request.t0, request.initial, request.p)
    values = dict(zip(names.params + names.states, [*request.p, *y0], strict=True))
    for name, value in zip(problem.free, given.values(), strict=False):
        values[name] = arguments.number(value, f"The guess for {name!r}")
    return np.clip([values[name] for name in problem.free], *problem.limits)


def _best_fit(problem: Problem, guess: Array) -> Solution:
    if not np.isfinite(problem.residuals(guess)).all():
        raise ModelError(
            "A measured quantity is not a real number at the fit's start. Change that."
        )
    found, x = [], guess
    with suppress(ModelgenError, ValueError):
        for part in map(problem.until, _GROWING_PARTS):
            if part.points >= _POINTS_PER_UNKNOWN * len(guess):
                x = part.solve(x, _PART_TOLERANCE).x
        found.append(problem.solve(x))
    try:
        found.append(problem.solve(guess))
    except ModelgenError:
        if not found:
            raise
    return min(found, key=lambda each: each.cost)


def _limits(compiled: Compiled, free: list[str], bounds: Any) -> Array:
    """(2, free). They lie within what the model assumes, as of a sign or of a restitution."""
    pairs: dict[str, Any] = dict.fromkeys(free)
    try:
        if isinstance(bounds, Mapping):
            pairs |= {free[arguments.index_of(k, free, "free value")]: v for k, v in bounds.items()}
        elif bounds is not None:
            sides = (np.broadcast_to(side, len(free)) for side in listed(bounds))
            pairs = dict(zip(free, zip(*sides, strict=True), strict=True))
    except (TypeError, ValueError):
        raise ModelError(
            "bounds must be {name: (lowest, highest)}, with None for no limit."
        ) from None
    limits = np.array([within_model(compiled.description, *each) for each in pairs.items()])
    for index in np.flatnonzero(limits[:, 0] >= limits[:, 1]):
        raise ModelError(f"The bounds of {free[index]!r} leave no room. Give (lowest, highest).")
    return limits.T


def _covariance(jacobian: Array, variance: float) -> Array:
    lengths = np.linalg.norm(jacobian, axis=0)
    lengths[lengths == 0] = 1
    _, sizes, Vt = np.linalg.svd(jacobian / lengths, full_matrices=False)
    seen = sizes > _UNDETERMINED * sizes[0]
    root = Vt[seen] / sizes[seen, None] / lengths
    covariance = root.T @ root * variance if variance < np.inf else np.diag(lengths * np.inf)
    unseen = np.flatnonzero((np.abs(Vt[~seen]) > np.sqrt(_UNDETERMINED)).any(axis=0))
    covariance[unseen, unseen] = np.inf
    return covariance
