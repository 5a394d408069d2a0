"""Joints and reactions, against Newton's and Euler's laws."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import modelgen as mg
from tests.forces.machines import G, t, theta, x, y

pytestmark = pytest.mark.slow

BACKENDS = pytest.mark.parametrize("backend", ["c", "python"])
PARTS = ["fx", "fy", "fz", "mx", "my", "mz"]
DOWN = (0, -G)


def wrench(run, name):
    return np.array([run[f"{name}_{part}"] for part in PARTS])


def outputs(name, matrix):
    return {f"{name}_{part}": value for part, value in zip(PARTS, matrix, strict=True)}


@BACKENDS
@pytest.mark.parametrize("is_free", [True, False])
def test_a_hinge_carries_a_falling_rod(is_free, backend):
    world = mg.Frame()
    frame = world.child("rod", *([x, y] if is_free else []), angle=theta)
    rod = mg.Body(frame, 2, sp.Rational(2, 12), com=(0.5, 0))
    model = mg.Lagrangian(
        mg.lagrangian_of(rod, DOWN),
        [x, y, theta] if is_free else [theta],
        constraints=[mg.Joint("revolute", world, frame, name="hinge")] if is_free else None,
        outputs=outputs("R" if is_free else "hinge", mg.reaction([rod], (0, 0), gravity=DOWN)),
        events=[mg.Event(theta + sp.pi / 2, terminal=True)],
    )
    run = mg.build(model, backend=backend).simulate(2)
    assert_allclose(run["hinge_fy"][[0, -1]], [2 * G / 4, 5 * G], rtol=1e-8)
    assert_allclose(run["hinge_mz"], 0, atol=1e-8)
    if is_free:
        assert_allclose(run["hinge_fx"], run["R_fx"], atol=1e-8)
        assert list(run.outputs) == [f"R_{part}" for part in PARTS]
        for part in "fz", "mx", "my":
            with pytest.raises(mg.ModelError, match=r"mg\.reaction"):
                run[f"hinge_{part}"]


@BACKENDS
def test_a_slider_crank_has_its_pin_forces_and_its_torque(backend):
    phi, s = mg.coordinates("phi s")
    world = mg.Frame()
    crank, rod = world.child("crank", angle=theta), world.child("rod", x, y, angle=phi)
    slider = world.child("slider", s)
    bodies = [
        mg.Body(crank, 0.02, com=(0.012, 0)),
        mg.Body(rod, 0.03, 0.03 * 0.092**2 / 12, com=(0.046, 0)),
        mg.Body(slider, 0.1),
    ]
    model = mg.Lagrangian(
        mg.lagrangian_of(bodies, DOWN),
        [theta, x, y, phi, s],
        constraints={
            "pin": mg.Joint("revolute", crank.child("pin", 0.024), rod),
            "wrist": mg.Joint("revolute", slider, rod.child("end", 0.092)),
        },
        drivers={theta: sp.pi / 3 + 78 * 2 * sp.pi / 60 * t},
        guess={s: 0.1},
    )
    run = mg.build(model, backend=backend).simulate(0.01)
    found = [run[name][0] for name in ("pin_fx", "pin_fy", "wrist_fx", "wrist_fy", "theta_force")]
    right = [-0.080087833, 0.149313212, 0.059198694, 0.124186010, 0.004633553]
    assert_allclose(found, right, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "axis", "freedoms", "backend"),
    [
        ("revolute", "x", [3], "c"),
        ("revolute", "y", [4], "python"),
        ("prismatic", "y", [1], "c"),
        ("cylindrical", "z", [2, 5], "c"),
        ("spherical", "z", [3, 4, 5], "c"),
        ("fixed", "z", [], "c"),
    ],
)
def test_each_kind_holds_a_free_body_to_a_turning_arm(kind, axis, freedoms, backend):
    world, down = mg.Frame(), (0, 0, -G)
    arm = world.child("arm", angle=2 * t if backend == "c" else 0).child(
        "tip", 0.4, angle=0.7, axis="x"
    )
    free = world.free("b")
    body, eye = mg.Body(free, 1.5, (0.1, 0.2, 0.25)), free.child("eye", 0.1, -0.2, 0.3)
    model = mg.Lagrangian(
        mg.lagrangian_of(body, down),
        free.q,
        constraints=[mg.Joint(kind, arm, eye, axis=axis, name="J")],
        outputs=outputs("R", mg.reaction(body, eye, gravity=down))
        | outputs("axis", [*arm.transform()[:3, "xyz".index(axis)], 0, 0, 0])
        | outputs("offset", [*eye.point(to=arm), 0, 0, 0]),
    )
    run = mg.build(model, backend=backend).simulate(0.5)
    J, along = wrench(run, "J"), wrench(run, "axis")[:3]
    assert_allclose(J, wrench(run, "R"), atol=1e-6)
    offsets = abs(wrench(run, "offset")[:3]).max(axis=1)
    assert [i for i in range(3) if offsets[i] > 1e-8] == [i for i in freedoms if i < 3]
    for part in freedoms:  # it exerts nothing along what it leaves free
        assert_allclose((J[3 * (part > 2) :][:3] * along).sum(axis=0), 0, atol=1e-7)


@BACKENDS
@pytest.mark.parametrize("start", [0, 2, 3, -2.5])
def test_a_prismatic_joint_never_assembles_upside_down(start, backend):
    world = mg.Frame()
    guide, block = world.child("guide", angle=0.3), world.child("block", x, y, angle=theta)
    joint = mg.Joint("prismatic", guide, block, axis="x")
    model = mg.Linkage([joint], [x, y, theta], drivers={x: t})
    run = mg.build(model, backend=backend).simulate(1, guess={theta: start})
    assert np.cos(run["theta"][-1] - 0.3) == pytest.approx(1)
    assert run["y"][-1] == pytest.approx(np.tan(0.3))


def test_a_sum_of_rows_that_the_coordinates_keep_gives_no_component():
    world = mg.Frame()
    bead = world.child("bead", x, x, y)
    joint = mg.Joint("spherical", world, bead, name="J")
    L = mg.lagrangian_of(mg.Body(bead, 1), (0, -1, -2))
    run = mg.build(mg.Lagrangian(L, [x, y], constraints=joint)).simulate(1)
    assert_allclose(run["J_fz"], 2)
    assert "J_fx" not in run and "J_fy" not in run


@pytest.mark.parametrize(
    ("speeds", "accelerations", "at_shoulder"),
    [
        (
            (0, 0, 0),
            (0, 0, 0),
            (0, 0, 49.05, 3.589006695, -11.602282952, 0),
        ),
        (
            (1, -2, 0.5),
            (3, 1, -2),
            (-3.063358869, -3.579125259, 42.403261887, 4.31156139, -10.923632742, -0.580251207),
        ),
    ],
    ids=["still", "moving"],
)
@BACKENDS
def test_an_arms_reactions_are_pinocchios(speeds, accelerations, at_shoulder, backend):
    """The figures are from `rnea` of Pinocchio 4.1, turned into the root's axes."""
    robot = mg.Robot.from_urdf(Path(__file__).parents[2] / "models" / "arm.urdf")
    beyond = [robot.bodies[name] for name in ("upper_arm", "forearm", "tool")]
    paths = zip(robot.q, (0.3, 0.5, 1), speeds, accelerations, strict=True)
    model = robot.model(
        limits=False,
        drivers={q: start + v * t + a * t**2 / 2 for q, start, v, a in paths},
        outputs=outputs("R", mg.reaction(beyond, robot.frames["upper_arm"], gravity=(0, 0, -G))),
    )
    run = mg.build(model, backend=backend).simulate(0.01)
    assert_allclose(wrench(run, "R")[:, 0], at_shoulder, atol=1e-8)
    if not any(speeds):  # a moving joint's driver also overcomes the file's damping
        torques = [run[f"{q.name}_force"][0] for q in robot.q]
        assert_allclose(torques, [0, -12.144708261, -3.914170327], atol=1e-8)


