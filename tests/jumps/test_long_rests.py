"""However long two blocks have rested, what then sets one against the other does the same."""

from functools import cache

import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t, wait, slope = mg.t, *sp.symbols("wait slope")
q = x, y, _, x2, y2, _ = mg.coordinates("x y a x2 y2 a2")


@cache
def blocks(cause):
    world, square = mg.Frame(), mg.Rectangle(1, 1)
    frames = [world.child(f"block{k}", x=q[k], y=q[k + 1], angle=q[k + 2]) for k in (0, 3)]
    two = [mg.Body(f, m, "uniform", shape=square) for f, m in zip(frames, (1, 1.3), strict=True)]
    wall = sp.Piecewise((-1, t < wait), (2 * (t - wait) - 1, t < wait + 1), (1, True))
    pulse = sp.Piecewise((0, t < wait), (9, t < wait + 1), (0, True))
    return mg.build(
        mg.Lagrangian(
            mg.lagrangian_of(two, gravity=(slope, -10)),
            q,
            contacts=[
                mg.between(two, restitution=0.5, friction=0.2),
                mg.on_ground(two, restitution=0, friction=0.2),
                *[mg.Contact(x - wall, restitution=0.5)] * (cause == "wall"),
            ],
            forces={x: pulse * int(cause == "force")},
            events=[mg.Event(t - wait, reset={x.diff(t): 3})] * (cause == "kick"),
            params={wait: 1, slope: 0},
            initial={y: 0.5, x2: 1.5, y2: 0.5},
        )
    )


@pytest.mark.parametrize("tilt", [0, 0.3])
@pytest.mark.parametrize("cause", ["kick", "force", "wall"])
def test_the_places_in_which_they_stop(cause, tilt):
    def places(time):
        params = {wait: time, slope: tilt}
        run = blocks(cause).simulate(time + 16, params=params, t_eval=[time + 16])
        assert run.stats["steps"] < 100
        return run.y[:6, 0]

    for time in 1e7, 1e8, 1e9, 1e10, 1e11:
        assert places(time) == approx(places(1), abs=1e-15 * time)
