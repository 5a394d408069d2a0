"""Models on which a plain Taylor method goes wrong."""

import math

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.special import ellipj, i0e, k0, k1

import modelgen as mg
from tests.small_models import TIGHT, kinetic, lagrangian, ode, oscillator, t, x, y, z

w = sp.Symbol("w")


def test_a_series_whose_last_terms_vanish():
    run = lagrangian(kinetic(x) - x**4 / 4, [x], initial={"x_dot": 1}).simulate(10, **TIGHT)
    sn, _, dn, _ = ellipj(2**0.25 * run.t, 0.5)
    assert run["x"] == approx(sn / dn / 2**0.25, abs=1e-10)
    assert run["energy"] == approx(0.5, abs=1e-11)


@pytest.mark.parametrize("power", [30, 2.5, 0.5])
def test_a_power_of_time(power):
    assert ode({x: t**power}).simulate(1, **TIGHT)["x"][-1] == approx(1 / (power + 1), abs=1e-10)


@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        (lambda u: sp.exp(-(u**2)), math.sqrt(math.pi)),
        (lambda u: 1 / sp.cosh(u) ** 2, 2),
        (lambda u: sp.tanh(u + 1) - sp.tanh(u - 1), 4),
        (lambda u: sp.erf(u + 1) - sp.erf(u - 1), 4),
        (lambda u: 1 / (1 + sp.exp(u - 1)) - 1 / (1 + sp.exp(u + 1)), 2),
        (lambda u: sp.exp(u) / (1 + sp.exp(u)) ** 2, 1),
        (lambda u: sp.exp(-abs(u)), 2),
        (lambda u: 1 / (1 + u**2) ** 4, 5 * math.pi / 16),
    ],
    ids=["bell", "sech", "tanh", "erf", "logistic", "its slope", "cusp", "rational"],
)
def test_a_narrow_pulse_is_not_stepped_over(pulse, area):
    system = ode({x: pulse((t - 5) / w)}, params={w: 1})
    for width in (0.1, 1e-2, 1e-3, 1e-4):
        assert system.simulate(10, params={w: width})["x"][-1] == approx(width * area, abs=2e-9)


@pytest.mark.parametrize(
    ("rate", "end", "area"),
    [
        (sp.sin(t) ** 2000, math.pi, math.pi * (math.comb(2000, 1000) / 4**1000)),
        (sp.exp(1e4 * (sp.cos(t - 3) - 1)), 6, 2 * math.pi * i0e(1e4)),
        (1 / (1 + sp.exp(-1000 * (t - 5.0))), 10, 5),
        (sp.Piecewise((t * sp.log(t), t > 0), (0, True)), 1, -0.25),
        (
            sp.Piecewise((sp.exp(-1 / (1 - (t - 5) ** 2)), abs(t - 5) < 1), (0, True)),
            10,
            (k1(0.5) - k0(0.5)) / math.sqrt(math.e),
        ),
    ],
    ids=["high power", "split exponential", "split logistic", "singular start", "singular ends"],
)
def test_integrals_whose_integrand_hides_from_its_series(rate, end, area):
    assert ode({x: rate}).simulate(end)["x"][-1] == approx(area, abs=2e-9)


@pytest.mark.sanitize
@pytest.mark.parametrize("power", [1, 12])
def test_a_short_range_repulsion_is_not_flown_through(power):
    system = lagrangian(kinetic(x) - (1e-3 / x) ** power, [x], initial={x: 10, "x_dot": -1})
    assert system.simulate(20)["x_dot"][-1] == approx(1)


@pytest.mark.parametrize("method", ["taylor", "RK45", "BDF"])
def test_a_short_push_is_not_stepped_over(method):
    push = sp.Piecewise((10, (t > 5) & (t < 5.1)), (0, True))
    run = lagrangian(kinetic(x), [x], forces={x: push}).simulate(10, method=method)
    assert run.y[:, -1] == approx([4.95, 1], abs=1e-7)


@pytest.mark.sanitize
def test_quadratic_drag_from_rest():
    v = sp.Matrix([x, y]).diff(t)
    drag = -v * sp.sqrt(v[0] ** 2 + v[1] ** 2)
    run = lagrangian(kinetic(x, y) - y, [x, y], forces=drag).simulate(5)
    assert run["y_dot"] == approx(-np.tanh(run.t), abs=1e-9)


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
def test_a_hertz_spring_gives_the_speed_back(method):
    system = lagrangian(kinetic(x), [x], forces={x: sp.Max(0, -x) ** 1.5})
    run = system.simulate(10, initial={x: 1, "x_dot": -1}, method=method)
    assert run["x_dot"][-1] == approx(1, abs=1e-8)


