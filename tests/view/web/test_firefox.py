"""The live page in Debian's firefox-esr. It runs only with MODELGEN_FIREFOX=1."""

import os
from contextlib import closing

import pytest
from pytest import approx

from tests.view.firefox import KEYS, Firefox
from tests.view.web.live import box, built, impact_times, page_of, play_to, track

pytestmark = [
    pytest.mark.skipif(os.environ.get("MODELGEN_FIREFOX") != "1", reason="set MODELGEN_FIREFOX=1"),
    pytest.mark.timeout(600),
]

NOTE_ERRORS = "<script>errors = []; onerror = (text) => errors.push(text)</script>"
COLOURS = "new Set(new Uint32Array({0}.getImageData(0, 0, 400, 400).data.buffer)).size".format


@pytest.fixture
def firefox(tmp_path_factory):
    with closing(Firefox(tmp_path_factory.mktemp("firefox"))) as started:
        started.connect()
        yield started


def test_the_live_jack_takes_its_settings_and_strikes_when_the_native_one_does(firefox, tmp_path):
    path = tmp_path / "jack.html"
    path.write_text(page_of("jack_box.py").replace("<body>", f"<body>{NOTE_ERRORS}"), "utf-8")
    firefox.call("Navigate", url=f"{path.as_uri()}#lift=200")
    firefox.wait_for("run.ended || run.last?.[0] > 0")
    firefox.click("#play")
    firefox.type(box("e"), f"{KEYS['Backspace']}0.31{KEYS['Enter']}")
    firefox.type(track("e"), KEYS["ArrowLeft"])
    assert firefox("[sliders.find(({name}) => name === 'e').value, playing]") == [0.3, False]
    firefox.wait_for("location.hash === '#e=0.3&lift=200'")

    firefox.click("#reset")
    play_to(firefox, 3)
    native = built("jack_box.py").simulate(3, params={"e": 0.3, "lift": 200})
    assert impact_times(firefox)[:3] == approx(native.events.t[:3], abs=1e-8)
    assert firefox(COLOURS("context")) > 10 and firefox(COLOURS("graphContext")) > 10
    assert firefox("document.querySelector('main').scrollHeight <= innerHeight")
    assert firefox("errors") == []
