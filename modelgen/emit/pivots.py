"""The order in which to eliminate a sparse mass matrix."""

from __future__ import annotations

from collections.abc import Sequence

_WORTHWHILE = 0.7  # of a dense elimination's work, which needs no table


def symmetric_pattern(coupled: Sequence[set[int]]) -> list[set[int]]:
    """Each row's columns, with the diagonal and the mirror image of every entry."""
    rows = [{i, *columns} for i, columns in enumerate(coupled)]
    for i, columns in enumerate(coupled):
        for j in columns:
            rows[j].add(i)
    return rows


def pivot_plan(coupled: Sequence[set[int]]) -> list[int]:
    """For each pivot of Gauss-Jordan: its index, how many other rows it changes, and those rows.

    `coupled` has the columns of each row that are not zero. Pivots go by minimum degree, which
    takes a tree's leaves first, and so has no fill. The plan is empty if it would save little.
    """
    count = len(coupled)
    if sum(map(len, coupled)) > _WORTHWHILE * count**2:
        return []
    rows = symmetric_pattern(coupled)
    waiting, plan = dict(enumerate(map(len, rows))), []
    while waiting:
        pivot = min(waiting, key=lambda i: (waiting[i], len(coupled[i])))
        del waiting[pivot]
        changed = sorted(rows[pivot] - {pivot})
        plan += [pivot, len(changed), *changed]
        if len(plan) > _WORTHWHILE * count**2:
            return []
        for i in changed:
            rows[i] |= rows[pivot]
            if i in waiting:
                waiting[i] = len(rows[i] & waiting.keys())
    return plan
