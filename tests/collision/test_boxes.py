"""A box against a box or a particle."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.spatial.transform import Rotation

import modelgen as mg
from benchmarks.families import FAMILIES
from benchmarks.families.boxes import separation
from benchmarks.soak import soak_family

pytestmark = pytest.mark.slow

g, e, mu, width, load = sp.symbols("g e mu width load")
G, CUBE = 9.81, mg.Box(1, 1, 1)
MOREAU = {"method": "moreau", "step": 1e-3}
METHODS = pytest.mark.parametrize("options", [{}, MOREAU], ids=["default", "moreau"])
LAW = {"restitution": e, "friction": mu}


def model_of(bodies, contacts, params=(), **keywords):
    L, q = mg.lagrangian_of(bodies, (0, 0, -g)), [body.frame.q for body in bodies]
    params = {g: G, e: 0, mu: 0.5, **dict(params)}
    return mg.Lagrangian(L, q, contacts=contacts, params=params, **keywords)


@cache
def cubes():
    """Five, which stand apart until they are placed."""
    world = mg.Frame()
    bodies = [
        mg.Body(world.free(name), load if name == "c" else 1, "uniform", shape=CUBE)
        for name in "abcde"
    ]
    start = {
        f"{x}_{axis}": v for k, x in enumerate("abcde") for axis, v in (("y", 9 * k), ("z", 0.5))
    }
    contacts = [mg.between(bodies, **LAW), mg.on_ground(bodies, **LAW)]
    return mg.build(model_of(bodies, contacts, {load: 1}, initial=start))


@cache
def on_tiles():
    world = mg.Frame()
    cube = mg.Body(world.free("a"), 1, "uniform", shape=CUBE)
    tile = mg.Box(width, 4, 1)
    tiles = [mg.Body(world.child("tile", x=x * width / 2, z=-0.5), shape=tile) for x in (-1, 1)]
    contacts = mg.between(cube, tiles, **LAW)
    return mg.build(model_of([cube], contacts, {width: 8}, initial={"a_z": 0.5}))


def placed(name, x=0, y=0, z=0.5, turn=(0, 0, 0), **speeds):
    attitude = Rotation.from_rotvec(turn, degrees=True).as_quat()
    values = dict(zip(["x", "y", "z", "qx", "qy", "qz", "qw"], [x, y, z, *attitude], strict=True))
    return {f"{name}_{key}": value for key, value in (values | speeds).items()}


def total(run, part):
    return sum(
        x[-1] for name, x in zip(run.contacts, run.contact_forces, strict=True) if part in name
    )


@METHODS
def test_a_turned_cube_rests_on_edges_alone(options):
    run = cubes().simulate(1, initial=placed("b", z=1.51, turn=(0, 0, 45)), **options)
    assert run["b_z"][-1] == approx(1.5, abs=1e-7)
    assert [run[f"a:b.{k}"][-1] for k in range(8)] == approx(
        [G / 8] * 8, abs=1e-5 if not options else G
    )
    assert total(run, "a:b") == approx(G, rel=1e-5)


@METHODS
@pytest.mark.parametrize("offset", [0, 0.1])
def test_a_stack_stands(offset, options):
    start = {
        k: v for i, x in enumerate("abcde") for k, v in placed(x, offset * i, z=i + 0.5).items()
    }
    run = cubes().simulate(3, initial=start, **options)
    assert np.ptp(run.y, axis=1) == approx(0, abs=1e-7)
    assert total(run, "ground") == approx(5 * G, rel=1e-5)


@METHODS
@pytest.mark.parametrize("mass, friction", [(1e2, 0), (1e3, 0.5), (1e6, 0.5)])
def test_a_heavy_cube_dropped_on_a_stack_stops_dead(mass, friction, options):
    start = placed("a") | placed("b", z=1.5) | placed("c", 0.2, 0.2 / 3, z=3.3)
    run = cubes().simulate(0.6, params={load: mass, mu: friction}, initial=start, **options)
    ends = [run[name][-1] for name in ("a_z", "b_z", "c_z", "c_x", "c_wy")]
    assert ends == approx([0.5, 1.5, 2.5, 0.2, 0], abs=1e-6)


@pytest.mark.parametrize("method", [None, "implicit", "DOP853", "moreau"])
@pytest.mark.parametrize(
    "turns", [[(0, 0, 0)] * 2, [(0, 45, 0), (0, 0, 45)]], ids=["faces", "edges"]
)
def test_elastic_cubes_swap_velocities_with_no_spin(turns, method):
    start = placed("a", 0, 0, 5, turns[0], x_dot=2) | placed("b", 2, 0, 5, turns[1], x_dot=-1)
    options = MOREAU if method == "moreau" else {"method": method}
    run = cubes().simulate(1, initial=start, params={g: 0, e: 1}, **options)
    assert [run["a_x_dot"][-1], run["b_x_dot"][-1]] == approx([-1, 2], abs=1e-7)
    assert [run[f"{x}_w{axis}"][-1] for x in "ab" for axis in "xyz"] == approx([0] * 6, abs=1e-7)


def test_a_pair_that_is_about_to_meet_does_not_restart_scipys_steps_for_ever():
    start = placed("a", 0, 0, 5, x_dot=1) | placed("b", 2, 0, 5)
    run = cubes().simulate(2, initial=start, params={g: 0, e: 1}, method="LSODA")
    assert run["b_x_dot"][-1] == approx(1) and run.stats["steps"] < 500


@METHODS
@pytest.mark.parametrize("yaw", [0, 30, 45])
@pytest.mark.parametrize("speed", [0.5, 4])
def test_a_cube_slides_over_a_seam(speed, yaw, options):
    reach = (np.cos(np.radians(yaw)) + np.sin(np.radians(yaw))) / 2
    way = speed**2 / (2 * 0.5 * G)
    start = placed("a", -reach - way / 4, turn=(0, 0, yaw), x_dot=speed)
    run = on_tiles().simulate(1, initial=start, **options)
    assert run["a_x"][-1] - start["a_x"] == approx(way, abs=3e-3 if options else 1e-6)
    assert run["a_z"] == approx(0.5, abs=1e-6)


def dropped_on_a_corner(turn, x):
    """From 0.3 above the tiles, with its lowest corner over `x`. Also gives that corner's arm."""
    arms = Rotation.from_rotvec(turn, degrees=True).apply(np.array([*np.ndindex(2, 2, 2)]) - 0.5)
    arm = arms[arms[:, 2].argmin()]
    return placed("a", x - arm[0], z=0.3 - arm[2], turn=turn), arm


