"""Bodies with six degrees of freedom, their twists and the loads on them."""

import pickle
from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

import modelgen as mg

BOTH = pytest.mark.parametrize("backend", ["c", "python"])
MOMENTS = np.array([1.0, 2, 3])
TUMBLE = {"b_wx": 0.01, "b_wy": 1, "b_wz": 0.01}
J, push, twist = sp.symbols("J push twist")


def rotation(run, name="b"):
    return Rotation.from_quat(np.array([run[f"{name}_q{x}"] for x in "xyzw"]).T)


def spin(run, name="b"):
    return np.array([run[f"{name}_w{x}"] for x in "xyz"]).T


@cache
def brick(backend="c"):
    frame = mg.Frame().free("b")
    model = mg.Lagrangian(
        mg.lagrangian_of(mg.Body(frame, 1, (J, 2, 3))),
        frame.q,
        loads=[mg.Force(frame.point(1, 0, 0), (0, push, 0)), mg.Torque(frame, (twist, 0, 0))],
        params={J: 1, push: 0, twist: 0},
        name="brick",
    )
    return mg.build(pickle.loads(pickle.dumps(model)), backend=backend)


def test_states_are_seven_coordinates_and_six_speeds():
    world, angle = mg.Frame(), mg.coordinates("angle")
    frame = world.free("b")
    bodies = [mg.Body(frame, 1, (1, 1, 1)), mg.Body(world.child("wheel", angle=angle), 0, 1)]
    model = mg.Lagrangian(mg.lagrangian_of(bodies), [frame.q, angle], forces=np.arange(7))
    assert " ".join(model.state_names) == (
        "b_x b_y b_z b_qw b_qx b_qy b_qz angle b_x_dot b_y_dot b_z_dot b_wx b_wy b_wz angle_dot"
    )
    system = mg.build(model)
    assert system.y0 == pytest.approx(np.eye(15)[3])
    assert system.rhs(0, system.y0)[8:] == pytest.approx(range(7))
    assert system.mass_matrix(0, system.y0) == pytest.approx(np.eye(7))


@BOTH
def test_a_body_spun_about_its_middle_axis_flips(backend):
    run = brick(backend).simulate(20, initial=TUMBLE)
    assert spin(run)[-1] == pytest.approx([-0.00581384, -1.00003310, 0.00882800], abs=1e-8)
    momentum = rotation(run).apply(spin(run) * MOMENTS)
    assert abs(momentum - [0.01, 2, 0.03]).max() < 1e-8
    assert abs(np.linalg.norm(run.y[3:7], axis=0) - 1).max() < 1e-12
    assert run["energy"] == pytest.approx(1.0002, abs=1e-8)


def test_the_quaternion_stays_a_unit_at_a_loose_tolerance():
    for method in (None, "RK45"):
        run = brick().simulate(500, initial=TUMBLE, rtol=1e-4, atol=1e-4, method=method)
        assert abs(np.linalg.norm(run.y[3:7], axis=0) - 1).max() < 1e-12


def test_linearising_leaves_twelve_states():
    """About the middle axis, Euler's equations have the exponents ±ω/√3."""
    y = brick().y0.copy()
    y[11] = 1
    A = brick().linearize(y).A
    assert A.shape == (12, 12)
    assert np.linalg.eigvals(A).real.max() == pytest.approx(3**-0.5, abs=1e-6)


@BOTH
@pytest.mark.parametrize(
    ("given", "start"),
    [({"b_qx": 2}, [0, 1, 0, 0]), ({"b_qw": 3, "b_qz": -4}, [0.6, 0, 0, -0.8]), ({}, [1, 0, 0, 0])],
)
def test_a_quaternion_is_completed_and_normalised(backend, given, start):
    assert brick(backend).simulate(1, initial=given).y[3:7, 0] == pytest.approx(start)


