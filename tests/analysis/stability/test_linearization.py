"""Equilibria, and the motion near a point."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import (
    ball,
    cartesian_pendulum,
    kinetic,
    lagrangian,
    ode,
    oscillator,
    t,
    theta,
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


@cache
def double_pendulum():
    """Unit masses on unit links, in absolute angles, with g = 10."""
    first, second = (sp.sin(x), -sp.cos(x)), (sp.sin(x) + sp.sin(y), -sp.cos(x) - sp.cos(y))
    L = mg.lagrangian_of([mg.Particle(first, 1), mg.Particle(second, 1)], gravity=(0, -10))
    return lagrangian(L, [x, y])


@cache
def sprung_disc():
    """A rough disc of radius 1/2 on the ground, with its hub on a spring and a wall at x = 2."""
    k, push = sp.symbols("k push")
    L = kinetic(x, y) + theta.diff(t) ** 2 / 16 - 10 * y - k * x**2 / 2 + push * x
    ground = mg.Contact(y - 0.5, friction=1, slip=(x + theta / 2).diff(t), name="ground")
    contacts = [ground, mg.Contact(2 - x, name="wall")]
    start, params = {y: 0.5}, {k: 100, push: 0}
    return lagrangian(L, [x, y, theta], contacts=contacts, params=params, initial=start)


def test_a_double_pendulums_normal_modes():
    rest = double_pendulum().equilibrium({x: 0.3, y: -0.2, "x_dot": 1})
    assert rest == approx(np.zeros(4), abs=1e-12)
    linear = double_pendulum().linearize(rest)
    assert linear.frequencies == approx(np.sqrt(10 * (2 + np.sqrt(2) * np.array([-1, 1]))))
    assert linear.modes[1] / linear.modes[0] == approx([np.sqrt(2), -np.sqrt(2)])
    assert linear.modes[2:] == approx(1j * linear.frequencies * linear.modes[:2])


@pytest.mark.parametrize(
    ("guess", "nearest"),
    [((1.4, 1.4), (0, 0)), ((3, 2.9), (1, 1)), ((0.1, 9), (0, 3)), ((np.pi / 2,) * 2, (0, 0))],
)
def test_the_nearest_equilibrium_is_found_stable_or_not(guess, nearest):
    rest = double_pendulum().equilibrium([*guess, 0, 0])
    assert rest == approx([*np.pi * np.array(nearest), 0, 0], abs=1e-12)


def test_frequencies_are_refused_away_from_an_equilibrium_and_the_matrices_are_not():
    linear = double_pendulum().linearize({x: 0.5})
    assert linear.A.shape == (4, 4) and len(linear.eigenvalues) == 4
    with pytest.raises(mg.ModelError, match="no equilibrium"):
        _ = linear.frequencies


@pytest.mark.parametrize("height", [-1, 1])
def test_an_equilibrium_along_a_constraint_from_a_guess_off_it(height):
    rest = cartesian_pendulum().equilibrium({x: 0.3, y: 0.8 * height})
    assert rest == approx([0, height, 0, 0], abs=1e-12)


def test_outputs_may_be_dependent_states_forces_and_accelerations():
    linear = cartesian_pendulum().linearize(
        [0, -1, 0, 0], inputs=["l"], outputs=["y", "x_ddot", "energy"]
    )
    assert linear.C == approx(np.array([[0, 0], [-9.81, 0], [0, 0]]))
    assert linear.D == approx(np.array([[-1], [0], [-9.81]]))
    rod = cartesian_pendulum().linearize([0, -1, 0, 0], inputs=["g"], outputs="rod")
    hanging = cartesian_pendulum().simulate(0, initial=[0, -1, 0, 0])
    assert rod.D[0, 0] == approx(hanging["rod"][0] / 9.81)


def test_a_disc_rolls_on_its_closed_contact():
    linear = sprung_disc().linearize(closed=True, inputs=["push"], outputs=["x_ddot"])
    assert linear.frequencies == approx([np.sqrt(100 / 1.5)])
    assert "y" not in linear.states and linear.D[0, 0] == approx(1 / 1.5)


def test_a_loaded_contact_is_held_unless_that_is_refused():
    assert len(sprung_disc().linearize().states) == 3
    assert len(sprung_disc().linearize(closed=False).states) == 6
    assert len(sprung_disc().linearize({y: 1}).states) == 6
    with pytest.raises(mg.ModelError, match="'ground' is struck"):
        sprung_disc().linearize({"y_dot": -1}, closed=True)


def test_an_equilibrium_is_reached_by_rolling_and_stops_at_a_wall():
    assert sprung_disc().equilibrium({x: 0.1, y: 0.5001}) == approx([0, 0.5, 0.2, 0, 0, 0])
    assert sprung_disc().equilibrium(params={"k": 1, "push": 5})[:2] == approx([2, 0.5])


def test_no_equilibrium_nearby_is_an_error():
    with pytest.raises(mg.SimulationError, match="No equilibrium.*y_ddot = -2"):
        ball().equilibrium()
    with pytest.raises(mg.SimulationError, match="No equilibrium"):
        oscillator().equilibrium(params={"k": 0, "force": 1e-20})


def test_a_damped_oscillator_has_a_gain_of_five_at_resonance():
    u = sp.Symbol("u")
    system = ode({x: y, y: u - 0.2 * y - x}, params={u: 0})
    linear = system.linearize(inputs=[u], outputs=[x])
    scipys = linear.to_scipy()
    gain = scipys.C @ np.linalg.solve(1j * np.eye(2) - scipys.A, scipys.B) + scipys.D
    assert abs(gain) == approx(np.array([[5]])) and linear.frequencies == approx([np.sqrt(0.99)])
    assert system.linearize().to_scipy().C == approx(np.eye(2))
    assert system.equilibrium(params={u: 3}) == approx([3, 0])


def test_a_free_motion_is_no_oscillation():
    L = 0.3 * x.diff(t) ** 2 + 0.7 * (x + y / 3).diff(t) ** 2 - 1.1 * (x - y / 7) ** 2
    assert len(lagrangian(L, [x, y]).linearize().frequencies) == 1
