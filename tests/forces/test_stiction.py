"""Static friction above kinetic."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import modelgen as mg
from tests.forces.machines import METHODS, t, theta, x, y

z = mg.coordinates("z")
F, rise, static, kinetic = sp.symbols("F rise static kinetic")
LAW = {"restitution": 0, "friction": (static, kinetic)}
VALUES = {static: 0.5, kinetic: 0.3, F: 0, rise: 0}
EVERY_METHOD = pytest.mark.parametrize(
    "how", [*({"method": m} for m in METHODS), {"method": "moreau", "step": 2e-4}], ids=str
)


def tolerance(how):
    return 20 * how.get("step", 1e-7)


@cache
def belt(directions):
    slip = [x.diff(t) - 0.1, z.diff(t)][:directions]
    return mg.build(
        mg.Lagrangian(
            sum(q.diff(t) ** 2 for q in (x, y, z)) / 2 - 10 * y - 5 * x**2,
            [x, y, z],
            contacts=[mg.Contact(y, slip=slip, name="belt", **LAW)],
            params=VALUES,
            initial={"x_dot": 0.1},
        )
    )


@EVERY_METHOD
@pytest.mark.parametrize("directions", [1, 2])
def test_a_mass_on_a_belt_sticks_and_slips(directions, how):
    run = belt(directions).simulate(12, dt=1e-3, **how)
    stuck = run.t < 4.99
    assert_allclose(run["x"][stuck], 0.1 * run.t[stuck], atol=1e-7)
    assert run["x"].max() == pytest.approx(0.3 + np.sqrt(0.041), abs=1e-6 + tolerance(how))
    assert run["x"][run.t > 6].min() == pytest.approx(
        0.3 - np.sqrt(0.041), abs=1e-6 + tolerance(how)
    )
    if "step" not in how:
        swing = (2 * np.pi - 2 * np.arctan(0.2 * np.sqrt(10) / 0.1)) / np.sqrt(10)
        assert_allclose(run.events.t, [5, 5 + swing, 9 + swing, 9 + 2 * swing], atol=1e-5)


@cache
def pushed(shape):
    """A unit mass, pressed by 10 and pushed by F + rise t; in space, along (0.6, 0.8)."""
    world, push = mg.Frame(), F + rise * t
    if shape in ("box", "dot"):
        frame = world.free("b") if shape == "box" else world.child("b", x, y, z)
        form = mg.Box(2, 1.5, 0.2) if shape == "box" else None
        body = mg.Body(frame, 1, (0.2, 0.3, 0.5), shape=form) if form else mg.Particle(frame, 1)
        q, down, load = frame.q or [x, y, z], (0, 0, -10), (0.6 * push, 0.8 * push, 0)
        start, ground = {q[2]: 0.1 * (shape == "box")}, mg.on_ground(body, up="z", **LAW)
    else:
        frame = world.child("b", x, y, angle=theta)
        body = mg.Body(frame, 1, 0.3, shape=mg.Rectangle(2, 0.4))
        q, down, load = [x, y, theta], (0, -10), (push, 0)
        start, ground = {y: 0.2}, mg.on_ground(body, **LAW)
    speed = q[0].diff(t) if shape == "block" else 0.6 * q[0].diff(t) + 0.8 * q[1].diff(t)
    return mg.build(
        mg.Lagrangian(
            mg.lagrangian_of(body, down),
            q,
            loads=mg.Force(frame, load),
            contacts=ground,
            params=VALUES,
            initial=start,
            outputs={"v": speed},
        )
    )


def moving(system, speed):
    names = [name for name in system.states if name.endswith(("x_dot", "y_dot"))]
    parts = [1, 0] if "theta" in system.states else [0.6, 0.8]
    return {name: speed * part for name, part in zip(names, parts, strict=True)}


SHAPES = pytest.mark.parametrize("shape", ["block", "dot", "box"])


@EVERY_METHOD
@SHAPES
def test_redundant_contacts_hold_until_all_are_at_the_limit(shape, how):
    run = pushed(shape).simulate(2, params={F: 4, rise: 1}, t_eval=[0.99, 2], **how)
    assert_allclose(run["v"], [0, 2.5], atol=max(tolerance(how), 1e-3 * (shape == "box")))


@EVERY_METHOD
@SHAPES
def test_a_body_that_halts_sticks_under_a_push_between_the_two(shape, how):
    system = pushed(shape)
    run = system.simulate(1, params={F: -4}, initial=moving(system, 3.5), t_eval=[0.25, 1], **how)
    assert_allclose(run["v"], [1.75, 0], atol=tolerance(how))
    run = system.simulate(1, params={F: -6}, initial=moving(system, 4.5), t_eval=[1], **how)
    assert_allclose(run["v"], [-1.5], atol=tolerance(how))
    run = system.simulate(1, params={F: 4}, initial=moving(system, 1), t_eval=[1], **how)
    assert_allclose(run["v"], [2], atol=tolerance(how))


@EVERY_METHOD
def test_an_impact_feels_the_kinetic_one(how):
    start = moving(pushed("dot"), 0.4) | {z: 0.01, "z_dot": -1}
    landing = np.sqrt(1 + 0.2)
    end = (landing - 1) / 10 + 0.002
    run = pushed("dot").simulate(end, initial=start, **how)
    assert run["v"][-1] == pytest.approx(0.4 - 0.3 * landing - 0.006, abs=tolerance(how) / 2)


@EVERY_METHOD
@SHAPES
def test_the_kinetic_one_may_be_zero(shape, how):
    run = pushed(shape).simulate(2, params={F: 4, rise: 1, kinetic: 0}, t_eval=[0.9, 2], **how)
    assert_allclose(run["v"], [0, 5.5], atol=max(tolerance(how), 3e-3 * (shape == "box")))


def test_both_have_derivatives():
    run = pushed("block").simulate(2, params={F: 4, rise: 1}, sensitivities=[static, kinetic])
    assert run.sensitivity("v", kinetic)[-1] == pytest.approx(-10)
    assert run.sensitivity("v", static)[-1] == pytest.approx(-20)


@pytest.mark.parametrize("how", [{}, {"method": "moreau", "step": 1e-3}], ids=str)
def test_members_of_a_family_have_both(how):
    xs, ys = mg.coordinates("x0:70"), mg.coordinates("y0:70")
    pushes = np.linspace(0.05, 6.95, 70)
    model = mg.Lagrangian(
        sum(
            (a.diff(t) ** 2 + b.diff(t) ** 2) / 2 - 10 * b + f * a
            for a, b, f in zip(xs, ys, pushes, strict=True)
        ),
        [*xs, *ys],
        contacts=[mg.Contact(b, slip=a.diff(t), **LAW) for a, b in zip(xs, ys, strict=True)],
        params=VALUES,
    )
    run = mg.build(model).simulate(1, **how)
    assert_allclose(run.y[140:210, -1], (pushes - 3) * (pushes > 5), atol=tolerance(how))


def test_kinetic_above_static_is_refused():
    with pytest.raises(mg.ModelError, match=r"Give them as \(static, kinetic\)"):
        mg.Contact(y, friction=(0.3, 0.5), slip=x.diff(t))
    with pytest.raises(mg.ModelError, match="3 entries"):
        mg.Contact(y, friction=(0.5, 0.3, 0.1), slip=x.diff(t))
    with pytest.raises(mg.ModelError, match="no more kinetic than static"):
        belt(1).simulate(1, params={kinetic: 0.6})


@pytest.mark.parametrize("method", [None, "implicit", "DOP853"])
def test_a_ladder_stands_down_to_its_static_angle(method):
    """On the way to the modes that hold, both of its ends seem to slip."""
    frame = mg.Frame().child("ladder", x, y, angle=theta)
    foot, top = frame.point(1), frame.point(-1)
    model = mg.Lagrangian(
        mg.lagrangian_of(mg.Body(frame, 1, 1 / 3), (0, -10)),
        [x, y, theta],
        contacts=[
            mg.Contact(foot[1], slip=foot[0].diff(t), **LAW),
            mg.Contact(top[0], slip=top[1].diff(t), **LAW),
        ],
        params=VALUES,
    )
    system = mg.build(model)
    for angle in np.radians(np.arange(36, 43, 0.25)):
        start = {theta: -angle, x: np.cos(angle), y: np.sin(angle)}
        run = system.simulate(0.1, initial=start, method=method)
        assert (np.ptp(run["theta"]) < 1e-9) == (np.tan(angle) > 0.75), np.degrees(angle)


def test_a_box_that_is_nudged_up_a_slope_stays_where_it_halts():
    """All its corners halt at once. Only static friction can hold it."""
    slope = sp.Symbol("slope")
    box = mg.Body(mg.Frame().free("box"), 1, "uniform", shape=mg.Box(0.4, 0.3, 0.2))
    model = mg.Lagrangian(
        mg.lagrangian_of([box], gravity=(10 * sp.sin(slope), 0, -10 * sp.cos(slope))),
        box.frame.q,
        contacts=mg.on_ground(box, restitution=0, friction=(0.5, 0.3)),
        params={slope: 0},
        initial={"box_z": 0.1},
    )
    system, random = mg.build(model), np.random.default_rng(0)
    for _ in range(200):
        angle, speed = random.uniform(0.31, 0.45), 10 ** random.uniform(-3, 0)
        run = system.simulate(5, params={slope: angle}, initial={"box_x_dot": -speed}, t_eval=[5])
        slowing = 10 * (np.sin(angle) + 0.3 * np.cos(angle))
        assert run["box_x"][0] == pytest.approx(-(speed**2) / (2 * slowing), abs=1e-8)


@pytest.mark.slow
def test_a_box_on_a_box_breaks_loose_on_time_whatever_its_switches_do():
    """The lower one slides from t = 0.04, and the upper one follows up to an acceleration of 2."""
    world, heading = mg.Frame(), sp.Symbol("heading")
    low, top = (
        mg.Body(world.free(name), mass, "uniform", shape=mg.Box(*sizes))
        for name, mass, sizes in (("low", 1, (2, 2, 0.2)), ("top", 0.2, (0.6, 0.4, 0.1)))
    )
    model = mg.Lagrangian(
        mg.lagrangian_of([low, top], gravity=(0, 0, -10)),
        [low.frame.q, top.frame.q],
        forces={"low_x": 12 * t * sp.cos(heading), "low_y": 12 * t * sp.sin(heading)},
        contacts=[
            mg.on_ground(low, restitution=0, friction=0.04),
            mg.between(low, top, restitution=0, friction=(0.2, 0.15)),
        ],
        params={heading: 0},
        initial={"low_z": 0.1, "top_z": 0.25},
    )
    system = mg.build(model)
    for angle, yaw in np.random.default_rng(0).uniform(0, 2 * np.pi, (20, 2)):
        turned = {"top_qw": np.cos(yaw), "top_qz": np.sin(yaw)}
        log = system.simulate(0.3, params={heading: angle}, initial=turned).events
        times = [time for time, name in zip(log.t, log.name, strict=True) if "top" in name[:7]]
        assert times[0] == pytest.approx(0.24, abs=2e-5)
