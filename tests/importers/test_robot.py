"""Robots from URDF files have Pinocchio's dynamics, and bad files are refused by their cause."""

import re
from pathlib import Path

import numpy as np
import pinocchio
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

SKEW_ARM = Path(__file__).parents[1] / "data" / "skew_arm.urdf"
JOINTS = ("shoulder", "elbow", "reach", "wrist", "grip")
# Pinocchio is given the mimic joint as a sixth, which these tie to the fifth.
RATIOS, OFFSETS = np.vstack([np.eye(5), [0, 0, 0, 0, -2]]), np.array([0, 0, 0, 0, 0, 0.1])
DAMPING = RATIOS.T @ np.diag([0.3, 0, 0, 0, 0, 0.05]) @ RATIOS

BOB = '<inertial><origin xyz="0 0 -1"/><mass value="1"/></inertial>'
PENDULUM = f"""<robot name="pendulum">
<link name="wall"/>
<link name="bob">{BOB}</link>
<joint name="pivot" type="revolute">
<parent link="wall"/><child link="bob"/><axis xyz="0 1 0"/>
<limit lower="-0.5" upper="1" effort="1" velocity="1"/>
</joint>
</robot>"""


@pytest.fixture
def urdf(tmp_path):
    def written(*changes):
        text = PENDULUM
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "robot.urdf").write_text(text)
        return tmp_path / "robot.urdf"

    return written


def pinocchios(*root):
    text = SKEW_ARM.read_text().replace('"continuous"', '"revolute"')
    model = pinocchio.buildModelFromXML(re.sub("<mimic.*?>", "", text), *root)
    return model, model.createData()


@pytest.fixture(scope="module")
def arm():
    robot = mg.Robot.from_urdf(SKEW_ARM)
    tool = dict(zip("xyz", robot.frames["tool"].point(), strict=True))
    return mg.build(robot.model(outputs=tool))


@pytest.fixture(params=range(3))
def point(request):
    return np.random.default_rng(request.param).normal(size=(3, 5))


def test_joints_are_coordinates_with_efforts_limits_and_a_start(arm):
    assert arm.states[:5] == JOINTS and arm.params == tuple(f"{name}_effort" for name in JOINTS)
    assert arm.contacts == tuple(f"{j}:{end}" for j in JOINTS[1:] for end in ("lower", "upper"))
    assert arm.y0 == approx([0, 1.5] + [0] * 8)


def test_the_dynamics_are_pinocchios(arm, point):
    (model, data), (q, v, a) = pinocchios(), point
    full, y = RATIOS @ q + OFFSETS, np.concatenate([q, v])
    mass = RATIOS.T @ pinocchio.crba(model, data, full) @ RATIOS
    torques = RATIOS.T @ pinocchio.rnea(model, data, full, RATIOS @ v, RATIOS @ a) + DAMPING @ v
    assert arm.mass_matrix(0, y) == approx(mass, abs=1e-12)
    assert arm.inverse_dynamics(0, y, a) == approx(torques, abs=1e-11)
    assert arm.rhs(0, y, torques)[5:] == approx(a, abs=1e-10)


def test_a_links_place_and_its_jacobian_are_pinocchios(arm, point):
    (model, data), (q, v, _) = pinocchios(), point
    full, y, tool = RATIOS @ q + OFFSETS, np.concatenate([q, v]), model.getFrameId("tool")
    J = pinocchio.computeFrameJacobian(model, data, full, tool, pinocchio.LOCAL_WORLD_ALIGNED)
    pinocchio.framesForwardKinematics(model, data, full)
    assert arm.output(["x", "y", "z"], 0, y) == approx(data.oMf[tool].translation, abs=1e-13)
    expected = np.hstack([J[:3] @ RATIOS, np.zeros((3, 5))])
    assert arm.output_jac(["x", "y", "z"], 0, y) == approx(expected, abs=1e-13)


@pytest.mark.slow
def test_a_floating_robot_has_pinocchios_dynamics():
    system = mg.build(mg.Robot.from_urdf(SKEW_ARM, floating=True).model(limits=False))
    assert system.states[:4] == ("base_x", "base_y", "base_z", "base_qw")
    (model, data), random = pinocchios(pinocchio.JointModelFreeFlyer()), np.random.default_rng(0)
    (w, x, y, z), q = np.array([1, 2, -4, 2]) / 5, random.normal(size=5)
    v, a = random.normal(size=(2, 11))
    # Pinocchio's base has its velocity in its own axes, and the quaternion's scalar last.
    ours_to_its = np.zeros((12, 11))
    ours_to_its[:3, :3] = pinocchio.Quaternion(w, x, y, z).matrix().T
    ours_to_its[3:6, 3:6], ours_to_its[6:, 6:] = np.eye(3), RATIOS
    its_v, its_a = ours_to_its @ v, ours_to_its @ a
    its_a[:3] -= np.cross(its_v[3:6], its_v[:3])
    its_q = np.array([1, 2, 3, x, y, z, w, *(RATIOS @ q + OFFSETS)])
    forces = ours_to_its.T @ pinocchio.rnea(model, data, its_q, its_v, its_a)
    forces[6:] += DAMPING @ v[6:]
    state = np.array([1, 2, 3, w, x, y, z, *q, *v])
    assert system.inverse_dynamics(0, state, a) == approx(forces, abs=1e-10)


