"""Angles, forces and torques in pictures, and when a scene is seen in 3-D."""

import numpy as np
import pytest
import sympy as sp
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from pytest import approx

import modelgen as mg
from tests.handmade import ball_run
from tests.view.scenes import marked_run, theta, world

pytestmark = pytest.mark.filterwarnings("error")


def turning(*scene, end=3, **common):
    """theta = t."""
    return mg.build(mg.ODE({theta: 1}, scene=scene, **common), backend="python").simulate(end)


def drawn(run, t=None, **options):
    return run.draw(t, ax=Figure().subplots(), **options).axes[0]


def stroke(axes, colour):
    """The longest line of a colour as complex numbers, with its arrow's tip as the last."""
    lines = [x.get_xydata() for x in axes.lines if to_hex(x.get_color()) == to_hex(colour)]
    (head,) = [x for x in axes.patches if to_hex(x.get_fc()) == to_hex(colour)]
    return np.vstack([max(lines, key=len)[:-1], head.get_xy()[0]]) @ [1, 1j]


def swept(axes, colour, centre=0):
    turned = np.unwrap(np.angle(stroke(axes, colour) - centre))
    return turned[0], turned[-1] - turned[0]


def arrow(axes, colour):
    return np.diff(stroke(axes, colour))[0]


@pytest.mark.parametrize("t", [0.5, 2.5])
def test_a_cranks_arc_grows_past_a_half_turn(t):
    assert swept(drawn(marked_run(), t), "blue") == approx((0, 2 * t))


@pytest.mark.parametrize(
    ("angle", "t", "expected"),
    [
        (sp.sin(2 * theta), 0.5, np.sin(1)),
        (sp.sin(2 * theta), 2.5, np.sin(5)),
        (-2 * theta, 2.5, -5),
        (3.2 - theta / 10, 0, 3.2),
        (4, 0, 4 - 2 * np.pi),
    ],
)
def test_an_arc_goes_the_short_way_unless_it_passes_a_half_turn(angle, t, expected):
    mark = mg.Angle(2, 2 + 50j, 2 + sp.I * sp.exp(sp.I * angle), color="red")
    assert swept(drawn(turning(mg.Rod(0, 2), mark), t), "red", 2) == approx((np.pi / 2, expected))


def test_an_arc_that_is_labelled_with_its_coordinate_shows_that_value():
    mark = mg.Angle(0, 1, sp.exp(sp.I * theta), label=theta, color="red")
    for start in (4, -4):
        assert swept(drawn(turning(mark, end=0, initial={theta: start})), "red")[1] == approx(start)


def test_an_arc_in_space_lies_in_the_plane_of_its_rays():
    run = turning(mg.Angle(0, (1, 0, 0), (sp.cos(theta), 0, sp.sin(theta)), color="red"))
    assert swept(drawn(run, 2, view=(0, -90)), "red") == approx((0, 2))


def test_arcs_about_one_point_do_not_meet():
    marks = [mg.Angle(0, 1, 1j, color="red"), mg.Angle(0, 1, -1 + 1j, color="blue")]
    axes = drawn(turning(mg.Rod(0, 1), mg.Torque(world, 1, color="green"), marks, end=0))
    radii = [abs(stroke(axes, colour)[0]) for colour in ("green", "red", "blue")]
    assert min(np.diff(radii)) > 0.04


def test_forces_share_one_scale_through_the_run_and_stay_in_the_picture():
    for t in (0.6, np.pi / 2):
        axes = drawn(marked_run(), t)
        assert stroke(axes, "red")[0] == approx(np.exp(2j * t))
        assert arrow(axes, "red") / arrow(axes, "orange") == approx(2j * np.sin(t))
        assert axes.viewLim.contains(
            stroke(axes, "orange")[-1].real, stroke(axes, "orange")[-1].imag
        )
        assert {text.get_text() for text in axes.texts} == {
            "F",
            "W",
            "x",
            r"$\theta_{2}$",
            r"$\tau$",
        }


@pytest.mark.parametrize(("length", "size"), [(1e-6, 1e9), (1e3, 1e-9)])
def test_a_force_is_scaled_to_the_picture_and_a_small_one_still_shows(length, size):
    forces = [mg.Force(0, (0, size), color="red"), mg.Force(length, (0, size / 100), color="blue")]
    axes = drawn(turning(mg.Rod(0, length), forces, end=0))
    assert 0.15 < arrow(axes, "red").imag / axes.viewLim.width < 0.3
    assert arrow(axes, "blue") / arrow(axes, "red") == approx(0.2)


