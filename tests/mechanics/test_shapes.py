import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

w, h = sp.symbols("w h")
TRIANGLE = ((0, 0), (4, 0), (0, 3))


def test_a_rectangle_is_centred_and_anticlockwise():
    assert mg.Rectangle(2 * w, 2 * h).vertices == ((-w, -h), (w, -h), (w, h), (-w, h))


@pytest.mark.parametrize(
    "typed",
    [
        TRIANGLE,
        [(0, 0), (0, 3), (4, 0)],
        [*TRIANGLE, (0, 0)],
        np.array(TRIANGLE),
        sp.Matrix(TRIANGLE),
        sp.Polygon(*TRIANGLE).vertices,
    ],
)
def test_a_polygon_is_anticlockwise_however_it_is_typed(typed):
    assert mg.Polygon(typed).vertices == TRIANGLE


def test_a_clockwise_polygon_in_symbols_is_turned_round():
    assert mg.Polygon([(0, 0), (0, h), (w, 0)]).vertices == ((0, 0), (w, 0), (0, h))


def test_a_polygon_whose_convexity_depends_on_parameters_is_trusted():
    kite = ((0, 0), (1, 0), (w, h), (0, 1))
    assert mg.Polygon(kite).vertices == kite


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_walls_measure_distance_inwards_at_any_size(size):
    walls = mg.Polygon(np.array(TRIANGLE[::-1]) * size).walls
    incentre = [size, size]
    assert [float(np.dot(wall.normal, incentre) + wall.offset) / size for wall in walls] == approx(
        [1] * 3
    )


@pytest.mark.parametrize(
    "vertices, message",
    [
        ([(0, 0), (2, 0), (0, 0)], "three different"),
        ([(0, 0), (2, 0), (0.5, 0.5), (0, 2)], "convex"),
        ([(np.cos(k), np.sin(k)) for k in np.arange(5) * 0.8 * np.pi], "convex"),
        ([(0, 0), (1, 1), (2, 2)], "area"),
        ([(0, 0), (1, 0), (1, 1, 1)], "Vertex 2"),
        ([(0, 0), (1, 0), (1, np.nan)], "Vertex 2"),
        (5, "pair"),
    ],
)
def test_a_bad_polygon_is_refused(vertices, message):
    with pytest.raises(mg.ModelError, match=message):
        mg.Polygon(vertices)


@pytest.mark.parametrize("length", [0, -1, np.inf, np.nan, 1j])
def test_a_size_must_be_positive(length):
    with pytest.raises(mg.ModelError, match="radius"):
        mg.Circle(length)
    with pytest.raises(mg.ModelError, match="height"):
        mg.Rectangle(1, length)
