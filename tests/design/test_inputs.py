"""Held inputs, named tables, and fits to several experiments."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal

import modelgen as mg
from modelgen.cli import main

t, x = mg.t, mg.coordinates("x")
u, m, k, wall = sp.symbols("u m k wall")
PUSH = {u: ([0.5, 1, 2], [2, -1, 0])}


@cache
def mass():
    L = m * x.diff(t) ** 2 / 2 - k * x**2 / 2
    return mg.build(mg.Lagrangian(L, [x], forces={x: u}, params={m: 1, k: 0, u: 0}))


def speed(times):
    return np.interp(times, [0.5, 1, 2], [0, 1, 0])


@pytest.mark.parametrize("method", [None, "implicit", "DOP853", "LSODA", "moreau"])
def test_a_parameter_holds_each_value_from_its_time(method):
    step = {"step": 0.03} if method == "moreau" else {}
    run = mass().simulate(3, dt=0.25, inputs=PUSH, method=method, **step)
    assert_allclose(run["x_dot"], speed(run.t), atol=1e-8)
    assert_array_equal(run[u], [0, 0, 2, 2, -1, -1, -1, -1, 0, 0, 0, 0, 0])
    assert_allclose(run["x_ddot"], run["u"], atol=1e-9)
    assert not len(run.events)


def test_a_run_starts_with_the_value_that_is_due():
    run = mass().simulate((1.5, 2), inputs=PUSH)
    assert run["x_dot"][-1] == pytest.approx(-0.5)


def test_simulations_ensembles_and_sensitivities_take_them():
    sim = mass().start(inputs=PUSH)
    sim.advance(1.5)
    assert (sim["x_dot"], sim["u"]) == pytest.approx((0.5, -1))
    runs = mass().ensemble(3, dt=0.25, params={m: np.arange(1.0, 41)}, inputs=PUSH)
    assert_allclose(runs["x_dot"], speed(runs.t) / np.arange(1, 41)[:, None], atol=1e-12)
    assert_array_equal(runs["u"][3], runs.run(3)["u"])
    run = mass().simulate(3, inputs=PUSH, sensitivities=[m])
    assert_allclose(run.sensitivity("x_dot", m), -speed(run.t), atol=1e-10)


def test_many_values_are_all_taken():
    values = np.random.default_rng(0).normal(size=100_000)
    run = mass().simulate(100, t_eval=[100], inputs={u: (np.arange(100_000) / 1000, values)})
    assert run["x_dot"][-1] == pytest.approx(values.sum() / 1000)


def test_a_rest_does_not_end_a_run_before_its_last_input():
    L = x.diff(t) ** 2 / 2 + u * x
    floor = mg.Contact(x - wall, restitution=0)
    system = mg.build(mg.Lagrangian(L, [x], contacts=[floor], params={u: -2, wall: 0}))
    run = system.simulate(50, until="rest", inputs={wall: ([10], [-1])})
    assert (run.t[-1], run["x"][-1]) == pytest.approx((11, -1))


def test_a_named_table_takes_other_rows():
    road, fixed = mg.Table([0, 1], [1, 1], name="road"), mg.Table([0, 4], [0, 4])
    system = mg.build(mg.ODE({x: k * road(t) + fixed(t)}, params={k: 1}))
    rows = {"road": ([0, 1, 2], [0, -2, 0])}
    run = system.simulate(2, inputs=rows, sensitivities=[k])
    assert (run["x"][-1], run.sensitivity(x, k)[-1]) == pytest.approx((0, -2), abs=1e-9)
    assert system.simulate(2)["x"][-1] == pytest.approx(4)
    assert_allclose(
        system.ensemble(2, params={k: [1, 2]}, inputs=rows).y_final, [[0], [-2]], atol=1e-9
    )


def test_the_command_reads_them_from_a_file(tmp_path, capsys):
    model = "import modelgen as mg, sympy\nx, u = sympy.symbols('x u')\n"
    (tmp_path / "m.py").write_text(f"{model}model = mg.ODE({{x: u}}, params={{u: 0}})")
    (tmp_path / "u.csv").write_text("t,u\n0,1\n1,\n2,-3\n")
    files = [str(tmp_path / name) for name in ("m.py", "u.csv", "run.npz")]
    assert main(["run", files[0], "--t-end", "3", "--inputs", files[1], "-o", files[2]]) == 0
    assert mg.Result.load(files[2])["x"][-1] == pytest.approx(-1)
    for rows, cause in ("0,1\n,2\n3,1", "u = 2, but no time"), ("0,\n1,", "is empty"):
        (tmp_path / "u.csv").write_text(f"t,u\n{rows}\n")
        assert main(["run", files[0], "--t-end", "3", "--inputs", files[1]]) != 0
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"inputs": {"v": ([0], [1])}}, "parameter or named table"),
        ({"inputs": {u: [1, 2, 3]}}, "must be a pair"),
        ({"inputs": {u: ([0, 1], [1])}}, "one value for each time"),
        ({"inputs": {u: ([1, 0], [1, 2])}}, "must increase"),
        ({"inputs": PUSH, "t_span": (3, 0)}, "only forwards"),
        ({"inputs": PUSH, "sensitivities": [u]}, "is an input"),
    ],
)
def test_bad_inputs_name_their_remedy(given, message):
    with pytest.raises(mg.ModelError, match=message):
        mass().simulate(**({"t_span": 3} | given))


def test_two_experiments_tell_what_one_cannot():
    times = np.linspace(0, 3, 40)
    free = {"t": times, "x": np.cos(2 * times), "u": 0 * times}
    pushed = {"t": times + 5, "x": (1 - np.cos(2 * times)) / 8, "u": 0 * times + 1}
    fit = mass().fit([free, pushed], {m: 1.5, k: 7}, initial=[{x: 1}, None], sigma=[0.1, 0.01])
    assert fit.success and fit.values == pytest.approx({"m": 2, "k": 8})
    assert [run.t[0] for run in fit.runs] == [0, 5] and fit.run is fit.runs[0]
    assert mass().fit(free, {m: 1.5, k: 7}, initial={x: 1}).stderr["m"] == np.inf
    with pytest.raises(mg.ModelError, match="1 entries for 2 experiments"):
        mass().fit([free, pushed], [m], t0=[0])
    with pytest.raises(mg.ModelError, match="as an input"):
        mass().fit(pushed, [u])