@BOTH
def test_a_run_replaces_the_whole_of_the_models_quaternion(backend):
    frame = mg.Frame().free("b")
    L = mg.lagrangian_of(mg.Body(frame, 1, (1, 1, 1)))
    model = mg.Lagrangian(L, frame.q, params={J: 1}, initial={"b_qx": J, "b_qy": 1})
    system = mg.build(model, backend=backend)
    assert system.y0[3:7] == pytest.approx([0, 0.5**0.5, 0.5**0.5, 0])
    assert system.simulate(1, initial={"b_qz": 1}).y[3:7, 0] == pytest.approx([0, 0, 0, 1])
    with pytest.raises(mg.ModelError, match="quaternion"):
        system.simulate(1, initial={"b_qw": 0})


@BOTH
def test_loads_act_in_the_roots_axes(backend):
    turn = Rotation.from_rotvec([0.3, -0.8, 0.5])
    y = np.r_[0, 0, 0, np.roll(turn.as_quat(), 1), np.zeros(6)]
    force = np.array([0, 2, 0])
    torque = np.cross(turn.apply([1, 0, 0]), force) + np.array([5, 0, 0])
    rates = brick(backend).rhs(0, y, {"push": 2, "twist": 5})
    assert rates[7:] == pytest.approx(np.r_[force, turn.inv().apply(torque) / MOMENTS])


def test_loads_in_the_plane():
    a, b = mg.coordinates("a b")
    forearm = mg.Frame().child("arm", angle=a).child("forearm", x=2, angle=b)
    loads = [mg.Force(forearm, (0, 3)), mg.Torque(forearm, 5), mg.Force(sp.exp(sp.I * b), (7, 0))]
    model = mg.Lagrangian(a.diff() ** 2 + b.diff() ** 2, [a, b], forces={b: 1}, loads=loads)
    assert model.forces == (6 * sp.cos(a) + 5, 6 - 7 * sp.sin(b))


def test_the_jacobian_agrees_with_the_reference():
    y = np.random.default_rng(0).normal(size=13)
    y[3:7] /= np.linalg.norm(y[3:7])
    p = {"push": 2, "twist": 5}
    assert brick().jac(0, y, p) == pytest.approx(brick("python").jac(0, y, p), abs=1e-12)


def test_sensitivities_and_ensembles_agree_with_differences():
    start = TUMBLE | {"b_qw": 2, "b_qx": 1}
    run = brick().simulate(5, initial=start, params={push: 1}, sensitivities=["J", "b_qx"])
    nudges = np.array([-1e-5, 1e-5])
    by_moment = brick().ensemble(5, initial=start, params={push: 1, J: 1 + nudges})
    by_start = brick().ensemble(5, initial=start | {"b_qx": 1 + nudges}, params={push: 1})
    for name, runs in (("J", by_moment), ("b_qx", by_start)):
        slopes = [run.sensitivity(state, name)[-1] for state in brick().states]
        assert slopes == pytest.approx(np.diff(runs.y_final, axis=0)[0] / 2e-5, abs=1e-4)


@BOTH
@pytest.mark.slow
def test_a_free_body_on_a_ball_joint_is_a_heavy_top(backend):
    frame = mg.Frame().free("b")
    top = mg.Body(frame, 2, (0.3, 0.4, 0.2), com=(0.1, 0, 0.5))
    model = mg.Lagrangian(
        mg.lagrangian_of(top, gravity=(0, 0, -10)),
        frame.q,
        constraints=frame.point(0, 0, -0.25),
        initial={"b_qw": 1, "b_qx": 0.2, "b_wx": 0, "b_wy": 1, "b_wz": 8},
    )
    run = mg.build(model, backend=backend).simulate(1)
    arm = np.array([0.1, 0, 0.75])
    inertia = np.diag([0.3, 0.4, 0.2]) + 2 * (arm @ arm * np.eye(3) - np.outer(arm, arm))

    def euler_poisson(t, y):
        omega, down = y[:3], y[3:]
        torque = np.cross(arm, 20 * down) - np.cross(omega, inertia @ omega)
        return np.r_[np.linalg.solve(inertia, torque), np.cross(down, omega)]

    start = np.r_[spin(run)[0], rotation(run)[0].inv().apply([0, 0, -1])]
    expected = solve_ivp(euler_poisson, (0, 1), start, "DOP853", rtol=1e-12, atol=1e-12).y[:3, -1]
    assert spin(run)[-1] == pytest.approx(expected, abs=1e-7)


