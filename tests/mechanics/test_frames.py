import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.spatial.transform import Rotation

import modelgen as mg

a, b, c, x, y = mg.coordinates("a b c x y")
VALUES = {a: 0.3, b: -1.1, c: 2.0, x: 0.7, y: -0.4}


def numbers(matrix):
    return np.array(matrix.subs(VALUES), dtype=float)


def homogeneous(rotation, origin=(0, 0, 0)):
    return sp.Matrix.vstack(rotation.row_join(sp.Matrix(origin)), sp.Matrix([[0, 0, 0, 1]]))


def test_planar_frames_add_their_angles():
    hand = mg.Frame("w").child("arm", angle=a).child("hand", x=2, angle=b)
    assert hand.point(3, 0) == sp.Matrix(
        [2 * sp.cos(a) + 3 * sp.cos(a + b), 2 * sp.sin(a) + 3 * sp.sin(a + b), 0]
    )


@pytest.mark.parametrize("angle", [b, -b, b - c, sp.pi / 2, b + sp.pi / 2])
def test_a_planar_matrix_is_the_same_as_its_angle(angle):
    arm = mg.Frame("w").child("arm", angle=a)
    typed = arm.child("typed", transform=homogeneous(sp.rot_ccw_axis3(angle), (x, y, 0)))
    assert numbers(typed.transform()) == approx(
        numbers(arm.child("f", x, y, angle=angle).transform())
    )


def test_a_typed_turn_adds_its_angle_too():
    arm = mg.Frame("w").child("arm", angle=a)
    hand = arm.child("hand", transform=homogeneous(sp.rot_ccw_axis3(-b)))
    assert hand.transform()[0, 0] == sp.cos(a - b)


def test_turns_about_three_axes_are_euler_angles():
    frame = mg.Frame("w").child("yaw", angle=a).child("pitch", angle=b, axis="y")
    rotation = numbers(frame.child("roll", angle=c, axis="x").transform())[:3, :3]
    assert rotation == approx(Rotation.from_euler("ZYX", [0.3, -1.1, 2.0]).as_matrix())


def test_transforms_between_branches_compose_and_invert():
    world = mg.Frame("w")
    trunk = world.child("trunk", x=x, angle=a, axis="y")
    tilt = sp.rot_axis1(b) * sp.rot_axis3(c)
    left = trunk.child("left", transform=homogeneous(tilt, (1, y, 2))).child("tip", z=1, angle=a)
    right = trunk.child("right", y=y, angle=c)
    expected = np.linalg.inv(numbers(right.transform())) @ numbers(left.transform(to=world))
    assert numbers(left.transform(to=right)) == approx(expected)
    assert numbers(right.transform(to=left)) == approx(np.linalg.inv(expected))
    assert numbers(left.point(1, 2, 3, to=right))[:, 0] == approx((expected @ [1, 2, 3, 1])[:3])
    assert not left.transform(to=right).has(x)


def test_an_inverse_is_exact_at_a_quarter_turn():
    world = mg.Frame("w")
    frame = world.child("f", x=1, angle=a)
    back = world.transform(to=frame) * frame.transform() * sp.Matrix([3, 0, 0, 1])
    assert list(back.subs(a, sp.pi / 2)) == [3, 0, 0, 1]


def test_a_matrix_inverted_by_sympy_and_a_quaternions_matrix_are_accepted():
    world = mg.Frame("w")
    there = homogeneous(sp.rot_axis3(a), (x, y, 0))
    home = world.child("there", transform=there).child("back", transform=there.inv())
    assert numbers(home.transform()) == approx(np.eye(4))
    unit = sp.Quaternion(a, b, c, x, norm=1).to_rotation_matrix(homogeneous=False)
    assert world.child("q", transform=homogeneous(unit)).transform()[:3, :3] == unit


MIRRORED = sp.Matrix([[sp.cos(a), sp.sin(a), 0], [sp.sin(a), sp.cos(a), 0], [0, 0, 1]])


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"transform": sp.eye(3)}, "'f' must be a 4x4"),
        ({"transform": homogeneous(sp.eye(3), (x, 0, 0)).T}, "transposed"),
        ({"transform": homogeneous(MIRRORED)}, "not rigid"),
        ({"transform": np.diag([1, 1, -1, 1])}, "not rigid"),
        ({"transform": sp.eye(4), "x": 1}, "one or the other"),
        ({"angle": "a"}, "angle of frame 'f'"),
        ({"axis": "w"}, "axis of frame 'f'"),
    ],
)
def test_a_bad_frame_is_refused(arguments, message):
    with pytest.raises(mg.ModelError, match=message):
        mg.Frame("w").child("f", **arguments)


def test_frames_of_two_trees_are_not_related():
    with pytest.raises(mg.ModelError, match="'one' and 'two' have different roots"):
        mg.Frame("one").transform(to=mg.Frame("two"))
