"""A robot's collision shapes, and robots among other bodies."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import modelgen as mg

ARM = Path(__file__).parents[2] / "models" / "arm.urdf"
MASS = '<inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'
BALL = '<sphere radius="0.1"/>'


def collision(shape, origin=""):
    return f"<collision><origin {origin}/><geometry>{shape}</geometry></collision>"


def hopper(tmp_path, *collisions):
    """A foot that slides up and down."""
    path = tmp_path / "hopper.urdf"
    path.write_text(
        f'<robot name="hopper"><link name="rail">{collision(BALL)}</link>'
        f'<link name="foot">{MASS}{"".join(collisions)}</link>'
        '<joint name="lift" type="prismatic"><parent link="rail"/><child link="foot"/>'
        '<axis xyz="0 0 1"/></joint></robot>'
    )
    return mg.Robot.from_urdf(path)


def rest_of(robot, contacts):
    model = robot.model(contacts=contacts, initial={"lift": 2})
    return mg.build(model).simulate(5, until="rest")


def test_solids_lie_where_the_file_puts_them(tmp_path):
    brick = collision('<box size="0.8 0.2 0.2"/>', f'xyz="1 0 -0.1" rpy="0 {np.pi / 2} 0"')
    robot = hopper(tmp_path, collision(BALL, 'xyz="0 0 -0.3"'), brick)
    assert [body.name for body in robot.solids()] == ["rail", "foot", "foot_2"]
    run = rest_of(robot, mg.on_ground(robot.solids(), restitution=0))
    assert run["lift"][-1] == approx(0.5) and run.contact_forces[:, -1].sum() == approx(2 * 9.81)


def test_solids_meet_an_obstacle_but_not_each_other(tmp_path):
    robot = hopper(tmp_path, collision(BALL))
    step = mg.Body(mg.Frame().child("step", z=-1), shape=mg.Box(1, 1, 1))
    contacts = mg.between([*robot.solids(), step], restitution=0)
    assert [contact.name for contact in contacts] == ["foot:step"]
    assert rest_of(robot, contacts)["lift"][-1] == approx(-0.4)
    assert len(mg.between(robot.solids("foot"), robot.solids(["rail"]))) == 1


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ('<mesh filename="foot.stl"/>', "mesh"),
        ('<cylinder radius="1" length="2"/>', "cylinder"),
        ('<box size="1 2"/>', "3 finite numbers"),
        ('<sphere radius="0"/>', "not positive"),
        ("", "no shape"),
    ],
)
def test_a_shape_that_cannot_collide_is_an_error_only_if_asked_for(tmp_path, shape, cause):
    robot = hopper(tmp_path, collision(shape))
    assert len(robot.solids("rail")) == 1 and robot.model().q == robot.q
    with pytest.raises(mg.ModelError, match=f"'foot'.*{cause}"):
        robot.solids()


def test_an_unknown_link_is_named():
    with pytest.raises(mg.ModelError, match="no link 'tol'. Did you mean 'tool'"):
        mg.Robot.from_urdf(ARM).solids("tol")


def test_a_robot_strikes_another_body(tmp_path):
    robot = hopper(tmp_path, collision(BALL))
    ball = mg.Body(mg.Frame().free("ball"), 2, "uniform", shape=mg.Sphere(0.1))
    contacts = mg.between(robot.solids("foot"), ball)
    model = robot.model(gravity=(0, 0, 0), bodies=[ball], q=ball.frame.q, contacts=contacts)
    run = mg.build(model).simulate(2, initial={"lift_dot": 1, "ball_z": 1})
    assert [run["lift_dot"][-1], run["ball_z_dot"][-1]] == approx([0, 1], abs=1e-9)


def test_a_robot_is_drawn_with_its_shapes(tmp_path):
    shapes = '<cylinder radius="0.2" length="1"/>', '<box size="1 2 3"/>', '<mesh filename="m"/>'
    scene = mg.build(hopper(tmp_path, *map(collision, shapes)).model()).simulate(0).scene
    drawn = [(shape["kind"], shape.get("round", False)) for shape in scene]
    assert drawn == [("sphere", False), ("box", True), ("box", False)]
    assert [size for size, _ in scene[1]["sizes"]] == [0.4, 0.4, 1]


def test_no_bar_joins_the_world_to_a_link_that_floats(tmp_path):
    path = tmp_path / "ball.urdf"
    path.write_text(
        f'<robot name="ball"><link name="world"/><link name="ball">{MASS}{collision(BALL)}</link>'
        '<joint name="base" type="floating"><parent link="world"/><child link="ball"/></joint>'
        "</robot>"
    )
    scene = mg.build(mg.Robot.from_urdf(path).model()).simulate(0).scene
    assert [shape["kind"] for shape in scene] == ["sphere"]


def test_a_robot_in_place_of_its_solids_is_told_so(tmp_path):
    with pytest.raises(mg.ModelError, match=r"robot\.solids\(\)"):
        mg.on_ground(hopper(tmp_path, collision(BALL)))


def test_a_named_link_with_no_shape_is_an_error(tmp_path):
    robot = hopper(tmp_path, "")
    assert len(robot.solids()) == 1
    with pytest.raises(mg.ModelError, match="'foot'.*no <collision>"):
        robot.solids("foot")