@BACKENDS
def test_guess_picks_a_branch_for_one_run(backend):
    phi, a = mg.coordinates("phi"), sp.Symbol("a")
    loop = [sp.cos(theta) + a * sp.cos(phi) - x, sp.sin(theta) + a * sp.sin(phi)]
    model = mg.Linkage(loop, [theta, phi, x], drivers={theta: t}, params={a: 3}, guess={x: 4})
    system, other = mg.build(model, backend=backend), {phi: 3, x: -2}
    assert system.simulate(1, guess=other)["x"][0] == pytest.approx(-2)
    assert system.simulate(1)["x"][0] == pytest.approx(4)
    if backend == "c":
        assert system.start(guess=other)["x"] == pytest.approx(-2)
        runs = system.ensemble(1, guess={phi: [0, 3, 0]}, params={a: [2, 3, 4]}, dt=1)
        assert_allclose(runs["x"][:, 0], [3, -2, 5])
        assert_allclose(runs["x_ddot"][1], system.simulate(1, guess=other, dt=1)["x_ddot"])
        run = system.simulate(1, guess=other, sensitivities=[a])
        assert run.sensitivity(x, a)[0] == pytest.approx(-1)


def test_bad_joints_name_their_remedy():
    world = mg.Frame()
    link = world.child("link", x, y, angle=theta)
    for arguments, message in [
        (("hinge", world, link), "'revolute'"),
        (("fixed", world, (0, 0)), "make a frame there"),
        (("fixed", link, link), "to itself"),
        (("fixed", mg.Frame("other"), link), "different roots"),
        (("revolute", world, link.child("flipped", angle=sp.pi, axis="x")), "half a turn"),
    ]:
        with pytest.raises(mg.ModelError, match=message):
            mg.Joint(*arguments)
    twice = [mg.Joint("revolute", world, link, name="J")] * 2
    with pytest.raises(mg.ModelError, match="'J'"):
        mg.Lagrangian(x.diff(t) ** 2, [x, y, theta], constraints=twice)


