"""The growth of tangents, by Benettin's method: they follow a run, and are made orthonormal again
and again. The logs of their stretches add up."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from modelgen.analysis.subspaces import null_space
from modelgen.analysis.tangents.dual_runs import DualRun
from modelgen.analysis.tangents.frozen_flow import Linear
from modelgen.compiled import Compiled
from modelgen.compiled.duals import Slopes, derivative, seeded
from modelgen.errors import ModelError, ModelgenError, SimulationError
from modelgen.runtime import _native
from modelgen.runtime.backend import Request
from modelgen.runtime.driver import advance, steps_per_pause
from modelgen.runtime.enums import Quantity, Status
from modelgen.runtime.model import CompiledModel
from modelgen.runtime.status import FIRST_FAILURE
from modelgen.typing import Array

LENGTH = 2.0**60  # of a tangent: so long that its tolerance is purely relative
_LOOKS, _LOOKS_PER_STEP = 100, 10  # at a plain run, ever more steps apart; and for each Jacobian
_LEAST_SIZE = 1e-12  # of the largest: a variable that stays below this has no size of its own
_FOLLOWED = 30.0  # the log of a decay within one step of the motion; faster ones are stiff
FIRST_LEG = 1.3e-7  # of the span; not round, so that no leg ends on a clock's tick
_STEPS_PER_LEG, _IMPLICIT_STEPS_PER_LEG = 2, 50  # the second are short, and grow from each start
_PAST_STEP = 0.0382  # of a leg: a step may end on an event, so a leg ends a little later
STRETCH_PER_LEG = 4.0  # its log
_FORGOTTEN = 1e3  # times rtol: a tangent that shrinks to this in one leg is only error
_TOGETHER = 1e4  # times rtol: runs that are further apart are on two sides of an event
_WAITS = 8  # legs, for such runs to come together


class Space:
    """A tangent is a change of the state, and then of the parameters that events reset."""

    def __init__(self, compiled: Compiled, request: Request, count: int) -> None:
        """It must have room for `count` tangents."""
        self.compiled, self.request = compiled, request
        self.p = compiled.all_parameters(request.p)
        self.reset = [compiled.names.param_index[name] for name in compiled.names.reset_params]
        y = compiled.start_state(request.t0, request.initial, request.p)
        self.basis = self.independent(request.t0, y, self.p)
        if count > self.basis.shape[1]:
            raise ModelError(
                f"count = {count} is too many: the model has {self.basis.shape[1]} independent "
                "directions, and an exponent for each."
            )

    def independent(self, t: float, y: Array, p: Array) -> Array:
        """Orthonormal columns along the constraints."""
        rows = 2 * self.compiled.description.residual_rows
        if not rows:
            return np.eye(len(y) + len(self.reset))
        slopes = Slopes(self.compiled)
        ways = (self.split(way) for way in np.eye(len(y) + len(self.reset)))
        columns = [slopes.along(Quantity.RESIDUALS, t, y, p, *way)[:rows] for way in ways]
        return null_space(np.column_stack(columns))

    def generic(self, basis: Array, count: int, mixed: bool = False) -> Array:
        """So many orthonormal columns, which miss no direction of growth. Fewer are the first of
        more, so that exponents from two runs belong together."""
        if count == basis.shape[1] and not mixed:
            return basis
        weights = np.random.default_rng(0).normal(size=(count, basis.shape[1]))
        return basis @ np.linalg.qr(weights.T)[0]

    def split(self, tangent: Array) -> tuple[Array, Array]:
        n, dp = len(tangent) - len(self.reset), np.zeros(len(self.p))
        dp[self.reset] = tangent[n:]
        return tangent[:n], dp

    def jacobian(
        self, run: DualRun, t: float, y: Array, sizes: Array, p: Array | None = None
    ) -> Linear:
        """With each variable in its size. It is in the run's present modes, unless `p` is given to
        make the run a mere workspace. The run loses its tangent."""
        dual, n, p = self.compiled.dual, len(y), None if p is None else seeded(p)

        def at(quantity: Quantity, dy: Any = 0.0) -> Array:
            return dual.evaluate(run, quantity, t, seeded(y, dy), p)

        J, is_held = np.zeros((len(sizes), len(sizes))), at(Quantity.ROWS).reshape(3, -1)[0] != 0
        J[:n, :n] = at(Quantity.JACOBIAN).real.reshape(n, n) * sizes[:n]
        has_rows, held = is_held.any() or self.compiled.description.residual_rows, []
        for column, way in enumerate(np.diag(sizes) if has_rows or self.reset else ()):
            dy, dp = self.split(way)
            if column >= n:
                run.tie(run.y.real, run.p.real, (dy, dp))
                J[:n, column] = derivative(at(Quantity.RATES))
            positions, rows = (derivative(at(x, dy)) for x in (Quantity.RESIDUALS, Quantity.ROWS))
            held.append(
                [*dual.held_positions(positions, is_held), *rows.reshape(3, -1)[1, is_held]]
            )
        if self.reset:
            run.tie(run.y.real, run.p.real, self.split(0 * sizes))
        J /= sizes[:, None]
        if not has_rows:
            return J, None
        basis = null_space(np.array(held).T)
        return basis.T @ J @ basis, basis

    def start(self, model: CompiledModel, run: _native.Run, **changes: Any) -> None:
        """With those changes to the request."""
        request, kind = replace(self.request, **changes), model.library.dtype
        options = _native.Options(request, keep_events=False)
        initial, p = request.initial.astype(kind), self.p.astype(kind)
        checked(model, run, run.start(request.t0, initial, p, options))


def checked(model: CompiledModel, run: _native.Run, status: int) -> int:
    if status >= FIRST_FAILURE:
        raise model.failure(status, run)
    if status == Status.STOPPED:
        raise SimulationError(
            f"Event {model.sources[run.fault[0]]!r} stops the run at t = {run.t:.12g}, so it has "
            "no exponents beyond. Give a shorter span, or make the event not terminal."
        )
    return status


class Survey:
    """A first run gives the variables' sizes, and shows how many directions its steps can follow.

    With the sizes, a change of units changes no verdict on what is forgotten.
    """

    def __init__(self, space: Space) -> None:
        model, request = space.compiled.dual, space.request
        run, status = DualRun(model.library), Status.PAUSED
        space.start(model, run)
        sizes, slow = abs(np.append(run.y, run.p[space.reset])), []
        self.fastest_decay = 0.0
        for look in range(_LOOKS):
            began, steps = run.t, run.steps
            status = checked(model, run, run.advance(request.t1, 1 + look**2 // _LOOKS_PER_STEP))
            sizes = np.maximum(sizes, abs(np.append(run.y, run.p[space.reset])))
            step = (run.t - began) / max(run.steps - steps, 1)
            with suppress(ModelgenError):
                if look % _LOOKS_PER_STEP == 0 or status != Status.PAUSED:
                    J = space.jacobian(run, run.t, run.y.real, np.ones(len(sizes)))[0]
                    decays = -np.linalg.eigvals(J).real
                    self.fastest_decay = abs(decays).max(initial=self.fastest_decay)
                    if (is_fast := decays * step > _FOLLOWED).any():
                        slow.append(int(np.sum(~is_fast)))
            if status != Status.PAUSED:
                break
        least = _LEAST_SIZE * (min(sizes.max(), 1) or 1)
        self.sizes = np.where(sizes > least, sizes, least / _LEAST_SIZE)
        self.slow_directions = min(slow, default=len(sizes))
        self.is_stiff = bool(slow) or 3 * run.stats["implicit_steps"] > run.steps


class InEngine:
    """A run in dual numbers for each tangent. After each leg, all go on from the first's state."""

    def __init__(self, space: Space, count: int, survey: Survey) -> None:
        self._space, self._model, request = space, space.compiled.dual, space.request
        self._rtol = max(request.rtol, 1e-12)
        self._sizes, self._is_stiff = survey.sizes, survey.is_stiff
        # Legs are too short for the default method to find stiffness by itself.
        method = "implicit" if self._is_stiff else request.method
        self._budget = _IMPLICIT_STEPS_PER_LEG if self._is_stiff else _STEPS_PER_LEG
        self._runs = [DualRun(self._model.library) for _ in range(count)]
        for run in self._runs:
            space.start(self._model, run, method=method)
        self._leg = FIRST_LEG * (request.t1 - request.t0)
        self._tangents = np.empty((len(self._sizes), 0))  # orthonormal, with each state in its size

    def growth(self, after: float, end: float) -> Array:
        """The logs of the stretches between the two times, and -inf for what is forgotten."""
        count = len(self._runs)
        for time in (after, end):
            self._refill()
            growth = np.zeros(count)
            while self._runs[0].t != time and (time == after or self._tangents.size):
                stretches = self._stretch(time)
                growth[: len(stretches)] += stretches
                if time == end:
                    del self._runs[max(len(stretches), 1) :]
                if self._space.request.progress:
                    self._space.request.progress(self._runs[0].t)
        growth[self._tangents.shape[1] :] = -np.inf
        return growth

    def _stretch(self, limit: float) -> Array:
        """Goes on, at most to `limit`, and gives the logs of the stretches."""
        return self._orthonormalise(self._advance(limit))

    def _refill(self) -> None:
        """Gives a tangent to each run that has none: at the start, and after the transient."""
        first, had = self._runs[0], self._tangents
        if len(self._runs) > had.shape[1]:
            basis = self._space.independent(first.t, first.y.real.copy(), first.p.real.copy())
            basis = np.linalg.qr(basis / self._sizes[:, None])[0]
            fresh = self._space.generic(basis, len(self._runs), self._is_stiff or had.size > 0)
            self._tangents = np.linalg.qr(np.hstack([had, fresh[:, had.shape[1] :]]))[0]
            self._tie()

    def _advance(self, limit: float) -> Array:
        """Takes every run through one leg, and gives their tangents there."""
        first, model = self._runs[0], self._model
        for _ in range(_WAITS):
            began, nearer = first.t, min if self._leg > 0 else max
            to = nearer(began + self._leg, limit)
            if checked(model, first, first.advance(to, self._budget)) == Status.PAUSED:
                self._leg = (first.t - began) * (1 + _PAST_STEP) or self._leg
                to = nearer(first.t + _PAST_STEP * self._leg, to)
            for run in self._runs:
                checked(model, run, advance(run, to, steps_per_pause(model)))
            states = np.array([run.y.real for run in self._runs])
            allowed = _TOGETHER * self._rtol * (self._sizes[: states.shape[1]] + abs(states[0]))
            if to == limit or (abs(states - states[0]) <= allowed).all():
                break
        kept = (run.tangent() for run in self._runs[: self._tangents.shape[1]])
        columns = [np.append(dy, dp[self._space.reset]) for dy, dp in kept]
        return np.reshape(columns, self._tangents.shape[::-1]).T / (LENGTH * self._sizes[:, None])

    def _orthonormalise(self, tangents: Array) -> Array:
        """Gives the logs of the stretches. A tangent that has been forgotten is dropped."""
        if not np.isfinite(tangents).all():
            raise SimulationError(
                f"The motion has no derivative near t = {self._runs[0].t:.12g}, so it has no "
                "exponents. Start elsewhere, or give a shorter span."
            )
        while True:
            Q, R = np.linalg.qr(tangents)
            stretches = abs(np.diag(R))
            largest = np.linalg.norm(tangents, axis=0).max(initial=1)
            error = self._rtol * max(_FORGOTTEN, 10 * largest)
            # A grazing impact squeezes one direction as much as it stretches another.
            if not (lost := stretches < min(error, 1 / (_FORGOTTEN * largest))).any():
                break
            tangents = np.delete(tangents, np.argmax(lost), axis=1)
        self._tangents, logs = Q, np.log(stretches)
        self._leg *= np.clip(STRETCH_PER_LEG / abs(logs).max(initial=1), 0.25, 2)
        self._tie()
        return logs

    def _tie(self, y: Array | None = None) -> None:
        """Gives each run its tangent, and that state, or else the first's."""
        y, p = self._runs[0].y.real if y is None else y, self._runs[0].p.real
        tangents = np.zeros((len(self._runs), len(self._sizes)))
        tangents[: self._tangents.shape[1]] = LENGTH * self._sizes * self._tangents.T
        for run, tangent in zip(self._runs, tangents, strict=True):
            checked(self._model, run, run.tie(y, p, self._space.split(tangent)))
