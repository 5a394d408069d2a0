"""Linear algebra that the studies of stability share."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.linalg

from modelgen.typing import Array

RANK = 1e-8  # a row this close to the span of the others is redundant
_WIDEST_SPLIT = 1e-4  # of the matrix's size: by this its errors can part a repeated eigenvalue


def unit_rows(matrix: Array) -> Array:
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def null_space(gradients: Array) -> Array:
    """Orthonormal columns along which all the rows vanish. There may be no rows."""
    if not gradients.any():
        return np.eye(gradients.shape[1])
    return scipy.linalg.null_space(unit_rows(gradients), RANK)


def eigenpairs(matrix: Array, error: float) -> tuple[Any, Any]:
    """The eigenvalues and right eigenvectors of a matrix that is known to a relative `error`.

    That error splits a defective eigenvalue by its square root, but keeps the mean. So eigenvalues
    that lie within each other's first-order error bounds are given their mean.
    """
    if not len(matrix):
        return np.empty(0, complex), np.empty((0, 0), complex)
    balanced, scales = scipy.linalg.matrix_balance(matrix, permute=False)
    values, left, right = scipy.linalg.eig(balanced, left=True)
    alignment = abs((left.conj() * right).sum(axis=0)) + np.finfo(float).eps
    bounds = np.linalg.norm(balanced, 1) * np.minimum(error / alignment, _WIDEST_SPLIT)
    same = abs(values - values[:, None]) <= 2 * np.minimum(bounds, bounds[:, None])
    return same @ values / same.sum(axis=1), scales @ right.astype(complex)
