"""The panda toy with masses, the cam and the trebuchet."""

import numpy as np
import pytest
from pytest import approx

G = 9.81


@pytest.fixture(scope="module")
def panda(compiled):
    return compiled("panda_forces").simulate(60 / 78, dt=60 / 78 / 360)


def bar(base, length, angle, rate, spin_up):
    """The velocity and the acceleration of a bar's middle, from those of its base."""
    arm = length / 2 * np.exp(1j * angle)
    return base[0] + 1j * rate * arm, base[1] + (1j * spin_up - rate**2) * arm


def slider_and_coupler(run, suffix):
    """The velocity and the acceleration of each, and then the coupler's angle and its rates."""
    d, heading = ("d_m", 1j) if suffix else ("d", 1)
    slider = heading * run[f"{d}_dot"], heading * run[f"{d}_ddot"]
    turning = [run[f"theta_3{suffix}{rate}"] for rate in ("", "_dot", "_ddot")]
    return slider, bar(slider, 0.092, *turning), turning


def test_the_pandas_motor_supplies_the_rate_of_its_energy(panda):
    omega, power = 2 * np.pi * 78 / 60, 0
    for suffix, turn in ("", 0), ("m", np.pi / 2):
        slider, coupler, (_, rate, spin_up) = slider_and_coupler(panda, suffix)
        crank = bar((0, 0), 0.024, omega * panda.t + turn, omega, 0)
        for mass, (v, a) in (0.02, crank), (0.03, coupler), (0.1, slider):
            power += mass * (v.conj() * (a + 1j * G)).real
        power += 0.03 * 0.092**2 / 12 * rate * spin_up
    assert panda["torque"] * omega == approx(power, abs=1e-9)


@pytest.mark.parametrize(("suffix", "ending"), [("", ""), ("m", "_m")])
def test_the_pandas_pins_move_its_couplers_by_newton_and_euler(panda, suffix, ending):
    _, (_, acceleration), (angle, _, spin_up) = slider_and_coupler(panda, suffix)
    pin, wrist = (
        panda[f"{j}{ending}_fx"] + 1j * panda[f"{j}{ending}_fy"] for j in ("pin", "wrist")
    )
    assert pin + wrist == approx(0.03 * (acceleration + 1j * G), abs=1e-9)
    moment = (0.046 * np.exp(-1j * angle) * (pin - wrist)).imag
    assert moment == approx(0.03 * 0.092**2 / 12 * spin_up, abs=1e-10)
    assert panda[f"pin{ending}"] == approx(abs(pin))


def test_the_follower_stays_on_its_cam_below_the_critical_speed(compiled):
    run = compiled("cam").simulate(0.12, params={"omega": 118})
    force = 50 + (0.005 * 118**2 - 20) * np.cos(118 * run.t)
    assert len(run.events) == 0
    assert run["force"] == approx(force, abs=1e-6)
    assert run["torque"] == approx(0.01 * force * np.sin(118 * run.t), abs=1e-8)


def test_the_follower_jumps_where_the_force_is_zero_and_swings_on_its_spring(compiled):
    run, angle = compiled("cam").simulate(0.04), np.arccos(-50 / 92.5)
    assert list(run.events.kind) == ["liftoff"] and run.events.t[0] == approx(angle / 150)
    flies, rate = run.t > angle / 150, np.sqrt(2000 / 0.5)
    phase, stretch = rate * (run.t[flies] - angle / 150), 0.01 * (1 - np.cos(angle)) + 0.015
    height = stretch * np.cos(phase) + 1.5 * np.sin(angle) / rate * np.sin(phase) - 0.015
    assert run["y"][flies] == approx(height, abs=1e-9)
    assert not run["force"][flies].any()


def test_the_trebuchet_keeps_its_energy_and_its_sling_pulls_the_stone(compiled):
    run = compiled("trebuchet").simulate(1)
    assert list(run.events.name) == ["trough", "release", "sling"]
    assert run["energy"] == approx(run["energy"][0], rel=1e-9)
    pull = run["x_ddot"] + 1j * (run["y_ddot"] + G - run["trough"])
    assert run["tension"] == approx(abs(pull), abs=1e-6)


def test_the_stone_leaves_at_the_hooks_angle_and_lands_on_its_parabola(compiled):
    run = compiled("trebuchet").simulate(np.inf)
    release = run.section("release")
    theta, x, y, u, v = (release[name][0] for name in ("theta", "x", "y", "x_dot", "y_dot"))
    arm = -1.8 * np.exp(1j * theta)
    assert (x + 1j * (y - 1.5) - arm) / arm == approx(1.5 / 1.8 * np.exp(0.4j))
    assert run.stopped_by == "lands"
    assert run["x"][-1] == approx(x + u * (v + np.sqrt(v**2 + 2 * G * y)) / G)
    assert run["x"][-1] == approx(45.6, abs=0.1)
