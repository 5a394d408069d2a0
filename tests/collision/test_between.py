"""Bodies that meet from outside. Masses are 1 and g is 10 unless a test says otherwise."""

import dataclasses
import pickle
from functools import cache, partial

import numpy as np
import pytest
import sympy as sp

import modelgen as mg
from modelgen.derive import derive

pytestmark = pytest.mark.slow

e, mu, g, width, height = sp.symbols("e mu g width height")
HALF = sp.S.Half
SQUARE = mg.Rectangle(1, 1)
BOTH = pytest.mark.parametrize("backend", ["c", "python"])


def free_body(world, name, shape, inertia=1 / 6):
    x, y, a = q = mg.coordinates(f"{name}_x {name}_y {name}_a")
    return mg.Body(world.child(name, x=x, y=y, angle=a), 1, inertia, shape=shape), q


def model_of(world, shapes, more=lambda bodies: [], obstacles=(), inertia=1 / 6, initial=None):
    bodies, q = zip(
        *[free_body(world, name, shape, inertia) for name, shape in shapes.items()], strict=True
    )
    return mg.Lagrangian(
        mg.lagrangian_of(bodies, gravity=(0, -g)),
        q,
        contacts=[mg.between([*bodies, *obstacles], restitution=e, friction=mu), more(bodies)],
        params={e: 1, mu: 0, g: 0, width: 1, height: 1},
        initial=initial,
    )


def grounded(bodies, height=0):
    return [mg.on_ground(body, height=height, restitution=e, friction=mu) for body in bodies]


def blocks(world):
    """Fixed, with their tops at y = 0. They meet at x = 0, and end at x = -8 and 8."""
    shape = mg.Rectangle(8, 1)
    return [mg.Body(world.child("block", x=x, y=-HALF), shape=shape) for x in (-4, 4)]


@cache
def squares(backend="c"):
    """Unit squares a and b. When compiled there is a third, and the ground, far below."""
    shapes = dict.fromkeys("abc" if backend == "c" else "ab", SQUARE)
    more = partial(grounded, height=-10) if backend == "c" else lambda bodies: []
    start = {"c_y": -9.5} if backend == "c" else None
    return mg.build(model_of(mg.Frame(), shapes, more, initial=start), backend=backend)


@cache
def on_blocks(kind):
    world = mg.Frame()
    shape = {"box": mg.Rectangle(width, height), "disc": mg.Circle(HALF)}[kind]
    return mg.build(model_of(world, {"a": shape}, obstacles=blocks(world)))


def final_speeds(run):
    return [run[f"{body}_{part}_dot"][-1] for body in "ab" for part in "xya"]


def corners(run, name, shape):
    """[time, corner, xy]"""
    local = np.array(shape.vertices, dtype=float) @ [1, 1j]
    z = (run[f"{name}_x"] + 1j * run[f"{name}_y"])[:, None]
    return z + np.exp(1j * run[f"{name}_a"])[:, None] * local


def separation(a, b):
    """Of two convex outlines, by the separating axis theorem. Negative where they overlap."""

    def beyond(own, other):
        sides = np.roll(own, -1, axis=1) - own
        heights = (other[:, None] - own[:, :, None]) * (1j * abs(sides) / sides)[:, :, None]
        return heights.real.min(axis=2).max(axis=1)

    return np.maximum(beyond(a, b), beyond(b, a))


@BOTH
def test_discs_meet_off_centre(backend):
    disc = mg.Circle(HALF)
    system = mg.build(model_of(mg.Frame(), {"a": disc, "b": disc}), backend=backend)
    run = system.simulate(3, initial={"a_x_dot": 1, "b_x": 2, "b_y": 0.5})
    assert list(run.events.name) == ["a:b"]
    assert run.events.t[0] == pytest.approx(2 - np.sqrt(0.75), abs=1e-9)
    assert [run["b_x_dot"][-1], run["b_y_dot"][-1]] == pytest.approx([0.75, np.sqrt(3) / 4])


@BOTH
@pytest.mark.parametrize("is_particle", [False, True])
def test_a_small_disc_or_a_particle_strikes_a_plank(backend, is_particle):
    world, (x, y) = mg.Frame(), mg.coordinates("x y")
    plank, q = free_body(world, "plank", mg.Rectangle(2, 0.1), inertia=1 / 3)
    ball = mg.Body(world.child("ball", x=x, y=y), 1, shape=mg.Circle(0.05))
    ball = mg.Particle((x, y), 1) if is_particle else ball
    model = mg.Lagrangian(
        mg.lagrangian_of([plank, ball]), [x, y, *q], contacts=mg.between(plank, ball)
    )
    run = mg.build(model, backend=backend).simulate(1, initial={x: 0.5, y: -1, "y_dot": 1})
    after = [run[name][-1] for name in ("y_dot", "plank_y_dot", "plank_a_dot")]
    assert after == pytest.approx([3 / 11, 8 / 11, 12 / 11])


