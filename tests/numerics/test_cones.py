"""The cone solver alone. Its answers are checked against the laws themselves, with NumPy."""

import ctypes
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from pytest import approx

from tests.numerics.harness import LU, compiled

COULOMB, SLIDING, LOADED = range(3)
SEPARATES, STICKS, SLIDES = range(3)
SOLVED, UNSOLVED = 0, 1
PROBE = """
#include "cones.h"
int solve(int count, const int *tangents, int *law_then_mode, const mg_real *friction,
          const int *start, const int *column, const mg_real *W, const mg_real *w,
          int least_norm, double tolerance, mg_real *P, int *statistics) {
    mg_cone cones[count];
    int rows = 0;
    for (int k = 0; k < count; rows += 1 + tangents[k++])
        cones[k] = (mg_cone){rows, tangents[k], law_then_mode[k], friction[k], 0};
    const mg_cone_problem problem = {count, rows, cones, start, column, W, w, tolerance,
                                     2000, least_norm, 0, 0};
    mg_arena arena = {0};
    mg_cone_work work = {&arena};
    const int status = mg_solve_cones(&problem, &work, P);
    for (int k = 0; k < count; k++)
        law_then_mode[k] = cones[k].mode;
    statistics[0] = work.islands, statistics[1] = work.newton_steps;
    mg_empty_arena(&arena);
    return status;
}
"""


def solver(folder, number, *flags):
    names = "cones.c", "alart_curnier.c", *LU
    library = compiled(folder, names, PROBE, flags)

    def solve(W, w, mu, tangents, law=COULOMB, guess=0, least_norm=True, tolerance=1e-12):
        count = len(w) // (1 + tangents) if np.isscalar(tangents) else len(tangents)
        W = scipy.sparse.csr_array(np.asarray(W, number))
        P, statistics = np.full(len(w), guess, number), np.zeros(2, np.intc)
        mode = np.full(count, law, np.intc)
        arrays = [np.full(count, tangents, np.intc), mode, np.full(count, mu, number)]
        arrays += [W.indptr.astype(np.intc), W.indices.astype(np.intc), W.data, np.array(w, number)]
        options = least_norm, ctypes.c_double(tolerance)
        status = library.solve(
            count, *(array.ctypes for array in arrays), *options, P.ctypes, statistics.ctypes
        )
        counts = dict(zip(("islands", "newton_steps"), statistics, strict=True))
        return SimpleNamespace(status=status, P=P, mode=list(mode), **counts)

    return solve


@pytest.fixture(scope="module")
def solve(tmp_path_factory):
    return solver(tmp_path_factory.mktemp("cones"), float)


def assert_lawful(found, W, w, mu, tangents, tolerance=1e-9):
    assert found.status == SOLVED
    P, u = (x.reshape(-1, 1 + tangents) for x in (found.P, W @ found.P + w))
    small_P, small_u = tolerance * np.abs(P).max(), tolerance * np.abs(w).max()
    assert u[:, 0].min() >= -small_u and (P[:, 0] * u[:, 0] <= small_u * np.abs(P).max()).all()
    assert (np.linalg.norm(P[:, 1:], axis=1) <= mu * P[:, 0] + small_P).all()
    # Friction dissipates as much as its cone allows.
    most = mu * P[:, 0] * np.linalg.norm(u[:, 1:], axis=1)
    assert -(P[:, 1:] * u[:, 1:]).sum(1) == approx(most, abs=small_u * np.abs(P).max())


def cubes(masses):
    """The rows and inverse masses of unit cubes stacked on the ground, each on four corners."""
    G = np.zeros((len(masses), 4, 3, len(masses), 6))
    for cube in range(len(masses)):
        for corner, (x, y) in enumerate(itertools.product((0.5, -0.5), repeat=2)):
            for row, axis in enumerate(np.eye(3)[[2, 0, 1]]):
                G[cube, corner, row, cube] = np.r_[axis, np.cross([x, y, -0.5], axis)]
                if cube:
                    G[cube, corner, row, cube - 1] = -np.r_[axis, np.cross([x, y, 0.5], axis)]
    return G.reshape(12 * len(masses), -1), np.outer(
        1 / np.array(masses), [1, 1, 1, 6, 6, 6]
    ).ravel()


def pyramid(base):
    """The same for a pyramid of discs of unit mass and diameter."""
    centres = [(i + up / 2, up * 0.75**0.5) for up in range(base) for i in range(base - up)]
    pairs = [(None, i, np.array([0, 1])) for i in range(base)]
    for i, j in itertools.combinations(range(len(centres)), 2):
        if np.hypot(*(normal := np.subtract(centres[j], centres[i]))) < 1.01:
            pairs.append((i, j, normal))
    G = np.zeros((len(pairs), 2, len(centres), 3))
    for rows, (i, j, (x, y)) in zip(G, pairs, strict=True):
        rows[:, j] = [x, y, 0], [y, -x, 0.5]
        if i is not None:
            rows[:, i] = [-x, -y, 0], [-y, x, 0.5]
    return G.reshape(2 * len(pairs), -1), np.tile([1, 1, 8], len(centres))


def random_rows(count, tangents, freedoms, random):
    return random.normal(size=(count * (1 + tangents), freedoms)), np.ones(freedoms)


