"""The panda toy, the four-bar and the double four-bar."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

G = 9.81
TIGHT = {"rtol": 1e-12, "atol": 1e-12}


@pytest.mark.parametrize("suffix, slider, turned", [("", "d", 0), ("m", "d_m", np.pi / 2)])
def test_panda_follows_the_closed_form_at_every_degree(either, suffix, slider, turned):
    a, b, omega = 24, 92, 2 * np.pi * 78 / 60
    crank = np.radians(np.arange(361))
    run = either("panda").simulate(60 / 78, t_eval=np.linspace(0, 60 / 78, 361), **TIGHT)
    s, c = np.sin(crank), np.cos(crank)
    angle = np.pi - np.arcsin(a * s / b)
    s3, c3 = np.sin(angle), np.cos(angle)
    rate = a * c * omega / (b * c3)
    acceleration = (b * s3 * rate**2 - a * s * omega**2) / (b * c3)
    expected = {
        "crank_degrees": np.arange(361),
        f"theta_2{suffix}": crank + turned,
        f"theta_3{suffix}": angle + turned,
        f"theta_3{suffix}_dot": rate,
        f"theta_3{suffix}_ddot": acceleration,
        slider: a * c - b * c3,
        f"{slider}_dot": -a * s * omega + b * s3 * rate,
        f"{slider}_ddot": -a * c * omega**2 + b * s3 * acceleration + b * c3 * rate**2,
    }
    for name, values in expected.items():
        assert run[name] == approx(values, abs=1e-9 * abs(values).max()), name
    assert (run[slider].max(), run[slider].min()) == approx((116, 68))
    assert np.argmin(run[f"{slider}_dot"]) == 76


def test_four_bar_assembles_open(either):
    assert np.degrees(either("four_bar").y0[:3]) == approx([40, 20.298, 57.325], abs=1e-3)


def test_four_bar_torque_supplies_the_power_that_its_bars_take(either):
    run = either("four_bar").simulate(2 * np.pi / 5, **TIGHT)

    def tip(name, length):
        arm, rate = length * np.exp(1j * run[name]), run[f"{name}_dot"]
        return np.array([1j * rate * arm, (1j * run[f"{name}_ddot"] - rate**2) * arm])

    power = 0
    for name, length, base in [
        ("theta_2", 0.04, 0),
        ("theta_3", 0.12, tip("theta_2", 0.04)),
        ("theta_4", 0.08, 0),
    ]:
        v, a = base + tip(name, length) / 2
        turning = length**2 / 12 * run[f"{name}_dot"] * run[f"{name}_ddot"]
        power += 0.8 * length * ((v.conj() * (a + 1j * G)).real + turning)
    assert np.ptp(power) > 0.1
    assert run.constraint_forces[-1] * 5 == approx(power, abs=1e-9)


def test_double_four_bar_reaches_the_benchmarks_tip(compiled):
    run = compiled("double_four_bar").simulate(10, **TIGHT)
    assert np.count_nonzero(np.diff(np.sign(run["tip_y"]))) == 10
    tip = run["tip_x"][-1], run["tip_y"][-1]
    assert tip == approx((0.328458111540815, 0.944518538178601), abs=1e-6)


@pytest.mark.parametrize("tolerance", [1e-8, 1e-10, 1e-12, 1e-13])
def test_double_four_bar_stays_a_parallelogram_at_any_speed(compiled, tolerance):
    speeds = np.linspace(0.5, 3.4, 30)

    def one_crank(t, y):  # the same linkage in its one degree of freedom
        return np.append(y[30:], -3.5 * G * np.cos(y[:30]) / 3)

    start = np.append(np.full(30, np.pi / 2), -speeds)
    exact = solve_ivp(one_crank, (0, 10), start, "DOP853", rtol=1e-13, atol=1e-13).y[:30, -1]
    for speed, angle in zip(speeds, exact, strict=True):
        options = {"params": {"speed": speed}, "rtol": tolerance, "atol": tolerance}
        run = compiled("double_four_bar").simulate(10, t_eval=[10], **options)
        # Each crossing is good to about 1e-6, and an error in speed grows over the run.
        assert run.y[:5, -1] == approx([angle] * 3 + [0, 0], abs=1e-5), speed


def test_double_four_bar_swings_as_one_crank_up_to_its_first_singular_position(either):
    run = either("double_four_bar").simulate(0.5, **TIGHT)
    angle, rate = run["theta_1"], run["theta_1_dot"]
    assert angle[-1] < 1
    assert 1.5 * rate**2 + 3.5 * G * np.sin(angle) == approx(1.5 + 3.5 * G, abs=1e-9)
    assert run["theta_3"] == approx(angle, abs=1e-9)
