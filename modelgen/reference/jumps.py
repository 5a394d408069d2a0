"""Every jump of the state: resets, changes of the constraints, impacts and corners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

from modelgen.errors import SimulationError
from modelgen.reference.constraints import Constraints, Ranks, satisfied
from modelgen.reference.corners import Corners
from modelgen.reference.impacts import Impacts, Reset
from modelgen.reference.linear import Inertia, Rank
from modelgen.reference.motion import Instant, Motion
from modelgen.reference.symbols import NotCovered, Numeric, jacobian
from modelgen.typing import Array

Mask = NDArray[np.bool_]

PATH_TOLERANCE = 1e-12
PATH_SAMPLES = 129  # at which the gaps are checked
MAX_EVALUATIONS = 10_000  # along one path; more are spent only at the end of a branch
MISSED = 1e-6  # of a change: a difference that is no rounding


@dataclass(frozen=True)
class Jump:
    """A state on the new constraints, before any contact is struck."""

    y: Array
    path: Sequence[Array] = ()  # the states on the way, if the coordinates had to follow
    inertia: Inertia | None = None  # if constraints were broken: what impulses then act on


class Jumps:
    """A plastic impact on constraints and contacts together is one on the constraints, and then
    one on the contacts within them. So `follow` leaves the contacts to `impacts`.
    """

    def __init__(self, motion: Motion, constraints: Constraints, gaps: Sequence[sp.Expr]) -> None:
        self._motion, self._constraints = motion, constraints
        self.impacts = Impacts(motion, gaps)
        self.resets = [Reset(motion, event) for event in motion.model.events]
        self.corners = Corners(motion)

    def follow(
        self, before: Instant, after: Instant, named: Mask, pinned: Mask, ranks: Ranks
    ) -> Jump:
        """Puts `after` on its constraints.

        The `named` states keep their values. Mere drift is not taken out of the `pinned` ones.
        """
        motion, constraints = self._motion, self._constraints
        t, y, p = after.t, constraints.normalised(after.y), after.p
        free = ~pinned[motion.q]
        if not motion.model.constraints:
            return Jump(constraints.polished(t, y, p, free, ranks))
        start = y.copy()
        start[motion.q] = np.where(named, before.y, y)[motion.q]
        old, new = motion.inertia(*before).G, motion.inertia(t, start, p).G
        rows_change = np.abs(new - old).max() > MISSED * np.abs(old).max()
        if rows_change:
            constraints.relearn(t, start, p, ranks)

        path: Sequence[Array] = ()
        residual, slopes = constraints.holonomic_terms(t, y, p)
        if _is_newly_broken(constraints.holonomic_terms(*before)[0], residual, slopes, y[motion.q]):
            path = self._continuation(Instant(t, start, p), y, named, ranks.velocities)
            y = np.where(named, y, path[-1])
            if rows_change:
                constraints.relearn(t, y, p, ranks)
        y = constraints.polished(t, y, p, free, ranks)

        # The masses are the earlier ones: if they jump too, the corner's rule takes it from there.
        masses, rows = motion.inertia(before.t, y, p).M, motion.inertia(t, y, p).G
        residual, drift = motion.row_velocities(t, y, p), motion.row_velocities(*before)
        if not (len(path) or _is_newly_broken(drift, residual, rows, y[motion.v])):
            return Jump(y)
        held = np.eye(len(masses))[named[motion.v]]
        inertia = Inertia(masses, rows, ranks.velocities, motion.model.force_names).holding(held)
        # Coordinates that only the constraints have moved keep their momenta, not their speeds.
        is_carried = len(path) and np.array_equal(start[motion.q], after.y[motion.q])
        earlier = motion.inertia(before.t, start, p).M if is_carried else masses
        change = inertia.solve(
            (earlier - masses) @ y[motion.v], np.r_[-residual, np.zeros(len(held))]
        )
        size = max(np.abs(change).max(), np.abs(y[motion.v]).max())
        if np.abs(held @ change).max(initial=0) > MISSED * size:
            raise SimulationError(
                f"At t = {t:.12g} a reset gives speeds that contradict the constraints. Reset "
                "fewer of them, and the others will follow."
            )
        y[motion.v] += change * ~named[motion.v]
        return Jump(y, path, inertia)

    def _continuation(self, start: Instant, target: Array, named: Mask, rank: Rank) -> list[Array]:
        """States along `c = (1 - s) c0`, by the least motion in the kinetic metric.

        The named coordinates go straight to `target`. Constraints on velocities hold on the way.
        """
        motion, q, (t, y, p) = self._motion, self._motion.q, start
        if any(named[part].any() for part in self._constraints.quaternions):
            raise NotCovered(
                f"At t = {t:.12g} a reset turns a free frame off its constraints, which only "
                'backend="c" can follow. Use that, or reset the other coordinates to match.'
            )
        first = self._constraints.holonomic_terms(t, y, p)[0]
        asked = np.zeros(len(motion.holonomic))
        asked[motion.holonomic] = -first
        asked = np.r_[asked, (target - y)[named & (np.arange(len(y)) < q.stop)]]
        evaluations = count()

        def state(coordinates: Array) -> Array:
            return np.r_[coordinates, y[q.stop :]]

        def rates(_: float, coordinates: Array) -> Array:
            if next(evaluations) > MAX_EVALUATIONS:
                raise self._branch_ends(t)
            point = t, state(coordinates), p
            N = self._rates_by_speeds(*point).reshape(len(coordinates), -1)
            inertia = motion.inertia(*point, rank).holding(N[named[q]])
            return N @ inertia.solve(np.zeros(N.shape[1]), asked)

        size = max(np.abs(y[q]).max(), np.abs(rates(0, y[q])).max()) or 1
        tolerances = {"rtol": PATH_TOLERANCE, "atol": PATH_TOLERANCE * size}
        found = solve_ivp(rates, (0, 1), y[q], "DOP853", dense_output=True, **tolerances)
        end = np.where(named, target, state(found.y[:, -1]))
        last, slopes = self._constraints.holonomic_terms(t, end, p)
        arrived = satisfied(last, slopes, np.r_[end[q], size]).all()
        if not (
            found.success and arrived and np.abs(end[q] - found.y[:, -1]).max() < MISSED * size
        ):
            raise self._branch_ends(t)
        return [state(x) for x in found.sol(np.linspace(0, 1, PATH_SAMPLES)).T]

    @cached_property
    def _rates_by_speeds(self) -> Numeric:
        s = self._motion.symbols
        return s.numeric(jacobian(s.kinematics, s.v))

    @staticmethod
    def _branch_ends(t: float) -> SimulationError:
        return SimulationError(
            f"At t = {t:.12g} the coordinates cannot follow a reset, or a step in a constraint or "
            "a driver: their branch ends on the way. Make the step smaller, or reset the "
            "coordinates to values that meet the constraints."
        )


def _is_newly_broken(drift: Array, residual: Array, slopes: Array, x: Array) -> bool:
    """Whether a row is broken by more than the `drift` that it had before."""
    return not (satisfied(residual, slopes, x) | satisfied(residual - drift, slopes, x)).all()