def test_a_free_frame_in_a_turning_one_moves_as_in_the_root():
    table = mg.Frame().child("table", x=mg.t**2, angle=2 * mg.t, axis="x")
    frame = table.free("b")
    body = mg.Body(frame, 1, (1, 2, 3))
    outputs = dict(zip("u v w p q r x y z".split(), [*frame.twist(), *body.position], strict=True))
    model = mg.Lagrangian(mg.lagrangian_of(body), frame.q, outputs=outputs)
    run = mg.build(model).simulate(3, initial=TUMBLE | {"b_wx": 0.01 - 2, "b_y_dot": 1})
    plain = brick().simulate(3, initial=TUMBLE | {"b_y_dot": 1})
    assert np.array([run[x] for x in "pqr"]).T == pytest.approx(spin(plain), abs=1e-8)
    assert np.array([run[x] for x in "xyz"]) == pytest.approx(plain.y[:3], abs=1e-8)
    own_velocity = rotation(plain).inv().apply([0, 1, 0])
    assert np.array([run[x] for x in "uvw"]).T == pytest.approx(own_velocity, abs=1e-8)


def test_the_twist_of_any_frame_is_its_transforms_body_velocity():
    a, b, c = mg.coordinates("a b c")
    frame = mg.Frame().child("one", x=c, angle=a).child("two", y=2, z=c, angle=b, axis="x")
    T = frame.transform()
    V = T[:3, :3].T * T.diff(mg.t)[:3, :]
    expected = sp.Matrix([*V[:, 3], V[2, 1], V[0, 2], V[1, 0]])
    assert (frame.twist() - expected).applyfunc(sp.simplify) == sp.zeros(6, 1)


@pytest.mark.slow
def test_a_floating_tree_keeps_its_momentum_and_energy():
    frame = base = mg.Frame().free("b")
    q, bodies = mg.coordinates("j:4"), [mg.Body(base, 3, (1, 2, 2.5), com=(0.1, 0.2, 0))]
    for angle, axis in zip(q, "xyzx", strict=True):
        frame = frame.child("link", 0.3, 0.1, 0.2, angle=0.4).child("joint", angle=angle, axis=axis)
        bodies.append(mg.Body(frame, 1, (0.1, 0.2, 0.25), com=(0.2, 0, 0.1)))
    centre = sum((body.mass * sp.Matrix(body.position) for body in bodies), sp.zeros(3, 1)) / 7
    model = mg.Lagrangian(
        mg.lagrangian_of(bodies, gravity=(0, 0, -10)),
        [base.q, q],
        outputs=dict(zip("xyz", centre, strict=True)),
        initial={"b_wx": 1, "b_wz": 2, "j0_dot": 3, "j2_dot": -2, "j3": 1},
    )
    run = mg.build(model).simulate(2)
    for name, pull in zip("xyz", (0, 0, -10), strict=True):
        coasting = run[name] - pull * run.t**2 / 2
        assert coasting == pytest.approx(np.linspace(*coasting[[0, -1]], len(run.t)), abs=1e-8)
    assert np.ptp(run["energy"]) < 1e-7


def test_mistakes_are_named():
    frame = mg.Frame().free("b")
    L = mg.lagrangian_of(mg.Body(frame, 1, (1, 1, 1)))
    for q, keywords, message in [
        (frame.q[:6], {}, "whole"),
        (frame.q[::-1], {}, "order"),
        (frame.q, {"forces": [0] * 7}, "7 entries for 6 speeds"),
        (frame.q, {"forces": {"b_qx": 1}}, "b_wx"),
        (frame.q, {"loads": [(frame, (0, 0, 1))]}, "mg.Force"),
    ]:
        with pytest.raises(mg.ModelError, match=message):
            mg.Lagrangian(L, q, **keywords)
    with pytest.raises(mg.ModelError, match="2 entries"):
        mg.Torque(frame, (1, 2))
    with pytest.raises(mg.ModelError, match="not a point"):
        mg.Force([1, 2, 3, 4, 5], (1, 2))
