"""What only large models' kernels have: shared operands, and a Jacobian optimised on first use."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from benchmarks.robots import TREE, write_urdf
from benchmarks.stiff_problems import brusselator_grid
from modelgen.emit.histories import lay_out


def test_like_clusters_keep_each_operand_once():
    """Each of 100 clusters has a * a, a * b and c * b. One more sum shares nothing."""
    pairs = [(3 * k + i, 3 * k + j) for k in range(100) for i, j in ((0, 0), (0, 1), (2, 1))]
    sums = dict(enumerate([*pairs, (500, 501)]))
    histories = lay_out(sums, {})
    assert sum(len(nodes) for _, nodes in histories.operands) == 302
    stored = {first + i: x for first, nodes in histories.operands for i, x in enumerate(nodes)}
    found = {
        place + i: (stored[left + i], stored[right + i])
        for left, right, place, count, _ in histories.loops
        for i in range(count)
    }
    assert {number: found[place] for number, place in histories.places.items()} == sums


@pytest.mark.slow
def test_orbits_with_shared_operands_follow_kepler():
    """Each body circles its own centre, at the rate sqrt(k / r^3)."""
    k, radii = sp.Symbol("k"), 1 + np.arange(60) / 60
    q = [mg.coordinates(f"x{i} y{i}") for i in range(len(radii))]
    L = sum((x.diff(mg.t) ** 2 + y.diff(mg.t) ** 2) / 2 + k / sp.sqrt(x**2 + y**2) for x, y in q)
    start = {x: r for (x, _), r in zip(q, radii, strict=True)}
    start |= {y.diff(mg.t): sp.sqrt(k / r) for (_, y), r in zip(q, radii, strict=True)}
    system = mg.build(mg.Lagrangian(L, [c for xy in q for c in xy], params={k: 1}, initial=start))
    assert system._backend.program.units[0].text.count("mg_convolve(") > 1
    run, angles = system.simulate(3, t_eval=[3], sensitivities="k"), 3 * radii**-1.5
    assert run.y[:120:2, -1] == approx(radii * np.cos(angles), abs=1e-8)
    by_k = [run.sensitivities["k"][f"x{i}"][-1] for i in range(len(radii))]
    assert by_k == approx(-radii * np.sin(angles) * angles / 2, abs=1e-7)


@pytest.mark.slow
def test_a_trees_optimised_jacobian_agrees_with_differences(tmp_path):
    system = mg.build(write_urdf(tmp_path, TREE))
    y = np.random.default_rng(0).normal(size=2 * len(TREE))
    nudges = 1e-6 * np.eye(len(y))
    slopes = (system.rhs(0, y[:, None] + nudges) - system.rhs(0, y[:, None] - nudges)) / 2e-6
    assert system.jac(0, y) == approx(slopes, abs=1e-7 * np.abs(slopes).max())
    assert system._backend._with_quick_jacobian is not system._backend.right_hand_side


@pytest.mark.slow
def test_a_grid_whose_factors_fill_in_keeps_to_taylor_steps():
    problem = brusselator_grid(20)
    system = mg.build(mg.ODE(problem.rates))
    run = system.simulate(problem.end, initial=np.array(problem.start), rtol=1e-5, atol=1e-5)
    assert run.stats["implicit_steps"] == 0
