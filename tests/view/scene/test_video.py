import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageSequence

import modelgen as mg
from tests.handmade import ball_run, ball_state


def ball_row(image):
    red, _, blue = np.asarray(image.convert("RGB"), dtype=int).transpose(2, 0, 1)
    return np.nonzero(blue - red > 120)[0].mean()


@pytest.mark.parametrize("fps", [None, 30, 120])
def test_a_gif_plays_in_real_time(tmp_path, fps):
    ball_run(2).animate(tmp_path / "ball.gif", fps=fps, size=64)
    with Image.open(tmp_path / "ball.gif") as gif:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert 2000 <= sum(durations) <= 2040 and min(durations) >= 20


def test_a_gif_shows_the_ball_on_its_parabola(tmp_path):
    animation = ball_run(2).animate(tmp_path / "ball.gif", fps=10, size=240)
    with Image.open(tmp_path / "ball.gif") as gif:
        assert max(gif.convert("RGB").getcolors())[1] == (255, 255, 255)
        rows = [ball_row(frame) for frame in ImageSequence.Iterator(gif)]
    # A height of 1 takes 200 pixels, within margins of 20.
    assert rows == pytest.approx(219.5 - 200 * ball_state(animation.times)[0], abs=0.5)


@pytest.mark.skipif(not (shutil.which("ffmpeg") and shutil.which("ffprobe")), reason="needs ffmpeg")
def test_an_mp4_has_every_frame_whatever_its_name(tmp_path):
    path = tmp_path / "-a %d: é.mp4"
    ball_run(2).animate(path, size=101)
    report = subprocess.check_output(
        ["ffprobe", "-v", "error", "-of", "json", "-show_streams", path]
    )
    (stream,) = json.loads(report)["streams"]
    assert (stream["nb_frames"], stream["r_frame_rate"]) == ("61", "30/1")
    assert stream["codec_name"] in ("h264", "vp9", "av1")


def test_a_missing_or_failing_ffmpeg_is_explained_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(mg.ModelError, match="apt install ffmpeg"):
        ball_run().animate(tmp_path / "ball.mp4")
    (tmp_path / "ffmpeg").write_text("#!/bin/sh\necho no encoder >&2\nexit 1\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    with pytest.raises(mg.ModelError, match="ffmpeg failed: no encoder"):
        ball_run().animate(tmp_path / "ball.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["ffmpeg"]


@pytest.mark.parametrize(
    ("offered", "said"),
    [("mpeg4 libvpx-vp9", "-c:v libvpx-vp9"), ("mpeg4", "no encoder for a codec that browsers")],
)
def test_an_mp4_takes_only_a_codec_that_browsers_play(tmp_path, monkeypatch, offered, said):
    listing = "".join(f"echo ' V....D {name}  text'; " for name in offered.split())
    script = f'#!/bin/sh\nif [ "$2" = -encoders ]; then {listing}else echo "$@" >&2; exit 1; fi\n'
    (tmp_path / "ffmpeg").write_text(script)
    (tmp_path / "ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(mg.ModelError, match=said):
        ball_run().animate(tmp_path / "ball.mp4")
