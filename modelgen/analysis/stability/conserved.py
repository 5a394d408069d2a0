"""The linear totals that a model conserves, such as the mass in a network of reactions."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import scipy.linalg

from modelgen.analysis.subspaces import unit_rows
from modelgen.compiled import Compiled
from modelgen.errors import ModelgenError
from modelgen.runtime.backend import Request
from modelgen.typing import Array

_POINTS, _TRIES = 3, 12  # at which the model has a value; and at most
_SPREAD = 0.3  # of each state's size
_LEAK = 1e-13  # of the rates' terms: a total that changes by less is conserved


def conserved_totals(compiled: Compiled, request: Request, y: Array) -> Array:
    """A row of weights for each: those that cancel the rates and their slopes, anywhere near `y`.

    A mechanism that keeps its momentum keeps its centre of mass at rest, so that is one more.
    """
    samples = _sample(compiled, request, y)
    totals = _cancelling(samples)
    names, speeds = compiled.names, compiled.description.speeds
    if speeds and speeds == names.coordinates:
        momenta = _cancelling(samples[speeds : 2 * speeds])
        totals = np.vstack([totals, np.pad(momenta, [(0, 0), (0, len(y) - speeds)])])
    return totals


def _sample(compiled: Compiled, request: Request, y: Array) -> Array:
    """Columns of rates and of slopes. States keep their signs, as concentrations must."""
    random, found = np.random.default_rng(0), []
    sizes = np.where(y == 0, abs(y).max() or 1, y)
    for attempt in range(_TRIES):
        at = y + _SPREAD ** (1 + attempt // _POINTS) * sizes * random.uniform(0.5, 1, len(y))
        with suppress(ModelgenError):
            rates = compiled.rhs(request.t0, at, request.p)
            found.append(np.column_stack([rates, compiled.jac(request.t0, at, request.p) * sizes]))
        if len(found) == _POINTS:
            break
    return np.hstack(found) if found else np.eye(len(y))


def _cancelling(samples: Array) -> Array:
    columns = unit_rows(samples.T).T
    lengths = np.linalg.norm(columns, axis=1)
    lengths[lengths == 0] = 1
    square = scipy.linalg.qr((columns / lengths[:, None]).T, mode="r")[0][: len(lengths)]
    found = scipy.linalg.null_space(square, _LEAK).T
    if len(found):  # in echelon form, no total of small states is mixed with one of large states
        pivots = scipy.linalg.qr(found, mode="r", pivoting=True)[1][: len(found)]
        found = np.linalg.solve(found[:, pivots], found)
    return np.where(abs(found) > _LEAK, found, 0) / lengths
