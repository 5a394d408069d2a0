"""Lyapunov exponents: the mean rates at which a run's tangents grow."""

from __future__ import annotations

from math import isfinite
from typing import Any

import numpy as np

from modelgen.analysis.tangents.core import Tangents
from modelgen.compiled import Compiled
from modelgen.errors import ModelError
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.typing import Array


def lyapunov(compiled: Compiled, request: Request, count: Any, transient: Any) -> Array:
    span, count = abs(request.t1 - request.t0), arguments.whole(count, "count", least=1)
    transient = arguments.number(transient, "transient")
    if not (isfinite(span) and 0 <= transient < span):
        raise ModelError(
            f"Exponents are averaged from transient = {transient:g} to the end of a span of "
            f"{span:g}. Give a finite span, and a transient from 0 up to less than that."
        )
    times = request.t0 + np.sign(request.t1 - request.t0) * transient, request.t1
    return np.sort(Tangents(compiled, request).growth(count, times))[::-1] / (span - transient)
