"""A point mass on a light rod. theta is the angle from straight down."""

import sympy as sp

import modelgen as mg

theta = mg.coordinates("theta")
m, l, g = sp.symbols("m l g")
bob = mg.Particle((l * sp.sin(theta), -l * sp.cos(theta)), m)

model = mg.Lagrangian(
    m * l**2 * theta.diff(mg.t) ** 2 / 2 + m * g * l * sp.cos(theta),
    q=[theta],
    params={m: 1, l: 1, g: 9.81},
    initial={theta: 1},
    scene=[mg.Rod((0, 0), bob), bob],
    name="pendulum",
)
