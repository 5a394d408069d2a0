"""Colours and text, the same in every kind of picture."""

from __future__ import annotations

from dataclasses import dataclass

INK = "#30343b"
GRID = "#eceef1"
FAINT = "#868c96"
# Told apart with any common colour blindness (Okabe and Ito's set).
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FONT_SIZE = 11  # pixels


@dataclass(frozen=True)
class Pen:
    """How a run of points is drawn. Lengths are in pixels."""

    colour: str
    width: float = 0.0  # of the line through the points
    fill: float = 0.0  # the opacity inside; a filled line is closed
    dot: float = 0.0  # the radius of a disc at each point


def printable(name: object) -> str:
    """A name with its control characters spelled out, since no font has them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))
