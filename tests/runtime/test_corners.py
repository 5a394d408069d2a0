"""Jumps in the Lagrangian: steps in the potential, corners in a track, and jerks of a base."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import kinetic, lagrangian, t, x, y

pytestmark = pytest.mark.sanitize

step = sp.Symbol("step")
x_dot, y_dot = x.diff(t), y.diff(t)
both = pytest.mark.parametrize("backend", ["c", "python"])


def built(backend, L, q, **keywords):
    return mg.build(mg.Lagrangian(L, q, **keywords), backend=backend)


@cache
def stepped(backend):
    """It meets the step at t = 1, with energy 1/2 across it."""
    L = kinetic(x, y) - step * sp.Heaviside(x - 1)
    return built(backend, L, [x, y], params={step: 0.32}, initial={x_dot: 1, y_dot: 2})


@both
@pytest.mark.parametrize(("height", "speed"), [(10, -1), (0.32, 0.6), (-1.5, 2)])
def test_a_step_in_the_potential_refracts_or_reflects(backend, height, speed):
    run = stepped(backend).simulate(3, params={step: height})
    assert run.y[:, -1] == approx([1 + 2 * speed, 6, speed, 2])
    back = stepped(backend).simulate((3, 0), params={step: height}, initial=run.y[:, -1])
    assert back.y[:, -1] == approx([0, 0, 1, 2], abs=1e-8)


@pytest.mark.parametrize("height", [0.32, 0])
def test_the_derivative_by_a_steps_height(height):
    """x(3) = 1 + 2 sqrt(1 - 2 step)."""
    run = stepped("c").simulate(3, params={step: height}, sensitivities=[step])
    assert run.sensitivity("x", "step")[-1] == approx(-2 / np.sqrt(1 - 2 * height))


@both
def test_a_moving_step_reflects_like_a_bat(backend):
    run = built(backend, kinetic(x) - 10 * sp.Heaviside(x - 1 + t), [x]).simulate(2)
    assert run.y[:, -1] == approx([-2, -2])


@both
@pytest.mark.slow
def test_momentum_is_kept_across_a_switch_in_time(backend):
    """On a base h = 1 - cos 2t, x'' + x = -h'' gives x = 4 (cos 2t - cos t) / 3."""
    times = np.linspace(0, 2, 101)
    base = mg.Table(times, 1 - np.cos(2 * times))(t)
    run = built(backend, kinetic(x + base) - x**2 / 2, [x]).simulate(1.9)
    assert run["x"] == approx(4 * (np.cos(2 * run.t) - np.cos(run.t)) / 3, abs=1e-3)


@pytest.mark.parametrize(("backend", "method"), [("c", None), ("c", "Radau"), ("python", None)])
def test_energy_is_kept_at_the_corner_of_a_track(backend, method):
    """The bead starts up the 45 degree ramp at t = 1/4 with x'^2 = 8."""
    height = mg.Table([-5, 0, 5], [0, 0, 5])(x)
    system = built(backend, kinetic(x, height) - 10 * height, [x], initial={x: -1, x_dot: 4})
    run = system.simulate(0.65, method=method)
    assert run["energy"] == approx(8)
    assert run["x"][-1] == approx(np.sqrt(8) * 0.4 - 5 * 0.4**2 / 2)


@both
def test_a_bead_keeps_its_speed_round_a_rectangle(backend):
    """Both tables turn at once, and wrap round. A lap of 6 takes 3 at speed 2."""
    along = sp.Mod(x, 4)
    sides = [mg.Table(range(5), values)(along) for values in ([0, 2, 2, 0, 0], [0, 0, 1, 1, 0])]
    run = built(backend, kinetic(*sides), [x], initial={x: 0.5, x_dot: 1}).simulate(9)
    assert run["energy"] == approx(2) and run.y[:, -1] == approx([12.5, 1])


@both
def test_a_square_wave_of_mass_keeps_the_momentum(backend):
    mass = sp.Piecewise((1, sp.Eq(sp.Mod(sp.floor(t), 2), 0)), (4, True))
    run = built(backend, mass * kinetic(x), [x], initial={x_dot: 1}).simulate(4.5)
    assert run.y[:, -1] == approx([3, 1])


@both
@pytest.mark.parametrize("height", [0.3, 5])
def test_a_pendulums_rod_adds_its_impulse(backend, height):
    L = kinetic(x, y) - height * sp.Heaviside(x - 0.6)
    start = {"initial": {x: 0, x_dot: 1}, "guess": {y: -1}}
    run = built(backend, L, [x, y], constraints=[x**2 + y**2 - 1], **start).simulate(1.2)
    met = np.arcsin(0.6)
    angle = met + (1.2 - met) * (np.sqrt(0.4) if height < 0.5 else -1)
    assert run.y[:2, -1] == approx([np.sin(angle), -np.cos(angle)])


@both
def test_a_relativistic_particle_keeps_its_energy(backend):
    """From gamma = 5/4 it falls to gamma = 13/5."""
    L = -sp.sqrt(1 - x_dot**2) + 1.35 * sp.Heaviside(x - 1)
    assert built(backend, L, [x], initial={x_dot: 0.6}).simulate(3)["x_dot"][-1] == approx(12 / 13)


