"""Boxes and spheres: inside each other, on the ground, and between each other."""

import numpy as np
import pytest
import sympy as sp
from scipy.spatial.transform import Rotation

import modelgen as mg

BRICK, BALL = mg.Box(1, 2, 3), mg.Sphere(0.5)
HALVES = np.array([0.5, 1, 1.5])


class Placed:
    """A body on a free frame, and a random state of it."""

    def __init__(self, world, name, shape, seed):
        self.body = mg.Body(world.free(name), 1, (1, 2, 2.5), shape=shape)
        draw = np.random.default_rng(seed)
        self.x, self.v, self.own_spin = draw.normal(size=(3, 3))
        self.R = Rotation.from_rotvec(draw.normal(size=3))

    def values(self):
        model = mg.Lagrangian(0, self.body.frame.q)
        state = [*self.x, *np.roll(self.R.as_quat(), 1), *self.v, *self.own_spin]
        return dict(zip(model.states, map(sp.Float, state), strict=True))

    def velocity_at(self, point):
        return self.v + np.cross(self.R.apply(self.own_spin), point - self.x)


def assert_touches(contact, a, b, point, normal):
    """The gap is zero, and the slip is as large as the tangential velocity at the point."""
    values = a.values() | b.values()
    velocity = a.velocity_at(point) - b.velocity_at(point)
    slip = [float(part.xreplace(values)) for part in contact.slips]
    assert float(contact.gap.xreplace(values)) == pytest.approx(0, abs=1e-12)
    assert np.linalg.norm(slip) == pytest.approx(np.linalg.norm(np.cross(velocity, normal)))


def pair(first, second):
    world = mg.Frame()
    return Placed(world, "a", first, 1), Placed(world, "b", second, 2)


@pytest.mark.parametrize("shape", [BRICK, BALL])
@pytest.mark.parametrize(
    ("wall", "axis", "sign"), [("left", 0, 1), ("back", 1, -1), ("top", 2, -1)]
)
def test_inside_a_box(shape, wall, axis, sign):
    a, b = pair(shape, mg.Box(10, 10, 10))
    normal = b.R.apply(sign * np.eye(3)[axis])
    point = b.x - 5 * normal + np.cross(normal, [1, 1, 1])
    a.x = point - (a.R.apply(HALVES * [1, -1, 1]) if shape is BRICK else -normal / 2)
    contacts = {c.name: c for c in mg.inside(a.body, b.body, friction=1)}
    name = "a.right_front_top" if shape is BRICK else "a"
    assert len(contacts) == (48 if shape is BRICK else 6)
    assert_touches(contacts[f"{name}:b.{wall}"], a, b, point, normal)


@pytest.mark.parametrize("shape", [BRICK, BALL])
def test_inside_a_sphere(shape):
    a, b = pair(shape, mg.Sphere(5))
    normal = np.array([2, -1, 2]) / 3
    point = b.x - 5 * normal
    a.x = point + (a.R.apply(HALVES) if shape is BRICK else normal / 2)
    assert_touches(mg.inside(a.body, b.body, friction=1)[0], a, b, point, normal)


@pytest.mark.parametrize("up", [None, "x", "y", "z"])
def test_on_moving_ground(up):
    a, b = pair(BALL, None)
    normal = b.R.apply(np.eye(3)["xyz".index(up or "z")])
    point = b.x + 2 * normal + np.cross(normal, [1, 2, 3])
    a.x = point + normal / 2
    [contact] = mg.on_ground(a.body, frame=b.body.frame, height=2, up=up, friction=1)
    assert_touches(contact, a, b, point, normal)


@pytest.mark.parametrize(
    ("shape", "spot", "direction"),
    [
        (mg.Sphere(3), (2, -1, 2), (2, -1, 2)),
        (BRICK, (0.2, -1, 0.3), (0, -3, 0)),
        (BRICK, (0.5, 0.1, -1.5), (1.8, 0, -2.4)),
        (BRICK, (-0.5, 1, 1.5), (-2, 1, 2)),
    ],
)
def test_a_sphere_meets_a_sphere_or_a_face_an_edge_or_a_corner(shape, spot, direction):
    a, b = pair(BALL, shape)
    point, normal = b.x + b.R.apply(spot), b.R.apply(direction) / 3
    a.x = point + normal / 2
    [contact] = mg.between(b.body, a.body, friction=1)
    assert_touches(contact, a, b, point, normal)


@pytest.mark.parametrize("backend", ["c", "python"])
@pytest.mark.slow
def test_a_ball_strikes_a_free_brick(backend):
    """Square on, ½ from its centre, about an axis with J = ⅓."""
    world = mg.Frame()
    ball = mg.Body(world.free("ball"), 1, (0.1, 0.1, 0.1), shape=BALL)
    brick = mg.Body(world.free("brick"), 1, (1 / 3, 0.5, 0.6), shape=BRICK)
    model = mg.Lagrangian(
        mg.lagrangian_of([ball, brick]),
        [ball.frame.q, brick.frame.q],
        contacts=mg.between([ball, brick]),
        initial={"ball_y": 0.5, "ball_z": -3, "ball_z_dot": 1},
    )
    run = mg.build(model, backend=backend).simulate(1.1)
    after = [run[name][-1] for name in ("ball_z_dot", "brick_z_dot", "brick_wx")]
    assert run.events.t == pytest.approx([1])
    assert after == pytest.approx([3 / 11, 8 / 11, 12 / 11])


def test_a_brick_bounces_on_smooth_ground_and_comes_to_lie_flat():
    frame, e = mg.Frame().free("a"), sp.Symbol("e")
    brick = mg.Body(frame, 12, (13, 10, 5), shape=BRICK)
    model = mg.Lagrangian(
        mg.lagrangian_of(brick, gravity=(0, 0, -10)),
        frame.q,
        contacts=mg.on_ground(brick, restitution=e),
        params={e: 1},
        initial={"a_z": 3, "a_qw": 1, "a_qx": 0.3, "a_qy": 0.5, "a_wx": 1, "a_wy": 2},
    )
    system = mg.build(model)
    pure = mg.build(model, backend="python")
    elastic, reference = (each.simulate(3, rtol=1e-12, atol=1e-12) for each in (system, pure))
    assert len(elastic.events) > 2 and np.ptp(elastic["energy"]) < 1e-6
    assert elastic.y[:, -1] == pytest.approx(reference.y[:, -1], abs=1e-6)
    run = system.simulate(20, params={e: 0.3})
    assert abs(run["a_z"][-1] - HALVES).min() < 1e-8
    assert run.contact_forces[:, -1].sum() == pytest.approx(120)


def test_mistakes_are_named():
    world = mg.Frame()
    a = mg.Body(world.free("a"), 1, (1, 1, 1), shape=BRICK)
    disc = mg.Body(world.child("disc", x=mg.coordinates("x")), 1, shape=mg.Circle(1))
    for call, message in [
        (lambda: mg.between([a, disc]), "flat"),
        (lambda: mg.inside(disc, a), "flat"),
        (lambda: mg.inside(a, disc), "flat"),
        (lambda: mg.on_ground(disc, up="z"), "flat"),
        (lambda: mg.on_ground(a, up="down"), "up must be"),
        (lambda: mg.Box(1, 0, 1), "y size"),
        (lambda: mg.Sphere(-1), "positive"),
    ]:
        with pytest.raises(mg.ModelError, match=message):
            call()
