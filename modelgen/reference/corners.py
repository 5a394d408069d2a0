"""The speeds beyond a jump in the energy, by the Weierstrass-Erdmann conditions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from scipy.optimize import brentq

from modelgen.errors import SimulationError
from modelgen.model.kinds import Hamiltonian, Kane
from modelgen.reference.functions import switches_in
from modelgen.reference.guards import rounding
from modelgen.reference.linear import Inertia, Rank
from modelgen.reference.motion import Instant, Motion
from modelgen.reference.symbols import NotCovered, Numeric, jacobian
from modelgen.symbolic.table import TableLookup
from modelgen.typing import Array

MAX_STEPS = 60
FIRST_KNOT = 1e-12  # of the distance between knots: how far off its two sides are seen
SETTLED = 1e-8  # of the velocities: the next change would be its square
HELD = 1e-12  # of the inverse mass: constraints that leave less hold the switch's rate


class Corners:
    """A switch's two sides are seen a moment before it, and a moment after."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._known: dict[tuple[sp.Expr, ...], _Corner] = {}

    def at_start(self, point: Instant) -> Array:
        """A table in time is level until its first knot. A run that starts there crosses it."""
        motion, (t, y, p) = self._motion, point
        for switch in motion.corners:
            if isinstance(switch, TableLookup) and not switch.has(*motion.symbols.y):
                argument = switch.args[0]
                at, rate = motion.function([argument, motion.symbols.rate(argument)])(t, y, p)
                if at == switch.table.x[1] and rate > 0:  # a zigzag starts before the first knot
                    blur = float(rounding(motion.function([switch]), t, y, p)[0])
                    tables = [x for x in motion.corners if not x.has(*motion.symbols.y)]
                    corner = self.of([switch, *tables])
                    heading = np.sign(corner.rate_and_normal(t, y, p)[0])
                    return corner.cross(point, Rank(), 10 * blur + FIRST_KNOT, heading, 1)[1]
        return y

    def check_momenta(self, point: Instant, moment: float, rank: Rank) -> None:
        """Raise if they jump within a moment of this point, at a switch on a velocity."""
        t, y, p = point
        drift = moment * self._motion.rates(t, y, p, rank)
        momenta = [self._momenta(t + k * moment, y + k * drift, p) for k in (-3, -1, 1, 3)]
        earlier, across, later = np.abs(np.diff(momenta, axis=0))
        jumps = across > 10 * np.fmax(earlier, later) + 100 * rounding(self._momenta, *point)
        if jumps.any():
            name = self._motion.model.force_names[jumps.argmax()]
            raise SimulationError(
                f"At t = {t:.12g} the momentum of {name!r} jumps at a switch on a velocity, and no "
                "law says how the motion goes on. Make the momentum continuous there, or set the "
                "velocities with an Event and a reset."
            )

    @cached_property
    def _momenta(self) -> Numeric:
        return self._motion.function(self._motion.momenta)

    def of(self, switches: Sequence[sp.Expr]) -> _Corner:
        """The corner of switches that are crossed together. The first is its surface."""
        key = tuple(switches)
        if key not in self._known:
            is_canonical = isinstance(self._motion.model, Hamiltonian)
            self._known[key] = (_CanonicalCorner if is_canonical else _Corner)(self._motion, key)
        return self._known[key]


