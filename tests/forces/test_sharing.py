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
push, rise, height, mass, grip, friction = sp.symbols("push rise height mass grip friction")


@cache
def ram_and_crate(is_solid=False):
    """The ram runs on a rail, so its friction could lift the crate. The floor holds up to 10 N."""
    s, x, y, angle = q = mg.coordinates("s crate_x crate_y crate_angle")
    world, up = mg.Frame(), "z" if is_solid else "y"
    shape = mg.Box(0.2, 0.2, 0.2) if is_solid else mg.Rectangle(0.2, 0.2)
    frame = world.free("crate") if is_solid else world.child("crate", x=x, y=y, angle=angle)
    ram = mg.Body(world.child("ram", x=s, **{up: height}), 1, "uniform", shape=shape)
    crate = mg.Body(frame, mass, "uniform", shape=shape)
    return mg.build(
        mg.Lagrangian(
            mg.lagrangian_of([ram, crate], gravity=(0, 0, -10) if is_solid else (0, -10)),
            [s, *frame.q] if is_solid else q,
            forces={s: push + rise * mg.t},
            contacts=[
                mg.between(ram, crate, restitution=0, friction=grip),
                mg.on_ground(crate, restitution=0, friction=friction, up=up),
            ],
            params={push: 0, rise: 0, height: 0.1, mass: 2, grip: 0.5, friction: 0.5},
            initial={"crate_x": 0.2, f"crate_{up}": 0.1},
        )
    )


@METHODS
@pytest.mark.parametrize("apart", [0, 0.001])
@pytest.mark.parametrize("force", [8.5, 9.9, 10.5, 12])
def test_a_ram_takes_none_of_the_weight_of_the_crate_that_it_pushes(force, apart, how):
    run = ram_and_crate().simulate(2, params={push: force}, initial={"s": -apart}, **how)
    assert run["crate_x_ddot"][-2] == approx(max(force - 10, 0) / 3, abs=1e-3)


@METHODS
@pytest.mark.parametrize("is_solid", [False, True], ids=["planar", "solid"])
def test_nor_does_a_ram_whose_force_rises_from_zero(is_solid, how):
    """Its friction starts with no load, and so at its limit."""
    random = np.random.default_rng(0)
    for _ in range(20 if how else 100 if is_solid else 400):
        mu, weight = random.uniform(0.1, 0.6), 10 ** random.uniform(0, 3)
        limit = mu * weight  # reached at t = 1
        params = {rise: limit, grip: random.uniform(0.1, 0.9), friction: mu, mass: weight / 10}
        params[height] = random.uniform(0.02, 0.1)
        speed = ram_and_crate(is_solid).simulate(1.2, params=params, **how)["crate_x_dot"][-1]
        assert speed == approx(limit * 0.2**2 / 2 / (1 + weight / 10), rel=0.01)


@pytest.mark.slow
def test_nor_does_a_ram_that_pushes_two_crates_in_a_row():
    s, world, law = mg.coordinates("s"), mg.Frame(), {"restitution": 0, "friction": grip}
    ram = mg.Body(world.child("ram", x=s, z=0.15), 1, "uniform", shape=mg.Box(0.2, 0.3, 0.1))
    near, far = (
        mg.Body(world.free(name), weight, "uniform", shape=mg.Box(1, 1, 0.4))
        for name, weight in (("near", 1), ("far", mass))
    )
    system = mg.build(
        mg.Lagrangian(
            mg.lagrangian_of([ram, near, far], gravity=(0, 0, -10)),
            [s, *near.frame.q, *far.frame.q],
            forces={s: rise * mg.t},
            contacts=[
                mg.between([ram, far], [near], **law),
                mg.on_ground([near, far], restitution=0, friction=friction),
            ],
            params={rise: 1, mass: 1, grip: 0.5, friction: 0.5},
            initial={s: -0.6, "near_z": 0.2, "far_x": 1, "far_z": 0.2},
        )
    )
    random = np.random.default_rng(0)
    for _ in range(30):
        (mu, other), (rate, m) = random.uniform(0.2, 0.6, 2), 10 ** random.uniform(-1, 1, 2)
        params = {rise: rate, mass: m, grip: other, friction: mu}
        run = system.simulate(10 * mu * (1 + m) / rate + 1, params=params)
        assert run["far_x_dot"][-1] == approx(rate / 2 / (2 + m), abs=5e-3)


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
