"""Impacts on the Python backend, against closed forms."""

import math

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t = mg.t
x, y, z, theta = mg.coordinates("x y z theta")
e, top, m, g, mu = sp.symbols("e top m g mu")


def python(model):
    return mg.build(model, backend="python")


def kinetic(*q):
    return sum(each.diff(t) ** 2 for each in q) / 2


@pytest.fixture(scope="module")
def ball():
    floor = mg.Contact(y, restitution=e, friction=mu, slip=x.diff(t), name="floor")
    return python(
        mg.Lagrangian(
            kinetic(y, x) - g * y,
            [y, x],
            contacts=[floor, mg.Contact(top - y, name="ceiling")],
            params={e: 1, top: 10, g: 2, mu: 0},
            initial={y: 1},
        )
    )


@pytest.mark.parametrize("method", ["DOP853", "RK45", "Radau", "BDF", "LSODA"])
def test_ball_hits_a_ceiling_that_one_step_would_jump(ball, method):
    run = ball.simulate(1.1, initial={y: 0, "y_dot": 2}, params={top: 0.99}, method=method)
    assert run.events.t == approx([0.9], abs=1e-7)
    assert run["y"][-1] == approx(0.91, abs=1e-7)


@pytest.mark.parametrize(("ceiling", "hits"), [(1 - 1e-8, [0.9999]), (1 + 1e-8, [])])
def test_a_graze_is_told_from_a_near_miss(ball, ceiling, hits):
    run = ball.simulate(1.7, initial={y: 0, "y_dot": 2}, params={top: ceiling})
    assert run.events.t == approx(hits, abs=1e-9)


@pytest.mark.parametrize(("speed", "hits"), [(-1, [0, 1]), (1, [1])])
def test_a_start_on_the_floor_bounces_only_if_approaching(ball, speed, hits):
    run = ball.simulate(1.5, initial={y: 0, "y_dot": speed})
    assert run.events.t == approx(hits, abs=1e-12)
    assert run["y_dot"][0] == approx(1)


def test_fifty_bounces_keep_time(ball):
    run = ball.simulate(100.5)
    assert run.events.t == approx(np.arange(1, 100, 2), abs=1e-9)
    assert (run["y"][-1], run["y_dot"][-1]) == approx((0.75, -1), abs=1e-9)
    assert run.events.impulse == approx(np.full(50, 4))
    assert set(run.events.name) == {"floor"} and set(run.events.kind) == {"impact"}


def test_an_elastic_ball_runs_backwards_and_a_lossy_one_does_not(ball):
    run = ball.simulate(-4)
    assert run.events.t == approx([-1, -3], abs=1e-12)
    assert run["y"][-1] == approx(1)
    with pytest.raises(mg.ModelError, match="floor.*backwards"):
        ball.simulate(-4, params={e: 0.5})


def test_a_sample_at_an_impact_shows_the_state_after(ball):
    run = ball.simulate(2, dt=0.5, dense_output=True)
    assert run["y_dot"] == approx([0, -1, 2, 1, 0], abs=1e-12)
    assert run.sol(run.events.t[0])[2] == approx(2)
    assert run.sol([0.25, 1.75])[0] == approx([1 - 0.25**2] * 2)


def test_scale_and_start_time_do_not_matter(ball):
    assert ball.simulate(1.5e-16, params={g: 2e32}).events.t == approx([1e-16], rel=1e-12, abs=0)
    late = ball.simulate((1.7e9, 1.7e9 + 10.5))
    assert (late["y"][-1], late["y_dot"][-1]) == approx((0.75, -1), abs=1e-11)


@pytest.mark.parametrize(("restitution", "rest"), [(0.5, 3), (0, 1), (0.9, 19)])
@pytest.mark.slow
def test_a_zeno_sequence_ends_in_an_error_that_holds_the_run(ball, restitution, rest):
    with pytest.raises(mg.SimulationError, match='floor.*backend="c"') as caught:
        ball.simulate(30, params={e: restitution})
    run = caught.value.result
    assert not run.success
    assert run.t[-1] == approx(rest, abs=1e-4)
    assert run["y"].min() > -1e-12


def test_max_events_ends_the_run_with_what_it_has(ball):
    with pytest.raises(mg.SimulationError, match="max_events") as caught:
        ball.simulate(100, max_events=3)
    assert caught.value.result.events.t == approx([1, 3, 5])
    assert len(ball.simulate(6, max_events=3).events) == 3


@pytest.mark.parametrize(
    "asked", [{"params": {mu: 0.3}}, {"method": "taylor"}, {"until": "rest"}], ids=str
)
def test_what_is_not_covered_names_the_compiled_backend(ball, asked):
    with pytest.raises(mg.ModelError, match='backend="c"'):
        ball.simulate(2, **asked)


