"""An eccentric disc lifts a flat follower against a spring, so fast that the follower jumps.

While they touch, the cam's force is F_0 + k r (1 - cos θ) + m r ω² cos θ, with r the eccentricity.
It reaches zero in each turn once ω² passes (F_0 + 2 k r) / (m r), here at 118.3 rad/s.
"""

from sympy import cos, sin, symbols

import modelgen as mg

y, theta = mg.coordinates("y theta")  # y is the follower's height above its lowest
m, k, F_0, R, r, e, omega = symbols("m k F_0 R r e omega")  # F_0 is the preload and the weight

lift = r * (1 - cos(theta))
face = R - r + y

world = mg.Frame("world")
disc = world.child("shaft", angle=theta).child("disc", y=-r)
plate = world.child("follower", y=face + R / 8)

model = mg.Lagrangian(
    m * y.diff(mg.t) ** 2 / 2 - k * y**2 / 2 - F_0 * y,
    q=[y, theta],
    drivers={theta: omega * mg.t},
    contacts=[mg.Contact(y - lift, restitution=e, name="cam")],
    params={m: 0.5, k: 2000, F_0: 30, R: 0.03, r: 0.01, e: 0.3, omega: 150},
    outputs={"lift": lift, "force": mg.force("cam"), "torque": mg.force("theta_force")},
    scene=[
        mg.Body(disc, shape=mg.Circle(R), color="steelblue"),
        mg.Rod(world, disc),
        mg.Body(plate, m, shape=mg.Rectangle(2 * R, R / 4), color="darkorange"),
        mg.Spring((0, face + R / 4), (0, 3 * R), label=k),
        mg.Force((r * sin(theta), face), (0, mg.force("cam")), color="crimson", label="N"),
    ],
    units={
        **dict.fromkeys([y, R, r, "lift"], "m"),
        **dict.fromkeys([F_0, "force"], "N"),
        **{theta: "rad", omega: "rad/s", m: "kg", k: "N/m", "torque": "N*m", "energy": "J"},
    },
    name="cam",
)
