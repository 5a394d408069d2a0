"""Two dice rattle in a box that is shaken from side to side and up and down."""

import sympy as sp

import modelgen as mg

l, g, e, mu, stroke, omega = sp.symbols("l g e mu stroke omega")

world = mg.Frame("world")
shake = stroke * sp.sin(omega * mg.t)
cup = mg.Body(world.child("cup", x=shake, z=0.03 + shake / 2), shape=mg.Box(0.07, 0.05, 0.06))
dice = [
    mg.Body(world.free(name), mass=0.004, inertia="uniform", shape=mg.Box(l, l, l))
    for name in ("a", "b")
]
law = {"restitution": e, "friction": mu}

model = mg.Lagrangian(
    mg.lagrangian_of(dice, gravity=(0, 0, -g)),
    q=[die.frame.q for die in dice],
    contacts=[mg.between(dice, **law), mg.inside(dice, cup, **law)],
    params={l: 0.016, g: 9.81, e: 0.4, mu: 0.3, stroke: 0.02, omega: 36},
    initial={"a_x": -0.015, "a_z": 0.02, "a_wy": 9, "b_x": 0.012, "b_z": 0.04, "b_wx": 14},
    scene=[cup, dice],
    name="two_dice",
)
