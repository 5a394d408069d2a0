"""The jack in the box, judged by its flights' closed form, written here in NumPy."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

BENCHMARK = {"lift": 206.01}
IMPACTS = [1.0579272483792, 1.5473419123313, 2.4250951432583, 2.4379548184927, 3.1151680965694]
TIGHT = {"rtol": 1e-13, "atol": 1e-13}


def flight(p, t0, y0, t):
    """The state at `t` after free flight from `y0` at `t0`. All broadcast, with states first."""
    dt, omega = t - t0, p["omega"]
    falls = np.array([0, p["lift"] / p["m_b"] - p["g"], 0, 0, -p["g"], 0])
    falls = falls.reshape(-1, *[1] * np.ndim(dt))
    q, v = y0[:6] + y0[6:] * dt + falls * dt**2 / 2, y0[6:] + falls * dt
    swing = p["torque"] / (p["m_b"] * p["l_b"] ** 2 / 3) / omega
    q[2] += swing * ((np.cos(omega * t0) - np.cos(omega * t)) / omega - np.sin(omega * t0) * dt)
    v[2] += swing * (np.sin(omega * t) - np.sin(omega * t0))
    return np.concatenate([q, v])


def least_gap(p, y):
    x_b, y_b, theta_b, x_j, y_j, theta_j = y[:6]
    arms = np.multiply.outer([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], np.exp(1j * theta_j))
    corners = (x_j - x_b + 1j * (y_j - y_b) + arms * p["l_j"] / 2) * np.exp(-1j * theta_b)
    return p["l_b"] / 2 - np.maximum(abs(corners.real), abs(corners.imag)).max(axis=0)


def momenta(p, y):
    """The pair's linear momentum, and its angular momentum about the origin."""
    bodies = [
        (p["m_b"], p["l_b"] ** 2 / 3, y[0:3], y[6:9]),
        (p["m_j"], p["l_j"] ** 2 / 6, y[3:6], y[9:12]),
    ]
    return sum(
        m * np.array([v[0], v[1], q[0] * v[1] - q[1] * v[0] + gyration * v[2]])
        for m, gyration, q, v in bodies
    )


def random_params(seed):
    draw = np.random.default_rng(seed).uniform
    p = {"m_b": draw(5, 40), "l_b": draw(5, 12), "m_j": draw(0.2, 4), "l_j": draw(0.3, 1.5)}
    p |= {"g": draw(3, 12), "torque": draw(0, 3000), "omega": draw(0.5, 3)}
    return p | {"lift": (p["m_b"] + p["m_j"]) * p["g"] * draw(0.9, 1.05)}


def test_jack_has_the_stated_names(either):
    jack = either("jack_box")
    assert jack.states[:6] == ("x_b", "y_b", "theta_b", "x_j", "y_j", "theta_j")
    assert set(jack.params) == set("m_b l_b m_j l_j g e lift torque omega mu".split())
    assert len(set(jack.contacts)) == 16


def test_first_impacts_fall_at_the_exact_times(compiled):
    run = compiled("jack_box").simulate(3.2, params=BENCHMARK, **TIGHT)
    assert run.events.t == approx(IMPACTS, abs=1e-9)


def test_dop853_finds_the_exact_times_too(either):
    # The fifth impact magnifies an error in the second 25,000 times, hence the short steps.
    options = TIGHT | {"method": "DOP853", "max_step": 0.05}
    run = either("jack_box").simulate(3.2, params=BENCHMARK, **options)
    assert run.events.t == approx(IMPACTS, abs=1e-9)


def test_students_version_has_the_same_impacts(compiled):
    run = compiled("jack_box_student").simulate(3.2, params={"F": 206.01}, **TIGHT)
    assert run.events.t == approx(IMPACTS, abs=1e-9)