@both
@pytest.mark.parametrize(
    ("keywords", "speed"),
    [
        ({"events": [mg.Event(x - 1, reset={x_dot: 0.6})]}, 0.6),
        ({"contacts": [mg.Contact(1 - x, restitution=0.5)]}, -0.5),
        ({"events": [mg.Event(x - 1, reset={step: step + 1})], "params": {step: 0}}, 0.6),
    ],
    ids=["reset", "contact", "counter"],
)
def test_a_reset_of_the_motion_or_a_contact_replaces_the_rule(backend, keywords, speed):
    L = kinetic(x) - 0.32 * sp.Heaviside(x - 1)
    run = built(backend, L, [x], initial={x_dot: 1}, **keywords).simulate(3)
    assert run.y[:, -1] == approx([1 + 2 * speed, speed])


@both
def test_a_start_on_a_corner_has_the_velocity_of_the_side_that_it_heads_for(backend):
    height = mg.Table([-5, 0, 5], [0, 0, 5])(x)
    run = built(backend, kinetic(x, height), [x], initial={x_dot: -1}).simulate(1)
    assert run.y[:, -1] == approx([-1, -1])


@both
def test_a_clock_does_not_hide_a_corner_at_its_tick(backend):
    clock = mg.Event(every=0.3, reset={step: step + 1})
    L = kinetic(x) * (1 + sp.floor(2 * t))
    run = built(backend, L, [x], initial={x_dot: 1}, events=[clock], params={step: 0}).simulate(1.7)
    assert run["x_dot"][-1] == approx(1 / 4)


@pytest.mark.parametrize("method", ["taylor", "implicit"])
def test_a_switch_that_only_touches_its_bound_is_no_corner(method):
    system = lagrangian(kinetic(x) + 5 * sp.floor(sp.sin(x)), [x], initial={x: 3.3})
    speeds = np.linspace(1, 2, 50)
    runs = system.ensemble(1.45, initial={x_dot: speeds}, method=method)
    assert runs.y_final[:, 1] == approx(speeds)


@pytest.mark.slow
def test_rest_against_a_step_is_an_error():
    L = kinetic(x) - x - 10 * sp.Heaviside(-x)
    with pytest.raises(mg.SimulationError, match="write it as a Contact"):
        lagrangian(L, [x], forces=[-20 * sp.tanh(x_dot)], initial={x: 0.001}).simulate(100)


@pytest.mark.slow
def test_a_bead_lies_in_a_valleys_corner_but_cannot_settle_there():
    height = mg.Table([-1, 0, 1], [1, 0, 1])(x)
    L = kinetic(x, height) - 10 * height
    assert lagrangian(L, [x]).simulate(0.1)["x"] == approx(0, abs=1e-8)
    with pytest.raises(mg.SimulationError, match="round off the corner"):
        lagrangian(L, [x], forces=[-sp.sign(x_dot)]).simulate(20, initial={x: 0.5})


@pytest.mark.slow
def test_a_mass_at_rest_in_a_valley_at_zero_stays_there():
    L = kinetic(x) - 10 * sp.Piecewise((-x, x < 0), (x, True))
    assert lagrangian(L, [x]).simulate(10)["x"] == approx(0, abs=1e-8)


def test_a_floor_that_jerks_carries_a_block_up_and_lets_it_fly():
    """It rises at 2 from t = 1 to 2. Friction at the first jerk takes 1 of the block's speed."""
    floor = mg.Table([0, 1, 2, 3], [0, 0, 2, 2])(t)
    contact = mg.Contact(y, friction=0.5, slip=x_dot)
    system = lagrangian(kinetic(x, y + floor) - y, [x, y], contacts=[contact], initial={x_dot: 3})
    run = system.simulate(3, t_eval=[1.5, 3])
    assert run.y[1:].T == approx(np.array([[0, 1.25, 0], [1.5, 1, 1]]), abs=1e-9)


def test_a_closed_contact_adds_its_impulse():
    """The step is across y, but the slope y = x holds the bead, whose energy is x'^2."""
    L = kinetic(x, y) + 10 * (x - y) - 0.64 * sp.Heaviside(y - 1)
    system = lagrangian(L, [x, y], contacts=[mg.Contact(y - x)], initial={x_dot: 1, y_dot: 1})
    assert system.simulate(2).y[:, -1] == approx([1.6, 1.6, 0.6, 0.6])


def test_a_relativistic_hamiltonian_reflects_from_any_higher_step():
    place, p, height = sp.symbols("place p height")
    H = sp.sqrt(1 + p**2) + height * sp.Heaviside(place)
    system = mg.build(
        mg.Hamiltonian(H, [place], [p], params={height: 2}, initial={place: -1, p: 2})
    )
    for step in 1.3, 3, 100, 1e6:
        assert system.simulate(3, params={height: step})["p"][-1] == approx(-2)


def test_a_body_that_just_reaches_the_top_of_a_step_keeps_its_energy():
    system = lagrangian(kinetic(x) - 2 * sp.Heaviside(x), [x], initial={x: -1, "x_dot": 2})
    assert system.simulate(2, dt=0.4)["energy"] == approx(2)
