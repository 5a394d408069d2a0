"""The parts that models are made of. Each writes itself on a sheet, and returns a coordinate that
may be pushed and kicked, or None if that could lead to a case that modelgen rightly refuses."""

from __future__ import annotations

from typing import Any

import sympy as sp

import modelgen as mg
from benchmarks.relations.floors import Floor
from benchmarks.relations.sheet import Face, Sheet, Unspellable, t


def particle(sheet: Sheet, floor: Floor, x0: Any, y0: Any, m: Any) -> tuple[Any, Any]:
    x = sheet.slider("x", m, x0, floor.x.first_speed + sheet.speed("u", 0.2))
    y = sheet.slider("y", m, y0, floor.y.first_speed + sheet.speed("v", 0.7), m * sheet.g)
    return x, y


def incline(floor: Floor, x: Any, y: Any, angle: Any = 0) -> Face:
    """A line through the floor's origin."""
    c, s = sp.cos(angle), sp.sin(angle)
    slip = c * (x.diff(t) - floor.x.speed) + s * (y.diff(t) - floor.y.speed)
    return Face(c * (y - floor.y.place) - s * (x - floor.x.place), (slip,))


def point(sheet: Sheet, floor: Floor) -> Any:
    """A particle on a slope."""
    angle = sheet.number("slope", -0.5, 0.5, 0.25, zero=0.6)
    x, y = particle(sheet, floor, 0, sheet.clearance("h"), sheet.mass())
    sheet.touch(incline(floor, x, y, angle), sheet.restitution(), sheet.friction())
    return sheet.random.choice([x, y])


def kink(sheet: Sheet, floor: Floor) -> Any:
    """A particle on level ground that turns down or up. Nothing holds it in the valley, and
    no flight on the lattice ends on the corner, where either side's normal would be right."""
    ridge = sheet.pick("ridge", "valley") == "ridge"
    angle = sheet.number("slope", 0.25, 0.5, 0.25)
    x0 = sheet.length("x0", -0.62, 0 if ridge else -0.31, 0.31, nudge="shift")
    x, y = particle(sheet, floor, x0, sheet.clearance("h"), sheet.mass())
    level, slope = incline(floor, x, y), incline(floor, x, y, -angle if ridge else angle)
    sign = 1 if ridge else -1
    beyond = sign * (slope.gap - level.gap)
    slip = level.slips[0] + sheet.step(beyond) * (slope.slips[0] - level.slips[0])
    face = Face(level.gap + sign * sheet.ramp(beyond, sheet.metre), (slip,))
    sheet.touch(face, sheet.restitution(), sheet.friction(), faces=[level, slope], ridge=ridge)
    return x if ridge else None


def ball(sheet: Sheet, floor: Floor) -> Any:
    """A rough sphere in space. Its inertia is the same about all axes, so spins serve as rates."""
    m, r = sheet.mass(), sheet.length("r", 0.25, 0.5, 0.25)
    e, mu = sheet.restitution(), sheet.number("mu", 0.25, 0.75, 0.25)
    x, y = particle(sheet, floor, 0, r + sheet.clearance("h"), m)
    z = sheet.slider("z", m, r + sheet.clearance("d"), sheet.speed("w", 0.2))
    a, b, c = (
        r
        * sheet.slider(name, 2 * m * r**2 / 5, 0, 2 * sheet.spin(f"spin_{name}"), turns=True).diff(
            t
        )
        for name in "abc"
    )
    u, v, w = x.diff(t) - floor.x.speed, y.diff(t) - floor.y.speed, z.diff(t)
    sheet.touch(Face(y - floor.y.place - r, (u + c, w - a)), e, mu)
    if sheet.pick("walled", "open") == "walled":
        sheet.touch(Face(z - r, (u - b, v + a)), e, mu)
    return x


