"""A ball knocks down a tower of five blocks, each turned a little from the one below."""

import sympy as sp

import modelgen as mg

g, e, mu = sp.symbols("g e mu")
COUNT, SIDE = 5, 0.04

world = mg.Frame("world")
blocks = [
    mg.Body(world.free(f"block{k}"), mass=0.04, inertia="uniform", shape=mg.Box(SIDE, SIDE, SIDE))
    for k in range(COUNT)
]
ball = mg.Body(world.free("ball"), mass=0.1, inertia="uniform", shape=mg.Sphere(0.018))
bodies, law = [*blocks, ball], {"restitution": e, "friction": mu}

start = {"ball_x": -0.15, "ball_y": 0.005, "ball_z": 0.13, "ball_x_dot": 1.8}
for k in range(COUNT):
    start |= {f"block{k}_z": SIDE * (k + 0.5), f"block{k}_qw": 1, f"block{k}_qz": 0.1 * k}

model = mg.Lagrangian(
    mg.lagrangian_of(bodies, gravity=(0, 0, -g)),
    q=[body.frame.q for body in bodies],
    contacts=[mg.between(bodies, **law), mg.on_ground(bodies, **law)],
    params={g: 9.81, e: 0.3, mu: 0.5},
    initial=start,
    scene=[mg.Ground(), bodies],
    name="tower",
)
