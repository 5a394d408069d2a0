"""Forces are quantities like any other."""

import pickle

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal

import modelgen as mg
from tests.forces.machines import (
    G,
    built_cam,
    cam,
    cam_force,
    k,
    level,
    omega,
    rope,
    t,
    theta,
    x,
    y,
)

DT = 0.002


def test_a_cam_gives_its_force_and_its_drivers_torque():
    run = built_cam().simulate(0.2, dt=DT)
    N = cam_force(50 * run.t)
    assert_allclose(run["cam"], N, rtol=1e-9)
    assert_allclose(run["theta_force"], 0.01 * N * np.sin(50 * run.t), atol=1e-9)
    assert_allclose(run["twice"], 2 * run["cam"] + run["theta_force"], rtol=1e-12)
    assert not run["cam_friction"].any()
    assert {"cam", "cam_friction", "theta_force"} <= set(run.keys())
    assert list(run.to_pandas("cam", mg.force("theta_force"))) == ["t", "cam", "theta_force"]


@pytest.mark.parametrize("method", [None, "implicit", "DOP853", "moreau"])
def test_a_follower_that_has_jumped_feels_no_force(method):
    step = {"step": 1e-5} if method == "moreau" else {}
    run = built_cam().simulate(0.03, params={omega: 120}, dt=1e-4, method=method, **step)
    flies = run.t > 0.02386
    assert not run["cam"][flies].any() and not run["twice"][flies].any()
    right = cam_force(120 * run.t[~flies], 120)
    assert_allclose(run["cam"][~flies][1:], right[1:], atol=0.1 if step else 1e-5)


def test_saved_runs_keep_them_and_the_csv_keeps_its_columns(tmp_path):
    run = built_cam().simulate(0.05)
    run.save(tmp_path / "run.npz")
    run.save(tmp_path / "run.csv")
    for copy in mg.Result.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(run)):
        for name in "cam", "theta_force":
            assert_array_equal(copy[name], run[name])
    header = (tmp_path / "run.csv").read_text(encoding="utf-8-sig").splitlines()[0]
    assert header == "t,y,theta,y_dot,theta_dot,twice"


def test_simulations_ensembles_and_sections_have_them():
    sim = built_cam().start()
    sim.advance(0.01)
    assert sim["cam"] == pytest.approx(cam_force(0.5))
    assert sim["theta_force"] == pytest.approx(0.01 * cam_force(0.5) * np.sin(0.5))
    runs = built_cam().ensemble(0.1, params={omega: [20, 50]}, dt=DT)
    speeds = np.array([[20], [50]])
    assert_allclose(runs["cam"], cam_force(speeds * runs.t, speeds), rtol=1e-8)
    system = mg.build(cam(events=[mg.Event(theta - 1, name="mark")]))
    assert_allclose(system.simulate(0.1).section("mark")["cam"], [cam_force(1)])
    assert_allclose(system.ensemble(0.1, section="mark").section("mark")["cam"], [cam_force(1)])


def test_sensitivities_and_fits_have_them():
    run = built_cam().simulate(0.1, dt=DT, sensitivities=[k])
    lift = 0.01 * (1 - np.cos(50 * run.t))
    assert_allclose(run.sensitivity("cam", k), lift, atol=1e-10)
    assert_allclose(run.sensitivity("theta_force", k), 0.01 * lift * np.sin(50 * run.t), atol=1e-10)
    clear = built_cam().simulate(0.001, initial={y: 1}, sensitivities=[k])
    assert not clear.sensitivity("cam", k).any()
    fit = built_cam().fit({"t": run.t, "cam": cam_force(50 * run.t, 50, 2400)}, [k])
    assert fit.values["k"] == pytest.approx(2400)


@pytest.mark.parametrize("directions", [1, 2])
@pytest.mark.parametrize("pull", [3.0, 8.0])
def test_friction_is_one_in_runs_outputs_and_linear_models(directions, pull):
    z, F, W = mg.coordinates("z"), *sp.symbols("F W")
    slip = [x.diff(t), z.diff(t)][:directions]
    system = mg.build(
        mg.Lagrangian(
            sum(q.diff(t) ** 2 for q in (x, y, z)) / 2 - W * y + F * x,
            [x, y, z],
            contacts=[mg.Contact(y, restitution=0, friction=0.5, slip=slip, name="floor")],
            params={F: pull, W: 10},
            outputs={"drag": mg.force("floor_friction")},
        )
    )
    sign, start = (-1, 1)[directions - 1], {"x_dot": float(pull > 5)}
    run = system.simulate(1, initial=start, sensitivities=[W])
    for found in (
        run["floor_friction"],
        run["drag"],
        system.ensemble(1, initial=start, dt=1)["floor_friction"],
    ):
        assert_allclose(found, sign * min(pull, 5))
    assert_allclose(run.sensitivity("floor_friction", W), sign * 0.5 * (pull > 5), atol=1e-9)
    linear = system.linearize(start, inputs=[F, W], outputs=["floor", "floor_friction"])
    assert_allclose(linear.D, [[0, 1], [0, sign / 2] if pull > 5 else [sign, 0]], atol=1e-9)


