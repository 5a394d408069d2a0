"""Coulomb friction, at contacts and typed as a force."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from benchmarks.soak import soak
from tests.small_models import built, kinetic, lagrangian, ode, t, theta, times_of, x, y

pytestmark = pytest.mark.sanitize
mu, e, slope, size, mass = sp.symbols("mu e slope size mass")


@cache
def planar(shape):
    """A body on the ground y = 0, with gravity 10 * size tilted by `slope`."""
    frame = mg.Frame("w").child("b", x=x, y=y, angle=theta)
    shapes = {"block": mg.Rectangle(2 * size, 2 * size), "disc": mg.Circle(size)}
    inertia = mass * size**2 * {"block": sp.Rational(2, 3), "disc": sp.S.Half}[shape]
    body = mg.Body(frame, mass=mass, inertia=inertia, shape=shapes[shape])
    return lagrangian(
        mg.lagrangian_of([body], gravity=(10 * size * sp.sin(slope), -10 * size * sp.cos(slope))),
        [x, y, theta],
        contacts=mg.on_ground(body, restitution=e, friction=mu),
        params={mu: 0.5, e: 0, slope: 0, size: 1, mass: 1},
        initial={y: size},
    )


@pytest.fixture(params=[(1, 1), (1e-3, 1e-3), (1e3, 1e9)], ids=["unit", "tiny", "huge"])
def scale(request):
    return dict(zip((size, mass), request.param, strict=True))


@pytest.mark.parametrize("degrees", [0, 18, 20, 26.5, 26.6, 35])
def test_a_block_on_two_corners_holds_up_to_the_friction_angle(degrees, scale):
    angle = np.radians(degrees)
    run = planar("block").simulate(2, params={slope: angle} | scale)
    acceleration = max(10 * (np.sin(angle) - 0.5 * np.cos(angle)), 0)
    assert run["x"] / scale[size] == approx(acceleration * run.t**2 / 2, abs=1e-8)
    assert len(run.events) == 0
    assert (
        np.abs(run.friction_forces) <= 0.5 * run.contact_forces + 1e-8 * run.contact_forces.max()
    ).all()


def test_a_block_thrown_uphill_turns_round_or_sticks():
    for angle, kind in ((0.3, "stick"), (0.6, "slip")):
        run = planar("block").simulate(1, params={slope: angle}, initial={"x_dot": -2})
        turn = 0.2 / (np.sin(angle) + 0.5 * np.cos(angle))
        assert run.events.t == approx([turn, turn]) and set(run.events.kind) == {kind}
        pull = max(10 * (np.sin(angle) - 0.5 * np.cos(angle)), 0)
        assert run["x_dot"][-1] == approx(pull * (1 - turn), abs=1e-9)


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
def test_a_spinning_disc_starts_to_roll(method, scale):
    run = planar("disc").simulate(1, params=scale, initial={"theta_dot": -6}, method=method)
    assert list(run.events.kind) == ["stick"] and run.events.t == approx([0.4])
    assert run["x_dot"][-1] == approx(2 * scale[size])
    assert run.friction_forces[0, 0] == approx(5 * scale[size] * scale[mass])


def test_a_tumbling_block_stops_at_any_scale(scale):
    start = {y: 3 * scale[size], theta: 0.4, "x_dot": 5 * scale[size], "theta_dot": 3}
    run = planar("block").simulate(50, params={e: 0.5} | scale, initial=start, until="rest")
    assert run.stopped_by == "rest"
    assert run["y"][-1] == approx(scale[size]) and np.sin(2 * run["theta"][-1]) == approx(
        0, abs=1e-6
    )
    assert np.diff(run["energy"]).max() < 1e-7 * run["energy"][0]


def test_no_corner_impact_gains_energy():
    block, random = planar("block"), np.random.default_rng(1)
    for _ in range(2000):
        state, p = random.normal(size=6), {e: random.uniform(), mu: 3 * random.uniform()}
        corners = list(np.argsort(block.gaps(0, state))[: random.integers(1, 3)])
        assert block.energy(0, block.impact(0, state, corners, p)) <= block.energy(0, state) + 1e-12


def test_a_block_on_a_belt_sticks_and_slips():
    belt = mg.Contact(y, restitution=0, friction=0.5, slip=x.diff(t) - 1)
    system = lagrangian(kinetic(x, y) - 10 * y - x**2 / 2, [x, y], contacts=[belt])
    run = system.simulate(8, initial={"x_dot": 1})
    assert times_of(run, "slip") == approx([5])
    assert run["x"][-1] == approx(5 + np.sin(3))


def test_painleves_rod_jams_tip_first_and_slides_tip_last():
    tip = mg.Contact(
        y - sp.sin(theta), restitution=0, friction=1.5, slip=(x - sp.cos(theta)).diff(t)
    )
    start = {theta: sp.atan(2), y: sp.sin(sp.atan(2))}
    L = kinetic(x, y) + kinetic(theta) / 3 - 10 * y
    rod = lagrangian(L, [x, y, theta], contacts=[tip], initial=start)
    with pytest.raises(mg.SimulationError, match="Painlevé"):
        rod.simulate(0.1, initial={"x_dot": -5})
    run = rod.simulate(0.1, initial={"x_dot": 5})
    assert run.friction_forces == approx(-1.5 * run.contact_forces) and run.contact_forces.min() > 0


@pytest.mark.parametrize("method", ["taylor", "DOP853", "Radau"])
def test_a_force_in_sign_v_sticks(method):
    rub = {x: -0.1 * sp.sign(x.diff(t))}
    system = lagrangian(kinetic(x) - x**2 / 2, [x], forces=rub, initial={x: 1.05})
    run = system.simulate(30, until="rest", method=method)
    assert (run.t[-1], run["x"][-1]) == approx((5 * np.pi, -0.05))
    assert system.simulate(30, method=method)["x"][-1] == approx(-0.05)


@pytest.mark.parametrize(
    "sign",
    [
        sp.sign,
        lambda v: v / abs(v),
        lambda v: 2 * sp.Heaviside(v) - 1,
        lambda v: sp.Piecewise((1, v > 0), (-1, True)),
    ],
    ids=["sign", "quotient", "Heaviside", "Piecewise"],
)
def test_a_force_in_sign_v_breaks_loose_however_it_is_typed(sign):
    run = ode({x: t - sign(x)}).simulate(3)
    assert run["x"] == approx(np.maximum(run.t - 1, 0) ** 2 / 2, abs=1e-9)


def test_a_switch_that_enters_nonlinearly_is_named():
    with pytest.raises(mg.SimulationError, match="sign.*chatters"):
        ode({x: -sp.sin(sp.sign(x) + t / 10)}, initial={x: 1}).simulate(3)


@pytest.mark.parametrize(
    "forces",
    [
        {x: -2 * sp.sign(x) - sp.sign(x.diff(t))},
        {q: -q.diff(t) / sp.sqrt(2 * kinetic(x, y)) for q in (x, y)},
    ],
    ids=["twisting", "friction in two directions"],
)
def test_chatter_that_cannot_slide_is_an_error_and_no_hang(forces):
    with pytest.raises(mg.SimulationError, match="chatters"):
        lagrangian(kinetic(x, y), [x, y], forces=forces).simulate(100, initial=[1, 0, 0, 1])


def test_events_that_fire_all_along_do_not_hide_chatter():
    forces = {x: -2 * sp.sign(x) - sp.sign(x.diff(t))}
    events = [mg.Event(x, name="a"), mg.Event(2 * x, name="b")]
    system = lagrangian(kinetic(x), [x], forces=forces, events=events)
    with pytest.raises(mg.SimulationError, match="chatters"):
        system.simulate(100, initial=[1, 0], max_events=100_000)


def test_bang_bang_control_follows_its_switching_curve_to_the_origin():
    """It arrives at t = 2, where both its switches meet."""
    control = -sp.sign(x + x.diff(t) * abs(x.diff(t)) / 2)
    run = lagrangian(kinetic(x), [x], forces={x: control}).simulate(2 - 1e-6, initial=[1, 0])
    exact = np.where(run.t < 1, 1 - run.t**2 / 2, (2 - run.t) ** 2 / 2)
    assert run["x"] == approx(exact, abs=1e-9)


@pytest.mark.slow
def test_friction_of_exactly_one_wedges_a_square_in_a_corner_without_harm():
    jack, random = built("jack_box"), np.random.default_rng(0)
    params = {"mu": 1, "e": random.uniform(0, 0.8, 40), "lift": 206.01}
    runs = jack.ensemble(100, params=params, initial={"theta_j": random.uniform(0, 3, 40)})
    assert runs.success.all()
    assert 20 * runs.y_final[:, 6] + runs.y_final[:, 9] == approx(1, abs=1e-8)


@pytest.mark.parametrize("driven", [True, False])
@pytest.mark.slow
def test_a_slice_of_the_soak(driven):
    assert soak(built("jack_box"), range(12), driven, t_end=50).faults == []


@pytest.mark.parametrize("push", [0.5, -0.5])
@pytest.mark.parametrize("lowered", [0, 0.2])
def test_set_frees_a_body_that_dry_friction_held(push, lowered):
    hold, F = sp.symbols("hold F")
    forces = {x: F - hold * sp.sign(x.diff(t))}
    model = mg.Lagrangian(x.diff(t) ** 2 / 2, [x], forces=forces, params={hold: 1, F: 0})
    sim = mg.build(model).start(params={F: push})
    sim.advance(1)
    sim.set(hold=lowered)
    sim.advance(2)
    assert sim["x_dot"] == pytest.approx(push * (1 - 2 * lowered))
