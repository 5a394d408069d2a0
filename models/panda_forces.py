"""The panda toy of panda.py with masses, in SI units: its pin forces and its driving torque.

Each coupler is a free body that two joints hold, so each pin has a force. `pin` is the crank's on
the bamboo's coupler, and `wrist` the slider's. The jaw's names end in m.
"""

from sympy import pi, sqrt, symbols

import modelgen as mg

theta_2 = mg.coordinates("theta_2")
x_3, y_3, theta_3, d = mg.coordinates("x_3 y_3 theta_3 d")
x_3m, y_3m, theta_3m, d_m = mg.coordinates("x_3m y_3m theta_3m d_m")
a, b, m_2, m_3, m_4, g, rpm = symbols("a b m_2 m_3 m_4 g rpm")

world = mg.Frame("world")
axle = world.child("axle", angle=theta_2)
bodies, joints, outputs, scene = [], [], {}, []


def bar(frame, mass, length):
    return mg.Body(frame, mass, mass * length**2 / 12, com=(length / 2, 0))


def slider_crank(suffix, label, turn, coupler, slider):
    """The coupler's frame is at the slider, and its x axis points to the crank's pin."""
    crank = axle.child(f"crank{suffix}", angle=turn)
    pin = crank.child(f"pin{suffix}", x=a)
    bodies.extend([bar(crank, m_2, a), bar(coupler, m_3, b), mg.Body(slider, m_4)])
    scene.extend([mg.Rod(world, pin), mg.Rod(pin, slider), mg.Slider(slider, turn, label=label)])
    for name, holder, eye, color in [
        (f"pin{suffix}", pin, coupler.child(f"eye{suffix}", x=b), "crimson"),
        (f"wrist{suffix}", slider, coupler, "darkgreen"),
    ]:
        joints.append(mg.Joint("revolute", holder, eye, name=name))
        fx, fy = mg.force(f"{name}_fx"), mg.force(f"{name}_fy")
        outputs[name] = sqrt(fx**2 + fy**2)
        scene.append(mg.Force(eye, (fx, fy), label=name, color=color))


slider_crank(
    "", "bamboo", 0, world.child("coupler", x_3, y_3, angle=theta_3), world.child("bamboo", x=d)
)
slider_crank(
    "_m",
    "jaw",
    pi / 2,
    world.child("coupler_m", x_3m, y_3m, angle=theta_3m),
    world.child("jaw", y=d_m),
)

model = mg.Lagrangian(
    mg.lagrangian_of(bodies, gravity=(0, -g)),
    q=[theta_2, x_3, y_3, theta_3, d, x_3m, y_3m, theta_3m, d_m],
    constraints=joints,
    drivers={theta_2: 2 * pi * rpm / 60 * mg.t},
    params={a: 0.024, b: 0.092, m_2: 0.02, m_3: 0.03, m_4: 0.1, g: 9.81, rpm: 78},
    guess={theta_3: pi, x_3: a + b, d: a + b, theta_3m: 3 * pi / 2, y_3m: b, d_m: b},  # open
    outputs=outputs | {"torque": mg.force("theta_2_force")},
    scene=[scene, mg.Torque(axle, mg.force("theta_2_force"), label="torque", color="purple")],
    units={
        **dict.fromkeys([a, b, x_3, y_3, d, x_3m, y_3m, d_m], "m"),
        **dict.fromkeys([theta_2, theta_3, theta_3m], "rad"),
        **dict.fromkeys([m_2, m_3, m_4], "kg"),
        **dict.fromkeys(outputs, "N"),
        **{g: "m/s**2", rpm: "rpm", "torque": "N*m", "energy": "J"},
    },
    name="panda_forces",
)
