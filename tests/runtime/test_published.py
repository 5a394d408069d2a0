"""Published problems with small masses, many constraints, and jamming contacts."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from sympy import sin

import modelgen as mg
from tests.small_models import kinetic, lagrangian, t, y


def test_the_car_axis_of_the_bari_test_set():
    q = left_x, left_y, right_x, right_y = mg.coordinates("left_x left_y right_x right_y")
    road_y = 0.1 * sin(10 * t)
    road_x = sp.sqrt(1 - road_y**2)
    springs = [(left_x, left_y), (right_x - road_x, right_y - road_y)]
    stretch = sum((sp.sqrt(a**2 + b**2) - 0.5) ** 2 for a, b in springs)
    axle = (left_x - right_x) ** 2 + (left_y - right_y) ** 2 - 1
    L = 5e-4 * (kinetic(*q) - left_y - right_y) - stretch / 2
    system = lagrangian(L, q, constraints=[road_x * left_x + road_y * left_y, axle])
    run = system.simulate(3, initial=[0, 0.5, 1, 0.5, -0.5, 0, -0.5, 0])
    assert run.y[:4, -1] == approx(
        [0.0493455784, 0.4969894602, 1.0417425249, 0.3739110273], abs=1e-8
    )


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
def test_the_woodpecker_toy_pecks_seven_times_a_second(method):
    """With the data of Glocker (thesis, 1995). Its cycle takes about 0.145 s."""
    sleeve, bird = mg.coordinates("sleeve bird")
    height = y + 0.01 * sleeve + 0.015 * bird
    T = 3e-4 * kinetic(y) + 5e-9 * kinetic(sleeve) + 4.5e-3 * kinetic(height) + 7e-7 * kinetic(bird)
    V = 9.81 * (3e-4 * y + 4.5e-3 * height) + 0.0056 * (sleeve - bird) ** 2 / 2
    edge, tip = (y + 0.0031 * sleeve).diff(t), (height - 0.0201 * bird).diff(t)
    contacts = [
        mg.Contact(0.0024 - 0.02 * bird, restitution=0.5, friction=0.3, slip=tip, name="beak")
    ]
    for side in (1, -1):
        contacts.append(
            mg.Contact(6e-4 + side * 0.0058 * sleeve, restitution=0, friction=0.3, slip=edge)
        )
    toy = lagrangian(T - V, [y, sleeve, bird], contacts=contacts)
    run = toy.simulate(2, initial=[0, -6 / 58, -0.2788, -0.3411, 0, -7.4583], method=method)
    assert np.diff(run.events.t[run.events.name == "beak"])[-3:] == approx(0.145, rel=0.01)
    assert np.diff(run["energy"]).max() < 1e-12 and "stick" in run.events.kind
