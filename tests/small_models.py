"""Small systems that several test files share, each built once."""

from functools import cache
from pathlib import Path

import sympy as sp

import modelgen as mg

MODELS = Path(__file__).parents[1] / "models"
TIGHT = {"rtol": 1e-12, "atol": 1e-12}

t = mg.t
x, y, z, theta = mg.coordinates("x y z theta")


def kinetic(*coordinates):
    """Of unit masses."""
    return sum(q.diff(t) ** 2 for q in coordinates) / 2


def lagrangian(L, q, **keywords):
    return mg.build(mg.Lagrangian(L, q, **keywords))


def ode(rates, **keywords):
    return mg.build(mg.ODE(rates, **keywords))


@cache
def built(name, backend="c"):
    return mg.build(MODELS / f"{name}.py", backend=backend)


@cache
def ball():
    """Dropped from 1 with g = 2, so that it lands at t = 1 at speed 2."""
    g, e, ceiling = sp.symbols("g e ceiling")
    return lagrangian(
        kinetic(y) - g * y,
        [y],
        contacts=[mg.Contact(y, restitution=e, name="floor"), mg.Contact(ceiling - y, name="top")],
        params={g: 2, e: 1, ceiling: 1e3},
        initial={y: 1},
        outputs={"twice": 2 * y},
    )


@cache
def oscillator():
    k, force = sp.symbols("k force")
    return lagrangian(
        kinetic(x) - k * x**2 / 2, [x], forces={x: force}, params={k: 1, force: 0}, initial={x: 1}
    )


@cache
def cartesian_pendulum():
    """Of unit mass and length, released level."""
    g, l = sp.symbols("g l")
    return lagrangian(
        kinetic(x, y) - g * y,
        [x, y],
        constraints={"rod": x**2 + y**2 - l**2},
        params={g: 9.81, l: 1},
        initial={y: 0},
        guess={x: 1},
    )


def chain(links):
    """Unit masses on unit links, in relative angles from straight down."""
    q = [mg.coordinates(f"q_{k}") for k in range(links)]
    particles, angle, across, up = [], 0, 0, 0
    for joint in q:
        angle += joint
        across, up = across + sp.sin(angle), up - sp.cos(angle)
        particles.append(mg.Particle((across, up), 1))
    return mg.Lagrangian(mg.lagrangian_of(particles, gravity=(0, -9.81)), q)


def times_of(run, kind):
    return run.events.t[run.events.kind == kind]
