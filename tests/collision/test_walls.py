"""Gaps and slips, against plane geometry in complex numbers."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t = mg.t
x, y, a, X, Y, A = Q = mg.coordinates("x y a X Y A")
PLACES, RATES = [0.4, -0.3, 0.7, 0.1, 0.2, -0.5], [1.0, -2.0, 3.0, 0.5, 0.8, -1.5]
TRIANGLE = [(-6, -3), (6, -2), (0, 7)]


def value(expression):
    rates = {q.diff(t): rate for q, rate in zip(Q, RATES, strict=True)}
    return float(expression.xreplace(rates).xreplace(dict(zip(Q, PLACES, strict=True))))


def pair(shape, container):
    """A body, or a particle if it has no shape, and a container. Both move freely."""
    world = mg.Frame("w")
    box = mg.Body(world.child("box", x=X, y=Y, angle=A), shape=container)
    if shape is None:
        return mg.Particle((x, y), 1), box
    return mg.Body(world.child("body", x=x, y=y, angle=a), 1, 1, shape=shape), box


def in_world(point, first):
    return complex(*PLACES[first : first + 2]) + np.exp(1j * PLACES[first + 2]) * complex(*point)


def slip(point, normal):
    """How fast the body's material at a point passes the container's."""
    body, box = (
        complex(*RATES[k : k + 2]) + 1j * RATES[k + 2] * (point - in_world((0, 0), k))
        for k in (0, 3)
    )
    return ((body - box) / (-1j * normal)).real


def tips(shape):
    radius = float(getattr(shape, "radius", 0))
    return [(in_world(point, 0), radius) for point in getattr(shape, "vertices", [(0, 0)])]


SHAPES = [None, mg.Circle(0.25), mg.Rectangle(1, 0.5), mg.Polygon([(0, 0), (1, 0), (0.2, 0.6)])]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", [mg.Rectangle(6, 4), mg.Polygon(TRIANGLE)])
def test_gaps_are_distances_to_walls_and_slips_are_material_velocities(shape, container):
    corners = np.array([in_world(vertex, 3) for vertex in container.vertices])
    sides = np.roll(corners, -1) - corners
    expected = [
        (((centre - corner) / normal).real - radius, slip(centre - radius * normal, normal))
        for centre, radius in tips(shape)
        for corner, normal in zip(corners, 1j * sides / abs(sides), strict=True)
    ]
    found = [(value(c.gap), value(c.slip)) for c in mg.inside(*pair(shape, container))]
    assert np.array(found) == approx(np.array(expected))


@pytest.mark.parametrize("shape", SHAPES)
def test_on_a_circles_rim_the_gap_has_the_distances_value_and_gradient(shape):
    for index, (centre, radius) in enumerate(tips(shape)):
        outward = centre - in_world((0, 0), 3)
        normal = -outward / abs(outward)
        contact = mg.inside(*pair(shape, mg.Circle(abs(outward) + radius)))[index]
        assert value(contact.gap) == approx(0, abs=1e-14)
        assert complex(value(contact.gap.diff(x)), value(contact.gap.diff(y))) == approx(normal)
        assert value(contact.slip) == approx(slip(centre - radius * normal, normal))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_ground_that_moves_is_the_bottom_of_a_box(shape):
    body, box = pair(shape, mg.Rectangle(6, 4))
    ground = mg.on_ground(body, frame=box.frame, height=-2)
    bottom = [contact for contact in mg.inside(body, box) if contact.name.endswith(".bottom")]
    assert [(c.gap, c.slip) for c in ground] == [(c.gap, c.slip) for c in bottom]


def test_a_wheel_that_rolls_has_no_slip():
    r = sp.Symbol("r")
    wheel = mg.Body(mg.Frame("w").child("wheel", x=-r * a, y=y, angle=a), shape=mg.Circle(r))
    (contact,) = mg.on_ground(wheel, height=2, restitution=0.5, friction=0.25)
    assert (contact.gap, contact.slip) == (y - r - 2, 0)
    assert (contact.restitution, contact.friction) == (0.5, 0.25)


def test_a_belt_that_moves_in_time_alone_slips():
    belt = mg.Frame("w").child("belt", x=3 * t)
    assert mg.on_ground(mg.Particle((x, y), 1), frame=belt)[0].slip == x.diff(t) - 3


def test_a_planar_product_of_matrices_has_the_contacts_of_its_angle():
    world, product = mg.Frame("w"), sp.diag(sp.rot_ccw_axis3(a) * sp.rot_ccw_axis3(A), 1)
    typed, plain = (
        [
            value(e)
            for c in mg.on_ground(mg.Body(f, shape=mg.Rectangle(1, 2)))
            for e in (c.gap, c.slip)
        ]
        for f in (world.child("typed", transform=product), world.child("plain", angle=a + A))
    )
    assert typed == approx(plain)


def test_a_boxs_gaps_need_two_angles_and_no_division():
    gaps = sp.Tuple(*[c.gap for c in mg.inside(*pair(mg.Rectangle(1, 1), mg.Rectangle(5, 5)))])
    assert {sine.args[0] for sine in gaps.atoms(sp.sin, sp.cos)} in ({A, a - A}, {A, A - a})
    assert not gaps.atoms(sp.Pow)


def test_opposite_walls_share_a_corners_coordinate():
    bottom, _, top, _ = mg.inside(*pair(mg.Rectangle(1, 1), mg.Rectangle(5, 5)))[:4]
    (height,) = [term for term in bottom.gap.args if term.has(y)]
    assert height.has(a) and height in sp.preorder_traversal(top.gap)


def test_names_say_what_touches_what():
    body, box = pair(mg.Rectangle(1, 1), mg.Rectangle(5, 5))
    assert mg.inside(body, box)[1].name == "body.bottom_left:box.right"
    assert mg.inside(body, box, name="jack")[1].name == "jack.bottom_left:right"
    assert mg.on_ground(body)[2].name == "body.top_right:ground"
    assert mg.on_ground(mg.Particle((x, y), 1))[0].name == "particle_x_y:ground"
    assert mg.on_ground(mg.Particle((x, y), 1), name="floor")[0].name == "floor"


def test_names_differ_between_bodies():
    body, box = pair(mg.Rectangle(1, 2), mg.Rectangle(5, 5))
    items = [body, mg.Body(body.frame, shape=mg.Rectangle(2, 1))]
    items += [mg.Body(box.frame.child("ball", x=q), shape=mg.Circle(1)) for q in (x, y)]
    items += [mg.Particle((x + side * sp.cos(a), y), 1) for side in (-1, 0, 1)]
    names = [c.name for item in items for c in mg.inside(item, box) + mg.on_ground(item)]
    assert len(set(names)) == len(names) == 5 * (4 + 4 + 2 + 3)


def test_what_cannot_touch_is_refused():
    body, box = pair(mg.Circle(2), mg.Circle(1))
    bare = mg.Body(body.frame, name="bare")
    tilting = mg.Body(body.frame.child("tilting", angle=A, axis="x"), shape=mg.Circle(1))
    for make, message in [
        (lambda: mg.inside(body, box), "no smaller"),
        (lambda: mg.inside(body, body), "itself"),
        (lambda: mg.inside(body, bare), "container must be a Body with a shape"),
        (lambda: mg.inside(bare, box), "'bare' has no shape"),
        (lambda: mg.on_ground(body.frame), "not Frame"),
        (lambda: mg.on_ground(body, frame=box), "must be a Frame"),
        (lambda: mg.on_ground(tilting), "'tilting' can tilt"),
        (lambda: mg.on_ground(body, restitution=2), "restitution"),
    ]:
        with pytest.raises(mg.ModelError, match=message):
            make()
