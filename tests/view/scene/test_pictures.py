"""What stills and frames show."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image
from pytest import approx

import modelgen as mg
from modelgen.view import style
from modelgen.view.scene.camera import View
from tests.handmade import ball_run
from tests.view.scenes import flat_run, solid_run, theta, world

pytestmark = pytest.mark.filterwarnings("error")


def drawn(run, t=None, **options):
    return run.draw(t, ax=Figure().subplots(), **options).axes[0]


def pixels(image):
    return np.asarray(image.convert("RGB"), dtype=int)


def count_of(image, channel):
    """The pixels in which one channel stands out, more than in any of the palette's colours."""
    values = pixels(image)
    return int((values[..., channel] - np.delete(values, channel, 2).max(axis=2) > 125).sum())


def test_a_still_is_in_the_worlds_coordinates_with_its_labels():
    axes, bob = drawn(flat_run(), 1.234), (2 * np.sin(1.234), -np.cos(1.234))
    (dot,) = [p for p in axes.patches if isinstance(p, Circle) and to_hex(p.get_fc()) == "#dc143c"]
    (trace,) = [line for line in axes.lines if to_hex(line.get_color()) == "#dc143c"]
    assert dot.center == approx(bob)
    assert trace.get_xydata()[[0, -1]] == approx(np.array([(0, -1), bob]))
    assert any(np.allclose(p.get_path().vertices[0], np.add(bob, (0, -0.5))) for p in axes.patches)
    labels = {text.get_text() for text in axes.texts}
    assert labels == {"k", "$m_{1}$", r"$m_1 \vec{g}$", "b", "plate", "floor"}
    assert axes.get_aspect() == 1


