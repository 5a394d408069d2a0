"""Branches of equilibria and of cycles."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import modelgen as mg

pytestmark = pytest.mark.slow

t = mg.t
x, y = mg.coordinates("x y")
b, omega = sp.symbols("b omega")


def test_an_s_curve_has_two_folds(tmp_path):
    system = mg.build(mg.ODE({x: b + x - x**3}, params={b: -1}))
    branch = system.continuation({x: -1}, b, 1)
    fold = 2 / 27**0.5
    assert branch.success and branch[b][-1] == 1
    assert branch.bifurcations == [("fold", pytest.approx(fold)), ("fold", pytest.approx(-fold))]
    assert_allclose(branch[b] + branch[x], branch[x] ** 3, atol=1e-8)
    clear = abs(3 * branch[x] ** 2 - 1) > 1e-4
    assert (branch.stable == (3 * branch[x] ** 2 > 1))[clear].all()
    [axes] = branch.plot(x, path=tmp_path / "branch.png").axes
    assert [line.get_linestyle() for line in axes.lines[1:]] == ["-", "--", "-"]


def test_the_brusselator_has_its_hopf_point():
    rates = {x: 1 - (b + 1) * x + x**2 * y, y: b * x - x**2 * y}
    branch = mg.build(mg.ODE(rates, params={b: 1})).continuation([1, 1], b, 3)
    assert branch.bifurcations == [("hopf", pytest.approx(2))]
    assert branch.stable[0] and not branch.stable[-1]


def test_a_hanging_bead_on_a_spinning_hoop_has_a_branch_point():
    L = (x.diff(t) ** 2 + omega**2 * sp.sin(x) ** 2) / 2 + 4 * sp.cos(x)
    branch = mg.build(mg.Lagrangian(L, [x], params={omega: 1})).continuation(None, omega, 3)
    assert branch.success and branch.bifurcations == [("branch", pytest.approx(2))]


def test_a_branch_that_closes_on_itself_ends_there():
    system = mg.build(mg.ODE({x: 1 - x**2 - b**2}, params={b: 0}))
    branch = system.continuation({x: 1}, b, 2)
    assert not branch.success and "closes on itself" in branch.message
    assert branch.bifurcations == [("fold", pytest.approx(1)), ("fold", pytest.approx(-1))]


def test_duffings_resonance_curve_goes_round_its_folds():
    force = 0.5 * sp.cos(omega * t) - 0.1 * x.diff(t) - x - 0.1 * x**3
    clock = mg.Event(every=2 * sp.pi / omega, name="cycle")
    model = mg.Lagrangian(
        x.diff(t) ** 2 / 2, [x], forces={x: force}, params={omega: 0.8}, events=[clock]
    )
    system = mg.build(model)
    branch = system.continuation(system.periodic_orbit("cycle", params={omega: 0.9}), omega, 1.8)
    folds = [("fold", pytest.approx(value, abs=1e-8)) for value in (1.403598198, 1.216443128)]
    assert branch.success and branch.bifurcations == folds
    assert branch[omega][0] == 0.9
    assert_allclose(branch["period"], 2 * np.pi / branch[omega])


def test_a_maps_fixed_point_flips():
    events = [mg.Event(every=1, reset={x: b * x * (1 - x)}, name="map")]
    system = mg.build(mg.ODE({x: 0}, params={b: 2.5}, initial={x: 0.6}, events=events))
    branch = system.continuation(system.periodic_orbit("map"), b, 3.3)
    assert branch.bifurcations == [("flip", pytest.approx(3))]


def test_a_cycle_that_grows_into_a_wall_ends_cleanly():
    force = b * sp.cos(2 * t) - 0.5 * x.diff(t) - x
    model = mg.Lagrangian(
        x.diff(t) ** 2 / 2,
        [x],
        forces={x: force},
        contacts=[mg.Contact(1 - x, restitution=0.8)],
        events=[mg.Event(every=sp.pi, name="cycle")],
        params={b: 1},
    )
    system = mg.build(model)
    branch = system.continuation(system.periodic_orbit("cycle"), b, 5)
    assert not branch.success and "graze" in branch.message
    assert branch[b][-1] == pytest.approx(np.sqrt(10), rel=1e-5)


def test_a_pitchfork_is_found_from_its_side_branch():
    system = mg.build(mg.ODE({x: b * x - x**3}, params={b: 1}))
    assert system.continuation([1], b, -1).bifurcations == [("branch", pytest.approx(0, abs=1e-6))]
