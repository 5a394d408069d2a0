"""Stiff models: the implicit method, and the default's hand-over to it and back."""

import math
from functools import cache

import numpy as np
import pytest
import scipy.linalg
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import ball, built, kinetic, lagrangian, ode, t, times_of, x, y, z

k, w, shake, e = sp.symbols("k w shake e")
ROBERTSON_AT_1E11 = [2.083340149701255e-8, 8.333360770334713e-14, 0.9999999791665050]  # Bari


@pytest.fixture(params=[None, "implicit"])
def how(request):
    return {"method": request.param}


@cache
def robertson():
    slow, fast = k * x - 1e4 * y * z, 3e7 * y**2
    return ode({x: -slow, y: slow - fast, z: fast}, params={k: 0.04}, initial={x: 1})


@cache
def follower():
    """Prothero and Robinson's problem: x = sin(w t) for any stiffness k."""
    rate = -k * (x - sp.sin(w * t)) + w * sp.cos(w * t)
    peak = mg.Event(x - (1 - 1e-7), name="peak")
    return ode({x: rate}, params={k: 1e7, w: 1}, events=[peak])


@cache
def loaded_ball():
    """A ball on a table, carrying a thousandth of its mass on a critically damped spring."""
    tiny, stretch = 1e-3, z - y
    damping = 2 * tiny * w * stretch.diff(t)
    return lagrangian(
        kinetic(y) + tiny * (kinetic(z) - (w * stretch) ** 2 / 2) - 10 * (y + tiny * z),
        [y, z],
        forces={y: damping, z: -damping},
        contacts=[mg.Contact(y - shake * (1 - sp.cos(t)), restitution=e)],
        params={w: 1e5, shake: 0, e: 0.5},
        initial={y: 1, z: 1},
    )


@pytest.mark.sanitize
def test_robertsons_kinetics_match_the_bari_test_set(how):
    run = robertson().simulate(1e11, rtol=1e-8, atol=1e-18, **how)
    assert run.y[:, -1] == approx(ROBERTSON_AT_1E11, rel=1e-7, abs=0)
    assert run.y.sum(axis=0) == approx(1, abs=1e-13)
    assert run.stats["steps"] < 400


@pytest.mark.parametrize("method", ["Radau", "BDF", "LSODA"])
def test_scipys_stiff_methods_match_it_too(method):
    run = robertson().simulate(1e11, method=method, rtol=1e-8, atol=1e-18)
    assert run.y[:, -1] == approx(ROBERTSON_AT_1E11, rel=1e-5, abs=0)


def test_robertsons_kinetics_need_no_options():
    assert robertson().simulate(1e11).y[:, -1] == approx(ROBERTSON_AT_1E11, rel=1e-4, abs=0)


def test_taylor_steps_alone_name_the_default():
    with pytest.raises(mg.SimulationError, match="stiff.*Leave `method` out"):
        robertson().simulate(1e11, method="taylor")


@pytest.mark.parametrize("stiffness", [1, 1e3, 1e7, 1e13])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-7, 1e-11])
def test_samples_between_steps_are_within_the_tolerance(how, stiffness, tolerance):
    options = {"rtol": tolerance, "atol": tolerance, "dense_output": True}
    run = follower().simulate(20, params={k: stiffness}, **options, **how)
    assert run["x"] == approx(np.sin(run.t), abs=3 * tolerance)
    assert run.sol(run.t)[0] == approx(run["x"], abs=1e-13)


def test_every_brief_crossing_is_found(how):
    run, half = follower().simulate(20, **how), math.acos(1 - 1e-7)
    peaks = np.pi * np.array([0.5, 2.5, 4.5])
    assert run.events.t == approx(np.add.outer(peaks, [-half, half]).ravel(), abs=1e-6)
    assert run.stats["steps"] < 500


def test_samples_do_not_change_the_steps_and_a_run_repeats(how):
    ends = [follower().simulate(20, dt=dt, **how).y[0, -1] for dt in (20, 1e-4, 20)]
    assert ends[0] == ends[1] == ends[2]


