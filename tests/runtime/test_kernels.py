"""The kernels as users call them, and what a run hands back."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

import modelgen as mg
from tests.small_models import TIGHT, ball, built, cartesian_pendulum, oscillator

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize("method", ["Radau", "BDF", "LSODA"])
def test_rhs_and_jac_go_straight_into_solve_ivp(method):
    system = oscillator()
    found = solve_ivp(
        system.rhs, (0, 3), system.y0, method, jac=system.jac, args=({"k": 4},), **TIGHT
    )
    assert found.y[0, -1] == approx(np.cos(6), abs=1e-8)


def test_rhs_takes_columns_and_gives_a_new_array_each_time():
    rhs = oscillator().rhs
    assert rhs(0, [[1, 2, 3], [4, 5, 6]], [2, 0]) == approx(np.array([[4, 5, 6], [-2, -4, -6]]))
    assert rhs(0, np.ones(2)) is not rhs(0, np.ones(2))


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda s: s.rhs(0, [1]), "2 values: y, y_dot"),
        (lambda s: s.rhs(0, [1, 1j]), "real"),
        (lambda s: s.rhs(0, [1, 0], {"gg": 1}), "Did you mean 'g'"),
        (lambda s: s.impact(0, [0, -1], 5), "no contact 5"),
        (lambda s: s.simulate(1, params={"g": np.nan}), "finite"),
        (lambda s: s.simulate(1, params={"e": 1.5}), "restitution.*0 to 1"),
        (lambda s: s.simulate(1, dt=0), "dt"),
        (lambda s: s.simulate(1, t_eval=[0.5, 0.2]), "sorted"),
        (lambda s: s.simulate(1, method="Euler"), "Radau"),
        (lambda s: s.simulate(1, rtol=-1), "rtol"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises(mg.ModelError, match=named):
        call(ball())


def test_a_kernel_that_meets_nan_raises():
    for kernel in (ball().rhs, ball().gaps, ball().energy):
        with pytest.raises(mg.ModelgenError):
            kernel(0, np.array([np.nan, np.nan]))


def test_dt_includes_both_ends_and_no_remainder_within_rounding():
    assert len(oscillator().simulate(0.3, dt=0.1).t) == 4
    assert oscillator().simulate(0.25, dt=0.1).t == approx([0, 0.1, 0.2, 0.25])
    assert len(oscillator().simulate(1).t) == 1001


@pytest.mark.parametrize(
    ("name", "params"), [("jack_box", {"e": 0.5, "mu": 0.3}), ("double_four_bar", {})]
)
def test_samples_never_affect_the_steps(name, params):
    few, many = (built(name).simulate(20, params=params, dt=dt) for dt in (20, 0.003))
    assert (few.y[:, -1] == many.y[:, -1]).all() and few.stats["steps"] == many.stats["steps"]


def test_a_step_with_very_many_samples_is_the_same_step():
    few, many = (ball().simulate(4, dt=dt) for dt in (1, 1e-5))
    assert np.abs(many["y"] - 1 + ((many.t + 1) % 2 - 1) ** 2).max() < 1e-12
    assert (few.y[:, -1] == many.y[:, -1]).all() and few.stats["steps"] == many.stats["steps"]


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
def test_dense_output_follows_the_impacts(method):
    sol = ball().simulate(4, dense_output=True, method=method).sol
    times = np.linspace(0, 4, 37)
    assert sol(times)[0] == approx(1 - ((times + 1) % 2 - 1) ** 2, abs=1e-9)


def test_one_system_serves_several_threads():
    system = cartesian_pendulum()

    def work(g):
        return system.simulate(30, params={"g": g}).y[:, -1], system.rhs(0, system.y0, {"g": g})

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, range(1, 25)))
    assert np.array_equal(together, [work(g) for g in range(1, 25)])


def test_a_system_pickles_to_a_spawned_process():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(ball().simulate, 4).result().events.t == approx([1, 3])
    assert pickle.loads(pickle.dumps(ball())).contacts == ("floor", "top")


@pytest.mark.parametrize(
    "endless",
    [
        lambda s: s.simulate(1e11),
        lambda s: s.start().advance(1e11),
        lambda s: s.ensemble(1e11, initial={"x": np.ones(100)}, workers=2),
    ],
    ids=["simulate", "advance", "ensemble"],
)
def test_ctrl_c_ends_a_run_that_would_take_hours(endless, request):
    # A shell starts a background job with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    system = oscillator()
    system.ensemble(1, initial={"x": np.ones(100)})
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        endless(system)
