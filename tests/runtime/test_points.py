"""Many states in one call of a kernel."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t = mg.t
x, a = mg.coordinates("x a")
g = sp.Symbol("g")
pytestmark = pytest.mark.sanitize
both = pytest.mark.parametrize("backend", ["c", "python"])


@cache
def pendulum(backend="c", walled=True):
    """x'' = sin t - x, and (1 + x^2) a'' = -g sin a - 2 x x' a', less the pull of a' on x."""
    L = (x.diff(t) ** 2 + (1 + x**2) * a.diff(t) ** 2 - x**2) / 2 + g * sp.cos(a)
    model = mg.Lagrangian(
        L,
        [x, a],
        forces={x: sp.sin(t)},
        contacts=[mg.Contact(9 + x), mg.Contact(9 - x * a)] * walled,
        outputs={"reach": x + sp.sin(a), "root": sp.sqrt(5 + x)},
        params={g: 10},
    )
    return mg.build(model, backend=backend)


def points(count):
    random = np.random.default_rng(0)
    return random.uniform(0, 9, count), random.uniform(-2, 2, (4, count))


def rates(time, y, g):
    x, a, u, w = y
    return np.array(
        [u, w, np.sin(time) - x + x * w**2, -(g * np.sin(a) + 2 * x * u * w) / (1 + x**2)]
    )


@pytest.mark.parametrize(
    "backend, walled, count",
    [("c", True, 7), ("python", True, 7), ("c", False, 203), ("c", True, 1), ("c", True, 0)],
)
def test_rates_and_jacobians_put_the_points_last(backend, walled, count):
    """203 points of a model with no contacts go through the lanes, and do not fill the last."""
    system, (times, y) = pendulum(backend, walled), points(count)
    assert system.rhs(times, y, {"g": 3}) == approx(rates(times, y, 3))
    assert system.rhs(0.5, y) == approx(rates(0.5, y, 10))
    slopes = [rates(times, y + 1e-30j * unit[:, None], 3).imag / 1e-30 for unit in np.eye(4)]
    assert system.jac(times, y, {g: 3}) == approx(np.stack(slopes, axis=1))


@both
def test_gaps_outputs_and_forces_put_the_points_last(backend):
    system, (times, y) = pendulum(backend), points(4)  # as many as the states
    assert system.gaps(times, y) == approx(np.array([9 + y[0], 9 - y[0] * y[1]]))
    assert system.output("reach", 0, y) == approx(y[0] + np.sin(y[1]))
    assert system.output(["root", "reach"], 0, y.tolist())[0] == approx(np.sqrt(5 + y[0]))
    free, masses = rates(times, y, 10)[2:], np.array([1 + 0 * y[0], 1 + y[0] ** 2])
    assert system.inverse_dynamics(times, y, free + 1) == approx(masses)
    assert system.inverse_dynamics(times, y, [0, 0]) == approx(-masses * free)


@both
def test_a_sympy_column_is_one_state(backend):
    assert pendulum(backend).jac(0, sp.Matrix([1, 2, 3, 4])).shape == (4, 4)


@both
def test_bad_points_are_named(backend):
    system, (times, y) = pendulum(backend), points(3)
    with pytest.raises(mg.ModelError, match="y has 3 columns"):
        system.jac(times[:2], y)
    with pytest.raises(mg.ModelError, match=r"needs \(2, 3\)"):
        system.inverse_dynamics(0, y, np.zeros((3, 2)))
    with pytest.raises(mg.ModelError, match=r"shape \(3, 4\)"):
        system.gaps(0, y.T)
    y[0, 1] = -6
    with pytest.raises(mg.SimulationError, match=f"'root' is not a finite.*{times[1]:.6f}"[:-1]):
        system.output("root", times, y)


def test_a_point_with_no_value_fails_in_the_lanes_as_it_does_alone():
    times, y = points(300)
    y[2, 150] = np.nan
    with pytest.raises(mg.SimulationError, match="not a finite real number"):
        pendulum("c", False).rhs(times, y)


def test_a_point_on_a_switch_has_the_mean_of_its_sides():
    u = sp.Symbol("u")
    system = mg.build(mg.ODE({u: sp.Max(u, 3 * u)}))
    assert system.jac(0, [[-1.0, 0.0, 1.0]])[0, 0] == approx([1, 2, 3])