def rod(
    sheet: Sheet, ends: Any, length: Any, angle: Any, spin: Any, speeds: Any
) -> tuple[Any, Any]:
    """The far end of a rod, whose `angle` is from straight down. `ends` has the near end's place
    and its start, and `speeds` its first speeds."""
    (x, y), (x0, y0) = ends
    if sheet.spelled("reduced"):
        a = sheet.coordinate("a", angle, spin)
        far = x + length * sp.sin(a), y - length * sp.cos(a)
    else:
        across, down = length * sp.sin(angle), length * sp.cos(angle)
        far = (
            sheet.coordinate("p", x0 + across, speeds[0] + spin * down),
            sheet.coordinate("q", y0 - down, speeds[1] + spin * across),
        )
        sheet.constraints.append(((far[0] - x) ** 2 + (far[1] - y) ** 2 - length**2) / 2)
    m = sheet.mass("m_far")
    sheet.carry("p", m, far[0])
    sheet.carry("q", m, far[1], m * sheet.g)
    return far


def pendulum(sheet: Sheet, floor: Floor) -> None:
    """It hangs from the floor, and leans on a smooth wall or strikes it."""
    if sheet.spelling.reduced and (floor.x.timed or floor.y.timed):
        raise Unspellable  # the kink would be a corner in L, whose contacts are plastic
    length, wall = sheet.length("l", 0.5, 1, 0.5), sheet.number("wall", -0.25, 0.25, 0.25)
    ends = (floor.x.place, floor.y.place), (0, 0)
    speeds = floor.x.first_speed, floor.y.first_speed
    x, _ = rod(
        sheet, ends, length, wall + sheet.clearance("h") / sheet.metre, sheet.spin("spin"), speeds
    )
    if sheet.pick("walled", "walled", "open") == "walled":
        sheet.touch(Face(x - floor.x.place - length * sp.sin(wall)), sheet.restitution())


def dumbbell(sheet: Sheet, floor: Floor) -> None:
    """Two particles on a rod, lying on the floor or falling on it."""
    height, tilt = sheet.clearance("h"), sheet.number("tilt", 0, 1, 0.5, zero=0.5)
    x, y = particle(sheet, floor, 0, height, sheet.mass())
    speeds = sheet.initial[x.diff(t)], sheet.initial[y.diff(t)]
    ends = (x, y), (0, height)
    far = rod(
        sheet, ends, sheet.length("l", 0.5, 1, 0.5), sp.pi / 2 + tilt, sheet.spin("spin"), speeds
    )
    e, mu = sheet.restitution(), sheet.friction()
    for end in (x, y), far:
        sheet.touch(incline(floor, *end), e, mu)


def gears(sheet: Sheet, floor: Floor) -> None:
    """A wheel drives a rack through a gear that shifts, or a clutch that closes. The rack leans
    on a stop, or carries a rough block. A shift may name the wheel's new speed."""
    kind = sheet.pick("shift", "clutch", "shift that names a speed")
    ratio, u = sheet.number("ratio", 1, 2, 1), sheet.speed("u")
    first = sheet.speed("spin", 0) if kind == "clutch" else ratio * u
    wheel = sheet.slider("wheel", sheet.mass("inertia"), 0, first)
    rack = sheet.slider("rack", sheet.mass(), sheet.clearance("d"), u)
    if kind == "clutch":
        sheet.constraints.append(sheet.after() * (wheel.diff(t) - ratio * rack.diff(t)))
    else:
        ratio += sheet.after() * sheet.number("shift", -3, 1, 2)
        sheet.constraints.append(wheel.diff(t) - ratio * rack.diff(t))
    if kind == "shift that names a speed":
        if sheet.spelling.change != "reset":
            raise Unspellable
        sheet.numbers[f"{sheet.prefix}shift"] = sheet.numbers[f"{sheet.prefix}ratio"]  # not to 0
        sheet.named[wheel] = sheet.speed("named", 0)
        sheet.passive = False
    elif sheet.pick("stop", "block") == "stop":
        sheet.potential += sheet.number("load", 0, 4, 2) * sheet.stiffness * sheet.metre * rack
        sheet.touch(Face(rack), sheet.restitution())
        return
    m = sheet.mass("m_block")
    x = sheet.slider("x", m, 0, u + sheet.speed("slip", 0.7))
    y = sheet.slider("y", m, sheet.clearance("h"), 0, m * sheet.g)
    mu = sheet.number("mu", 0.25, 0.75, 0.25)
    sheet.touch(Face(y, (x.diff(t) - rack.diff(t),)), sheet.restitution(), mu)