def test_a_late_start_and_a_run_backwards_are_as_accurate(how):
    late = follower().simulate((1.7e9, 1.7e9 + 8), dt=1, initial=[math.sin(1.7e9)], **how)
    back = follower().simulate((0, -8), params={k: -1e7}, **how)
    for run in (late, back):
        assert run["x"] == approx(np.sin(run.t), abs=1e-9)


@cache
def pulsed():
    u = (t - k) / w
    pulses = [sp.exp(-(u**2)), 1 / (1 + u**2), 1 - sp.tanh(u) ** 2, sp.Heaviside(1 - abs(u))]
    areas = sp.symbols("a:4")
    rates = {area: pulse / w for area, pulse in zip(areas, pulses, strict=True)}
    return [ode({x: 1e8 * (1 - x), a: rate}, params={k: 5, w: 1}) for a, rate in rates.items()]


@pytest.mark.parametrize("shape", range(4))
def test_a_narrow_pulse_is_not_stepped_over(how, shape):
    area = [math.sqrt(math.pi), math.pi, 2, 2][shape]
    for centre in (0.37, 3.1, 7.77):
        for tolerance in (1e-4, 1e-10):
            options = {"params": {k: centre, w: 1e-3}, "rtol": tolerance, "atol": tolerance}
            run = pulsed()[shape].simulate(10, **options, **how)
            assert run.y[1, -1] == approx(area, abs=30 * tolerance + 1e-2 * (shape == 1))
            assert run.stats["steps"] < 1500


@pytest.mark.parametrize("method", [None, "taylor"])
def test_an_endless_span_is_no_cause_for_a_stiffness_error(method):
    run = follower_with_an_end().simulate(np.inf, method=method)
    assert (run.t[-1], run["x"][-1]) == approx((3, math.sin(3)), abs=1e-9)


@cache
def follower_with_an_end():
    rate = -1e5 * (x - sp.sin(t)) + sp.cos(t)
    return ode({x: rate}, events=[mg.Event(t - 3, terminal=True)])


def test_the_series_take_over_again_when_the_stiffness_ends():
    fading = 1e7 * sp.exp(-3 * t)
    system = ode({x: -fading * (x - sp.sin(t)) + sp.cos(t)})
    early, whole = system.simulate(10), system.simulate(200)
    assert whole["x"] == approx(np.sin(whole.t), abs=1e-8)
    assert 0 < whole.stats["implicit_steps"] <= early.stats["implicit_steps"] + 2


def test_a_run_that_is_not_stiff_is_the_taylor_run():
    system = built("two_bar")
    run, taylor = system.simulate(20), system.simulate(20, method="taylor")
    assert np.array_equal(run.y, taylor.y)
    assert run.stats["implicit_steps"] == 0


@pytest.mark.sanitize
def test_a_ball_with_a_stiff_load_bounces_to_rest(how):
    run = loaded_ball().simulate(2, **how)
    taylor = loaded_ball().simulate(2, method="taylor")
    assert run.y[:2] == approx(taylor.y[:2], abs=1e-8)
    assert run.events.t[:10] == approx(taylor.events.t[:10], abs=1e-8)
    assert times_of(run, "rest") == approx(times_of(taylor, "rest"), abs=1e-4)
    assert run.contact_forces[0, -1] == approx(10.01)
    assert run.stats["steps"] < taylor.stats["steps"] / 10
    rested = loaded_ball().simulate(1e3, until="rest", **how)
    assert rested.stopped_by == "rest"
    assert rested.t[-1] == approx(times_of(taylor, "rest")[0], abs=1e-3)


def test_a_ball_with_a_stiff_load_lifts_off_when_the_table_falls_faster(how):
    start = {y: 0, z: -10 / 1e5**2}
    run = loaded_ball().simulate(2.5, params={shake: 20, e: 0}, initial=start, **how)
    assert list(run.events.kind) == ["liftoff"]
    assert run.events.t == approx([2 * math.pi / 3], abs=1e-6)


