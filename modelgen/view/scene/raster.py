"""A film's frames as images. Agg is driven directly, since a Figure costs ten times as much."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image, ImageDraw, ImageFont

from modelgen.typing import Array
from modelgen.view.lettering import outline
from modelgen.view.scene.film import Film
from modelgen.view.scene.picture import marks
from modelgen.view.scene.strip_charts import GrowingGraphs
from modelgen.view.style import FAINT, FONT_SIZE, GRID, INK, PAPER, Pen, printable, toned
from modelgen.view.units import with_unit


class Painter:
    """Draws one film's frames."""

    def __init__(self, film: Film) -> None:
        self._film = film
        self._size = (film.camera.width, film.camera.height)
        self._agg = RendererAgg(*self._size, 72)  # at 72 dpi a point is a pixel
        self._centred = Affine2D().translate(self._size[0] / 2, self._size[1] / 2)
        self._font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), FONT_SIZE)
        self._lettering = lru_cache(maxsize=256)(self._letter)
        self._graphs = GrowingGraphs(film) if film.graphs else None

    def frame(self, index: int) -> Image.Image:
        film, (width, height) = self._film, self._size
        columns, rows = self._grid(index, 0), self._grid(index, 1)
        pixels = np.asarray(self._agg.buffer_rgba())
        pixels[:] = 255
        shade = np.rint(np.multiply(to_rgba(GRID), 255))
        pixels[:, [x for x, _ in columns]] = shade
        pixels[[height - 1 - y for y, _ in rows]] = shade
        for pen, points in marks(film, index):
            self._draw(pen, points)

        image = Image.fromarray(pixels).convert("RGB")
        for x, label in columns:
            if x + 3 + self._lettering(label).width <= width:  # 0.15 must not read as 0.1
                image.paste(FAINT, (x + 3, height - FONT_SIZE - 4), self._lettering(label))
        for y, label in rows:
            if 2 * FONT_SIZE < y < height - FONT_SIZE - 2:
                image.paste(FAINT, (3, height - y - FONT_SIZE - 4), self._lettering(label))
        clock = self._letter(f"t = {film.times[index]:.{film.clock_decimals}f}{film.after_clock}")
        image.paste(INK, (width - clock.width - 6, 4), clock)
        if film.camera.view is not None or film.length_unit:
            note = self._lettering(with_unit(f"grid {film.camera.grid_step:g}", film.length_unit))
            # A flat picture has its grid's numbers along the bottom.
            top = FONT_SIZE + 8 if film.camera.view is None else height - FONT_SIZE - 6
            image.paste(FAINT, (width - note.width - 6, top), note)
        return image if self._graphs is None else self._graphs.beside(image, film.times[index])

    def _grid(self, index: int, axis: int) -> list[tuple[int, str]]:
        """Each grid line's pixel, from the left or the bottom, and its label."""
        camera, side = self._film.camera, self._size[axis]
        if camera.view is not None:
            return []
        step, edge = camera.grid_step, camera.centre[index, axis] - side / 2 / camera.scale
        first = math.ceil(edge / step)
        values = [(first + k) * step for k in range(math.ceil(side / camera.scale / step))]
        lines = [(int((value - edge) * camera.scale), f"{value:.10g}") for value in values]
        return [line for line in lines if 0 <= line[0] < side]

    def _draw(self, pen: Pen, points: Array) -> None:
        context: Any = self._agg.new_gc()
        context.set_snap(False)
        context.set_joinstyle("round")
        context.set_capstyle("round")
        inside = toned(pen.colour, pen.tone)
        if pen.text:
            placed = Affine2D().translate(*points[0]) + self._centred
            context.set_foreground(PAPER)
            for halo, fill in ((3, None), (0, inside)):
                context.set_linewidth(halo)
                self._agg.draw_path(context, outline(pen.text)[0], placed, fill)
        if pen.width or pen.fill:
            context.set_foreground(toned(pen.colour, pen.line_tone), isRGBA=True)
            context.set_linewidth(pen.width)
            path = Path(np.vstack([points, points[:1]]), closed=True) if pen.fill else Path(points)
            fill = toned(pen.colour, pen.tone, pen.fill) if pen.fill else None
            self._agg.draw_path(context, path, self._centred, fill)
        if pen.dot:
            context.set_linewidth(0)
            for x, y in points + np.divide(self._size, 2):
                placed = Affine2D.from_values(pen.dot, 0, 0, pen.dot, x, y)
                self._agg.draw_path(context, Path.unit_circle(), placed, inside)

    def _letter(self, text: str) -> Image.Image:
        text = printable(text)
        mask = Image.new("L", (math.ceil(self._font.getlength(text)) + 1, FONT_SIZE + 4))
        ImageDraw.Draw(mask).text((0, 0), text, fill=255, font=self._font)
        return mask
