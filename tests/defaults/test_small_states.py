"""The default error control, which has no unit: small states, large ones, and poles."""

from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.special import jv, shichi

import modelgen as mg

t = mg.t
x, y, z, p, angle = mg.coordinates("x y z p angle")
x_dot, y_dot, z_dot = x.diff(t), y.diff(t), z.diff(t)
k, c = sp.symbols("k c")


def spring():
    L = x_dot**2 / 2 - k * x**2 / 2
    model = mg.Lagrangian(L, [x], forces={x: -c * x_dot}, params={k: 4, c: 0}, initial={x: 1})
    return mg.build(model)


def test_a_state_that_dips_and_grows_again_returns_to_its_start():
    """x = exp(t²/2 - 10 t) is 1 at t = 20, and the problem is linear and well conditioned."""
    run = mg.build(mg.ODE({x: (t - 10) * x}, initial={x: 1})).simulate(20)
    assert run["x"][-1] == approx(1, rel=1e-6)


def test_a_small_swing_is_as_accurate_as_a_large_one():
    """A linear spring has no scale: its motion is the start times cos 2t."""
    run = spring().simulate(50, initial={x: 1e-12})
    assert run["x"] / 1e-12 == approx(np.cos(2 * run.t), abs=1e-6)


def test_small_swings_in_an_ensemble_are_accurate():
    """Each run is its start times cos 2t."""
    starts = np.array([1e-12, 1e-15])
    ends = spring().ensemble(50, initial={x: starts}).y_final[:, 0]
    assert ends / starts == approx(np.cos(100), abs=1e-6)


def test_a_fit_to_small_exact_data_finds_the_stiffness():
    """The data are exactly those of k = 4."""
    times = np.linspace(0, 20, 100)
    data = {"t": times, "x": 1e-11 * np.cos(2 * times)}
    fit = spring().fit(data, [k], params={k: 3.9}, initial={x: 1e-11})
    assert fit.values["k"] == approx(4, rel=1e-6)


def test_a_seed_grows_beside_a_stiff_state():
    """Logistic growth takes 1e-20 to 1 by t = 70, whatever an unrelated state does."""
    model = mg.ODE({x: x * (1 - x), y: -1e6 * (y - 1)}, initial={x: 1e-20})
    assert mg.build(model).simulate(100)["x"][-1] == approx(1)


def test_an_unstable_seed_of_ten_times_atol_grows_in_a_stiff_model():
    """r' = r (0.1 - r²) takes any seed to the limit cycle r = √0.1."""
    a, b, c = sp.symbols("a b c")
    gain = 0.1 - b**2 - c**2
    rates = {a: -1e6 * (a - sp.cos(t / 100)), b: gain * b - 100 * c, c: gain * c + 100 * b}
    run = mg.build(mg.ODE(rates, initial={a: 1, b: 1e-9})).simulate(400)
    assert np.hypot(run["b"][-1], run["c"][-1]) == pytest.approx(0.1**0.5, rel=1e-3)


def test_robertson_stays_positive():
    """The tail is a = 2083.3 / t; SciPy's Radau agrees."""
    a, b, c = sp.symbols("a b c")
    slow, fast = 0.04 * a - 1e4 * b * c, 3e7 * b**2
    system = mg.build(mg.ODE({a: -slow, b: slow - fast, c: fast}, initial={a: 1}))
    assert np.allclose(system.simulate(1e16).y[:, -1], [2.0833e-13, 0, 1], 0, 1e-8)


def test_a_saturating_rate_stops_at_zero():
    """Closed form: s + K log s = 1 - t keeps s above 0."""
    s = sp.Symbol("s")
    run = mg.build(mg.ODE({s: -s / (1e-12 + s)}, initial={s: 1})).simulate(10)
    assert abs(run["s"][-1]) < 1e-8


@pytest.mark.parametrize("method", [None, "implicit", "DOP853", "LSODA"])
def test_a_spiral_that_dips_and_grows_again_returns_to_its_size(method):
    """Neither rate vanishes with its own state. The radius, exp(t²/2 - 15 t), dips to 1e-49."""
    model = mg.ODE({x: (t - 15) * x - y, y: (t - 15) * y + x}, initial={x: 1})
    end = mg.build(model).simulate(30, method=method).y[:, -1]
    assert end == approx([np.cos(30), np.sin(30)], abs=1e-5)


def test_the_reference_follows_a_dip_too():
    run = mg.build(mg.ODE({x: (t - 10) * x}, initial={x: 1}), backend="python").simulate(20)
    assert run["x"][-1] == approx(1, rel=1e-6)