def test_labels_keep_clear_of_each_other_and_inside_the_picture(tmp_path):
    figure = flat_run().draw(path=tmp_path / "start.png")
    (axes,) = figure.axes
    boxes = [text.get_window_extent() for text in axes.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert axes.get_title() == "demo, t = 0" and not pyplot.get_fignums()


def test_stills_overlay_on_one_axes():
    axes, run = Figure().subplots(), ball_run()
    for t in (0, 0.9):
        run.draw(t, ax=axes)
    heights = [patch.center[1] for patch in axes.patches if isinstance(patch, Circle)]
    assert heights == approx([1, 0.19])
    assert axes.get_ylim()[0] < 0 and axes.get_ylim()[1] > 1


def test_obstacles_are_quiet_and_what_is_fixed_is_marked():
    shapes = flat_run().scene
    assert [shape.get("fixed") for shape in shapes[:3]] == [[0], None, None]
    assert [bool(shape.get("obstacle")) for shape in shapes[7:10]] == [False, True, True]
    faces = [to_hex(patch.get_fc()) for patch in drawn(flat_run()).patches]
    assert faces.count(style.QUIET) == 2


def test_a_point_that_an_event_moves_is_no_fixed_pivot():
    foot, length = sp.symbols("foot length")
    step = mg.Event(theta - 1, reset={foot: foot + 1, theta: 0})
    rods = [mg.Rod((at, 0), (at + sp.sin(theta), 1)) for at in (foot, length)]
    model = mg.ODE({theta: 1}, params={foot: 0, length: 1}, events=[step], scene=rods)
    shapes = mg.build(model, backend="python").simulate(0).scene
    assert [shape.get("fixed") for shape in shapes] == [None, [0]]


def test_graphs_grow_beside_the_scene():
    plain, animation = ball_run().animate(size=200), ball_run().animate(size=200, plot=["y"])
    width = plain.frame(0).width
    reached = []
    for index in (50, 100, 200):
        frame = pixels(animation.frame(index))
        assert (frame[:, :width] == pixels(plain.frame(index))).all()
        reached.append(np.nonzero(frame[:, width:, 2] - frame[:, width:, 0] > 100)[1].max())
    assert reached[2] - reached[1] == approx(2 * (reached[1] - reached[0]), abs=4)


@pytest.mark.parametrize(
    ("view", "right", "up"),
    [
        (View(0, -90, 2), (1, 0, 0), (0, 0, 1)),
        (View(0, 0, 2), (0, 1, 0), (0, 0, 1)),
        (View(90, -90, 2), (1, 0, 0), (0, 1, 0)),
        (View(0, -90, 1), (1, 0, 0), (0, 1, 0)),
    ],
)
def test_a_views_angles_are_matplotlibs(view, right, up):
    assert view.basis() == approx(np.array([right, up, np.cross(right, up)]))


def test_a_table_hides_a_ball_only_from_below_and_a_tank_never_hides_its_fish():
    above, below = (solid_run().animate(view=(e, -90), fps=1).frame(1) for e in (35, -60))
    assert count_of(above, 0) > 600 and count_of(below, 0) < 150
    assert count_of(above, 1) > 400 and count_of(below, 1) > 400


def test_a_shadow_lies_straight_below_its_body():
    ball = mg.Body(world.child("ball", 1, 2, 3), 1, shape=mg.Sphere(0.5))
    run = mg.build(mg.ODE({theta: 1}, scene=[mg.Ground(), ball]), backend="python").simulate(0)
    patches = drawn(run, view=(30, -90)).patches
    (shadow,) = [patch.get_xy() for patch in patches if to_hex(patch.get_fc()) == style.SHADOW]
    assert shadow.min(axis=0) == approx([0.5, 0.75]) and shadow.max(axis=0) == approx([1.5, 1.25])
    disc = next(patch for patch in patches if isinstance(patch, Circle))
    assert (*disc.center, disc.radius) == approx((1, 1 + 3 * np.sqrt(0.75), 0.5))


def test_a_robots_links_run_from_joint_to_joint(tmp_path):
    text = (Path(__file__).parents[3] / "models" / "arm.urdf").read_text()
    (tmp_path / "bare.urdf").write_text(text.replace("collision>", "visual>"))
    robot = mg.Robot.from_urdf(tmp_path / "bare.urdf")
    run = mg.build(robot.model()).simulate(0)
    at_rest = dict.fromkeys(robot.q, 0)
    joints = np.array([f.point().subs(at_rest) for f in robot.frames.values()], float)[:, [0, 2], 0]
    bars = np.vstack([line.get_xydata() for line in drawn(run, view=(0, -90)).lines])
    assert all(np.abs(bars - joint).max(axis=1).min() < 1e-12 for joint in joints)


def test_a_saved_run_keeps_its_3d_scene(tmp_path):
    solid_run().save(tmp_path / "run.npz")
    for name, run in (("a", solid_run()), ("b", mg.Result.load(tmp_path / "run.npz"))):
        run.animate(tmp_path / f"{name}.gif", t_span=0, size=200)
    with Image.open(tmp_path / "a.gif") as a, Image.open(tmp_path / "b.gif") as b:
        assert (pixels(a) == pixels(b)).all() and count_of(b, 0) > 50


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: ball_run().draw(5), "from 0 to 4"),
        (lambda: ball_run().draw("end"), "t must be a time"),
        (lambda: ball_run(scene=[]).draw(), "no scene"),
        (lambda: ball_run(samples=0).draw(), "no samples"),
        (lambda: ball_run().draw(path="ball.doc"), r"\.png"),
        (lambda: ball_run().draw(ax=3), "Matplotlib Axes"),
        (lambda: ball_run().draw(view=30), r"\(elevation, azimuth\)"),
        (lambda: ball_run().animate(view=(np.nan, 0)), r"\(elevation, azimuth\)"),
        (lambda: ball_run().animate(plot=["z"]), "no quantity 'z'"),
        (lambda: ball_run().animate(plot=["y"] * 9), "8 fit"),
        (lambda: mg.Rod(0, 1, color="reddish"), "not a colour"),
        (lambda: mg.Ground(up="w"), '"x", "y" or "z"'),
    ],
)
def test_a_bad_argument_is_named_before_a_figure_opens(call, said):
    with pytest.raises(mg.ModelError, match=said):
        call()
    assert not pyplot.get_fignums()
