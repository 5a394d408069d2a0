import json

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import modelgen as mg
from modelgen.scene import flatten_scene
from modelgen.view.scene.shapes import place

x, theta = mg.coordinates("x theta")
l = sp.Symbol("l")
frame = mg.Frame("world").child("a", x=x, y=1, angle=theta)


def flattened(*scene):
    return flatten_scene(mg.ODE({x: 0, theta: 0}, params={l: 2}, scene=scene))


def placed(item):
    """The item with x = 3, theta = 90 degrees and l = 2."""
    shapes, expressions = flattened(item)
    values = [[float(e.subs({x: 3, theta: sp.pi / 2, l: 2}))] for e in expressions]
    return place(json.loads(json.dumps(shapes[0])), np.reshape(values, (-1, 1)))


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ((x, -l / 2), (3, -1)),
        (sp.Matrix([x, l, 7, 1]), (3, 2)),
        (x + l * sp.exp(sp.I * theta), (3, 2)),
        (x, (3, 0)),
        (2j, (0, 2)),
        (frame, (3, 1)),
        (mg.Body(frame, com=(l, 0)), (3, 3)),
        (mg.Particle((x, l)), (3, 2)),
    ],
)
def test_every_kind_of_point_lands_where_it_should(point, expected):
    assert_allclose(placed(mg.Rod(0, point)).points[0], [(0, 0), expected])


def test_shapes_turn_with_their_frames():
    corners = placed(mg.Body(frame, shape=mg.Rectangle(2 * l, l))).points[0]
    assert_allclose(corners, [(4, -1), (4, 3), (2, 3), (2, -1)])
    assert_allclose(placed(mg.Body(frame, shape=mg.Circle(l))).outline()[0], [(1, -1), (5, 3)])


def test_a_tilted_disc_is_seen_foreshortened():
    disc = mg.Body(frame.child("b", angle=sp.pi / 3, axis="x"), shape=mg.Circle(l))
    assert_allclose(placed(disc).outline()[0], [(2, -1), (4, 3)])


def test_the_ground_passes_through_a_height_or_a_point():
    assert_allclose(placed(mg.Ground(-l)).points[0], [(0, -2)])
    wall = placed(mg.Ground((x, 0), angle=theta))
    assert_allclose([wall.points[0, 0], wall.direction[0]], [(3, 0), (0, 1)], atol=1e-15)


def test_constants_and_repeats_cost_no_expressions():
    square = mg.Body(frame, shape=mg.Rectangle(l, l))
    shapes, expressions = flattened([square, mg.Trace(square)], mg.Spring((sp.pi, 0), frame))
    assert [shape["kind"] for shape in shapes] == ["polygon", "trace", "spring"]
    assert set(expressions) == {x, sp.cos(theta), sp.sin(theta), l}


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: mg.Rectangle(1, 1), "type Rectangle.*Use a Body"),
        (lambda: mg.Trace((x, sp.Symbol("h"))), "'h'. Add each to params"),
        (lambda: mg.Trace((x, sp.I)), "not a point"),
        (lambda: mg.Trace(()), "not a point"),
        (lambda: mg.Slider("x"), "Slider's point must be a number"),
        (lambda: mg.Ground(sp.oo), "finite"),
    ],
)
def test_what_cannot_be_drawn_is_named(make, said):
    with pytest.raises(mg.ModelError, match=said):
        flattened(make())
