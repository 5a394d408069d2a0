"""A run goes on from another's end, though that has left its rounding in the states."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

pytestmark = pytest.mark.sanitize
x, y = mg.coordinates("x y")
floor, push, bounce = sp.symbols("floor push bounce")


@cache
def pushed_block():
    """Static friction holds its push of 4, and kinetic friction would not."""
    L = (x.diff(mg.t) ** 2 + y.diff(mg.t) ** 2) / 2 - 10 * y + push * x
    contact = mg.Contact(y - floor, restitution=bounce, friction=(0.5, 0.3), slip=x.diff(mg.t))
    params = {floor: 0, push: 4, bounce: 1}
    return mg.build(mg.Lagrangian(L, [x, y], contacts=[contact], params=params))


@pytest.mark.parametrize("height", [0, 1])
def test_a_block_stays_stuck_whatever_the_rounding(height):
    random = np.random.default_rng(0)
    for _ in range(100):
        left = random.choice([-1, 0, 1], 4) * 10 ** random.uniform(-50, -14, 4)
        start = left + [0, height, 0, 0]
        run = pushed_block().simulate((1, 2), initial=start, params={floor: height}, max_events=9)
        assert run.y[:, -1] == approx([0, height, 0, 0], abs=1e-13)


def test_a_slow_start_that_is_meant_still_breaks_it_loose():
    assert pushed_block().simulate(1, initial={"x_dot": 1e-8})["x_dot"][-1] == approx(1)


def test_a_drop_as_small_as_that_rounding_is_followed_in_a_span_that_suits_it():
    fall = np.sqrt(2 * 1e-17 / 10)
    run = pushed_block().simulate(6 * fall, initial={y: 1e-17}, params={push: 0})
    assert run.events.t / fall == approx([1, 3, 5])


def test_a_spinning_ball_rolls_on_from_where_fixed_steps_left_it():
    """Rolling takes a friction of 0.36 on this slope."""
    ball = mg.Body(mg.Frame().free("ball"), 1, "uniform", shape=mg.Sphere(0.1))
    model = mg.Lagrangian(
        mg.lagrangian_of([ball], gravity=(10 * np.sin(0.9), 0, -10 * np.cos(0.9))),
        ball.frame.q,
        contacts=mg.on_ground(ball, restitution=0, friction=(0.5, 0.3)),
        initial={"ball_z": 0.1, "ball_wz": 1},
    )
    system, how = mg.build(model), {"method": "moreau", "step": 1e-3}
    run = system.simulate((0.3, 1), initial=system.simulate(0.3, **how).y[:, -1], **how)
    assert run["ball_x_dot"][-1] == approx(50 / 7 * np.sin(0.9), rel=1e-6)
