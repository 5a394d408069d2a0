"""Newton's method, against closed forms."""

import numpy as np
from pytest import approx

from modelgen.errors import SimulationError
from modelgen.newton import Residual, project, solve


def residual_of(function, jacobian):
    def residual(x):
        slopes = np.array(jacobian(x), dtype=float)
        ways, scales = np.eye(len(x)), np.ones(len(slopes))
        return Residual(x, function, lambda change: x + change, ways, slopes, scales, 1e-14, 1e-9)

    return residual


def test_a_point_is_projected_along_the_radius_of_a_circle_that_is_given_twice():
    found = project(lambda x: (np.full(2, x @ x - 1), np.array([2 * x, 2 * x])), np.array([3.0, 4]))
    assert found == approx([0.6, 0.8], abs=1e-15)


def test_a_projection_weighs_the_variables_by_their_sizes_and_keeps_one_of_none():
    sizes = np.array([1.0, 2, 0])
    found = project(lambda x: (np.array([x.sum() - 6]), sizes[None, :2]), np.eye(3)[2], sizes)
    assert found == approx([1, 4, 1], abs=1e-14)


def test_steps_are_shortened_where_whole_ones_would_diverge():
    residual = residual_of(np.arctan, lambda x: [1 / (1 + x**2)])
    near, has_ended = solve(residual, np.array([10.0]), 30)
    assert has_ended and near.is_met.all() and near.point == approx([0], abs=1e-14)


def test_a_step_is_shortened_where_its_run_fails():
    def log(x):
        if x[0] <= 0:
            raise SimulationError("The run fails.")
        return np.log(x)

    near, _ = solve(residual_of(log, lambda x: [1 / x]), np.array([20.0]), 30)
    assert near.point == approx([1], abs=1e-14)


def test_a_family_of_roots_gives_its_nearest_member_and_its_direction():
    residual = residual_of(lambda x: np.full(2, x.sum() - 2), lambda x: np.ones((2, 2)))
    near, _ = solve(residual, np.array([3.0, 1]), 5)
    assert near.point == approx([2, 0], abs=1e-14)
    assert abs(near.flat_directions.T @ [1, -1]) == approx([2**0.5])


def test_a_search_with_no_root_or_too_few_steps_is_not_met():
    near, has_ended = solve(residual_of(lambda x: x**2 + 1, lambda x: [2 * x]), np.ones(1), 30)
    assert has_ended and not near.is_met.any()
    near, has_ended = solve(residual_of(lambda x: x**2 - 2, lambda x: [2 * x]), np.ones(1), 2)
    assert not has_ended and near.point == approx([1.5])
