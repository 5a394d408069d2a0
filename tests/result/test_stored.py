"""Results that a release saved or pickled open whole, for ever. Their files are never rewritten."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import modelgen as mg
from modelgen.result import EVENT_KINDS
from modelgen.runtime.enums import EventKind

STORED = Path(__file__).parents[1] / "data" / "results"
UNITS = {"0.2": {}, "0.3": {"x": "m", "t": "s", "x_dot": "m/s", "x_ddot": "m/s**2"}}


def opened(path):
    return mg.Result.load(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())


def with_copies(run, folder):
    """It can be drawn, and stored again in both ways."""
    assert run.description == ""
    run.plot()
    run.animate(folder / "run.html")
    run.save(folder / "again.npz")
    return run, pickle.loads(pickle.dumps(run)), mg.Result.load(folder / "again.npz")


@pytest.mark.parametrize("name", ["run.npz", "run.pickle", "reference_run.pickle"])
def test_a_bouncing_ball_of_0_1(name, tmp_path):
    run = opened(STORED / "0.1" / name)
    t = np.arange(10) / 4
    height = np.select([t < 1, t < 2], [1 - t**2, (t - 1) * (2 - t)], (t - 2) * (2.5 - t))
    assert run.sol(t)[0] == approx(height, abs=1e-9)
    for copy in with_copies(run, tmp_path):
        assert isinstance(copy, mg.Result) and copy.params == {"g": 2, "e": 0.5}
        assert copy["twice"] == approx(2 * height, abs=1e-9)
        assert list(copy.keys())[:6] == ["t", "y", "y_dot", "y_ddot", "twice", "energy"]
        assert copy.events.t == approx([1, 2]) and copy.events.impulse == approx([3, 1.5])
        assert list(copy.events.name) == ["floor"] * 2
        assert copy.events.to_pandas()["y_dot_after"].tolist() == approx([1, 0.5])
        assert copy.contact_forces.shape == copy.friction_forces.shape == (1, 10)
    if not name.startswith("reference"):
        assert run.sensitivity("y", "e")[6] == approx(1)  # y = 2 e s - s², with s = 1/2


def check_block(run, t, x, y):
    """What the runs of data/results/write.py have in common."""
    assert isinstance(run, mg.Result) and run.model == "block" and run.success
    assert run.states == ("x", "y", "z", "x_dot", "y_dot", "z_dot") and run.coordinates == 3
    assert run.t == approx(t) and run.y[:3] == approx(np.array([x, y, t**2]), abs=1e-9)
    assert run["z_ddot"] == approx(2) and run["drive"] == approx(2)
    assert run["gain"] == approx(np.where(t < 1.5, 1, 3))
    assert run["scaled"] == approx(run["gain"] * t**2)
    assert run["energy"] == approx((run.y[3:] ** 2).sum(axis=0) / 2 + 2 * y)
    assert [shape["kind"] for shape in run.scene] == ["particle", "ground"]
    assert run.scene_values == approx(np.array([x, y]), abs=1e-9)
    assert run.contacts == ("floor",) and run.stats["events"] == len(run.events)
    assert run.events.to_pandas()["y_dot_before"][0] == approx(-2)


@pytest.mark.parametrize("name", ["run.npz", "run.pickle"])
@pytest.mark.parametrize("release", UNITS)
def test_a_sliding_block(release, name, tmp_path):
    """It lands at t = 1, where friction takes 2 mu of its speed, and slides until t = 4."""
    t = 0.25 + np.arange(10) / 2
    slid = np.clip(t - 1, 0, 3)
    x, y = 2 * np.minimum(t, 1) + 1.5 * slid - slid**2 / 4, np.maximum(1 - t**2, 0)
    for run in with_copies(opened(STORED / release / name), tmp_path):
        check_block(run, t, x, y)
        assert run.params == {"e": 0, "mu": 0.25, "gain": 1} and run.units == UNITS[release]
        assert run.sol(t) == approx(run.y, abs=1e-9)
        assert run.sensitivity("x", "mu") == approx(-2 * slid - slid**2, abs=1e-8)
        assert run.contact_forces[0] == approx(2 * (t > 1))
        assert run.friction_forces[0] == approx(-0.5 * ((t > 1) & (t < 4)))
        assert list(run.events.kind) == ["impact", "rest", "event", "stick"]
        assert list(run.events.name) == ["floor", "floor", "shift", "floor"]
        assert run.events.t == approx([1, 1, 1.5, 4])
        assert run.events.impulse == approx([2, 0, 0, 0])
        assert run.events.friction_impulse == approx([-0.5, 0, 0, 0])


@pytest.mark.parametrize("release", UNITS)
def test_a_bouncing_block_from_the_python_backend(release, tmp_path):
    stored = opened(STORED / release / "reference_run.pickle")
    t = 0.25 + np.arange(4) / 2
    assert stored.sol(t) == approx(stored.y, abs=1e-9)
    for run in with_copies(stored, tmp_path):
        check_block(run, t, 2 * t, np.where(t < 1, 1 - t**2, (t - 1) * (2 - t)))
        assert run.params == {"e": 0.5, "mu": 0, "gain": 1}
        assert list(run.events.name) == ["floor", "shift"]
        assert run.events.t == approx([1, 1.5]) and run.events.impulse == approx([3, 0])


def test_the_saved_codes_of_events_are_the_engines():
    assert EVENT_KINDS[:6] == ("impact", "event", "rest", "liftoff", "stick", "slip")
    assert EVENT_KINDS == tuple(kind.name.lower() for kind in EventKind)
