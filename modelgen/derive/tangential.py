"""Takes the normal part out of a slip that was given as a contact point's whole velocity.

Such a slip `s` holds the gap's rate as `n . s`, for a unit vector `n`. A slip that is tangential
already does not. One trial point on the wall tells the two apart.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from modelgen.graph.core import RELATIONS, Graph
from modelgen.graph.differentiate import gradient
from modelgen.graph.functions import value_of
from modelgen.newton import project
from modelgen.typing import Array

_EXACT = 1e-8  # an identity holds this well at the trial point
_OPERATIONS: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "div": lambda a, b: a / b if b else math.nan,
    "pow": lambda base, exponent, *_: value_of("pow", base, exponent),
    "atan2": lambda y, x, *_: math.atan2(y, x),
    "size": abs,
    "select": lambda condition, a, b: a if condition else b,
}


def tangential(
    g: Graph, slips: Sequence[int], gap_rate: int, speeds: Sequence[int], zeros: Sequence[int]
) -> list[int]:
    """`zeros` are the gap, and all else that is zero while the contact is closed."""
    rows = [gradient(g, [(velocity, g.one)], speeds) for velocity in (*slips, gap_rate)]
    # The columns that move least make the cheapest normal.
    columns = sorted(
        (column for column in zip(*rows, strict=True) if set(column) != {g.zero}),
        key=lambda column: max(g.level[entry] for entry in column),
    )
    trial = _values(g, [entry for column in columns for entry in column], _trial_point(g, zeros))
    numbers = np.reshape(trial, (len(columns), len(rows)))
    if not np.isfinite(numbers).all():
        return list(slips)
    chosen: list[int] = []
    for index in range(len(columns)):
        if np.linalg.matrix_rank(numbers[[*chosen, index], :-1], _EXACT) > len(chosen):
            chosen.append(index)
    if len(chosen) < len(slips):
        return list(slips)
    normal = np.linalg.solve(numbers[chosen, :-1], numbers[chosen, -1])
    misses = np.r_[numbers[:, :-1] @ normal - numbers[:, -1], normal @ normal - 1]
    if np.abs(misses).max() > _EXACT:
        return list(slips)
    parts = _solution(g, [columns[index] for index in chosen])
    found = [g.sub(slip, g.mul(part, gap_rate)) for slip, part in zip(slips, parts, strict=True)]
    if len(found) == 3 and g.zero in found:
        found.remove(g.zero)
    return found


def _solution(g: Graph, equations: list[tuple[int, ...]]) -> list[int]:
    """By Cramer's rule. Each equation has its coefficients, and then its right-hand side."""
    whole = _determinant(g, [row[:-1] for row in equations])
    return [
        g.div(_determinant(g, [(*row[:i], row[-1], *row[i + 1 : -1]) for row in equations]), whole)
        for i in range(len(equations))
    ]


def _determinant(g: Graph, rows: list[tuple[int, ...]]) -> int:
    terms = (
        g.scale((-1) ** i, g.mul(entry, _determinant(g, [r[:i] + r[i + 1 :] for r in rows[1:]])))
        for i, entry in enumerate(rows[0] if rows else ())
    )
    return g.sum(terms) if rows else g.one


def _trial_point(g: Graph, zeros: Sequence[int]) -> dict[int, float]:
    """Values of the moving inputs at which the `zeros` vanish."""
    inputs = [node for node in g.below(zeros, g.moves) if g.op[node] == "input"]
    table = [node for zero in zeros for node in (zero, *gradient(g, [(zero, g.one)], inputs))]

    def given(point: Array) -> dict[int, float]:
        return dict(zip(inputs, point.tolist(), strict=True))

    def residual(point: Array) -> tuple[Array, Array]:
        found = np.reshape(_values(g, table, given(point)), (len(zeros), -1))
        return found[:, 0], found[:, 1:]

    return given(project(residual, np.array(_values(g, inputs, {}))))


def _values(g: Graph, roots: list[int], given: dict[int, float]) -> list[float]:
    """An input that is not given is some number in (0.3, 0.9).

    So are the coefficients of a table's piece and the value of a floor: an identity holds for any.
    """
    values: dict[int, float] = {}
    for node in g.below(roots):
        op, data, args = g.op[node], g.data[node], [values[arg] for arg in g.args[node]]
        if op == "const":
            values[node] = data
        elif op == "switch" and data == "sign":
            values[node] = np.sign(args[0])
        elif op in ("input", "switch", "entry"):
            values[node] = given.get(node, 0.3 + math.sqrt(2) * node % 0.6)
        elif op == "compare":
            values[node] = RELATIONS[data](args[0], 0)
        elif op in _OPERATIONS:
            values[node] = _OPERATIONS[op](*args)
        else:
            values[node] = value_of(op, *args)
    return [values[root] for root in roots]
