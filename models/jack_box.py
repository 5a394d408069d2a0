"""A square jack tumbles in a square box, which a vertical force and a torque drive."""

import sympy as sp

import modelgen as mg

x_b, y_b, theta_b, x_j, y_j, theta_j = mg.coordinates("x_b y_b theta_b x_j y_j theta_j")
m_b, l_b, m_j, l_j, g, e, mu = sp.symbols("m_b l_b m_j l_j g e mu")
lift, torque, omega = sp.symbols("lift torque omega")

world = mg.Frame("w")
b = world.child("b", x=x_b, y=y_b, angle=theta_b)
j = world.child("j", x=x_j, y=y_j, angle=theta_j)
box = mg.Body(b, mass=m_b, inertia=m_b * l_b**2 / 3, shape=mg.Rectangle(l_b, l_b))  # thin walls
jack = mg.Body(j, mass=m_j, inertia="uniform", shape=mg.Rectangle(l_j, l_j))

model = mg.Lagrangian(
    mg.lagrangian_of([box, jack], gravity=(0, -g)),
    q=[x_b, y_b, theta_b, x_j, y_j, theta_j],
    forces={y_b: lift, theta_b: torque * sp.cos(omega * mg.t)},
    contacts=mg.inside(jack, box, restitution=e, friction=mu),  # 4 corners x 4 walls
    scene=[box, jack],
    params={
        m_b: 20,
        l_b: 10,
        m_j: 1,
        l_j: 1,
        g: 9.81,
        e: 1,
        lift: 196.2,  # carries the box alone; 206.01 carries the jack too
        torque: 2000,
        omega: 1.5,
        mu: 0,
    },
    initial={x_j: 0.5, y_j: 1, theta_j: 0.3, "x_j_dot": 1, "theta_j_dot": 2},
    units={
        **dict.fromkeys([x_b, y_b, l_b, x_j, y_j, l_j], "m"),
        **dict.fromkeys([theta_b, theta_j], "rad"),
        **dict.fromkeys([m_b, m_j], "kg"),
        **{g: "m/s**2", lift: "N", torque: "N*m", omega: "rad/s", "energy": "J"},
    },
    name="jack_box",
)
