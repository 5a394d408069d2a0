"""Runs whose scenes hold every kind of item between them. In all, x = sin t and theta = t."""

from functools import cache
from pathlib import Path

import sympy as sp

import modelgen as mg

x, theta = mg.coordinates("x theta")
world = mg.Frame("w")


def _run(scene):
    return mg.build(mg.ODE({x: sp.cos(theta), theta: 1}, scene=scene, name="demo")).simulate(3)


@cache
def flat_run():
    bob = mg.Particle((x + sp.sin(theta), -sp.cos(theta)), 1, color="crimson", label="m_1")
    hinge = world.child("b", x=3, y=0.5, angle=theta)
    plate = mg.Polygon([(-0.1, 0.1), (-0.1, -1), (0.2, -1), (0.1, 0.1)])
    return _run(
        [
            mg.Spring((-1.5, 0), (x, 0), label="k"),
            mg.Slider((x, 0)),
            mg.Rod((x, 0), bob, color="green"),
            [bob, mg.Trace(bob), mg.Arrow(bob, (0, -0.5), label=r"$m_1 \vec{g}$")],
            [hinge, mg.Body(hinge, 1, shape=plate, label="plate")],
            mg.Body(world.child("block", x=-1, y=-1.3), shape=mg.Rectangle(0.6, 0.4)),
            mg.Body(world.child("peg", x=-0.3, y=-1.3), shape=mg.Circle(0.2)),
            mg.Ground(-1.5, label="floor"),
        ]
    )


@cache
def marked_run(spatial=False):
    """A crank turns by 2t under a torque, with two forces on its pin. In space it also tilts."""
    hub = world.child("tilt", angle=0.6 * x, axis="x") if spatial else world
    crank = hub.child("crank", angle=2 * theta)
    pin, swing = crank.child("pin", x=1), (2 + sp.sin(x), -sp.cos(x))
    return _run(
        [
            [mg.Rod(world, pin), mg.Rod((2, 0), swing)],
            mg.Angle(world, (5, 0), pin, label="theta_2", color="blue"),
            mg.Angle((2, 0), (2, -1), swing, label=x, color="green"),
            mg.Force(pin, (1e6 * x, 0, 5e5 * spatial), label="F", color="red"),
            mg.Force(pin, (0, -5e5), label="W", color="orange"),
            mg.Torque(
                crank, (1e-4 * spatial, 0, 1e-3 * sp.cos(theta)), label="tau", color="purple"
            ),
        ]
    )


@cache
def solid_run():
    """A red ball rolls along the far edge of a table, under a tumbling brick."""
    thrown = world.child("a", sp.cos(theta), x, 1.5, angle=theta).child(
        "b", angle=2 * theta, axis="x"
    )
    brick = mg.Body(thrown, 1, shape=mg.Box(0.5, 0.4, 0.3), label="brick")
    rolling = world.child("ball", x - 1, 0.8, 0.45, angle=theta, axis="y")
    tank = world.child("tank", x=2.6, z=0.6)
    arm = mg.Robot.from_urdf(Path(__file__).with_name("elbow.urdf"))  # its joints are theta and x
    return _run(
        [
            [brick, mg.Trace(brick), thrown, mg.Arrow(brick, (0, 0, -0.5)), arm],
            mg.Rod(brick, rolling),
            mg.Body(rolling, 1, shape=mg.Sphere(0.25), color="#ff0000"),
            mg.Body(world.child("table", z=0.1), shape=mg.Box(3, 2, 0.2)),
            mg.Body(tank, shape=mg.Box(1.2, 1.2, 1.2)),
            mg.Body(tank.child("fish", x=0.3 * x), 1, shape=mg.Sphere(0.2), color="#00ff00"),
        ]
    )
