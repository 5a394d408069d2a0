"""Moreau's fixed steps. Their answers are the exact ones, within a constant times the step."""

import math
from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.runtime import driver, slow_piles
from tests.collision.test_between import e, final_speeds, g, height, mu, on_blocks, squares, width
from tests.small_models import (
    ball,
    built,
    cartesian_pendulum,
    kinetic,
    lagrangian,
    oscillator,
    t,
    x,
    y,
)

STEPS = pytest.mark.parametrize("h", [1e-2, 1e-3, 1e-4])


def moreau(h=1e-3):
    return {"method": "moreau", "step": h}


@pytest.mark.sanitize
@STEPS
@pytest.mark.parametrize("restitution", [0, 0.1, 0.5, 0.9, 1])
def test_a_bouncing_ball(h, restitution):
    options = {"params": {"e": restitution}, "initial": {y: 1.01}, "dt": h}
    run, exact = ball().simulate(6, **options, **moreau(h)), ball().simulate(6, **options)
    assert run["y"] == approx(exact["y"], abs=8 * h)
    assert run["y"].min() > -1e-9
    assert np.diff(run["energy"]).max() < 1e-9
    assert len(run.events) == 0
    assert run.stats["steps"] == round(6 / h)


def test_the_forces_are_impulses_over_the_step():
    run = ball().simulate(4, params={"e": 0.5}, dt=1e-3, **moreau())
    assert run.contact_forces[0, -1] == approx(2)
    assert run.contact_forces[0, :-1].sum() * 1e-3 == approx(2 * 4)
    assert run["y_ddot"][-1] == approx(0, abs=1e-9)


@STEPS
def test_a_loaded_contact_holds_through_a_step_in_the_potential(h):
    L = kinetic(x, y) + sp.Piecewise((3, x > 0.5037), (0, True)) + x - y
    model = mg.Lagrangian(L, [x, y], contacts=[mg.Contact(y - x, restitution=1)])
    run = mg.build(model).simulate(1, initial={"x_dot": 1, "y_dot": 1}, **moreau(h))
    assert [run["x_dot"][-1], run["y_dot"][-1]] == approx([2, 2], abs=8 * h)


def test_until_rest():
    run = ball().simulate(np.inf, params={"e": 0.5}, until="rest", **moreau())
    assert run.stopped_by == "rest"
    assert run.t[-1] == approx(3, abs=0.02)


def test_a_flush_stack_stands():
    system, start = squares(), {"a_y": -7.5, "b_y": -8.5}
    run = system.simulate(2, initial=start, params={e: 0.5, mu: 0.5, g: 10}, **moreau())
    assert run.y == approx(np.broadcast_to(run.y[:, :1], run.y.shape), abs=1e-8)
    on_ground = ["ground" in name for name in run.contacts]
    assert run.contact_forces[on_ground].sum(axis=0) == approx(30)


@STEPS
@pytest.mark.parametrize("friction", [0, 0.1])
def test_a_block_slides_over_a_seam(h, friction):
    start, laws = {"a_x": -2, "a_y": 0.5, "a_x_dot": 3}, {e: 0.5, mu: friction, g: 10}
    run = on_blocks("box").simulate(3, initial=start, params=laws, **moreau(h))
    assert run["a_x"] == approx(-2 + 3 * run.t - 5 * friction * run.t**2, abs=h)
    assert run["a_y"] == approx(0.5, abs=1e-8)


def test_flush_squares_swap_velocities():
    run = squares().simulate(2, initial={"a_x_dot": 1, "b_x": 1.7003}, **moreau())
    assert final_speeds(run) == approx([0, 0, 0, 1, 0, 0], abs=1e-8)


@pytest.mark.parametrize("tilt", [0.3, -0.7])
def test_a_tilted_block_crosses_a_seam_on_its_corner(tilt):
    lift = (np.cos(tilt) + abs(np.sin(tilt))) / 2
    start = {"a_x": -1, "a_y": lift, "a_a": tilt, "a_x_dot": 20}
    run = on_blocks("box").simulate(0.1, initial=start, params={g: 10}, **moreau())
    assert run["a_x_dot"] == approx(20, abs=1e-6)


@pytest.mark.parametrize(("overhang", "falls"), [(-0.01, False), (0.01, True)])
def test_a_plank_on_the_edge_of_a_block(overhang, falls):
    start, laws = {"a_x": 8 + overhang, "a_y": 0.1}, {width: 3, height: 0.2, g: 10, e: 0, mu: 0.2}
    run = on_blocks("box").simulate(4, initial=start, params=laws, **moreau())
    assert run["a_y"][-1] < -2 if falls else np.ptp(run.y, axis=1).max() < 1e-8


