"""A sheet's mechanics by SymPy and NumPy alone, with none of modelgen's kernels.

A row is a rate that is linear in the speeds: their coefficients, and then a constant.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from benchmarks.relations import geometry
from benchmarks.relations.sheet import Pair, Shape, Sheet, t


@dataclass
class Touch:
    pair: int
    normal: np.ndarray  # a row
    slips: np.ndarray  # none, one or two rows


@dataclass
class Instant:
    speeds: np.ndarray  # and then 1, so that a row times this is its rate
    mass: np.ndarray
    momenta: np.ndarray
    forces: np.ndarray  # all but those of constraints and contacts, on the side of M a
    constraints: np.ndarray  # rows
    stops: dict[str, np.ndarray]  # rows
    corners: np.ndarray  # the rows of those that it is at
    laws: np.ndarray  # each pair's restitution, static friction and kinetic friction
    kicks: np.ndarray
    named: np.ndarray  # NaN for a speed that the change does not name
    touches: list[Touch]
    unsigned: list[int]  # the pairs whose friction is reported as a size


class Mechanics:
    """Its functions take the time, the state and the parameters in one array."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.n = sheet, len(sheet.q)
        self.q, self.v = (sp.symbols(f"{name}:{self.n}", real=True) for name in "qv")
        self.params = [sp.Symbol(name, real=True) for name in sheet.numbers]
        self.faces = [face for pair in sheet.pairs for face in pair.faces]
        shapes = [
            shape for pair in sheet.pairs if pair.shape for shape in (pair.shape, *pair.others)
        ]
        self.shapes = list(dict.fromkeys(shapes))
        L = self._plain(sheet.lagrangian)
        momenta = [L.diff(v) for v in self.v]
        forces = [
            self._plain(sheet.forces.get(own, 0)) + L.diff(q) - self._rate(p)
            for own, q, p in zip(sheet.q, self.q, momenta, strict=True)
        ]
        held = [
            self._plain(c) for c in (*sheet.constraints, *(q - f for q, f in sheet.drivers.items()))
        ]
        places = {
            "gaps": [face.gap for face in self.faces],
            "shapes": [[s.x, s.y, s.angle, s.width, s.height] for s in self.shapes],
        }
        energy = sum(v * p for v, p in zip(self.v, momenta, strict=True)) - L
        self.along = self._compile(places | {"energy": energy, "held": held}, "numpy")
        rows = {
            "constraints": [self._row(c if c.has(*self.v) else self._rate(c)) for c in held],
            "normals": [self._gradient(face.gap) for face in self.faces],
            "slips": [[self._row(s) for s in (*face.slips, 0, 0)[:2]] for face in self.faces],
            "twists": [[self._gradient(each) for each in (s.x, s.y, s.angle)] for s in self.shapes],
            "stops": [self._gradient(stop) for stop in sheet.stops.values()],
            "corner_rows": [self._gradient(corner) for corner in sheet.corners],
        }
        values = {
            "mass": [[p.diff(v) for v in self.v] for p in momenta],
            "momenta": momenta,
            "forces": forces,
            "corners": sheet.corners,
            "laws": [[pair.restitution, *sheet.both(pair.friction)] for pair in sheet.pairs],
            "kicks": [sheet.kicks.get(q, 0) for q in sheet.q],
            "named": [sheet.named.get(q, sp.nan) for q in sheet.q],
        }
        self._at = self._compile(places | rows | values, "math")

    def _plain(self, expression: Any) -> sp.Expr:
        own = self.sheet.q
        names = dict(zip([*own, *(q.diff(t) for q in own)], self.q + self.v, strict=True))
        return sp.sympify(expression).xreplace(names)

    def _rate(self, f: sp.Expr) -> sp.Expr:
        """Without the terms in the accelerations."""
        used = f.free_symbols
        return f.diff(t) + sum(
            f.diff(q) * v for q, v in zip(self.q, self.v, strict=True) if q in used
        )

    def _row(self, rate: Any) -> list[sp.Expr]:
        rate = self._plain(rate)
        return [rate.diff(v) for v in self.v] + [rate.xreplace(dict.fromkeys(self.v, sp.S.Zero))]

    def _gradient(self, place: Any) -> list[sp.Expr]:
        return self._row(self._rate(self._plain(place)))

    def _compile(self, named: dict[str, Any], module: str) -> Callable[[np.ndarray], Any]:
        arrays = {name: np.array(value, dtype=object) for name, value in named.items()}
        flat = [self._plain(each) for array in arrays.values() for each in array.flat]
        function = sp.lambdify([t, *self.q, *self.v, *self.params], flat, module, cse=True)
        ends = np.cumsum([array.size for array in arrays.values()]).tolist()

        def evaluate(point: np.ndarray) -> dict[str, np.ndarray]:
            if point.ndim == 1:
                values = np.array(function(*point.tolist()), dtype=float)
            else:
                values = np.empty((len(flat), point.shape[1]))
                for row, value in zip(values, function(*point), strict=True):
                    row[:] = value
            return {
                name: values[end - array.size : end].reshape(array.shape + point.shape[1:])
                for (name, array), end in zip(arrays.items(), ends, strict=True)
            }

        return evaluate

    def gap(self, pair: Pair, along: dict[str, np.ndarray]) -> np.ndarray:
        if pair.shape is None:
            gaps = along["gaps"][[self.faces.index(face) for face in pair.faces]]
            return gaps.max(0) if pair.ridge else gaps.min(0)
        own, *others = (along["shapes"][self.shapes.index(s)] for s in (pair.shape, *pair.others))
        return np.min([geometry.gap(own, other) for other in others], axis=0)

    def at(self, point: np.ndarray) -> Instant:
        found = self._at(point)
        shapes, twists = found["shapes"].tolist(), found["twists"]

        def row(shape: Shape, place: complex, direction: complex) -> np.ndarray:
            i = self.shapes.index(shape)
            arm = ((place - complex(*shapes[i][:2])).conjugate() * direction).imag
            return np.dot([direction.real, direction.imag, arm], twists[i])

        touches, faces = [], iter(range(len(self.faces)))
        for k, pair in enumerate(self.sheet.pairs):
            for face, i in zip(pair.faces, faces, strict=False):
                if abs(found["gaps"][i]) < geometry.NEAR:
                    touches.append(
                        Touch(k, found["normals"][i], found["slips"][i, : len(face.slips)])
                    )
            if pair.ridge and len(both := [each for each in touches if each.pair == k]) == 2:
                # Right on the ridge, a slip that is written with Heaviside is its sides' mean.
                slips = (both[0].slips + both[1].slips) / 2
                touches += [Touch(k, side.normal, slips) for side in both]
            for other in pair.others:
                two = (shapes[self.shapes.index(s)] for s in (pair.shape, other))
                for place, n in geometry.touches(*two):
                    normal, slip = (
                        row(pair.shape, place, d) - row(other, place, d) for d in (n, -1j * n)
                    )
                    touches.append(Touch(k, normal, slip[None]))
        width = self.n + 1
        return Instant(
            speeds=np.append(point[width : width + self.n], 1),
            constraints=found["constraints"].reshape(-1, width),
            stops=dict(zip(self.sheet.stops, found["stops"], strict=True)),
            corners=found["corner_rows"].reshape(-1, width)[abs(found["corners"]) < geometry.NEAR],
            touches=touches,
            unsigned=[
                k for k, x in enumerate(self.sheet.pairs) if x.shape and self.sheet.has_solids
            ],
            **{
                name: found[name]
                for name in ("mass", "momenta", "forces", "laws", "kicks", "named")
            },
        )
