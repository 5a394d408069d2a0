"""Lyapunov exponents of stiff motion, whose tangents decay too fast for any steps to follow.

Over a short time the Jacobian is taken as constant. The tangents' flow is then an exponential,
whose stretches are found as logarithms, however large they are.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse.csgraph import connected_components

from modelgen.typing import Array

_TOLERANCE = 1e-5  # of a step's stretches: in their logs, and as a part of those
_WIDEST = 12.0  # the log of the ratio of two stretches, up to which both keep their digits
_REPEATED = 0.1  # exponents of a step that are this close may lack modes of their own
_GROWTH, _CUT = 2.0, 0.3

# A Jacobian, in orthonormal columns along the constraints; and those, or None.
Linear = tuple[Array, Array | None]


class FrozenFlow:
    def __init__(self, tangents: Array, first_step: float, longest: float) -> None:
        self.tangents, self._step, self._longest = tangents, first_step, longest
        self.growth = np.zeros(tangents.shape[1])

    def follow(self, at: Callable[[float], Linear], start: float, end: float) -> None:
        """A step is checked against two of half its length, which also refine it. Both begin and
        end with the same Jacobians, since fast tangents take up the directions of the latest."""
        t, here = start, at(start)
        while t != end:
            wanted = np.copysign(min(abs(self._step), self._longest), end - start)
            to = end if abs(wanted) >= abs(end - t) else t + wanted
            h, there = to - t, at(to)
            _, whole = self._through([(here, h / 2), (there, h / 2)])
            tangents, halves = self._through(
                [(here, h / 4), (at(t + h / 2), h / 2), (there, h / 4)]
            )
            miss = halves - whole
            error = (abs(miss) / (_TOLERANCE * (1 + abs(whole)))).max()
            if error <= 1 or t + _CUT * h == t:
                self.tangents, t, here = tangents, to, there
                self.growth += halves + miss / 3
            if error > 1 or to != end:
                self._step = h * np.clip(0.8 * max(error, 1e-9) ** (-1 / 3), _CUT, _GROWTH)

    def _through(self, parts: list[tuple[Linear, float]]) -> tuple[Any, Array]:
        tangents, total = self.tangents, np.zeros(len(self.growth))
        for linear, h in parts:
            tangents, logs = _carry(*linear, h, tangents)
            total += logs
        return tangents, total


def _carry(J: Array, basis: Array | None, h: float, tangents: Any) -> tuple[Any, Array]:
    """The orthonormal tangents a time h later, and the logs of their stretches."""
    if basis is not None:
        carried, logs = _carry(J, None, h, np.linalg.qr(basis.T @ tangents)[0])
        return basis @ carried, logs
    exponents, modes = np.linalg.eig(J * h)
    if np.ptp(exponents.real) < _WIDEST:
        shift = exponents.real.max()
        Q, R = np.linalg.qr(scipy.linalg.expm(J * h - shift * np.eye(len(J))) @ tangents)
        return Q, np.log(abs(np.diag(R))) + shift
    # Elimination leaves each tangent one mode that outgrows the rest, and no earlier one's.
    exponents, modes, mixing = _with_repeats_joined(J * h, exponents, modes)
    parts = mixing @ np.linalg.solve(modes, tangents)
    logs = np.empty(parts.shape[1])
    for k in range(len(logs)):
        with np.errstate(divide="ignore"):
            grown = np.log(parts[:, k]) + exponents
        pivot = np.argmax(grown.real)
        parts[:, k + 1 :] -= np.outer(parts[:, k], parts[pivot, k + 1 :] / parts[pivot, k])
        parts[pivot, k + 1 :] = 0
        logs[k] = grown[pivot].real
        parts[:, k] = np.exp(grown - logs[k])
    Q, R = np.linalg.qr(modes @ parts)
    largest = Q[abs(Q).argmax(axis=0), np.arange(len(logs))]  # each column is real but for a phase
    return (Q * abs(largest) / largest).real, logs + np.log(abs(np.diag(R)))


def _with_repeats_joined(A: Array, exponents: Any, modes: Any) -> tuple[Any, Any, Any]:
    """Repeated exponents, as a free mass has, get their mean and a basis of their subspace. The
    third result is what is left of the exponential, which mixes the modes of each such group."""
    joined, modes = exponents.astype(complex), modes.astype(complex)
    mixing, is_near = np.eye(len(A), dtype=complex), abs(joined - joined[:, None]) < _REPEATED
    if is_near.sum() == len(A):
        return joined, modes, mixing
    balanced, scales = scipy.linalg.matrix_balance(A, permute=False)
    labels = connected_components(is_near)[1]
    for label in np.flatnonzero(np.bincount(labels) > 1):
        own = labels == label
        T, Z, size = scipy.linalg.schur(
            balanced, "complex", sort=lambda z, own=own: own[np.argmin(abs(exponents - z))]
        )
        joined[own], modes[:, own] = exponents[own].mean(), scales @ Z[:, :size]
        mixing[np.ix_(own, own)] = scipy.linalg.expm(T[:size, :size] - np.diag(joined[own]))
    return joined, modes, mixing
