"""Roots, interpolation and the arena alone, against NumPy."""

from ctypes import (
    byref,
    c_double,
    c_size_t,
    c_void_p,
    create_string_buffer,
    memset,
    string_at,
)

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from pytest import approx

from tests.numerics.harness import compiled

NO_ROOT = -1
PROBE = """
#include "chebyshev.h"
void nodes(double *out) {
    mg_chebyshev table;
    mg_chebyshev_nodes(&table);
    COPY(out, table.nodes, MG_FIT_ORDER + 1);
}
void fit(const double *values, double *series, double *tail) {
    mg_chebyshev table;
    mg_chebyshev_nodes(&table);
    mg_chebyshev_fit(&table, values, 1, 1, series, tail);
}
"""


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    names = "roots.c", "chebyshev.c", "arena.c"
    library = compiled(tmp_path_factory.mktemp("dense"), names, PROBE)
    library.mg_take.restype, library.mg_exit_time.restype = c_void_p, c_double
    return library


def exit_time(c, polynomial, error=0.0):
    terms = np.array(polynomial.coef, float)
    return c.mg_exit_time(terms.ctypes, polynomial.degree(), c_double(1), c_double(error), 0)


def test_the_first_of_many_roots_is_found(c):
    random = np.random.default_rng(1)
    for _ in range(200):
        roots = np.sort(random.uniform(0, 1.5, 6))
        first = roots[0] if roots[0] < 1 else NO_ROOT
        assert exit_time(c, Polynomial.fromroots(roots)) == approx(first, rel=1e-7)


def test_a_brief_dip_is_found_and_a_near_miss_is_not(c):
    square = Polynomial([-0.3, 1]) ** 2
    assert exit_time(c, square - 1e-12) == approx(0.3 - 1e-6, abs=1e-10)
    assert exit_time(c, square + 1e-12) == NO_ROOT


def test_a_start_on_zero_counts_only_if_it_goes_deeper_than_its_error(c):
    assert exit_time(c, Polynomial([0, -1e-10, 0]), error=1e-10) == NO_ROOT
    assert exit_time(c, Polynomial([0, -1e-9, 0]), error=1e-10) == 0
    assert exit_time(c, Polynomial([0, 1, -2]), error=1e-10) == approx(0.5)


def test_the_tail_of_a_fit_bounds_its_error(c):
    nodes, series, tail = np.empty(13), np.empty(13), c_double()
    c.nodes(nodes.ctypes)
    values, x = np.sin(4 * nodes), np.linspace(0, 1, 200)
    c.fit(values.ctypes, series.ctypes, byref(tail))
    assert np.abs(Polynomial(series)(x) - np.sin(4 * x)).max() < tail.value < 1e-7


def test_an_arena_gives_aligned_zeroed_pieces_that_never_overlap(c):
    arena = create_string_buffer(256)
    sizes, pieces = np.random.default_rng(2).choice([0, 1, 100, 5000, 70_000], 200).tolist(), []
    for index, size in enumerate(sizes):
        pieces.append(c.mg_take(arena, c_size_t(size)))
        assert pieces[-1] % 64 == 0 and string_at(pieces[-1], size) == bytes(size)
        memset(pieces[-1], index, size)
    for index, (piece, size) in enumerate(zip(pieces, sizes, strict=True)):
        assert string_at(piece, size) == bytes([index]) * size
    assert c.mg_take(arena, c_size_t(2**63 + 8)) is None
    c.mg_empty_arena(arena)