def test_constraints_hold_to_rounding_beside_a_stiff_damper(how):
    system = lagrangian(
        kinetic(x, y) - y,
        [x, y],
        forces={x: -1e6 * x.diff(t), y: -1e6 * y.diff(t)},
        constraints=[x**2 + y**2 - 1],
        initial={y: 0},
        guess={x: 1},
    )
    run = system.simulate(5e3, **how)
    assert run["y"] == approx(-np.tanh(run.t / 1e6), abs=1e-8)
    assert np.hypot(run["x"], run["y"]) == approx(1, abs=1e-14)
    assert run.stats["steps"] < 1000


def test_a_stiff_relay_slides_on_its_switch(how):
    system = ode({x: y - sp.sign(x), y: 1e8 * (t / 4 - y)}, initial={x: 0.875})
    run = system.simulate(6, dt=0.5, **how)
    before, after = np.maximum(0.875 - run.t + run.t**2 / 8, 0), (run.t - 4) ** 2 / 8
    assert run["x"] == approx(np.where(run.t < 4, before, after), abs=1e-7)
    assert run.stats["steps"] < 200


def test_a_blow_up_is_an_error_with_the_run_so_far(how):
    with pytest.raises(mg.SimulationError, match="blows up") as caught:
        ode({x: x**2, y: 1e8 * (1 - y)}, initial={x: 1}).simulate(2, **how)
    assert caught.value.result.t[-1] == approx(1, abs=1e-8)


def test_chatter_is_an_error():
    height = mg.Table([-1, 0, 1], [1, 0, 1])(x)
    system = lagrangian(kinetic(x, height) - 10 * height, [x], forces=[-sp.sign(x.diff(t))])
    with pytest.raises(mg.SimulationError, match="round off the corner"):
        system.simulate(20, initial={x: 0.5}, method="implicit")


def test_impacts_are_exact_where_nothing_is_stiff():
    run = ball().simulate(6, method="implicit")
    assert run.events.t == approx([1, 3, 5], abs=1e-11)


@pytest.mark.sanitize
def test_heat_in_a_long_rod_follows_the_matrix_exponential(how):
    n = 60
    matrix = n**2 * (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n)) + 7 * np.eye(n, k=-5)
    u = sp.symbols(f"u:{n}")
    system = ode(dict(zip(u, sp.Matrix(matrix.astype(int)) * sp.Matrix(u), strict=True)))
    start = np.linspace(0, 1, n)
    assert np.array_equal(system.jac(0, start), matrix)
    run = system.simulate(3, initial=start, **how)
    assert run.y[:, -1] == approx(scipy.linalg.expm(3 * matrix) @ start, abs=1e-9)
    assert run.stats["steps"] < 1000


def test_the_coloured_jacobian_of_coupled_masses_and_a_constraint_is_the_references():
    q = mg.coordinates(" ".join(f"q{i}" for i in range(16)))
    springs = sum(sp.cos(a - b) for a, b in zip(q, q[1:], strict=False))
    L = kinetic(*q) + sp.cos(q[3]) * q[3].diff(t) * q[9].diff(t) / 2 + springs
    model = mg.Lagrangian(L, q, constraints=[q[0] - sp.sin(q[12])])
    state = np.random.default_rng(0).normal(size=32)
    expected = mg.build(model, backend="python").jac(0, state)
    assert mg.build(model).jac(0, state) == approx(expected, abs=1e-12)


def test_sensitivities_of_a_stiff_run(how):
    run = follower().simulate(1.5, sensitivities=[w], **how)
    assert run.sensitivity("x", w) == approx(run.t * np.cos(run.t), abs=1e-8)
    assert run.stats["steps"] < 200


def test_sensitivities_of_a_smooth_run_that_hands_over():
    options = {"t_eval": [1e3], "rtol": 1e-12, "atol": 1e-16}
    low, high = (robertson().simulate(1e3, params={k: v}, **options).y for v in (0.03999, 0.04001))
    run = robertson().simulate(1e3, sensitivities=[k], **options)
    assert run.sensitivity("x", k) == approx((high - low)[0] / 2e-5, rel=1e-6)


def test_sensitivities_through_a_stiff_balls_impact(how):
    options = {"t_eval": [0.7], "rtol": 1e-12, "atol": 1e-12, **how}
    ends = [loaded_ball().simulate(0.7, params={e: v}, **options)["y"] for v in (0.4, 0.6)]
    run = loaded_ball().simulate(0.7, sensitivities=[e], **options)
    assert run.sensitivity("y", e) == approx((ends[1] - ends[0]) / 0.2, abs=1e-8)  # it is linear


