"""The factor-and-solve pair alone, against NumPy's pseudo-inverse."""

import numpy as np
import pytest
from pytest import approx

from tests.numerics.harness import LU, compiled

PROBE = """
#include "kkt.h"
int solve(int n, int rows, const double *M, const int *start, const int *column, const double *G,
          int may_reduce, double *b, double *r) {
    mg_arena arena = {0};
    mg_row_facts facts[rows];
    mg_kkt k = {.row = facts, .may_reduce = may_reduce, .lu.arena = &arena};
    double scale[n];
    for (int j = 0; j < n; j++)
        scale[j] = 1 / sqrt(M[j * (n + 1)]);
    for (int i = 0; i < rows; i++) {
        facts[i] = (mg_row_facts){.compliance = 1};
        mg_reserve_row(&k.G, &arena, n);
        mg_reserve_row(&k.sideways, &arena, 0);
        for (int j = 0; j < n; j++) {
            facts[i].length = hypot(facts[i].length, G[i * n + j] * scale[j]);
            if (G[i * n + j] != 0)
                mg_put_entry(&k.G, j, G[i * n + j]);
        }
        mg_end_row(&k.G);
        mg_end_row(&k.sideways);
    }
    int culprit;
    if (mg_factor_kkt(&k, &(mg_metric){n, scale, M, n, start, column}, &culprit) != MG_SOLVED)
        return -1;
    mg_solve_kkt(&k, b, r);
    mg_empty_arena(&arena);
    return k.rank;
}
"""


@pytest.fixture(scope="module")
def solve(tmp_path_factory):
    library = compiled(tmp_path_factory.mktemp("kkt"), ("kkt.c", "rank.c", *LU), PROBE)

    def solve(M, G, b, r, may_reduce=True):
        start = np.r_[0, np.cumsum((M != 0).sum(1))].astype(np.intc)
        x, multipliers, columns = b.copy(), r.copy(), np.nonzero(M)[1].astype(np.intc)
        arrays = (each.ctypes for each in (M, start, columns, G))
        rank = library.solve(len(M), len(G), *arrays, may_reduce, x.ctypes, multipliers.ctypes)
        return rank, x, multipliers

    return solve


@pytest.mark.parametrize("may_reduce", [False, True])
@pytest.mark.parametrize("size", [4, 12, 60])
def test_redundant_rows_take_the_least_multipliers(solve, size, may_reduce):
    random = np.random.default_rng(size)
    for is_coupled in [False, True] * 10:
        M = np.diag(random.uniform(1, 3, size))
        M += is_coupled * 0.4 * (np.eye(size, k=1) + np.eye(size, k=-1))
        G = np.eye(size // 2, size) + (random.random((size // 2, size)) < 2 / size) * 0.3
        G = np.vstack([G, G[0] - 2 * G[1], 3 * G[-1]])
        b, r = random.normal(size=size), G @ random.normal(size=size)
        rank, x, multipliers = solve(M, G, b, r, may_reduce)
        W, free = G @ np.linalg.solve(M, G.T), np.linalg.solve(M, b)
        assert rank == size // 2
        assert multipliers == approx(np.linalg.pinv(W, 1e-10) @ (r - G @ free), abs=1e-9)
        assert M @ x - G.T @ multipliers == approx(b, abs=1e-11)


def test_a_heavy_mass_on_light_ones_costs_no_digits(solve):
    """Each row of a stack bears the weight above it, and nothing moves."""
    masses = np.array([1, 1, 1, 1e12])
    G = np.eye(4) - np.eye(4, k=-1)
    rank, x, forces = solve(np.diag(masses), G, -masses, np.zeros(4))
    assert rank == 4 and x == approx(0, abs=1e-9)
    assert forces == approx(np.cumsum(masses[::-1])[::-1], rel=1e-14)
