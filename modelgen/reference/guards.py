"""The expressions that a run watches: the gaps, then the events, then the motion's switches."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from modelgen.errors import SimulationError
from modelgen.reference.motion import Motion, finite
from modelgen.reference.symbols import Numeric
from modelgen.typing import Array

# A value counts as zero if changing the state and the parameters by this much could make it so.
RELATIVE, ABSOLUTE = 1e-13, 1e-14
GLANCE = 1e-8  # of the time in which the state would change by its own size


def rounding(function: Numeric, t: float, y: Array, p: Array) -> Array:
    """How far from zero each of a function's values may be, and still count as zero."""
    point = np.concatenate([[t], y, p])
    nudges = RELATIVE * np.abs(point)
    nudges[0] = 2 * np.spacing(abs(t))
    nudges[1 : 1 + len(y)] += ABSOLUTE
    points = point[:, None] + np.hstack(
        [np.zeros((len(point), 1)), np.diag(nudges), -np.diag(nudges)]
    )
    values = function(points[0], points[1 : 1 + len(y)], points[1 + len(y) :])
    with np.errstate(invalid="ignore"):
        up, down = np.hsplit(np.abs(values[:, 1:] - values[:, :1]), 2)
    return np.nansum(np.fmin(up, down), axis=1)  # the lesser side, in case the other holds a jump


class Guards:
    """Their values, their rates along the motion, and their `when` conditions."""

    def __init__(self, motion: Motion, gaps: Sequence[sp.Expr]) -> None:
        s, model = motion.symbols, motion.model
        events = s.converted(event.watched for event in model.events)
        expressions = [*gaps, *events, *motion.switches]
        index = np.arange(len(expressions))
        self.is_contact = index < len(gaps)
        self.is_switch = index >= len(gaps) + len(events)
        self.is_corner, self.is_kink, self.is_in_momenta = (
            self.is_switch & np.array([x in kind for x in expressions], dtype=bool)
            for kind in (motion.corners, motion.kinks, motion.momentum_switches)
        )
        self.is_on_force = np.array([x.has(*s.multipliers) for x in expressions], dtype=bool)
        self.expressions = expressions
        self.labels = [f"the gap of contact {contact.name!r}" for contact in model.contacts]
        self.labels += [f"event {event.name!r}" for event in model.events]
        self.values = motion.function(expressions)
        self._motion = motion
        self._in_rates = np.array([s.has_rates([x]) for x in expressions], dtype=bool)
        self._rates = motion.function(
            [sp.S.Zero if s.has_rates([x]) else s.rate(x) for x in expressions]
        )
        conditions = [item.when for item in model.contacts + model.events]
        conditions += [None] * len(motion.switches)
        tests = (sp.Piecewise((1, True if c is None else c), (0, True)) for c in conditions)
        self._when = motion.function(s.converted(tests))  # NaN where it compares what is not real

    def checked(self, t: float, y: Array, p: Array) -> Array:
        """The values. A switch's may be NaN, since it may lie in a branch that is not taken."""
        values = self.values(t, y, p)
        finite(values[~self.is_switch], self.labels, t)
        return values

    def headings(self, t: float, y: Array, p: Array) -> Array:
        """The sign of each rate, or 0 where that is rounding."""
        rates = self._rates(t, y, p)
        signs = np.where(np.abs(rates) > rounding(self._rates, t, y, p), np.sign(rates), 0)
        if self._in_rates.any():  # the rate of an acceleration is not derived, so look ahead
            moving = self._motion.rates(t, y, p)
            pace = np.abs(moving).max() / (np.abs(y).max() or 1)
            moment = GLANCE / (pace or 1)
            ahead = self.values(t + moment, y + moment * moving, p)
            signs[self._in_rates] = np.sign(ahead - self.values(t, y, p))[self._in_rates]
        return signs

    def time_to_clear(self, t: float, y: Array, p: Array, slack: Array) -> Array:
        """In which each, if within its slack of zero, gets clearly away. 0 if it stands still."""
        rates = np.where(self.headings(t, y, p) != 0, np.abs(self._rates(t, y, p)), 0)
        return np.divide(2 * slack, rates, out=np.zeros_like(slack), where=rates > 0)

    def apply(self, t: float, y: Array, p: Array) -> NDArray[np.bool_]:
        """Whether each one's condition holds."""
        return self._when(t, y, p).astype(bool)

    def check_conditions(self, crossed: NDArray[np.bool_], t: float, y: Array, p: Array) -> None:
        for guard in np.flatnonzero(crossed & np.isnan(self._when(t, y, p))):
            raise SimulationError(
                f"At t = {t:.12g} the `when` of {self.labels[guard]} compares a value that is not "
                "real. Add its domain to the condition, as in (x >= 0) & (sqrt(x) < 1)."
            )
