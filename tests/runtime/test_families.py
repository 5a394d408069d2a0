"""Many like contacts: they share their kernels, sleep while far, and are solved by islands."""

import itertools
import pickle

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.derive import derive

e, mu, g = sp.symbols("e mu g")
COUNT, WIDTH = 12, 14.0


def discs(typed=False, constraints=(), **keywords):
    """Discs of diameter 1 in a square box. They start at rest, in a row above its floor."""
    world = mg.Frame("world")
    box = mg.Body(world, shape=mg.Rectangle(WIDTH, WIDTH), name="box")
    q = [mg.coordinates(f"x{i} y{i} a{i}") for i in range(COUNT)]
    frames = [world.child(f"disc{i}", x=x, y=y, angle=a) for i, (x, y, a) in enumerate(q)]
    bodies = [mg.Body(frame, mass=1, inertia=1 / 8, shape=mg.Circle(0.5)) for frame in frames]
    contacts = [c for body in bodies for c in mg.inside(body, box, restitution=e, friction=mu)]
    if typed:
        gaps = (sp.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2) - 1 for a, b in pairs(q))
        contacts += [mg.Contact(gap, restitution=e) for gap in gaps]
    else:
        contacts += mg.between(bodies, restitution=e, friction=mu)
    return mg.Lagrangian(
        mg.lagrangian_of(bodies, gravity=(0, -g)),
        [c for disc in q for c in disc],
        contacts=contacts,
        constraints=constraints,
        params={e: 1, mu: 0, g: 0},
        initial={f"x{i}": 1.1 * i - 6 for i in range(COUNT)} | {f"y{i}": -6 for i in range(COUNT)},
        **keywords,
    )


def pairs(items):
    return itertools.combinations(items, 2)


def distances(y):
    centres = y[: 3 * COUNT].reshape(COUNT, 3, -1)[:, :2]
    return np.array([np.hypot(*(a - b)) for a, b in pairs(centres)])


def stirred(seed):
    speeds = np.random.default_rng(seed).normal(size=(COUNT, 2))
    return {f"{axis}{i}_dot": speeds[i, j] for i in range(COUNT) for j, axis in enumerate("xy")}


@pytest.fixture(scope="module")
def system():
    x0 = mg.coordinates("x0")
    events = [mg.Event(x0 - 3, reset={x0: -3}, name="wrap", when=g < -1)]
    return mg.build(discs(events=events))


@pytest.fixture(scope="module")
def typed():
    return mg.build(discs(typed=True))


def test_walls_that_face_six_ways_make_one_family():
    world, cube = mg.Frame(), mg.Box(1, 1, 1)
    cubes = [mg.Body(world.free(name), 1, "uniform", shape=cube) for name in "ab"]
    contacts = mg.inside(cubes, mg.Body(world, shape=mg.Box(9, 9, 9)), friction=0.5)
    model = mg.Lagrangian(mg.lagrangian_of(cubes), [x.frame.q for x in cubes], contacts=contacts)
    assert [len(family.contacts) for family in derive(model).families] == [2 * 8 * 6]


def test_typed_gaps_are_sorted_into_families():
    equations = derive(discs(typed=True))
    assert not equations.contacts
    assert sorted(len(family.contacts) for family in equations.families)[-1] == 66


@pytest.mark.sanitize
@pytest.mark.parametrize("method", [None, "implicit", "DOP853"])
def test_gas_keeps_its_energy_and_never_overlaps(system, method):
    run = system.simulate(5 if method else 100, initial=stirred(0), dt=0.01, method=method)
    assert len(run.events) > 10
    assert run["energy"] == approx(run["energy"][0], rel=1e-8)
    assert distances(run.y).min() > 1 - 1e-8 and np.abs(run.y[: 3 * COUNT]).max() < 6.5 + 1e-8


def test_typed_gaps_give_the_same_impacts_and_keep_their_values(system, typed):
    runs = [each.simulate(2, initial=stirred(1)) for each in (system, typed)]
    assert runs[1].events.t == approx(runs[0].events.t, abs=1e-7)
    assert runs[1].events.source.tolist() == runs[0].events.source.tolist()
    end = runs[1].y[:, -1]
    assert typed.gaps(0, end)[4 * COUNT :] == approx(distances(end)[:, 0] - 1)