def test_a_constraint_holds_and_the_error_falls_with_the_step():
    exact = cartesian_pendulum().simulate(3)
    for h in (1e-2, 1e-3):
        run = cartesian_pendulum().simulate(3, **moreau(h))
        assert np.hypot(run["x"], run["y"]) == approx(1, abs=1e-12)
        assert run.y == approx(exact.y, abs=3 * h)
        assert run["rod"] == approx(exact["rod"], abs=50 * h)


def test_a_rod_and_a_wall_share_the_load():
    system = lagrangian(
        kinetic(x, y) - 10 * y,
        [x, y],
        constraints={"rod": (x**2 + y**2 - 1) / 2},
        contacts=[mg.Contact(x - 0.6, restitution=0.3)],
        initial={y: 0},
        guess={x: 1},
    )
    run = system.simulate(3, **moreau())
    assert run.y[:, -1] == approx([0.6, -0.8, 0, 0], abs=1e-8)
    assert (run.contact_forces[0, -1], run["rod"][-1]) == approx((7.5, -12.5), abs=1e-3)


@pytest.mark.sanitize
def test_a_ball_on_a_round_cone_starts_to_roll():
    frame = mg.Frame().free("b")
    body = mg.Body(frame, mass=1, inertia=(0.004,) * 3, shape=mg.Sphere(0.1))
    system = lagrangian(
        mg.lagrangian_of([body], gravity=(0, 0, -10)),
        frame.q,
        contacts=mg.on_ground(body, restitution=0, friction=0.2),
        initial={"b_z": 0.1, "b_x_dot": 1, "b_wx": 10},
    )
    run = system.simulate(1, **moreau())
    assert (run["b_x_dot"][-1], run["b_y_dot"][-1]) == approx((5 / 7, -2 / 7), abs=5e-3)
    assert run.friction_forces[0, 10] == approx(2)
    assert np.linalg.norm(run.y[3:7], axis=0) == approx(1, abs=1e-12)


def test_the_jack_stays_in_its_box():
    system = built("jack_box")
    run, exact = system.simulate(5, **moreau(1e-4)), system.simulate(5)
    assert min(system.gaps(*point).min() for point in zip(run.t, run.y.T, strict=True)) > -1e-6
    early = run.t < exact.events.t[1]
    assert run.y[:6, early] == approx(exact.y[:6, early], abs=0.01)


@cache
def with_events():
    push = sp.Symbol("push")
    events = [
        mg.Event(y - 0.5, name="half"),
        mg.Event(x - 0.3, reset={x: 0}, name="wrap"),
        mg.Event(every=0.25, reset={push: push + 1}, name="tick"),
        mg.Event(t - 2, terminal=True, name="end"),
    ]
    return lagrangian(
        kinetic(x, y) - 2 * y,
        [x, y],
        contacts=[y],
        events=events,
        params={push: 0},
        initial={y: 1, "x_dot": 0.7},
    )


def test_the_users_events_are_logged_and_act():
    run, exact = with_events().simulate(5, **moreau()), with_events().simulate(5)
    own = exact.events.kind == "event"
    assert list(run.events.name) == list(exact.events.name[own])
    assert run.events.t == approx(exact.events.t[own], abs=2e-3)
    assert (run.stopped_by, run["push"][-1]) == ("end", 8)


@pytest.mark.parametrize(("speed", "after"), [(3, math.sqrt(5)), (1, -1)])
def test_a_step_in_the_potential_slows_or_reflects(speed, after):
    system = lagrangian(kinetic(x) - 2 * sp.Heaviside(x), [x], initial={x: -0.4567})
    run = system.simulate(1, initial={"x_dot": speed}, **moreau())
    assert run["x_dot"][-1] == approx(after)


def test_a_shelf_with_an_end_is_passed_from_below():
    shelf = mg.Contact(y, restitution=0, when=x > 0)
    system = lagrangian(kinetic(x, y) - y, [x, y], contacts=[shelf], initial={x: -1, "x_dot": 1})
    assert system.simulate(2, initial={y: 0.4}, **moreau())["y"][-1] == approx(-1.6)
    assert system.simulate(2, initial={y: 0.6}, **moreau())["y"][-1] == approx(0, abs=1e-9)


