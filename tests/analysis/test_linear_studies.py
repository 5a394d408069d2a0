"""Linearising at a point, and cycles with their multipliers."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import (
    ball,
    built,
    cartesian_pendulum,
    kinetic,
    lagrangian,
    ode,
    oscillator,
    t,
    x,
    y,
)


def test_an_oscillator_by_its_inputs():
    linear = oscillator().linearize([2, 0], {"k": 9}, inputs=["force", "k"])
    assert linear.A == approx(np.array([[0, 1], [-9, 0]]))
    assert linear.B == approx(np.array([[0, 0], [1, -2]]))
    assert linear.eigenvalues == approx([3j, -3j])


@pytest.mark.parametrize("height", [-1, 1])
def test_a_pendulum_in_x_and_y_reduces_to_two_states(height):
    linear = cartesian_pendulum().linearize([0, height, 0, 0], inputs=["g"])
    assert linear.states == ("x", "x_dot")
    assert linear.A == approx(np.array([[0, 1], [9.81 * height, 0]]))


def test_an_input_that_moves_a_constraint():
    a = sp.Symbol("a")
    system = lagrangian(kinetic(x) - y**2 / 2, [x, y], constraints=[y - x / 2 - a], params={a: 0})
    linear = system.linearize(inputs=[a])
    assert np.hstack([linear.A, linear.B]) == approx(np.array([[0, 1, 0], [-0.25, 0, -0.5]]))


@pytest.mark.parametrize("sign", [1, -1], ids=["stable", "unstable"])
def test_a_circular_limit_cycle(sign):
    pull = sign * (1 - x**2 - y**2) / 4
    system = ode(
        {x: pull * x - y, y: pull * y + x}, events=[mg.Event(y - x**2 / 2, direction=1, name="up")]
    )
    orbit = system.periodic_orbit("up", initial={x: 0.9, y: 0.39})
    assert (np.hypot(*orbit.y), orbit.period) == approx((1, 2 * np.pi), abs=1e-10)
    assert orbit.floquet == approx([np.exp(-sign * np.pi)]) and orbit.stable == (sign > 0)
    assert system.periodic_orbit("up", initial=orbit.y, count=2).period == approx(4 * np.pi)


@pytest.mark.parametrize("guess", [1.7, 2.0, 2.1])
def test_van_der_pols_cycle_in_reverse_repels_a_thousandfold(guess):
    top = mg.Event(y, direction=1, name="top")
    orbit = ode({x: -y, y: x - (1 - x**2) * y}, events=[top]).periodic_orbit(
        "top", initial={x: guess}
    )
    assert (orbit["x"], orbit.period) == approx((2.00861986087484, 6.66328685932313), abs=1e-9)
    assert 1 / orbit.floquet == approx([8.5969e-4], rel=1e-4)


def test_the_walkers_short_gait_is_unstable():
    guess = {"theta": 0.194, "phi": 0.388, "theta_dot": -0.204, "phi_dot": -0.0152}
    orbit = built("walker").periodic_orbit("heel_strike", initial=guess)
    assert 0.19 < orbit["theta"] < 0.197 and not orbit.stable
    run = built("walker").simulate(1.5 * orbit.period, initial=orbit.y, rtol=1e-13, atol=1e-13)
    assert run.events.after[:, 0] == approx(orbit.y, abs=1e-10)


def test_a_ball_on_a_shaking_table_locks_to_its_phase():
    e, g, amplitude = 0.5, 1, 1.1
    table = mg.Contact(y - amplitude * sp.sin(t), restitution=e, name="table")
    system = lagrangian(kinetic(y) - g * y, [y], contacts=[table], initial={y: 5.8})
    orbit = system.periodic_orbit("table", initial={y: 0.3, "y_dot": 3.3})
    assert (orbit.period, orbit["y_dot"]) == approx((2 * np.pi, np.pi * g))
    assert amplitude * np.cos(orbit.t) == approx(np.pi * g * (1 - e) / (1 + e))
    assert np.prod(orbit.floquet) == approx(e**2)


def test_no_cycle_is_an_error_that_says_why():
    with pytest.raises(mg.SimulationError, match="does not reach contact 'top'"):
        ball().periodic_orbit("top", params={"e": 0.5})
    with pytest.raises(mg.SimulationError, match="No cycle"):
        ball().periodic_orbit("floor", params={"e": 0.5})