@pytest.mark.parametrize("kind", ["fixed", "prismatic"])
def test_a_joint_in_space_assembles_from_any_guess_or_says_why_not(kind):
    world = mg.Frame()
    free, seat = (
        world.free("b"),
        world.child("a", 0.2, angle=0.4, axis="x").child("a", angle=0.7, axis="y"),
    )
    L = mg.lagrangian_of(mg.Body(free, 2, (1, 2, 2.5)))
    outputs = {"trace": free.transform(seat)[:3, :3].trace()}
    joint = mg.Joint(kind, seat, free, axis="x")
    system = mg.build(mg.Lagrangian(L, free.q, constraints=joint, outputs=outputs))
    traces, refusals = [], []
    for guess in [(0, 0, 0, 1), *np.random.default_rng(0).normal(size=(30, 4))]:
        try:
            traces.append(
                system.simulate(1, guess=dict(zip(free.q[3:], guess, strict=True)))["trace"]
            )
        except mg.ModelError as error:
            refusals.append(str(error))
    assert_allclose(traces, 3)
    assert len(refusals) < 6 and all("guess" in message for message in refusals)


def test_joints_may_come_from_a_generator():
    world = mg.Frame()
    frame = world.child("rod", x, y, angle=theta)
    L = mg.lagrangian_of(mg.Body(frame, 1, 1), DOWN)
    hinges = (mg.Joint("revolute", world, each) for each in [frame])
    model = mg.Lagrangian(L, [x, y, theta], constraints=hinges)
    assert [row.expression for row in model.constraints] == [x, y]


def test_a_linkage_never_assembles_half_a_turn_out_of_place():
    world = mg.Frame()
    free = world.free("b")
    outputs = {"trace": free.transform()[:3, :3].trace()}
    system = mg.build(mg.Linkage(mg.Joint("fixed", world, free), free.q, outputs=outputs))
    assert_allclose(system.simulate(1, guess={"b_qw": 0, "b_qz": 1})["trace"], 3)
