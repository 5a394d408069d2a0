"""`inertia="uniform"` against the tables of moments."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

m, a, b, c = sp.symbols("m a b c")
world = mg.Frame("world")
HEXAGON = [(a * sp.cos(k * sp.pi / 3), a * sp.sin(k * sp.pi / 3)) for k in range(6)]
TRIANGLE = sp.Matrix([[2 * b**2, a * b, 0], [a * b, 2 * a**2, 0], [0, 0, 2 * (a**2 + b**2)]]) / 36


@pytest.mark.parametrize(
    ("shape", "centroid", "inertia"),
    [
        (mg.Circle(a), (0, 0), sp.diag(1, 1, 2) * a**2 / 4),
        (mg.Sphere(a), (0, 0), sp.eye(3) * 2 * a**2 / 5),
        (mg.Rectangle(a, b), (0, 0), sp.diag(b**2, a**2, a**2 + b**2) / 12),
        (mg.Box(a, b, c), (0, 0), sp.diag(b**2 + c**2, a**2 + c**2, a**2 + b**2) / 12),
        (mg.Polygon(HEXAGON), (0, 0), sp.diag(1, 1, 2) * 5 * a**2 / 24),
        (mg.Polygon([(0, 0), (a, 0), (0, b)]), (a / 3, b / 3), TRIANGLE),
        (mg.Polygon([(c, b), (c + a, 0), (c, 0)]), (c + a / 3, b / 3), TRIANGLE),
    ],
)
def test_each_shape_has_its_centroid_and_its_moments(shape, centroid, inertia):
    body = mg.Body(world, m, "uniform", shape=shape)
    assert sp.expand(sp.Matrix(body.com) - sp.Matrix([*centroid, 0])).is_zero_matrix
    assert sp.expand(body.inertia - m * inertia).is_zero_matrix


def test_a_polygon_far_from_its_origin_keeps_its_digits():
    square = mg.Polygon(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + 1e7 + 0.25)
    assert float(mg.Body(world, 6, "uniform", shape=square).inertia[2, 2]) == approx(1, rel=1e-14)


@pytest.mark.parametrize(("axis", "moment"), [("z", m * (a**2 + b**2) / 3), ("x", m * b**2 / 3)])
def test_a_plate_hinged_at_its_corner_turns_in_the_plane_and_in_space(axis, moment):
    theta = mg.coordinates("theta")
    plate = mg.Polygon([(0, 0), (a, 0), (a, b), (0, b)])
    body = mg.Body(world.child("hinge", angle=theta, axis=axis), m, "uniform", shape=plate)
    model = mg.Lagrangian(mg.lagrangian_of([body]), [theta], params={m: 1, a: 2, b: 3})
    assert sp.simplify(model.mass_matrix()[0] - moment) == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"inertia": "uniform"}, "no shape to fill. Give it shape="),
        ({"inertia": "solid", "shape": mg.Circle(1)}, 'Give "uniform"'),
        ({"inertia": "uniform", "shape": mg.Circle(1), "com": (1, 0)}, "Drop com="),
    ],
)
def test_what_cannot_be_filled_is_named(arguments, said):
    with pytest.raises(mg.ModelError, match=said):
        mg.Body(world, 1, **arguments)
