import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import modelgen as mg
from modelgen.view.lettering import typeset, typeset_label
from tests.handmade import ball_run

pytestmark = pytest.mark.filterwarnings("error")


def curves(figure):
    return [[line.get_label() for line in axis.lines] for axis in figure.axes]


def legend(axis):
    return [text.get_text() for text in axis.get_legend().get_texts()]


def test_the_default_is_positions_velocities_and_energy_with_impacts():
    run = ball_run()
    figure = run.plot()
    assert [axis.get_ylabel() for axis in figure.axes] == ["positions", "velocities", "energy"]
    for axis, name in zip(figure.axes, ["y", "y_dot", "energy"], strict=True):
        assert_array_equal(axis.lines[0].get_data(), [run.t, run[name]])
        assert [segment[0, 0] for segment in axis.collections[0].get_segments()] == [1, 3]
    assert legend(figure.axes[0]) == ["$y$", "impacts"]
    assert pyplot.gcf() is figure


def test_an_ode_gets_a_panel_for_each_state():
    assert curves(ball_run(coordinates=0, energy=None).plot()) == [["y"], ["y_dot"]]


def test_quantities_get_a_panel_each_and_a_list_shares_one():
    run, y = ball_run(), mg.coordinates("y")
    assert curves(run.plot(y, "third")) == [["y"], ["third"]]
    assert curves(run.plot(quantities=["y", "third"])) == [["y"], ["third"]]
    assert curves(run.plot(quantities="third")) == [["third"]]
    assert curves(run.plot(["y", "third"])) == [["y", "third"]]
    assert curves(run.plot([["y", "third"], "guide"])) == [["y", "third"], ["guide"]]
    assert curves(run.plot({"push": run.contact_forces[0]})) == [["push"]]


def test_degrees_convert_only_the_angles():
    run = ball_run()
    (axis,) = run.plot("y_dot", x="y", degrees=True).axes
    assert_allclose(axis.lines[0].get_data(), [run["y"] * 180 / np.pi, run["y_dot"]])
    assert axis.get_xlabel() == "$y$ (deg)"
    assert_array_equal(axis.collections[0].get_offsets(), [(0, 2), (0, 2)])
    (axis,) = run.plot("y", degrees=["y"]).axes
    assert_allclose(axis.lines[0].get_data(), [run.t, run["y"] * 180 / np.pi])


def test_a_curve_does_not_hide_its_twin():
    run = ball_run()
    lines = run.plot(["y", "third", {"twin": run["y"]}]).axes[0].lines
    assert [line.get_linestyle() for line in lines] == ["-", "-", "--"]


def test_runs_overlay_on_the_users_axes():
    figure, axes = pyplot.subplots(2)
    for label in ("first", "second"):
        assert ball_run().plot("y", "y_dot", ax=axes, label=label, impacts=False) is figure
    assert legend(axes[1]) == ["first", "second"]
    assert curves(ball_run().plot(ax=pyplot.subplots()[1])) == [["y", "y_dot", "energy"]]


def test_a_hundred_thousand_impacts_make_a_bounded_number_of_marks():
    marks = ball_run(200_000).plot("y").axes[0].collections[0].get_segments()
    assert 1000 < len(marks) <= 2000
    assert marks[0][0, 0] == 1 and marks[-1][0, 0] > 199_800


def test_names_are_mathematics_or_else_drawn_as_typed(tmp_path):
    names = [r"\theta_b_dot", r"$\nope$", "_hidden", "two\nlines"]
    run = ball_run(outputs={name: np.arange(41.0) for name in names}, model=r"$\nope$")
    figure = run.plot(names, names[1], x=names[1], path=tmp_path / "plot.png")
    assert legend(figure.axes[0]) == [r"$\dot{\theta}_{b}$", r"\$\nope\$", "_hidden", r"two\nlines"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("samples", [0, 1])
def test_a_run_that_failed_at_once_still_plots(samples):
    assert (
        len(ball_run(samples=samples).plot(["y", "third"]).axes[0].lines[1].get_xdata()) == samples
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"x": "z"}, "no quantity 'z'"),
        ({"degrees": True}, "which is time"),
        ({"path": "plot.doc"}, r"\.png"),
        ({"colour": "red"}, "colour"),
        ({"ax": 3}, "Matplotlib Axes"),
        ({"quantities": {"short": [1, 2]}}, "41 samples"),
    ],
)
def test_a_bad_argument_is_named_before_a_figure_opens(arguments, said):
    with pytest.raises(mg.ModelError, match=said):
        ball_run().plot(**arguments)
    assert not pyplot.get_fignums()


