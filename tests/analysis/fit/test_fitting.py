"""Fits to noisy heights of a bouncing ball."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import modelgen as mg
from tests.analysis.chaos import lorenz, thrown_brick
from tests.small_models import ball, oscillator

TIMES = np.linspace(0, 3, 150)
TRUTH = {"g": 9.81, "e": 0.8}


def heights(seed, noise=0.01):
    """Each flight is a parabola between its bounces."""
    g, e = TRUTH.values()
    bounces = np.sqrt(2 / g) * np.append(-1, 1 + 2 * np.cumsum([0, *e ** np.arange(1, 40)]))
    last = np.searchsorted(bounces, TIMES) - 1
    exact = g / 2 * (TIMES - bounces[last]) * (bounces[last + 1] - TIMES)
    return exact + noise * np.random.default_rng(seed).normal(size=len(TIMES))


@pytest.mark.parametrize("start", [{"g": 8, "e": 0.7}, {"g": 15, "e": 0.4}, {"g": 2, "e": 1}])
def test_gravity_and_restitution_are_recovered_from_far_off(start):
    fit = ball().fit({"t": TIMES, "y": heights(0, noise=0)}, ["g", "e"], params=start)
    assert fit.success and fit.values == approx(TRUTH)
    assert fit.run["y"] == approx(heights(0, noise=0), abs=1e-7)


@pytest.mark.slow
def test_standard_errors_are_the_scatter_of_repeated_fits():
    fits = [ball().fit({"t": TIMES, "y": heights(s)}, ["g", "e"], params=TRUTH) for s in range(40)]
    scores = np.array([[(f.values[n] - TRUTH[n]) / f.stderr[n] for n in TRUTH] for f in fits])
    assert np.sqrt((scores**2).mean(axis=0)) == approx(1, abs=0.3)


def test_a_linear_fit_has_the_textbook_covariance():
    data = pd.DataFrame({"t": TIMES, "x": np.cos(TIMES), "note": "a"}).sample(
        frac=1, random_state=0
    )
    data.loc[7, "x"] = np.nan
    with pytest.warns(mg.ModelgenWarning, match="'note'"):
        fit = oscillator().fit(data, ["x", "x_dot"], sigma=0.1, initial={"x": 3})
    design = np.delete(np.column_stack([np.cos(TIMES), np.sin(TIMES)]), 7, axis=0)
    assert fit.values == approx({"x": 1, "x_dot": 0}, abs=1e-8) and len(fit.residuals) == 149
    assert fit.covariance == approx(0.01 * np.linalg.inv(design.T @ design))


def test_a_value_that_the_data_cannot_see_has_an_infinite_error():
    data = {"t": TIMES[5:20], "y": heights(1)[5:20]}
    fit = ball().fit(data, ["g", "e"], params=TRUTH, t0=0, bounds={"g": (0, None)})
    assert fit.stderr["e"] == np.inf and fit.stderr["g"] < 0.2


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ({"y": [1, 2]}, "no column 't'"),
        ({"t": [0, 1], "h": [1, 2]}, "No column"),
        ({"t": [0, 1], "y": [1]}, "shape"),
    ],
)
def test_bad_data_is_named(data, named):
    with pytest.raises(mg.ModelError, match=named):
        ball().fit(data, ["g"])


def test_the_friction_of_a_brick_that_rattles_is_found_by_differences():
    times = np.linspace(0, 15, 150)
    noise = np.random.default_rng(0).normal(0, 0.01, 150)
    measured = thrown_brick().simulate(15, t_eval=times)["x"] + noise
    fit = thrown_brick().fit({"t": times, "x": measured}, ["mu"], params={"mu": 0.13})
    assert fit.success and fit.values["mu"] == approx(0.1, abs=1e-4)


@pytest.mark.parametrize("k", [5e-12, 4e10])
def test_a_value_of_any_size_is_found_beside_its_bound(k):
    times = np.linspace(0, 120 / np.sqrt(k), 400)
    data, atol = {"t": times, "x": np.cos(np.sqrt(k) * times)}, [1e-10, 1e-10 * np.sqrt(k)]
    fit = oscillator().fit(data, {"k": 1.01 * k}, bounds={"k": (0, None)}, atol=atol)
    assert fit.success and fit.values["k"] / k == approx(1, rel=1e-8)


@pytest.mark.parametrize(("guess", "force"), [(0, 3e-13), (1e-30, 2), (0, 1e15)])
def test_a_guess_near_zero_sets_no_scale(guess, force):
    data, bounds = {"t": TIMES, "x": force * (1 - np.cos(TIMES))}, {"force": (0, None)}
    fit = oscillator().fit(
        data, {"force": guess}, initial=[0, 0], bounds=bounds, atol=1e-10 * force
    )
    assert fit.success and fit.values["force"] / force == approx(1)


def test_a_value_held_back_by_its_bound_is_a_success():
    fit = oscillator().fit({"t": TIMES, "x": np.cos(TIMES)}, {"k": 2}, bounds={"k": (1.2, 3)})
    assert fit.success and fit.values["k"] == approx(1.2)


def test_a_fit_that_cannot_move_is_no_success():
    fit = ball().fit({"t": TIMES[:20], "y": heights(0)[:20]}, ["e"])
    assert not fit.success and "cannot move" in fit.message


def test_a_fit_far_into_chaos_is_no_success():
    times = np.linspace(50, 51, 6)
    fit = lorenz().fit(
        {"t": times, "x": np.zeros(6)},
        ["rho"],
        t0=0,
        rtol=1e-6,
        atol=1e-6,
        bounds={"rho": (27, 29)},
    )
    assert not fit.success and "smoothly" in fit.message