@pytest.mark.parametrize("t", [0, 1, 2.5])
def test_a_torque_turns_by_the_right_hand_and_in_proportion(t):
    assert swept(drawn(marked_run(), t), "purple")[1] == approx(1.5 * np.pi * np.cos(t))


def test_a_torque_about_x_is_seen_from_that_axis_as_anticlockwise():
    run = turning(mg.Rod(0, 1), mg.Torque(world, (2, 0, 0), color="red"), end=0)
    assert swept(drawn(run, view=(0, 0)), "red")[1] == approx(1.5 * np.pi)


@pytest.mark.parametrize("view", [None, (20, -60)])
def test_loads_and_rays_of_no_size_draw_nothing(view):
    empty = [mg.Force(0, (0, 0)), mg.Torque(world, 0), mg.Angle(0, 0, 0)]
    axes = drawn(turning(empty, end=0), view=view)
    inked = [line.get_xydata() for line in axes.lines if to_hex(line.get_color()) == "#30343b"]
    assert inked and not np.vstack(inked).any()


def test_a_load_acts_the_same_with_a_label_and_in_the_scene():
    frame = world.child("wheel", angle=theta)
    loads = [mg.Torque(frame, 3, label="M"), mg.Force(frame.child("rim", x=2), (0, 1), color="red")]
    model = mg.Lagrangian(theta.diff(mg.t) ** 2 / 2, [theta], loads=loads, scene=loads)
    run = mg.build(model, backend="python").simulate(0)
    assert run["theta_ddot"] == approx(5)
    assert [shape["kind"] for shape in run.scene] == ["torque", "force"]


@pytest.mark.parametrize("spatial", [False, True])
def test_a_saved_run_keeps_its_markers(tmp_path, spatial):
    marked_run(spatial).save(tmp_path / "run.npz")
    runs = marked_run(spatial), mg.Result.load(tmp_path / "run.npz")
    first, second = (run.animate(t_span=(3, 3), size=200).frame(0) for run in runs)
    assert np.abs(np.subtract(first, second, dtype=int)).max() <= 1
    assert (np.asarray(second) == (255, 0, 0)).all(axis=2).any()


@pytest.mark.parametrize(
    ("item", "in_depth"),
    [
        (mg.Particle((0, 0, 6 - theta**2)), True),
        (mg.Rod(0, (1, 0, theta)), True),
        (mg.Body(world.child("coin", angle=theta, axis="x"), shape=mg.Circle(1)), True),
        (mg.Force(0, (0, 0, 1)), True),
        (mg.Particle((theta, 0, sp.Symbol("h"))), False),
        (mg.Body(world.child("wheel", z=2, angle=theta), shape=mg.Circle(1)), False),
        ([world.child("flat", angle=theta), mg.Torque(world, 1)], False),
    ],
)
def test_a_scene_is_seen_in_3d_if_a_view_along_z_would_hide_something(item, in_depth):
    assert drawn(turning(item, params={sp.Symbol("h"): 2})).axison != in_depth


def test_a_ball_that_falls_along_z_is_seen_to_fall():
    run = turning(mg.Ground(), mg.Particle((0, 0, 6 - 5 * theta**2)), end=1)
    start, end = (drawn(run, t).patches[-1].center[1] for t in (0, 1))
    assert start - end == approx(5 * np.cos(np.radians(22)))


@pytest.mark.parametrize(
    ("times", "t", "shown"),
    [
        ((0, 4), 1 / 3, "0.3333"),
        ((0, 8e5), 8e5, "800000"),
        ((1e6, 1e6 + 1), 1e6 + 1 / 3, "1000000.33"),
    ],
)
def test_a_title_rounds_its_time(times, t, shown, tmp_path):
    run = ball_run(times=np.array(times, float), units={"t": "s"})
    assert run.draw(t, path=tmp_path / "a.svg").axes[0].get_title() == f"ball, t = {shown} s"


def test_a_title_is_the_users_own_text(tmp_path):
    for title, shown in (("Figure 1", "Figure 1"), ("", ""), (r"$\nope$", r"\$\nope\$")):
        assert ball_run().draw(title=title, path=tmp_path / "a.png").axes[0].get_title() == shown
    assert drawn(ball_run(), title="mine").get_title() == "mine"
    with pytest.raises(mg.ModelError, match="title must be text"):
        ball_run().draw(title=False)


@pytest.mark.parametrize(
    ("units", "label"),
    [({"y": "mm", "third": "m"}, "$y$ (mm)"), ({"g": "ft"}, "$y$ (ft)"), ({"y": "rad"}, "$y$")],
)
def test_a_stills_axes_have_the_unit_of_the_models_lengths(units, label):
    assert drawn(ball_run(units=units)).get_ylabel() == label
