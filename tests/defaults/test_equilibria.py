"""Equilibria of states with very different sizes, with conserved totals, and from poor guesses."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import ball, kinetic, lagrangian, ode, t, x, y, z


def test_an_equilibrium_beside_a_large_state_is_one():
    """1000 = T⁴ / 1e7 at T = 10^2.5."""
    n, T = sp.symbols("n T")
    system = mg.build(mg.ODE({n: 2.5e19 - n, T: 1000 - T**4 / 1e7}))
    assert system.equilibrium({n: 2.5e19, T: 250})[1] == pytest.approx(10**2.5)


def test_a_pressure_in_pascals_does_not_move_an_exact_equilibrium_to_a_wall():
    """The potential y (y - 0.5)² has its minimum at the guess, y = 0.5."""
    y, P = mg.coordinates("y P")
    L = y.diff(t) ** 2 / 2 - y * (y - 0.5) ** 2
    system = mg.build(mg.Lagrangian(L, [y], contacts=[mg.Contact(y)], odes={P: 1e5 - P}))
    assert system.equilibrium({y: 0.5, P: 1e5})[0] == pytest.approx(0.5)


def test_equilibrium_keeps_a_conserved_total():
    """Closed form: a + b stays 1 and 2 a = b / 2."""
    a, b = sp.symbols("a b")
    system = mg.build(mg.ODE({a: b / 2 - 2 * a, b: 2 * a - b / 2}, initial={a: 1}))
    assert np.allclose(system.equilibrium(), [0.2, 0.8])


def test_equilibrium_of_a_small_state_beside_a_large_one():
    """Closed form: c = sqrt(1e-12 / 1e6), whatever p is."""
    c, p = sp.symbols("c p")
    system = mg.build(mg.ODE({c: 1e-12 - 1e6 * c**2, p: 1e5 - p}, initial={c: 5e-9, p: 9e4}))
    assert np.allclose(system.equilibrium(), [1e-9, 1e5], 1e-6, 0)


def test_equilibrium_of_tanks_that_start_empty():
    """Closed form: sqrt(a) = 1/2 = sqrt(b) / 2; simulate reaches it from the same start."""
    a, b = sp.symbols("a b")
    system = mg.build(mg.ODE({a: 0.5 - sp.sqrt(a), b: sp.sqrt(a) - sp.sqrt(b) / 2}))
    assert np.allclose(system.simulate(200).y[:, -1], [0.25, 1])
    assert np.allclose(system.equilibrium(), [0.25, 1])


def test_hover_is_found_from_a_small_tilt():
    """Statics: a thrust equal to the weight balances it when level."""
    frame = mg.Frame().free("b")
    body = mg.Body(frame, mass=1, inertia=(0.01, 0.01, 0.02))
    thrust = mg.Force(body, frame.transform()[:3, :3] * sp.Matrix([0, 0, 9.81]))
    L = mg.lagrangian_of([body], gravity=(0, 0, -9.81))
    system = mg.build(mg.Lagrangian(L, frame.q, loads=[thrust]))
    assert np.allclose(system.equilibrium({"b_qw": 1, "b_qx": 0.1})[4:6], 0, 0, 1e-6)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_binding_keeps_two_totals_in_any_unit(unit):
    """With totals 3 and 2 and a constant of 2, the complex z solves (3 - z) (2 - z) = 2 z."""
    k = sp.Symbol("k")
    rate = x * y / k - 2 * z
    system = ode({x: -rate, y: -rate, z: rate}, params={k: unit})
    assert system.equilibrium([3 * unit, 2 * unit, 0]) / unit == approx([2, 1, 1])


def test_a_trace_species_keeps_its_own_total():
    a, b = sp.symbols("a b")
    system = ode({x: y - 2 * x, y: 2 * x - y, a: b * y - a * x, b: a * x - b * y})
    assert system.equilibrium([3e9, 0, 3e-12, 0]) / [1e9, 1e9, 1e-12, 1e-12] == approx([1, 2, 2, 1])


def test_robertsons_kinetics_end_as_their_last_species():
    slow, fast = 0.04 * x - 1e4 * y * z, 3e7 * y**2
    assert ode({x: -slow, y: slow - fast, z: fast}).equilibrium([1, 0, 0]) == approx([0, 0, 1])


def test_a_root_far_below_the_guess_has_its_own_digits():
    assert ode({x: 1e-40 - x**2}).equilibrium([1])[0] == approx(1e-20, abs=0)


def test_a_multiple_root_at_zero_is_found():
    assert ode({x: -(x**3)}).equilibrium([1])[0] == 0


def test_free_masses_keep_their_centre():
    system = lagrangian(kinetic(x) + 3 * kinetic(y) - (y - x - 1) ** 2, [x, y])
    assert system.equilibrium({y: 5})[:2] == approx([3, 4])


def test_a_sealed_cylinder_keeps_its_oil():
    """z + 4 x is conserved, and the spring balances z."""
    system = lagrangian(kinetic(x) - x**2 / 2, [x], forces={x: z}, odes={z: -4 * x.diff(t)})
    assert system.equilibrium({z: 5}) == approx([1, 0, 1])


def test_a_ball_that_is_dropped_ends_on_the_floor():
    assert ball().equilibrium(params={"e": 0.5}) == approx([0, 0], abs=1e-12)


def test_an_epidemic_ends_where_its_run_does():
    """Kermack and McKendrick's final size: log(s / s0) = -3 (1 - s)."""
    s, i, r = sp.symbols("s i r")
    system = mg.build(mg.ODE({s: -3 * s * i, i: 3 * s * i - i, r: i}))
    end = system.equilibrium([0.99, 0.01, 0])
    assert np.log(end[0] / 0.99) == approx(-3 * (1 - end[0])) and end[1] == approx(0)


@pytest.mark.parametrize("gravity", [1e-18, 1e18])
def test_a_bowl_has_its_bottom_in_any_unit_of_time(gravity):
    (x, y), g = mg.coordinates("x y"), sp.Symbol("g")
    L = (x.diff(mg.t) ** 2 + y.diff(mg.t) ** 2) / 2 - g * y
    bowl = mg.Contact(1 - sp.sqrt(x**2 + y**2), restitution=0)
    system = mg.build(mg.Lagrangian(L, [x, y], contacts=[bowl], params={g: 1}))
    assert system.equilibrium({x: 0.6, y: -0.8}, params={g: gravity}) == approx([0, -1, 0, 0])