def test_a_joint_stops_at_its_limit_and_friction_holds_it(urdf):
    system = mg.build(urdf("</joint>", '<dynamics friction="2"/></joint>'))
    run = system.simulate(3, params={"pivot_effort": 20})
    assert run["pivot"][-1] == approx(1)
    assert set(run.events.name) == {"pivot:upper"} and run["pivot_dot"][-1] == approx(0)
    assert system.simulate(3, initial={"pivot": 0.2})["pivot"] == approx(0.2)  # 9.81 sin 0.2 < 2


def test_equal_limits_lock_a_joint_with_a_warning(urdf):
    with pytest.warns(mg.ModelgenWarning, match="'pivot' has both limits at 1"):
        system = mg.build(urdf('lower="-0.5"', 'lower="1"'))
    assert system.simulate(1)["pivot"] == approx(1)


@pytest.mark.parametrize("as_vector", [False, True])
def test_keywords_are_added_to_the_robots_own(urdf, as_vector):
    robot, (g, k) = mg.Robot.from_urdf(urdf()), sp.symbols("g k")
    (pivot,) = robot.q
    model = robot.model(
        gravity=(0, 0, -g),
        forces=[-k * pivot] if as_vector else {pivot: -k * pivot},
        contacts=[mg.Contact(pivot + 0.1, name="table")],
        params={g: 2, k: 3, "pivot_effort": 5},
    )
    system = mg.build(model, backend="python")
    assert system.contacts == ("pivot:lower", "pivot:upper", "table")
    assert system.rhs(0, [0.5, 0])[1] == approx(5 - 1.5 - 2 * np.sin(0.5))


@pytest.mark.parametrize(("kind", "falls"), [("floating", "pivot_z"), ("planar", "pivot_x")])
def test_joints_with_several_freedoms_let_a_link_fall(urdf, kind, falls):
    solid = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'
    system = mg.build(urdf("revolute", kind, BOB, solid), backend="python")
    assert system.simulate(1, dt=1)[falls][-1] == approx(-9.81 / 2)


def test_an_inertia_that_no_solid_has_is_taken(urdf):
    odd = '<inertia ixx="-1" iyy="3" izz="0"/></inertial>'
    assert mg.load(urdf("</inertial>", odd)).mass_matrix()[0] == approx(4)


def joint(name, parent, child, more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="continuous">{ends}{more}</joint>'


def adding(*elements):
    return "</robot>", "".join(elements) + "</robot>"


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
TIP = f'<link name="tip">{BOB}</link>'
CHAIN = [f'<link name="{n}"/>' + joint(n, n - 1 if n else "bob", n) for n in range(128)]
BAD_FILES = {
    "missing link": (('child link="bob"', 'child link="blob"'), "line 4: .*'pivot'.* missing"),
    "two parents": (adding(joint("again", "wall", "bob")), "'again' makes a loop"),
    "ring": (adding(joint("back", "bob", "wall")), "loop"),
    "two roots": (adding(TIP), "'wall', 'tip'.*one root"),
    "no mass": ((BOB, ""), "no moving mass"),
    "no motion": (("revolute", "fixed"), "floating=True"),
    "idle joint": (adding('<link name="tip"/>', joint("idle", "bob", "tip")), "'idle' moves no"),
    "decimal comma": (('value="1"', 'value="1,5"'), "line 3: <mass> has value='1,5'"),
    "short vector": (("0 0 -1", "0 -1"), "line 3: .*3 finite numbers"),
    "not finite": (("0 0 -1", "0 0 nan"), "line 3: .*finite"),
    "negative mass": (('value="1"', 'value="-1"'), "zero or more"),
    "zero axis": (("0 1 0", "0 0 0"), "axis of zero length"),
    "crossed limits": (("-0.5", "2"), "lower limit, 2, above"),
    "unknown type": (("revolute", "ball"), "'ball'"),
    "no parent": (('<parent link="wall"/>', ""), "line 4: <parent link"),
    "same name": (adding('<link name="bob"/>'), "second link is named 'bob'"),
    "two origins": (("<mass", '<origin xyz="1 0 0"/><mass'), "second <origin>"),
    "mimic of nothing": (
        adding(TIP, joint("j", "bob", "tip", '<mimic joint="k"/>')),
        "'k'.*missing",
    ),
    "mimic of itself": (("</joint>", '<mimic joint="pivot"/></joint>'), "mimics 'pivot'"),
    "xacro macro": (adding('<xacro:leg side="left"/>'), "line 8: .*xacro"),
    "xacro expression": (("0 0 -1", "0 0 ${-length}"), "line 3: .*xacro"),
    "entities": (("<robot", f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]><robot a="&e12;"'), "entit"),
    "cut short": (("</robot>", ""), "not well-formed.*line 8"),
    "another format": (("robot", "sdf"), "<sdf>"),
    "too many joints": (adding(*CHAIN), "129 moving joints, past the limit of 128"),
    "too large": (adding(" " * 2**24), "limit of 16 MB"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_its_cause(name, urdf):
    changes, message = BAD_FILES[name]
    with pytest.raises(mg.ModelError, match=message):
        mg.load(urdf(*changes))
