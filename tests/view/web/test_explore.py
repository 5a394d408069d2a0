"""The live page, in a real browser."""

import html
import math
import re
from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.cli import main
from modelgen.explore import wasm
from modelgen.explore.sliders import sliders_of
from modelgen.graph.functions import FUNCTIONS
from tests.view.browser import PHONE, STILL
from tests.view.web.live import MESSAGE, MODELS, built, impact_times, page_of, play_to, slide

pytest.importorskip("ziglang")
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

JACK = MODELS / "jack_box.py"
HOSTILE = '</script><img src=x onerror="hacked=1">'


def jack():
    return built(JACK.name)


@cache
def sceneless():
    """x = x0 / (1 - growth x0 t), beside an oscillator whose steps shrink as it quickens."""
    x, c, s, growth, pitch = sp.symbols("x c s growth pitch")
    odd = sp.Symbol(HOSTILE)
    model = mg.ODE(
        {x: growth * x**2, c: -pitch * s, s: pitch * c + odd},
        params={growth: 0, pitch: 1, odd: 0},
        initial={x: 1, c: 1},
        events=[mg.Event(x - 0.25, terminal=True, name=HOSTILE)],
        name=HOSTILE,
    )
    return mg.build(model)


def test_the_jacks_page_is_one_small_file_and_a_notebook_gets_the_same(tmp_path):
    explorer = jack().explore(tmp_path / "jack.html")
    page = (tmp_path / "jack.html").read_text("utf-8")
    assert len(page.encode()) < 500_000 and not re.search(r"src=|href=|https?:", page)
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', explorer._repr_html_())[1]) == page


def test_the_live_jack_strikes_when_the_native_one_does_and_takes_a_new_restitution(browser):
    browser.open(jack().explore(sliders={"e": (0, 1)}).to_html(), **STILL)
    play_to(browser, 3)
    assert impact_times(browser)[:4] == approx(jack().simulate(3).events.t[:4], abs=1e-8)

    browser.click("#reset")
    browser.press("ArrowRight")
    browser.wait_for("run.last?.[0] > 0")  # under way, and short of the first impact
    slide(browser, 0, 0.5)
    play_to(browser, 5)
    softer = jack().simulate(5, params={"e": 0.5}).events.t
    assert impact_times(browser)[:4] == approx(softer[:4], abs=1e-8)
    assert browser("document.querySelector('label input').value") == "0.5"


def test_the_buttons_and_keys_work_and_fit_a_phone(browser):
    browser.open(page_of(JACK.name), PHONE)
    browser.wait_for("run.last?.[0] > 0")
    browser.press(" ")
    assert browser("play.textContent") == "Play"
    browser.click("#reset")
    browser.wait_for("run.last?.[0] === 0")
    browser.press("ArrowRight")
    browser.wait_for("run.last[0] > 0")
    assert browser("run.last[0]") <= 1 / 60 + 1e-12
    assert browser("document.documentElement.scrollWidth") == PHONE[0]
    for control in map(
        browser.box, ("#play", "#step", "#reset", "#defaults", "#speed", "[type=range]")
    ):
        assert min(control["width"], control["height"]) >= 44 and control["bottom"] <= PHONE[1]


def test_sliders_that_cannot_start_say_why_and_reset_recovers(browser):
    browser.open(jack().explore(sliders={"x_j": (0, 20)}).to_html())
    slide(browser, 0, 20)
    browser.wait_for("run.ended")
    assert "inside its wall" in browser(MESSAGE)
    browser.click("#reset")
    browser.wait_for("run.last?.[0] > 0")
    assert browser("document.querySelector('label input').value") == "0.5"
    assert "back at their defaults" in browser(MESSAGE)


def test_a_change_that_the_state_forbids_starts_a_new_run(browser):
    browser.open(jack().explore(sliders={"l_b": (0.1, 10)}).to_html(), **STILL)
    play_to(browser, 1, speed=1)
    slide(browser, 0, 0.1)  # smaller than the jack, so the new run cannot start either
    browser.wait_for("run.ended")
    assert browser(MESSAGE).startswith("The run failed at t = 0 s. A contact starts")


def test_sliders_graphs_and_markers_follow_the_models_units_and_values(browser):
    x, twin, push = sp.symbols("x twin push")
    model = mg.ODE(
        {x: 1, twin: 1},
        params={push: 4},
        scene=[mg.Rod(0, 30), mg.Force(30, (0, push)), mg.Angle(0, 1, sp.exp(sp.I * x))],
        units={x: "mm", twin: "mm", push: "kg*mm/ms**2", "t": "ms"},
    )
    browser.open(mg.build(model).explore(sliders={push: (0, 1e6), x: (0, 1)}).to_html(), **STILL)
    units = browser("[...document.querySelectorAll('label small')].map((x) => x.textContent)")
    assert units == ["kg·mm/ms²", "mm"]
    looks = browser("page.graphs[0].map(({label, dashes}) => [label, dashes])")
    assert looks == [["$x$ (mm)", []], ["twin (mm)", [4, 4]]]
    assert browser("[instant(1), page.film.lengthUnit]") == ["t = 1 ms", "mm"]

    def points(kind):
        item = f"page.film.items.find((item) => item.kind === {kind!r})"
        found = browser(f"place({item}, run.last.subarray(page.firstSceneColumn)).points")
        return np.array(found) @ [1, 1j, 0]

    play_to(browser, 4, speed=2)
    usual, now = np.diff(points("force")), browser("run.last[0]")
    assert np.unwrap(np.angle(points("angle")[1:-1]))[-1] == approx(now % (2 * np.pi))
    for value, part in ((2, 0.5), (1e6, 1.25)):
        slide(browser, 0, value)
        play_to(browser, browser("run.last[0]") + 0.5, speed=2)
        assert np.diff(points("force")) == approx(part * usual)