def test_a_bead_between_closing_walls_is_crushed():
    system = lagrangian(kinetic(x), [x], contacts=[mg.Contact(x + 1 - t, restitution=0), 1 - x])
    with pytest.raises(mg.SimulationError, match="no room") as caught:
        system.simulate(3, **moreau())
    assert caught.value.result.t[-1] == approx(2, abs=0.01)


def test_a_spring_too_stiff_for_the_step_is_an_error():
    with pytest.raises(mg.SimulationError, match="unstable.*shorter step"):
        oscillator().simulate(0.1, params={"k": 5e6}, **moreau())


@cache
def hopper(count=30):
    """Discs of radius 1/2 above a box 5.7 wide. There are enough to sleep, and to need sweeps."""
    world, discs, q, initial = mg.Frame(), [], [], {}
    for i in range(count):
        across, up, angle = mg.coordinates(f"x{i} y{i} a{i}")
        frame = world.child(f"d{i}", x=across, y=up, angle=angle)
        discs.append(mg.Body(frame, mass=1, inertia=1 / 8, shape=mg.Circle(0.5)))
        q += [across, up, angle]
        initial |= {across: 0.6 + 1.05 * (i % 5) + 0.3 * (i // 5 % 2), up: 0.6 + 1.05 * (i // 5)}
    box = mg.Body(world.child("box", x=2.85, y=10), shape=mg.Rectangle(5.7, 20))
    law = {"restitution": 0.3, "friction": mu}
    contacts = [mg.between(discs, **law), [mg.inside(disc, box, **law) for disc in discs]]
    L = mg.lagrangian_of(discs, gravity=(0, -10))
    return lagrangian(L, q, contacts=contacts, params={mu: 0.5}, initial=initial)


@pytest.mark.sanitize
@pytest.mark.slow
def test_a_pile_keeps_apart_and_its_floor_and_walls_carry_its_weight():
    run = hopper().simulate(4, **moreau(2e-3))
    centres = run.y[0:90:3] + 1j * run.y[1:90:3]
    i, j = np.triu_indices(30, 1)
    assert np.abs(centres[i] - centres[j]).min() > 1 - 0.005
    assert min(centres.imag.min(), centres.real.min(), 5.7 - centres.real.max()) > 0.5 - 0.005
    assert run["energy"].max() <= run["energy"][0] + 1e-6
    smooth = hopper().simulate(6, initial=run.y[:, -1], params={mu: 0}, dt=2e-3, **moreau(2e-3))
    on_floor = [name.startswith("d") and "bottom" in name for name in smooth.contacts]
    momentum = smooth.y[91::3].sum(axis=0)
    impulse = smooth.contact_forces[on_floor, :-1].sum() * 2e-3
    assert impulse == approx(300 * 6 + momentum[-1] - momentum[0])


def test_a_run_buried_in_a_piles_events_names_the_method(monkeypatch):
    monkeypatch.setattr(slow_piles, "PERIOD", 0)
    monkeypatch.setattr(driver, "_PAUSE_SECONDS", 1e-3)
    with (
        pytest.warns(mg.ModelgenWarning, match='buried.*method="moreau"'),
        pytest.raises(mg.SimulationError, match='limit of events.*method="moreau"'),
    ):
        hopper().simulate(100, max_events=1500)


def test_start_and_ensemble_take_the_same_steps():
    options = {"params": {"e": 0.7}, **moreau(1 / 128)}
    end = ball().simulate(3, **options).y[:, -1]
    simulation = ball().start(**options)
    for to in np.arange(1, 13) / 4:
        simulation.advance(to)
    assert np.array_equal(simulation.y, end)
    runs = ball().ensemble(3, initial={y: [2, 1, 1]}, **options)
    assert np.array_equal(runs.y_final[1:], [end, end])
    assert np.array_equal(runs.run(2).y[:, -1], end)


def test_a_resting_ball_that_is_thrown_down_bounces():
    simulation = ball().start(initial={y: 0}, params={"e": 0.5}, **moreau())
    simulation.advance(1.0)
    simulation.set(y_dot=-2)
    simulation.advance(1.5)
    assert simulation["y"] == approx(0.25, abs=3e-3)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"method": "moreau"}, "needs step="),
        ({"step": 0.1}, 'only for method="moreau"'),
        (moreau(0), "above 0"),
        (moreau(1e-300), "too short"),
        ({"t_span": -1, **moreau()}, "forwards"),
        ({"sensitivities": ["e"], **moreau()}, "default"),
    ],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(mg.ModelError, match=complaint):
        ball().simulate(**{"t_span": 1, **options})
