"""Events on the Python backend."""

import math

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t = mg.t
x, v, theta = mg.coordinates("x v theta")
k = sp.Symbol("k")


def python(model):
    return mg.build(model, backend="python")


def oscillator(*events):
    return python(mg.ODE({x: v, v: -x}, events=events, initial={v: 1}))


@pytest.mark.parametrize(("direction", "turns"), [(0, [1, 2, 3]), (1, [2]), (-1, [1, 3])])
def test_direction_picks_crossings_and_a_start_on_zero_is_none(direction, turns):
    run = oscillator(mg.Event(x, direction=direction)).simulate(10)
    assert run.events.t == approx(math.pi * np.array(turns), abs=1e-8)


def test_direction_is_that_of_the_run_as_in_scipy():
    run = oscillator(mg.Event(x, direction=1)).simulate(-7)
    assert run.events.t == approx([-math.pi], abs=1e-8)


def test_a_terminal_event_ends_with_a_sample_there():
    run = oscillator(mg.Event(x - 0.5, terminal=True, name="half")).simulate(10, dt=0.25)
    assert run.t == approx([0, 0.25, 0.5, math.pi / 6])
    assert (run.stopped_by, run.success) == ("half", True)


def test_a_condition_is_tested_at_the_crossing():
    run = oscillator(mg.Event(x, when=(t > 4) & (v < 0))).simulate(13)
    assert run.events.t == approx([3 * math.pi])


def test_events_at_one_instant_all_fire():
    run = oscillator(mg.Event(x), mg.Event(3 * x), mg.Event(v.diff(t))).simulate(4)
    assert list(run.events.name) == ["event_0", "event_1", "event_2"]


def test_an_event_at_the_end_time_fires():
    assert oscillator(mg.Event(t - 2)).simulate(2).events.t == approx([2])


def test_a_jump_across_zero_does_not_fire():
    saw = mg.Event(sp.Mod(t, 1) - 0.5)
    run = python(mg.ODE({x: 1}, events=[saw, mg.Event(x + 9 * sp.sign(x - 1.2))])).simulate(3.2)
    assert run.events.t == approx([0.5, 1.5, 2.5])


def test_a_reset_uses_the_values_before_and_may_set_parameters():
    flip = mg.Event(x - 1, reset={x: 0, k: 2 * k + x - 1})
    system = python(mg.ODE({x: k}, events=[flip], params={k: 1}, outputs={"speed": k}))
    run = system.simulate(1.8, t_eval=[0.5, 1.25, 1.8])
    assert run.events.t == approx([1, 1.5, 1.75])
    assert run["speed"] == approx([1, 2, 8])
    assert run.params == {"k": 1}
    with pytest.raises(mg.ModelError, match="backwards"):
        system.simulate(-1, initial={x: 1.5})


@pytest.mark.parametrize("direction", [0, -1])
def test_a_ball_written_as_a_reset_bounces_once_a_crossing_and_never_falls_through(direction):
    bounce = mg.Event(x, direction=direction, reset={v: -v / 2})
    system = python(mg.ODE({x: v, v: -2}, events=[bounce], initial={x: 1}))
    assert system.simulate(2.8).events.t == approx([1, 2, 2.5, 2.75])
    with pytest.raises(mg.SimulationError, match="event_0") as caught:
        system.simulate(4)
    assert caught.value.result.t[-1] == approx(3, abs=1e-4)


def test_the_rimless_wheel_settles_on_its_known_rate():
    alpha, gamma, rate = math.pi / 8, 0.08, theta.diff(t)
    step = mg.Event(
        theta - gamma - alpha,
        direction=1,
        reset={theta: gamma - alpha, rate: rate * math.cos(2 * alpha)},
    )
    wheel = python(mg.Lagrangian(rate**2 / 2 - 9.8 * sp.cos(theta), [theta], events=[step]))
    run = wheel.simulate(40, initial=[gamma - alpha, 2], rtol=1e-12, atol=1e-12)
    assert run.events.after[1, -1] == approx(1.09490435740914, abs=1e-9)


def test_a_plastic_impact_comes_before_the_reset():
    (z,) = mg.coordinates("z,")
    latch = mg.Event(z - x, impact=[z - x], reset={k: x.diff(t)})
    L = x.diff(t) ** 2 / 2 + 3 * z.diff(t) ** 2 / 2
    cars = python(mg.Lagrangian(L, [x, z], events=[latch], params={k: 0}, outputs={"kept": k}))
    run = cars.simulate(3, initial=[0, 1, 1, 0])
    assert run.events.t == approx([1])
    assert run.y[2:, -1] == approx([0.25, 0.25])
    assert run["kept"][-1] == approx(0.25)