@BOTH
def test_flush_squares_swap_velocities(backend):
    run = squares(backend).simulate(2, initial={"a_x_dot": 1, "b_x": 2})
    assert final_speeds(run) == pytest.approx([0, 0, 0, 1, 0, 0], abs=1e-9)


@BOTH
@pytest.mark.parametrize("turns", [(1, 1), (1, 0), (3, -1), (0.6, 1)])
def test_squares_tip_on_tip_never_overlap(backend, turns):
    a, b = np.pi / 4 * np.array(turns)
    start = {"a_x_dot": 1, "b_x": 2, "a_a": a, "b_a": b}
    start["a_y"] = -np.sqrt(0.5) * np.sin(a - np.pi / 4) if turns[0] == 0.6 else 0
    run = squares(backend).simulate(2, initial=start)
    assert len(run.events.t) and run["energy"] == pytest.approx(0.5, abs=1e-9)
    assert separation(corners(run, "a", SQUARE), corners(run, "b", SQUARE)).min() > -1e-9


def test_squares_that_only_graze_pass_each_other():
    run = squares().simulate(4, initial={"a_x_dot": 1, "b_x": 2, "b_y": 1})
    assert final_speeds(run) == pytest.approx([1, 0, 0, 0, 0, 0], abs=1e-12)


def test_a_flush_stack_stands():
    system, start = squares(), {"a_y": -7.5, "b_y": -8.5}
    run = system.simulate(2, initial=start, params={g: 10, mu: 0.5})
    assert np.ptp(run.y, axis=1).max() < 1e-9
    on_ground = ["ground" in name for name in system.contacts]
    assert run.contact_forces[on_ground, -1].sum() == pytest.approx(30)


@pytest.mark.parametrize(("overhang", "falls"), [(-0.01, False), (0.01, True)])
def test_a_plank_on_the_edge_of_a_block(overhang, falls):
    start = {"a_x": 8 + overhang, "a_y": 0.1}
    run = on_blocks("box").simulate(
        4, initial=start, params={width: 3, height: 0.2, g: 10, e: 0, mu: 0.2}
    )
    assert run["a_y"][-1] < -2 if falls else np.ptp(run.y, axis=1).max() < 1e-9


@pytest.mark.parametrize("atol", [1e-6, 1e-10, 1e-13])
@pytest.mark.parametrize("way", [1, -1])
def test_a_block_slides_over_a_seam(way, atol):
    start = {"a_x": -2 * way, "a_y": 0.5, "a_x_dot": 3 * way}
    run = on_blocks("box").simulate(4, initial=start, params={g: 10, mu: 0.1}, atol=atol)
    assert run["a_x"][-1] == pytest.approx(2.5 * way, abs=1e-8)
    assert "impact" not in run.events.kind and np.ptp(run["a_y"]) < 1e-9


@pytest.mark.parametrize("tilt", [0.3, -0.3, 0.7, -0.7])
def test_a_tilted_block_crosses_a_seam_on_its_corner(tilt):
    """As if there were no seam: without friction nothing changes its speed along the floor."""
    lift = (np.cos(tilt) + abs(np.sin(tilt))) / 2
    start = {"a_x": -1, "a_y": lift, "a_a": tilt, "a_x_dot": 20}
    run = on_blocks("box").simulate(0.1, initial=start, params={g: 10})
    assert run["a_x_dot"] == pytest.approx(20, abs=1e-9) and "impact" not in run.events.kind


def test_a_particle_slides_over_a_seam():
    q = mg.coordinates("x y")
    point = mg.Particle(q, 1)
    model = mg.Lagrangian(
        mg.lagrangian_of(point, gravity=(0, -10)),
        q,
        contacts=mg.between(point, blocks(mg.Frame()), friction=0.1),
        initial={"x": -2, "x_dot": 3},
    )
    assert mg.build(model).simulate(4).y[:, -1] == pytest.approx([2.5, 0, 0, 0], abs=1e-8)


def test_a_square_tips_about_a_shared_corner_and_rocks_back_flush():
    start = {"a_x": 5, "a_y": -9.5, "b_y": -8.5, "b_a_dot": -1, "b_x_dot": 0.5, "b_y_dot": 0.5}
    run = squares().simulate(3, initial=start, params={g: 10, e: 0, mu: 1})
    # Its energy of ⅓ lifts its centre by 1/30.
    assert run["b_y"].max() == pytest.approx(-8.5 + 1 / 30, abs=1e-5)
    assert [run[f"b_{x}"][-1] for x in "xya"] == pytest.approx([0, -8.5, 0], abs=1e-4)


