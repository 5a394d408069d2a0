"""The live page's sliders, address, messages and camera, worked as a teacher would work them."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.view.browser import DESKTOP, PHONE, STILL
from tests.view.web.live import MESSAGE, box, built, impact_times, page_of, play_to, track

pytest.importorskip("ziglang")
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

IS_BLANK = """[context, graphContext].every((each) => {
  const { data } = each.getImageData(0, 0, each.canvas.width, each.canvas.height);
  return new Set(new Uint32Array(data.buffer)).size === 1;
})"""
# The part of the way to the canvas's edge that the furthest mark has come, in each frame.
WATCH_EDGES = """(() => {
  const draw = drawMark;
  window.reached = [];
  drawMark = (context, pen, points, middleX, middleY) => {
    reached.push(Math.max(...points.flatMap(([x, y]) => [x / middleX, y / middleY]).map(Math.abs)));
    draw(context, pen, points, middleX, middleY);
  };
})()"""


def shown(browser, name):
    return browser(f"document.querySelector({box(name)!r}).value")


def values(browser):
    return browser("Object.fromEntries(sliders.map(({ name, value }) => [name, value]))")


def test_a_linkage_keeps_its_assembly_when_its_drivers_speed_jumps(browser):
    browser.open(page_of("four_bar.py"), **STILL)
    play_to(browser, 2)
    browser("window.first = run")
    for along in (0.15, 0.95, 0.05, 0.55, 0.25, 0.85, 0.35, 0.75, 0.45, 0.65):
        before = browser("run.last[0]")
        browser.click(track("omega"), along)
        play_to(browser, before + 0.1)
        coupler, rocker = browser("[run.last[2], run.last[3]]")
        assert np.sin(rocker - coupler) > 0
        assert browser("run === first && !run.ended")


def test_a_run_that_cannot_start_clears_the_old_one_and_its_message_can_be_dismissed(browser):
    browser.open(page_of("four_bar.py"), **STILL)
    browser.wait_for("run.last && !run.fresh")
    assert not browser(IS_BLANK)
    for dismiss in (lambda: browser.click("#dismiss"), lambda: browser.press("Escape")):
        browser.enter(box("b"), "0.2" if shown(browser, "b") != "0.2" else "0.21")
        browser.wait_for("!run.outdated && run.ended && !run.fresh")
        assert "Defaults" in browser(MESSAGE) and browser(IS_BLANK)
        assert browser.box("#message")["top"] >= browser.box("#views")["bottom"]
        dismiss()
        assert browser("message.hidden")
    browser.click("#defaults")
    browser.wait_for("run.last && !run.fresh")
    assert shown(browser, "b") == "0.12" and not browser(IS_BLANK)


@pytest.mark.parametrize(("speed", "end"), [(10, 30), (100, 150)])
def test_the_camera_keeps_up_with_a_falling_box(browser, speed, end):
    browser.open(page_of("jack_box.py"), **STILL)
    browser(WATCH_EDGES)
    play_to(browser, end, speed)
    assert browser("run.last[2]") < -100  # the box has sunk by ten times its size
    assert 0.5 < max(browser("reached")) < 1


def test_a_typed_value_is_exact_and_the_address_shares_it(browser):
    browser.open(page_of("jack_box.py"), **STILL)
    browser.enter(box("e"), "0.3")
    browser.wait_for("location.hash === '#e=0.3'")
    expected = built("jack_box.py").simulate(3, params={"e": 0.3}).events.t[:3]
    for _ in ("as typed", "as shared"):
        assert shown(browser, "e") == "0.3"
        play_to(browser, 3)
        assert impact_times(browser)[:3] == approx(expected, abs=1e-8)
        browser.open(page_of("jack_box.py"), fragment=browser("location.hash"), **STILL)
    browser.click("#defaults")
    browser.wait_for("!location.href.includes('#')")


def test_a_box_takes_any_number_and_says_so_if_it_holds_none(browser):
    browser.open(page_of("jack_box.py"), **STILL)
    for typed in ("1.62", "0.123456789", "100"):
        browser.enter(box("g"), typed)
        assert shown(browser, "g") == typed and values(browser)["g"] == float(typed)
        assert browser(f"document.querySelector({track('g')!r}).value") == typed
    browser.wait_for("!run.outdated")
    for typed in ("1,5", "1/2", "e"):
        browser.enter(box("g"), typed)
        assert shown(browser, "g") == "100" and "Type a number" in browser(MESSAGE)


def test_a_new_run_leaves_a_half_typed_number_alone(browser):
    browser.open(page_of("jack_box.py"), **STILL)
    browser.click(box("g"))
    browser("document.activeElement.select()")
    for key in "1.6":
        browser.press(key)
    browser("run.outdated = true")
    browser.wait_for("!run.outdated")
    for key in ["2", "Enter"]:
        browser.press(key)
    assert values(browser)["g"] == 1.62


def test_a_drag_gives_the_value_that_it_shows(browser):
    browser.open(page_of("jack_box.py"), **STILL)
    browser.click(track("e"), 0.99)
    browser.press("ArrowLeft")
    assert shown(browser, "e") == "0.99"
    browser.click(track("g"), 0.3)
    assert values(browser)["g"] == float(shown(browser, "g")) == round(values(browser)["g"], 2)


def test_only_a_sliders_name_with_a_number_counts_in_an_address(browser):
    junk = "#e=0&g=NaN&mu=&l_j=0x1&lift=1e999&torque=1e+3&m_b=<img>&__proto__=1&x=2&%=%"
    browser.open(page_of("jack_box.py"), fragment=junk, **STILL)
    own = built("jack_box.py").simulate(0).params
    assert values(browser) == own | {"e": 0, "torque": 1000}
    assert "g=NaN, mu=, l_j=0x1, lift=1e999, m_b=<img>" in browser(MESSAGE)
    browser("location.hash = 'g=1.62'")
    browser.wait_for("sliders.some(({ value }) => value === 1.62)")
    assert values(browser) == own | {"g": 1.62} and shown(browser, "g") == "1.62"


def test_space_pauses_after_a_click_on_any_control_but_presses_a_button_after_tab(browser):
    browser.open(page_of("jack_box.py"))
    for control in ("#reset", "#defaults", "#closer", track("g"), box("g")):
        browser("setPlaying(true)")
        browser.click(control)
        browser.wait_for("!run.outdated && run.last?.[0] > 0")
        browser("window.before = run")
        browser.press(" ")
        assert browser("[playing, run === before]") == [False, True]
    browser.click("#step")
    browser.press("Tab")
    browser.press(" ")
    assert browser("[document.activeElement.id, playing, run === before]") == [
        "reset",
        False,
        False,
    ]


def test_step_moves_the_live_clock(browser):
    browser.open(page_of("jack_box.py"), **STILL)
    browser.wait_for("clock.textContent === 't = 0.00 s'")
    browser.click("#step")
    browser.wait_for("clock.textContent === 't = 0.02 s'")
    assert browser("[run.last[0], playing]") == [approx(1 / 60), False]
    assert browser("description.innerText").startswith("A square jack tumbles")


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_a_robots_sliders_have_whole_names_beside_their_values_and_the_files_limits(browser, size):
    browser.open(page_of("arm.urdf"), size, **STILL)
    for name in ("waist_effort", "shoulder_effort", "elbow_effort"):
        label = f".slider:has({track(name)}) span"
        text, value = browser.box(label), browser.box(box(name))
        find = "document.querySelector({!r})".format
        assert browser(f"{find(label)}.innerText") == name and text["height"] < 25
        assert browser(f"{find(label)}.scrollWidth <= {find(label)}.clientWidth")
        assert 0 < value["left"] - text["right"] < 10 and value["top"] < text["top"]
        assert browser(f"[{find(track(name))}.min, {find(track(name))}.max]") == ["-200", "200"]
    assert browser("document.documentElement.scrollWidth") == size[0]


def test_a_slider_that_only_sets_the_start_says_that_it_waits(browser):
    x, height, rate = sp.symbols("x height rate")
    model = mg.ODE({x: rate}, params={height: 1, rate: 1}, initial={x: height})
    browser.open(mg.build(model).explore().to_html(), **STILL)
    hints = "[...document.querySelectorAll('.slider em')].map((x) => x.checkVisibility())"
    play_to(browser, 0.1)
    for name in ("height", "rate"):
        browser.enter(box(name), "2")
    assert browser(hints) == [True, False]
    browser.click("#reset")
    browser.wait_for("run.last?.[1] === 2")
    assert browser(hints) == [False, False]
