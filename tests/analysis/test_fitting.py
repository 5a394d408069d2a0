"""Fits to noisy heights of a bouncing ball."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import modelgen as mg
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
