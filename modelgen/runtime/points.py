"""Many states in one call of a kernel. They are the columns of `y`, and come last in its result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from modelgen.description import Names
from modelgen.errors import ModelError
from modelgen.runtime import arguments
from modelgen.typing import Array

Kernel = Literal["rhs", "jac", "gaps", "outputs", "inverse_dynamics"]


@dataclass(frozen=True)
class Points:
    t: Array  # (k,)
    y: Array  # (states, k)
    p: Array
    acceleration: Array | None = None  # (speeds, k)

    def accelerated(self, acceleration: Any, speeds: int) -> Points:
        """By a column for each point, or one vector for them all."""
        given = arguments.finite_array(acceleration, "acceleration")
        if given.shape not in ((speeds,), (speeds, len(self.t))):
            raise ModelError(
                f"acceleration has shape {given.shape}, but needs {(speeds, len(self.t))}: a row "
                "for each speed, and a column for each column of y."
            )
        columns = np.broadcast_to(given.T, (len(self.t), speeds)).T
        return replace(self, acceleration=columns)


def points_of(names: Names, t: Any, y: Any, p: Any) -> Points | None:
    """None if `y` is one state, as a SymPy column is. `t` is one time, or one for each column."""
    if getattr(y, "ndim", 2) != 2 or (getattr(y, "is_Matrix", False) and y.shape[1] == 1):
        return None
    states = arguments.states(names, y)
    if states.ndim != 2 or len(states) != len(names.states):
        return None
    count = states.shape[1]
    if isinstance(t, (float, int)) or np.size(t) == 1:
        times = np.full(count, arguments.number(t, "t"))
    elif (times := arguments.finite_array(t, "t")).shape != (count,):
        raise ModelError(
            f"t has shape {times.shape}, but y has {count} columns. Give one time, or one for each."
        )
    contiguous = np.ascontiguousarray
    return Points(contiguous(times), contiguous(states), arguments.parameters(names, p))


def shape_of(kernel: Kernel, names: Names, speeds: int, outputs: int) -> tuple[int, ...]:
    """Of its result at one point."""
    n, sizes = len(names.states), {"gaps": len(names.contacts), "outputs": outputs}
    return (n, n) if kernel == "jac" else (n if kernel == "rhs" else sizes.get(kernel, speeds),)
