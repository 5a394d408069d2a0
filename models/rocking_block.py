"""Housner's rocking block: tilted on one corner and let go, it rocks until it stands still.

While it does not slip, each impact scales its rate by 1 - 1.5 sin²(alpha), with tan(alpha) = w / h.
"""

from sympy import cos, sin, symbols

import modelgen as mg

x, y, theta = mg.coordinates("x y theta")
m, w, h, g, e, mu, tilt = symbols("m w h g e mu tilt")

frame = mg.Frame("world").child("block", x=x, y=y, angle=theta)
block = mg.Body(frame, mass=m, inertia=m * (w**2 + h**2) / 12, shape=mg.Rectangle(w, h))

model = mg.Lagrangian(
    mg.lagrangian_of([block], gravity=(0, -g)),
    q=[x, y, theta],
    contacts=mg.on_ground(block, restitution=e, friction=mu),
    params={m: 1, w: 0.25, h: 1, g: 9.81, e: 0, mu: 1, tilt: 0.15},
    initial={theta: tilt, y: (w * abs(sin(tilt)) + h * cos(tilt)) / 2},  # a corner on the ground
    scene=[mg.Ground(), block],
    name="rocking_block",
)