@METHODS
@pytest.mark.parametrize("x", [-1e-4, 0, 1e-3])
def test_a_smooth_seam_gives_an_edge_no_sideways_push(x, options):
    start, _ = dropped_on_a_corner((0, 40, 0), x)
    run = on_tiles().simulate(0.3, initial=start, params={mu: 0}, **options)
    assert run["a_x_dot"] == approx(0, abs=1e-6) and run["a_z_dot"][-1] > -0.2


@pytest.mark.timeout(60)
@pytest.mark.parametrize("x", [1e-7, 2])
def test_a_corner_that_sticks_in_its_first_impact_has_no_slip(x):
    """The angular momentum about the corner is kept."""
    start, arm = dropped_on_a_corner((35.26, 45, 0), x)
    after = on_tiles().simulate(0.3, initial=start).events.after
    inertia = (1 / 6 + arm @ arm) * np.eye(3) - np.outer(arm, arm)
    spin = np.linalg.solve(inertia, np.cross(-arm, [0, 0, -np.sqrt(2 * G * 0.3)]))
    assert after[7:10, 0] == approx(np.cross(spin, -arm))


@pytest.mark.parametrize("size", [1e3, 1e5])
def test_a_cube_leaves_a_seam_between_wide_tiles(size):
    run = on_tiles().simulate(1, params={width: size, mu: 0}, initial=placed("a", -0.5, x_dot=3))
    assert [run[name][-1] for name in ("a_x", "a_z", "a_x_dot")] == approx([2.5, 0.5, 3])


def test_a_cube_tips_over_an_edge_once_its_centre_is_past():
    """It pivots, with the inertia 1/6 + r², until friction lets go."""
    run = on_tiles().simulate(0.1, initial=placed("a", 8.1), params={mu: 5})
    angle, arm = 2 * np.arcsin(run["a_qy"][-1]), np.hypot(0.1, 0.5)
    fallen = 0.5 - arm * np.cos(np.arctan2(0.1, 0.5) + angle)
    assert angle > 0.01 and run["a_z"][-1] == approx(0.5 - fallen, abs=1e-7)
    assert (1 / 6 + arm**2) * run["a_wy"][-1] ** 2 / 2 == approx(G * fallen, rel=1e-5)


