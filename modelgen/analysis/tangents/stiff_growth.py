"""The growth of tangents that decay too fast for the engine's steps to follow."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from modelgen.analysis.tangents.dual_runs import DualRun
from modelgen.analysis.tangents.frozen_flow import FrozenFlow
from modelgen.analysis.tangents.growth import (
    FIRST_LEG,
    STRETCH_PER_LEG,
    InEngine,
    Space,
    Survey,
    checked,
)
from modelgen.result import PiecewisePolynomial
from modelgen.runtime import _native
from modelgen.runtime.driver import advance, dense_output, steps_per_pause
from modelgen.typing import Array

_STEPS_PER_PIECE = 100  # of the motion, that are kept at once
_LONGEST_FROZEN = 0.0131  # of the span
_MARGIN = 0.25  # of a leg: a leap keeps this far from the ends of its step


def growth_in_duals(space: Space, count: int, times: tuple[float, float]) -> Array:
    """The logs of the stretches between the two times."""
    survey, growth = Survey(space), np.full(count, -np.inf)
    # A frozen flow's errors are parts of the fastest decay, and would swamp the slow exponents.
    if slow := min(survey.slow_directions, count):
        growth[:slow] = InEngine(space, slow, survey).growth(*times)
    is_lost = np.isinf(growth)
    if survey.is_stiff and is_lost.any():
        if space.compiled.description.has_jumps:
            fast = _Leaps(space, count, survey).growth(*times)
        else:
            fast = _without_jumps(space, count, survey.sizes, times)
        growth[is_lost] = np.sort(fast)[::-1][is_lost]
    return growth


class _Step(NamedTuple):
    start: float
    end: float
    motion: PiecewisePolynomial


def _steps(space: Space, times: tuple[float, ...]) -> Iterator[_Step]:
    """Those of a plain run, which stops at each of the times."""
    model = space.compiled.model
    run = _native.Run(model.library)
    space.start(model, run, dense_output=True, method="implicit")
    for time in times:
        while run.t != time:
            checked(model, run, run.advance(time, _STEPS_PER_PIECE))
            motion = dense_output(run, len(model.names.states))
            yield from (_Step(*ends, motion) for ends in pairwise([*motion.starts, run.t]))


def _flow(space: Space, tangents: Array) -> FrozenFlow:
    span = space.request.t1 - space.request.t0
    return FrozenFlow(tangents, FIRST_LEG * span, _LONGEST_FROZEN * abs(span))


def _without_jumps(space: Space, count: int, sizes: Array, times: tuple[float, float]) -> Array:
    basis = np.linalg.qr(space.basis / sizes[:, None])[0]
    flow = _flow(space, space.generic(basis, count, mixed=True))
    run = DualRun(space.compiled.dual.library)
    for start, end, motion in _steps(space, times):
        if start == times[0]:
            flow.growth[:] = 0
        flow.follow(lambda t: space.jacobian(run, t, motion(t), sizes, space.p), start, end)  # noqa: B023
        if space.request.progress:
            space.request.progress(end)
    return flow.growth


class _Leaps(InEngine):
    """Jumps lie where a plain run's steps meet. The engine carries the tangents across those times
    in short legs, and a frozen flow through the steps themselves."""

    def __init__(self, space: Space, count: int, survey: Survey) -> None:
        self._steps = _steps(space, (space.request.t1,))
        self._step = next(self._steps)
        super().__init__(space, count, survey)
        self._leg /= max(1, abs(self._leg) * survey.fastest_decay / STRETCH_PER_LEG)
        self._longest_leg = self._leg
        self._flow = _flow(space, self._tangents)

    def _refill(self) -> None:
        super()._refill()
        self._refilled_at = self._runs[0].t  # only a leg shows which new tangents a contact allows

    def _stretch(self, limit: float) -> Array:
        self._leg = min(self._leg, self._longest_leg, key=abs)
        t, margin = self._runs[0].t, self._leg * _MARGIN
        while (self._step.end - t) / margin <= 0:
            self._step = next(self._steps)
        start, end, motion = self._step
        if t == self._refilled_at or (t - start) / margin < 1 or (end - t) / margin < 2:
            return super()._stretch(limit)
        to, flow = (min if margin > 0 else max)(end - margin, limit), self._flow
        flow.tangents, flow.growth = self._tangents, np.zeros(self._tangents.shape[1])
        self._tangents = self._tangents[:, :0]
        self._tie()
        if flow.tangents.size:
            first, sizes = self._runs[0], self._sizes
            flow.follow(lambda t: self._space.jacobian(first, t, motion(t), sizes), t, to)
        for run in self._runs:
            checked(self._model, run, advance(run, to, steps_per_pause(self._model)))
        self._tangents = flow.tangents
        self._tie(motion(to))
        return flow.growth
