import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_array_equal

import modelgen as mg
from tests.handmade import assert_same_run, ball_run
from tests.small_models import ball


def test_names_and_sympy_objects_find_the_same_quantities():
    run, y = ball_run(), mg.coordinates("y")
    assert_array_equal([run[y], run[y.diff(mg.t)]], run.y)
    assert_array_equal(run[y.diff(mg.t, 2)], -2)
    assert_array_equal(run[sp.Symbol("third")], run["y"] / 3)
    assert_array_equal(run["guide"], run.constraint_forces[0])
    assert run["energy"] == pytest.approx(2)
    own = "t", "y", "y_dot", "y_ddot", "third", "guide", "energy"
    assert run.keys() == (*own, "floor", "floor_friction")


@pytest.mark.parametrize("caught", [mg.ModelError, KeyError])
def test_an_unknown_name_lists_the_choices(caught):
    with pytest.raises(caught) as error:
        ball_run()["ydot"]
    assert str(error.value).startswith("The run has no quantity 'ydot'. Did you mean 'y_dot'?")
    assert "'third', 'guide', 'energy'" in str(error.value)


def test_a_parameter_or_a_matrix_is_sent_to_the_right_place():
    with pytest.raises(mg.ModelError, match=r"run.params\['g'\]"):
        ball_run()["g"]
    with pytest.raises(mg.ModelError, match="outputs"):
        ball_run()[sp.Matrix([1, mg.t])]


def test_in_is_true_only_for_what_can_be_looked_up():
    run = ball_run(energy=None)
    assert "y_ddot" in run and mg.coordinates("y") in run
    assert not any(name in run for name in ("energy", "g", "wall", None, 0))


def test_repr_is_one_short_line():
    assert repr(ball_run()) == "<Result 'ball': 41 samples from t = 0 to 4, 2 events>"
    assert repr(ball_run(samples=0, success=False)).endswith("0 samples, 2 events, failed>")
    assert repr(ball_run().events) == "<EventLog: 2 impact>"


def test_sensitivity_is_by_state_then_name():
    run = ball_run()
    assert_array_equal(run.sensitivity("y_dot", sp.Symbol("g")), -run.t)
    with pytest.raises(mg.ModelError, match="'e'.*It has: 'g'"):
        run.sensitivity("y", "e")
    with pytest.raises(mg.ModelError, match=r"sensitivities=\['e'\]"):
        ball_run(sensitivities={}).sensitivity("y", "e")


def test_an_error_pickles_with_its_run():
    run = ball_run()
    error = pickle.loads(pickle.dumps(mg.SimulationError("stuck", run)))
    assert str(error) == "stuck"
    assert_same_run(error.result, run)
    assert error.result.resample is None and run.resample is not None


def test_a_data_frame_has_a_row_for_each_sample():
    run = ball_run()
    assert list(run.to_pandas()) == ["t", "y", "y_dot", "third"]
    assert_array_equal(run.to_pandas().to_numpy().T, np.vstack([run.t, run.y, run["third"]]))
    assert list(run.to_pandas("energy", ["guide", "y"])) == ["t", "energy", "guide", "y"]


def test_without_pandas_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(mg.ModelError, match="pip install pandas"):
        ball_run().to_pandas()


def test_a_saved_run_loads_with_numpy_alone_and_plays_without_sympy(tmp_path):
    ball_run().save(tmp_path / "run.npz")
    script = (
        "import sys, modelgen as mg; run = mg.Result.load(sys.argv[1]);"
        "print(*{'sympy', 'scipy', 'matplotlib'} & set(sys.modules)); run.animate().to_html();"
        "print(*{'sympy', 'scipy'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "run.npz"])
    assert printed.strip() == b""


def test_the_log_is_a_table_with_a_row_for_each_event():
    table = ball_run().events.to_pandas()
    assert table.to_dict("list") == {
        "t": [1, 3],
        "name": ["floor"] * 2,
        "kind": ["impact"] * 2,
        "impulse": [4, 4],
        "friction_impulse": [0, 0],
        "y_before": [0, 0],
        "y_after": [0, 0],
        "y_dot_before": [-2, -2],
        "y_dot_after": [2, 2],
    }
    assert list(ball_run(0.5).events.to_pandas()) == list(table)


@pytest.mark.parametrize(("end", "rows"), [(0.5, 0), (4, 2), (30, 15), (40, 20), (2000, 21)])
def test_a_notebook_shows_the_ends_of_the_log_as_text(end, rows, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    log = ball_run(end).events
    log.sources = ("<b>",)
    shown = log._repr_html_()
    assert shown.count("<tr>") == 1 + rows and "<b>" not in shown
    assert shown.count(f"<td>{end - 1}</td><td>&lt;b&gt;</td>") == (rows > 0)


def test_a_field_set_before_the_others_are_read_is_kept():
    run = ball().simulate(2, dt=1)
    run.model = "mine"
    assert run["twice"] == pytest.approx([2, 0, 2], abs=1e-12) and run.model == "mine"
    assert_same_run(
        dataclasses.replace(ball().simulate(2, dt=1), model="mine", stats=run.stats), run
    )
