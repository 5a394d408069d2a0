import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import modelgen as mg
from tests.handmade import ball_run

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --dump-dom""".split()

# Steps through the frames with the slider, noting the outlines that reach the canvas.
SPY = """<script>
const frames = [];
let outlines;
context.beginPath = () => outlines.push([]);
context.lineTo = (x, y) => outlines.at(-1).push([x, y]);
for (let frame = 0; frame <= slider.max; frame++) {
  frames.push((outlines = []));
  slider.value = frame;
  slider.dispatchEvent(new Event("input"));
}
document.body.textContent = "FRAMES" + JSON.stringify(frames);
</script>"""


def test_a_page_stands_alone_and_a_models_name_stays_text(tmp_path):
    animation = ball_run(model='</title><script>$film"').animate(tmp_path / "ball.html")
    page = (tmp_path / "ball.html").read_text("utf-8")
    assert "<title>&lt;/title&gt;&lt;script&gt;$film&quot;</title>" in page
    assert not re.search(r"src=|href=|https?:", page)
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', animation._repr_html_())[1]) == page


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_in_a_browser_the_jack_touches_the_walls_and_never_crosses_them(tmp_path):
    run = mg.build(Path(__file__).parents[2] / "models" / "jack_box.py").simulate(10, dt=1)
    animation = run.animate()
    (tmp_path / "jack.html").write_text(animation.to_html() + SPY, "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [BROWSER, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run(
        [*command, (tmp_path / "jack.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    frames = np.array(json.loads(re.search(r"FRAMES(\[.*\])", shown.stdout)[1])) @ [1, -1j]
    box, jack = frames[:, 0, :, np.newaxis], frames[:, 1, np.newaxis, :]
    walls = np.roll(box, -1, axis=1) - box
    gaps = ((jack - box) * np.abs(walls) / walls).imag.min(axis=(1, 2))  # in pixels

    assert np.abs(walls) == pytest.approx(np.abs(walls[0, 0, 0]), abs=1e-3)  # equal axes
    assert np.abs(walls).min() > 250  # the camera has followed the sinking box
    assert gaps.min() > -1e-3
    touching = animation.times[gaps < 1e-3]
    assert len(run.events) > 10
    assert all(np.abs(touching - t).min() <= 1 / animation.fps for t in run.events.t[:-1])
