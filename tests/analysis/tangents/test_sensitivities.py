"""Derivatives of runs, against closed forms and central differences."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.analysis.chaos import lorenz, thrown_brick
from tests.small_models import (
    TIGHT,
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


@pytest.mark.sanitize
def test_a_balls_height_by_its_restitution_through_a_bounce_and_at_rest():
    run = ball().simulate(4, t_eval=[0.5, 1.5, 4], params={"e": 0.5}, sensitivities=["e", "y"])
    assert run.sensitivity("y", "e") == approx([0, 1, 0], abs=1e-8)
    assert run.sensitivity("twice", "y") == approx([2, 0.5, 0], abs=1e-8)


def test_sensitivities_choose_the_steps_where_the_state_does_not_move():
    run = oscillator().simulate(10, initial={"x": 0}, sensitivities=["x_dot"])
    assert run.sensitivity("x", "x_dot") == approx(np.sin(run.t), abs=1e-9)


def dry_friction():
    mu = sp.Symbol("mu")
    rub = {x: -mu * sp.sign(x.diff(t))}
    return lagrangian(kinetic(x) - x**2 / 2, [x], forces=rub, params={mu: 0.1}, initial={x: 1.05})


def switched():
    a = sp.Symbol("a")
    rates = {x: sp.Piecewise((1, t < a), (-abs(y), True)), y: sp.Max(x, 0) ** 1.5 - 0.5}
    return ode(rates, params={a: 1.3}, events=[mg.Event(x, reset={y: a * y + 1})])


@pytest.mark.parametrize(
    ("system", "end", "params", "by"),
    [
        (lambda: built("jack_box"), 2.2, {}, ["m_j", "l_b", "omega", "x_j", "theta_j_dot"]),
        (lambda: built("jack_box"), 2.2, {"e": 0.6, "mu": 0.3}, ["e", "mu"]),
        (lambda: built("jack_box"), 2.2, {"e": 0.01, "mu": 0.2}, ["mu", "g"]),
        (lambda: built("walker"), 12, {}, ["gamma", "theta_dot"]),
        (cartesian_pendulum, 3, {}, ["l", "y"]),
        (dry_friction, 20, {}, ["mu", "x"]),
        (switched, 5, {}, ["a"]),
    ],
)
def test_they_match_central_differences(system, end, params, by):
    system, step = system(), 1e-6
    options = {"t_eval": end * np.array([0.37, 0.71, 1])} | TIGHT
    run = system.simulate(end, params=params, sensitivities=by, **options)
    for name in by:
        if name in system.params:
            changes = [{"params": params | {name: run.params[name] + d}} for d in (step, -step)]
        else:
            start = system.y0[system.states.index(name)]
            changes = [{"params": params, "initial": {name: start + d}} for d in (step, -step)]
        above, below = (system.simulate(end, **change, **options).y for change in changes)
        exact = np.array([run.sensitivity(state, name) for state in system.states])
        assert exact == approx(
            (above - below) / (2 * step), abs=2e-5 * (1 + np.abs(exact).max())
        ), name


def test_grazing_and_simultaneous_impacts_have_no_derivative():
    with pytest.raises(mg.SimulationError, match="graz"):
        ball().simulate(1.5, initial=[0, 2], params={"ceiling": 1 - 1e-12}, sensitivities=["g"])
    pair = lagrangian(kinetic(x, y), [x, y], contacts=[x + y, 2 * x + y], initial={x: 1, y: 1})
    with pytest.raises(mg.SimulationError, match="simultaneous"):
        pair.simulate(2, initial={"x_dot": -1, "y_dot": -1}, sensitivities=["x"])


def test_scipys_methods_and_unknown_names_are_refused():
    with pytest.raises(mg.ModelError, match="taylor"):
        ball().simulate(1, method="RK45", sensitivities=["e"])
    with pytest.raises(mg.ModelError, match="no parameter or state 'h'"):
        ball().simulate(1, sensitivities=["h"])


def test_the_time_of_a_terminal_event_has_a_sensitivity():
    """A fall from 20 takes T = sqrt(40 / g) = 2, so dT/dg = -T / 2g."""
    g, landing = sp.Symbol("g"), mg.Event(x, terminal=True)
    system = ode({x: y, y: -g}, params={g: 10}, initial={x: 20}, events=[landing])
    run = system.simulate(9, sensitivities=["g"])
    assert (
        run.sensitivity("t", "g")[-1] == approx(-0.1) and not run.sensitivity("t", "g")[:-1].any()
    )
    assert not system.simulate(1, sensitivities=["g"]).sensitivity("t", "g").any()


def test_a_chaotic_rattle_is_refused_and_a_mild_one_is_differentiated():
    """The brick slides at every touch, so it stops v^2 / (2 mu g) away, plus mu times its drop."""
    with pytest.raises(mg.SimulationError, match="a chaotic rattle") as caught:
        thrown_brick().simulate(15, sensitivities=["mu"])
    assert caught.value.result["x"][-1] == approx(100 / (2 * 0.1 * 9.81) + 0.075, abs=1e-3)
    run = thrown_brick().simulate(15, params={"e": 0.3}, sensitivities=["mu"])
    assert run.sensitivity("x", "mu")[-1] == approx(0.75 - 100 / (2 * 0.1**2 * 9.81), rel=1e-4)


@pytest.mark.parametrize("until", [None, "rest"], ids=["in lanes", "in the engine"])
def test_those_of_a_chaotic_run_are_its_own(until):
    """On one trajectory, the chain rule makes the derivative of x^2 equal 2x times that of x."""
    run = lorenz().simulate(80, sensitivities=["rho"], until=until)
    implied = run.sensitivity("square", "rho")[1:] / run.sensitivity("x", "rho")[1:] / 2
    assert implied == approx(run["x"][1:], abs=1e-5)
    assert (run.y == lorenz().simulate(80).y).all()


def test_many_at_once_in_lanes_are_those_of_the_engine_one_by_one():
    system = built("two_bar")
    by = [*system.params, *system.states]
    lanes, engine = (system.simulate(3, sensitivities=by, until=until) for until in (None, "rest"))
    assert system._backend.dual_lanes is not None
    for name in by:
        for quantity, expected in engine.sensitivities[name].items():
            allowed = 1e-7 * (1 + abs(expected).max())
            assert lanes.sensitivity(quantity, name) == approx(expected, abs=allowed)