def test_predators_and_prey_keep_their_invariant_through_a_crash():
    run = mg.build(mg.ODE({x: x * (1 - y), y: y * (x - 1)}, initial={x: 100, y: 1})).simulate(300)
    assert run["x"].min() < 1e-30
    assert (run.y - np.log(run.y)).sum(axis=0) == approx(101 - np.log(100), rel=1e-7)


def test_an_event_far_below_a_states_start_is_found():
    faint = mg.Event(x - 1e-25, terminal=True)
    run = mg.build(mg.ODE({x: -x}, initial={x: 1}, events=[faint])).simulate(100)
    assert run.t[-1] == approx(25 * np.log(10))


def test_every_crossing_of_a_dying_swing_is_found():
    """It is exp(-t) sin(t), and ends at 1e-43."""
    model = mg.ODE({x: y, y: -2 * x - 2 * y}, initial={y: 1}, events=[mg.Event(x)])
    assert mg.build(model).simulate(100).events.t == approx(np.pi * np.arange(1, 32))


def test_a_ball_bounces_alike_from_any_height():
    g = sp.Symbol("g")
    floor = mg.Contact(y, restitution=0.5)
    ball = mg.build(mg.Lagrangian(y_dot**2 / 2 - g * y, [y], contacts=[floor], params={g: 2}))
    unit = ball.simulate(np.inf, initial={y: 1}, until="rest")
    assert unit.t[-1] == approx(3, abs=1e-4)
    for height in 1e-9, 1e9:
        run = ball.simulate(np.inf, initial={y: height}, until="rest")
        assert run.events.t / height**0.5 == approx(unit.events.t, abs=1e-9)


def test_a_start_inside_a_wall_is_judged_by_the_gaps_own_size():
    system = mg.build(
        mg.Lagrangian(y_dot**2 / 2 - y, [y], contacts=[mg.Contact(y - k)], params={k: 1})
    )
    for size in 1e-12, 1e9:
        run = system.simulate(size**0.5, initial={y: size * (1 - 1e-8)}, params={k: size})
        assert run["y"][-1] == approx(size, rel=1e-9)
        with pytest.raises(mg.ModelError, match="inside its wall"):
            system.simulate(1, initial={y: size * 0.99}, params={k: size})


def test_a_run_that_starts_where_an_event_stopped_another_goes_on():
    system = mg.build(mg.ODE({x: -0.3}, events=[mg.Event(x, terminal=True)]))
    assert system.simulate(1, initial={x: 1e-16}).stopped_by is None


@pytest.mark.parametrize("method", [None, "taylor", "implicit"])
@pytest.mark.parametrize("rate", [1 - sp.exp(x), sp.sqrt(1 + (1 - x) ** 2) - 2**0.5])
def test_a_decay_into_the_rounding_of_its_rate_does_not_crawl(rate, method):
    run = mg.build(mg.ODE({x: rate}, initial={x: 1})).simulate(200, method=method)
    assert abs(run["x"][-1]) < 1e-13 and run.stats["steps"] < 1000


def test_a_mass_that_sags_to_rest_takes_long_steps():
    model = mg.Lagrangian(x_dot**2 / 2 - 2 * x**2 - 10 * x, [x], forces={x: -x_dot})
    run = mg.build(model).simulate(1e6)
    assert run["x"][-1] == approx(-2.5) and run.stats["steps"] < 1000


def test_a_pulse_enters_a_chain_at_rest_in_few_steps():
    """In an endless chain, the n-th mass moves as the Bessel function J_2n(2 t)."""
    q = mg.coordinates(" ".join(f"q{i}" for i in range(81)))
    L = sum(a.diff(t) ** 2 for a in q) / 2 - sum((a - b) ** 2 for a, b in pairwise(q)) / 2
    run = mg.build(mg.Lagrangian(L, q, initial={q[40]: 1})).simulate(10)
    assert run["q45"] == approx(jv(10, 2 * run.t), abs=1e-9) and run.stats["steps"] < 100


@pytest.mark.parametrize("width", [1e-9, 1e-15, 1e-24])
@pytest.mark.parametrize("rate", [-x / (k + x), k / x - 1], ids=["saturating", "repelling"])
def test_a_pole_is_not_stepped_through_however_narrow(rate, width):
    system = mg.build(mg.ODE({x: rate}, params={k: width}, initial={x: 1}))
    assert abs(system.simulate(10)["x"][-1]) < 2 * width


