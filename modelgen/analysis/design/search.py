"""One round of SciPy's SLSQP on a shooting problem, and the verdict on the point that it gives."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.optimize import lsq_linear, minimize

from modelgen.analysis.design.goals import END_TIME
from modelgen.analysis.design.shooting import Shooting, Shot, cost_of
from modelgen.errors import ModelgenError, SimulationError
from modelgen.result import Result
from modelgen.typing import Array

ITERATIONS = 300
MET = 1e-6  # of a quantity's size
STATIONARY = 1e-4  # of the cost's slope, at the first guess or at the best point
NOISE = 1e-10  # of a value: a run cannot tell a smaller change, and a smaller slope is none
_REACH = 3  # segments; with smaller states, the solver is slower to move them
_SHRUNK = 1e-3  # of its size: an unknown that ends smaller was not held to enough digits
_FAILED = 1e6  # stands for the cost and each miss where the model cannot run


class _Terms(NamedTuple):
    """Each is a value, and then any derivatives. All are in their own sizes."""

    cost: Array
    equalities: Array
    margins: Array  # none may be negative


class Search:
    """One round of the solver, in sizes that are taken from where it starts."""

    def __init__(self, shooting: Shooting, z: Array, limits: Array) -> None:
        self._shooting, self._goal, self._start = shooting, shooting.goal, z
        shot, goal = shooting(z, True), shooting.goal
        self._sizes = self._sizes_of_choices(shot, limits)
        # A state is at least as large as what the choices can do to it in a few segments.
        moved = _REACH * (abs(shot.defects[:, 1:]) @ self._sizes).reshape(shooting.nodes.shape)
        for group, reach in zip(shooting.nodes.T, moved.T, strict=True):
            self._sizes[group] = np.maximum(abs(z[group]), reach).max(initial=0) or 1
        self._limits = limits / self._sizes[:, None]
        self._size_of = {}
        for name, values in shot.ends.items():
            seen = np.append(values[:, 0], values[:, 0] + self._misses(name, values[:, 0]))
            spread = np.ptp(seen) or (abs(values[:, 1:]) @ self._sizes).max() or 1
            self._size_of[name] = max(spread, NOISE / MET * abs(seen).max())
        cost = cost_of(goal, shot)
        # A cost's value may be mostly an offset, so its size is at most what the choices change.
        ways = self._ways(shot.defects[:, 1:] * self._sizes)
        self.slope = float(abs(cost[1:] * self._sizes @ ways).sum())
        self.cost_size = float(max(abs(cost[0]), abs(cost[1:]) @ self._sizes / len(z)))
        if self.slope > NOISE * self.cost_size:
            self.cost_size = min(self.cost_size, self.slope)
        if not self.cost_size:  # as at no effort: take that of unknowns as large as their sizes
            moved = np.clip(z + self._sizes, *limits.T)
            self.cost_size = abs(cost_of(goal, shooting(moved, False))[0]) or 1
        # A row for the cost, each defect, each final value, and each bound at each interval's end.
        self._sides = [
            (name, sign, bound)
            for name, pair in goal.path_bounds.items()
            for sign, bound in zip((1, -1), pair, strict=True)
            if np.isfinite(bound)
        ]
        rows = [(0.0, size) for size in (self.cost_size, *self._sizes[shooting.nodes.ravel()])]
        rows += [(value, self._size_of[name]) for name, value in goal.final.items()]
        for name, sign, bound in self._sides:
            size = max(self._size_of[name], abs(shot.ends[name][:, 0] - bound).min())
            rows += [(bound, sign * size)] * goal.intervals
            if goal.final.get(name) == bound:  # two conditions that say the same would stall SLSQP
                rows[-1] = bound - sign * size, sign * size
        self._targets, self._row_sizes = np.transpose(rows)
        self._cached = lru_cache(maxsize=4)(self._evaluate)

    def _misses(self, name: str, values: Array) -> Array:
        """How much the goal wants a quantity to change at each interval's end."""
        wanted = values.clip(*self._goal.path_bounds.get(name, (-np.inf, np.inf)))
        wanted[-1] = self._goal.final.get(name, wanted[-1])
        return wanted - values

    def _sizes_of_choices(self, shot: Shot, limits: Array) -> Array:
        """Those that start at zero take their bounds' size, unless far less meets the goal."""
        ways, sizes = self._ways(shot.defects[:, 1:]), np.zeros(len(self._start))
        needs, cost = self._needs(shot, ways), cost_of(self._goal, shot)
        slopes, needless = cost[1:] @ ways, []
        for group in self._shooting.groups:
            need = needs[group].max()
            reach = abs(limits[group][np.isfinite(limits[group])]).max(initial=0)
            is_slight = 0 < need * abs(slopes[group]).sum() < MET * abs(cost[0])  # as of rounding
            if self._start[group].any():
                sizes[group] = abs(self._start[group]).max()
            elif is_slight or not need:
                needless.append((group, reach or 1))
            else:
                sizes[group] = reach if 0 < _SHRUNK * reach < need else need

        def rise(change: Array) -> float:
            with suppress(ModelgenError):
                moved = np.clip(self._start + ways @ change[: len(slopes)], *limits.T)
                return float(cost_of(self._goal, self._shooting(moved, False))[0] - cost[0])
            return np.inf

        # The others are cut down until they lower the cost, or add no more than those do.
        for group, size in sorted(needless, key=lambda each: not slopes[each[0]].any()):
            allowed, downhill = abs(rise(sizes)), np.zeros(len(slopes))
            downhill[group] = np.where(slopes[group] > 0, -1, 1)
            sizes[group] = size
            while size and allowed + size * abs(slopes[group]).sum() > NOISE * abs(cost[0]):
                if rise(size * downhill) <= allowed:
                    sizes[group] = size
                    break
                size /= 10
        return sizes

    def _needs(self, shot: Shot, ways: Array) -> Array:
        """How large each choice must be to meet the goal, to first order."""
        nodes = 1 + self._shooting.nodes.ravel()
        joining = np.linalg.solve(shot.defects[:, nodes], -shot.defects[:, 0])
        misses, effects = np.zeros(len(shot.ends)), np.zeros((len(shot.ends), ways.shape[1]))
        for row, (name, values) in enumerate(shot.ends.items()):
            wanted = self._misses(name, values[:, 0] + values[:, nodes] @ joining)
            at = abs(wanted).argmax() if wanted.any() else -1
            if wanted.any() or name in self._goal.final:
                misses[row], effects[row] = wanted[at], values[at, 1:] @ ways
        needs = np.zeros(ways.shape[1])
        for group in self._shooting.groups:
            effect = abs(effects[:, group]).sum(axis=1)
            alone = (abs(misses[effect > 0]) / effect[effect > 0]).max(initial=0)
            needs[group] = abs(self._start[group]).max() or alone
        # Unstable motion meets each miss with next to nothing, but not all of them together.
        lengths = np.linalg.norm(effects * needs, axis=1)
        rows = np.column_stack([effects * needs, misses])[lengths > 0] / lengths[lengths > 0, None]
        return needs * abs(np.linalg.lstsq(rows[:, :-1], rows[:, -1], MET)[0]).clip(1)

    def finer(self, first_slope: float) -> Search | None:
        """A round to go on with, if `solve` has shown some size to be far too large."""
        shooting, z = self._shooting, self._best * self._sizes
        cost = abs(self._terms(self._best, True).cost[0])
        has_shrunk = MET**2 < cost < _SHRUNK * max(first_slope / self.cost_size, 1)
        if not (has_shrunk or any(0 < abs(self._best[x]).max() < _SHRUNK for x in shooting.groups)):
            return None
        limits = self._limits * self._sizes[:, None]
        for group in (*shooting.groups, *shooting.nodes.T):
            if abs(self._best[group]).max(initial=0) < MET:  # it is only error, and so has no size
                z[group] = np.clip(0, *limits[group].T)
        finer = Search(shooting, z, limits)
        # An idle control only gets its size again.
        has_shrunk |= any((finer._sizes < _SHRUNK * self._sizes)[x[0]] for x in shooting.groups)
        return finer if has_shrunk else None

    def solve(self, done: int, report: Callable[[float], None] | None) -> Array:
        reached = [self._start / self._sizes]  # the points that had derivatives
        rows: tuple[Any, ...] = ..., self._independent_equalities(reached[0]), ...

        # SLSQP starts from a curvature of one, and each control has but its share of a square's
        # integral.
        goal = self._goal
        is_shared = goal.controls and goal.integral is not None and END_TIME not in goal.free
        weights = goal.intervals / 2 if is_shared else 1, 1, 1

        def slopes(x: Array, index: int) -> Array:
            found = weights[index] * self._terms(x, True)[index][..., 1:][rows[index]]
            if index == 0:
                reached.append(x.copy())
                if report:
                    report(done + len(reached))
            return found

        def term(index: int) -> dict[str, Any]:
            return {
                "fun": lambda x: weights[index] * self._value(x, index)[rows[index]],
                "jac": partial(slopes, index=index),
            }

        # A span must not vanish. That is no bound of the goal's, so the next round may go further.
        bounds = self._limits.copy()
        if END_TIME in goal.free:
            column, t0 = goal.free.index(END_TIME), self._shooting.request_at(self._start).t0
            shortest = t0 + _SHRUNK * (self._start[column] - t0)
            bounds[column, 0] = max(bounds[column, 0], shortest / self._sizes[column])
        first, kinds = self._terms(reached[0], False), {1: "eq", 2: "ineq"}
        with suppress(ModelgenError), np.errstate(all="ignore"):
            found = minimize(
                x0=reached[0],
                **term(0),
                method="SLSQP",
                bounds=bounds,
                constraints=[term(i) | {"type": kinds[i]} for i in kinds if len(first[i][rows[i]])],
                options={"maxiter": ITERATIONS, "ftol": weights[0] * MET**2},
            )
            slopes(np.clip(found.x, *bounds.T), 0)
        self._best = reached[-1]
        return self._best * self._sizes

    def fault(self, first_slope: float) -> str | None:
        """Why the point that `solve` gave is not feasible, or not stationary; or None."""
        x = self._best
        cost, equalities, margins = self._terms(x, True)
        miss = max(abs(equalities[:, 0]).max(initial=0), -margins[:, 0].min(initial=0))
        if not miss <= MET:
            return (
                f"The goal cannot be met from this guess: the best point is not feasible, and "
                f"misses by {miss:.2g} of a quantity's size. Allow more time, wider bounds or more "
                "intervals, or give another guess."
            )
        at_limit = abs(x[:, None] - self._limits) <= MET
        one_sided = [margins[margins[:, 0] <= MET, 1:], np.eye(len(x))[at_limit[:, 0]]]
        pushes = np.vstack([equalities[:, 1:], *one_sided, -np.eye(len(x))[at_limit[:, 1]]])
        joins = self._shooting.nodes.size
        ways = self._ways(equalities[:joins, 1:])
        left = slopes = cost[1:] @ ways
        if len(pushes) > joins:
            lowest = np.where(np.arange(len(pushes)) < len(equalities), -np.inf, 0)[joins:]
            left = lsq_linear((pushes[joins:] @ ways).T, left, (lowest, np.inf), method="bvls").fun
        sizes = np.maximum(abs(x[: len(left)]), 1)
        steepest = max(float(abs(slopes) @ sizes), first_slope / self.cost_size)
        if abs(left) @ sizes <= STATIONARY * steepest + NOISE * max(abs(cost[0]), 1):
            return None
        return (
            "The best point is feasible, but not stationary: the cost can still fall. It may have "
            "a corner there, or no least value. Give bounds, or another guess."
        )

    def fault_of(self, run: Result) -> str | None:
        """Unstable motion can carry a fresh run far from segments that all but meet."""
        goal = self._goal
        if not run.success:
            return f"The best point fails in a fresh run. {run.message}"
        ends = np.linspace(run.t[0], run.t[-1], goal.intervals + 1)[1:]
        rows = np.searchsorted(run.t, ends - (run.t[-1] - run.t[-2]) / 2)
        wanted = [(name, rows[-1:], (value, value)) for name, value in goal.final.items()]
        wanted += [(name, rows, pair) for name, pair in goal.path_bounds.items()]
        for name, at, pair in wanted:
            values = run[name][at] if name in run else np.array(run.params[name])
            if (miss := abs(values - values.clip(*pair)).max()) > 10 * MET * self._size_of[name]:
                return (
                    f"The best point is not feasible in a fresh run, where {name!r} misses by "
                    f"{miss:.2g}: the motion is unstable. Use a shorter span, or a smaller rtol."
                )
        return None

    def cost_error(self) -> float:
        """How far a cost that is about zero may be from a fresh run's."""
        return NOISE * self.cost_size + 10 * MET * self._size_of.get(self._goal.terminal or "", 0)

    def _ways(self, defect_slopes: Array) -> Array:
        """How all unknowns move with each control or free value, if the segments stay joined."""
        count = self._shooting.size - len(defect_slopes)
        by_choices, by_nodes = np.hsplit(defect_slopes, [count])
        return np.vstack([np.eye(count), -np.linalg.solve(by_nodes, by_choices)])

    def _independent_equalities(self, x: Array) -> Array:
        """SLSQP fails on a condition that others imply, as for a state that a constraint fixes."""
        joins, slopes = self._shooting.nodes.size, self._terms(x, True).equalities[:, 1:]
        across = np.linalg.qr(self._ways(slopes[:joins]))[0]
        triangle, order = qr((slopes[joins:] @ across).T, mode="r", pivoting=True)
        pivots = abs(triangle.diagonal())
        kept = np.sort(order[: np.sum(pivots > NOISE * pivots.max(initial=0))])
        return np.append(np.arange(joins), joins + kept)

    def _value(self, x: Array, index: int) -> Array:
        try:
            return self._terms(x, False)[index][..., 0].copy()
        except ModelgenError:
            shape = self._terms(self._start / self._sizes, False)[index].shape[:-1]
            return np.full(shape, -_FAILED if index else _FAILED)

    def _terms(self, x: Array, with_slopes: bool) -> _Terms:
        return self._cached(x.tobytes(), with_slopes)

    def _evaluate(self, x: bytes, with_slopes: bool) -> _Terms:
        goal, shot = self._goal, self._shooting(np.frombuffer(x) * self._sizes, with_slopes)
        rows = [cost_of(goal, shot), shot.defects, *(shot.ends[name][-1] for name in goal.final)]
        table = np.vstack([*rows, *(shot.ends[name] for name, _, _ in self._sides)])
        table[:, 0] -= self._targets
        table /= self._row_sizes[:, None]
        table[:, 1:] *= self._sizes[: table.shape[1] - 1]
        first_margin = len(table) - goal.intervals * len(self._sides)
        if not np.isfinite(table).all():
            raise SimulationError(
                "The cost or a condition of optimize is not a finite number there."
            )
        return _Terms(table[0], table[1:first_margin], table[first_margin:])
