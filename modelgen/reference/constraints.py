"""Putting states on the constraints: at the start, and after each step."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError, SimulationError
from modelgen.reference.linear import Rank
from modelgen.reference.motion import Motion
from modelgen.reference.symbols import Numeric, jacobian
from modelgen.symbolic.checks import quoted
from modelgen.typing import Array

SATISFIED = 1e-9  # of a row's slope times the size of the state
LEAST_MOMENT = 1e-100  # beside t = 0, where time has no rounding
EPS = np.finfo(float).eps


@dataclass
class Ranks:
    """What one run has seen of the rows for positions, and of those for velocities."""

    positions: Rank = field(default_factory=Rank)
    velocities: Rank = field(default_factory=Rank)


class Constraints:
    """The constraints and drivers of a model, as conditions on its state."""

    def __init__(self, motion: Motion) -> None:
        self._motion, self._model, s = motion, motion.model, motion.symbols
        self._rows = self._model.constraints
        holonomic = np.flatnonzero(motion.holonomic)
        self._position_rows = [*(self._rows[index] for index in holonomic), *self._model.invariants]
        rows = [motion.constraints[index] for index in holonomic]
        rows += s.converted(row.expression for row in self._model.invariants)
        self._positions = s.numeric([*rows, *jacobian(rows, s.q)])
        self._velocities = s.numeric(motion.velocity_rows)

        self.quaternions = [slice(i, i + 4) for i in self._model.names().quaternions]

        given = {**self._model.guess, **self._model.initial}
        values = [s.convert(given[n]) if n in given else 0 * s.t for n in self._model.state_names]
        self._own_start = s.numeric(values)

    def start(self, t: float, initial: Array, p: Array, guess: Array) -> Array:
        """The whole start state. Given values are held, and the rest are solved for."""
        names, q, v = self._model.state_names, self._motion.q, self._motion.v
        initial = initial.copy()
        for part in self.quaternions:
            if not np.isnan(initial[part]).all():
                initial[part] = np.where(np.isnan(initial[part]), 0, initial[part])
        y = np.where(np.isnan(guess), self._own_start(t, np.zeros(len(names)), p), guess)
        y = np.where(np.isnan(initial), y, initial)
        for name, value in zip(names, y, strict=True):
            if not np.isfinite(value):
                raise ModelError(f"The start value of {name!r} is {value}. Check the parameters.")
        if not (self._rows or self._position_rows):
            return y
        y = self.normalised(y)
        is_own = np.isnan(guess) & np.array([name in self._model.initial for name in names])
        free = np.isnan(initial) & ~is_own
        y = self._assemble(t, y, p, free[q])
        if not self._rows:
            return y
        if self._motion.kinks:  # a start on one has the speeds of the side that lies ahead
            t += max(4 * np.spacing(abs(t)), LEAST_MOMENT)
        inertia = self._motion.inertia(t, y, p)
        y[v][free[v]] -= Rank().split(inertia.G[:, free[v]])[0] @ self._velocities(t, y, p)
        broken = ~satisfied(self._velocities(t, y, p), inertia.G, y[v])
        if broken.any():
            raise ModelError(
                f"The start velocities contradict {self._rows[broken.argmax()].label}. Leave some "
                "out of initial, to be solved for; a driven coordinate needs none."
            )
        if self._model.kind.is_kinematic and inertia.free.size and free[v].any():
            loose = np.abs(inertia.free).max(axis=1) > 1e-6
            undecided = quoted(np.array(names[q], object)[loose])
            raise ModelError(
                f"The loops and drivers do not decide how {undecided} move. "
                "Add a driver, or start away from this singular position."
            )
        return y

    def normalised(self, y: Array) -> Array:
        """With each free frame's quaternion at unit length."""
        y = y.copy()
        for part in self.quaternions:
            if not y[part].any():
                raise ModelError(
                    f"The quaternion {quoted(self._model.state_names[part])} is all zeros. "
                    "For no turn, make its first part 1."
                )
            y[part] /= np.linalg.norm(y[part])
        return y

    def project(self, t: float, y: Array, p: Array, ranks: Ranks) -> Array:
        """The nearest state on the constraints."""
        if not (self._rows or self._position_rows):
            return y
        everything = np.ones(len(self._model.q), dtype=bool)
        y = self._newton(t, self.normalised(y), p, everything, ranks.positions)
        if label := self._broken(t, y, p):
            raise self.locked(t, y, f"{label} cannot be kept")
        if not self._rows:
            return y
        inertia, v = self._motion.inertia(t, y, p, ranks.velocities), self._motion.v
        residual = self._velocities(t, y, p)
        # What the drivers ask must be within reach of the rows that still count.
        asked = inertia.G @ y[v] - residual
        unmet = np.abs(asked - inertia.G @ inertia.inverse @ asked)
        if unmet.max() > 1e-3 * np.abs(asked).max() + SATISFIED * np.abs(y[v]).max():
            culprit = np.argmax(unmet * [row.driven is None for row in self._rows])
            raise self.locked(t, y, f"{self._rows[culprit].label} cannot be kept")
        y[v] += inertia.solve(np.zeros_like(y[v]), -residual)
        return y

    def polished(
        self, t: float, y: Array, p: Array, free: NDArray[np.bool_], ranks: Ranks
    ) -> Array:
        """With the drift taken out of the `free` coordinates, if that is enough to remove it."""
        if not self._position_rows:
            return y
        y_new = self._newton(t, y, p, free, ranks.positions if free.all() else Rank())
        return y if self._broken(t, y_new, p) else y_new

    def holonomic_terms(self, t: float, y: Array, p: Array) -> tuple[Array, Array]:
        """The position constraints that exert forces, and their slopes."""
        count = self._motion.holonomic.sum()
        c, G = self._position_terms(t, y, p)
        return c[:count], G[:count]

    def relearn(self, t: float, y: Array, p: Array, ranks: Ranks) -> None:
        """The constraints have changed, so their earlier ranks say nothing."""
        ranks.positions.forget()
        ranks.velocities.forget()
        self.observe(t, y, p, ranks)

    def observe(self, t: float, y: Array, p: Array, ranks: Ranks) -> None:
        """Learn the ranks from a state that is on the constraints."""
        if self._rows:
            ranks.positions.observe(self._position_terms(t, y, p)[1])
            ranks.velocities.observe(self._motion.inertia(t, y, p).G)

    def rank_near(self, t: float, y: Array, p: Array) -> Rank | None:
        """The rank to use at a state outside any run, which may lie off the constraints."""
        if not self._rows:
            return None
        values = np.linalg.svd(self._motion.inertia(t, y, p).G, compute_uv=False)
        if values[-1] > 0.05 * values[0]:
            return None
        ranks = Ranks()
        nearest = self._newton(t, y, p, np.ones(len(self._model.q), dtype=bool), Rank())
        self.observe(t, y if self._broken(t, nearest, p) else nearest, p, ranks)
        return ranks.velocities

    def directions(self, t: float, y: Array, p: Array) -> Array:
        """Columns along which `rhs` has one slope: redundant rows leave it open off them."""
        if not self._rows:
            return np.eye(len(y))
        inertia = self._motion.inertia(t, y, p)
        if inertia.free.shape[1] == inertia.G.shape[1] - len(self._rows):
            return np.eye(len(y))
        return Rank().split(self._slopes(t, y, p).reshape(-1, len(y)))[1]

    @cached_property
    def _slopes(self) -> Numeric:
        motion = self._motion
        rows = [*motion.constraints, *motion.velocity_rows]
        return motion.symbols.numeric(jacobian(rows, motion.symbols.y))

    def locked(self, t: float, y: Array, cause: str) -> SimulationError:
        names = self._model.state_names
        driven = [self._model.q.index(row.driven) for row in self._rows if row.driven is not None]
        where = "".join(f", with {names[index]!r} = {y[index]:.9g}" for index in driven)
        if not driven:
            return SimulationError(
                f"At t = {t:.9g} {cause}. Check that the constraints still agree with each other."
            )
        return SimulationError(
            f"The mechanism locks in a toggle position at t = {t:.9g}{where}: {cause}. "
            "End the run before it, drive another coordinate, or change the lengths."
        )

    def _assemble(self, t: float, guess: Array, p: Array, free: NDArray[np.bool_]) -> Array:
        q, guess = self._motion.q, guess.copy()
        drivers = [
            (index, self._model.q.index(row.driven))
            for index, row in enumerate(self._position_rows)
            if row.driven is not None
        ]
        for row, coordinate in drivers * len(drivers):  # one driver may follow another
            if free[coordinate]:
                guess[coordinate] -= self._position_terms(t, guess, p)[0][row]
        # A guess of zeros is often a stationary point of the residual, so try beside it too.
        random = np.random.default_rng(0)
        for nudge in (0, 0.1, 1, 1, 1):
            y = guess.copy()
            y[q] += nudge * free * random.uniform(0.5, 1, len(free))
            y = self._newton(t, y, p, free, Rank())
            if not (label := self._broken(t, y, p)):
                return y
        if not free.any():
            raise ModelError(
                f"The start values contradict {label}. Move some from initial to guess, to be "
                "solved for."
            )
        raise ModelError(
            f"The model cannot be assembled at the start: {label} cannot be met. Check the lengths "
            "and the values in initial, or give a closer guess."
        )

    def _newton(self, t: float, y: Array, p: Array, free: NDArray[np.bool_], rank: Rank) -> Array:
        q, y = self._motion.q, y.copy()
        c, G = self._position_terms(t, y, p)
        for _ in range(100):
            if not (c.any() and np.isfinite(G).all() and np.isfinite(c).all()):
                break
            step = rank.split(G[:, free])[0] @ c
            if np.abs(step).max(initial=0) <= 2 * EPS * np.abs(y[q]).max():
                break
            for fraction in 0.5 ** np.arange(1 if satisfied(c, G, y[q]).all() else 30):
                trial = y.copy()
                trial[q][free] -= fraction * step
                c_new, G_new = self._position_terms(t, trial, p)
                if np.linalg.norm(c_new) <= (1 - fraction / 2) * np.linalg.norm(c):
                    y, c, G = trial, c_new, G_new
                    break
            else:
                break
        return y

    def _position_terms(self, t: float, y: Array, p: Array) -> tuple[Array, Array]:
        terms, count = self._positions(t, y, p), len(self._position_rows)
        return terms[:count], terms[count:].reshape(count, len(self._model.q))

    def _broken(self, t: float, y: Array, p: Array) -> str | None:
        """The label of the worst row that the positions do not satisfy, if any."""
        c, G = self._position_terms(t, y, p)
        broken = ~satisfied(c, G, y[self._motion.q])
        return self._position_rows[np.argmax(np.abs(c) * broken)].label if broken.any() else None


def satisfied(residual: Array, G: Array, x: Array) -> NDArray[np.bool_]:
    slopes, size = np.abs(G).sum(axis=1), np.abs(x).max()
    # A row's own slope vanishes at a singular position, but its rounding does not.
    rounding = 1e-13 * slopes.max(initial=0) * (1 + size)
    return np.abs(residual) <= SATISFIED * slopes * size + rounding
