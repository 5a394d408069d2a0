"""The types that annotations share, and those of the public arguments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from sympy import Expr, MatrixBase

Array = NDArray[np.float64]

Key: TypeAlias = "str | Expr"  # a name, or the symbol or function that has it
Keys: TypeAlias = "Key | Iterable[Key]"
Groups: TypeAlias = "Keys | Iterable[Keys]"  # such as the quantities in each panel
# One for each state or parameter, or some by their keys.
Values: TypeAlias = "ArrayLike | Mapping[Any, ArrayLike]"
TimeSpan: TypeAlias = "float | Sequence[float] | Array"  # the end, or the start and the end
Bounds: TypeAlias = "Mapping[Any, tuple[float | None, float | None]]"  # by key
Inputs: TypeAlias = "Mapping[Any, tuple[ArrayLike, ArrayLike]]"  # times and values, by key

Scalar: TypeAlias = "Expr | float"
Scalars: TypeAlias = "Scalar | MatrixBase | Iterable[Scalars]"
Expressions: TypeAlias = "Scalars | Mapping[Any, Scalars]"  # in order, or by their keys
Color: TypeAlias = "str | tuple[float, ...] | None"  # as Matplotlib takes it
