"""A kink, a step or an event's level is crossed once, though rounding and errors blur its place."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import kinetic, lagrangian, ode, t, x, y

NEAR = np.geomspace(1e-9, 1e-2, 300)
WAVE = (1 - sp.cos(3 * x)) / 3
# The energy that a plastic kink from the slope 0.3 to 0.7 leaves: the squared cosine of its angle.
KEPT = (1 + 0.3 * 0.7) ** 2 / (1 + 0.3**2) / (1 + 0.7**2)


def runs(system, distances, **options):
    return [
        system.simulate(2, initial={x: -d, "x_dot": 1}, t_eval=[0, 2], **options) for d in distances
    ]


def bent(width):
    return mg.Table([-width, 0, width], [-0.3 * width, 0, 0.7 * width])(x)


@pytest.mark.parametrize("width", [5, 1e6])
def test_a_bead_that_starts_just_short_of_a_knot_passes_it(width):
    system = lagrangian(kinetic(x, mg.Table([-width, 0, width], [0, 0, width])(x)), [x])
    assert [run["x_dot"][-1] for run in runs(system, NEAR)] == approx([0.5**0.5] * len(NEAR))


def test_a_bead_that_starts_just_short_of_a_stair_climbs_it():
    system = lagrangian(kinetic(x) - sp.floor(x / 5) / 4, [x])
    assert [run["x_dot"][-1] for run in runs(system, NEAR)] == approx([0.5**0.5] * len(NEAR))


@pytest.mark.parametrize("width", [5, 1e3])
def test_a_constraints_rounding_does_not_take_a_bead_back_over_a_knot(width):
    for run in runs(lagrangian(kinetic(x, y), [x, y], constraints=[y - bent(width)]), NEAR):
        assert run["energy"][1] / run["energy"][0] == approx(KEPT)


def test_a_wall_that_a_long_table_starts_to_lift_carries_a_body_off():
    delay, lift = sp.Symbol("delay"), mg.Table([-1000, 0, 1000], [0, 0, 1000])
    wall = mg.Contact(x - lift(t - delay), restitution=0)
    system = lagrangian(kinetic(x) - 10 * x, [x], contacts=[wall], params={delay: 1})
    for time in np.arange(1, 51) / 50:
        assert system.simulate(2, params={delay: time}, t_eval=[2])["x_dot"] == approx([1])


@pytest.mark.parametrize("rtol", [1e-8, 1e-6])
def test_a_coarse_step_on_a_curved_wire_crosses_a_knot_and_a_level_once(rtol):
    """Projection moves the step's end, and the errors shrink as x comes to zero."""
    options = {"rtol": rtol, "method": "implicit"}
    kinked = lagrangian(kinetic(x, y), [x, y], constraints=[y - bent(5) - WAVE])
    marked = lagrangian(
        kinetic(x, y), [x, y], constraints=[y - 0.3 * x - WAVE], events=[mg.Event(x)]
    )
    distances = np.linspace(0.02, 1, 300)
    for run in runs(kinked, distances, **options):
        assert run["energy"][1] / run["energy"][0] == approx(KEPT, rel=100 * rtol)
    assert {len(run.events) for run in runs(marked, distances, **options)} == {1}


@pytest.mark.parametrize("backend", ["c", "python"])
@pytest.mark.parametrize(
    "place", [sp.Mod(x + 5, 10), 10 * sp.frac(x / 10), x - 10 * sp.floor(x / 10)], ids=str
)
def test_a_periodic_track_may_be_differentiated_by_sympy(place, backend):
    """Its slope is 1 or -1 everywhere, so the speed never changes."""
    height = mg.Table([0, 5, 10], [0, 5, 0])(place)
    model = mg.Lagrangian(kinetic(x, height), [x], initial={x: 1, "x_dot": 1})
    assert mg.build(model, backend=backend).simulate(20).y[:, -1] == approx([21, 1])


@pytest.mark.parametrize(
    "start, options", [(1e11, {}), (1e4, {"method": "RK45", "rtol": 1e-3})], ids=["far", "coarse"]
)
def test_a_stair_keeps_up_with_an_argument_whose_error_is_many_steps(start, options):
    run = ode({x: 1, y: sp.Mod(x, 1)}).simulate(10, initial={x: start}, **options)
    assert run["y"][-1] == approx(5, rel=1e-3)


def test_a_wave_in_late_time_is_crossed_beside_a_constraint_as_in_early_time():
    rod, beat = x**2 + y**2 - 1, mg.Event(sp.sin(sp.pi * t))
    system = lagrangian(
        kinetic(x, y) - 10 * y, [x, y], constraints=[rod], events=[beat], initial={x: 1, y: 0}
    )
    early, late = (system.simulate((start + 0.5, start + 5.5)) for start in (0, 1.7e9))
    assert late.y[:, -1] == approx(early.y[:, -1], abs=1e-7) and len(late.events) == 5
