"""The simplest walking model, of Garcia, Chatterjee, Ruina and Coleman (1998), on a slope gamma.

theta is the stance leg's angle from the slope's normal, and phi the angle between the legs. The
units make leg length and gravity 1. It starts near the long gait, which is stable.
"""

from sympy import I, cos, exp, sin, symbols

import modelgen as mg

theta, phi, theta_dot, phi_dot = mg.coordinates("theta phi theta_dot phi_dot")
gamma, distance = symbols("gamma distance")  # distance: of the stance foot, down the slope

heel_strike = mg.Event(
    phi - 2 * theta,
    direction=1,  # the other way is the swing foot scuffing the ground in mid-step
    when=theta < 0,
    reset={
        theta: -theta,
        phi: -2 * theta,
        theta_dot: cos(2 * theta) * theta_dot,
        phi_dot: cos(2 * theta) * (1 - cos(2 * theta)) * theta_dot,
        distance: distance - 2 * sin(theta),
    },
    name="heel_strike",
)
stance = distance * exp(-I * gamma)
hip = stance + I * exp(I * (theta - gamma))
swing = hip - I * exp(I * (theta - phi - gamma))

model = mg.ODE(
    {
        theta: theta_dot,
        phi: phi_dot,
        theta_dot: sin(theta - gamma),
        phi_dot: sin(theta - gamma) + (theta_dot**2 - cos(theta - gamma)) * sin(phi),
    },
    params={gamma: 0.009, distance: 0},
    initial={theta: 0.2, phi: 0.4, theta_dot: -0.2, phi_dot: -0.0158},
    events=[heel_strike, mg.Event(cos(theta), terminal=True, name="fall")],
    scene=[mg.Ground(angle=-gamma), mg.Rod(stance, hip), mg.Rod(hip, swing), mg.Particle(hip)],
    name="walker",
)
