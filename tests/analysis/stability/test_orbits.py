"""Cycles and their multipliers."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import (
    ball,
    built,
    kinetic,
    lagrangian,
    ode,
    t,
    x,
    y,
)

x_dot, y_dot = x.diff(t), y.diff(t)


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


def test_multipliers_count_an_ignored_angle_that_the_motion_depends_on():
    """By Liouville's formula, a whirling pendulum's two multipliers multiply to exp(-T / 2)."""
    phase, period = 2 * t / 3, 3 * np.pi
    model = mg.Lagrangian(
        x_dot**2 / 2 + sp.cos(x),
        [x],
        forces={x: 1.35 * sp.cos(phase) - x_dot / 2},
        events=[mg.Event(sp.sin(phase), direction=1, name="strobe")],
    )
    system = mg.build(model)
    settled = system.simulate(200 * period).y[:, -1]
    orbit = system.periodic_orbit("strobe", initial=settled, ignore=["x"])
    assert len(orbit.floquet) == 2
    assert np.prod(orbit.floquet) == approx(np.exp(-period / 2), rel=1e-4)


def test_cycle_counts_a_parameter_that_an_event_resets():
    """Hops map (speed, kick) by [[1/2, 1], [-0.8, 1]], of determinant 1.3, about the speed 4."""
    kick = sp.Symbol("kick")
    reset = {y_dot: kick - y_dot / 2, kick: kick + 0.8 * (4 + y_dot)}
    hop = mg.Event(y, direction=-1, reset=reset, name="hop")
    model = mg.Lagrangian(y_dot**2 / 2 - 9.81 * y, [y], params={kick: 2}, events=[hop])
    orbit = mg.build(model).periodic_orbit("hop", initial={y: 0.9})
    assert orbit["y_dot"] == approx(4)
    assert abs(orbit.floquet[0]) == approx(np.sqrt(1.3)) and not orbit.stable
    assert orbit["kick"] == approx(2) and len(orbit.y) == 2


def test_start_on_a_gait_gives_that_gait_through_every_section():
    """The start is the apex of a spring-legged runner's gait, whose period a plain run shows."""
    stance, foot = sp.symbols("stance foot")
    leg, attack = sp.sqrt((x - foot) ** 2 + y**2), np.radians(68)
    L = 40 * (x_dot**2 + y_dot**2) - 80 * 9.81 * y - stance * 10000 * (leg - 1) ** 2
    plant = {stance: 1, foot: x + np.cos(attack)}
    events = [
        mg.Event(y - np.sin(attack), direction=-1, when=stance < 0.5, reset=plant, name="down"),
        mg.Event(leg - 1, direction=1, when=stance > 0.5, reset={stance: 0}, name="up"),
        mg.Event(y_dot, direction=-1, when=stance < 0.5, name="apex"),
    ]
    start = {y: 0.9402671443791735, x_dot: 5.115853655789006}
    model = mg.Lagrangian(L, [x, y], params={stance: 0, foot: 0}, initial=start, events=events)
    system = mg.build(model)
    log = system.simulate(3).events
    assert np.diff(log.t[log.name == "up"]) == approx(0.2525326)
    orbits = [system.periodic_orbit(name, ignore=["x"]) for name in ("apex", "down", "up")]
    assert [orbit.period for orbit in orbits] == approx([0.2525326] * 3)
    for orbit in orbits[1:]:
        assert orbit.floquet[:2] == approx(orbits[0].floquet, abs=1e-6)
    assert orbits[1]["foot"] - orbits[1]["x"] == approx(np.cos(attack))


def test_cycle_under_a_square_wave_has_its_period():
    """A damped linear oscillator has one cycle, and it has the period of the force."""
    model = mg.Lagrangian(
        x_dot**2 / 2 - x**2,
        [x],
        forces={x: sp.sign(sp.sin(t)) - x_dot / 2},
        events=[mg.Event(x, direction=1, name="up")],
        initial={x: -1},
    )
    assert mg.build(model).periodic_orbit("up").period == approx(2 * np.pi)


def test_cycle_is_stable_unless_a_multiplier_exceeds_one_by_a_millionth():
    """A frictionless pendulum keeps its energy, so its multiplier is 1 at every amplitude."""
    bottom = mg.Event(x, direction=1, name="bottom")
    system = mg.build(mg.Lagrangian(x_dot**2 / 2 + sp.cos(x), [x], events=[bottom]))
    orbits = [system.periodic_orbit("bottom", initial={x: a}) for a in np.linspace(0.2, 2.5, 24)]
    assert [orbit.stable for orbit in orbits] == [True] * 24


def test_conservative_cycle_keeps_the_energy_of_its_start():
    """Hénon and Heiles's loop orbits form a family, with a member at the start's energy of 1/8."""
    potential = (x**2 + y**2) / 2 + x**2 * y - y**3 / 3
    start = {y: 0.27, x_dot: np.sqrt(0.25 - 0.27**2 + 2 * 0.27**3 / 3)}
    cut = mg.Event(x, direction=1, name="cut")
    L = (x_dot**2 + y_dot**2) / 2 - potential
    system = mg.build(mg.Lagrangian(L, [x, y], initial=start, events=[cut]))
    orbit = system.periodic_orbit("cut")
    assert system.energy(0, orbit.y) == approx(1 / 8)
    assert system.simulate(orbit.period, initial=orbit.y).y[:, -1] == approx(orbit.y, abs=1e-6)


def test_a_sampled_controllers_cycle_through_its_clock():
    """Each tick maps x to (1 - gain / 10) x + 1/10, whose fixed point is 1 / gain."""
    u, gain = sp.symbols("u gain")
    tick = mg.Event(every=0.1, reset={u: 1 - gain * x}, name="tick")
    system = ode({x: u}, params={u: 0, gain: 25}, events=[tick])
    orbit = system.periodic_orbit("tick", initial={x: 0.3})
    assert (orbit["x"], orbit.period, orbit.floquet[0]) == approx((1 / 25, 0.1, -1.5))
    assert orbit["u"] == approx(0, abs=1e-10)


def test_a_delay_line_that_holds_zeros_on_the_cycle_has_its_multipliers():
    """x gains -1.5 times what it was a tick ago, so the multipliers solve z^2 - z + 1.5 = 0."""
    now, later = sp.symbols("now later")
    tick = mg.Event(every=1, reset={now: later, later: -1.5 * x}, name="tick")
    model = mg.ODE({x: now + sp.sin(2 * sp.pi * t)}, params={now: 0, later: 0}, events=[tick])
    orbit = mg.build(model).periodic_orbit("tick")
    assert not orbit.stable and orbit.floquet[:2] == approx(np.roots([1, -1, 1.5]))


def test_a_cycle_that_magnifies_its_own_errors_is_found():
    model = mg.ODE({x: 10 * x + sp.cos(2 * sp.pi * t)}, events=[mg.Event(every=1, name="tick")])
    start = -10 / (100 + 4 * np.pi**2)
    orbit = mg.build(model).periodic_orbit("tick", initial={x: start})
    assert orbit.y == approx([start]) and orbit.floquet == approx([np.exp(10)])


def test_a_cycle_that_no_run_can_close_is_refused():
    """Even from the true start, a gain of e^30 makes the run miss it by 1%."""
    model = mg.ODE({x: 30 * x + sp.cos(2 * sp.pi * t)}, events=[mg.Event(every=1, name="tick")])
    with pytest.raises(mg.SimulationError, match="misses its start"):
        mg.build(model).periodic_orbit("tick", initial={x: -30 / (900 + 4 * np.pi**2)})
