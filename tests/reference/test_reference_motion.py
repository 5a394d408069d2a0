"""Smooth motion, kernels and users' functions on the Python backend."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.integrate import solve_ivp

import modelgen as mg

t = mg.t
x, y, z, theta = mg.coordinates("x y z theta")
s, r, m, k, w = sp.symbols("s r m k w")


def python(model):
    return mg.build(model, backend="python")


@pytest.fixture(scope="module")
def spring():
    return python(
        mg.Lagrangian(
            m * x.diff(t) ** 2 / 2 - k * x**2 / 2,
            [x],
            odes={z: x.diff(t, 2) ** 2},
            params={m: 2, w: 3, k: m * w**2},
            initial={x: 1 / w},
            outputs={"force": m * x.diff(t, 2)},
        )
    )


def test_a_spring_gives_every_quantity_of_its_closed_form(spring):
    run = spring.simulate(2, params={w: 2})
    assert run["x"] == approx(np.cos(2 * run.t) / 2, abs=1e-8)
    assert run["x_ddot"] == approx(-2 * np.cos(2 * run.t), abs=1e-8)
    assert run["force"] == approx(2 * run["x_ddot"])
    assert run["z"] == approx(2 * run.t + np.sin(4 * run.t) / 2, abs=1e-8)
    assert run["energy"] == approx(np.ones(1001))


def test_kernels_are_those_of_the_closed_form(spring):
    assert spring.rhs(0, [1, 2, 0]) == approx([2, -9, 81])
    assert spring.rhs(0, [[1, 2], [2, 3], [0, 0]]) == approx(
        np.array([[2, 3], [-9, -18], [81, 324]])
    )
    assert spring.jac(0, [1, 2, 0]) == approx(np.array([[0, 1, 0], [-9, 0, 0], [162, 0, 0]]))
    assert spring.mass_matrix(0, [1, 2, 0], {m: 5}) == approx(np.array([[5]]))
    assert spring.energy(0, [1, 2, 0]) == approx(13)


def test_kernels_serve_solve_ivp_and_survive_pickling(spring):
    system = pickle.loads(pickle.dumps(spring))
    found = solve_ivp(system.rhs, (0, 1), system.y0, method="Radau", jac=system.jac, rtol=1e-8)
    assert found.y[0, -1] == approx(math.cos(3) / 3, abs=1e-5)


def test_a_force_in_the_acceleration_is_added_mass():
    system = python(mg.Lagrangian(x.diff(t) ** 2 / 2 - x, [x], forces={x: -3 * x.diff(t, 2)}))
    assert system.rhs(0, [0, 0]) == approx([0, -0.25])


def test_an_ode_has_no_energy_or_mass_matrix():
    system = python(mg.ODE({s: -s}, initial={s: 1}))
    assert system.simulate(1).energy is None
    for kernel in (system.energy, system.mass_matrix):
        with pytest.raises(mg.ModelError, match="Lagrangian"):
            kernel(0, [1])


def test_any_names_are_distinct_and_harmless():
    names = ["gamma", "y0", "y1", "p0", "I", "lambda", "if", "a*/'\n$", "φ", "ϕ"]
    params = {sp.Symbol(name): index for index, name in enumerate(names, 1)}
    system = python(mg.ODE({s: sum(index * p for p, index in params.items())}, params=params))
    assert system.rhs(0, [0]) == approx([385])


SMOOTH = (
    "sin cos tan cot sec csc sinh cosh tanh coth sech csch exp erf erfc sinc atan acot asinh acsch"
)


@pytest.mark.parametrize(
    ("names", "at"),
    [
        (SMOOTH, 0.7),
        (SMOOTH, -1.3),
        ("asin acos atanh asech log", 0.4),
        ("acosh asec acsc acoth", 2),
    ],
)
def test_elementary_functions_and_their_slopes_match_mpmath(names, at):
    states = sp.symbols(names.replace(" ", "_ ") + "_")
    system = python(mg.ODE({u: getattr(sp, u.name[:-1])(u) for u in states}))
    exact = [getattr(mpmath, name) for name in names.split()]
    point = np.full(len(states), at)
    assert system.rhs(0, point) == approx([float(f(at)) for f in exact], rel=1e-13)
    slopes = [float(mpmath.diff(f, at)) for f in exact]
    assert system.jac(0, point).diagonal() == approx(slopes, rel=1e-12)


@pytest.mark.parametrize(
    ("expression", "at", "value", "slope"),
    [
        (10**20 * s, 1, 1e20, 1e20),
        ((0.1 + 0.2) * s, 1, 0.1 + 0.2, 0.1 + 0.2),
        (sp.sign(s) / (sp.sign(s**3) + 3), 1, 0.25, 0),
        (sp.Mod(s, 3), -1, 2, 1),
        (-2 * sp.Mod(s, 3), 5, -4, -2),
        (s * sp.floor(s) + sp.ceiling(s), 2.5, 8, 2),
        (s * sp.Heaviside(s), 2, 2, 1),
        (sp.real_root(s, 3), -8, -2, 1 / 12),
        (sp.Min(s, 2 * s, 1), -1, -2, 2),
        (sp.sqrt(s**2), -3, 3, -1),
        (sp.sinc(s), 0, 1, 0),
        (sp.sinc(s), 1e-8, 1, -1e-8 / 3),
        (sp.Piecewise((s**3 / sp.sin(s), sp.Ne(s, 0)), (0, True)), 0, 0, 0),
        (sp.Piecewise((sp.log(s), (s > 1) | ((s > 0) & (t > 1))), (s, True)), -1, -1, 1),
        (1 / sp.cosh(s) ** 2, 1000, 0, 0),
        (sp.atan2(s, -1), 1, 0.75 * math.pi, -0.5),
        (s**k, 0, 0, 0),
        (mg.Table([0, 1, 3], [0, 2, 3])(s), 2, 2.5, 0.5),
    ],
    ids=str,
)
def test_awkward_functions_have_their_values_and_slopes(expression, at, value, slope):
    system = python(mg.ODE({s: expression}, params={k: 2.5}))
    assert system.rhs(0, [at])[0] == approx(value, rel=1e-16 if at == 1 else 1e-14, abs=0)
    assert system.jac(0, [at])[0, 0] == approx(slope, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("V", "at", "force", "stiffness"),
    [
        (sp.Abs(x) ** 3 / 3, -2, 4, 4),
        (sp.Max(0, -x) ** 2, -1, 2, 2),
        (sp.Max(0, -x) ** 1.5, 1, 0, 0),
    ],
    ids=str,
)
def test_second_derivatives_hold_no_delta(V, at, force, stiffness):
    system = python(mg.Lagrangian(x.diff(t) ** 2 / 2 - V, [x]))
    assert system.rhs(0, [at, 0])[1] == approx(force)
    assert system.jac(0, [at, 0])[1, 0] == approx(-stiffness)


@pytest.mark.parametrize(
    ("expression", "named"),
    [(sp.Function("f")(2 * s), "f"), (sp.Integral(s, (s, 0, 1)), "Integral"), (sp.I * s, "I")],
    ids=str,
)
def test_what_cannot_be_evaluated_is_refused_by_name(expression, named):
    with pytest.raises(mg.ModelError, match=rf"\b{named}\b"):
        python(mg.ODE({s: expression}))


def test_a_model_too_deep_or_too_large_for_sympy_names_the_compiled_backend():
    deep, shared = s, s
    for _ in range(500):
        deep = sp.Add(sp.sin(deep, evaluate=False), 1, evaluate=False)
    for _ in range(60):
        shared = sp.atan2(shared, shared, evaluate=False)
    for expression in (deep, shared):
        with pytest.raises(mg.ModelError, match='backend="c"'):
            python(mg.ODE({s: expression}))


def test_a_value_that_is_not_real_raises_and_names_the_state():
    system = python(mg.ODE({s: s ** sp.Rational(1, 3), r: sp.log(1 - t)}, initial={s: 1}))
    with pytest.raises(mg.SimulationError, match="rate of 's'"):
        system.rhs(0, [-8, 0])
    for method in ("RK45", "LSODA"):
        with pytest.raises(mg.SimulationError, match="'r'") as caught:
            system.simulate(2, method=method)
        assert caught.value.result.t[-1] == approx(1)


def test_a_blow_up_raises_with_the_run_so_far():
    with pytest.raises(mg.SimulationError, match="'s'") as caught:
        python(mg.ODE({s: s**2}, initial={s: 1})).simulate(2, dt=0.25)
    assert caught.value.result["s"][:4] == approx([1, 4 / 3, 2, 4])


def test_a_missing_mass_is_named():
    sphere = theta.diff(t) ** 2 + sp.sin(theta) ** 2 * z.diff(t) ** 2
    with pytest.raises(mg.SimulationError, match="motion of 'z' has"):
        python(mg.Lagrangian(sphere, [theta, z])).rhs(0, [math.pi, 0, 1, 1])
    with pytest.raises(mg.ModelError, match="'y' has no mass"):
        python(mg.Lagrangian(x.diff(t) ** 2 - y, [x, y]))


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        (sp.Piecewise((10, (t > 5) & (t < 5.1)), (0, True)), 1),
        (sp.Heaviside(t - 5) - sp.Heaviside(t - 5.001), 1e-3),
        (sp.exp(-(((t - 5) / 1e-3) ** 2)), 1e-3 * math.sqrt(math.pi)),
        (mg.Table([0, 5, 5.01, 5.02], [0, 0, 1, 0])(t), 0.01),
        (sp.floor(t), 45),
    ],
    ids=["piecewise", "heaviside", "gaussian", "table", "floor"],
)
def test_a_short_pulse_is_not_stepped_over(rate, area):
    run = python(mg.ODE({s: rate})).simulate(10, rtol=1e-12, atol=1e-12)
    assert run["s"][-1] == approx(area, abs=1e-8)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-10])
@pytest.mark.parametrize(("start", "stuck"), [(1.05, 5 * math.pi), (0.05, 0)])
def test_dry_friction_that_sticks_ends_the_run_and_does_not_chatter(start, stuck, tolerance):
    system = python(mg.ODE({s: r, r: -s - 0.1 * sp.sign(r)}))
    with pytest.raises(mg.SimulationError, match='backend="c"') as caught:
        system.simulate(20, initial={s: start}, rtol=tolerance, atol=tolerance)
    assert caught.value.result.t[-1] == approx(stuck, abs=0.05)


def test_radau_solves_robertsons_kinetics():
    a, b, c = sp.symbols("a b c")
    rates = {a: -0.04 * a + 1e4 * b * c, b: 0.04 * a - 1e4 * b * c - 3e7 * b**2, c: 3e7 * b**2}
    run = python(mg.ODE(rates, initial={a: 1})).simulate(
        1e11, method="Radau", rtol=1e-8, atol=1e-18
    )
    expected = [2.083340149701255e-8, 8.333360770334713e-14, 0.9999999791665050]
    assert run.y[:, -1] == approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("method", ["GE", "LU", "ADJ"])
def test_an_inverted_transform_holds_at_right_angles(method):
    angle, slide = sp.symbols("angle slide")
    c, s = sp.cos(angle), sp.sin(angle)
    turn = sp.Matrix([[c, -s, slide], [s, c, 2], [0, 0, 1]])
    back = turn.inv(method) * (turn * sp.Matrix([3, 0, 1]))
    system = mg.build(mg.ODE({angle: back[0], slide: back[1]}), backend="python")
    for quarters in range(4):
        assert system.rhs(0, [quarters * np.pi / 2, 1]) == approx([3, 0], abs=1e-13)
