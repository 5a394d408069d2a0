"""Lyapunov exponents, against published values, closed forms and Liouville's formula."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.analysis.chaos import lorenz
from tests.small_models import ball, built, cartesian_pendulum, ode, x, y


def test_lorenzs_exponents_are_sprotts():
    found = lorenz().lyapunov(5000, count=3, transient=20)
    assert found == approx([0.906, 0, -14.572], abs=0.015)
    assert found.sum() == approx(-41 / 3, abs=1e-6)
    assert lorenz().lyapunov(5000, transient=20) == approx(found[:1], abs=2e-3)


def test_at_a_fixed_point_they_are_the_eigenvalues():
    found = lorenz().lyapunov(30, count=3, transient=10, initial=[0, 0, 0])
    assert found == approx([(np.sqrt(1201) - 11) / 2, -8 / 3, (-np.sqrt(1201) - 11) / 2])


def test_the_elastic_jacks_sum_to_zero():
    found = built("jack_box").lyapunov(10, count=12)
    assert found[0] > 1 and np.all(np.diff(found) <= 0) and found.sum() == approx(0, abs=1e-5)


def test_a_plastic_impact_forgets_both_directions():
    assert list(ball().lyapunov(3, count=2, params={"e": 0})) == [-np.inf, -np.inf]
    assert list(ball().lyapunov(9, count=2, params={"e": 0.5}, transient=5)) == [-np.inf, -np.inf]


def test_a_reset_forgets_one_direction_and_scales_the_other():
    """Every unit of time, x is put back to 0 and y is halved; z is wiped, by a parameter."""
    z, gain = mg.coordinates("z"), sp.Symbol("gain")
    tick = mg.Event(x - 1, reset={x: 0, y: y / 2, z: 0, gain: 3 * gain})
    system = ode({x: 1, y: 0, z: y}, params={gain: 0}, initial={y: 1}, events=[tick])
    found = system.lyapunov(300.5, count=4, transient=100.5)
    assert found == approx([np.log(3), 0, np.log(0.5), -np.inf], abs=0.01)


def test_only_independent_directions_count():
    found = cartesian_pendulum().lyapunov(12, count=2, transient=2, initial=[0, 1, 0, 0])
    assert found == approx(np.sqrt(9.81) * np.array([1, -1]), rel=1e-5)
    with pytest.raises(mg.ModelError, match="2 independent directions"):
        cartesian_pendulum().lyapunov(1, count=3)


@pytest.mark.parametrize("transient", [-1, 5, 6])
def test_a_transient_must_leave_some_of_the_span(transient):
    with pytest.raises(mg.ModelError, match="transient"):
        lorenz().lyapunov(5, transient=transient)


def test_a_stiff_systems_largest_is_its_slow_rate():
    system = ode({x: -x / 100, y: 1e6 * (x - y)}, initial={x: 1})
    assert system.lyapunov(500, transient=1) == approx([-0.01], rel=1e-6)


def test_a_reset_that_squeezes_as_much_as_it_stretches_forgets_nothing():
    z = mg.coordinates("z")
    tick = mg.Event(x - 1, reset={x: 0, y: 1e6 * y, z: z / 1e6})
    found = ode({x: 1, y: 0, z: 0}, events=[tick]).lyapunov(10.5, count=3, transient=0.5)
    assert found == approx(np.log([1e6, 1, 1e-6]), abs=1e-6)