@pytest.mark.parametrize("v", [0.5, 2])
def test_a_disc_slides_over_a_seam_and_off_a_corner(v):
    start = {"a_x": -1, "a_y": 0.5, "a_x_dot": v}
    run = on_blocks("disc").simulate(9 / v + 1, initial=start, params={g: 10})
    last = run.events.after[:, np.flatnonzero(np.array(run.events.kind) == "liftoff")[-1]]
    assert last[1] / 0.5 == pytest.approx(2 / 3 + v**2 / (3 * 10 * 0.5), abs=1e-7)


def test_a_pyramid_of_discs_stands_only_with_enough_friction():
    discs = dict.fromkeys("abc", mg.Circle(HALF))
    system = mg.build(model_of(mg.Frame(), discs, grounded, inertia=1 / 8))
    start = {"a_y": 0.5, "b_x": 1, "b_y": 0.5, "c_x": 0.5, "c_y": 0.5 + np.sqrt(0.75)}
    least = 2 - np.sqrt(3)
    heights = [
        system.simulate(3, initial=start, params={g: 10, e: 0, mu: friction})["c_y"][-1]
        for friction in (least + 1e-3, least - 1e-2)
    ]
    assert heights == pytest.approx([start["c_y"], 0.5], abs=1e-8)


def test_a_ball_never_passes_through_a_thin_paddle():
    world, (x, y) = mg.Frame(), mg.coordinates("x y")
    ball = mg.Body(world.child("ball", x=x, y=y), 1, shape=mg.Circle(0.1))
    paddle = mg.Body(world.child("paddle", angle=mg.t / 2), shape=mg.Rectangle(2, 0.01))
    box = mg.Body(world, shape=mg.Rectangle(3, 3))
    contacts = mg.between(ball, paddle) + mg.inside(ball, box)
    model = mg.Lagrangian(mg.lagrangian_of(ball), [x, y], contacts=contacts)
    run = mg.build(model).simulate(150, initial={y: 1, "x_dot": 2, "y_dot": 1}, dt=0.002)

    def seen_from_paddle(t, y):
        z = (y[0] + 1j * y[1]) * np.exp(-0.5j * t)
        return z, np.hypot(np.fmax(abs(z.real) - 1, 0), np.fmax(abs(z.imag) - 0.005, 0))

    assert seen_from_paddle(run.t, run.y)[1].min() > 0.1 - 1e-9
    hit = np.array(run.events.name) == "ball:paddle"
    z, distance = seen_from_paddle(run.events.t[hit], run.events.after[:, hit])
    assert distance == pytest.approx(0.1, abs=1e-9)
    on_a_face = abs(z.real) < 1
    assert set(np.sign(z.imag[on_a_face])) == set(np.sign(z.real[~on_a_face])) == {-1, 1}


def test_tumbling_polygons_keep_apart_and_agree_with_the_reference():
    shapes = {
        "a": mg.Polygon([(-0.5, -0.3), (0, -0.3), (0.9, -0.3), (-0.2, 0.6)]),
        "b": mg.Rectangle(1.2, 0.4),
    }
    world = mg.Frame()
    room = mg.Body(world, shape=mg.Circle(1.6))
    model = model_of(world, shapes, lambda bodies: [mg.inside(body, room) for body in bodies])
    start = {"a_y": 0.5, "b_y": -0.6, "a_y_dot": -1, "b_x_dot": 0.5, "a_a_dot": 2}
    system = mg.build(model)
    run = system.simulate(100, initial=start, dt=0.005)
    assert sum(name.startswith("a:b") for name in run.events.name) > 50
    assert separation(*(corners(run, *item) for item in shapes.items())).min() > -1e-9
    assert np.ptp(run["energy"]) < 1e-7
    reference = mg.build(pickle.loads(pickle.dumps(model)), backend="python")
    ends = [each.simulate(2, initial=start).y[:, -1] for each in (system, reference)]
    assert ends[0] == pytest.approx(ends[1], abs=1e-6)


@BOTH
@pytest.mark.parametrize("start", [{"b_x": 0.9}, {}, {"b_x": 0.2, "b_a": 0.7}])
def test_a_start_with_overlap_names_both_bodies(backend, start):
    with pytest.raises(mg.ModelError, match=r"'a:b\.\d' starts"):
        squares(backend).simulate(1, initial=start)


