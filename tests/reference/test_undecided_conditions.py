"""A condition on a value that is not real fails the run, unless its other parts decide it."""

import pytest
import sympy as sp

import modelgen as mg
from tests.small_models import x, y

pytestmark = pytest.mark.parametrize("backend", ["c", "python"])

LARGE = sp.sqrt(x) > 1


def choice(condition):
    return sp.Piecewise((3, condition), (5, True))


def rising_at(rate, backend):
    return mg.build(mg.ODE({x: 0, y: rate}, initial={x: -2}), backend=backend)


@pytest.mark.parametrize(
    "rate",
    [
        choice(LARGE),
        choice(sp.Ne(sp.log(x), 0)),
        choice(LARGE & (x < 0)),
        choice(LARGE | (x > 0)),
        y * choice(LARGE) + sp.sqrt(1 + y**2) * choice(LARGE),
        sp.sqrt(sp.Max(0, sp.log(x))),
    ],
    ids=["alone", "unequal", "and", "or", "as a factor", "clamped root"],
)
def test_an_undecided_condition_fails_the_run(rate, backend):
    with pytest.raises(mg.SimulationError, match="'y"):
        rising_at(rate, backend).simulate(1)


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (choice(LARGE & (x > 0)), 5),
        (choice(LARGE | (x < 0)), 3),
        (sp.Piecewise((7, x < 0), (3, LARGE), (5, True)), 7),
        (2 + sp.Piecewise((0, sp.sqrt(-x) > 1), (1, True)) * sp.sqrt(x), 2),
        (2 + sp.Piecewise((1, sp.sqrt(-x) < 1), (0, y < 9), (4, True)) * sp.sqrt(x), 2),
    ],
    ids=["and", "or", "earlier branch", "hiding a root", "of three branches"],
)
def test_a_condition_that_another_part_decides_does_no_harm(rate, expected, backend):
    assert rising_at(rate, backend).simulate(1)["y"][-1] == pytest.approx(expected)


def test_a_condition_with_a_value_switches_where_it_should(backend):
    """With x = t, the root passes 1 at t = 1."""
    model = mg.ODE({x: 1, y: choice(LARGE)}, initial={x: 0.25})
    run = mg.build(model, backend=backend).simulate((0.25, 2))
    assert run["y"][-1] == pytest.approx(0.75 * 5 + 3, rel=1e-8)
