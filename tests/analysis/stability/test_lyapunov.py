"""Lyapunov exponents, against published values, closed forms and Liouville's formula."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.analysis.chaos import lorenz
from tests.small_models import ball, built, cartesian_pendulum, ode, x, y


def test_lorenzs_exponents_are_sprotts():
    found = lorenz().lyapunov(5000, count=3, transient=20)
    assert found == approx([0.906, 0, -14.572], abs=0.015)
    assert found.sum() == approx(-41 / 3, abs=1e-6)
    assert lorenz().lyapunov(5000, transient=20) == approx(found[:1], abs=2e-3)


def test_at_a_fixed_point_they_are_the_eigenvalues():
    found = lorenz().lyapunov(30, count=3, transient=10, initial=[0, 0, 0])
    assert found == approx([(np.sqrt(1201) - 11) / 2, -8 / 3, (-np.sqrt(1201) - 11) / 2])


def test_the_elastic_jacks_sum_to_zero():
    found = built("jack_box").lyapunov(10, count=12)
    assert found[0] > 1 and np.all(np.diff(found) <= 0) and found.sum() == approx(0, abs=1e-5)


def test_a_plastic_impact_forgets_both_directions():
    assert list(ball().lyapunov(3, count=2, params={"e": 0})) == [-np.inf, -np.inf]
    assert list(ball().lyapunov(9, count=2, params={"e": 0.5}, transient=5)) == [-np.inf, -np.inf]


def test_a_reset_forgets_one_direction_and_scales_the_other():
    """Every unit of time, x is put back to 0 and y is halved; z is wiped, by a parameter."""
    z, gain = mg.coordinates("z"), sp.Symbol("gain")
    tick = mg.Event(x - 1, reset={x: 0, y: y / 2, z: 0, gain: 3 * gain})
    system = ode({x: 1, y: 0, z: y}, params={gain: 0}, initial={y: 1}, events=[tick])
    found = system.lyapunov(300.5, count=4, transient=100.5)
    assert found == approx([np.log(3), 0, np.log(0.5), -np.inf], abs=0.01)


def test_only_independent_directions_count():
    found = cartesian_pendulum().lyapunov(12, count=2, transient=2, initial=[0, 1, 0, 0])
    assert found == approx(np.sqrt(9.81) * np.array([1, -1]), rel=1e-5)
    with pytest.raises(mg.ModelError, match="2 independent directions"):
        cartesian_pendulum().lyapunov(1, count=3)


@pytest.mark.parametrize("transient", [-1, 5, 6])
def test_a_transient_must_leave_some_of_the_span(transient):
    with pytest.raises(mg.ModelError, match="transient"):
        lorenz().lyapunov(5, transient=transient)


def test_a_stiff_systems_largest_is_its_slow_rate():
    system = ode({x: -x / 100, y: 1e6 * (x - y)}, initial={x: 1})
    assert system.lyapunov(500, transient=1) == approx([-0.01], rel=1e-6)


def test_a_reset_that_squeezes_as_much_as_it_stretches_forgets_nothing():
    z = mg.coordinates("z")
    tick = mg.Event(x - 1, reset={x: 0, y: 1e6 * y, z: z / 1e6})
    found = ode({x: 1, y: 0, z: 0}, events=[tick]).lyapunov(10.5, count=3, transient=0.5)
    assert found == approx(np.log([1e6, 1, 1e-6]), abs=1e-6)


def damped_pair(k, push=0, **more):
    """Two unit masses with a stiff damper between them, and a spring that holds the second."""
    u, v = x.diff(mg.t), y.diff(mg.t)
    forces = {x: k * (v - u) + push, y: k * (u - v)}
    return mg.build(mg.Lagrangian((u**2 + v**2 - y**2) / 2, [x, y], forces=forces, **more))


def test_a_stiff_models_exponents_sum_to_liouvilles_through_its_impacts():
    """A sensor's lag shrinks volumes at its own rate, and each of two impacts by e²."""
    z = mg.coordinates("z")
    w = z.diff(mg.t)
    wall = mg.Contact(z, restitution=0.5)
    model = mg.Lagrangian(w**2 / 2 - z, [z], odes={x: 1e5 * (z - x)}, contacts=[wall])
    found = mg.build(model).lyapunov(3.25, count=3, transient=0.25, initial={z: 1})
    assert found.sum() == approx(-1e5 + 2 * 2 * np.log(0.5) / 3, abs=0.01)


@pytest.mark.parametrize(
    "held", [{"push": -1, "contacts": [mg.Contact(x)]}, {"push": -sp.sign(x.diff(mg.t))}]
)
def test_a_stiff_model_that_is_held_decays_as_the_part_that_is_free(held):
    """With x fixed, y'' + k y' + y = 0."""
    found = damped_pair(1e5, initial={y: 0.5}, **held).lyapunov(20, count=4, transient=2)
    assert found[np.isfinite(found)][-1] == approx(-1e5, rel=1e-6) and found[-1] == -np.inf


def test_a_stiff_rate_that_jumps_is_averaged():
    system = ode({x: 1, y: x - sp.Piecewise((1e5, sp.sin(x) > 0), (3e5, True)) * y})
    assert system.lyapunov(6 * np.pi, count=2) == approx([0, -2e5], rel=1e-6, abs=1)


def test_a_stiff_sensor_in_a_sampled_loop():
    """Each tick takes a tenth off x, and forgets the last input."""
    u = sp.Symbol("u")
    tick = mg.Event(every=0.1, reset={u: -y})
    system = ode({x: u, y: 1e5 * (x - y)}, params={u: 0}, initial={x: 1}, events=[tick])
    found = system.lyapunov(0.65, count=3, transient=0.25)
    assert found[0] == approx(10 * np.log(0.9), rel=1e-3) and found[2] == -np.inf


def test_a_stiff_sensor_on_a_body_that_sticks_leaves_its_exponent_alone():
    v, z = mg.coordinates("v z")
    body = {x: v, v: 2 * sp.sin(1.3 * mg.t) - x - 1.5 * sp.sign(v)}
    alone, sensed = (
        ode(rates, initial={x: 1, v: 1}).lyapunov(20, transient=5)
        for rates in (body, body | {z: 1e6 * (v - z)})
    )
    assert sensed == approx(alone, abs=0.1)


def test_the_exponents_sum_to_liouvilles_from_the_very_start():
    """Each tick shrinks volumes to a quarter."""
    u = sp.Symbol("u")
    tick = mg.Event(every=0.1, reset={u: u / 4 - 2 * x})
    system = ode({x: u, y: 1e4 * (x - y)}, params={u: 0}, initial={x: 1}, events=[tick])
    assert system.lyapunov(0.25, count=3).sum() == approx(-1e4 + 8 * np.log(0.25), abs=0.01)