def test_a_model_with_no_scene_gets_graphs_and_says_how_its_run_ended(browser):
    browser.open(sceneless().explore().to_html(), **STILL)
    assert browser("[scene.hidden, page.graphs.length]") == [True, 3]
    slide(browser, 0, 1)
    play_to(browser, 2)
    assert browser(MESSAGE).startswith("The run failed at t = 1. The steps shrank")
    t, x = np.array(browser("[run.t, run.curves[0][0].values]"))
    assert 1 / x[t < 0.99] == approx(1 - t[t < 0.99])

    slide(browser, 0, -1)
    play_to(browser, 4)
    assert browser(MESSAGE).startswith(f'Event "{HOSTILE}" stopped the run at t = 3.')
    names = browser("[...document.querySelectorAll('label span')].map((name) => name.textContent)")
    assert names == ["growth", "pitch", HOSTILE]
    assert browser("[document.title, document.images.length, window.hacked]") == [HOSTILE, 0, None]


def test_a_model_that_cannot_keep_up_says_so_on_a_phone_and_leaves_the_page_alive(browser):
    browser.open(sceneless().explore(sliders={"pitch": (1, 1e9)}).to_html(), PHONE, **STILL)
    slide(browser, 0, 1e9)
    browser.click("#play")
    browser.wait_for("element('status').textContent.includes('too slow')")
    assert 0 < browser("run.last[0]") < 0.01
    status = browser.box("#status")
    assert status["right"] <= PHONE[0] and status["bottom"] <= PHONE[1]
    assert (
        browser(f"document.elementFromPoint({status['x'] + 5}, {status['y'] + 5}).id") == "status"
    )
    assert browser("element('status').scrollWidth <= element('status').clientWidth")
    browser.click("#defaults")
    browser.wait_for("run.last?.[0] > 0.1")


def test_the_pages_libm_agrees_with_pythons(browser):
    names = [name for name in FUNCTIONS if hasattr(math, name)]
    points = [-5.5, -1.6, -0.3, 1e-9, 0.7, 1.4, 1.5, 3.0, 12.0]
    browser.open(f"<script>{wasm.own_file('libm.js')}</script>")
    for name in names:
        for x, value in zip(points, browser(f"{points}.map((x) => libm.{name}(x))"), strict=True):
            if value is not None:  # outside its domain
                assert value == approx(getattr(math, name)(x), rel=1e-13, abs=0), name
    assert browser("libm.fma(1 + 2 ** -30, 1 + 2 ** -30, -(1 + 2 ** -29))") == 2**-60
    assert browser("libm.nextafter(-1, 0)") == math.nextafter(-1, 0)


def test_default_sliders_lie_around_each_value():
    found = {s.name: (s.low, s.value, s.high) for s in sliders_of(jack()._backend, None)}
    assert list(found) == list(jack().params)
    assert [found[name] for name in ("e", "mu", "l_b")] == [(0, 1, 1), (0, 0, 1), (2.5, 10, 20)]


def test_the_command_writes_the_page(tmp_path):
    path = tmp_path / "jack.html"
    options = ["--slider", "e=0.2:0.9", "--quantities", "x_j+y_j", "--view", "30", "-60"]
    assert main(["explore", str(JACK), "-o", str(path), *options]) == 0
    assert '"name":"e","low":0.2,"high":0.9,"value":0.9' in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"path": "jack.gif"}, r"\.html"),
        ({"sliders": ["e"]}, "must be a dict"),
        ({"sliders": {"ee": (0, 1)}}, "'ee'"),
        ({"sliders": {"e": (1, 0)}}, "the smaller first"),
        ({"sliders": {"e": (0, np.inf)}}, "finite"),
        ({"sliders": {"e": 0.5}}, r"\(low, high\)"),
        ({"plot": ["z"]}, "no quantity 'z'"),
        ({"speed": 0}, "speed"),
    ],
)
def test_a_bad_argument_is_named(arguments, said):
    with pytest.raises(mg.ModelError, match=said):
        jack().explore(**arguments)


def test_without_zig_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(wasm, "zig_program", lambda: None)
    with pytest.raises(mg.BuildError, match="zig extra"):
        jack().explore()