def test_a_start_inside_a_wall_is_an_error_unless_it_is_rounding(ball):
    with pytest.raises(mg.ModelError, match="'floor' starts 0.25 inside"):
        ball.simulate(1, initial={y: -0.25})
    closed = python(mg.Lagrangian(kinetic(y), [y], contacts=[mg.Contact(0.3 - 0.1 - 0.2 + y)]))
    assert closed.simulate(1, initial={"y_dot": -1}).events.t == approx([0])


def test_a_bar_landing_flat_leaves_without_spin():
    ends = [mg.Contact(y + side * sp.sin(theta)) for side in (1, -1)]
    bar = python(mg.Lagrangian(kinetic(y) + kinetic(theta) / 3, [y, theta], contacts=ends))
    run = bar.simulate(2, initial={y: 1, "y_dot": -1})
    assert run.y[:, -1] == approx([1, 0, 1, 0], abs=1e-12)
    assert run.events.impulse == approx([1, 1])


def test_three_touching_balls_are_solved_together():
    gaps = [mg.Contact(y - x - 1), mg.Contact(z - y - 1)]
    balls = python(mg.Lagrangian(kinetic(x, y, z), [x, y, z], contacts=gaps))
    run = balls.simulate(2, initial=[-1, 1, 2, 1, 0, 0])
    assert run.y[3:, -1] == approx([-1 / 3, 2 / 3, 2 / 3])
    assert balls.impact(0, [0, 1, 2, 1, 0, 0], [0, 1])[3:] == approx([-1 / 3, 2 / 3, 2 / 3])
    assert balls.impact(0, [0, 1, 2, 1, 0, 0], 0)[3:] == approx([0, 1, 0])


def test_no_impact_in_a_wedge_adds_energy_or_leaves_an_approach():
    slope, other = sp.symbols("slope other")
    walls = [mg.Contact(y - slope * x, restitution=e), mg.Contact(y + x, restitution=other)]
    params = {slope: 1, e: 1, other: 1}
    wedge = python(mg.Lagrangian(kinetic(x, y), [x, y], contacts=walls, params=params))
    random = np.random.default_rng(1)
    for _ in range(200):
        p, v = random.uniform([-0.9, 0, 0], [8, 1, 1]), random.normal(size=2)
        after = wedge.impact(0, [0, 0, *v], [0, 1], p)[2:]
        assert after @ after <= v @ v + 1e-12
        assert min(after[1] - p[0] * after[0], after[1] + after[0]) > -1e-12


def test_a_moving_wall_throws_a_particle_at_twice_its_speed():
    system = python(mg.Lagrangian(kinetic(x), [x], contacts=[mg.Contact(x - t)], initial={x: 1}))
    run = system.simulate(2)
    assert run.events.t == approx([1], abs=1e-12)
    assert run["x_dot"][-1] == approx(2)


@pytest.mark.parametrize(("power", "count"), [(0, 3), (1, 31), (2, 314)])
@pytest.mark.slow
def test_galperins_blocks_count_the_digits_of_pi(power, count):
    gaps = [mg.Contact(x), mg.Contact(y - x)]
    blocks = python(mg.Lagrangian(kinetic(x) + 100**power * kinetic(y), [x, y], contacts=gaps))
    assert len(blocks.simulate(1000, initial=[1, 2, 0, -1], dt=1000).events) == count


def test_a_gap_that_turns_faster_than_the_state_is_not_stepped_over():
    spinning = mg.Contact(y - sp.sin(theta))
    system = python(mg.Lagrangian(kinetic(y, theta), [y, theta], contacts=[spinning]))
    run = system.simulate(1000, initial=[2, 0, -0.01, 50], dt=1000)
    assert 100 < run.events.t[0] < 100 + 2 * math.pi / 50


def test_a_gap_with_corners_is_followed():
    box = mg.Contact(1 - sp.Max(sp.Abs(x), sp.Abs(y)))
    run = python(mg.Lagrangian(kinetic(x, y), [x, y], contacts=[box])).simulate(
        3.5, initial=[0, 0, 1, 0.5]
    )
    assert run.events.t == approx([1, 2, 3])
    assert run.y[:2, -1] == approx([-0.5, 0.25])


def test_bare_gaps_take_their_side_from_the_start():
    def model(start):
        gaps = sp.Matrix([x - 1, x + 1])
        return mg.Lagrangian(kinetic(x), [x], contacts=gaps, initial={x: start, "x_dot": 1})

    system = python(model(0))
    assert system.gaps(0, [0.5, 0]) == approx([0.5, 1.5])
    assert system.simulate(4).events.t == approx([1, 3])
    with pytest.raises(mg.ModelError, match="contact_0"):
        python(model(1))


def test_a_ball_falls_past_the_end_of_a_shelf():
    shelf = mg.Contact(y, when=x < 2)
    system = python(mg.Lagrangian(kinetic(x, y) - 2 * y, [x, y], contacts=[shelf]))
    run = system.simulate(4, initial=[0, 1, 1, 0])
    assert run.events.t == approx([1])
    assert run["y"][-1] == approx(-3)
    assert len(system.simulate(1, initial=[3, -1, 0, 5]).events) == 0
