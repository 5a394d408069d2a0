"""Units on axes, the default panels, equal scales, and curves that coincide."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from matplotlib import pyplot
from matplotlib.figure import Figure
from pytest import approx

import modelgen as mg
from modelgen.scene import flatten_scene
from modelgen.view.units import written
from tests.handmade import ball_run

pytestmark = pytest.mark.filterwarnings("error")

MODELS = Path(__file__).parents[3] / "models"
UNITS = {"t": "s", "y": "mm", "y_dot": "mm/s", "y_ddot": "mm/s**2", "third": "cm", "guide": "N"}


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def curves(figure):
    return [" ".join(line.get_label() for line in axis.lines) for axis in figure.axes]


def moving(coordinates, others="", **changes):
    """A run with these coordinates, in which all states swing alike."""
    q = coordinates.split()
    states = (*q, *(f"{name}_dot" for name in q), *others.split())
    y = np.sin(np.add.outer(np.arange(len(states)), np.linspace(0, 4, 41)))
    run = ball_run(y=y, states=states, coordinates=len(q), resample=None, sol=None, **changes)
    run.events.after, run.energy = np.zeros((len(states), 2)), None
    run.resample = lambda *_, **__: run
    return run


def labels(figure):
    return [axis.get_ylabel() for axis in figure.axes], figure.axes[-1].get_xlabel()


@pytest.mark.parametrize(
    ("unit", "shown"),
    [
        ("kg*m/s**2", "kg·m/s²"),
        ("meter / second ** 2", "meter/second²"),
        ("m^-1", "m⁻¹"),
        ("1", ""),
    ],
)
def test_units_are_written_as_on_paper(unit, shown):
    assert written(unit) == shown


def test_every_axis_has_its_unit_and_a_mixed_panel_names_each():
    run = ball_run(units=UNITS)
    assert labels(run.plot()) == (["positions (mm)", "velocities (mm/s)", "energy"], "$t$ (s)")
    figure = run.plot("y_ddot", ["y", "guide"], x="y_dot")
    assert labels(figure) == ([r"$\ddot{y}$ (mm/s²)", "$y$ (mm), guide (N)"], r"$\dot{y}$ (mm/s)")
    assert [x.get_text() for x in figure.axes[1].get_legend().texts] == ["$y$ (mm)", "guide (N)"]
    assert labels(run.section("floor").plot("y_dot")) == ([r"$\dot{y}$ (mm/s)"], "$t$ (s)")


def test_a_unit_stays_text(tmp_path):
    figure = ball_run(units={"y": r"$\nope$"}).plot("y", path=tmp_path / "a.png")
    assert figure.axes[0].get_ylabel() == r"$y$ (\$\nope\$)"


@pytest.mark.parametrize(
    ("name", "units", "shown", "factor"),
    [
        ("y_dot", {}, "deg/time", 180 / np.pi),
        ("y_ddot", {"t": "ms"}, "deg/ms²", 180 / np.pi),
        ("third", {"third": "rad/s"}, "deg/s", 180 / np.pi),
        ("third", {"third": "1/s"}, "deg/s", 180 / np.pi),
        ("third", {"third": "deg"}, "deg", 1),
    ],
)
def test_degrees_keep_a_rates_time_and_are_not_converted_twice(name, units, shown, factor):
    run = ball_run(units=units)
    (axis,) = run.plot(name, degrees=[name]).axes
    assert axis.get_ylabel().endswith(f" ({shown})")
    assert axis.lines[0].get_ydata() == approx(factor * run[name])


def test_a_length_is_not_shown_in_degrees():
    with pytest.raises(mg.ModelError, match="'y' is in 'mm', not in radians"):
        ball_run(units=UNITS).plot("y", degrees=["y"])


def test_the_jacks_panels_have_one_body_and_one_unit_each(tmp_path):
    figure = mg.build(MODELS / "jack_box.py").simulate(0.5).plot()
    positions = ["x_b y_b", "theta_b", "x_j y_j", "theta_j"]
    speeds = [" ".join(f"{name}_dot" for name in panel.split()) for panel in positions]
    assert curves(figure) == [*positions, *speeds, "energy"]
    shown, _ = labels(figure)
    assert len(set(shown)) == 9
    assert [x.split()[-1] for x in shown] == ["(m)", "(rad)"] * 2 + ["(m/s)", "(rad/s)"] * 2 + [
        "(J)"
    ]
    assert [k for k, axis in enumerate(figure.axes) if axis.get_xlabel() == "$t$ (s)"] == [7, 8]


@pytest.mark.parametrize(
    ("coordinates", "panels"),
    [
        ("x_b y_b theta_b x_j y_j theta_j", ["x_b y_b", "theta_b", "x_j y_j", "theta_j"]),
        ("cart_x cart_y ball_x ball_y", ["cart_x cart_y", "ball_x ball_y"]),
        ("theta1 theta2", ["theta1 theta2"]),
        ("x theta phi", ["x", "theta phi"]),
        ("x1 y1 x2 y2 x3 y3 x4 y4", ["x1 y1 x2 y2 x3 y3 x4 y4"]),
    ],
)
def test_with_no_units_and_no_scene_the_names_part_the_panels(coordinates, panels):
    found = curves(moving(coordinates).plot())
    assert found[: len(found) // 2] == panels


def test_the_scene_tells_bodies_lengths_and_angles_whatever_their_names():
    a, b, c, d, e = q = mg.coordinates("a b c d e")
    block = mg.Body(mg.Frame("w").child("block", x=a, y=-b, angle=c), shape=mg.Circle(1))
    bead = mg.Particle((d * sp.cos(e), d * sp.sin(e)))
    scene, _ = flatten_scene(mg.ODE(dict.fromkeys(q, 0), scene=[block, bead]))
    run = moving("a b c d e", scene=scene)
    assert curves(run.plot())[:4] == ["a b", "c", "d", "e"]
    assert [run.plot(name, x="a").axes[0].get_aspect() for name in "bc"] == [1, "auto"]


def test_an_odes_states_of_one_unit_share_a_panel():
    run = moving("", "a b c d", units={"a": "V", "b": "A", "c": "V"})
    assert curves(run.plot()) == ["a c", "b", "d"]


def test_a_length_against_a_length_has_equal_scales():
    run = ball_run(units=UNITS)
    figure = run.plot("third", "y_dot", x="y")
    figure.draw_without_rendering()
    (right, up) = np.diff(figure.axes[0].transData.transform([(0, 0), (10, 1)]), axis=0)[0]
    assert right == approx(up, rel=0.01)  # 10 mm and 1 cm
    assert figure.axes[1].get_aspect() == "auto"
    assert all(axis.get_xlabel() == "$y$ (mm)" for axis in figure.axes)
    assert run.plot("y", x="third", ax=Figure().subplots()).axes[0].get_aspect() == approx(0.1)


@pytest.mark.parametrize(
    ("up", "across", "aspect"),
    [("y", "x", 1), ("y_tip", "x_tip", 1), ("x_dot", "x", "auto"), ("v_x", "x", "auto")],
)
def test_with_no_units_the_names_of_axes_tell_lengths(up, across, aspect):
    run = moving("x y", outputs=dict.fromkeys(["x_tip", "y_tip", "v_x"], np.arange(41.0)))
    assert run.plot(up, x=across).axes[0].get_aspect() == aspect


def colours_seen(figure):
    """How many of the curves' colours are left in the finished picture."""
    (axis,) = figure.axes
    axis.get_legend().remove()
    figure.canvas.draw()
    image = np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255
    colours = [pyplot.matplotlib.colors.to_rgb(line.get_color()) for line in axis.lines]
    return sum((np.abs(image - colour).max(axis=2) < 0.1).sum() > 30 for colour in colours)


def test_each_of_several_curves_that_coincide_is_seen():
    run = ball_run()
    y = run["y"]
    twins = {"same": y, "near": y + 1e-4, "mostly": np.where(run.t < 3, y, 0)}
    assert colours_seen(run.plot(["y", twins], impacts=False)) == 4
    constants = {"a": 0 * y + 0.3, "b": 0 * y + 0.1 * 3}
    assert colours_seen(run.plot(constants, impacts=False, linewidth=2)) == 2


def test_a_run_does_not_hide_an_earlier_one_with_other_samples():
    figure, axes = pyplot.subplots()
    for samples in (401, 801):
        ball_run(samples=samples).plot("y", ax=axes, impacts=False, label=str(samples))
    assert colours_seen(figure) == 2