def test_the_gaps_close_just_where_the_boxes_touch():
    random, system = np.random.default_rng(0), cubes()
    for _ in range(200):
        turns, way = Rotation.random(2, random), random.normal(size=3)
        boxes = [[np.zeros((1, 3)), turn.as_matrix()[None], np.full(3, 0.5)] for turn in turns]
        near, far = 0, 2 / np.linalg.norm(way)
        for _ in range(50):
            boxes[1][0] = way[None] * (near + far) / 2
            near, far = (
                ((near + far) / 2, far) if separation(*boxes) < 0 else (near, (near + far) / 2)
            )
        for scale in (0.999, 1, 1.001):
            y = system.y0.copy()
            y[:14] = np.c_[[np.zeros(3), scale * far * way], np.roll(turns.as_quat(), 1, 1)].ravel()
            assert np.sign(system.gaps(0, y)[:8].min().round(7)) == np.sign(scale - 1)


def test_a_start_inside_another_box_is_refused():
    with pytest.raises(mg.ModelgenError, match="a:b.*inside"):
        cubes().simulate(1, initial=placed("b", 0.3, z=1.2, turn=(10, 20, 30)))


def test_a_fast_cube_does_not_pass_through_by_fixed_steps():
    run = on_tiles().simulate(0.02, initial=placed("a", -2, z=9, z_dot=-5000), **MOREAU)
    assert run["a_z"].min() == approx(0.5, abs=1e-6)


def test_fixed_steps_take_a_hit_at_the_very_end_of_a_step():
    start = placed("a", z=50, x_dot=3) | placed("b", 1.3, 0.25, z=50)
    run = cubes().simulate(0.2, initial=start, params={g: 0, e: 1, mu: 0}, **MOREAU)
    assert run["a_x_dot"][-1] + run["b_x_dot"][-1] == approx(3) and run["b_x_dot"][-1] > 2


def test_the_python_backend_refuses_two_boxes():
    world = mg.Frame()
    bodies = [mg.Body(world.free(name), 1, "uniform", shape=CUBE) for name in "ab"]
    with pytest.raises(mg.ModelError, match='backend="c"'):
        mg.build(model_of(bodies, mg.between([bodies], **LAW)), backend="python")


@cache
def particle_on_tiles():
    x, y, z = mg.coordinates("x y z")
    point, world = mg.Particle((x, y, z), 1), mg.Frame()
    tiles = [mg.Body(world.child("tile", x=at, z=-0.5), shape=CUBE) for at in (-0.5, 0.5)]
    L, contacts = mg.lagrangian_of([point], (0, 0, -G)), mg.between(point, tiles, friction=0.1)
    return mg.build(mg.Lagrangian(L, [x, y, z], contacts=contacts, initial={x: -1, "x_dot": 3}))


@pytest.mark.parametrize("method", [None, "DOP853"])
def test_a_particle_neither_snags_on_a_seam_nor_sinks_into_it(method):
    for x, speed in [(0, 0), *np.random.default_rng(0).uniform((-0.3, 0.8), (0, 1.1), (20, 2))]:
        run = particle_on_tiles().simulate(2, initial={"x": x, "x_dot": speed}, method=method)
        assert run.y[:3, -1] == approx([x + speed**2 / (2 * 0.1 * G), 0, 0], abs=1e-6)


@METHODS
def test_a_particle_slides_over_a_seam_and_off_the_end(options):
    speed = np.sqrt(9 - 2 * 0.1 * G * 2)
    flight, run = 1 - (3 - speed) / (0.1 * G), particle_on_tiles().simulate(1, **options)
    expected = [1 + speed * flight, 0, -G * flight**2 / 2]
    assert run.y[:3, -1] == approx(expected, abs=1e-2 if options else 1e-6)


@pytest.mark.parametrize(
    "family", [name for name in FAMILIES if name.startswith(("boxes", "masses-solids"))]
)
def test_three_boxes_obey_the_laws(family):
    assert soak_family(FAMILIES[family], range(4)).faults == []


@pytest.mark.parametrize(
    "seed",
    [
        21,  # friction that turns in a slip of mere rounding must not set the size of any speed
        30,  # a gap between edges that are all but parallel has no larger an error
        63,  # held friction's correction ends, though its rows disagree by rounding
        1900034,  # a contact with next to no load does not narrow the margin of the others' sharing
    ],
)
def test_a_stack_that_needs_its_remedy(seed):
    assert soak_family(FAMILIES["boxes-lattice"], [seed]).faults == []


