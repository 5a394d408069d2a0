"""Three point masses, joined by two rods hinged at the middle one, fly freely under gravity.

Exercise 1.19 of Sussman and Wisdom's Structure and Interpretation of Classical Mechanics.
"""

import sympy as sp

import modelgen as mg

theta, phi, x_2, y_2 = mg.coordinates("theta phi x_2 y_2")
m_1, m_2, m_3, l_1, l_2, g = sp.symbols("m_1 m_2 m_3 l_1 l_2 g")

p_1 = mg.Particle((x_2 + l_1 * sp.sin(theta), y_2 - l_1 * sp.cos(theta)), m_1, label=m_1)
p_2 = mg.Particle((x_2, y_2), m_2, label=m_2)
p_3 = mg.Particle((x_2 + l_2 * sp.sin(phi), y_2 - l_2 * sp.cos(phi)), m_3, label=m_3)
below = (x_2, y_2 - 1)  # both angles are measured from the downward vertical

model = mg.Lagrangian(
    mg.lagrangian_of([p_1, p_2, p_3], gravity=(0, -g)),
    q=[theta, phi, x_2, y_2],
    scene=[
        [mg.Rod(p_1, p_2, label=l_1), mg.Rod(p_2, p_3, label=l_2), p_1, p_2, p_3],
        [mg.Angle(p_2, below, p_1, label=theta), mg.Angle(p_2, below, p_3, label=phi)],
    ],
    params={m_1: 1, m_2: 2, m_3: 3, l_1: 1, l_2: 1.5, g: 9.81},
    initial={theta: 0.3, phi: 2, "theta_dot": 3, "phi_dot": -2, "x_2_dot": 1, "y_2_dot": 5},
    units={
        **dict.fromkeys([x_2, y_2, l_1, l_2], "m"),
        **dict.fromkeys([m_1, m_2, m_3], "kg"),
        **{theta: "rad", phi: "rad", g: "m/s**2", "energy": "J"},
    },
    name="two_bar",
)
