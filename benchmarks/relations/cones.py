"""Whether pushes within the contacts' cones, and of the reported sizes, make up a given load."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from benchmarks.relations.mechanics import Instant, Touch

SLOW = 1e-4  # a slower slip or parting may be that of a contact at rest


@dataclass
class Sharing:
    left: float  # what no such pushes explain
    row: np.ndarray  # the contacts' part, whose product with the speeds is their power


def _edges(touch: Touch, law: np.ndarray, speeds: np.ndarray | None) -> list[tuple[float, ...]]:
    """Pushes that span the lawful ones, as a normal part and one for each slip. The size of a
    round cone's friction is checked afterwards."""
    _, static, mu = law
    if speeds is not None and touch.normal @ speeds > SLOW:
        return []
    if mu == 0:
        return [(1.0, *[0.0] * len(touch.slips))]
    if speeds is not None and (size := np.linalg.norm(slip := touch.slips @ speeds)) > 10 * SLOW:
        return [(1.0, *(-mu * slip / size))]
    if len(touch.slips) == 1:
        mu = mu if speeds is None else static
        return [(1.0, mu), (1.0, -mu)]
    return [(1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]


def share(
    now: Instant, load: np.ndarray, free: np.ndarray, reported: np.ndarray | None, sliding: bool
) -> Sharing:
    """`free` rows may act either way. `reported` has each pair's normal part and friction. With
    `sliding`, a contact that parts does not push, and one that slips has all its friction."""
    n, pairs = len(load), len(now.laws)
    columns, discs = [], {}
    for touch in now.touches:
        for edge in _edges(touch, now.laws[touch.pair], now.speeds if sliding else None):
            column = np.zeros(n + 1 + 2 * pairs)
            column[: n + 1] = edge[0] * touch.normal + np.dot(edge[1:], touch.slips)
            column[n + 1 + 2 * touch.pair] = edge[0]
            if len(edge) == 2:
                column[n + 2 + 2 * touch.pair] = edge[1]
            elif len(edge) == 3:
                discs.setdefault(touch.pair, []).append((len(columns), complex(*edge[1:])))
            columns.append(column)
    count = len(columns)
    matrix = np.zeros((n + 1 + 2 * pairs, count + 2 * len(free) + 1))
    matrix[:, :count] = np.reshape(columns, (count, len(matrix))).T
    matrix[: n + 1, count:-1] = np.vstack([free, -free]).T
    wanted, kept = load, list(range(n))
    if reported is not None:
        wanted = np.concatenate([load, reported.ravel()])
        wanted[[n + 2 * pair + 1 for pair in discs]] = 0
        kept += range(n + 1, len(matrix))
        matrix[[n + 2 + 2 * pair for pair in now.unsigned]] = 0
        wanted[[n + 1 + 2 * pair for pair in now.unsigned]] = 0
    weights, _ = nnls(matrix[kept], wanted, maxiter=1000)
    left = np.abs(matrix[kept] @ weights - wanted).max()
    for pair, parts in discs.items() if reported is not None else ():
        friction = abs(sum(weights[i] * direction for i, direction in parts))
        left = max(left, abs(friction - reported[pair, 1]))
    return Sharing(left, matrix[: n + 1, :count] @ weights[:count])
