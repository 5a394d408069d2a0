"""The samples of runs whose end is not known beforehand."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from modelgen.errors import SimulationError
from modelgen.result import Result
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.typing import Array

_EARLY = 0.1  # of the span


def sample_times(simulate: Callable[[Request], Result], request: Request, dt: object) -> Array:
    """Times across the run, which is made once without samples to see where it ends.

    Samples do not affect steps, so the run that takes them ends at the same time.
    """
    t0, states = request.t0, len(request.initial)
    if dt is not None:  # checked before the wait
        arguments.sample_times(t0, np.nextafter(t0, request.t1), dt, None, states)
    try:
        end = simulate(replace(request, dense_output=False)).t[-1]
    except SimulationError as error:
        if error.result is None or not error.result.t.size:
            raise
        end = error.result.t[-1]
    return arguments.sample_times(t0, float(end), dt, None, states)[:-1]  # it takes the last itself


def spanning(result: Result, simulate: Callable[[Request], Result], request: Request) -> Result:
    """If an event has ended a run early, the same run with default samples across its length."""
    t0, end = request.t0, float(result.t[-1])
    if not 0 < abs(end - t0) < _EARLY * abs(request.t1 - t0) < np.inf:
        return result
    return simulate(replace(request, times=arguments.even_times(t0, end)[:-1], progress=None))