def test_an_ensemble_in_lanes_sees_a_pole():
    system = mg.build(mg.ODE({x: -x / (k + x)}, params={k: 1}, initial={x: 1}))
    assert abs(system.ensemble(10, params={k: np.geomspace(1e-14, 1e-2, 200)}).y_final).max() < 1e-9


def test_a_removable_pole_is_passed():
    run = mg.build(mg.ODE({x: 1, y: (sp.exp(x) - 1 - x) / x + x}, initial={x: -1})).simulate(2)
    assert run["y"][-1] == approx(2 * shichi(1)[0] - 2, abs=1e-8)


ORIFICES = {
    "sign": lambda d: sp.sign(d) * sp.sqrt(abs(d)),
    "branches": lambda d: sp.Piecewise((sp.sqrt(d), d > 0), (-sp.sqrt(-d), True)),
    "quotient": lambda d: d / sp.sqrt(abs(d)),
}


@pytest.mark.parametrize("name", ORIFICES)
def test_two_tanks_come_level_and_stay_so(name):
    """The root of their difference falls at a unit rate."""
    flow = ORIFICES[name](x - y)
    run = mg.build(mg.ODE({x: -flow, y: flow}, initial={x: 2, y: 1})).simulate(10)
    assert run["x"] - run["y"] == approx(np.maximum(1 - run.t, 0) ** 2, abs=1e-8)


@pytest.mark.parametrize("name", ORIFICES)
def test_a_cylinder_behind_an_orifice_rings_down_to_its_supply_pressure(name):
    model = mg.Lagrangian(
        50 * x_dot**2,
        [x],
        forces={x: 1e-3 * p - 1e5 * x - 500 * x_dot},
        odes={p: 1e12 * (3e-7 * ORIFICES[name](1e7 - p) - 1e-3 * x_dot)},
    )
    assert mg.build(model).simulate(10)["x"][-1] == approx(0.1, abs=1e-9)


@pytest.mark.parametrize(
    ("rate", "start"),
    [
        (sp.tan(t), 0),
        (sp.sec(t), 1),
        (1 / (1 - t), 1e9),
        (-1 / (x - 1), 0),
        (1 / (1 - t) ** 2, 1e20),
    ],
    ids=str,
)
def test_a_pole_is_an_error_however_little_the_state_feels_it(rate, start):
    with pytest.raises(mg.SimulationError, match="blows up"):
        mg.build(mg.ODE({x: rate}, initial={x: start})).simulate(3)


def test_point_masses_do_not_fall_through_each_other():
    L = (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 + 1 / abs(y - x)
    with pytest.raises(mg.SimulationError, match="t = 0.785398"):
        mg.build(mg.Lagrangian(L, [x, y], initial={y: 1})).simulate(5)


@pytest.mark.parametrize("backend", ["c", "python"])
@pytest.mark.parametrize(
    "inner", [x / (1 + x**2), sp.tan(x), x, x / (1 + 1 / (2 + 1 / (3 + 1 / (4 + x**2))))], ids=str
)
def test_a_pole_is_seen_behind_a_division(inner, backend):
    model = mg.ODE({x: -1, y: 1e-12 / (1e-9 + inner)}, initial={x: 1})
    with pytest.raises(mg.SimulationError, match="t = 1.0000000"):
        mg.build(model, backend=backend).simulate(2)


@pytest.mark.parametrize("method", [None, "implicit", "DOP853", "LSODA"])
@pytest.mark.parametrize(
    "rate", [x / sp.sin(x), 1e-3 / (3 / x - 1), 1e-12 / (sp.exp(x) - 20), 1 / (1 - mg.t)], ids=str
)
def test_a_pole_is_seen_in_any_quotient_by_any_method(rate, method):
    with pytest.raises(mg.SimulationError, match="blows up"):
        mg.build(mg.ODE({x: 1, y: rate}, initial={x: 1})).simulate(3, method=method)


def test_a_solve_passes_where_a_deep_pivot_vanishes():
    """The matrix is regular throughout, but its leading minors pass through zero."""
    states = sp.Matrix(mg.coordinates("a b c d e"))
    M = sp.Matrix(5, 5, lambda i, j: sp.sin(t + i * j + i + 1) / 2 + 5 * (j == (i + 1) % 5))
    run = mg.build(mg.ODE(dict(zip(states, M.LUsolve(M * sp.ones(5, 1)), strict=True)))).simulate(5)
    assert run.y[:, -1] == approx(5)
