"""What the player and the live page share: one HTML file, with its scripts and its data."""

from __future__ import annotations

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import zip_longest
from string import Template
from typing import Any

import numpy as np
from matplotlib.path import Path

from modelgen.typing import Array
from modelgen.view import style
from modelgen.view.lettering import outline
from modelgen.view.plots.overlaps import dashes_of
from modelgen.view.plots.panels import Panel
from modelgen.view.scene import camera, markers, picture, shapes, solids, strokes
from modelgen.view.scene.film import Film
from modelgen.view.scene.strip_charts import graphs_width, height_with_graphs
from modelgen.view.scene.strokes import Stroke

_SCRIPTS = ("scene.js", "markers.js", "solids.js", "canvas.js", "graphs.js", "controls.js")
_CONTROLS_HEIGHT, _NARROWEST = 60, 320  # pixels
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
_STYLE = {
    "paper": style.PAPER,
    "ink": style.INK,
    "grid": style.GRID,
    "faint": style.FAINT,
    "floor": style.FLOOR,
    "floorLines": style.FLOOR_LINES,
    "shadow": style.SHADOW,
    "colours": style.COLOURS,
    "axes": style.AXES,
    "dark": style.DARK,
    "fontSize": style.FONT_SIZE,
    "labelSize": style.LABEL_SIZE,
    "overhang": picture.OVERHANG,
    "traceWidth": picture.TRACE_WIDTH,
    "tracePieces": picture.TRACE_PIECES,
    "compass": picture.COMPASS,
    "fullGlyph": strokes.FULL_GLYPH,
    "floorMargin": camera.FLOOR_MARGIN,
    "inFront": shapes.IN_FRONT,
    "markers": {
        "arc": markers.ARC,
        "headTurn": markers.HEAD_TURN,
        "fullSweep": markers.FULL_SWEEP,
        "leastSeen": markers.LEAST_SEEN,
        "shortest": markers.SHORTEST,
        "longest": markers.LONGEST,
        "rounding": markers.ROUNDING,
    },
    "light": solids.LIGHT,
    "glass": solids.GLASS,
    "shades": solids.SHADES,
}


@dataclass(frozen=True)
class Layout:
    """Sizes in pixels, where the screen has room for them."""

    scene: int  # its width
    graphs: int
    height: int
    below: int = 0  # the height of what follows the buttons

    @classmethod
    def of(cls, film: Film, graphs: int) -> Layout:
        width = graphs_width(film) if graphs else 0
        return cls(film.camera.width, width, height_with_graphs(film, graphs))


def web_file(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def curve_looks(panel: Panel, times: Array) -> list[dict[str, Any]]:
    """Each curve's label, and its dashes if it would hide another. `times` are the usual ones."""
    curves = [(times if s.across is None else s.across, s.values) for s in panel.series]
    dashes = dashes_of(curves[: len(style.COLOURS)])
    return [
        {"label": s.caption, "dashes": own or ()} for s, own in zip_longest(panel.series, dashes)
    ]


def assemble(
    controls: str,
    script: str,
    title: str,
    layout: Layout,
    film: Film | None,
    legends: Sequence[str],
    data: Mapping[str, Any],
) -> str:
    """The page with these controls, whose own script finds `data` in its constant `page`."""
    labels = [label.pen.text for item in film.items for label in item.labels] if film else []
    shared = {
        "style": _STYLE,
        "film": film and _film(film),
        "letterings": [(text, _lettering(text)) for text in dict.fromkeys([*labels, *legends])],
    }
    text = json.dumps(shared | dict(data), separators=(",", ":"), default=np.ndarray.tolist)
    return Template(web_file("page.html")).substitute(
        title=html.escape(style.printable(title)),
        sizes=f"--scene: {layout.scene}; --graphs: {layout.graphs}; --height: {layout.height};",
        style=web_file("page.css"),
        controls=controls,
        data=text.replace("<", "\\u003c"),  # so that no name can end the script
        script="\n".join([*map(web_file, _SCRIPTS), script]),
    )


def framed(page: str, layout: Layout) -> str:
    """The page in a frame of its own, where it cannot clash with a notebook or another player."""
    width = max(layout.scene + layout.graphs, _NARROWEST)
    height = layout.height + _CONTROLS_HEIGHT + layout.below
    # A narrow frame keeps its height only if it has things to stack.
    shrinks = "" if layout.graphs or layout.below else f";height:auto;aspect-ratio:{width}/{height}"
    return (
        f'<iframe sandbox="allow-scripts" width="{width}" height="{height}" '
        f'style="border:0;max-width:100%{shrinks}" srcdoc="{html.escape(page)}"></iframe>'
    )


def _film(film: Film) -> dict[str, Any]:
    made, view = film.camera, film.camera.view
    return {
        "trailLength": film.trail_length,
        "lengthUnit": film.length_unit,
        "camera": {
            "width": made.width,
            "height": made.height,
            "scale": made.scale,
            "shift": made.shift,
            "centre": _in_space(made.centre[0]),
            "reach": _in_space(made.reach),
            "follows": made.follows,
            "view": view and asdict(view) | {"upright": camera.UPRIGHT[view.up]},
        },
        "items": [
            {
                "kind": item.shape.kind,
                "recipe": item.shape.recipe,
                "colour": item.colour,
                "hollow": item.hollow,
                "travel": item.travel,
                "strokes": [_stroke(stroke) for stroke in item.strokes],
                "labels": [_stroke(stroke) for stroke in item.labels],
            }
            for item in film.items
        ],
    }


def _in_space(vector: Array) -> Array:
    return np.append(vector, 0)[:3]


def _stroke(stroke: Stroke) -> dict[str, Any]:
    weights = stroke.weights
    if len(weights) > 16:  # an outline, which needs few digits as long as each row sums to 1
        weights = weights.round(5)
        weights[:, 0] = (1 - weights[:, 1:].sum(axis=1)).round(5)
    pen = {key: value for key, value in asdict(stroke.pen).items() if value}
    return {"pen": pen, "weights": weights, "offsets": stroke.offsets, "turn": stroke.turn}


def _lettering(text: str) -> dict[str, Any]:
    """Mathematics as an SVG path. Plain text is left to the browser, which has more scripts."""
    if "$" not in text.replace(r"\$", ""):
        plain = text.replace(r"\$", "$")
        return {"text": plain, "width": 0.55 * style.LABEL_SIZE * len(plain)}
    path, half = outline(text)
    commands = [
        _COMMANDS[code] + " ".join(f"{x:.2f}" for x in points) if code in _COMMANDS else "Z"
        for points, code in path.iter_segments(simplify=False)
    ]
    return {"path": "".join(commands), "width": 2 * float(half[0])}
