"""Models of many like parts. Each is made here, so that a new process can time its build."""

import itertools
from typing import Any

import numpy as np
import sympy as sp

import modelgen as mg

CRATES, BIN, CRATE_LAW = 30, 5.5, (0.2, 0.4)  # their count, its width, restitution and friction

FILLED = 0.3  # the part of the box that the discs cover


def gas(count: int, typed: bool = False, driven: bool = False) -> Any:
    """Elastic discs of unit diameter in a square box. With `typed`, each pair's gap is by hand.
    With `driven`, there is also a slider that a driver shakes, and that touches nothing."""
    width, columns = np.sqrt(count * np.pi / 4 / FILLED), int(np.ceil(np.sqrt(count)))
    world = mg.Frame("world")
    box = mg.Body(world, shape=mg.Rectangle(width, width), name="box")
    q = [mg.coordinates(f"x{i} y{i}") for i in range(count)]
    frames = [world.child(f"disc{i}", x=x, y=y) for i, (x, y) in enumerate(q)]
    discs = [mg.Body(frame, mass=1, shape=mg.Circle(0.5)) for frame in frames]
    contacts = [contact for disc in discs for contact in mg.inside(disc, box)]
    if typed:
        pairs = itertools.combinations(q, 2)
        contacts += [
            mg.Contact(sp.sqrt((x - u) ** 2 + (y - v) ** 2) - 1) for (x, y), (u, v) in pairs
        ]
    else:
        contacts += mg.between(discs)
    places = (np.column_stack(np.divmod(np.arange(count), columns)) + 0.5) / columns - 0.5
    speeds = np.random.default_rng(0).normal(size=2 * count)
    coordinates = [c for disc in q for c in disc]
    states = [*coordinates, *(c.diff(mg.t) for c in coordinates)]
    initial = dict(zip(states, [*(width * places).ravel(), *speeds], strict=True))
    L, drivers = mg.lagrangian_of(discs), {}
    if driven:
        slider = mg.coordinates("slider")
        coordinates.append(slider)
        L += slider.diff(mg.t) ** 2 / 2
        drivers[slider] = sp.sin(mg.t)
    return mg.Lagrangian(L, coordinates, contacts=contacts, drivers=drivers, initial=initial)


def four_bars(loops: int) -> Any:
    """IFToMM's N-fold four-bar: a row of unit cranks, whose tips are joined by unit couplers."""
    theta, phi = mg.coordinates(f"theta0:{loops + 1}"), mg.coordinates(f"phi0:{loops}")
    world = mg.Frame("world")
    cranks = [world.child("crank", x=k, angle=angle) for k, angle in enumerate(theta)]
    tips = [crank.point(1, 0) for crank in cranks]
    couplers = [world.child("coupler", *tips[k], angle=angle) for k, angle in enumerate(phi)]
    rods = [mg.Body(f, mass=1, inertia=sp.Rational(1, 12), com=(0.5, 0)) for f in cranks + couplers]
    return mg.Lagrangian(
        mg.lagrangian_of(rods, gravity=(0, -9.81)),
        [*theta, *phi],
        constraints=[
            (rod.point(1, 0) - tip)[:2] for rod, tip in zip(couplers, tips[1:], strict=True)
        ],
        initial={theta[0]: sp.pi / 2, "theta0_dot": -1},
        guess=dict.fromkeys(theta[1:], sp.pi / 2),
    )


