"""What the player and the live page share: one HTML file, with its scripts and its data."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from matplotlib.path import Path

from modelgen.typing import Array
from modelgen.view import style
from modelgen.view.lettering import outline
from modelgen.view.scene import camera, markers, picture, shapes, solids, strokes
from modelgen.view.scene.film import Film, Item
from modelgen.view.scene.strip_charts import graphs_width, height_with_graphs
from modelgen.view.scene.strokes import Stroke
from modelgen.view.web.colours import given_colours, page_colour

_SCRIPTS = ("scene", "markers", "solids", "theme", "canvas", "graphs", "viewing", "controls")
_AROUND = 136  # pixels of height, for the heading and the buttons
_NARROWEST = 320  # pixels
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
_STYLE = {
    "paper": style.PAPER,
    "ink": style.INK,
    "grid": style.GRID,
    "faint": style.FAINT,
    "floor": style.FLOOR,
    "floorLines": style.FLOOR_LINES,
    "shadow": style.SHADOW,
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
class Heading:
    title: str
    description: str


@dataclass(frozen=True)
class Layout:
    """Sizes in pixels in a notebook. A page that has a window fills it in these proportions."""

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


def assemble(
    heading: Heading,
    layout: Layout,
    film: Film | None,
    data: Mapping[str, Any],
    *,
    controls: str,
    script: str,
    css: str = "",
) -> str:
    """The page with these controls, whose own script finds `data` in its constant `page`."""
    labels = [label.pen.text for item in film.items for label in item.labels] if film else []
    labels += [curve["label"] for graph in data["graphs"] for curve in graph]
    shared = {
        "style": _STYLE,
        "film": film and _film(film),
        "letterings": [(text, _lettering(text)) for text in dict.fromkeys(labels)],
    }
    text = json.dumps(shared | dict(data), separators=(",", ":"), default=np.ndarray.tolist)
    return Template(web_file("page.html")).substitute(
        title=html.escape(style.printable(heading.title)),
        description=_paragraphs(heading.description),
        sizes=f"--scene: {layout.scene}; --graphs: {layout.graphs}; --height: {layout.height};",
        style=web_file("page.css") + css,
        controls=controls,
        data=text.replace("<", "\\u003c"),  # so that no name can end the script
        script="\n".join([*(web_file(f"{name}.js") for name in _SCRIPTS), script]),
    )


def framed(page: str, layout: Layout) -> str:
    """The page in a frame of its own, where it cannot clash with a notebook or another player."""
    width, around = max(layout.scene + layout.graphs, _NARROWEST), _AROUND + layout.below
    height = layout.height + around
    # A narrow frame keeps its height only if it has things to stack.
    shrunk = f";height:min({height}px,{100 * layout.height / width:.0f}vw + {around}px)"
    return (
        f'<iframe sandbox="allow-scripts" allow="fullscreen *" width="{width}" height="{height}" '
        f'style="border:0;max-width:100%{"" if layout.graphs or layout.below else shrunk}" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def _paragraphs(description: str) -> str:
    """Text laid out as a docstring is, as HTML. Lists and indented lines keep their breaks."""
    text = html.escape(description.encode(errors="replace").decode())
    text = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", text)
    parts = (re.sub(r"\n(?!\s|[-*•] |\d+\. )", " ", part) for part in re.split(r"\n\s*\n", text))
    return "".join(f"<p>{part}</p>" for part in parts if part)


def _film(film: Film) -> dict[str, Any]:
    made, view, given = film.camera, film.camera.view, given_colours(film)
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
        "items": [_item(item, page_colour(item, given)) for item in film.items],
    }


def _in_space(vector: Array) -> Array:
    return np.append(vector, 0)[:3]


def _item(item: Item, colour: str) -> dict[str, Any]:
    colours = {item.colour: colour}
    return {
        "kind": item.shape.kind,
        "recipe": item.shape.recipe,
        "colour": colour,
        "hollow": item.hollow,
        "travel": item.travel,
        "strokes": [_stroke(stroke, colours) for stroke in item.strokes],
        "labels": [_stroke(stroke, colours) for stroke in item.labels],
    }


def _stroke(stroke: Stroke, colours: Mapping[str, str]) -> dict[str, Any]:
    weights = stroke.weights
    if len(weights) > 16:  # an outline, which needs few digits as long as each row sums to 1
        weights = weights.round(5)
        weights[:, 0] = (1 - weights[:, 1:].sum(axis=1)).round(5)
    pen = {key: value for key, value in asdict(stroke.pen).items() if value}
    if not stroke.is_support:
        pen["colour"] = colours.get(pen["colour"], pen["colour"])
    return {"pen": pen, "weights": weights, "offsets": stroke.offsets, "turn": stroke.turn}


def _lettering(text: str) -> dict[str, Any]:
    """Mathematics as an SVG path. Plain text is left to the browser, which has more scripts."""
    if "$" not in text.replace(r"\$", ""):
        return {"text": text.replace(r"\$", "$")}
    path, half = outline(text)
    commands = [
        _COMMANDS[code] + " ".join(f"{x:.2f}" for x in points) if code in _COMMANDS else "Z"
        for points, code in path.iter_segments(simplify=False)
    ]
    return {"path": "".join(commands), "width": 2 * float(half[0])}
