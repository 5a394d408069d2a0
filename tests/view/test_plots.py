import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import modelgen as mg
from tests.handmade import ball_run

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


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
    assert legend(figure.axes[0]) == ["y", "impacts"]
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
    assert axis.get_xlabel() == "y (deg)"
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


def test_awkward_names_are_drawn_as_typed(tmp_path):
    names = [r"\theta_b_dot", r"$\nope$", "_hidden", "two\nlines"]
    run = ball_run(outputs={name: np.arange(41.0) for name in names}, model=r"$\nope$")
    figure = run.plot(names, names[1], x=names[1], path=tmp_path / "plot.png")
    assert legend(figure.axes[0]) == [r"\theta_b_dot", r"\$\nope\$", "_hidden", r"two\nlines"]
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