def stack(count: int) -> Any:
    """Rough unit boxes at rest on each other. The top one has the mass `top`, and the others 1."""
    world, top = mg.Frame("world"), sp.Symbol("top")
    q = [mg.coordinates(f"x{i} y{i} a{i}") for i in range(count)]
    frames = [world.child(f"box{i}", x=x, y=y, angle=a) for i, (x, y, a) in enumerate(q)]
    boxes = [
        mg.Body(frame, mass=mass, inertia=mass / 6, shape=mg.Rectangle(1, 1))
        for frame, mass in zip(frames, [sp.S.One] * (count - 1) + [top], strict=True)
    ]
    laws = {"restitution": 0, "friction": 0.5}
    return mg.Lagrangian(
        mg.lagrangian_of(boxes, gravity=(0, -9.81)),
        [c for box in q for c in box],
        contacts=[mg.between(boxes, **laws), mg.on_ground(boxes[0], **laws)],
        params={top: 1},
        initial={box[1]: i + 0.5 for i, box in enumerate(q)},
    )


def planets(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The masses, places and velocities of a sun and its planets, with G = 1."""
    random = np.random.default_rng(0)
    masses = np.r_[1, random.uniform(1e-5, 5e-5, count - 1)]
    radii, angles = 1 + 0.3 * np.arange(1, count), random.uniform(0, 2 * np.pi, count - 1)
    tilts = random.normal(0, 0.02, count - 1)
    places = np.column_stack([np.cos(angles), np.sin(angles), tilts]) * radii[:, None]
    speeds = np.column_stack([-np.sin(angles), np.cos(angles), 0 * tilts]) / radii[:, None] ** 0.5
    return masses, *(np.vstack([np.zeros(3), rows]) for rows in (places, speeds))


def gravitating(count: int) -> Any:
    masses, places, speeds = planets(count)
    q = [mg.coordinates(f"x{i} y{i} z{i}") for i in range(count)]
    kinetic = [m * c.diff(mg.t) ** 2 / 2 for m, body in zip(masses, q, strict=True) for c in body]
    pulls = [
        masses[i] * masses[j] / sp.sqrt(sum((a - b) ** 2 for a, b in zip(q[i], q[j], strict=True)))
        for i, j in itertools.combinations(range(count), 2)
    ]
    coordinates = [c for body in q for c in body]
    states = [*coordinates, *(c.diff(mg.t) for c in coordinates)]
    initial = dict(zip(states, np.r_[places.ravel(), speeds.ravel()], strict=True))
    return mg.Lagrangian(sp.Add(*kinetic, *pulls), coordinates, initial=initial)


def spring_chain(count: int) -> Any:
    """Equal masses between two walls, on springs that stiffen."""
    q, (k, m) = mg.coordinates(f"x0:{count}"), sp.symbols("k m")
    stretches = [b - a for a, b in itertools.pairwise([0, *q, 0])]
    kinetic = [m * x.diff(mg.t) ** 2 / 2 for x in q]
    L = sp.Add(*kinetic, *(-k * s**2 / 2 - s**4 / 4 for s in stretches))
    return mg.Lagrangian(L, q, params={k: 1, m: 1}, initial={q[0]: 1})


def cubes(
    count: int, side: float, mass: float, law: tuple[float, float], width: float = 0
) -> mg.Lagrangian:
    """On the ground, or in a bin of that width."""
    world, keywords = mg.Frame("world"), {"restitution": law[0], "friction": law[1]}
    shape = mg.Box(side, side, side)
    bodies = [mg.Body(world.free(f"cube{i}"), mass, "uniform", shape=shape) for i in range(count)]
    place = world.child("bin", x=width / 2, y=width / 2, z=50)
    walls = (
        mg.inside(bodies, mg.Body(place, shape=mg.Box(width, width, 100)), **keywords)
        if width
        else mg.on_ground(bodies, **keywords)
    )
    return mg.Lagrangian(
        mg.lagrangian_of(bodies, gravity=(0, 0, -9.81)),
        [q for body in bodies for q in body.frame.q],
        contacts=[mg.between(bodies, **keywords), walls],
        initial={
            f"cube{i}_{axis}": side * at
            for i in range(count)
            for axis, at in zip("xyz", (1, 1, 1 + 2 * i), strict=True)
        },
    )


def crates() -> mg.Lagrangian:
    return cubes(CRATES, 1, 1, CRATE_LAW, BIN)
