"""Where rounding can decide the answer, a run says so."""

import warnings
from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.optimize import brentq

import modelgen as mg
from tests.small_models import built, kinetic, lagrangian, x, y


@cache
def gimbal():
    """The body feels no force, and det M vanishes as its pitch nears a right angle."""
    q = yaw, pitch, roll = mg.coordinates("yaw pitch roll")
    frame = mg.Frame("w").child("a", angle=yaw).child("b", angle=pitch, axis="y")
    body = mg.Body(frame.child("c", angle=roll, axis="x"), mass=1, inertia=(1, 2, 3))
    return lagrangian(mg.lagrangian_of([body]), q, initial={"pitch_dot": 5})


@cache
def crossed_wires():
    """A bead on y = sin x, which crosses the wire y = -sin x at the origin."""
    wires = [y**2 - sp.sin(x) ** 2]
    return lagrangian(kinetic(x, y) - (x - 1) ** 2, [x, y], constraints=wires, guess={y: 1})


@cache
def mirrored_cranks():
    return lagrangian(kinetic(x, y), [x, y], constraints=[sp.cos(x) - sp.cos(y)], guess={y: 1})


def test_gimbal_lock_is_blamed_on_the_mass_matrix():
    with pytest.raises(mg.SimulationError, match="mass matrix is nearly singular.*frame.free"):
        gimbal().simulate(2, initial={"roll_dot": 1e-5})


def test_a_near_miss_of_gimbal_lock_warns_of_lost_digits():
    with pytest.warns(mg.ModelgenWarning, match="nearly singular at t = .*less accurate"):
        assert gimbal().simulate(2, initial={"roll_dot": 1e-4})["energy"] == approx(25, rel=1e-4)


def test_a_halt_where_branches_cross_is_warned_of():
    with pytest.warns(mg.ModelgenWarning, match="two branches"):
        crossed_wires().simulate(5, initial={x: 1.999, "x_dot": 0})


def test_so_is_one_beside_a_body_that_moves_on():
    other, wires = mg.coordinates("other"), [y**2 - sp.sin(x) ** 2]
    L = kinetic(x, y, other) - (x - 1) ** 2
    system = lagrangian(L, [x, y, other], constraints=wires, guess={y: 1})
    with pytest.warns(mg.ModelgenWarning, match="two branches"):
        system.simulate(5, initial={x: 1.999, "x_dot": 0, "other_dot": 1})


def test_so_is_one_in_a_run_that_is_advanced():
    with pytest.warns(mg.ModelgenWarning, match="two branches"):
        crossed_wires().start(initial={x: 1.999, "x_dot": 0}).advance(5)


@pytest.mark.parametrize("before", [-1e-9, -2e-9, -2e-8, -6.5e-8, 1.8e-8])
@pytest.mark.parametrize("duration", [1e-4, 0.4])
def test_a_start_within_rounding_of_a_change_point_takes_no_other_branch(before, duration):
    system = built("double_four_bar")
    whole = system.simulate(1.6, dense_output=True)
    start = brentq(lambda time: whole.sol(time)[0] + np.pi, 1.2, 1.25) - before
    with pytest.raises(mg.SimulationError, match="start a little further off"):
        system.simulate((start, start + duration), initial=system.simulate(start).y[:, -1])


@pytest.mark.parametrize("start", [1e-9, 3e-8, 1e-7, 1e-6, 1e-5, 1e-3])
def test_a_start_by_a_change_point_at_zero_keeps_its_branch_or_is_refused(start):
    """Here the coordinates are small, and the rounding is that of the cosines."""
    initial = {x: start, y: start, "x_dot": 1, "y_dot": 1}
    try:
        run = mirrored_cranks().simulate(1, initial=initial)
    except mg.SimulationError as error:
        assert start < 1e-3 and "start a little further off" in str(error)
    else:
        assert run.y[:, -1] == approx([1 + start, 1 + start, 1, 1], abs=1e-5)


@pytest.mark.parametrize("left", [{x: 3e-26}, {"x_dot": 1e-17}, {"x_dot": 2e-31, "y_dot": 0}])
def test_a_state_at_zero_may_have_the_rounding_that_another_run_has_left(left):
    system = lagrangian(kinetic(x, y), [x, y], drivers={x: 0})
    assert system.simulate(1, initial=left)["x"] == approx(0, abs=1e-16)
    simulation = system.start()
    simulation.set(left)
    simulation.advance(1)
    assert simulation["x"] == approx(0, abs=1e-16)
    with pytest.raises(mg.ModelError, match="driver of 'x'"):
        system.simulate(1, initial={name: 1e-9 for name in left})


def test_a_clear_pass_is_not():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gimbal().simulate(2, initial={"roll_dot": 0.01})
        run = crossed_wires().simulate(20, initial={x: 2.5, "x_dot": 0})
    assert run["y"] == approx(np.sin(run["x"]), abs=1e-6)


def test_a_miss_of_gimbal_lock_that_costs_most_digits_is_an_error():
    """The steps do get past it, so only the measure of the rounding can tell."""
    with pytest.raises(mg.SimulationError, match="nearly singular"):
        gimbal().simulate(2, initial={"roll_dot": 1e-5}, rtol=1e-9)
