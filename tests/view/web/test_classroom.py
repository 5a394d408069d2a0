"""What both pages offer a class, tried on the player: heading, zoom, readouts and colours."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.cli import main
from modelgen.view.style import COLOURS
from tests.handmade import ball_run
from tests.view.browser import DESKTOP, PHONE, PROJECTOR, STILL
from tests.view.scenes import solid_run
from tests.view.web.live import MODELS

pytestmark = pytest.mark.slow

# Where the scene's discs are drawn, in the window's pixels.
PARTICLES = """(() => {
  const [found, { x, y }] = [[], context.canvas.getBoundingClientRect()];
  context.arc = function (...given) {
    const at = this.getTransform().transformPoint({ x: given[0], y: given[1] });
    found.push([x + at.x, y + at.y]);
    Object.getPrototypeOf(this).arc.apply(this, given);
  };
  redraw();
  delete context.arc;
  return found;
})()"""


@cache
def ball_page():
    text = "A ball is dropped\nfrom `y = 1`.\n\nTry:\n- a lower floor\n- less gravity"
    return ball_run(description=text, units={"t": "s", "y": "m"}).animate(plot=["y"]).to_html()


def ball(browser):
    return np.array(browser(PARTICLES)[-1])


def pixel(browser, at):
    x, y = np.round(at - [browser.box("#scene")[axis] for axis in "xy"] - 0.5).tolist()
    return browser(f"[...context.getImageData({x}, {y}, 1, 1).data]")[:3]


def test_the_heading_has_the_name_and_the_descriptions_paragraphs(browser):
    browser.open(ball_page(), **STILL)
    assert browser("[...document.querySelectorAll('h1, header p')].map((x) => x.innerText)") == [
        "ball",
        "A ball is dropped from y = 1.",
        "Try:\n- a lower floor\n- less gravity",
    ]


@pytest.mark.parametrize("size", [DESKTOP, PROJECTOR, PHONE, (640, 360)])
def test_the_page_fills_its_window_and_no_more(browser, size):
    browser.open(ball_page(), size, **STILL)
    views, root = browser.box("#views"), "document.documentElement"
    assert browser(f"[{root}.scrollWidth, {root}.scrollHeight]") == list(size)
    assert views["width"] == size[0] and views["height"] > 0.55 * size[1]
    assert browser.box("nav")["bottom"] == approx(size[1])
    assert browser("magnification(context.canvas)") == approx(1.4 if size == PROJECTOR else 1, 0.01)


def test_the_wheel_zooms_about_the_pointer_a_drag_pans_and_fit_undoes_both(browser):
    browser.open(ball_page(), **STILL)
    start = ball(browser)
    pointer = np.round(start + [40, 30])
    browser.mouse("mouseWheel", *pointer.tolist(), deltaX=0, deltaY=-100)
    browser.wait_for("zoom > 1")
    zoomed = ball(browser)
    assert zoomed - pointer == approx(browser("zoom") * (start - pointer), abs=0.3)
    browser.click("#scene", drag=(60, -25))
    assert ball(browser) == approx(zoomed + [60, -25], abs=0.01) and not browser("playing")
    browser.click("#fit")
    assert ball(browser) == approx(start)
    browser.click("#closer")
    browser.press("+")
    browser.press("-")
    assert browser("zoom") == approx(1.25)


def test_two_fingers_zoom(browser):
    browser.open(ball_page(), PHONE, **STILL)
    for kind, apart in (("touchStart", 40), ("touchMove", 80)):
        fingers = [{"x": 180 + side * apart, "y": 250} for side in (-1, 1)]
        browser.call("Input.dispatchTouchEvent", type=kind, touchPoints=fingers)
    browser.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
    assert browser("[zoom, playing]") == [approx(2), False]


def test_shift_and_a_drag_pan_a_3d_view(browser):
    browser.open(solid_run().animate(view=(20, -60)).to_html(), **STILL)
    start = ball(browser)
    browser.click("#scene", drag=(50, 25), shift=True)
    assert ball(browser) == approx(start + [50, 25], abs=0.01)
    assert browser("[view.elevation, view.azimuth]") == [20, -60]


def test_a_button_and_a_key_work_the_full_screen(browser):
    browser.open(ball_page(), **STILL)
    browser.click("#full")
    browser.wait_for("document.fullscreenElement?.contains(play)")
    browser.press("f")
    browser.wait_for("!document.fullscreenElement")


def test_a_notebooks_frame_may_fill_the_screen(browser):
    browser.open(ball_run().animate()._repr_html_(), **STILL)
    frame = browser.box("iframe")
    while not browser("Boolean(document.fullscreenElement)"):  # until the frame takes clicks
        for kind in ("mousePressed", "mouseReleased"):
            browser.mouse(kind, frame["right"] - 25, frame["top"] + 25, button="left", clickCount=1)
        browser("new Promise((done) => setTimeout(done, 200))")
    assert browser("document.fullscreenElement.tagName") == "IFRAME"
    browser("document.exitFullscreen()")


def test_step_moves_the_clock_and_the_readout_follows_it_or_the_pointer(browser):
    browser.open(ball_page(), **STILL)
    browser("seek(24)")
    browser.click("#step")
    assert browser("clock.textContent") == "t = 0.50 s"
    assert float(browser.captions()[0][0]) == approx(0.75, abs=2e-3)

    browser("seek(200)")
    graphs = browser.box("#graphs")
    browser.mouse("mouseMoved", graphs["x"] + 0.55 * graphs["width"], graphs["y"] + 200)
    browser.wait_for("pointed !== null")
    [value, *_], *_, [time, *_] = browser.captions()
    t = float(time.removeprefix("t = ").removesuffix(" s"))
    assert 1.5 < t < 2.5 and float(value) == approx(1 - (t - 2) ** 2, abs=5e-3)


@pytest.mark.parametrize(
    ("middle", "swing"), [(101325, 0.2), (-6.4e12, 3e7), (1e-9, 1e-14), (0, 1e-20), (0, 1e30)]
)
def test_ticks_are_distinct_whole_and_true(browser, middle, swing):
    values = middle + swing * np.sin(2 * ball_run().t)
    browser.open(ball_run().animate(plot=[{"p": values}]).to_html(), **STILL)
    captions = browser.captions()
    assert all(left >= 0 for _, left, _, _ in captions)
    axis = max(y for *_, y in captions)
    [readout, *levels] = [float(text) for text, *_, y in captions if y < axis and text != "p"]
    assert readout == approx(middle, abs=swing / 100) and len(levels) >= 4
    assert np.diff(levels) == approx(levels[1] - levels[0], rel=1e-6, abs=0)
    assert 1.5 * swing < levels[-1] - levels[0] < 2.3 * swing


def test_late_times_have_ticks_that_stay_apart(browser):
    run = ball_run(times=1e6 + np.linspace(0, 0.5, 41), resample=None)
    browser.open(run.animate(plot=["y"]).to_html(), **STILL)
    captions = browser.captions()
    times = [each for each in captions if each[3] == captions[-1][3]][1:]
    assert len({text for text, *_ in times}) == len(times) >= 2
    assert all(a[2] < b[1] for a, b in zip(times, times[1:], strict=False))


@cache
def beads():
    """Three beads with colours of their own, and two with none. The last has two coordinates."""
    *xs, y = mg.coordinates("a b c d e y")
    colours, heights = ["white", "black", COLOURS[0], None, None], [0, 1, 2, 3, 4 + y]
    model = mg.Lagrangian(
        sum(x.diff(mg.t) ** 2 for x in [*xs, y]),
        [*xs, y],
        initial={x.diff(mg.t): k / 9 for k, x in enumerate([*xs, y], 1)},
        outputs={"other": sp.sin(mg.t)},
        scene=[
            mg.Particle((x, height), 1, color=colour)
            for x, height, colour in zip(xs, heights, colours, strict=True)
        ],
    )
    return mg.build(model).simulate(1).animate(plot=[["d", "e", "y", "other"], ["d_dot", "c_ddot"]])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_users_colours_are_the_same_in_both_themes_and_can_be_seen(browser, scheme):
    browser.open(beads().to_html(), color_scheme=scheme, **STILL)
    centres = np.unique(browser(PARTICLES), axis=0)[::-1]
    found = [pixel(browser, centre) for centre in centres[:3]]
    assert found == [[255, 255, 255], [0, 0, 0], [0, 0x72, 0xB2]]
    lost = centres[0 if scheme == "light" else 1]
    edge = [pixel(browser, lost + [offset, offset])[0] for offset in range(4, 9)]
    assert any(60 < red < 220 for red in edge)


def test_curves_have_their_bodies_colours_and_dashes_tell_one_bodys_apart(browser):
    browser.open(beads().to_html(), **STILL)
    _, _, c, d, e = browser("page.film.items.map((item) => item.colour)")
    first, second = browser("graphs.map((curves) => curves.map((x) => [x.colour, x.dashes]))")
    assert [colour for colour, _ in first[:3] + second] == [d, e, e, d, c]
    assert first[1][1] != first[2][1] and first[3][0] not in (c[:7], d, e)


def test_the_command_puts_graphs_beside_the_picture_at_a_view_and_a_speed(browser, tmp_path):
    path, options = tmp_path / "x.html", "--t-end 1 --quantities x_j --view 30 -60 --speed 0.5"
    assert main(["run", str(MODELS / "jack_box.py"), "--animate", str(path), *options.split()]) == 0
    browser.open(path.read_text("utf-8"), **STILL)
    assert browser("graphs.flat().map((curve) => curve.label)") == ["$x_{j}$ (m)"]
    assert browser.box("#graphs")["left"] == browser.box("#scene")["right"] > 0
    assert browser("[view.elevation, view.azimuth, instants.length]") == [30, -60, 101]
    assert browser("description.innerText").startswith("A square jack tumbles")
