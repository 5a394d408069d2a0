"""An impact keeps its law when an event, a corner or a kink falls in the same fixed step."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import kinetic, lagrangian, t, x, y, z

count, wall, when = sp.symbols("count wall when")
MOREAU = {"method": "moreau", "step": 1e-3}
RAMP = mg.Table([-50, 0, 50], [0, 0, 50])
STARTS = np.linspace(-3e-3, -2e-3, 23)


@pytest.mark.parametrize(
    "event",
    [
        mg.Event(y, reset={count: count + 1}),
        mg.Event(y, reset={y.diff(t): 2}),
        mg.Event(x.diff(t), reset={count: count + 1}),
    ],
    ids=["a parameter", "another body", "at the reversal"],
)
def test_a_reset_leaves_a_bounce_whole(event):
    system = lagrangian(
        kinetic(x, y), [x, y], contacts=[mg.Contact(-x)], events=[event], params={count: 0}
    )
    for start in STARTS:
        run = system.simulate(0.02, initial=[start, start, 1, 1], **MOREAU)
        assert run["x_dot"][-1] == approx(-1) and len(run.events) == 1


def test_another_bodys_corner_leaves_a_bounce_whole():
    system = lagrangian(kinetic(x, y, RAMP(y)), [x, y], contacts=[mg.Contact(-x)])
    for start in STARTS:
        run = system.simulate(0.02, initial=[start, start, 1, 1], **MOREAU)
        assert run.y[2:, -1] == approx([-1, 0.5**0.5])


@pytest.mark.parametrize("place", [-1e-9, 0, 1e-9, 3e-4])
def test_a_bead_keeps_its_energy_at_a_stop_beside_a_corner(place):
    system = lagrangian(kinetic(x, RAMP(x)), [x], contacts=[mg.Contact(wall - x)], params={wall: 0})
    for start in STARTS:
        run = system.simulate(0.02, initial=[start, 1], params={wall: place}, **MOREAU)
        assert run["x_dot"][-1] == approx(-1)


@pytest.mark.parametrize("place, speed", [(-1e-4, -1), (1e-9, -0.5), (3e-4, -0.5)])
def test_a_stop_beside_a_constraints_kink_adds_no_energy(place, speed):
    """Each passage of the kink is plastic, and keeps the cosine of 45° of the speed."""
    rows = {"constraints": [y - RAMP(x)], "contacts": [mg.Contact(wall - x)]}
    system = lagrangian(kinetic(x, y), [x, y], params={wall: 0}, **rows)
    for start in STARTS:
        run = system.simulate(0.02, initial={x: start, "x_dot": 1}, params={wall: place}, **MOREAU)
        assert run["x_dot"][-1] == approx(speed)


@pytest.mark.parametrize("time", [0.25, 0.3, 0.5])
def test_a_floor_that_jerks_up_and_along_between_two_steps_does_both_at_once(time):
    """The impact's 1.5 lets friction give the 1 that the block needs to keep up."""
    jerk = sp.Max(t - when, 0)
    floor = mg.Contact(y - jerk, restitution=0.5, friction=1, slip=(x - z).diff(t))
    system = lagrangian(
        kinetic(x, y) - y, [x, y, z], drivers={z: jerk}, contacts=[floor], params={when: 1}
    )
    run = system.simulate(time + 0.1, params={when: time}, **MOREAU)
    assert run["x_dot"][-1] == approx(1)


def test_a_rough_wall_rubs_a_bob_that_a_constraint_holds():
    """It stops with no slip, and friction then resists the rebound by mu tan(angle)."""
    rough = mg.Contact(x - 0.6, friction=0.5, slip=y.diff(t))
    system = lagrangian(
        kinetic(x, y), [x, y], constraints=[x**2 + y**2 - 1], contacts=[rough], guess={y: -0.5}
    )
    run = system.simulate(0.4, initial={x: 0.8, "x_dot": -0.6}, **MOREAU)
    assert np.hypot(*run.y[2:, -1]) == approx(1 - 0.5 * 0.6 / 0.8, abs=1e-3)


def test_a_body_that_only_touches_shares_a_corners_jump_with_no_rebound():
    system = lagrangian(
        kinetic(x, y) - sp.Heaviside(y - 1) / 5, [x, y], contacts=[mg.Contact(y - x)]
    )
    assert system.simulate(2, initial=[0, 0, 1, 1], **MOREAU).y[2:, -1] == approx([0.8**0.5] * 2)
