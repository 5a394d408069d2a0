"""Equations solved for their accelerations, with denominators that vanish only if they must."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import sympy as sp

from modelgen.equations.mechanics import Line, Mechanics
from modelgen.errors import ModelError
from modelgen.symbolic.expressions import evaluated
from modelgen.typing import Array

Point = Mapping[sp.Expr, float]
Row = dict[int, sp.Expr]  # a matrix's entries by column, without those that are plainly zero

_REDUNDANT = 1e-7  # a row of length 1 that is this near to those before it repeats them
_NUDGE = 1e-10  # of each value of a point
_CANCELLED = 1e-11  # of its terms: a smaller sum is zero
_BY_CRAMER = 2  # this many unknowns are left to Cramer's rule, which gives the textbook's form
_MOST_MINORS = 5000  # a few seconds


def solved_motion(laws: Mechanics, point: Point) -> list[Line]:
    """The coordinates' rates as they are, then each acceleration, and then each multiplier.

    `point` is an ordinary one on the constraints. It shows which of those repeat others, and which
    pivots are zero.
    """
    lines, count = list(laws.motion()), len(laws.speeds)
    rates = list(map(laws.rate_of_leaf, laws.speeds))
    if [line.left for line in lines[len(lines) - count :]] == rates and not laws.multipliers:
        return lines
    rows, kept = _independent(laws, laws.constraint_rates(2), rates, point)
    spare = dict.fromkeys(set(laws.multipliers) - {laws.multipliers[k] for k in kept}, sp.S.Zero)
    balances = [laws.steps.add(line.left - line.right) for line in lines[-count:]]
    unknowns = [*rates, *(laws.multipliers[k] for k in kept)]
    equations = [*laws.steps.substituted(balances, spare), *rows]
    found = _LinearSystem(laws, equations, unknowns, point).solution() | spare
    return lines[:-count] + [Line(x, "=", found[x]) for x in (*rates, *laws.multipliers)]


def solved_loops(laws: Mechanics, order: int, point: Point) -> list[Line]:
    """A linkage's velocities, for order 1, or its accelerations."""
    unknowns = laws.speeds if order == 1 else list(map(laws.rate_of_leaf, laws.speeds))
    rows, _ = _independent(laws, laws.constraint_rates(order), unknowns, point)
    if len(rows) < len(unknowns):
        raise _singular(laws)
    found = _LinearSystem(laws, rows, unknowns, point).solution()
    return [Line(x, "=", found[x]) for x in unknowns]


def _independent(
    laws: Mechanics, rows: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol], point: Point
) -> tuple[list[sp.Expr], list[int]]:
    """The rows that do not repeat those before them, and their indices."""
    matrix = _slopes(laws, rows, unknowns)
    numbers = _at(laws, matrix, len(unknowns), point)
    # A row of any size is real if it stays the same nearby and in more digits. Rounding does not.
    nudged = {
        x: sp.Float(v * (1 + _NUDGE * np.sin(k)), 30) for k, (x, v) in enumerate(point.items())
    }
    errors = np.linalg.norm(_at(laws, matrix, len(unknowns), nudged) - numbers, axis=1)
    kept, basis = [], np.empty((0, len(unknowns)))
    for index, row in enumerate(numbers):
        rest, length = row - basis.T @ (basis @ row), np.linalg.norm(row)
        if np.linalg.norm(rest) > _REDUNDANT * length and length > 2 * errors[index]:
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
            kept.append(index)
    return [rows[index] for index in kept], kept


def _slopes(laws: Mechanics, rows: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol]) -> list[Row]:
    steps, column = laws.steps, {unknown: index for index, unknown in enumerate(unknowns)}
    matrix = [
        {column[x]: _tidied(laws, slope) for x, slope in steps.sparse_gradient(row, column).items()}
        for row in rows
    ]
    if steps.depends_on([entry for row in matrix for entry in row.values()], unknowns):
        raise ModelError(
            "The equations are not linear in the accelerations, so they have no solved form. Ask "
            "for equations() as they are."
        )
    return [{j: entry for j, entry in row.items() if entry != 0} for row in matrix]


def _at(laws: Mechanics, matrix: Sequence[Row], columns: int, point: Point) -> Array:
    places = [(i, j) for i, row in enumerate(matrix) for j in row]
    typed = map(laws.model.with_inputs, laws.as_typed([matrix[i][j] for i, j in places]))
    values = evaluated(list(typed), lambda variable: point.get(variable, 0))
    if not np.isfinite(values).all():
        raise ModelError(
            "The equations have no real value near the model's start, which decides how they are "
            "solved. Give initial= or guess= where they have one."
        )
    numbers = np.zeros((len(matrix), columns))
    for place, value in zip(places, values, strict=True):
        numbers[place] = value
    return numbers


def _tidied(laws: Mechanics, expression: sp.Expr) -> sp.Expr:
    return laws.steps.add(laws.short(expression))


