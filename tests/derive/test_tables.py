"""Measured data in a model."""

import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import CubicSpline

import modelgen as mg
from modelgen.derive import derive
from modelgen.emit import emit
from tests.small_models import kinetic, lagrangian, ode, t, x

pytestmark = pytest.mark.sanitize


def noise(rows):
    return np.linspace(0, 10, rows), np.random.default_rng(0).normal(size=rows)


def test_a_hundred_thousand_rows_cost_one_guard_and_the_same_code_as_ten():
    small, large = (derive(mg.ODE({x: mg.Table(*noise(rows))(t)})) for rows in (10, 100_000))
    assert len(large.guards) == 1
    assert emit(large).units == emit(small).units


@pytest.mark.parametrize(("rows", "method"), [(100_000, "taylor"), (20, "RK45")])
def test_a_linear_table_integrates_to_the_trapezoidal_sum_and_its_ends_hold(rows, method):
    times, values = noise(rows)
    run = ode({x: mg.Table(times, values)(t)}).simulate((-1, 12), method=method)
    area = np.diff(times) @ (values[1:] + values[:-1]) / 2
    assert run["x"][-1] == approx(values[0] + area + 2 * values[-1], abs=1e-9)


def test_a_cubic_table_is_scipys_spline():
    times, values = noise(30)
    run = ode({x: mg.Table(times, values, kind="cubic")(t)}).simulate(10)
    assert run["x"] == approx(CubicSpline(times, values).antiderivative()(run.t), abs=1e-9)


def test_a_bead_in_a_measured_potential_keeps_its_energy():
    places = np.linspace(-2, 2, 41)
    for kind in ("linear", "cubic"):
        system = lagrangian(kinetic(x) - mg.Table(places, places**2, kind=kind)(x), [x])
        run = system.simulate(20, initial={x: 1.5})
        assert run["energy"] == approx(2.25, abs=1e-8) and run["x"].min() < -1.49
