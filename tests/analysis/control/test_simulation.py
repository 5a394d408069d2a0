"""A run that is advanced piece by piece."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from tests.small_models import ball, built, cartesian_pendulum, ode, oscillator, x

pytestmark = pytest.mark.sanitize


def test_a_held_force_gives_the_exact_sampled_response():
    sim, state = oscillator().start(params={"k": 0}), np.array([1.0, 0.0])
    for step in range(1, 101):
        force = -2 * state[0] - 3 * state[1]
        sim.set(force=-2 * sim["x"] - 3 * sim["x_dot"])
        assert sim["x_ddot"] == approx(force)
        sim.advance(step / 10)
        state += [state[1] / 10 + force / 200, force / 10]
    assert sim.t == 10 and sim.y == approx(state, abs=1e-12)


def test_impacts_between_and_on_the_pieces_ends():
    sim = ball().start()
    for step in range(1, 43):
        sim.advance(step / 4)
    assert sim.y == approx([0.75, -1]) and sim.stats["events"] == 5
    assert (sim["energy"], sim["twice"], sim["g"]) == approx((2, 1.5, 2))


def test_a_resting_ball_lifts_off_when_gravity_is_reversed():
    sim = ball().start(initial={"y": 0})
    sim.advance(1)
    sim.set({"g": -2})
    sim.advance(3)
    assert sim.y == approx([4, 4])


def test_a_refused_change_changes_nothing():
    for sim, change in (
        (ball().start(), {"y": -1}),
        (cartesian_pendulum().start(), {"x": 5, "y": 5}),
    ):
        sim.advance(0.5)
        before = sim.y
        with pytest.raises(mg.ModelgenError):
            sim.set(change)
        assert sim.y == approx(before)
        sim.advance(0.6)
    with pytest.raises(mg.ModelError, match="absolute"):
        sim.advance(0.1)


def test_a_terminal_event_stops_it():
    sim = ode({x: 1}, events=[mg.Event(x - 1, terminal=True, name="full")]).start()
    sim.advance(5)
    assert (sim.t, sim.stopped_by) == (approx(1), "full")
    with pytest.raises(mg.SimulationError, match="'full' stopped"):
        sim.advance(6)


@pytest.mark.parametrize("pieces", [97, 2000, 4235, 7118])
def test_small_pieces_cross_singular_positions(pieces):
    sim = built("double_four_bar").start()
    for time in np.linspace(0, 10, pieces):
        sim.set(g=9.81)
        sim.advance(time)
    assert (sim["tip_x"], sim["tip_y"]) == approx((0.328458111540815, 0.944518538178601), abs=1e-5)


@pytest.mark.parametrize("time", [0, 0.5])
def test_a_restitution_out_of_range_is_refused_at_once(time):
    sim = ball().start()
    sim.advance(time)
    with pytest.raises(mg.ModelError, match="restitution of contact 'floor' is 7"):
        sim.set(e=7, g=3)
    sim.advance(2)
    assert (sim["e"], sim["g"], sim["y"]) == approx((1, 2, 1))


@pytest.mark.parametrize("has_ball", [False, True])
def test_a_driven_parallelogram_passes_its_flat_position_in_tiny_pieces(has_ball):
    q = a, b, c, height = mg.coordinates("a b c height")
    model = mg.Lagrangian(
        sum(each.diff(mg.t) ** 2 for each in q) / 2 - 10 * height,
        q,
        constraints=[sp.exp(sp.I * a) + 2 * sp.exp(sp.I * b) - sp.exp(sp.I * c) - 2],
        drivers={a: 0.5 + 2 * mg.t},
        contacts=[mg.Contact(height - sp.sin(c) / 10, restitution=0.5)] * has_ball,
        initial={height: 0.2},
        guess={c: 0.5},
    )
    sim = mg.build(model).start()
    for time in np.linspace(0, 2, 20_001):
        sim.advance(time)
    assert sim.y[:3] == pytest.approx([4.5, 0, 4.5], abs=1e-8)
