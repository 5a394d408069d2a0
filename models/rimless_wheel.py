"""A wheel of eight spokes and no rim, with its mass at the hub, steps down a slope gamma.

theta is the standing spoke's angle from the vertical. Each step is a plastic impact.
"""

from sympy import I, cos, exp, pi, sin, symbols

import modelgen as mg

SPOKES = 8
alpha = pi / SPOKES  # half the angle between spokes

theta = mg.coordinates("theta")
theta_dot = theta.diff(mg.t)
g, l, gamma, distance = symbols("g l gamma distance")  # distance: of the foot, down the slope

step = mg.Event(
    theta - gamma - alpha,
    direction=1,
    reset={
        theta: gamma - alpha,
        theta_dot: cos(2 * alpha) * theta_dot,  # keeps the angular momentum about the new foot
        distance: distance + 2 * l * sin(alpha),
    },
    name="step",
)
hub = distance * exp(-I * gamma) + I * l * exp(-I * theta)

model = mg.Lagrangian(
    l**2 * theta_dot**2 / 2 - g * l * cos(theta),
    q=[theta],
    params={g: 9.8, l: 1, gamma: 0.08, distance: 0},
    initial={theta: gamma - alpha, theta_dot: 2},
    events=[step, mg.Event(theta_dot, direction=-1, terminal=True, name="stall")],
    scene=[
        [mg.Rod(hub, hub - I * l * exp(I * (2 * k * alpha - theta))) for k in range(SPOKES)],
        [mg.Particle(hub), mg.Ground(angle=-gamma)],
    ],
    name="rimless_wheel",
)
