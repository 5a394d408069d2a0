"""Friction carries only what the normal forces cannot, under every method."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

pytestmark = pytest.mark.sanitize
METHODS = pytest.mark.parametrize(
    "how", [{}, {"method": "moreau", "step": 1e-3}], ids=["default", "moreau"]
)
push, swing = sp.symbols("push swing")


@cache
def ram_and_crate():
    """The ram runs on a rail, so its friction could lift the crate. The floor holds up to 10 N."""
    s, x, y, angle = q = mg.coordinates("s x y angle")
    world, square = mg.Frame(), mg.Rectangle(0.2, 0.2)
    ram = mg.Body(world.child("ram", x=s, y=0.1), 1, "uniform", shape=square)
    crate = mg.Body(world.child("crate", x=x, y=y, angle=angle), 2, "uniform", shape=square)
    law = {"restitution": 0, "friction": 0.5}
    return mg.build(
        mg.Lagrangian(
            mg.lagrangian_of([ram, crate], gravity=(0, -10)),
            q,
            forces={s: push + swing * sp.sin(mg.t)},
            contacts=[mg.between(ram, crate, **law), mg.on_ground(crate, **law)],
            params={push: 0, swing: 0},
            initial={x: 0.2, y: 0.1},
        )
    )


@METHODS
@pytest.mark.parametrize("apart", [0, 0.001])
@pytest.mark.parametrize("force", [8.5, 9.9, 10.5, 12])
def test_a_ram_takes_none_of_the_weight_of_the_crate_that_it_pushes(force, apart, how):
    run = ram_and_crate().simulate(2, params={push: force}, initial={"s": -apart}, **how)
    assert run["x_ddot"][-2] == approx(max(force - 10, 0) / 3, abs=1e-3)


@pytest.mark.parametrize("peak", [9.9, 10.5, 20])
def test_nor_does_a_ram_whose_force_rises_from_zero(peak):
    run = ram_and_crate().simulate(np.pi / 2, params={swing: peak})
    slips_at = np.arcsin(min(10 / peak, 1))
    gained = (peak * np.cos(slips_at) - 10 * (np.pi / 2 - slips_at)) / 3
    assert run["x_dot"][-1] == approx(gained, abs=1e-3)


@cache
def cube_on_ground():
    cube = mg.Body(mg.Frame().free("cube"), 1, "uniform", shape=mg.Box(0.2, 0.2, 0.2))
    return mg.build(
        mg.Lagrangian(
            mg.lagrangian_of([cube], gravity=(push, 0, -10)),
            cube.frame.q,
            contacts=mg.on_ground(cube, restitution=0, friction=(0.5, 0.3), up="z"),
            params={push: 0},
            initial={"cube_z": 0.1},
        )
    )


@METHODS
@pytest.mark.parametrize("force, speed", [(4.95, 0), (5.05, 2.05)])
def test_a_sudden_push_breaks_a_cube_loose_only_above_the_static_limit(force, speed, how):
    run = cube_on_ground().simulate(1, params={push: force}, **how)
    assert run["cube_x_dot"][-1] == approx(speed, abs=3e-3)
