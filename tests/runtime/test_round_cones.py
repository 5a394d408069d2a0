"""Coulomb's law where a contact can slide two ways."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.spatial.transform import Rotation

import modelgen as mg
from tests.small_models import kinetic, lagrangian, t, times_of, x, y, z

pytestmark = pytest.mark.sanitize
mu, e, fx, fy, push, table = sp.symbols("mu e fx fy push table")


@cache
def puck():
    """On the floor z = 0 under a weight of 10, with a steady force and one that grows and turns."""
    slip = [x.diff(t), y.diff(t)]
    turning = push * (t + sp.S.Half)
    return lagrangian(
        kinetic(x, y, z) - 10 * z,
        [x, y, z],
        forces={x: fx + turning * sp.cos(t), y: fy + turning * sp.sin(t)},
        contacts=[mg.Contact(z, restitution=e, friction=mu, slip=slip)],
        params={mu: 0.1, e: 0, fx: 0, fy: 0, push: 0},
    )


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
def test_a_puck_slides_straight_to_a_stop(method):
    run = puck().simulate(3, initial={"x_dot": 0.6, "y_dot": 0.8}, method=method)
    assert run.y[:, -1] == approx([0.3, 0.4, 0, 0, 0, 0], abs=1e-9)
    assert list(run.events.kind) == ["stick"] and run.events.t == approx([1])
    assert run.friction_forces[0, run.t < 0.99] == approx(1)


def test_a_puck_thrown_across_a_slope_at_the_friction_angle_keeps_half_its_speed():
    run = puck().simulate(40, params={fy: 1}, initial={"x_dot": 2})
    assert run.y[3:, -1] == approx([0, 1, 0], abs=1e-8)
    assert np.hypot(run["x_dot"], run["y_dot"]) + run["y_dot"] == approx(2, abs=1e-8)


@pytest.mark.parametrize("load", [0.1, 0.5, 0.99])
def test_a_puck_on_a_curved_path_sticks_when_it_should(load):
    """The speed plus `load` times the velocity along the load falls at a steady 1 - load^2."""
    run = puck().simulate(200, params={fy: load}, initial={"x_dot": 1})
    assert times_of(run, "stick") == approx([1 / (1 - load**2)])
    assert run["x"][-1] == approx(2 / (4 - load**2), abs=1e-8)
    assert run.friction_forces[0, -1] == approx(load)


@pytest.mark.parametrize("method", ["taylor", "DOP853"])
def test_a_puck_breaks_loose_under_a_force_that_grows_and_turns(method):
    run = puck().simulate(2, params={push: 1}, method=method)
    assert list(run.events.kind) == ["slip"] and run.events.t == approx([0.5])
    assert run.y[:2, -1] == approx([0.08850978, 0.52968819], abs=1e-8)


def test_an_oblique_impact_takes_friction_against_the_slip():
    start = {z: 5, "x_dot": 3, "y_dot": 4}
    run = puck().simulate(1.5, params={e: 0.5}, initial=start)
    assert run.events.impulse == approx([15]) and run.events.friction_impulse == approx([1.5])
    assert run.y[3:, -1] == approx([2.1, 2.8, 0], abs=1e-9)


def test_derivatives_through_sliding_and_sticking():
    for load in (0, 0.5):
        run = puck().simulate(3, params={fy: load}, initial={"x_dot": 1}, sensitivities=["fy"])
        assert run.sensitivity("x", "fy")[-1] == approx(4 * load / (4 - load**2) ** 2, abs=1e-6)
        assert run.sensitivity("y", "fy")[-1] == approx(
            (1 + load**2) / (4 * (1 - load**2) ** 2), abs=1e-6
        )


@cache
def ball():
    """A solid ball of radius 0.1 on a table that turns. Its inertia has no axes, so the integrals
    of its angular velocity serve as coordinates."""
    a, b = mg.coordinates("a b")
    slip = [x.diff(t) - b.diff(t) / 10 + table * y, y.diff(t) + a.diff(t) / 10 - table * x]
    return lagrangian(
        kinetic(x, y, z) + kinetic(a, b) / 250 - 10 * z,
        [x, y, z, a, b],
        contacts=[mg.Contact(z, restitution=0, friction=mu, slip=slip)],
        params={mu: 0.2, table: 0},
    )


def test_a_ball_with_side_spin_swerves_and_then_rolls():
    run = ball().simulate(1, initial={"x_dot": 1, "a_dot": 10})
    assert times_of(run, "stick") == approx([2**0.5 / 7])
    assert run.y[5:7, -1] == approx([5 / 7, -2 / 7], abs=1e-9)


def test_a_ball_on_a_turntable_circles_at_two_sevenths_of_its_speed():
    run = ball().simulate(10, params={table: 3.5}, initial={"x_dot": 1, "b_dot": 10})
    assert run["x_dot"] + 1j * run["y_dot"] == approx(np.exp(1j * run.t), abs=1e-8)
    assert len(run.events) == 0 and run.friction_forces == approx(1)


NORMAL = sp.Matrix([2, 3, 6]) / 7


@pytest.mark.parametrize("tangential", [True, False])
def test_a_slip_of_three_components_on_a_skew_plane(tangential):
    place = sp.Matrix([x, y, z])
    slip = place.diff(t) - int(tangential) * NORMAL * NORMAL.dot(place.diff(t))
    plane = mg.Contact(NORMAL.dot(place), restitution=0, friction=mu, slip=slip)
    system = lagrangian(kinetic(x, y, z) - 7 * z, [x, y, z], contacts=[plane], params={mu: 0.5})
    downhill = np.array([12, 18, -13]) / (7 * 13**0.5)
    assert system.simulate(2).y[3:, -1] == approx(2 * (13**0.5 - 3) * downhill, abs=1e-9)
    held = system.simulate(9, params={mu: 0.7}, initial={z: 0.1, "x_dot": 1})
    assert held.y[3:, -1] == approx(0, abs=1e-9)
    assert (held.contact_forces[0, -1], held.friction_forces[0, -1]) == approx((6, 13**0.5))


def test_a_whole_velocity_serves_as_the_slip_in_a_bowl():
    place = sp.Matrix([x, y, z])
    whole, gap = place.diff(t), (1 - place.dot(place)) / 2
    ends = []
    for slip in (whole, whole - place * place.dot(whole)):
        bowl = mg.Contact(gap, restitution=0.3, friction=0.2, slip=slip)
        system = lagrangian(kinetic(x, y, z) - 10 * z, [x, y, z], contacts=[bowl])
        ends.append(system.simulate(9, initial={x: 0.6, "y_dot": 2}).y[:, -1])
    assert ends[0] == approx(ends[1], abs=1e-7) and ends[0][3:] == approx(0, abs=1e-9)
    assert np.hypot(*ends[0][:2]) <= -0.2 * ends[0][2]


def test_a_ball_that_rolls_across_a_dome_has_the_friction_that_its_acceleration_needs():
    """The plane of its friction turns about all three axes."""
    world = mg.Frame("world")
    frame = world.free("b")
    ball = mg.Body(frame, mass=1, inertia=(0.1, 0.1, 0.1), shape=mg.Sphere(0.5))
    dome = mg.Body(world.child("dome", z=0), shape=mg.Sphere(1.5))
    L = mg.lagrangian_of([ball], gravity=(0, 0, -1))
    contacts = mg.between([ball, dome], friction=0.3)
    up, velocity = np.array([np.sin(0.4), 0, np.cos(0.4)]), np.array([0, 0.3, 0])
    spin = np.cross(up, velocity) / 0.5 + 2 * up
    system = mg.build(mg.Lagrangian(L, q=frame.q, contacts=contacts, initial={"b_z": 2}))
    run = system.simulate(1.4, initial=np.r_[2 * up, 1, 0, 0, 0, velocity, spin])
    normals = run.y[:3] / 2
    push = np.array([run[f"b_{axis}_ddot"] for axis in "xyz"]) + [[0], [0], [1]]
    friction = np.linalg.norm(np.cross(push, normals, axis=0), axis=0)
    assert len(run.events) == 0
    assert run.contact_forces[0] == approx((push * normals).sum(0), abs=1e-8)
    assert run.friction_forces[0] == approx(friction, abs=1e-8)


gx, gy, gz, ramp = sp.symbols("gx gy gz ramp")


@cache
def cube():
    """A unit cube on the ground. `ramp` tilts gravity as time passes."""
    frame = mg.Frame("w").free("c")
    body = mg.Body(frame, mass=1, inertia=[sp.Rational(1, 6)] * 3, shape=mg.Box(1, 1, 1))
    cx, cy, cz = frame.q[:3]
    return lagrangian(
        mg.lagrangian_of([body]) + (1 + ramp * t) * (gx * cx + gy * cy) + gz * cz,
        frame.q,
        contacts=mg.on_ground(body, restitution=e, friction=mu),
        params={mu: 0.5, e: 0, gx: 0, gy: 0, gz: -10, ramp: 0},
        initial={cz: 0.5},
    )


@pytest.mark.parametrize("heading", [0, 0.3, np.pi / 4, 2])
@pytest.mark.parametrize("degrees", [10, 24, 26.56, 26.57, 26.6, 35])
def test_a_cube_on_a_slope_holds_up_to_the_friction_angle(degrees, heading):
    angle, downhill = np.radians(degrees), np.array([np.cos(heading), np.sin(heading)])
    gravity = *(10 * np.sin(angle) * downhill), -10 * np.cos(angle)
    run = cube().simulate(2, params=dict(zip((gx, gy, gz), gravity, strict=True)))
    acceleration = max(10 * (np.sin(angle) - 0.5 * np.cos(angle)), 0)
    assert run.y[:2] == approx(np.outer(downhill, acceleration * run.t**2 / 2), abs=1e-7)
    assert run.y[4:7] == approx(0, abs=1e-7) and len(run.events) == 0
    assert (run.friction_forces <= 0.5 * run.contact_forces + 1e-7).all()


@pytest.mark.parametrize("heading", [0, 0.3, 0.481, 0.637, np.pi / 4])
def test_a_cube_breaks_loose_only_when_no_sharing_holds_it(heading):
    run = cube().simulate(5, params={gx: np.cos(heading), gy: np.sin(heading), ramp: 1})
    assert list(run.events.kind) == ["slip"] * 4 and run.events.t == approx(4, abs=1e-3)
    assert run.y[:2, -1] == approx(np.array([np.cos(heading), np.sin(heading)]) / 6, abs=1e-7)
    assert (run.friction_forces <= 0.5 * run.contact_forces + 1e-7).all()


def test_a_cube_that_spins_on_its_corners_stops_under_their_torque():
    run = cube().simulate(1, initial={"c_wz": 3})
    assert times_of(run, "stick") == approx([0.5 / (5 * 0.5**0.5)] * 4)


def test_a_cube_that_slides_and_spins_loads_its_corners_as_a_plane():
    """That is the sharing of least norm. Sliding and spinning end together."""
    run = cube().simulate(2, params={mu: 0.2}, initial={"c_x_dot": 1, "c_wz": 4})
    loads = run.contact_forces[run.contact_forces.max(1) > 0][:, run.t < run.events.t[0]]
    assert loads[0] + loads[3] == approx(loads[1] + loads[2])
    assert np.ptp(times_of(run, "stick")) < 1e-6 and run.y[7:, -1] == approx(0, abs=1e-9)


def test_a_thrown_cube_comes_to_rest_on_a_face():
    start = {"c_z": 3, "c_qw": 1, "c_qx": 0.3, "c_x_dot": 2, "c_wx": 4, "c_wy": 5, "c_wz": 6}
    run = cube().simulate(30, params={e: 0.4}, initial=start, until="rest")
    up = Rotation.from_quat(run.y[[4, 5, 6, 3], -1]).as_matrix()[2]
    assert run.stopped_by == "rest" and (run["c_z"][-1], np.abs(up).max()) == approx((0.5, 1))
    assert np.diff(run["energy"]).max() < 1e-8


def test_the_python_backend_names_the_one_that_has_round_cones():
    q = [x, y, z]
    contact = mg.Contact(z, friction=0.3, slip=[x.diff(t), y.diff(t)])
    model = mg.Lagrangian(kinetic(*q) - z, q, contacts=[contact], initial={z: 1, "x_dot": 1})
    with pytest.raises(mg.ModelError, match='backend="c"'):
        mg.build(model, backend="python").simulate(3)


def test_particle_sliding_in_two_directions_stops_by_coulombs_law():
    """Friction opposes the velocity, so the puck goes straight and stops after v^2 / (2 mu g)."""
    q = mg.coordinates("x y z")
    puck = mg.Particle(q, mass=1, name="puck")
    model = mg.Lagrangian(
        mg.lagrangian_of([puck], gravity=(0, -9.81, 0)),
        q,
        contacts=mg.on_ground(puck, restitution=0, friction=0.3),
        initial={"x_dot": 0.6, "z_dot": 0.8},
    )
    end = mg.build(model).simulate(5).y[:, -1]
    assert end == approx(np.array([0.6, 0, 0.8, 0, 0, 0]) / (2 * 0.3 * 9.81), abs=1e-6)


@pytest.mark.parametrize("method", [None, "implicit", "DOP853"])
def test_a_ball_bowled_at_any_angle_rolls_on_at_five_sevenths(method):
    """Its spin about the vertical, and then its friction, are nothing but rounding."""
    frame = mg.Frame().free("s")
    ball = mg.Body(frame, 1, [0.004] * 3, shape=mg.Sphere(0.1))
    L, ground = mg.lagrangian_of(ball, (0, 0, -10)), mg.on_ground(ball, friction=0.3, restitution=0)
    system = mg.build(mg.Lagrangian(L, frame.q, contacts=ground, initial={"s_z": 0.1}))
    for vx, vy in np.random.default_rng(0).uniform(-5, 5, (4, 2)):
        run = system.simulate(2, initial={"s_x_dot": vx, "s_y_dot": vy}, method=method)
        assert [run["s_x_dot"][-1], run["s_y_dot"][-1]] == pytest.approx([vx * 5 / 7, vy * 5 / 7])
        assert run.stats["steps"] < 2000
