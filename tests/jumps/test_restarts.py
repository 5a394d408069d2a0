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
