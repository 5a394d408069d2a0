"""Fixed steps beside game engines: a pyramid of boxes, and spheres that are poured."""

from collections.abc import Iterator

import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks.accuracy import require
from benchmarks.table import Row
from benchmarks.timing import race

FRICTION, RESTITUTION, RADIUS = 0.5, 0.3, 0.5


def pyramid_centres(levels: int) -> np.ndarray:
    rows = ((up, across) for up in range(levels) for across in range(levels - up))
    return np.array([1.125 * (across + up / 2) + 1j * (up + 0.5) for up, across in rows])


def pyramid_model(count: int) -> mg.Lagrangian:
    world, law = mg.Frame(), {"restitution": 0, "friction": FRICTION}
    q = [mg.coordinates(f"x{i} y{i} a{i}") for i in range(count)]
    frames = [world.child(f"box{i}", x=x, y=y, angle=a) for i, (x, y, a) in enumerate(q)]
    boxes = [mg.Body(f, 1, sp.Rational(1, 6), shape=mg.Rectangle(1, 1)) for f in frames]
    contacts = [mg.between(boxes, **law), [mg.on_ground(box, **law) for box in boxes]]
    return mg.Lagrangian(mg.lagrangian_of(boxes, gravity=(0, -9.81)), q, contacts=contacts)


def pyramid(quick: bool) -> Iterator[Row]:
    from benchmarks.peers import box2d_pyramid

    centres, step, end = pyramid_centres(5 if quick else 10), 1 / 120, 5.0
    system, count = mg.build(pyramid_model(len(centres))), len(centres)
    start = np.r_[np.c_[centres.real, centres.imag, np.zeros(count)].ravel(), np.zeros(3 * count)]
    mine, peer = race(
        lambda: system.simulate(end, t_eval=[end], initial=start, method="moreau", step=step).y,
        lambda: box2d_pyramid.run(centres, FRICTION, step, end),
        rounds=3,
    )
    moved = np.abs(mine.answer[:, -1] - start)[: 3 * count].max()
    require(moved < 0.01, f"modelgen: the pyramid moves by {moved:.2g}.")
    notes = f"moved by {moved:.1g} and {np.abs(peer.answer - centres).max():.1g}"
    work = f"A pyramid of {count} boxes standing for 5 s, at 1/120 s"
    yield Row(work, mine.seconds, "Box2D", peer.seconds, at_most=10, notes=notes)


def spheres_model(count: int, width: float) -> mg.Lagrangian:
    world, law = mg.Frame(), {"restitution": RESTITUTION, "friction": FRICTION}
    frames = [world.free(f"s{i}") for i in range(count)]
    balls = [mg.Body(f, mass=1, inertia=(0.1,) * 3, shape=mg.Sphere(RADIUS)) for f in frames]
    room = world.child("box", x=width / 2, y=width / 2, z=50)
    box = mg.Body(room, shape=mg.Box(width, width, 100))
    contacts = [mg.between(balls, **law), [mg.inside(ball, box, **law) for ball in balls]]
    L = mg.lagrangian_of(balls, gravity=(0, 0, -9.81))
    return mg.Lagrangian(L, [f.q for f in frames], contacts=contacts)


def spheres_start(count: int, across: int) -> np.ndarray:
    """A loose grid, in which no sphere is quite above another."""
    grid = np.column_stack(np.unravel_index(np.arange(count), (count, across, across)))[:, ::-1]
    places = 0.7 + 1.2 * grid + np.random.default_rng(0).uniform(-0.09, 0.09, grid.shape)
    return np.r_[np.c_[places, np.ones(count), np.zeros((count, 3))].ravel(), np.zeros(6 * count)]


def spheres(quick: bool) -> Iterator[Row]:
    from benchmarks.peers import mujoco_rough

    for count, across in [(50, 4), (200, 6)][: 1 if quick else 2]:
        width, end, step = 1.2 * across + 0.2, 3.0, mujoco_rough.STEP
        system, start = mg.build(spheres_model(count, width)), spheres_start(count, across)
        soft = mujoco_rough.spheres(count, width, RESTITUTION, FRICTION)
        options = {"dt": 0.1, "initial": start, "method": "moreau", "step": step}
        mine, peer = race(
            lambda system=system, options=options, end=end: system.simulate(end, **options).y,
            lambda soft=soft, start=start, end=end: soft.run(start, end)[:, 99::100],
            rounds=1,
        )
        i, j = np.triu_indices(count, 1)
        places = [lap.answer[: 7 * count].reshape(count, 7, -1)[:, :3] for lap in (mine, peer)]
        sunk, soft_sunk = (2 - np.linalg.norm(x[i] - x[j], axis=1).min() / RADIUS for x in places)
        require(sunk < 0.01, f"modelgen: the spheres sink by {sunk:.1%} of a radius.")
        heights = [x[:, 2, -1].mean() for x in places]
        require(abs(heights[0] / heights[1] - 1) < 0.1, f"The mean heights differ: {heights}.")
        notes = f"sunk by {sunk:.3%} and {soft_sunk:.1%} of a radius"
        work = f"{count} spheres poured for {end:g} s, at 1 ms"
        yield Row(work, mine.seconds, "MuJoCo's CG", peer.seconds, at_most=1.2, notes=notes)