def test_a_started_run_is_advanced_and_changed(how):
    simulation = follower().start(**how)
    for end in np.arange(1, 11) / 10:
        simulation.advance(end)
        assert simulation["x"] == approx(math.sin(end), abs=1e-9)
    simulation.set({w: 2})
    simulation.advance(1e3)
    assert simulation["x"] == approx(math.sin(2e3), abs=1e-9)


def test_an_ensemble_of_stiff_runs(how):
    runs = robertson().ensemble(1e11, params={k: np.full(200, 0.04)}, atol=1e-18, **how)
    assert runs.y_final == approx(np.tile(ROBERTSON_AT_1E11, (200, 1)), rel=1e-7, abs=0)


def test_a_rate_constant_is_fitted(how):
    times = np.logspace(-1, 5, 12)
    data = {
        "t": times,
        "x": robertson().simulate(1e5, t_eval=times, method="Radau", rtol=1e-7)["x"],
    }
    fit = robertson().fit(data, [k], params={k: 0.1}, t0=0, **how)
    assert fit.values["k"] == approx(0.04, rel=1e-5)


def test_scipys_methods_are_for_simulate_alone():
    with pytest.raises(mg.ModelError, match="only in simulate.*implicit"):
        robertson().start(method="Radau")


def test_a_stiff_sensor_in_a_sampled_loop_goes_back_to_implicit_steps_after_each_tick():
    u = sp.Symbol("u")
    tick = mg.Event(every=0.1, reset={u: -y})
    model = mg.ODE({x: u, y: 1e5 * (x - y)}, params={u: 0}, initial={x: 1}, events=[tick])
    run = mg.build(model).simulate(4.1 - 1e-9)
    assert run.stats["steps"] < 2000 and run["x"][-1] == approx(0.9**40, rel=1e-3)


@pytest.mark.parametrize("speed", [1, 2])
def test_an_impact_on_a_clocks_tick_rebounds(speed):
    """A step that ends on the impact may leave only rounding's worth of time to the tick."""
    height, count = mg.coordinates("height"), sp.Symbol("count")
    model = mg.Lagrangian(
        height.diff(mg.t) ** 2 / 2 - 8 * height,
        [height],
        contacts=[mg.Contact(height - mg.t, restitution=1)],
        events=[mg.Event(every=0.25, reset={count: count + 1})],
        params={count: 0},
    )
    run = mg.build(model).simulate(8.1, initial={"height_dot": 1 + speed}, method="implicit")
    assert run["height_dot"][-1] == pytest.approx(1 + speed - 0.8)


HELD_AT_ZERO = {
    "on a floor": {"contacts": [mg.Contact(y)], "constraints": [x]},
    "in a groove": {"contacts": [mg.Contact(y - 0.7 * x), mg.Contact(y + 0.9 * x)]},
    "on a knot": {
        "contacts": [mg.Contact(y - mg.Table([-1, 0, 1], [0.5, 0, 0.3])(x))],
        "constraints": [x],
    },
    "by dry friction": {},
}


@pytest.mark.parametrize("held", HELD_AT_ZERO)
def test_a_body_held_at_zero_under_a_varying_load_lets_a_stiff_part_take_long_steps(held, how):
    rows = HELD_AT_ZERO[held]
    brake = 0 if rows else 25
    forces = {
        x: -1.3 * sp.cos(w * t) - brake * sp.sign(x.diff(t)),
        y: 0.7 * sp.sin(3 * w * t) - 17 - brake * sp.sign(y.diff(t)),
        z: 1e7 * (sp.sin(w * t) - z) - 1e6 * z.diff(t),
    }
    system = lagrangian(
        1.7 * kinetic(x, y) + kinetic(z), [x, y, z], forces=forces, params={w: 1}, **rows
    )
    for end in (1, 1e6) if rows else (1,):  # only a gap is held in its place
        run = system.simulate(end, params={w: 1 / end}, **how)
        assert run.y[:2] == approx(0, abs=1e-10) and run.stats["steps"] < 1000