FAMILIES = {
    "one contact": (1, lambda random: random_rows(1, 1, 3, random)),
    "one round contact": (2, lambda random: random_rows(1, 2, 6, random)),
    "redundant rows": (1, lambda random: random_rows(4, 1, 6, random)),
    "frictionless": (0, lambda random: random_rows(8, 0, 6, random)),
    "a cube": (2, lambda random: cubes([1])),
    "light cubes under a heavy one": (2, lambda random: cubes([1, 10, 100])),
    "6 discs": (1, lambda random: pyramid(3)),
    "21 discs": (1, lambda random: pyramid(6)),
}


@pytest.mark.parametrize("least_norm", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_random_impacts_obey_the_laws(solve, family, least_norm):
    (tangents, make), random = FAMILIES[family], np.random.default_rng(0)
    for _ in range(12):
        G, inverse_mass = make(random)
        W, w, mu = G * inverse_mass @ G.T, G @ random.normal(size=G.shape[1]), random.uniform(0, 2)
        assert_lawful(solve(W, w, mu, tangents, least_norm=least_norm), W, w, mu, tangents)


def test_redundant_contacts_share_equally_whatever_the_guess(solve):
    G, inverse_mass = cubes([1])
    W, w = G * inverse_mass @ G.T, G @ [0, 0, -4, 0, 0, 0]
    found = solve(W, w, 0.5, 2, guess=np.r_[2, np.zeros(8), 2, 0, 0])
    assert found.P == approx(np.tile([1, 0, 0], 4), abs=1e-7) and found.mode == [STICKS] * 4


def test_three_supports_share_by_least_squares(solve):
    G = np.array([[1, -1], [1, 0.2], [1, 3]])
    assert solve(G @ G.T, G @ [-1, 0], 0, 0).P == approx(np.linalg.pinv(G.T) @ [1, 0])


def test_the_sharing_does_not_depend_on_the_order_of_contacts(solve):
    G, inverse_mass = cubes([1])
    W, w = G * inverse_mass @ G.T, G @ [3, 1, -1, 0, 0, 5]
    order = np.arange(12).reshape(4, 3)[[2, 0, 3, 1]].ravel()
    assert solve(W[order][:, order], w[order], 0.5, 2).P == approx(solve(W, w, 0.5, 2).P[order])


def test_each_law_alone_and_together(solve):
    """Four unit masses: one sticks, one slides, one has a given load, and one parts."""
    w, tangents = [-2, 0.5, -2, -1, 7, 3, 4, 5], [1, 1, 2, 0]
    laws, guess = [COULOMB, SLIDING, LOADED, COULOMB], [0, 0, 0, 0, 2, 0, 0, 0]
    for coupling, islands in ((0, 4), (1e-14, 1)):
        found = solve(np.eye(8) + coupling, w, 0.5, tangents, laws, guess)
        assert found.P == approx([2, -0.5, 2, 1, 2, -0.6, -0.8, 0]) and found.islands == islands
        assert found.mode == [STICKS, SLIDES, SLIDES, SEPARATES]


def test_islands_of_any_size_are_solved_to_their_own_scale(solve):
    G, inverse_mass = pyramid(2)
    W, w = G * inverse_mass @ G.T, G @ np.tile([0.3, -1, 2], 3)
    found = solve(scipy.linalg.block_diag(W, 1e-20 * W), np.r_[w, 1e-30 * w], 0.3, 1)
    assert found.islands == 2 and 1e10 * found.P[len(w) :] == approx(found.P[: len(w)], abs=1e-7)


def test_a_warm_start_takes_no_step(solve):
    G, inverse_mass = pyramid(6)
    W, w = G * inverse_mass @ G.T, G @ np.tile([0, -1, 0], 21)
    found = solve(W, w, 0.5, 1, guess=solve(W, w, 0.5, 1).P, least_norm=False, tolerance=1e-6)
    assert (found.status, found.newton_steps) == (SOLVED, 0)


@pytest.mark.parametrize("least_norm", [True, False])
def test_problems_with_no_solution_say_so(solve, least_norm):
    crushed = solve([[1, -1], [-1, 1]], [-1, -1], 0, 0, least_norm=least_norm)
    painleve = solve([[1, 1], [1, 2]], [-1, 1], 2, 1, SLIDING, least_norm=least_norm)
    not_a_number = solve([[2, 1], [1, 2]], [-1, np.nan], 0, 0, least_norm=least_norm)
    assert crushed.status == painleve.status == not_a_number.status == UNSOLVED


def test_dual_numbers_carry_the_derivative(solve, tmp_path):
    in_duals, random, tiny = (
        solver(tmp_path, complex, "-DMG_DUAL"),
        np.random.default_rng(1),
        2**-600,
    )
    for tangents, count in itertools.product((1, 2), (1, 2, 4, 16)):
        (G, dG), (v, dv) = random.normal(size=(2, count * (1 + tangents), 50)), np.eye(50)[:2]

        def problem(x, G=G, dG=dG, v=v, dv=dv, tangents=tangents):
            return (G + x * dG) @ (G + x * dG).T, (G + x * dG) @ (v + x * dv), 0.4 + x, tangents

        difference = (solve(*problem(1e-6)).P - solve(*problem(-1e-6)).P) / 2e-6
        assert in_duals(*problem(1j * tiny)).P.imag / tiny == approx(difference, abs=1e-7)
