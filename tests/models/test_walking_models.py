"""The rimless wheel and the simplest walker."""

import numpy as np
from pytest import approx

TIGHT = {"rtol": 1e-12, "atol": 1e-12}
WHEEL_RATE = 1.09490435740914  # cot 2α √(4 (g/l) sin α sin γ)
LONG_GAIT = [0.200310900544, -0.199832473005]  # the stance angle and its rate


def test_rimless_wheel_settles_to_its_steady_rate(either):
    run = either("rimless_wheel").simulate(50, **TIGHT)
    assert set(run.events.name) == {"step"}
    assert run.events.after[1, -1] == approx(WHEEL_RATE, abs=1e-9)


def test_rimless_wheel_stalls_on_the_level(either):
    run = either("rimless_wheel").simulate(50, params={"gamma": 0})
    assert run.stopped_by == "stall"


def test_rimless_wheel_halves_a_disturbance_at_each_step(compiled):
    orbit = compiled("rimless_wheel").periodic_orbit("step")
    assert orbit.y[1] == approx(WHEEL_RATE, abs=1e-8)
    assert min(abs(orbit.floquet - np.cos(np.pi / 4) ** 2)) < 1e-7


def test_walker_settles_into_the_long_gait(either):
    run = either("walker").simulate(200, **TIGHT)
    assert set(run.events.name) == {"heel_strike"}
    assert run.events.after[[0, 2], -1] == approx(LONG_GAIT, abs=1e-9)


def test_walker_falls_on_a_steep_slope(either):
    assert either("walker").simulate(200, params={"gamma": 0.1}).stopped_by == "fall"


def test_walkers_cycle_has_the_known_multipliers(compiled):
    orbit = compiled("walker").periodic_orbit("heel_strike")
    assert orbit.y[[0, 2]] == approx(LONG_GAIT, abs=1e-9)
    for multiplier in (-0.19010 + 0.55760j, -0.19010 - 0.55760j):
        assert min(abs(orbit.floquet - multiplier)) < 2e-5
