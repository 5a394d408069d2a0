"""The floor that a model's parts stand on. It has no ceiling, so it crushes nothing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy as sp

from benchmarks.relations.sheet import Sheet, Unspellable, t


@dataclass(frozen=True)
class Axis:
    """The floor's motion along one axis, which starts from 0."""

    place: Any = sp.S.Zero
    speed: Any = sp.S.Zero
    first_speed: Any = sp.S.Zero
    timed: bool = False  # `place` is written in time, and is no coordinate


@dataclass(frozen=True)
class Floor:
    x: Axis = Axis()
    y: Axis = Axis()


def driven(sheet: Sheet, name: str, sways: bool, steps: bool = False) -> Axis:
    """Its speed jumps at the change, and so does its place if it `steps`."""
    first, gain, mass = (
        sheet.speed(f"{name}_u"),
        sheet.speed(f"{name}_du", 0),
        sheet.mass(name + "_m"),
    )
    sway = sheet.length(f"{name}_sway", 0.25, 0.5, 0.25, zero=0.7) if sways else 0
    omega = sp.S(4) / sheet.second
    place = first * t + gain * sheet.since() + sway * (1 - sp.cos(omega * t))
    speed = first + gain * sheet.after() + omega * sway * sp.sin(omega * t)
    spelled = sheet.spelled("floor")
    sheet.passive = False
    if steps:
        if spelled != "driver":
            raise Unspellable
        place += sheet.length(f"{name}_step", -0.25, 0.25, 0.125) * sheet.after()
        sheet.steps = True
    if spelled == "gap":
        return Axis(place, speed, first, timed=True)
    q = sheet.slider(name, mass, 0, first)
    if spelled == "driver":
        sheet.drivers[q] = place
    else:
        sheet.constraints.append(q.diff(t) - speed)
    return Axis(q, q.diff(t), first)


def sprung(sheet: Sheet) -> Axis:
    q = sheet.slider("y", 2 * sheet.mass(), 0, 0)
    sheet.potential += sheet.number("k", 40, 80, 20) * sheet.stiffness * q**2 / 2
    return Axis(q, q.diff(t))


def write_floor(sheet: Sheet, kind: str) -> Floor:
    sheet.prefix = "floor_"
    sheet.words.append(f"floor: {kind}")
    if kind == "sprung":
        return Floor(y=sprung(sheet))
    steps = kind.startswith("stepping")
    x = driven(sheet, "x", False, steps) if kind.endswith(("belt", "table")) else Axis()
    y = driven(sheet, "y", True, steps) if kind.endswith(("lift", "table")) else Axis()
    return Floor(x, y)


FLOORS = "fixed", "lift", "belt", "table", "fixed", "sprung", "stepping lift", "stepping table"
