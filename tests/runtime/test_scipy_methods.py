"""SciPy's steppers in `simulate`, and our kernels in other processes."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.integrate import solve_ivp

import modelgen as mg
from tests.small_models import ball, built, kinetic, lagrangian, ode, oscillator, x, y

METHODS = ["RK23", "RK45", "DOP853", "Radau", "BDF", "LSODA"]


@pytest.mark.parametrize("method", METHODS)
def test_a_fall_from_rest_under_quadratic_drag(method):
    """y' = -10 + y^2 / 10 gives y = -10 tanh t. The speed starts on its root's corner."""
    speed = sp.sqrt(x**2 + y**2)
    system = ode({x: -speed * x / 10, y: -10 - speed * y / 10})
    run = system.simulate(2, method=method, rtol=1e-8, atol=1e-8)
    assert run["y"] == approx(-10 * np.tanh(run.t), abs=1e-6)


@pytest.mark.parametrize("end", [5, -5])
@pytest.mark.parametrize("method", METHODS)
def test_few_samples_are_those_of_solve_ivp(method, end):
    system, options = (
        oscillator(),
        {"t_eval": end * np.array([0, 0.3, 0.31, 1]), "rtol": 1e-6, "atol": 1e-10},
    )
    jac = {"jac": system.jac} if method in ("Radau", "BDF", "LSODA") else {}
    theirs = solve_ivp(system.rhs, (0, end), system.y0, method, **options, **jac)
    assert system.simulate(end, method=method, **options).y == approx(theirs.y, abs=1e-11)


@pytest.mark.parametrize("backend", ["c", "python"])
def test_threads_may_share_lsoda(backend):
    system = built("pendulum", backend)

    def final(angle):
        return system.simulate(3, t_eval=[3], initial=[angle, 0], method="LSODA").y.tolist()

    angles = np.linspace(0.1, 2, 8)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(final, angles)) == list(map(final, angles))


def test_rhs_pickles():
    rhs = pickle.loads(pickle.dumps(ball().rhs))
    assert rhs(0, [1, 3]) == approx([3, -2]) and rhs(0, [1, 3], {"g": 5}) == approx([3, -5])


@pytest.mark.parametrize("method", ["DOP853", "Radau", "LSODA"])
def test_a_bounce_on_a_clocks_tick_keeps_its_rebound(method):
    period = sp.Symbol("period")
    system = lagrangian(
        kinetic(x),
        [x],
        contacts=[mg.Contact(-x, restitution=0.5)],
        events=[mg.Event(every=period)],
        params={period: 1},
    )
    for time, speed in itertools.product((0.25, 0.7, 1), (1, 3)):
        start = {x: -speed * time, "x_dot": speed}
        run = system.simulate(2.05, initial=start, params={period: time}, method=method)
        assert run["x_dot"][-1] == approx(-speed / 2)


@pytest.mark.parametrize("method", ["BDF", "LSODA"])
@pytest.mark.parametrize("start", [1e3, 1e7])
def test_a_late_start_from_rest_needs_no_step_below_the_times_rounding(start, method):
    system = lagrangian(kinetic(x) - 32 * x**2, [x], contacts=[mg.Contact(x)], initial={x: 1})
    run = system.simulate((start, start + 1), method=method)
    assert run["x"][-1] == approx(abs(np.cos(8)), abs=1e-6)


def test_lsoda_lets_a_body_lift_gently_off_a_floor_at_zero():
    time = sp.Symbol("time")
    system = lagrangian(
        kinetic(x), [x], forces=[10 * (mg.t / time - 1)], contacts=[mg.Contact(x)], params={time: 1}
    )
    for lift in 0.1, 0.5, 0.7, 3:
        run = system.simulate(2 * lift, params={time: lift}, method="LSODA")
        assert run["x_dot"][-1] == approx(5 * lift)


def test_a_counter_is_no_zeno_sequence_though_short_steps_lead_up_to_it():
    count = sp.Symbol("count")
    system = lagrangian(
        kinetic(x, y) - 10 * y,
        [x, y],
        constraints=[x**2 + y**2 - 1],
        events=[mg.Event(x - 0.8, reset={count: count + 1})],
        params={count: 0},
        initial={x: 1, y: 0},
    )
    assert len(system.simulate(4.69, method="BDF", rtol=1e-3, atol=1e-3).events) == 4
