"""Poincaré sections of runs and of ensembles, and ensembles of any shape."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.analysis.chaos import lorenz
from tests.small_models import ball, ode, oscillator, x, y


def test_a_section_is_the_state_just_after_each_impact():
    """The ball lands at t = 1, 2 and 2.5, and comes to rest by 3."""
    run = ball().simulate(2.6, params={"e": 0.5})
    section = run.section("floor")
    assert isinstance(section, mg.Section) and section.t == approx([1, 2, 2.5])
    assert section.y == approx(np.array([[0, 0, 0], [1, 0.5, 0.25]]))
    assert section["energy"] == approx(section["y_dot"] ** 2 / 2) and section["e"] == approx(
        [0.5] * 3
    )
    assert run.section("floor", after=1.5).t == approx([2, 2.5]) and not len(run.section("top"))
    assert list(section.to_pandas()) == ["t", "y", "y_dot"]


def test_a_contacts_rest_is_no_point():
    assert ball().simulate(2, params={"e": 0}).section("floor").t == approx([1])


def test_henon_and_heiless_section_keeps_its_energy():
    p, q = mg.coordinates("p q")
    H = (p**2 + q**2 + x**2 + y**2) / 2 + x**2 * y - y**3 / 3
    model = mg.Hamiltonian(H, [x, y], [p, q], initial={p: 0.5}, events=[mg.Event(x, name="cut")])
    section = mg.build(model).simulate(3000).section("cut")
    assert len(section) > 500 and abs(section["x"]).max() < 1e-9
    assert section["energy"] == approx(1 / 8, abs=1e-8)


def test_a_reset_parameter_has_its_new_value_even_late_in_time_and_at_a_stop():
    count = sp.Symbol("count")
    wrap = mg.Event(x - 1, reset={x: 0, count: count + 1}, terminal=40, name="wrap")
    system, span = ode({x: sp.sqrt(2)}, params={count: 0}, events=[wrap]), (1e6, 2e6)
    assert list(system.simulate(span).section("wrap")["count"]) == list(range(1, 41))
    runs = system.ensemble(span, params={count: [0, 100]}, section="wrap")
    assert list(runs.section("wrap")["count"]) == [*range(1, 41), *range(101, 141)]


def test_what_a_pickled_section_cannot_find_it_says():
    section = pickle.loads(pickle.dumps(ball().simulate(2).section("floor")))
    assert section["y_dot"] == approx([2])
    with pytest.raises(mg.ModelError, match="simulate again"):
        section["energy"]
    with pytest.raises(mg.ModelError, match="Did you mean 'floor'"):
        ball().simulate(2).section("flor")


@pytest.mark.parametrize("spread", [{"workers": 1}, {"workers": 3}, {"executor": True}])
def test_an_ensembles_section_is_those_of_its_runs(spread):
    rho = np.linspace(20, 30, 6).reshape(2, 3)
    with ThreadPoolExecutor(2) as pool:
        spread = {"executor": pool} if "executor" in spread else spread
        runs = lorenz().ensemble(8, params={"rho": rho}, section="top", **spread)
    section = runs.section("top", after=3)
    singles = [runs.run(i).section("top", after=3) for i in range(6)]
    assert list(section.run) == [i for i, each in enumerate(singles) for _ in each.t]
    assert (section.y == np.hstack([each.y for each in singles])).all()
    assert (section["rho"] == rho.flat[section.run]).all()
    assert section["square"] == approx(section["x"] ** 2)
    assert list(section.to_pandas("z")) == ["run", "rho", "t", "z"]


def test_a_section_that_was_not_kept_says_how_to_keep_it():
    with pytest.raises(mg.ModelError, match="section='top'"):
        lorenz().ensemble(1).section("top")


def test_a_plot_has_a_dot_for_each_point_with_angles_wrapped(tmp_path):
    section = lorenz().simulate(20).section("top")
    [line] = section.plot("z", x="x", wrap="z", path=tmp_path / "dots.png").axes[0].lines
    across, up = line.get_data()
    assert line.get_linestyle() == "None" and (across == section["x"]).all()
    assert np.exp(1j * up) == approx(np.exp(1j * section["z"])) and abs(up).max() <= np.pi


def test_arrays_broadcast_and_results_keep_their_shape():
    start, k, times = np.arange(1, 4)[:, None], np.array([1, 4]), np.array([0.5, 1])
    runs = oscillator().ensemble(1, initial={"x": start}, params={"k": k}, t_eval=times)
    exact = start[..., None] * np.cos(np.sqrt(k)[:, None] * times)
    assert runs.shape == (3, 2) and len(runs) == 6 and runs.y.shape == (3, 2, 2, 2)
    assert runs["x"] == approx(exact) and runs.y_final[..., 0] == approx(exact[..., 1])
    assert runs["x_ddot"] == approx(-k[:, None] * exact) and runs.run(3)["x"] == approx(exact[1, 1])
    for each in (runs.t_final, runs.success, runs.event_count, runs.stopped_by, runs.message):
        assert each.shape == (3, 2)
    assert oscillator().ensemble(1).t_final.shape == (1,)


def test_stops_and_failures_keep_their_places_in_a_grid():
    runs = ball().ensemble(5, initial={"y": [[1], [-1]]}, params={"e": [0, 1]}, until="rest")
    assert runs.stopped_by.tolist() == [["rest", None], [None, None]]
    assert runs.success.tolist() == [[True, True], [False, False]] and "floor" in runs.message[1, 0]


def test_a_run_of_an_endless_ensemble_is_sampled_up_to_its_stop():
    runs = ball().ensemble(np.inf, params={"e": [0, 0.5]}, until="rest")
    assert runs.run(1).t == approx(np.linspace(0, 3, len(runs.run(1).t)), abs=1e-2)


def test_a_held_input_has_its_value_at_each_point():
    u = sp.Symbol("u")
    wrap = mg.Event(x - 1, reset={x: 0}, name="wrap")
    system, inputs = ode({x: u}, params={u: 5}, events=[wrap]), {"u": ([0, 1.5], [1, 2])}
    runs = system.ensemble(2.5, initial={x: [0, 0.25]}, inputs=inputs, section="wrap")
    assert list(runs.section("wrap")["u"]) == [1, 2, 2, 1, 2, 2]
