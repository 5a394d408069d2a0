"""What happens in an instant: frictionless impacts by Poisson's law, and events' resets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy as sp
from scipy.optimize import nnls

from modelgen.errors import ModelError, SimulationError
from modelgen.model.events import Event
from modelgen.reference.linear import Inertia, Rank
from modelgen.reference.motion import Motion, finite
from modelgen.reference.symbols import NotCovered, jacobian
from modelgen.typing import Array


class _Rows:
    """The rates of some expressions in `q`, and their slopes by the velocities."""

    def __init__(self, motion: Motion, expressions: Sequence[sp.Expr], labels: list[str]) -> None:
        s = motion.symbols
        for expression, label in zip(expressions, labels, strict=True):
            # A gap may look at the velocities to choose a side, if it has no slope by them.
            if not s.v or any(slope != 0 for slope in jacobian([expression], [*s.v, *s.rates])):
                raise ModelError(
                    f"{label} must be an expression in a mechanical model's coordinates and time, "
                    "with no velocity. For anything else, use an Event with a reset."
                )
        rates = [s.rate(expression) for expression in expressions]
        self._terms = motion.function([x for rate in rates for x in [rate, *jacobian([rate], s.v)]])
        self._labels, self._width = labels, 1 + len(s.v)

    def __call__(self, t: float, y: Array, p: Array, rows: list[int]) -> tuple[Array, Array]:
        terms = self._terms(t, y, p).reshape(-1, self._width)[rows]
        finite(terms, [f"the slope of {self._labels[row]}" for row in rows], t)
        return terms[:, 0], terms[:, 1:]


class Impacts:
    """The impact law of a model's contacts, whose `gaps` are positive where free."""

    def __init__(self, motion: Motion, gaps: Sequence[sp.Expr]) -> None:
        self._motion, contacts = motion, motion.model.contacts
        self._labels = [f"contact {contact.name!r}" for contact in contacts]
        self._rows = _Rows(motion, gaps, [f"the gap of {label}" for label in self._labels])
        laws = [x for contact in contacts for x in (contact.restitution, contact.static_friction)]
        self._laws = motion.function(motion.symbols.converted(laws))

    def strike(
        self, t: float, y: Array, p: Array, rows: list[int], inertia: Inertia, direction: float = 1
    ) -> tuple[Array, Array]:
        """The state after these contacts are struck together, and the impulse at each."""
        restitution, friction = self._laws(t, y, p).reshape(-1, 2)[rows].T
        for row, e, mu in zip(rows, restitution, friction, strict=True):
            label = self._labels[row]
            if not 0 <= e <= 1:
                raise ModelError(f"The restitution of {label} is {e:g}. Use 0 to 1.")
            if not mu >= 0:
                raise ModelError(f"The friction of {label} is {mu:g}. Use 0 or more.")
            if mu > 0:
                raise NotCovered(f'{label} has friction, which only backend="c" has. Use that.')
            if direction < 0 and e != 1:
                raise ModelError(f"{label} loses energy, so it cannot run backwards. Run forwards.")
        rates, J = self._rows(t, y, p, rows)
        response = inertia.solve(J.T) * inertia.can_move(J)
        W, rates = J @ response, direction * rates
        try:
            impulses = (1 + restitution) * _plastic(W, rates)
            impulses += _plastic(W, rates + W @ impulses)
        except np.linalg.LinAlgError:
            raise SimulationError(
                f"At t = {t:.12g}, no impulse can stop {', '.join(self._labels[i] for i in rows)} "
                "from closing: the motion is crushed or driven into it. Leave it room to move."
            ) from None
        after = y.copy()
        after[self._motion.v] += direction * response @ impulses
        return after, impulses


def _plastic(W: Array, rates: Array) -> Array:
    """Impulses, none negative, after which no contact approaches and those that push are at rest.

    This is the least change of velocity that ends all approach, which Lawson and Hanson's
    "least distance programming" turns into non-negative least squares.
    """
    if rates.min() >= 0:
        return np.zeros_like(rates)
    scale = np.sqrt(np.where(W.diagonal() > 0, W.diagonal(), 1))
    W, needed = W / np.outer(scale, scale), -rates / scale
    unit = np.abs(needed).max()
    needed = needed / unit
    values, vectors = np.linalg.eigh(W)
    root = (vectors * np.sqrt(np.where(values > 1e-14, values, 0))).T
    weights = nnls(np.vstack([root, needed]), np.append(np.zeros(len(W)), 1))[0]
    if 1 - needed @ weights < 1e-13:
        raise np.linalg.LinAlgError
    impulses = weights / (1 - needed @ weights)
    # Redundant contacts may share the load in many ways: prefer the most even.
    resting = np.abs(W @ impulses - needed) < 1e-9
    even = np.zeros_like(impulses)
    even[resting] = np.linalg.lstsq(W[np.ix_(resting, resting)], needed[resting], rcond=1e-12)[0]
    return (even if even.min() >= 0 else impulses) * unit / scale


class Reset:
    """What one event does: its plastic impact first, and then its new values."""

    def __init__(self, motion: Motion, event: Event) -> None:
        self._motion, s = motion, motion.symbols
        label = f"event {event.name!r}"
        self._stopped = list(range(len(event.impact)))
        labels = [f"the impact of {label}"] * len(event.impact)
        self._rows = _Rows(motion, s.converted(event.impact), labels)
        settable = motion.model.state_names + motion.model.param_names
        self._targets = [settable.index(name) for name in event.reset]
        self.named = np.isin(np.arange(len(s.y)), self._targets)  # among the states
        self._labels = [f"the reset of {name!r} in {label}" for name in event.reset]
        self._values = motion.function(s.converted(event.reset.values()))

    def __call__(self, t: float, y: Array, p: Array, rank: Rank) -> tuple[Array, Array]:
        """The state and the parameters after the event."""
        y = y.copy()
        if self._stopped:
            rates, J = self._rows(t, y, p, self._stopped)
            inertia = self._motion.inertia(t, y, p, rank).holding(J)
            change = np.concatenate([np.zeros(len(inertia.G) - len(J)), -rates])
            y[self._motion.v] += inertia.solve(np.zeros(J.shape[1]), change)
        both = np.concatenate([y, p])
        both[self._targets] = finite(self._values(t, y, p), self._labels, t)
        return both[: len(y)], both[len(y) :]