@pytest.mark.parametrize(
    "seed",
    [
        1700239,
        2000081,  # a speed along a face leaves its rounding in the speeds that the face holds
        2000033,  # an open contact keeps no part of a sharing, however small
    ],
)
def test_smooth_boxes_that_glide_face_to_face_fail_few_steps(seed):
    family = FAMILIES["boxes-lattice"]
    start = family.draw(seed)
    run = family.system.simulate(0.4, **start | {"params": start["params"] | {"mu": 0}})
    assert run.stats["rejected_steps"] < 50


@pytest.mark.parametrize(
    "family, seed",
    [
        ("boxes-lattice-stepped", 1400081),  # a look inside a face keeps its attitudes unit
        ("boxes-lattice-stepped", 1400224),  # another contact of the pair takes the face over
        ("masses-solids-stepped", 1400092),  # a face that a body is inside of is there
        ("masses-solids-stepped", 1400471),  # Newton's method gets as long as at an impact
    ],
)
def test_fixed_steps_miss_no_true_face(family, seed):
    assert soak_family(FAMILIES[family], [seed]).faults == []


def test_a_light_box_that_only_touches_a_loaded_one_does_not_stall_the_run():
    family = FAMILIES["masses-solids"]
    assert family.system.simulate(1e-4, **family.draw(1400122)).stats["steps"] < 100


def test_rough_boxes_that_meet_edge_to_edge_bounce():
    """The gaps at the corners of their overlap all but span a quaternion's length."""
    world, shapes = mg.Frame(), {"a": mg.Box(1, 0.5, 0.5), "b": mg.Box(0.5, 2, 1)}
    boxes = [mg.Body(world.free(name), 1, "uniform", shape=box) for name, box in shapes.items()]
    start = {"a_qy": -1, "a_qz": 1, "b_x": -4, "b_z": -4, "b_x_dot": 2, "b_z_dot": 2}
    system = mg.build(model_of(boxes, mg.between(boxes, **LAW), initial=start))
    run = system.simulate(3, params={g: 0, e: 0.5, mu: 1})
    assert run["a_x_dot"] + run["b_x_dot"] == approx(2) and run["a_x_dot"][-1] > 1
    assert run["energy"][-1] < run["energy"][0]


def test_the_soak_finds_a_start_though_its_first_box_leaves_no_room():
    assert len(FAMILIES["boxes-lattice"].draw(1300029)["initial"]) == 3 * 13


def test_a_flat_landing_on_four_feet_leaves_no_slip():
    frame = (world := mg.Frame()).free("a")
    places = [(x, y) for x in (-0.3, 0.3) for y in (-0.2, 0.2)]
    feet = [
        mg.Body(frame.child(f"foot{k}", x, y, z=-0.2), shape=mg.Box(0.2, 0.1, 0.05))
        for k, (x, y) in enumerate(places)
    ]
    table = mg.Body(world.child("table", z=-0.5), shape=mg.Box(4, 4, 1))
    system = mg.build(model_of([mg.Body(frame, 3, [0.1] * 3)], mg.between(feet, table, **LAW)))
    run = system.simulate(0.5, initial={"a_z": 0.3})
    assert run["a_z"][-1] == approx(0.225) and total(run, "foot") == approx(3 * G)
    assert run.stats["bridges"] == 0


def test_friction_is_the_same_after_a_long_rest():
    """A plastic hit sets the top cube sliding at 0.4. Its floor's friction then brakes both."""
    wait, (x, y, z) = 1e6, mg.coordinates("x y z")
    point, world = mg.Particle((x, y, z), 1), mg.Frame()
    a, b = (mg.Body(world.free(name), 1, "uniform", shape=CUBE) for name in "ab")
    L = mg.lagrangian_of([a, b], (0, 0, -10)) + mg.lagrangian_of([point])
    law = {"restitution": 0, "friction": 0.1}
    contacts = [mg.between([a, b, point], **law), mg.on_ground([a, b], **law)]
    start = {"a_z": 0.5, "b_z": 1.5, x: -0.5 - 0.8 * wait, "x_dot": 0.8, z: 1.5}
    model = mg.Lagrangian(L, [a.frame.q, b.frame.q, x, y, z], contacts=contacts, initial=start)
    assert mg.build(model).simulate(wait + 0.5)["b_x_dot"][-1] == approx(0.15, abs=1e-6)


@pytest.mark.parametrize("seed", [3, 19])
def test_a_jam_ends_though_its_steps_stop_shrinking(seed):
    family = FAMILIES["boxes"]
    start = family.start(np.random.default_rng(seed))
    start["params"] |= {"mu": 2, "e": 0}
    run = family.system.simulate(1.5, **start)
    assert family.gaps(run).min() > -1e-8 and np.diff(family.energy(run)).max() < 1e-6
