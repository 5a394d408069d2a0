"""A ball of unit mass is dropped on a floor. Its bounces pile up, and it comes to rest."""

import sympy as sp

import modelgen as mg

y = mg.coordinates("y")
g, e = sp.symbols("g e")
ball = mg.Particle((0, y), mass=1)

model = mg.Lagrangian(
    mg.lagrangian_of([ball], gravity=(0, -g)),
    q=[y],
    contacts=mg.on_ground(ball, restitution=e, name="floor"),
    params={g: 9.81, e: 0.8},
    initial={y: 1},
    scene=[mg.Ground(), ball],
    name="bouncing_ball",
)
