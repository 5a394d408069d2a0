"""Measured data as a function."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from modelgen.errors import ModelError
from modelgen.symbolic.checks import check_name
from modelgen.symbolic.expressions import as_expression
from modelgen.typing import Array, Scalar


class Table:
    """Measured data as a function. `table(expression)` is a SymPy expression.

    It is level beyond its ends. The rows are data, not code, so 100,000 of them compile as quickly
    as ten. A run takes at least one step for each row that it passes.

    Args:
        x: Two or more increasing numbers.
        y: The value at each.
        kind: "linear", or "cubic" for a spline.
        name: Under this name, a run's `inputs` can give it other rows.
    """

    def __init__(
        self, x: ArrayLike, y: ArrayLike, kind: str = "linear", *, name: str | None = None
    ) -> None:
        check_name(name, "a Table")
        if kind not in ("linear", "cubic"):
            raise ModelError(f'The kind of a Table is "linear" or "cubic", not {kind!r}.')
        self.x, self.y, self.kind, self.name = _column(x, "x"), _column(y, "y"), kind, name
        if len(self.x) != len(self.y) or len(self.x) < 2:
            raise ModelError(
                f"A Table needs as many x as y, and two or more; "
                f"it has {len(self.x)} and {len(self.y)}."
            )
        if (backward := np.flatnonzero(np.diff(self.x) <= 0)).size:
            row = backward[0] + 1
            raise ModelError(
                f"A Table's x must increase, but row {row} has {self.x[row]:g} after "
                f"{self.x[row - 1]:g}. Sort the rows, and drop repeats."
            )
        # Piece i is a polynomial in the distance from origins[i], with the coefficients pieces[i]
        # from the lowest power up. It holds from x[i - 1] to x[i].
        self.origins = np.concatenate([self.x[:1], self.x])
        self.pieces = self._fit()
        # SymPy compares functions by name, so the name must follow the data.
        digest = hashlib.sha256(
            self.x.tobytes() + self.y.tobytes() + f"{kind}{name or ''}".encode()
        ).hexdigest()
        self._name = f"table_{digest[:12]}"
        self._functions: dict[int, Any] = {}

    def __call__(self, expression: Scalar) -> sp.Expr:
        """The table's value, as a SymPy expression.

        Args:
            expression: Where to look it up, such as `mg.t` or a coordinate.
        """
        return self.function(0)(as_expression(expression, "The argument of a Table"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _table, (self.x, self.y, self.kind, self.name)

    def function(self, order: int) -> Any:
        """The SymPy function for a derivative of the table."""
        if order not in self._functions:
            members = {
                "table": self,
                "order": order,
                "_imp_": _Numeric(self._name, order, self),  # for lambdify
            }
            name = self._name + "_d" * order
            self._functions[order] = type(name, (TableLookup,), members)
        return self._functions[order]

    def evaluate(self, at: Array | float, order: int = 0) -> Any:
        """The table, or a derivative of it, at numbers."""
        piece = np.searchsorted(self.x, at, side="right")
        coefficients = np.polynomial.polynomial.polyder(self.pieces[piece].T, order)
        return np.polynomial.polynomial.polyval(
            at - self.origins[piece], coefficients, tensor=False
        )

    def block(self) -> Array:
        """As kernels read it: its rows, its columns, the knots, and a row for each piece."""
        lower, upper = np.r_[-np.inf, self.x], np.r_[self.x, np.inf]
        pieces = np.column_stack([self.origins, lower, upper, self.pieces])
        return np.concatenate([[len(self.x), pieces.shape[1]], self.x, pieces.ravel()])

    def _fit(self) -> Array:
        if self.kind == "linear":
            inner = np.column_stack([self.y[:-1], np.diff(self.y) / np.diff(self.x)])
        else:
            from scipy.interpolate import CubicSpline

            inner = CubicSpline(self.x, self.y).c[::-1].T
        pieces = np.pad(inner, ((1, 1), (0, 0)))
        pieces[0, 0], pieces[-1, 0] = self.y[0], self.y[-1]
        return pieces


@dataclass(frozen=True)
class _Numeric:
    """Equal for equal tables, since lambdify refuses two functions of one name."""

    name: str
    order: int
    table: Table = field(compare=False)

    def __call__(self, at: Any) -> Any:
        return self.table.evaluate(at, self.order)


class TableLookup(sp.Function):
    """A table, or its derivative of some order, applied to an expression."""

    nargs = 1
    table: ClassVar[Table]
    order: ClassVar[int]

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self.table.function(self.order + 1)(self.args[0])

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _lookup, (self.table, self.order, self.args[0])


def packed(blocks: list[Array]) -> bytes:
    """Each table's offset, and then each one's block."""
    offsets = len(blocks) + np.cumsum([0] + [len(block) for block in blocks])[:-1]
    return np.concatenate([offsets, *blocks]).astype(np.float64).tobytes()


def unpacked(data: bytes) -> list[Array]:
    values = np.frombuffer(data)
    return np.split(values, values[: int(values[0])].astype(int))[1:]


def _table(x: Array, y: Array, kind: str, name: str | None) -> Table:
    return Table(x, y, kind, name=name)


def _lookup(table: Table, order: int, argument: sp.Expr) -> sp.Expr:
    return table.function(order)(argument)


def _column(values: Any, what: str) -> Array:
    try:
        if np.asarray(values).dtype.kind in "mM":
            raise ModelError(
                f"A Table's {what} holds dates or time spans. Give numbers, as "
                "`spans / np.timedelta64(1, 's')` does."
            )
        column = np.ma.array(values, dtype=np.float64, copy=True).filled(np.nan)
    except (TypeError, ValueError):
        raise ModelError(f"A Table's {what} must be real numbers.") from None
    if column.ndim != 1:
        raise ModelError(f"A Table's {what} must be one column, not of shape {column.shape}.")
    if (bad := np.flatnonzero(~np.isfinite(column))).size:
        raise ModelError(f"A Table's {what} is {column[bad[0]]} in row {bad[0]}. Drop that row.")
    column.flags.writeable = False
    return column