@pytest.mark.parametrize("exponent", [1.2, 1.5, 2, 2.5])
def test_a_potential_with_any_power_of_the_distance_keeps_its_energy(exponent):
    system = lagrangian(kinetic(x) - abs(x) ** w, [x], params={w: 2}, initial={"x_dot": 1})
    assert system.simulate(20, params={w: exponent})["energy"] == approx(0.5, abs=1e-7)


@pytest.mark.sanitize
@pytest.mark.parametrize("method", ["taylor", "DOP853", "Radau"])
def test_a_drained_tank_stays_empty(method):
    run = ode({x: -sp.sqrt(x)}, initial={x: 1}).simulate(5, method=method)
    assert run["x"] == approx(np.maximum(1 - run.t / 2, 0) ** 2, abs=1e-9)


@pytest.mark.sanitize
def test_stairs_and_saws_are_integrated_exactly():
    run = ode({x: sp.floor(t), y: sp.Mod(-t, 3), z: sp.ceiling(2.5 * sp.sin(t))}).simulate(
        2 * np.pi
    )
    rest = 2 * np.pi - 6
    assert run.y[:, -1] == approx([15 + 6 * rest, 9 + 3 * rest - rest**2 / 2, np.pi], abs=1e-7)


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
@pytest.mark.parametrize(
    ("rate", "area"),
    [
        (sp.Piecewise((1, sp.Eq(sp.Mod(sp.floor(t), 2), 0)), (0, True)), 3),
        (sp.floor(sp.floor(t) / 2), 4),
        (sp.sign(sp.Max(0, 2 - t)), 2),
        (sp.asin(sp.Max(-1, sp.Min(1, t - 2))), np.pi / 2),
        (sp.atan2(y, sp.cos(10 * t)), np.pi * 0.8 * np.pi),
    ],
    ids=["even seconds", "stair of a stair", "sign of a clip", "clipped asin", "along an axis"],
)
def test_a_switch_whose_operand_comes_to_stand_on_its_bound(rate, area, method):
    assert ode({x: rate, y: 0}).simulate(5, method=method)["x"][-1] == approx(area, abs=1e-8)


def test_a_flag_that_an_event_clears_turns_its_branch_off():
    rates = {x: sp.Piecewise((1, y > 0), (0, True)), y: 0}
    system = ode(rates, initial={y: 1}, events=[mg.Event(t - 2, reset={y: 0})])
    assert system.simulate(5)["x"][-1] == approx(2)


def test_an_angle_is_followed_across_the_cut_of_atan2():
    run = ode({x: sp.atan2(sp.sin(t), sp.cos(t))}).simulate(5 * np.pi)
    assert run["x"][-1] == approx(np.pi**2 / 2, abs=1e-9)


def test_a_forced_model_started_late_loses_no_digits():
    t0 = 1.7e9
    run = ode({x: sp.cos(3 * t)}).simulate((t0, t0 + 10), **TIGHT)
    assert run["x"][-1] == approx((math.sin(3 * (t0 + 10)) - math.sin(3 * t0)) / 3, abs=1e-11)


@pytest.mark.parametrize("method", ["taylor", "RK45", "LSODA"])
def test_a_blow_up_is_an_error_with_the_run_so_far(method):
    with pytest.raises(mg.SimulationError) as caught:
        ode({x: x**2}, initial={x: 1}).simulate(2, method=method)
    run = caught.value.result
    assert run.t[-1] == approx(1, abs=1e-3)
    assert run["x"][:400] == approx(1 / (1 - run.t[:400]))


@pytest.mark.parametrize("method", ["taylor", "RK45", "LSODA"])
def test_leaving_a_functions_domain_is_an_error(method):
    with pytest.raises(mg.SimulationError, match="t = (1|0.9999)"):
        ode({x: sp.asin(t)}).simulate(2, method=method)


def test_the_arenstorf_orbit_closes():
    mu, vx, vy = 0.012277471, x.diff(t), y.diff(t)
    pull = (1 - mu) / sp.sqrt((x + mu) ** 2 + y**2) + mu / sp.sqrt((x - 1 + mu) ** 2 + y**2)
    start = {x: 0.994, "y_dot": -2.00158510637908252}
    system = lagrangian(((vx - y) ** 2 + (vy + x) ** 2) / 2 + pull, [x, y], initial=start)
    run = system.simulate(17.0652165601579626, rtol=1e-14, atol=1e-14)
    assert run.y[:, -1] == approx(system.y0, abs=1e-8)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6, 1e-9, 1e-12])
def test_the_error_follows_the_tolerance(tolerance):
    run = oscillator().simulate(20, rtol=tolerance, atol=tolerance)
    assert run["x"] == approx(np.cos(run.t), abs=5 * tolerance)