def test_a_gap_is_ordinary_sympy():
    world = mg.Frame()
    (a, p), (b, q) = free_body(world, "a", mg.Circle(HALF)), free_body(world, "b", SQUARE)
    [contact] = mg.between([a, b], friction=0.3)
    assert isinstance(contact, mg.Contact) and "gap" not in vars(contact)
    at = dict(zip([*p, *q], [1.2, 0.1, 0, 0, 0, 0], strict=True))
    assert float(contact.gap.subs(at)) == pytest.approx(0.2)
    model = mg.Lagrangian(
        mg.lagrangian_of([a, b]),
        [p, q],
        contacts=dataclasses.replace(contact, restitution=0, name="copy"),
        outputs={"gap": contact.gap},
        initial=at | {"a_x_dot": -1},
    )
    run = mg.build(model).simulate(1)
    assert run["gap"][0] == pytest.approx(0.2) and run.events.t[0] == pytest.approx(0.2)


def test_who_meets_whom():
    world = mg.Frame()
    a, b, c = (free_body(world, name, mg.Circle(1))[0] for name in "abc")
    part = mg.Body(a.frame.child("part", x=1), shape=mg.Circle(1))
    peg = mg.Body(world.child("peg", x=5), shape=mg.Circle(1))
    arm = mg.Body(world.child("arm", angle=mg.t), shape=SQUARE)
    dot, dash = (mg.Particle(mg.coordinates(f"{n}_x {n}_y"), 1, name=n) for n in ("dot", "dash"))

    def names(*groups, **keywords):
        return " ".join(contact.name for contact in mg.between(*groups, **keywords))

    assert names([a, b, c]) == "a:b a:c b:c"
    assert names([a, b], [b, a, c]) == "a:b a:c b:c"
    assert names([peg, arm, a]) == "peg:a arm:a"
    assert names([a, part, peg]) == "a:peg part:peg"
    assert names([dot, dash, peg]) == "dot:peg dash:peg"
    assert names(a, b, name="soft") == "soft.a:b"
    assert names([a]) == names([]) == ""


def test_bad_input_is_refused():
    world = mg.Frame()
    a, _ = free_body(world, "a", SQUARE)
    tilted = mg.Body(world.child("tilted", angle=mg.t, axis="x"), shape=SQUARE)
    points = [mg.Particle(mg.coordinates(f"x{i} y{i}"), 1) for i in range(2)]
    for bodies, keywords, message in [
        ([a, world], {}, "not Frame"),
        ([a, mg.Body(world)], {}, "no shape"),
        ([a, tilted], {}, "tilt"),
        ([a, mg.Body(mg.Frame(), shape=SQUARE)], {}, "different roots"),
        ([a, mg.Body(world, shape=SQUARE, name="a")], {}, "named 'a'"),
        (points, {}, "never meet"),
        ([a], {"restitution": 2}, "0 to 1"),
    ]:
        with pytest.raises(mg.ModelError, match=message):
            mg.between(bodies, **keywords)


def test_a_gas_of_a_hundred_discs_keeps_its_energy_and_never_overlaps():
    world, draw = mg.Frame(), np.random.default_rng(0)
    box, discs, start = mg.Body(world, shape=mg.Rectangle(15, 15)), [], {}
    for n in range(100):
        x, y = mg.coordinates(f"x{n} y{n}")
        discs.append(mg.Body(world.child(f"disc{n}", x=x, y=y), 1, shape=mg.Circle(HALF)))
        start[x], start[y] = 1.5 * np.array(divmod(n, 10)) - 6.75
    contacts = [mg.between(discs), [mg.inside(disc, box) for disc in discs]]
    model = mg.Lagrangian(mg.lagrangian_of(discs), list(start), contacts=contacts, initial=start)
    system = mg.build(model)
    y = np.r_[system.y0[:200], draw.normal(size=200)]
    energy, impacts, (first, second) = system.energy(0, y), 0, np.triu_indices(100, 1)
    while impacts < 100_000:  # in pieces, to keep the log small
        run = system.simulate(50, initial=y, dt=0.5)
        y, impacts = run.y[:, -1], impacts + len(run.events)
        centres = run.y[:200:2] + 1j * run.y[1:200:2]
        assert abs(centres[first] - centres[second]).min() > 1 - 1e-8
        assert len(run.events) and run["energy"] == pytest.approx(energy, abs=1e-8)


def test_too_many_pairs_are_refused():
    world = mg.Frame()
    balls = [mg.Particle((x, 0), 1) for x in mg.coordinates("x:450")]
    pegs = [mg.Body(world.child(f"peg_{i}", x=i), shape=mg.Circle(1)) for i in range(450)]
    with pytest.raises(mg.ModelError, match="limit of 200,000"):
        mg.between(balls, pegs)


def test_deriving_builds_no_expression_for_a_pair():
    model = model_of(mg.Frame(), {f"d{i}": mg.Circle(HALF) for i in range(20)})
    derive(model)
    assert len(model.contacts) == 190
    assert not any("gap" in vars(contact) for contact in model.contacts)
