"""The user's own events, and their resets."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import kinetic, lagrangian, ode, t, x, y

pytestmark = pytest.mark.sanitize


@pytest.fixture(params=["taylor", "DOP853"])
def how(request):
    return {"method": request.param}


def test_direction_and_when_choose_among_crossings(how):
    events = [
        mg.Event(x, name="any"),
        mg.Event(x, direction=1, name="up"),
        mg.Event(x, direction=-1, when=t > 4, name="late"),
    ]
    run = ode({x: y, y: -x}, initial={y: 1}, events=events).simulate(10, **how)
    found = {name: list(run.events.t[run.events.name == name] / np.pi) for name in run.events.name}
    assert found == {"any": approx([1, 2, 3]), "up": approx([2]), "late": approx([3])}


def test_a_terminal_event_ends_with_a_sample(how):
    stop = mg.Event(x - 0.25, terminal=True, name="full")
    run = ode({x: 1}, events=[stop]).simulate(1, dt=0.1, **how)
    assert run.t == approx([0, 0.1, 0.2, 0.25])
    assert (run.stopped_by, run.success) == ("full", True)


def test_a_reset_takes_all_values_from_before_and_may_change_a_parameter(how):
    rate = sp.Symbol("rate")
    swap = mg.Event(t - 1, reset={x: y, y: x, rate: 2 * rate})
    run = ode({x: rate, y: 0}, params={rate: 1}, initial={y: 5}, events=[swap]).simulate(2, **how)
    assert run.y[:, -1] == approx([7, 1])


def test_a_jump_across_zero_does_not_fire(how):
    events = [mg.Event(x - 1, reset={x: -1}, name="wrap"), mg.Event(x + 0.5, name="pass")]
    events.append(mg.Event(sp.floor(t) + t / 100 - 1.5, name="stair"))
    run = ode({x: 1}, events=events).simulate(2.5, **how)
    assert list(run.events.name) == ["wrap", "pass"]
    assert run.events.t == approx([1, 1.5])


def test_a_zeno_sequence_of_resets_is_an_error_with_the_run_so_far():
    bounce = mg.Event(y, direction=-1, reset={"y_dot": -y.diff(t) / 2}, name="bounce")
    system = lagrangian(kinetic(y) - 2 * y, [y], initial={y: 1}, events=[bounce])
    with pytest.raises(mg.SimulationError, match="'bounce'.*Zeno") as caught:
        system.simulate(4)
    assert caught.value.result.t[-1] == approx(3, abs=1e-3)


def test_an_events_impact_is_plastic(how):
    latch = mg.Event(y - x, impact=[y - x])
    system = lagrangian(kinetic(x) + 3 * kinetic(y), [x, y], events=[latch])
    assert system.simulate(2, initial={y: 1, "x_dot": 1}, **how).y[2:, -1] == approx([0.25, 0.25])


def test_every_turn_of_a_fast_wheel_is_found(how):
    run = ode({x: 1000}, events=[mg.Event(sp.sin(x))]).simulate(1, **how)
    assert run.events.t == approx(np.pi * np.arange(1, 319) / 1000, abs=1e-10)


def test_no_event_is_lost_just_after_another_crossing():
    """x crosses zero from a fraction of its error after the other event, up to many errors."""
    rate = sp.Symbol("rate")
    events = [mg.Event(t - 1), mg.Event(x, terminal=True)]
    system = ode({x: rate}, events=events, params={rate: 1})
    for speed in (1, 1e-9):
        starts = -speed - 1e-10 * np.linspace(0, 4, 41)
        runs = system.ensemble(10, initial={x: starts}, params={rate: speed}, max_step=0.01)
        assert runs.t_final == approx(-starts / speed, abs=2e-10 / speed)


@pytest.mark.parametrize("method", ["taylor", "implicit"])
@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-6])
def test_a_narrow_band_is_entered_and_left_once_each_time(width, method):
    """The product's error is far smaller at its roots than at the start of the step."""
    d = sp.Symbol("d")
    band, L = (x - 0.5) * (x - 0.5 - d), x.diff(t) ** 2 / 2 - x**2 / 2
    common = {"params": {d: 0.1}, "initial": {"x_dot": 1}}
    how = {"params": {d: width}, "method": method}
    run = mg.build(mg.Lagrangian(L, [x], events=[mg.Event(band)], **common)).simulate(62, **how)
    rising = np.arcsin([0.5, 0.5 + width])
    roots = np.r_[rising, np.pi - rising[::-1]] + 2 * np.pi * np.arange(10)[:, None]
    np.testing.assert_allclose(run.events.t, roots.ravel(), rtol=0, atol=1e-9)
    run = mg.build(mg.Lagrangian(L, [x], contacts=[mg.Contact(band)], **common)).simulate(62, **how)
    assert len(run.events) == 15 and run["x"].max() <= 0.5 + 1e-9


@pytest.mark.parametrize("rtol", [1e-10, 1e-4])
@pytest.mark.parametrize("radius", [0.3, 1e-2, 1e-4])
def test_implicit_steps_meet_a_small_peg_between_their_nodes(radius, rtol):
    r = sp.Symbol("r")
    peg = mg.Body(mg.Frame().child("peg", y=1), shape=mg.Circle(r))
    contacts = mg.between([mg.Particle((sp.cos(x), sp.sin(x)), 1), peg])
    model = mg.Lagrangian(
        x.diff(t) ** 2 / 2, [x], contacts=contacts, params={r: 1}, initial={"x_dot": 1}
    )
    run = mg.build(model).simulate(60, params={r: radius}, method="implicit", rtol=rtol)
    assert abs(run["x"] + np.pi / 2).max() < np.pi and len(run.events) >= 10


@pytest.mark.parametrize("backend", ["c", "python"])
def test_a_terminal_event_on_a_wall_stops_the_run_before_the_impact(backend):
    model = mg.Lagrangian(
        x.diff(t) ** 2 / 2 - 2 * x,
        [x],
        contacts=[mg.Contact(x, restitution=0.5)],
        events=[mg.Event(x, direction=-1, terminal=True, name="lands")],
        initial={x: 1},
    )
    run = mg.build(model, backend=backend).simulate(2)
    assert list(run.events.name) == ["lands"] and run["x_dot"][-1] == pytest.approx(-2)


def test_resets_that_keep_time_with_a_late_clock_are_no_zeno_sequence():
    period, count, ticks = sp.symbols("period count ticks")
    events = [
        mg.Event(sp.sin(sp.pi * t / period), reset={count: count + 1}),
        mg.Event(every=period, reset={ticks: ticks + 1}),
    ]
    system = mg.build(mg.ODE({x: 1}, events=events, params={period: 1, count: 0, ticks: 0}))
    for p in np.arange(1, 21) / 10:
        start = (1e6 // p + 0.5) * p
        run = system.simulate((start, start + 20 * p), params={period: p})
        assert run["count"][-1] == run["ticks"][-1] == 20