def test_a_name_that_the_model_has_keeps_its_meaning():
    torque = sp.Symbol("theta_force")
    model = mg.Lagrangian(
        y.diff(t) ** 2 / 2 - G * y + torque * theta,
        [y, theta],
        drivers={theta: t},
        contacts=[mg.Contact(y, restitution=0, name="y")],
        params={torque: 2},
        outputs={"N": mg.force("y"), "T": mg.force("theta_force")},
    )
    system = mg.build(model)
    run = system.simulate(1)
    assert_allclose(run["y"], 0, atol=1e-12)
    for found, right in (run["N"], G), (run[mg.force("y")], G), (run["T"], -2):
        assert_allclose(found, right)
    assert_allclose(run[torque + mg.force("theta_force")], 0, atol=1e-12)
    assert system.start()["theta_force"] == 2
    with pytest.raises(mg.ModelError, match="is a parameter"):
        run["theta_force"]


def test_one_contact_of_a_family_has_a_force_to_use():
    heights = mg.coordinates("h0:80")
    model = mg.Lagrangian(
        sum((i + 1) * (h.diff(t) ** 2 / 2 - h) for i, h in enumerate(heights)),
        heights,
        contacts=[mg.Contact(h, restitution=0, name=f"c{i}") for i, h in enumerate(heights)],
        forces={heights[40]: t},
        events=[mg.Event(mg.force("c40") - 39, name="light")],
        outputs={"N": mg.force("c7")},
    )
    run = mg.build(model).simulate(3)
    assert_allclose(run["N"], 8)
    assert_allclose(run["c70"], 71)
    assert_allclose(run.events.t, [2])


@pytest.mark.parametrize("backend", ["c", "python"])
def test_outputs_and_scenes_use_a_constraints_force(backend):
    T = mg.force("rope")
    scene = [mg.Arrow((x, y), (-T * x, -T * y))]
    system = mg.build(rope(outputs={"T": T, "square": T**2}, scene=scene), backend=backend)
    run = system.simulate(1)
    assert_allclose(run["T"], -3 * G * run["y"], atol=1e-6)
    assert any(
        np.allclose(abs(row), abs(run["x"] - run["T"] * run["x"])) for row in run.scene_values
    )
    state = np.array([0.6, -0.8, 0.8, 0.6])
    assert system.output("T", 0, state) == pytest.approx(1 + 0.8 * G)
    steps = 1e-6 * np.eye(4)
    sides = [[system.output("square", 0, state + s * dy) for dy in steps] for s in (1, -1)]
    assert_allclose(system.output_jac("square", 0, state), np.subtract(*sides) / 2e-6, rtol=1e-6)


@pytest.mark.parametrize(
    "where",
    [
        {"forces": {x: mg.force("rope")}},
        {"contacts": [mg.Contact(y + mg.force("rope"))]},
        {"contacts": [mg.Contact(y + 2, when=mg.force("rope") > 0)]},
        {"odes": {sp.Symbol("wear"): mg.force("rope")}},
        {"guess": {"x_dot": mg.force("rope")}},
        {"events": [mg.Event(x, impact=y * mg.force("rope"))]},
    ],
    ids=lambda where: next(iter(where)),
)
def test_a_force_in_the_laws_is_refused(where):
    with pytest.raises(mg.ModelError, match="Use it only in outputs"):
        rope(**where)


def test_other_misuses_name_their_remedy():
    with pytest.raises(mg.ModelError, match="Use it only in outputs"):
        mg.Lagrangian(x.diff(t) ** 2 - mg.force("a") * x, [x], constraints={"a": x})
    with pytest.raises(mg.ModelError, match="Did you mean 'rope'"):
        rope(outputs={"T": mg.force("rop")})
    with pytest.raises(mg.ModelError, match="Did you mean 'rope'"):
        mg.build(rope(scene=[mg.Arrow((x, y), (0, mg.force("rop")))]))
    with pytest.raises(mg.ModelError, match="no masses"):
        mg.Linkage(
            [x - theta], [x, theta], drivers={theta: t}, outputs={"T": mg.force("theta_force")}
        )
    with pytest.raises(mg.ModelError, match="as text"):
        mg.force(theta)


@pytest.mark.parametrize("backend", ["c", "python"])
def test_a_run_evaluates_any_expression(backend):
    a, b = sp.symbols("a b")
    model = mg.ODE(
        {x: -b * x},
        params={a: 1, b: 2 * a, level: 0},
        initial={x: 1},
        events=[mg.Event(t - 0.55, reset={level: 3})],
    )
    run = mg.build(model, backend=backend).simulate(1, dt=0.1, params={a: 0.5})
    assert_allclose(run[sp.log(x) + b * t], 0, atol=1e-8)
    assert_allclose(run[sp.Derivative(x**2, t) / x.diff(t)], 2 * run["x"])
    assert_array_equal(run[level + a], np.where(run.t > 0.55, 3.5, 0.5))
    assert_array_equal(run[2 * a], np.ones(11))
    assert_allclose(run[mg.Table([0, 1], [0, 2], kind="linear")(t)], 2 * run.t)
    assert list(run.to_pandas(2 * x.diff(t))) == ["t", "2*x_dot"]
    assert_array_equal(run[b], np.ones(11))
    with pytest.raises(mg.ModelError, match="its first value"):
        run[x - x.subs(t, 0)]
    with pytest.raises(mg.ModelError, match="no quantity 'k'"):
        run[k * x]
