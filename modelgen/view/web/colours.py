"""Colours on a page: which of them dark mode may change, and those of the graphs' curves."""

from __future__ import annotations

from collections import Counter
from itertools import cycle, zip_longest
from typing import Any

from modelgen.typing import Array
from modelgen.view.plots.overlaps import dashes_of
from modelgen.view.plots.panels import Panel
from modelgen.view.scene.film import Film, Item
from modelgen.view.style import COLOURS, INK

# For the curves of one colour in a graph, in turn: on and off, in widths of the line.
_DASHES = ((), (6, 3), (1.5, 2), (8, 2, 1.5, 2), (3, 5), (8, 2, 1.5, 2, 1.5, 2))


def given_colours(film: Film) -> set[str]:
    return {item.shape.looks["color"] for item in film.items if "color" in item.shape.looks}


def page_colour(item: Item, given: set[str]) -> str:
    """A colour that the user gave is `#rrggbbff`, which the dark theme leaves alone."""
    looks = item.shape.looks
    is_given = "color" in looks or ("like" in looks and item.colour in given)
    return f"{item.colour}ff" if is_given else item.colour


def curve_looks(panel: Panel, times: Array, film: Film | None) -> list[dict[str, Any]]:
    """Each curve's label, colour and dashes. `times` are the usual ones.

    A curve has its body's colour, or else one that no body has. It has dashes if an earlier curve
    has its colour, or would be hidden by it.
    """
    owners, given = (film.owners, given_colours(film)) if film else ({}, set())
    taken = {item.colour for item in owners.values()}
    spare = cycle([colour for colour in COLOURS if colour not in taken] + [INK] * bool(taken))
    curves = [(times if s.across is None else s.across, s.values) for s in panel.series]
    uses: Counter[str] = Counter()
    looks = []
    for series, apart in zip_longest(panel.series, dashes_of(curves[: len(COLOURS)])):
        body = owners.get(series.name)
        colour = page_colour(body, given) if body else next(spare)
        dashes = _DASHES[uses[colour] % len(_DASHES)] or apart or ()
        looks.append({"label": series.caption, "colour": colour, "dashes": dashes})
        uses[colour] += 1
    return looks
