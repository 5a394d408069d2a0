"""A 16 mm die, seen from the side, is thrown on a table. It bounces, slides and settles."""

import sympy as sp

import modelgen as mg

x, y, theta = mg.coordinates("x y theta")
m, l, g, e, mu = sp.symbols("m l g e mu")

frame = mg.Frame("table").child("die", x=x, y=y, angle=theta)
die = mg.Body(frame, mass=m, inertia=m * l**2 / 6, shape=mg.Rectangle(l, l))

model = mg.Lagrangian(
    mg.lagrangian_of([die], gravity=(0, -g)),
    q=[x, y, theta],
    contacts=mg.on_ground(die, restitution=e, friction=mu),
    params={m: 0.004, l: 0.016, g: 9.81, e: 0.5, mu: 0.3},
    initial={y: 0.1, theta: 0.3, "x_dot": 0.5, "theta_dot": -20},
    scene=[mg.Ground(), die, mg.Trace(die)],
    name="die",
)