class _Corner:
    """It sees only the terms that take part, so no other body's energy rounds its own away."""

    def __init__(self, motion: Motion, switches: Sequence[sp.Expr]) -> None:
        self._motion, s = motion, motion.symbols
        rates = [s.rate(switch) for switch in switches]
        surfaces = [[rate, *self._normal(x, rate)] for x, rate in zip(switches, rates, strict=True)]
        normal = surfaces[0][1:]
        self.rate_and_normal = motion.function(surfaces[0])
        self._surfaces = motion.function([x for surface in surfaces for x in surface])

        terms = list(_terms(motion.function_of_corners))
        jumping = [x for x in terms if set(switches) & set(switches_in([x]))]
        pushed = {v for v, slope in zip(s.v, normal, strict=True) if slope != 0}
        speeds = _connected(
            pushed | (sp.Tuple(*jumping).free_symbols & set(s.v)),
            [x.free_symbols & set(s.v) for x in [*terms, *motion.velocity_rows]],
        )
        self._speeds = np.array([v in speeds for v in s.v])
        self._rows = np.array([bool(x.free_symbols & speeds) for x in motion.velocity_rows], bool)
        own = sp.Add(*(x for x in terms if x in jumping or x.free_symbols & speeds))
        self._kept = motion.function(self._energy_and_momenta(own))

    def cross(
        self, point: Instant, rank: Rank, blur: float, heading: float, direction: float
    ) -> tuple[float, Array]:
        """How much later the run goes on, and from what state.

        `heading` is the sign of the switch's rate on arrival, and `blur` is its error.
        """
        motion, (t, y, p) = self._motion, point
        rate, *slopes = self.rate_and_normal(*point)
        moment = 2 * direction * heading * blur / rate
        rates = motion.rates(t, y, p, rank)
        drift = moment * rates
        drift[motion.v] = 0
        near, far = Instant(t - moment, y - drift, p), Instant(t + moment, y + drift, p)
        self._check_kinematics(near, far)
        before, noise = self._kept(*near), 100 * rounding(self._kept, *near)
        normal = np.array(slopes)
        if not (np.abs(self._kept(*far) - before) > noise).any():
            return 0, y
        self._check_one_surface(point)
        corner = before, normal, rate - normal @ self._velocities(y, rates)
        state, lacking = self._leave(far, *corner, heading)
        if lacking <= 0:
            return moment, state
        return -moment, self._leave(near, *corner, -heading)[0]

    def _normal(self, switch: sp.Expr, rate: sp.Expr) -> list[sp.Expr]:
        """The direction in which the momenta jump."""
        return jacobian([rate], self._motion.symbols.v)

    def _velocities(self, y: Array, rates: Array) -> Array:
        """Those of which the normal gives the switch's rate."""
        return y[self._motion.v]

    def _energy_and_momenta(self, L: sp.Expr) -> list[sp.Expr]:
        speeds = self._motion.symbols.v
        momenta = jacobian([L], speeds)
        return [sp.Add(*(v * x for v, x in zip(speeds, momenta, strict=True))) - L, *momenta]

    @cached_property
    def _speeds_meaning(self) -> Numeric:
        s = self._motion.symbols
        return s.numeric(jacobian(s.kinematics, [s.v[i] for i in np.flatnonzero(self._speeds)]))

    def _check_one_surface(self, point: Instant) -> None:
        rows = np.nan_to_num(self._surfaces(*point)).reshape(-1, 1 + len(self._speeds))
        rows = rows[rows.any(axis=1)]
        if np.linalg.matrix_rank(rows / np.abs(rows).max(axis=1, keepdims=True), 1e-6) > 1:
            raise NotCovered(
                f"At t = {point[0]:.12g} the motion meets two different corners at once, which "
                'only backend="c" can follow. Use that.'
            )

    def _check_kinematics(self, near: Instant, far: Instant) -> None:
        if isinstance(self._motion.model, Kane):
            old, new = self._speeds_meaning(*near), self._speeds_meaning(*far)
            if np.abs(new - old).max(initial=0) > 1e-6 * np.abs(old).max(initial=0):
                raise NotCovered(
                    f"At t = {far[0]:.12g} the kinematic equations jump with the kinetic energy. "
                    'Use speeds that keep their meaning there, or backend="c".'
                )

    def _leave(
        self, point: Instant, before: Array, normal: Array, time_slope: float, heading: float
    ) -> tuple[Array, float]:
        """The state that leaves on one side, and the energy that it lacks to do so."""
        motion, own, rows = self._motion, self._speeds, self._rows
        t, y, p = point.t, point.y.copy(), point.p
        impulse, lacking, size, normal = 0.0, 0.0, 0.0, normal[own]
        names = [name for name, is_own in zip(motion.model.force_names, own, strict=True) if is_own]
        if not names:
            return y, 0
        for _ in range(MAX_STEPS):
            start, whole = y[motion.v][own], motion.inertia(t, y, p)
            inertia = Inertia(whole.M[np.ix_(own, own)], whole.G[np.ix_(rows, own)], None, names)
            size = max(size, np.abs(start).max())
            missing = (before - self._kept(t, y, p))[1:][own] + impulse * normal
            self._move(t, y, p, inertia.solve(missing, -motion.row_velocities(t, y, p)[rows]))
            response = inertia.solve(normal)
            inverse_mass = float(normal @ response)
            if inverse_mass * np.abs(inertia.M).max() > HELD * (normal @ normal):
                jump, v = self._kept(t, y, p) - before, y[motion.v][own]
                # Moving constraints do work with their share of the jump in the momenta.
                excess = jump[0] + impulse * time_slope - (jump[1:][own] - impulse * normal) @ v
                rate = normal @ v + time_slope
                lacking = float(excess - rate**2 / inverse_mass / 2)
                leaving = heading * math.sqrt(2 * inverse_mass * max(-lacking, 0))
                more = float(leaving - rate) / inverse_mass
                impulse += more
                self._move(t, y, p, more * response)
            change = np.abs(y[motion.v][own] - start).max()
            # At a tie the speed that leaves is the root of a rounding error, which never settles.
            if change <= SETTLED * size or self._is_tie(t, y, p, lacking, change / (size or 1)):
                return y, lacking
        raise SimulationError(
            f"The Lagrangian jumps at t = {t:.12g}, and no velocities keep its momenta and energy "
            "there. Give the velocities with an Event and a reset at that crossing."
        )

    def _is_tie(self, t: float, y: Array, p: Array, lacking: float, change: float) -> bool:
        return change**2 <= 1e3 * SETTLED**2 and abs(lacking) <= rounding(self._kept, t, y, p)[0]

    def _move(self, t: float, y: Array, p: Array, change: Array) -> None:
        """Changes the velocities in place, by less if the Lagrangian would have no value."""
        v = y[self._motion.v]
        start = v[self._speeds]
        for part in 0.5 ** np.arange(MAX_STEPS):
            v[self._speeds] = start + part * change
            if np.isfinite(self._kept(t, y, p)).all():
                return


