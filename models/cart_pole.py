"""A cart balances a light pole with a mass at its tip. theta is anticlockwise from upright.

The force on the cart is a parameter: an input for `linearize`, and what a controller sets between
the samples of `start`.
"""

import sympy as sp

import modelgen as mg

x, theta = mg.coordinates("x theta")
m_cart, m_pole, l, g, force = sp.symbols("m_cart m_pole l g force")

cart = mg.Particle((x, 0), m_cart)
tip = mg.Particle((x - l * sp.sin(theta), l * sp.cos(theta)), m_pole)

model = mg.Lagrangian(
    mg.lagrangian_of([cart, tip], gravity=(0, -g)),
    q=[x, theta],
    forces={x: force},
    params={m_cart: 1, m_pole: 0.2, l: 0.5, g: 9.81, force: 0},
    initial={theta: 0.2},
    scene=[mg.Slider(cart), mg.Rod(cart, tip), tip],
    name="cart_pole",
)
