"""A panda toy: two in-line slider-cranks on one axle move a bamboo stick and a jaw.

The jaw's mechanism is the bamboo's, turned by 90 degrees. Each angle is measured from the x axis,
and a coupler's is that of the line from its slider to its crank's pin.
"""

from sympy import I, exp, pi, symbols

import modelgen as mg

theta_2, theta_3, d = mg.coordinates("theta_2 theta_3 d")
theta_2m, theta_3m, d_m = mg.coordinates("theta_2m theta_3m d_m")
a, b, rpm = symbols("a b rpm")

pin, pin_m = a * exp(I * theta_2), a * exp(I * theta_2m)
bamboo, jaw = d, I * d_m

model = mg.Linkage(
    [
        pin - b * exp(I * theta_3) - bamboo,
        pin_m - b * exp(I * theta_3m) - jaw,
        theta_2m - theta_2 - pi / 2,  # one axle
    ],
    q=[theta_2, theta_3, d, theta_2m, theta_3m, d_m],
    drivers={theta_2: 2 * pi * rpm / 60 * mg.t},
    params={a: 24, b: 92, rpm: 78},
    guess={theta_3: pi, d: a + b, theta_2m: pi / 2, theta_3m: 3 * pi / 2, d_m: a + b},  # open
    outputs={"crank_degrees": theta_2 * 180 / pi},
    scene=[
        [mg.Rod((0, 0), pin, label=a), mg.Rod(pin, bamboo, label=b)],
        [mg.Rod((0, 0), pin_m, label=a), mg.Rod(pin_m, jaw, label=b)],
        [mg.Slider(bamboo, label="bamboo"), mg.Slider(jaw, angle=pi / 2, label="jaw")],
        [mg.Angle(0, 1, pin, label=theta_2), mg.Angle(bamboo, bamboo + 1, pin, label=theta_3)],
        [mg.Angle(0, 1, pin_m, label=theta_2m), mg.Angle(jaw, jaw + 1, pin_m, label=theta_3m)],
    ],
    units={
        **dict.fromkeys([a, b, d, d_m], "mm"),
        **dict.fromkeys([theta_2, theta_3, theta_2m, theta_3m], "rad"),
        **{rpm: "rpm", "crank_degrees": "deg"},
    },
    name="panda",
)