def test_students_version_has_the_same_defaults(compiled):
    tidy, student = (compiled(m).simulate(3, **TIGHT) for m in ("jack_box", "jack_box_student"))
    assert len(tidy.events) >= 3
    assert student.events.t == approx(tidy.events.t, abs=1e-9)
    assert student.y == approx(tidy.y, abs=1e-7)


def test_students_inverses_hold_at_a_quarter_turn(compiled):
    y = np.array([0.1, 0.2, np.pi / 2, 0.5, 1, np.pi / 2, 1, 2, 3, 4, 5, 6])
    tidy, student = compiled("jack_box"), compiled("jack_box_student")
    assert student.rhs(0.3, y) == approx(tidy.rhs(0.3, y), abs=1e-10)
    assert np.sort(student.gaps(0.3, y)) == approx(np.sort(tidy.gaps(0.3, y)), abs=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_every_flight_follows_its_closed_form_and_stays_inside(compiled, seed):
    run = compiled("jack_box").simulate(40, params=random_params(seed), rtol=1e-12, atol=1e-12)
    p, log = run.params, run.events
    assert len(log) > 15 and set(log.kind) == {"impact"}
    t0, t1 = np.append(0, log.t), np.append(log.t, 40)
    starts = np.column_stack([run.y[:, 0], log.after])
    ends = np.column_stack([log.before, run.y[:, -1]])
    assert flight(p, t0, starts, t1) == approx(ends, abs=1e-8)
    assert least_gap(p, log.before) == approx(0, abs=1e-8)
    assert least_gap(p, flight(p, t0, starts[:, None], np.linspace(t0, t1, 2000))).min() > -1e-7


def test_impacts_keep_momentum_and_energy(either):
    jack = either("jack_box")
    run = jack.simulate(6)
    log = run.events
    assert len(log) >= 5
    assert momenta(run.params, log.after) == approx(momenta(run.params, log.before))
    for t, before, after in zip(log.t, log.before.T, log.after.T, strict=True):
        assert jack.energy(t, after) == approx(jack.energy(t, before), abs=1e-9)


def test_plain_solve_ivp_misses_the_second_impact(either):
    jack = either("jack_box")

    def fly(t, y):
        options = {"method": "DOP853", "rtol": 1e-10, "atol": 1e-10, "args": (BENCHMARK,)}
        return solve_ivp(jack.rhs, (t, 4), y, events=jack.scipy_events(), **options)

    first = fly(0, jack.y0)
    assert first.t[-1] == approx(IMPACTS[0], abs=1e-8)
    contact = np.argmin(jack.gaps(first.t[-1], first.y[:, -1]))
    second = fly(first.t[-1], jack.impact(first.t[-1], first.y[:, -1], contact, BENCHMARK))
    p = dict(zip(jack.params, jack.p0, strict=True)) | BENCHMARK
    times = np.linspace(second.t[0], second.t[-1], 1000)
    assert second.t[-1] > IMPACTS[1]
    assert least_gap(p, flight(p, times[0], second.y[:, :1], times)).min() < -0.01  # in the wall


def test_energy_holds_over_100_000_impacts(compiled):
    off = {"g": 0, "lift": 0, "torque": 0}
    run = compiled("jack_box").simulate(800_000, params=off, **TIGHT)
    assert len(run.events) >= 100_000
    assert run["energy"] == approx(0.5 + 2**2 / 12, rel=1e-8)


def test_undriven_jack_with_friction_loses_energy_and_keeps_momentum(compiled):
    params = BENCHMARK | {"torque": 0, "e": 0.5, "mu": 0.3}
    run = compiled("jack_box").simulate(20, params=params)
    energy = run["energy"] - params["lift"] * run["y_b"]  # with the lift's potential
    assert energy[-1] < energy[0] - 10 and np.diff(energy).max() < 1e-6
    assert momenta(run.params, run.y)[0] == approx(1, abs=1e-7)
    assert least_gap(run.params, run.y).min() > -1e-7
