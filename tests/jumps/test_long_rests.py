"""However long things have rested, what then sets them going does the same."""

from functools import cache

import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t, wait, slope = mg.t, *sp.symbols("wait slope")
q = x, y, _, x2, y2, _ = mg.coordinates("x y a x2 y2 a2")


@cache
def blocks(cause):
    world, square = mg.Frame(), mg.Rectangle(1, 1)
    frames = [world.child(f"block{k}", x=q[k], y=q[k + 1], angle=q[k + 2]) for k in (0, 3)]
    two = [mg.Body(f, m, "uniform", shape=square) for f, m in zip(frames, (1, 1.3), strict=True)]
    wall = sp.Piecewise((-1, t < wait), (2 * (t - wait) - 1, t < wait + 1), (1, True))
    if cause == "wave":
        wall = sp.Piecewise((-1, t < wait), (-sp.cos(2 * (t - wait)), t < wait + 1), (-1, True))
    pulse = sp.Piecewise((0, t < wait), (9, t < wait + 1), (0, True))
    return mg.build(
        mg.Lagrangian(
            mg.lagrangian_of(two, gravity=(slope, -10)),
            q,
            contacts=[
                mg.between(two, restitution=0.5, friction=0.2),
                mg.on_ground(two, restitution=0, friction=0.2),
                *[mg.Contact(x - wall, restitution=0.5)] * (cause in ("wall", "wave")),
            ],
            forces={x: pulse * int(cause == "force")},
            events=[mg.Event(t - wait, reset={x.diff(t): 3})] * (cause == "kick"),
            params={wait: 1, slope: 0},
            initial={y: 0.5, x2: 1.5, y2: 0.5},
        )
    )


@pytest.mark.parametrize("tilt", [0, 0.3])
@pytest.mark.parametrize("cause", ["kick", "force", "wall", "wave"])
def test_where_two_blocks_stop_when_one_is_set_against_the_other(cause, tilt):
    def places(time):
        params = {wait: time, slope: tilt}
        run = blocks(cause).simulate(time + 16, params=params, t_eval=[time + 16])
        assert run.stats["steps"] < 100
        return run.y[:6, 0]

    for time in 1e7, 1e8, 1e9, 1e10, 1e11:
        assert places(time) == approx(places(1), abs=1e-15 * time)


def test_a_rising_push_makes_a_stack_slip_when_it_should():
    """The floor holds 15 N. The top block, of 2 kg, follows until the acceleration is 5."""
    world, law = mg.Frame(), {"restitution": 0, "friction": (0.5, 0.3)}
    low, top = (
        mg.Body(world.child(name, x=q[k], y=q[k + 1], angle=q[k + 2]), mass, "uniform", shape=shape)
        for name, k, mass, shape in (
            ("low", 0, 1, mg.Rectangle(1, 0.4)),
            ("top", 3, 2, mg.Rectangle(0.6, 0.2)),
        )
    )
    system = mg.build(
        mg.Lagrangian(
            mg.lagrangian_of([low, top], gravity=(0, -10)),
            q,
            forces={x: 20 * sp.Max(0, t - wait)},
            contacts=[mg.on_ground(low, **law), mg.between(low, top, **law)],
            params={wait: 1},
            initial={y: 0.2, y2: 0.5},
        )
    )
    for time in 1, 1e4, 1e6, 1e8:
        log = system.simulate(time + 1.4, params={wait: time}).events
        assert log.t - time == approx([0.75, 0.75, 1.2, 1.2], abs=1e-5)


@pytest.mark.parametrize("shape", ["square", "bell"])
def test_a_settled_spring_takes_the_whole_of_a_brief_pulse(shape):
    late = 1000 * (t - wait)
    pulse = {
        "square": sp.Heaviside(late + 0.5) - sp.Heaviside(late - 0.5),
        "bell": sp.exp(-(late**2)) / sp.sqrt(sp.pi),
    }[shape]
    model = mg.Lagrangian(
        (x.diff(t) ** 2 - 4.25 * x**2) / 2,
        [x],
        forces={x: 1000 * pulse - x.diff(t)},
        params={wait: 1},
        initial={x: 0.5},
    )
    for time in 1e3, 1e8, 1e9:
        run = mg.build(model).simulate(time + 1, params={wait: time}, t_eval=[time + 1])
        assert run["x"][0] == approx(float(sp.exp(-0.5) * sp.sin(2) / 2), abs=1e-4)


@pytest.mark.parametrize("method", [None, "implicit", "DOP853", "Radau", "LSODA"])
@pytest.mark.parametrize("shape", ["wave", "bell"])
def test_a_table_throws_a_resting_ball_as_well_as_the_time_is_known(shape, method):
    late = t - wait
    table = {
        "wave": sp.Piecewise(
            (0.2 * (1 - sp.cos(12 * late)), abs(12 * late - sp.pi) < sp.pi), (0, True)
        ),
        "bell": 0.3 * sp.exp(-((8 * (late - 1)) ** 2)),
    }[shape]
    contacts = [mg.Contact(x - table, restitution=0.6)]
    model = mg.Lagrangian(x.diff(t) ** 2 / 2 - 10 * x, [x], contacts=contacts, params={wait: 1})

    def heights(time):
        options = {"params": {wait: time}, "t_eval": [time + 1.25, time + 2], "method": method}
        return mg.build(model).simulate(time + 8, **options)["x"]

    for time in 1e7, 1e9, 1e11:
        assert heights(time) == approx(heights(1), abs=1e-15 * time)
