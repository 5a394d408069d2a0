"""`modelgen fit` recovers the values behind a ball's exact heights."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx


@pytest.fixture(autouse=True)
def heights(modelgen):
    """A drop from 1.21 with g = 2 and e = 0.8, which lands at t = 1.1."""
    times = np.linspace(0, 2, 17)
    heights = np.where(times < 1.1, 1.21 - times**2, (times - 1.1) * (1.76 - (times - 1.1)))
    rows = (f"{t};{y};ok\n".replace(".", ",") for t, y in zip(times, heights, strict=True))
    Path("data.csv").write_text("t;y;note\n" + "".join(rows))


@pytest.mark.filterwarnings("default")
def test_json_has_values_and_errors_and_an_unknown_column_warns(modelgen):
    ended = modelgen("fit ball.py data.csv --free g,e,y --set g=1.8 --set e=0.9 --json")
    fit = json.loads(ended.out)
    assert fit["values"] == approx({"g": 2, "e": 0.8, "y": 1.21})
    assert max(fit["stderr"].values()) < 1e-6
    assert "warning" in ended.err and "note" in ended.err


def test_bound_holds_a_value_back(modelgen):
    out = modelgen("fit ball.py data.csv --free e --set y=1.21 --set e=0.6 --bound e=:0.7").out
    name, value, _ = out.splitlines()[1].split()
    assert (name, float(value)) == ("e", approx(0.7))


def test_fitted_values_have_their_units(modelgen):
    model = Path("ball.py").read_text().replace("q=[y],", 'q=[y], units={y: "m"},')
    Path("ball.py").write_text(model)
    command = "fit ball.py data.csv --free y,e --set y=1.2 --set e=0.8"
    assert [row.split()[3:] for row in modelgen(command).out.splitlines()[1:3]] == [["m"], []]
    assert json.loads(modelgen(f"{command} --json").out)["units"] == {"y": "m"}