def skate(sheet: Sheet, floor: Floor) -> None:
    """A knife edge on a slope, whose nose meets a wall that moves as the floor rises."""
    m, u, heading = sheet.mass(), sheet.speed("u"), sheet.number("heading", 0, 1, 0.5)
    a = sheet.slider("a", m * sheet.metre**2 / 4, heading, sheet.spin("spin"), turns=True)
    x = sheet.slider("x", m, 0, u * sp.sin(heading))
    y0 = sheet.metre * sp.cos(heading) / 2 + sheet.clearance("h")
    y = sheet.slider("y", m, y0, -u * sp.cos(heading), m * sheet.g / 2)
    sheet.constraints.append(x.diff(t) * sp.cos(a) + y.diff(t) * sp.sin(a))
    wall = 0 if sheet.steps else floor.y.place  # a step has no one path along a knife edge
    sheet.touch(Face(y - sheet.metre * sp.cos(a) / 2 - wall), sheet.restitution())


def track(sheet: Sheet, floor: Floor) -> None:
    """A bead on a level wire that turns up or down: a corner in L. No force acts on the level,
    or all forces lead over the ridge, so it never settles at a corner."""
    kind = sheet.pick("uphill", "uphill with a step", "pushed downhill")
    m, slope = sheet.mass(), sheet.number("slope", 0.5, 1, 0.5)
    x0 = sheet.length("x0", -0.5, 0, 0.25, nudge="shift")
    u = sheet.number("u", 1, 3, 1) * sheet.velocity
    x = sheet.slider("x", m, x0, u)
    height = (-slope if kind == "pushed downhill" else slope) * sheet.ramp(
        x, sheet.metre, differentiable=True
    )
    sheet.masses.append((m, height))
    sheet.potential += m * sheet.g * height
    sheet.corners.append(x)
    if kind == "pushed downhill":
        start = x0 - sheet.length("behind", 0, 0.25, 0.25, zero=0.6)
        pusher = sheet.slider(
            "pusher",
            sheet.mass("m_pusher"),
            start,
            u,
            -sheet.mass("push") * sheet.velocity / sheet.second,
        )
        sheet.touch(Face(x - pusher), sheet.restitution())
        return
    sheet.touch(Face(x + sheet.metre), sheet.restitution())
    if kind == "uphill with a step":
        if sheet.spelling.equations == "kane":
            raise Unspellable  # Kane's equations have no potential
        edge = -x - sp.Rational(3, 4) * sheet.metre
        sheet.potential += (
            m * sheet.number("rise", -0.7, 2.3, 1) * sheet.velocity**2 * sheet.step(edge)
        )
        sheet.corners.append(edge)


def latch(sheet: Sheet, floor: Floor) -> None:
    """Two carts under a sampled controller. An event's impact matches their speeds."""
    x = sheet.slider(
        "x",
        sheet.mass(),
        -sheet.length("x0", 0.25, 0.5, 0.25),
        sheet.number("u", 1, 2, 1) * sheet.velocity,
    )
    y = sheet.slider("y", sheet.mass("m_other"), 0, sheet.speed("v"))
    held, name = sheet.number("held", 0, 0, 1), f"{sheet.prefix}latch"
    sheet.sampled.append(held)
    sheet.push(x, held)
    sheet.stops[name] = x - y
    gain = sheet.number("gain", 1, 3, 1) * sheet.stiffness
    sheet.events += [
        mg.Event(every=0.25 * sheet.second, reset={held: -gain * x}, name=f"{name}_tick"),
        mg.Event(x, direction=1, impact=[x - y], name=name),
    ]
