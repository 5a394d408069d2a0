import html
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import modelgen as mg
from modelgen.view.scene.picture import marks
from tests.handmade import ball_run
from tests.view.browser import PHONE, STILL
from tests.view.scenes import flat_run, marked_run, solid_run

HOSTILE = '</title></script><img src=x onerror="hacked=1"><!--$data'
# The marks of each of some frames, as they are handed to a canvas of the film's own size.
SPY = """(() => {
  let drawn;
  const { width, height } = page.film.camera;
  context.canvas.style = `width: ${width}px; height: ${height}px; font-size: ${USUAL_REM}px`;
  context.fillRect = context.fillText = () => {};
  drawMark = (_, pen, points) => drawn.push([
    { ...pen, colour: pen.colour.slice(0, 7) }, points.map((point) => point.slice(0, 2)),
  ]);
  return %s.map((frame) => ((drawn = []), seek(frame), drawn));
})()"""
CORNER = "[...context.getImageData(1, 1, 1, 1).data]"


def test_a_page_stands_alone_and_a_notebook_gets_the_same(tmp_path):
    animation = ball_run().animate(tmp_path / "ball.html")
    page = (tmp_path / "ball.html").read_text("utf-8")
    assert not re.search(r"src=|href=|https?:", page)
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', animation._repr_html_())[1]) == page


def test_hostile_names_stay_text(browser):
    run = ball_run(
        model=HOSTILE, description=f"`{HOSTILE}`\n\n{HOSTILE}", outputs={HOSTILE: np.arange(41.0)}
    )
    run.scene[1]["label"] = HOSTILE
    browser.open(run.animate(plot=[HOSTILE]).to_html())
    assert browser("[document.title, document.images.length, window.hacked]") == [HOSTILE, 0, None]
    assert browser("[...letterings.values()].map((each) => each.text)") == [HOSTILE]
    texts = "[...document.querySelectorAll('h1, #description p')].map((x) => x.textContent)"
    assert browser(texts) == [HOSTILE] * 3


def test_graphs_and_the_clock_show_units_as_text_and_dash_a_hidden_curve(browser):
    y = ball_run()["y"]
    run = ball_run(outputs={"twin": y}, units={"t": HOSTILE, "y": "m", "twin": "m"}, resample=None)
    browser.open(run.animate(plot=[["y", "twin"]]).to_html(), **STILL)
    looks = browser("graphs[0].map(({label, dashes}) => [label, dashes])")
    assert looks == [["$y$ (m)", []], ["twin (m)", [4, 4]]]
    assert browser("[clock.textContent, window.hacked]") == [f"t = 0.00 {HOSTILE}", None]


def test_the_jack_touches_the_walls_and_never_crosses_them(browser):
    run = mg.build(Path(__file__).parents[3] / "models" / "jack_box.py").simulate(10, dt=1)
    animation = run.animate()
    browser.open(animation.to_html(), **STILL)
    drawn = browser(SPY % list(range(len(animation.times))))
    frames = np.array([[points for _, points in frame] for frame in drawn]) @ [1, 1j]
    box, jack = frames[:, 0, :, np.newaxis], frames[:, 1, np.newaxis, :]
    walls = np.roll(box, -1, axis=1) - box
    gaps = ((jack - box) * np.abs(walls) / walls).imag.min(axis=(1, 2))  # in pixels

    assert np.abs(walls) == approx(np.abs(walls[0, 0, 0]), abs=1e-3)  # equal axes
    assert np.abs(walls).min() > 250  # the camera has followed the sinking box
    assert gaps.min() > -1e-3
    touching = animation.times[gaps < 1e-3]
    assert len(run.events) > 10
    assert all(np.abs(touching - t).min() <= 1 / animation.fps for t in run.events.t[:-1])


@pytest.mark.parametrize(
    ("run", "view"),
    [
        *[(flat_run, None), (flat_run, (20, -70)), (solid_run, None), (solid_run, (-15, 130))],
        *[(marked_run, None), (marked_run, (20, -70)), (partial(marked_run, True), None)],
    ],
)
def test_the_page_draws_what_a_gif_does(browser, run, view):
    animation, frames = run().animate(view=view), [7, 61, 140]
    browser.open(animation.to_html(), **STILL)
    for frame, drawn in zip(frames, browser(SPY % frames), strict=True):
        expected = list(marks(animation._film, frame))
        assert len(drawn) == len(expected)
        for (pen, points), (own_pen, own_points) in zip(drawn, expected, strict=True):
            assert {
                key: pen.get(key, "" if key == "text" else 0) for key in vars(own_pen)
            } == approx(vars(own_pen), abs=1e-3)
            np.testing.assert_allclose(points, own_points, atol=0.05)


def test_space_a_click_and_the_arrow_keys_work_the_player(browser):
    browser.open(ball_run().animate().to_html())
    browser.wait_for("slider.value > 0")
    for act in (
        lambda: browser.press(" "),
        lambda: browser.click("#scene"),
        lambda: browser.click("#play"),
        lambda: browser.press(" "),  # with the button in focus, which must not act twice
    ):
        before = browser("play.textContent")
        act()
        assert {before, browser("play.textContent")} == {"Play", "Pause"}
    browser.click("#frame")
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        browser.press(key)
    assert browser("[slider.value, play.textContent]") == ["101", "Play"]


def test_a_drag_turns_a_3d_view_and_is_no_click(browser):
    browser.open(solid_run().animate(view=(20, -60)).to_html(), **STILL)
    picture = "context.canvas.toDataURL()"
    before = browser(picture)
    browser.click("#scene", drag=(50, 25))
    browser.press("ArrowLeft", shift=True)
    assert browser("[view.elevation, view.azimuth, playing]") == [30, -75, False]
    assert browser(picture) != before


def test_the_readers_dark_mode_and_reduced_motion_are_respected(browser):
    page = ball_run().animate().to_html()
    browser.open(page, color_scheme="light")
    assert browser(CORNER) == [255] * 4 and browser("playing")
    browser.open(page, color_scheme="dark", **STILL)
    assert max(browser(CORNER)[:3]) < 50 and browser("play.textContent") == "Play"


@pytest.mark.parametrize("plot", [(), ["x"]])
def test_on_a_phone_the_picture_fills_the_width_and_the_buttons_fit_a_finger(browser, plot):
    browser.open(flat_run().animate(plot=plot).to_html(), PHONE, **STILL)
    assert browser("document.documentElement.scrollWidth") == PHONE[0]
    assert browser.box("#scene canvas")["width"] == PHONE[0]
    assert browser.box("nav")["top"] == approx(browser.box("#views")["bottom"])
    assert browser.box("nav")["bottom"] <= PHONE[1]
    for control in map(browser.box, ("#play", "#frame", "#speed")):
        assert min(control["width"], control["height"]) >= 44


def test_on_a_phone_a_notebooks_frame_shrinks_with_its_picture(browser):
    frame = flat_run().animate()._repr_html_()
    browser.open(f'<meta name="viewport" content="width=device-width">{frame}', PHONE, **STILL)
    asked, shown = browser("document.querySelector('iframe').height"), browser.box("iframe")
    assert shown["width"] < PHONE[0] and shown["height"] < 0.8 * float(asked)
