"""Events on forces: crossings, jumps, and what they reset."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import modelgen as mg
from tests.forces.machines import METHODS, G, cam, level, omega, rope, t, x, y

TAUT = 0.389211484855  # when the tension reaches 2 g, by quadrature
PERIOD = 2.367841947576237  # of a pendulum released level: 4 K(1/2) / sqrt(g)
LIFT_OFF = 0.023861215257
EVERY_METHOD = [*({"method": m} for m in METHODS), {"method": "moreau", "step": 1e-5}]


def times(run, name):
    return run.events.t[np.array(run.events.name) == name]


def tolerance(how):
    return 3 * how.get("step", 1e-8)


@cache
def swinging(backend="c"):
    T = mg.force("rope")
    events = [
        mg.Event(T - level, name="plain"),
        mg.Event(sp.sqrt((T * x) ** 2 + (T * y) ** 2) - level, direction=1, name="size"),
        mg.Event(sp.Abs(T - 1.5 * level) - level / 2, direction=-1, name="band"),
        mg.Event(x, when=T > level, name="bottom"),
        mg.Event(x, when=T < level, name="never"),
    ]
    return mg.build(rope(events=events), backend=backend)


@pytest.mark.parametrize("how", EVERY_METHOD, ids=str)
def test_a_ropes_tension_crosses_its_level(how):
    run = swinging().simulate(1.1, **how)
    assert_allclose(times(run, "plain"), [TAUT, PERIOD / 2 - TAUT], atol=tolerance(how))
    for name, when in ("size", TAUT), ("band", TAUT), ("bottom", PERIOD / 4):
        assert_allclose(times(run, name), [when], atol=tolerance(how))
    assert len(run.events) == 5


def test_the_python_backend_agrees():
    ours, theirs = (swinging(backend).simulate(2).events for backend in ("c", "python"))
    assert sorted(ours.name) == sorted(theirs.name)
    assert_allclose(ours.t, theirs.t, atol=1e-8)


@pytest.mark.parametrize("rtol", [1e-4, 1e-7, 1e-10, 1e-13])
def test_none_is_missed_or_repeated_in_a_long_run(rtol):
    for part in np.linspace(0.05, 2.9, 12):
        run = swinging().simulate(10 * PERIOD, params={level: part * G}, rtol=rtol)
        assert len(times(run, "plain")) == 40, part


def test_the_time_of_a_crossing_has_its_derivative():
    system = mg.build(rope(events=[mg.Event(mg.force("rope") - level, terminal=True)]))
    run = system.simulate(1, sensitivities=[level])
    assert run.sensitivity("y", level)[-1] == pytest.approx(-1 / (3 * G))


@pytest.mark.parametrize("how", EVERY_METHOD, ids=str)
def test_a_force_that_falls_to_zero_fires_at_lift_off(how):
    system = mg.build(cam(events=[mg.Event(mg.force("cam") - level, direction=-1, name="free")]))
    run = system.simulate(0.03, params={omega: 120}, **how)
    assert_allclose(times(run, "free"), [LIFT_OFF], atol=tolerance(how))


@cache
def hanging(backend="c"):
    """Its load steps up by a switch at t = 1, down by a reset at t = 2, and up again at t = 3."""
    extra, seen = sp.symbols("extra seen")
    T = mg.force("hook")
    model = mg.Lagrangian(
        y.diff(t) ** 2 / 2,
        [y],
        forces={y: -1 - sp.Piecewise((4, t > 1), (0, True)) - extra},
        constraints={"hook": y},
        params={extra: 0, seen: 0},
        events=[
            mg.Event(t - 2, reset={extra: -8}, name="ease"),
            mg.Event(t - 3, reset={extra: 0}, name="load"),
            mg.Event(T - 2, name="any"),
            mg.Event(T - 2, direction=-1, reset={seen: T}, name="down"),
            mg.Event(sp.Abs(T) - 4, name="size"),
            mg.Event(T - 6, name="never"),
        ],
    )
    return mg.build(model, backend=backend)


@pytest.mark.parametrize("how", [*EVERY_METHOD, {"backend": "python"}], ids=str)
def test_an_event_fires_when_its_force_jumps_past(how):
    how = dict(how) | ({"step": 1e-3} if "step" in how else {})
    run = hanging(how.pop("backend", "c")).simulate(4, **how)
    for name, when in ("any", [1, 2, 3]), ("down", [2]), ("size", [1, 2, 3]), ("never", []):
        assert_allclose(times(run, name), when, atol=tolerance(how))
    assert run["seen"][-1] == pytest.approx(-3)


def test_set_can_make_a_force_jump_past():
    F = sp.Symbol("F")
    events = [mg.Event(mg.force("hook") - 2, terminal=True, name="breaks")]
    model = mg.Lagrangian(
        y.diff(t) ** 2 / 2 - F * y, [y], constraints={"hook": y}, params={F: 1}, events=events
    )
    sim = mg.build(model).start()
    sim.advance(1)
    sim.set(F=3)
    sim.advance(2)
    assert (sim.stopped_by, sim.t) == ("breaks", 1)


def test_bounces_are_no_force_but_coming_to_rest_is():
    model = mg.Lagrangian(
        y.diff(t) ** 2 / 2 - 2 * y,
        [y],
        contacts=[mg.Contact(y, restitution=0.5, name="floor")],
        events=[mg.Event(mg.force("floor") - 1, name="carried")],
        initial={y: 1},
    )
    assert_allclose(times(mg.build(model).simulate(4), "carried"), [3], atol=1e-4)


@pytest.mark.parametrize("how", EVERY_METHOD, ids=str)
def test_a_latch_breaks_once(how):
    held = sp.Symbol("held")
    model = mg.Lagrangian(
        x.diff(t) ** 2 / 2 + t * x,
        [x],
        contacts=[mg.Contact(-x, restitution=0, when=held > 0, name="latch")],
        events=[mg.Event(mg.force("latch") - 1, reset={held: 0}, name="breaks")],
        params={held: 1},
    )
    run = mg.build(model).simulate(2, **how)
    assert_allclose(times(run, "breaks"), [1], atol=tolerance(how))
    assert run["x_dot"][-1] == pytest.approx(1.5, abs=tolerance(how))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directions", [1, 2])
def test_friction_crosses_levels_stuck_and_sliding(directions, method):
    z = mg.coordinates("z")
    drag = sp.Abs(mg.force("floor_friction"))
    slip = [x.diff(t), z.diff(t)][:directions]
    model = mg.Lagrangian(
        sum(q.diff(t) ** 2 for q in (x, y, z)) / 2 - (4 + t) * y + t * x,
        [x, y, z],
        contacts=[mg.Contact(y, restitution=0, friction=0.2, slip=slip, name="floor")],
        events=[mg.Event(drag - 0.5, name="stuck"), mg.Event(drag - 1.2, name="sliding")],
    )
    run = mg.build(model).simulate(3, method=method)
    assert_allclose([*times(run, "stuck"), *times(run, "sliding")], [0.5, 2], atol=1e-8)
