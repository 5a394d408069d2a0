"""A film as a GIF or an MP4."""

from __future__ import annotations

import math
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from modelgen.errors import ModelError
from modelgen.programs import find_program
from modelgen.view.scene.film import Film
from modelgen.view.scene.raster import Painter

_GIF_TICK = 10  # milliseconds
_GIF_FPS = 50  # browsers slow a faster GIF down
_FLAT_COLOURS, _SHADED_COLOURS, _PALETTE_FRAMES = 64, 160, 8
# ffmpeg's encoders of what browsers play in an MP4, best first: H.264, then VP9, then AV1.
_ENCODERS = {
    "libx264": ("-crf", "20"),
    "libopenh264": ("-b:v", "4M"),
    "h264_videotoolbox": ("-b:v", "4M"),
    "libvpx-vp9": ("-crf", "30", "-b:v", "0"),
    "libsvtav1": ("-crf", "30"),
    "libaom-av1": ("-crf", "30", "-cpu-used", "8"),
}


def write_gif(film: Film, path: Path) -> None:
    painter, count = Painter(film), len(film.times)
    # One palette for all frames is quick, does not flicker, and lets a frame keep only its changes.
    picks = np.linspace(0, count - 1, _PALETTE_FRAMES)
    colours = _FLAT_COLOURS if film.camera.view is None else _SHADED_COLOURS
    palette = _palette([painter.frame(int(index)) for index in picks], colours)
    kept = range(0, count, math.ceil(film.fps / _GIF_FPS))
    frames = (painter.frame(i).quantize(palette=palette, dither=Image.Dither.NONE) for i in kept)
    # Rounding the running total keeps real time at any frame rate.
    ticks = np.diff(np.rint(np.arange(len(kept) + 1) * kept.step * 1000 / film.fps / _GIF_TICK))
    durations = [int(tick) * _GIF_TICK for tick in ticks]
    next(frames).save(
        path, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, optimize=True
    )


def _palette(frames: list[Image.Image], count: int) -> Image.Image:
    sheet = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames]))
    palette = sheet.quantize(count, Image.Quantize.MAXCOVERAGE, kmeans=1)
    colours = np.array(palette.getpalette(), np.uint8).reshape(-1, 3)
    # Pillow matches colours to 6 bits, and could take one of these for the white background.
    colours[colours.min(axis=1) >= 248] = 255
    palette.putpalette(colours.tobytes())
    return palette


def find_ffmpeg() -> tuple[str, str]:
    """The program, and an encoder of its that browsers play. Its own default may be none."""
    program = find_program("ffmpeg")
    if program is None:
        raise ModelError(
            "An MP4 needs ffmpeg, which is not on PATH. Install it (apt install ffmpeg, brew "
            "install ffmpeg, or winget install ffmpeg), or save a .gif or .html instead."
        )
    listing = subprocess.run(
        [program, "-hide_banner", "-encoders"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if listing.returncode:
        raise _failure(listing.stderr)
    offered = re.findall(r"^ *V\S* +(\S+)", listing.stdout, re.MULTILINE)
    for encoder in _ENCODERS:
        if encoder in offered:
            return program, encoder
    raise ModelError(
        f"{program} has no encoder for a codec that browsers play (H.264, VP9 or AV1). Install an "
        "ffmpeg with libx264, or save a .gif or .html instead."
    )


def write_mp4(film: Film, path: Path) -> None:
    painter, (program, encoder) = Painter(film), find_ffmpeg()
    command = [program, "-y", "-loglevel", "error", "-f", "rawvideo", "-pix_fmt", "rgb24"]
    command += ["-s", "{}x{}".format(*painter.frame(0).size), "-r", repr(film.fps), "-i", "-"]
    command += ["-c:v", encoder, *_ENCODERS[encoder]]
    # Without these tags each player guesses how the colours are coded.
    command += ["-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"]
    command += ["-color_primaries", "bt709", "-color_trc", "iec61966-2-1"]
    command += ["-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4", f"file:{path}"]
    # Its complaints go to a file: a full pipe would block it while we block on its input.
    with tempfile.TemporaryFile() as log:
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log) as ffmpeg,
        ):
            assert ffmpeg.stdin is not None
            for index in range(len(film.times)):
                ffmpeg.stdin.write(painter.frame(index).tobytes())
        if ffmpeg.wait() != 0:
            log.seek(0)
            raise _failure(log.read().decode(errors="replace"))


def _failure(said: str) -> ModelError:
    return ModelError(f"ffmpeg failed: {said.strip()[-500:]}\nSave a .gif or .html instead.")