@pytest.mark.parametrize("speed", [1e-6, 1, 1e6])
def test_a_distant_pair_wakes_in_time(system, speed):
    """The first disc, raised, runs 11.1 to touch the last one, which takes its speed."""
    run = system.simulate(11.3 / speed, initial={"y0": 0, "y11": 0, "x0_dot": speed}, atol=1e-14)
    assert run.events.name.tolist() == ["disc0:disc11"]
    assert run.events.t * speed == approx([11.1])
    assert run["x11_dot"][-1] == approx(speed)


@pytest.mark.sanitize
def test_stacks_rest_on_the_floor_with_their_weight(system):
    """Four columns of three discs fall a little, and each is an island of its own."""
    start = {f"x{i}": 2 * (i // 3) for i in range(COUNT)}
    start |= {f"y{i}": 1.01 * (i % 3) - 6.4 for i in range(COUNT)}
    run = system.simulate(1, initial=start, params={e: 0.3, mu: 0.4, g: 10})
    forces = dict(zip(run.contacts, run.contact_forces[:, -1], strict=True))
    assert forces["disc3:disc4"] == approx(20) and forces["disc10:disc11"] == approx(10)
    assert sorted(forces.values())[-12:] == approx([10] * 4 + [20] * 4 + [30] * 4)
    assert sum(forces.values()) == approx(240)


def test_a_member_slides_and_then_rolls(system):
    """A disc put down at speed 3 rolls at 2 from t = 1 / (mu g), under a friction of mu g."""
    start = {"y11": -6.5, "x11": -4, "x11_dot": 3} | {f"y{i}": 6 for i in range(COUNT - 1)}
    run = system.simulate(1, initial=start, params={e: 0, mu: 0.2, g: 10}, t_eval=[0.25, 1])
    assert run.events.t[run.events.kind == "stick"] == approx([0.5])
    assert run["x11_dot"] == approx([2.5, 2])
    assert np.abs(run.friction_forces).sum(axis=0) == approx([2, 0], abs=1e-8)


def test_a_jump_wakes_its_new_neighbours(system):
    start = {"x0": 2.5, "y0": 0, "x0_dot": 1, "x1": -1.5, "y1": 0}
    run = system.simulate(1.5, initial=start, params={g: -1.001})
    assert run.events.name.tolist() == ["wrap", "disc0:disc1"]
    assert run.events.t == approx([0.5, 1])
    simulation = system.start()
    simulation.advance(1)
    with pytest.raises(mg.SimulationError, match="disc0:disc7"):
        simulation.set(x0=1.7, y0=-5.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"initial": {"x9": -2.5, "y9": -5.5}}, "disc[34]:disc9"),
        ({"params": {e: 1.5}}, "restitution"),
        ({"params": {mu: -1}}, "friction"),
        ({"params": {e: 0.5}, "t_span": -1}, "backwards"),
    ],
)
def test_faults_are_found_and_named_though_the_contacts_are_far(system, arguments, message):
    with pytest.raises(mg.ModelError, match=message):
        system.simulate(**({"t_span": 1} | arguments))


def test_impact_and_derivative_at_a_member(system):
    """Equal discs swap speeds, so the struck one ends at 1.1 - 6 + v (1 - 0.1 / v)."""
    before = system.simulate(0, initial={"x0_dot": 0.15}).y[:, 0]
    before[0] += 0.1
    after = dict(zip(system.states, system.impact(0, before, "disc0:disc1"), strict=True))
    assert (after["x0_dot"], after["x1_dot"]) == approx((0, 0.15))
    run = system.simulate(1, initial={"x0_dot": 0.15}, sensitivities=["x0_dot"])
    assert run["x1"][-1] == approx(-4.85) and run.sensitivity("x1", "x0_dot")[-1] == approx(1)


def test_runs_repeat_to_the_bit_in_ensembles_and_pickles(system):
    speeds = [1.0, 2.0, 3.0]
    runs = system.ensemble(9, initial=stirred(2) | {"x0_dot": speeds}, workers=1)
    copy = pickle.loads(pickle.dumps(system))
    assert (copy.simulate(9, initial=stirred(2) | {"x0_dot": 3}).y[:, -1] == runs.y_final[2]).all()


def test_members_meet_bodies_that_are_constrained():
    """Two discs on a rod share the momentum of a third, which strikes plastically along it."""
    x1, x2 = mg.coordinates("x1 x2")
    system = mg.build(discs(constraints=[x2 - x1 - 1.1]))
    run = system.simulate(0.15, initial={"x0_dot": 1}, params={e: 0})
    assert [run[f"x{i}_dot"][-1] for i in range(4)] == approx([1 / 3] * 3 + [0], abs=1e-9)
