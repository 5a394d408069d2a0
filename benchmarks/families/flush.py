"""Unit squares that start flush on a lattice, on the ground or on tiles. Some are kicked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import modelgen as mg
from benchmarks.families.family import accelerations, mu
from benchmarks.families.polygons import Bodies, rectangle

LAYOUTS = [  # the squares' lower left corners, and all are stable
    [0, 1, 2],
    [0, 1j, 2j],
    [0, 1j, 1],
    [0, 1, 1 + 1j],
    [0, 1, 0.5 + 1j],
    [0, 1j, 2],
    [0, 2, 3],
]
TILES = (-20, 40), (0.5, 1), (21, 40)  # their middles and widths


class FlushSquares(Bodies):
    outlines = [rectangle(1, 1)] * 3
    end = 1.0
    most_friction = 0.9  # Painlevé's paradox needs 0.98

    def __init__(self, tiled: bool) -> None:
        self.tiled = tiled

    def contacts(self, world: mg.Frame, bodies: list[mg.Body], laws: Any) -> list[mg.Contact]:
        if self.tiled:
            tiles = [
                mg.Body(world.child(f"tile{i}", x=x, y=-0.5), shape=mg.Rectangle(width, 1))
                for i, (x, width) in enumerate(TILES)
            ]
            floor = mg.between(bodies, tiles, **laws)
        else:
            floor = [contact for body in bodies for contact in mg.on_ground(body, **laws)]
        return floor + mg.between(bodies, **laws)

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        corners = random.permutation(LAYOUTS[random.integers(len(LAYOUTS))])
        centres = corners + random.integers(-4, 3) / 2 + 0.5 + 0.5j
        places = np.column_stack([centres.real, centres.imag, np.zeros(3)])
        kicked = random.uniform(size=(3, 3)) < [0.4, 0.1, 0.1]
        speeds = kicked * random.uniform(-3, 3, (3, 3)).round(random.choice([0, 9]))
        smooth = {mu: 0} if random.uniform() < 0.5 else {}
        return {"initial": np.r_[places.ravel(), speeds.ravel()], "params": smooth}

    def other_faults(self, run: mg.Result) -> Iterator[str]:
        speeds, log = run.y[run.coordinates :], run.events
        if (
            not speeds[:, 0].any()
            and not len(log)
            and (moved := np.ptp(run.y, axis=1).max()) > 1e-6
        ):
            yield f"a motion of {moved:.2g} from rest"
        # Between two samples with no impact, only forces change the speeds.
        impacts = log.t[np.asarray(log.kind) == "impact"]
        calm = sum(np.histogram(impacts, run.t + blur)[0] for blur in (-1e-9, 1e-9)) == 0
        most = np.abs(accelerations(run)).max() + 100
        if (jump := (np.abs(np.diff(speeds)) * calm).max()) > most * run.t[1]:
            yield f"a jump in speed of {jump:.2g} with no impact"
        if run.params["mu"] == 0:
            if (drift := np.ptp(speeds[0::3].sum(0))) > 1e-6:
                yield f"a change in momentum of {drift:.2g} on a smooth floor"
            if (loss := (-np.diff(self.energy(run)) * calm).max()) > 1e-5:
                yield f"a loss in energy of {loss:.2g} with no impact or friction"
