"""Curves that would hide each other, and dashes that let each show."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from modelgen.typing import Array

Curve = tuple[Array, Array]  # its x and y values
Dashes = tuple[int, int]  # on and off, in widths of the line

_DASH = 4
_NEAR = 0.005  # of the panel's height: about a line's width
_PROBES = 257  # places at which two curves are compared


def dashes_of(curves: Sequence[Curve]) -> list[Dashes | None]:
    """A curve that mostly lies on earlier ones has shorter dashes than they do. Others have none.

    All dashes have one period, so that each of the colours shows in turn.
    """
    heights = np.concatenate([np.empty(0), *(y[np.isfinite(y)] for _, y in curves)])
    if not len(heights):
        return [None] * len(curves)
    # Differences of rounding alone do not part two constants.
    near = max(_NEAR * np.ptp(heights), 1e-12 * np.abs(heights).max())
    layers: list[int] = []
    for curve in curves:
        pairs = zip(layers, curves, strict=False)
        layers.append(
            max((k + 1 for k, other in pairs if _coincide(curve, other, near)), default=0)
        )
    count = max(layers) + 1
    return [(_DASH * (count - k), _DASH * k) if k else None for k in layers]


def _coincide(a: Curve, b: Curve, near: float) -> bool:
    if min(len(a[0]), len(b[0])) < 2:
        return False
    with np.errstate(invalid="ignore"):
        if a[0].shape == b[0].shape and np.allclose(a[0], b[0], 0, _NEAR / 5 * np.ptp(a[0])):
            apart = a[1] - b[1]
        else:  # each has its own samples, so they are compared as functions
            a, b = ((x, y) if x[0] <= x[-1] else (x[::-1], y[::-1]) for x, y in (a, b))
            if not all((np.diff(x) >= 0).all() for x, _ in (a, b)):
                return False
            at = np.linspace(b[0][0], b[0][-1], _PROBES)
            apart = np.interp(at, *a, left=np.nan, right=np.nan) - np.interp(at, *b)
        return bool(np.mean(np.abs(apart) <= near) > 0.5)