def _singular(laws: Mechanics) -> ModelError:
    if laws.model.kind.is_kinematic:
        return ModelError(
            "The loops and drivers leave the linkage free to move, so they cannot be solved. Add "
            "a driver, or a guess= away from a dead point."
        )
    return ModelError(
        "The mass matrix is singular, so the equations do not give every acceleration. Give each "
        "coordinate a mass or a constraint, or ask for equations() as they are."
    )


class _LinearSystem:
    """Gauss's elimination on pivots that cannot vanish in mid-motion, and then Cramer's rule.

    The same is done to the matrix's numbers at one point, where a zero shows in any form.
    """

    def __init__(
        self, laws: Mechanics, rows: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol], point: Point
    ) -> None:
        self._laws, self._unknowns = laws, unknowns
        matrix = _slopes(laws, rows, unknowns)
        self._numbers = _at(laws, matrix, len(unknowns), point)
        self._rows = dict(enumerate(matrix))
        rests = laws.steps.substituted(rows, dict.fromkeys(unknowns, sp.S.Zero))
        self._right = {i: laws.steps.add(-rest) for i, rest in enumerate(rests)}

    def solution(self) -> dict[sp.Symbol, sp.Expr]:
        laws, eliminated = self._laws, []
        while pivot := next(self._pivots(), None):
            eliminated.append((*pivot, self._eliminate(*pivot)))
        found = self._by_cramer({*range(len(self._unknowns))} - {j for _, j, _ in eliminated})
        for i, j, row in reversed(eliminated):
            known = sp.Add(*(row[k] * found[k] for k in row if k != j))
            found[j] = self._quotient(self._right[i] - known, row[j])
        return {self._unknowns[j]: laws.short(value) for j, value in found.items()}

    def _pivots(self) -> Iterator[tuple[int, int]]:
        """The best first. One that is alone in its row or column is a factor of the determinant."""
        rows, numbers = self._rows, self._numbers
        usable = [(i, j) for i, row in rows.items() for j in row if numbers[i, j]]
        heights = np.bincount([j for row in rows.values() for j in row])
        yield from ((i, j) for i, j in usable if len(rows[i]) == 1)
        yield from ((i, j) for i, j in usable if heights[j] == 1)
        if self._laws.model.kind.is_kinematic:
            yield from ((i, j) for i, j in usable if rows[i][j].is_Number)
            return
        # The masses are positive definite, and once they are gone, so is what the constraints have.
        diagonal = [i for i, j in usable if i == j]
        masses = [i for i in diagonal if i < len(self._laws.speeds)]
        if len(rows) > _BY_CRAMER:
            for i in sorted(masses or diagonal, key=lambda i: (self._moves(i), len(rows[i]))):
                yield i, i

    def _moves(self, i: int) -> bool:
        return self._laws.steps.depends_on([self._rows[i][i]], self._laws.variables)

    def _eliminate(self, i: int, j: int) -> Row:
        """Takes row i out, and unknown j out of the other rows."""
        laws, numbers, own = self._laws, self._numbers, self._rows.pop(i)
        for other, row in self._rows.items():
            if j not in row:
                continue
            factor = row.pop(j) / own[j]
            self._right[other] = laws.steps.add(self._right[other] - factor * self._right[i])
            for k in own.keys() - {j}:
                row[k] = _tidied(laws, row.get(k, 0) - factor * own[k])
                if row[k] == 0:
                    del row[k]
            change = numbers[other, j] / numbers[i, j] * numbers[i]
            numbers[other] -= change
            numbers[other, np.abs(numbers[other]) < _CANCELLED * np.abs(change)] = 0
        return own

    def _by_cramer(self, left: set[int]) -> dict[int, sp.Expr]:
        rows, columns = list(self._rows), tuple(sorted(left))
        if not rows:
            return {}
        block = self._numbers[np.ix_(rows, columns)]
        for axis in (0, 1):
            block = block / (np.abs(block).max(axis=axis, keepdims=True) + np.finfo(float).tiny)
        if np.linalg.matrix_rank(block, _CANCELLED) < len(rows):
            raise _singular(self._laws)

        @cache
        def minor(some: tuple[int, ...]) -> sp.Expr:
            """Of these columns and the last rows. Column -1 is the right side."""
            if not some:
                return sp.S.One
            if minor.cache_info().currsize > _MOST_MINORS:
                raise ModelError(
                    f"{len(rows)} unknowns are too closely coupled to be solved in symbols. Ask "
                    "for the equations as they are; a run has the numbers."
                )
            i = rows[-len(some)]
            row = self._rows[i] | {-1: self._right[i]}
            terms = (
                (-1) ** k * row[j] * minor(some[:k] + some[k + 1 :])
                for k, j in enumerate(some)
                if row.get(j, 0) != 0
            )
            return self._laws.steps.add(sp.Add(*terms))

        return {
            j: self._quotient(minor(tuple(-1 if k == j else k for k in columns)), minor(columns))
            for j in columns
        }

    def _quotient(self, above: sp.Expr, below: sp.Expr) -> sp.Expr:
        """Without the constant factors that the two share."""
        below, above = self._laws.equation(below, above)
        return self._laws.steps.add(above / below)