class _CanonicalCorner(_Corner):
    """In a Hamiltonian the momenta are states, which leaves one equation for the impulse."""

    def _normal(self, switch: sp.Expr, rate: sp.Expr) -> list[sp.Expr]:
        return jacobian([switch], self._motion.symbols.q)

    def _velocities(self, y: Array, rates: Array) -> Array:
        return rates[self._motion.q]

    def _energy_and_momenta(self, H: sp.Expr) -> list[sp.Expr]:
        return [H]

    def _leave(
        self, point: Instant, before: Array, normal: Array, time_slope: float, heading: float
    ) -> tuple[Array, float]:
        t, y, p = point
        if not normal.any():
            return y, 0
        push = np.zeros_like(y)
        push[self._motion.v] = normal

        def rate(impulse: float) -> float:
            return float(self.rate_and_normal(t, y + impulse * push, p)[0])

        def excess(impulse: float) -> float:
            return float(self._kept(t, y + impulse * push, p)[0] - before[0] + impulse * time_slope)

        # The rate is the slope of the excess, which is convex.
        unit = (np.abs(y[self._motion.v][normal != 0]).max() or 1) / np.abs(normal).max()
        least = _root_beyond(rate, 0, -math.copysign(unit, rate(0)), t)
        if (lacking := excess(least)) >= 0:
            return y + least * push, lacking
        return y + _root_beyond(excess, least, heading * unit, t) * push, lacking


def _root_beyond(f: Callable[[float], float], start: float, step: float, t: float) -> float:
    for end in start + step * 2.0 ** np.arange(MAX_STEPS):
        if f(start) * f(end) <= 0:
            return float(brentq(f, start, end, xtol=1e-16 * abs(step), maxiter=500))
    raise NotCovered(
        f"The Hamiltonian jumps at t = {t:.12g}, and has no least value in the momentum across "
        'that corner. Use backend="c", or give the momenta with an Event and a reset.'
    )


def _terms(expression: sp.Expr) -> Iterator[sp.Expr]:
    """Those of a sum. A sum that is one factor of a product is multiplied out."""
    for term in sp.Add.make_args(expression):
        factors = sp.Mul.make_args(term)
        sums = [x for x in factors if x.is_Add]
        if not sums:
            yield term
            continue
        longest = max(sums, key=lambda x: len(x.free_symbols))
        rest = sp.Mul(*(x for x in factors if x is not longest))
        yield from (rest * part for part in _terms(longest))


def _connected(found: set[sp.Symbol], groups: Sequence[set[sp.Symbol]]) -> set[sp.Symbol]:
    while more := set().union(*(group for group in groups if group & found)) - found:
        found = found | more
    return found
