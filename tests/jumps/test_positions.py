"""Coordinates that must jump follow their branch."""

import itertools

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t = mg.t
x, y, a, r = mg.coordinates("x y a r")
step = sp.Symbol("step")
pytestmark = pytest.mark.sanitize
both = pytest.mark.parametrize("backend", ["c", "python"])


def kinetic(*places):
    return sum(place.diff(t) ** 2 for place in places) / 2


@pytest.mark.parametrize("by_reset", [False, True])
def test_fixed_steps_push_a_body_as_the_default_does(by_reset):
    """The floor rises by 0.25 in no time, and lifts what is in its way without throwing it."""
    lift = step if by_reset else sp.Heaviside(t - 0.1005) / 4
    model = mg.Lagrangian(
        kinetic(y, r) - 10 * y,
        [y, r],
        drivers={r: lift},
        contacts=[mg.Contact(y - r, restitution=0.5)],
        events=[mg.Event(t - 0.1005, reset={step: 0.25})] * by_reset,
        params={step: 0} if by_reset else {},
    )
    run = mg.build(model).simulate(0.2, method="moreau", step=1e-3)
    assert run["y"][run.t > 0.102] == approx(0.25, abs=1e-5)


@pytest.mark.parametrize("side", [t > 0.25, t >= 0.25])
def test_a_fixed_step_that_ends_on_a_drivers_step_takes_all_of_it_together(side):
    """The floor drops away as it starts to rise, so it strikes nothing yet."""
    rise = mg.Table([0, 0.25, 1.25], [0, 0, 1])(t) - sp.Piecewise((1, side), (0, True))
    model = mg.Lagrangian(
        kinetic(y, r) - 10 * y, [y, r], drivers={r: rise}, contacts=[mg.Contact(y - r)]
    )
    simulation = mg.build(model).start(method="moreau", step=1e-3)
    simulation.advance(0.25)
    simulation.advance(0.35)
    assert simulation["y_dot"] == approx(-1, abs=0.03)


@pytest.mark.parametrize(("floor", "ball"), [(1e-12, 1), (0, 1e12), (0, 1e-18)])
def test_the_mass_of_a_driven_floor_changes_no_bounce(floor, ball):
    """Two balls bounce in step. The floor accelerates, so they fall at 11 as seen from it."""
    m, M = sp.symbols("m M")
    model = mg.Lagrangian(
        M * kinetic(r) + m * (kinetic(x, y) - 10 * (x + y)),
        [x, y, r],
        drivers={r: t**2 / 2},
        contacts=[mg.Contact(q - r, restitution=0.5) for q in (x, y)],
        params={m: 1, M: 1},
        initial={x: 5.5, y: 5.5},
    )
    log = mg.build(model).simulate(4, params={m: ball, M: floor}).events
    assert log.t[log.kind == "rest"] == approx([3, 3], abs=1e-4)


def test_a_rod_lies_flat_on_a_driven_floor_at_zero():
    """All terms of its first gap are zero, and cos(pi / 2) in the other is not."""
    far = y - sp.cos(a)
    model = mg.Lagrangian(
        kinetic(x, y, r, x + sp.sin(a), far) - 8 * (y + far),
        [x, y, a, r],
        drivers={r: -t},
        contacts=[mg.Contact(end - r, restitution=0) for end in (y, far)],
        initial={a: sp.pi / 2, y.diff(t): -1},
    )
    assert mg.build(model).simulate(1)["y"][-1] == approx(-1)


@both
@pytest.mark.parametrize("heavy", [1, 10**9])
def test_a_rod_that_is_pulled_in_no_time_follows_a_tractrix(backend, heavy):
    """With its end moved by s across it, a unit rod turns to sin a = -tanh s."""
    L = heavy * kinetic(x) + kinetic(x + sp.sin(a), sp.cos(a))
    model = mg.Lagrangian(L, [x, a], drivers={x: 2 * sp.Heaviside(t - 0.5)})
    assert np.sin(mg.build(model, backend=backend).simulate(1)["a"][-1]) == approx(-np.tanh(2))


@both
def test_a_skater_who_pulls_in_at_once_keeps_her_angular_momentum(backend):
    L = (r.diff(t) ** 2 + r**2 * a.diff(t) ** 2) / 2
    drivers = {r: 1 - sp.Heaviside(t - 0.5) / 2}
    model = mg.Lagrangian(L, [r, a], drivers=drivers, initial={"a_dot": 1})
    assert mg.build(model, backend=backend).simulate(1)["a_dot"][-1] == approx(4)


@both
def test_a_step_beyond_the_end_of_the_branch_is_an_error(backend):
    """The point stays on a unit circle, which reaches x = 0.6 but not x = 1.5."""
    model = mg.Lagrangian(
        kinetic(x, y),
        [x, y],
        constraints=[x**2 + y**2 - 1],
        drivers={x: step * sp.Heaviside(t - 0.5)},
        params={step: 0.6},
        guess={y: -1},
    )
    system = mg.build(model, backend=backend)
    assert system.simulate(1)["y"][-1] == approx(-0.8)
    with pytest.raises(mg.SimulationError, match="branch" if backend == "c" else "toggle"):
        system.simulate(1, params={step: 1.5})


