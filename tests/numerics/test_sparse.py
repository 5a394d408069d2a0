"""The sparse LU alone, against NumPy's dense algebra."""

import ctypes

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

from tests.numerics.harness import LU, compiled

OK, SINGULAR = 0, 1
PROBE = """
#include <stdlib.h>
#include "sparse.h"
mg_sparse *create(void) {
    mg_sparse *lu = calloc(1, sizeof(mg_sparse));
    lu->arena = calloc(1, sizeof(mg_arena));
    return lu;
}
void destroy(mg_sparse *lu) { mg_empty_arena(lu->arena); }
int entries(mg_sparse *lu) { return lu->lower[lu->size]; }
int first_pivot(mg_sparse *lu) { return lu->pivot_column[0] - lu->order[0]; }
double determinant(mg_sparse *lu) {
    const mg_determinant found = mg_sparse_determinant(lu, 0, lu->size, true);
    return found.sign * exp(found.logarithm);
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    library = compiled(tmp_path_factory.mktemp("sparse"), LU, PROBE)
    library.create.restype = ctypes.c_void_p
    library.determinant.restype, library.mg_sparse_analyse.restype = ctypes.c_double, ctypes.c_bool
    return library


class Factors:
    def __init__(self, library):
        self.c, self.lu = library, ctypes.c_void_p(library.create())

    def analyse(self, matrix):
        self.pattern = scipy.sparse.coo_array(matrix)
        rows, columns = (np.asarray(a, np.intc) for a in (self.pattern.row, self.pattern.col))
        size = self.pattern.shape[0]
        assert self.c.mg_sparse_analyse(self.lu, size, len(rows), rows.ctypes, columns.ctypes)

    def factor(self, values=None):
        values = np.array(self.pattern.data if values is None else values, float)
        return self.c.mg_sparse_factor(self.lu, values.ctypes, ctypes.c_double(1e-12))

    def solve(self, b):
        x = np.array(b, float)
        self.c.mg_sparse_solve(self.lu, 0, len(x), x.ctypes)
        return x


@pytest.fixture
def factors(library):
    factors = Factors(library)
    yield factors
    library.destroy(factors.lu)


def test_random_matrices_with_no_diagonal_are_solved_as_their_values_change(factors):
    random = np.random.default_rng(0)
    for size in [1, 2, 3, 40, 7, 150, 20] * 3:
        pattern = random.random((size, size)) < 3 / size
        pattern[np.arange(size), random.permutation(size)] = True
        factors.analyse(pattern)
        for _ in range(5):
            matrix, b = pattern * random.normal(size=pattern.shape), random.normal(size=size)
            assert factors.factor(matrix[pattern]) == OK
            x = factors.solve(b)
            assert abs(matrix @ x - b).max() < 1e-11 * max(1, abs(x).max())
            determinant = factors.c.determinant(factors.lu)
            assert determinant == pytest.approx(np.linalg.det(matrix), rel=1e-6, abs=0)


def test_pivots_are_kept_until_one_becomes_unsafe(factors, library):
    pairs = np.eye(20)
    factors.analyse(np.kron(pairs, np.ones((2, 2))))
    for diagonal, is_swapped in [(2, False), (0.01, False), (1e-11, True), (2, True)]:
        matrix = np.kron(pairs, [[diagonal, 1], [1, diagonal]])
        assert factors.factor(matrix[matrix != 0]) == OK
        assert factors.solve(matrix @ np.arange(40)) == pytest.approx(np.arange(40), abs=1e-11)
        assert bool(library.first_pivot(factors.lu)) == is_swapped


def test_entries_at_one_place_add_up(factors):
    factors.analyse(scipy.sparse.coo_array(([1.0, 4, 1], ([0, 1, 0], [0, 1, 0]))))
    assert factors.factor() == OK
    assert list(factors.solve([2, 2])) == [1, 0.5]


@pytest.mark.parametrize(
    "matrix", [[[1, 2], [2, 4]], [[1, 0], [1, 0]], [[1, 1], [0, 0]], [[1, np.nan], [0, 1]]]
)
@pytest.mark.parametrize("more", [0, 40], ids=["dense", "sparse"])
def test_a_singular_matrix_is_reported(factors, matrix, more):
    factors.analyse(scipy.linalg.block_diag(matrix, np.eye(more)))
    assert factors.factor() == SINGULAR


def test_a_shuffled_tree_has_no_fill(factors, library):
    random, size = np.random.default_rng(1), 20_000
    names = random.permutation(size)
    edges = (names[1:], names[random.integers(np.arange(1, size))])
    tree = scipy.sparse.coo_array((np.ones(size - 1), edges), (size, size))
    matrix = tree + tree.T + 100 * scipy.sparse.identity(size)
    factors.analyse(matrix)
    assert factors.factor() == OK
    assert library.entries(factors.lu) == 2 * (size - 1)
    assert np.allclose(factors.solve(matrix @ names), names, atol=1e-9, rtol=0)