def test_conserved_energy_is_drawn_level_with_its_drift_in_words():
    axis = ball_run(energy=2 + np.linspace(0, 3e-11, 41)).plot("energy").axes[0]
    assert axis.get_ylim() == pytest.approx((1.9, 2.1))
    assert [text.get_text() for text in axis.texts] == ["constant within 3e-11"]


def test_default_panels_part_curves_of_very_different_size():
    t = np.linspace(0, 4, 41)
    y = [100 + 24 * np.sin(t), np.sin(t), 90 + 20 * np.cos(t), np.full(41, 0.5)]
    run = ball_run(y=np.array(y * 2), states=tuple("abcdefgh"), coordinates=4, resample=None)
    run.events.after, run.sol = np.zeros((8, 2)), None
    parted = [["a", "c"], ["b", "d"], ["e", "g"], ["f", "h"], ["energy"]]
    assert curves(run.plot()) == parted
    assert curves(run.plot(ax=pyplot.subplots(3)[1])) == [list("abcd"), list("efgh"), ["energy"]]


@pytest.mark.parametrize(
    ("name", "drawn"),
    [
        ("theta_dot", r"$\dot{\theta}$"),
        ("x_2_ddot", r"$\ddot{x}_{2}$"),
        ("theta_2m_dot_dot", r"$\ddot{\theta}_{2m}$"),
        ("q12", "$q_{12}$"),
        ("m_cart", r"$m_{\mathrm{cart}}$"),
        (r"\omega_{1,2}", r"$\omega_{\mathrm{1,2}}$"),
        ("energy", "energy"),
        ("die_x_dot", "die_x_dot"),
        (r"x_\nope", r"x_\nope"),
        ("x_", "x_"),
        ("$x$", r"\$x\$"),
    ],
)
def test_only_a_safe_name_is_typeset(name, drawn):
    assert typeset(name) == drawn


def test_a_label_may_hold_tex_that_parses():
    labels = [r"$m_1 \vec{g}$", r"$\nope$", "A", "5$ or 6$", "theta"]
    drawn = [r"$m_1 \vec{g}$", r"\$\nope\$", "A", r"5\$ or 6\$", r"$\theta$"]
    assert [typeset_label(label) for label in labels] == drawn


NOTEBOOK = """
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

class Shell(InteractiveShell):
    def enable_gui(self, gui=None): pass

shell = Shell.instance()
shell.run_cell("%matplotlib inline\\nfrom tests.handmade import ball_run\\nimport ipywidgets")
for cell in [
    "ball_run().plot('y')",
    "figure = ball_run().plot('y')",
    "figure",
    "ipywidgets.interactive(lambda end: ball_run(end).plot('y'), end=4)",
    "f = ball_run().plot('y'); display(f); f.axes[0].set_title('again'); display(f)",
]:
    with capture_output() as shown:
        shell.run_cell(cell, store_history=True).raise_error()
    print(sum("image/png" in output.data for output in shown.outputs), end=" ")
"""


@pytest.mark.slow
def test_a_notebook_shows_a_figure_once_for_each_time_that_it_is_asked():
    pytest.importorskip("ipywidgets")
    counts = subprocess.check_output([sys.executable, "-c", NOTEBOOK], text=True)
    assert counts.split()[-5:] == ["1", "1", "1", "1", "2"]
