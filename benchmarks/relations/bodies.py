"""Discs and boxes, whose contacts come from `mg.between`, `mg.on_ground` and `mg.inside`.

A cuboid is an `mg.Box` that moves in the plane, so it must do just what its rectangle would.
"""

from __future__ import annotations

import itertools
from typing import Any

import sympy as sp

import modelgen as mg
from benchmarks.relations.floors import Floor
from benchmarks.relations.sheet import Shape, Sheet

FAR = 64  # the size of a wall


def bodies(sheet: Sheet, floor: Floor, kinds: tuple[str, ...], support: str) -> Any:
    """A row or a stack, on the "ground", in a "room" or on "tiles" that are level with it."""
    sheet.words += [*kinds, support]
    world = mg.Frame("world")
    e, mu = sheet.restitution(), sheet.friction()
    laws = {"restitution": e, "friction": sheet.both(mu)}
    stacked = sheet.number("stacked", 0, 1, 1, whole=True)
    left = sheet.length(
        "left", 0, 0.5, 0.25, zero=0.5, nudge="lift" if support == "room" else "shift"
    )
    bottom, made, is_solid = sp.S.Zero, [], "cuboid" in kinds
    sheet.has_solids |= is_solid
    for i, kind in enumerate(kinds):
        m, width = sheet.mass(f"m{i}"), sheet.length(f"width{i}", 0.5, 1, 0.5)
        if kind == "disc":
            height, tilt, inertia, outline = 0, 0, m * width**2 / 8, mg.Circle(width / 2)
            wide = high = width
        else:
            height = sheet.length(f"height{i}", 0.5, 1, 0.5)
            tilt = sheet.number(f"tilt{i}", 0, 0.5, 0.5, zero=0.8)
            inertia, outline = m * (width**2 + height**2) / 12, mg.Rectangle(width, height)
            wide = width * sp.cos(tilt) + height * sp.sin(tilt)
            high = width * sp.sin(tilt) + height * sp.cos(tilt)
        bottom += sheet.clearance(f"h{i}")
        u = floor.x.first_speed + sheet.speed(f"u{i}", 0.3)
        v = floor.y.first_speed + sheet.speed(f"v{i}", 0.8)
        x = sheet.slider(f"x{i}", m, left + wide / 2, u)
        y = sheet.slider(f"y{i}", m, bottom + high / 2, v, m * sheet.g)
        a = sheet.slider(f"a{i}", inertia, tilt, sheet.spin(f"spin{i}", 0.8), turns=True)
        frame = world.child(f"{sheet.prefix}{kind}{i}", x=x, y=y, angle=a)
        if is_solid:
            frame, outline = _cuboid(sheet, frame, i, width, height)
        made.append((mg.Body(frame, m, inertia, shape=outline), Shape(x, y, a, width, height)))
        left += (1 - stacked) * wide + sheet.length(f"apart{i}", 0, 0.25, 0.25, zero=0.5)
        bottom = stacked * (bottom + high)

    def fixture(name: str, x: Any, y: Any, width: Any, height: Any) -> tuple[mg.Body, Shape]:
        x, y = floor.x.place + x * sheet.metre, floor.y.place + y * sheet.metre
        width, height = width * sheet.metre, height * sheet.metre
        frame = world.child(sheet.prefix + name, x=x, y=y)
        depth = (FAR if name == "room" else 1) * sheet.metre
        outline = mg.Box(width, height, depth) if is_solid else mg.Rectangle(width, height)
        return mg.Body(frame, shape=outline), Shape(x, y, 0, width, height)

    _, ground = fixture("ground", 0, -1, FAR, 2)
    if support == "ground":
        frame = world.child(f"{sheet.prefix}floor", x=floor.x.place, y=floor.y.place)
        for body, shape in made:
            sheet.add(
                mg.on_ground(body, frame=frame, up="y", **laws), e, mu, shape=shape, others=[ground]
            )
    elif support == "room":
        wide = 2 * len(kinds) + 1  # with play, so that nothing wedges
        room, _ = fixture("room", wide / 2, FAR / 2, wide, FAR)
        walls = [ground] + [fixture("wall", x, 0, 2, 2 * FAR)[1] for x in (-1, wide + 1)]
        for body, shape in made:
            sheet.add(mg.inside(body, room, **laws), e, mu, shape=shape, others=walls)
    tiles = [fixture(f"tile{i}", x, -1, 16, 2) for i, x in enumerate((-7, 9)) if support == "tiles"]
    for (body, shape), (other, its) in [
        *itertools.combinations(made, 2),
        *itertools.product(made, tiles),
    ]:
        sheet.add(mg.between(body, other, **laws), e, mu, shape=shape, others=[its])
    return sheet.random.choice([made[0][1].x, made[-1][1].y])


def _cuboid(sheet: Sheet, frame: mg.Frame, i: int, width: Any, height: Any) -> tuple[Any, ...]:
    """Its front and back are often flush with its neighbours'. Its own axes may be turned."""
    depth, z = (
        sheet.length(f"depth{i}", 0.5, 1, 0.5),
        sheet.length(f"z{i}", 0, 0.25, 0.25, zero=0.5),
    )
    if sheet.random.random() < 0.5:
        return frame.child(frame.name, z=z), mg.Box(width, height, depth)
    return frame.child(frame.name, z=z, angle=sp.pi / 2, axis="x"), mg.Box(width, depth, height)


def cuboids(sheet: Sheet, floor: Floor) -> Any:
    count, support = sheet.random.choice([(2, "ground"), (3, "ground"), (2, "room"), (1, "tiles")])
    return bodies(sheet, floor, ("cuboid",) * count, support)


def discs(sheet: Sheet, floor: Floor) -> Any:
    kinds = ("disc",) * sheet.random.choice([1, 2, 3])
    return bodies(sheet, floor, kinds, sheet.random.choice(["ground", "room"]))


def boxes(sheet: Sheet, floor: Floor) -> Any:
    kinds = sheet.random.choice([("box", "box"), ("box", "box", "box"), ("box", "disc")])
    return bodies(sheet, floor, kinds, sheet.random.choice(["ground", "room"]))


def tiled(sheet: Sheet, floor: Floor) -> Any:
    kinds = sheet.random.choice([("box",), ("box",), ("box", "disc")])
    return bodies(sheet, floor, kinds, "tiles")
