"""A film as one web page: its numbers, and scripts that draw them on a canvas."""

from __future__ import annotations

import base64

import numpy as np

from modelgen.typing import Array
from modelgen.view.scene.film import Film
from modelgen.view.web.colours import curve_looks
from modelgen.view.web.page import Heading, Layout, assemble, framed, web_file

_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4)
_SINGLE_REACH = 20_000  # pixels from the origin, within which single precision is ample


def page(film: Film) -> str:
    near = np.abs(film.values).max(initial=0) * film.camera.scale < _SINGLE_REACH
    data = {
        "times": _packed(film.times),
        "centres": _packed(film.camera.centre),
        "values": _packed(film.values.T, 4 if near else 8),
        "paths": [
            (index, _packed(item.path))
            for index, item in enumerate(film.items)
            if item.path is not None
        ],
        "graphs": [
            [
                look | {"t": _packed(curve.across), "values": _packed(curve.values)}
                for curve, look in zip(
                    panel.series, curve_looks(panel, film.times, film), strict=True
                )
                if curve.across is not None
            ]
            for panel in film.graphs
        ],
        "axes": len(film.camera.basis),
        "substeps": film.substeps,
        "fps": film.fps,
        "decimals": min(film.clock_decimals, 100),  # toFixed takes no more
        "afterClock": film.after_clock,
        "timeUnit": film.time_unit,
        "speeds": _SPEEDS,
        "speed": 1,
    }
    heading, layout = Heading(film.title, film.description), Layout.of(film, len(film.graphs))
    return assemble(
        heading, layout, film, data, controls=web_file("player.html"), script=web_file("player.js")
    )


def inline(film: Film) -> str:
    return framed(page(film), Layout.of(film, len(film.graphs)))


def _packed(values: Array, size: int = 8) -> tuple[int, str]:
    """The bytes in each number, and the numbers."""
    return size, base64.b64encode(np.ascontiguousarray(values, f"<f{size}").tobytes()).decode()
