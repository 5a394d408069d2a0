"""Small machines whose forces have closed forms."""

from functools import cache

import numpy as np
import sympy as sp

import modelgen as mg

G = 9.81
t = mg.t
x, y, theta = mg.coordinates("x y theta")
omega, level, k = sp.symbols("omega level k")
METHODS = [None, "taylor", "implicit", "DOP853", "Radau"]


def cam(**more):
    """A follower of 0.5 kg, pressed by 2000 y + 30 onto a lift of 0.01 (1 - cos θ)."""
    return mg.Lagrangian(
        0.5 * y.diff(t) ** 2 / 2 - k * y**2 / 2 - 30 * y,
        [y, theta],
        drivers={theta: omega * t},
        contacts=[mg.Contact(y - 0.01 * (1 - sp.cos(theta)), restitution=0, name="cam")],
        params={omega: 50, k: 2000, level: 0},
        **more,
    )


@cache
def built_cam():
    return mg.build(cam(outputs={"twice": 2 * mg.force("cam") + mg.force("theta_force")}))


def cam_force(angle, speed=50, stiffness=2000):
    return 30 + 0.01 * stiffness * (1 - np.cos(angle)) + 0.005 * speed**2 * np.cos(angle)


def rope(**more):
    """A unit mass on a unit rope, released level. Its tension is 3 g times its drop."""
    return mg.Lagrangian(
        (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 - G * y,
        [x, y],
        constraints={"rope": 1 - sp.sqrt(x**2 + y**2)},
        initial={x: 1, y: 0},
        params={level: 2 * G},
        **more,
    )
