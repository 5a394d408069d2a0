"""Exported C builds without a warning and gives our own impacts."""

import subprocess

import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.api import export
from tests.small_models import MODELS, kinetic, t, x, y

AWKWARD = mg.Lagrangian(
    kinetic(x, y) - sp.Symbol('g"*/') * y,
    [x, y],
    forces={x: mg.Table([0, 3, 10], [0, 1, -1])(t) - sp.sign(x.diff(t)) / 10},
    constraints=[x - y],
    contacts=[-y - 1, mg.Contact(3 - y, name='%s "??/" θ\\')],
    events=[mg.Event(t - 2, reset={"x_dot": 4})],
    params={sp.Symbol('g"*/'): 1},
    name="a */ b",
)


@pytest.mark.parametrize(
    "model", [mg.load(MODELS / "jack_box.py"), AWKWARD], ids=["jack", "awkward"]
)
def test_the_example_prints_our_events(model, tmp_path):
    export(model, tmp_path)
    subprocess.run(["make", "-s", "-j2", "CFLAGS=-Wall -Wextra -Werror"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "example"], encoding="utf-8")
    times, kinds, names = zip(*(line.split(" ", 2) for line in printed.splitlines()), strict=True)
    events = mg.build(model).simulate(10).events
    assert list(map(float, times)) == approx(events.t, abs=1e-11) and len(times) > 2
    assert (kinds, names) == (tuple(events.kind), tuple(events.name))
