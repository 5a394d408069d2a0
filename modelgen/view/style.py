"""Colours and pens, the same in every kind of picture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

PAPER = "#ffffff"
INK = "#30343b"
GRID = "#eceef1"
FAINT = "#868c96"
QUIET = "#9aa1ab"  # of obstacles
FLOOR, FLOOR_LINES, SHADOW = "#eef0f3", "#d9dde3", "#c9ced6"
# Told apart with any common colour blindness (Okabe and Ito's set).
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
AXES = ("#c0392b", "#1e8449", "#2463b0")  # x, y and z
# What a web page draws in place of each, in dark mode. A colour that the user gave stays.
DARK = {
    PAPER: "#16181d",
    INK: "#d8dce3",
    GRID: "#252930",
    FAINT: "#9299a5",
    QUIET: "#6f7681",
    FLOOR: "#282c34",
    FLOOR_LINES: "#3a404a",
    SHADOW: "#15171b",
    COLOURS[0]: "#2f9be0",
    AXES[0]: "#f07567",
    AXES[1]: "#4fc283",
    AXES[2]: "#6aa5f0",
}
FONT_SIZE, LABEL_SIZE = 11, 15  # pixels


@dataclass(frozen=True)
class Pen:
    """How a run of points is drawn. Lengths are in pixels."""

    colour: str
    width: float = 0.0  # of the line through the points
    fill: float = 0.0  # the opacity inside; a filled line is closed
    dot: float = 0.0  # the radius of a disc at each point
    tone: float = 0.0  # of the fill and the discs, from -1 for black to 1 for white
    line_tone: float = 0.0
    text: str = ""  # centred on the first point, as Matplotlib reads it


@lru_cache(maxsize=4096)
def toned(colour: str, tone: float, opacity: float = 1.0) -> tuple[float, float, float, float]:
    """A `#rrggbb` colour mixed with white or black, as RGBA."""
    red, green, blue = (
        (1 - abs(tone)) * part / 255 + max(tone, 0) for part in bytes.fromhex(colour[1:])
    )
    return red, green, blue, opacity


def printable(name: object) -> str:
    """A name with its control characters spelled out, since no font has them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))
