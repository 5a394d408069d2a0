"""A film as one web page: its numbers, and a script that draws them on a canvas."""

from __future__ import annotations

import base64
import html
import json
from dataclasses import asdict
from importlib.resources import files
from string import Template

import numpy as np

from modelgen.view import style
from modelgen.view.film import Array, Film

CONTROLS_HEIGHT = 48  # pixels


def page(film: Film) -> str:
    camera = film.camera
    data = {
        "times": _packed(film.times, "<f8"),
        "fps": film.fps,
        "decimals": min(film.clock_decimals, 100),  # toFixed takes no more
        "speedLabel": film.speed_label,
        "width": camera.width,
        "height": camera.height,
        "scale": camera.scale,
        "centres": _packed(camera.centre, "<f8"),
        "gridStep": camera.grid_step,
        "substeps": film.substeps,
        "trailLength": film.trail_length,
        "style": {"ink": style.INK, "grid": style.GRID, "faint": style.FAINT},
        "fontSize": style.FONT_SIZE,
        "trails": [{"pen": asdict(t.pen), "path": _packed(t.path, "<f8")} for t in film.trails],
        "strokes": [
            {
                "pen": asdict(stroke.pen),
                "anchors": _packed(stroke.anchors, "<f4"),
                "weights": None if stroke.weights is None else stroke.weights.round(5).tolist(),
            }
            for stroke in film.strokes
        ],
    }
    folder = files(__package__)
    return Template((folder / "player.html").read_text("utf-8")).substitute(
        title=html.escape(style.printable(film.title)),
        film=json.dumps(data, separators=(",", ":")),  # none of it is the user's text
        script=(folder / "player.js").read_text("utf-8"),
    )


def inline(film: Film) -> str:
    """The page in a frame of its own, where it cannot clash with a notebook or another player."""
    return (
        f'<iframe sandbox="allow-scripts" width="{film.camera.width}" '
        f'height="{film.camera.height + CONTROLS_HEIGHT}" style="border:0;max-width:100%" '
        f'srcdoc="{html.escape(page(film))}"></iframe>'
    )


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()