def test_a_driver_that_steps_pushes_a_body_and_never_pulls_it():
    model = mg.Lagrangian(
        kinetic(x, y),
        [x, y],
        drivers={x: step * sp.Heaviside(t - 0.5)},
        contacts=[mg.Contact(y - x)],
        params={step: 1},
        initial={y: 0.25},
    )
    system = mg.build(model)
    assert system.simulate(1).y[:, -1] == approx([1, 1, 0, 0], abs=1e-9)
    assert system.simulate(1, params={step: -1}).y[:, -1] == approx([-1, 0.25, 0, 0], abs=1e-9)


@pytest.mark.parametrize("shape", [mg.Circle(0.01), mg.Rectangle(0.02, 0.02)], ids=["disc", "box"])
def test_a_step_pushes_a_small_body_that_was_far_away(shape):
    world = mg.Frame("world")
    paddle, puck = (mg.Body(world.child(q.name, x=q), mass=1, shape=shape) for q in (x, y))
    model = mg.Lagrangian(
        kinetic(x, y),
        [x, y],
        drivers={x: step * sp.Heaviside(t - 0.5)},
        contacts=mg.between(paddle, puck),
        params={step: 1},
        initial={y: 0.3},
    )
    system = mg.build(model)
    for length in (0.29, 0.31, 1, 7):
        end = system.simulate(1, params={step: length}).y[:, -1]
        assert end == approx([length, length + 0.02, 0, 0], abs=1e-7)


@pytest.mark.parametrize(
    "depth", [(), pytest.param((1,), marks=pytest.mark.slow)], ids=["2d", "3d"]
)
def test_a_step_pulls_a_smooth_seam_from_under_a_block_whichever_way_that_moves(depth):
    world, shape = mg.Frame("world"), mg.Box if depth else mg.Rectangle
    block = mg.Body(world.child("block", x=x, y=y, angle=a), 1, 1, shape=shape(1, 1, *depth))
    tiles = [
        mg.Body(world.child("tile", x=r + at, y=-0.5), shape=shape(16, 1, *depth)) for at in (-8, 8)
    ]
    model = mg.Lagrangian(
        kinetic(x, y, a, r) - 10 * y,
        [x, y, a, r],
        drivers={r: step * sp.Heaviside(t - 0.5)},
        contacts=mg.between(block, tiles),
        params={step: 1},
        initial={y: 0.5},
    )
    system = mg.build(model)
    for length, speed in itertools.product((-0.05, 0.01, 0.05, 1), (-0.001, 0, 0.001)):
        start = np.sign(length) / 2 + length / 3
        run = system.simulate(1, initial={x: start, "x_dot": speed}, params={step: length})
        end = [run[name][-1] for name in ("x", "y", "a", "x_dot")]
        assert end == approx([start + speed, 0.5, 0, speed], abs=1e-7)


def test_two_switches_at_one_time_make_one_jump():
    """A table jerks up at 2 and sideways at 0.5. Friction may give up to 1, so the block sticks."""
    u, v = mg.coordinates("u v")
    drivers = {v: 2 * sp.Max(0, t - 0.3), u: mg.Table([0, 0.3, 2.3], [0, 0, 1])(t)}
    contact = mg.Contact(y - v, restitution=0, friction=0.5, slip=(x - u).diff(t))
    model = mg.Lagrangian(
        kinetic(x, y, u, v) - y, [x, y, u, v], drivers=drivers, contacts=[contact]
    )
    assert mg.build(model).simulate(0.31)["x_dot"][-1] == approx(0.5)


@both
@pytest.mark.parametrize("start", [3.1, 4, 6])
def test_a_guess_is_of_the_place_where_the_drivers_start(backend, start):
    loop = sp.exp(sp.I * a) + 2 * sp.exp(sp.I * x) - sp.exp(sp.I * y) - 2
    model = mg.Linkage([loop], [a, x, y], drivers={a: t}, guess={x: 0, y: step}, params={step: 1})
    run = mg.build(model, backend=backend).simulate((start, start + 0.01), params={step: start})
    assert run.y[:3, 0] == approx([start, 0, start], abs=1e-8)


@pytest.mark.parametrize(
    "motion", [sp.Heaviside(t - 1), sp.Piecewise((1, t >= 1), (0, True)), sp.Max(0, t - 1)]
)
def test_a_start_on_a_drivers_jump_takes_the_state_of_either_side(motion):
    system = mg.build(mg.Lagrangian(kinetic(x, x + y), [x, y], drivers={x: motion}))
    for state in (np.zeros(4), system.simulate(1).y[:, -1]):
        assert system.simulate((1, 2), initial=state).y[:2, -1] == approx([1, -1])


def test_a_jerk_of_a_heavy_floor_throws_a_heavy_body_off_a_light_one():
    floor = sp.Symbol("floor")
    L = kinetic(x) - 10 * x + 10**6 * (kinetic(y) - 10 * y) + floor * kinetic(a)
    model = mg.Lagrangian(
        L,
        [x, y, a],
        drivers={a: 2 * sp.Max(t - 1, 0)},
        contacts=[mg.Contact(x - a), mg.Contact(y - x - 1)],
        params={floor: 1},
        initial={y: 1},
    )
    system = mg.build(model)
    for mass in (1, 1e6, 1e9, 1e12):
        assert system.simulate(1.1, params={floor: mass}).y[3:5, -1] == approx([3, 3], abs=1e-6)
