"""A crank-rocker of uniform bars under gravity, driven at a constant speed.

The driving torque is `run["theta_2_force"]`. `pin_0` and `pin_1` are the rocker's force on the
coupler.
"""

import sympy as sp

import modelgen as mg

theta_2, theta_3, theta_4 = mg.coordinates("theta_2 theta_3 theta_4")
a, b, c, d, rho, g, omega = sp.symbols("a b c d rho g omega")  # rho is mass per length


def bar(frame, length):
    return mg.Body(frame, mass=rho * length, inertia=rho * length**3 / 12, com=(length / 2, 0))


world = mg.Frame("world")
crank = world.child("crank", angle=theta_2)
coupler = world.child("coupler", *crank.point(a, 0), angle=theta_3)
rocker = world.child("rocker", x=d, angle=theta_4)
pin = rocker.point(c, 0)

model = mg.Lagrangian(
    mg.lagrangian_of([bar(crank, a), bar(coupler, b), bar(rocker, c)], gravity=(0, -g)),
    q=[theta_2, theta_3, theta_4],
    constraints={"pin": (coupler.point(b, 0) - pin)[:2]},
    drivers={theta_2: sp.rad(40) + omega * mg.t},
    params={a: 0.04, b: 0.12, c: 0.08, d: 0.1, rho: 0.8, g: 9.81, omega: 5},
    guess={theta_3: 0.3, theta_4: 1},  # open; -1 and -1.7 give the crossed branch
    scene=[
        [mg.Rod(crank, coupler), mg.Rod(coupler, pin), mg.Rod(pin, rocker)],
        mg.Trace(coupler.point(b / 2, 0)),
    ],
    name="four_bar",
)
