"""The IFToMM double four-bar: three cranks and two couplers, all uniform rods, under gravity.

Twice a turn all five rods lie in line, and the loop equations lose rank.
"""

import sympy as sp

import modelgen as mg

theta = mg.coordinates("theta_1:4")  # the cranks
phi = mg.coordinates("phi_1:3")  # the couplers
m, l, g, speed = sp.symbols("m l g speed")

world = mg.Frame("world")
cranks = [world.child("crank", x=k * l, angle=theta[k]) for k in range(3)]
tips = [crank.point(l, 0) for crank in cranks]
couplers = [world.child("coupler", *tips[k], angle=phi[k]) for k in range(2)]
rods = [mg.Body(f, mass=m, inertia=m * l**2 / 12, com=(l / 2, 0)) for f in cranks + couplers]

model = mg.Lagrangian(
    mg.lagrangian_of(rods, gravity=(0, -g)),
    q=[*theta, *phi],
    constraints=[(couplers[k].point(l, 0) - tips[k + 1])[:2] for k in range(2)],
    params={m: 1, l: 1, g: 9.81, speed: 1},
    initial={theta[0]: sp.pi / 2, "theta_1_dot": -speed / l},
    guess={theta[1]: sp.pi / 2, theta[2]: sp.pi / 2},
    outputs={"tip_x": tips[0][0], "tip_y": tips[0][1]},
    scene=[mg.Rod(frame, frame.point(l, 0)) for frame in cranks + couplers],
    name="double_four_bar",
)
