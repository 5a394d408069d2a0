"""Smooth runs side by side in SIMD lanes. Their steps are not the engine's."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from modelgen.compiled.backend import Compiled
from modelgen.result import Result
from modelgen.runtime import _native
from modelgen.runtime.backend import AUTOMATIC, Request
from modelgen.runtime.driver import Outcome, result_of
from modelgen.runtime.enums import Status
from modelgen.runtime.samples import Samples
from modelgen.typing import Array


def suits(compiled: Compiled, request: Request, count: int) -> bool:
    is_plain = request.method in (AUTOMATIC, "taylor") and not request.until_rest
    is_plain &= request.inputs is None
    return is_plain and request.t0 != request.t1 and compiled.suits_lanes(count)


def run_in_lanes(
    compiled: Compiled, request: Request, initial: Array, p: Array, cancelled: Array, *samples: Any
) -> tuple[Array, Any]:
    """The final states and the counts of steps: 0 for a run that is left to the engine."""
    y_final, steps = np.empty_like(initial), np.zeros(len(initial), np.int64)
    options, times = _native.Options(request), np.array(request.times)
    _native.Batch(compiled.model.library).run_in_lanes(
        compiled.lanes,
        request.t0,
        request.t1,
        options,
        cancelled,
        initial,
        p,
        times,
        y_final,
        steps,
        *samples,
    )
    return y_final, steps


def replay(compiled: Compiled, request: Request) -> Result | None:
    """One run as its ensemble had it, or None if that was the engine's."""
    started, p = perf_counter(), compiled.all_parameters(request.p)
    samples = Samples.empty(compiled.model, len(request.times))
    arrays = samples.y, samples.rates, samples.outputs
    _, [steps] = run_in_lanes(
        compiled, request, request.initial[None], p[None], np.zeros(1), *arrays
    )
    if not steps:
        return None
    run = _native.Run(compiled.model.library)
    outcome = Outcome(run, Status.OK, request.times, samples, None)
    result = result_of(compiled.model, request, outcome)
    result.stats = {"steps": int(steps), "events": 0, "seconds": perf_counter() - started}
    result.resample = partial(_resample, compiled, request)
    return result


def _resample(
    compiled: Compiled, request: Request, times: Array, dense_output: bool = False
) -> Any:
    """Lanes keep no steps, so there is never a dense output."""
    return replay(compiled, replace(request, times=np.asarray(times, float)))
