"""Steps with their derivatives, trim, and optimisation."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy.integrate import quad

import modelgen as mg
from tests.small_models import MODELS

t = mg.t
x, y, theta = mg.coordinates("x y theta")
u, g, angle = sp.symbols("u g angle")
AT_ONE = {x: 1, "x_dot": 0}


@cache
def pushed():
    L = x.diff(t) ** 2 / 2 + g * t * x
    return mg.build(
        mg.Lagrangian(L, [x], forces={x: u}, params={u: 0, g: 0}, outputs={"effort": u**2})
    )


@cache
def ball():
    model = mg.Lagrangian(
        (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 - 2 * y,
        [x, y],
        forces={y: u},
        contacts=[mg.Contact(y, restitution=0.5)],
        params={u: 0},
        initial={y: 1},
        outputs={"effort": u**2},
    )
    return mg.build(model)


@cache
def cart_pole():
    bob = mg.Particle((x + 0.5 * sp.sin(theta), -0.5 * sp.cos(theta)), 0.3)
    L = mg.lagrangian_of([mg.Particle((x, 0), 1), bob], (0, -9.81))
    return mg.build(
        mg.Lagrangian(L, [x, theta], forces={x: u}, params={u: 0}, outputs={"effort": u**2})
    )


def test_a_step_has_its_matrices():
    end, A, B = pushed().step([1, 2], 0.1, {u: 4}, inputs=[u])
    assert_allclose(end, [1.22, 2.4])
    assert_allclose(A, [[1, 0.1], [0, 1]])
    assert_allclose(B, [[0.005], [0.1]])


def test_steps_come_in_batches_with_their_own_times_and_parameters():
    end, A, B = pushed().step(np.zeros((2, 3)), 2, {u: [0, 1, 2], g: 1}, t=[0, 1, 5], inputs=[g, u])
    assert_allclose(end[1], [2, 6, 16])
    assert A.shape == (2, 2, 3)
    assert_allclose(B[1], [[2, 4, 12], [2, 2, 2]])
    with pytest.raises(mg.ModelError, match="last axis of one length"):
        pushed().step(np.zeros((2, 3)), 1, t=[0, 1])


@pytest.mark.parametrize("clock", [t, x], ids=str)
def test_a_step_finds_a_force_that_is_flat_at_both_its_ends(clock):
    def wave(sin, time):
        return 1e3 * np.prod([sin(k * np.pi * time) ** 2 for k in range(1, 9)], axis=0)

    rates = {y: wave(sp.sin, clock) - y / 100} | ({x: 1} if clock == x else {})
    system = mg.build(mg.ODE(rates, initial={y: 1}))
    gained = quad(lambda time: wave(np.sin, time) * np.exp(time / 100), 0, 1, epsabs=1e-12)[0]
    assert system.step(system.y0, 1)[0][0] == pytest.approx((1 + gained) * np.exp(-0.01))


def test_a_step_goes_through_an_impact():
    end, A, B = ball().step([0, 1, 0, 0], 1.25)
    assert_allclose(end, [0, 0.1875, 0, 0.5])
    assert_allclose(A[3, 1], 1.5)  # it leaves at sqrt(h), at the time sqrt(h)
    assert B.shape == (4, 0)


def test_trim_finds_the_input_that_holds_a_state():
    L = theta.diff(t) ** 2 / 2 + sp.cos(theta)
    system = mg.build(mg.Lagrangian(L, [theta], forces={theta: u}, params={u: 0, g: 3}))
    state, p = system.trim({theta: 0.5}, [u])
    assert_allclose([*state, *p], [0.5, 0, np.sin(0.5), 3], atol=1e-12)
    with pytest.raises(mg.SimulationError, match="No trim.*theta_ddot"):
        system.trim({theta: 0.5}, [g])


def test_trim_keeps_to_constraints_and_holds_a_cruise():
    L = (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 - y
    rod = mg.Lagrangian(
        L, [x, y], forces={x: u}, constraints=[x**2 + y**2 - 1], params={u: 0}, guess={y: -1}
    )
    state, p = mg.build(rod).trim({x: 0.6}, u)
    assert_allclose([*state, *p], [0.6, -0.8, 0, 0, 0.75], atol=1e-10)
    car = mg.Lagrangian(x.diff(t) ** 2 / 2, [x], forces={x: u - x.diff(t) ** 3}, params={u: 0})
    assert mg.build(car).trim({"x_dot": 2}, u)[1] == pytest.approx([8])


@pytest.mark.parametrize("count", [2, 7, 50])
def test_the_least_effort_from_rest_to_rest(count):
    best = pushed().optimize(1, integral="effort", controls=[u], final=AT_ONE, intervals=count)
    assert best.success, best.message
    assert best.cost == pytest.approx(12 * count**2 / (count**2 - 1))
    assert_allclose(pushed().simulate(1, inputs=best.inputs).y[:, -1], [1, 0], atol=1e-6)


@pytest.mark.parametrize(("top", "time"), [(None, 2), (0.5, 2.5)])
def test_the_least_time_within_bounds(top, time):
    bounds = {u: (-1, 1), "x_dot": (None, top)}
    best = pushed().optimize(
        3, terminal="t", controls=u, free="t", final=AT_ONE, bounds=bounds, intervals=10
    )
    assert best.success, best.message
    assert best.cost == pytest.approx(time) and best.values == {"t": pytest.approx(time)}


def test_the_quickest_move_from_an_unstable_pose_does_not_depend_on_the_times_guess():
    robot = mg.Robot.from_urdf(MODELS / "arm.urdf")
    torques = sp.symbols("u0:3")
    arm = mg.build(robot.model(forces=torques, params=dict.fromkeys(torques, 0)))
    goal = {
        "final": dict(zip(arm.states, [1.5, 0.5, 0.5, 0, 0, 0], strict=True)),
        "bounds": dict(zip(torques, [(-10, 10), (-30, 30), (-10, 10)], strict=True)),
    }
    one, other = (
        arm.optimize(end, terminal="t", free="t", controls=torques, intervals=6, **goal)
        for end in (1.011, 1.016)
    )
    assert one.success and other.success
    assert one.cost == pytest.approx(other.cost)


def swing_up(end):
    goal = {x: 1, theta: np.pi, "x_dot": 0, "theta_dot": 0}
    return cart_pole().optimize(
        end, integral="effort", controls=u, final=goal, bounds={u: (-20, 20)}, intervals=40
    )


def test_a_cart_pole_swings_up_at_a_least_effort_that_ipopt_finds_too():
    best = swing_up(2)
    assert best.success, best.message
    assert min(abs(best.cost - known) for known in (59.310876, 58.562305)) < 1e-4
    assert best.run["theta"][-1] == pytest.approx(np.pi, abs=1e-5)


@pytest.mark.slow
def test_a_goal_that_cannot_be_met_says_so():
    best = swing_up(0.2)
    assert not best.success and "cannot be met" in best.message


def test_a_cost_with_no_least_value_is_no_success():
    best = pushed().optimize(1, terminal=x, free=[g])
    assert not best.success and "not stationary" in best.message


def test_controls_work_through_an_impact():
    best = ball().optimize(1.5, integral="effort", controls=u, final={y: 0.3}, intervals=4)
    assert best.success, best.message
    assert len(best.run.events) == 1 and best.run["y"][-1] == pytest.approx(0.3)


@pytest.mark.parametrize("end", [10, np.inf])
@pytest.mark.parametrize("cost", [{"terminal": "short"}, {"integral": "back"}])
def test_the_angle_that_throws_furthest(cost, end):
    model = mg.Lagrangian(
        (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 - 9.81 * y,
        [x, y],
        params={angle: 0.3},
        initial={y: 2, "x_dot": 5 * sp.cos(angle), "y_dot": 5 * sp.sin(angle)},
        events=[mg.Event(y, terminal=True)],
        outputs={"short": -x, "back": -x.diff(t)},
    )
    best = mg.build(model).optimize(end, free=[angle], **cost)
    assert best.success, best.message
    assert np.tan(best.values["angle"]) == pytest.approx(5 / np.sqrt(25 + 4 * 9.81), rel=1e-5)
    assert best.cost == pytest.approx(-best.run["x"][-1])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"controls": u}, "needs a cost"),
        ({"integral": "effort"}, "nothing to vary"),
        ({"integral": "efort", "controls": u}, "Did you mean 'effort'"),
        ({"integral": "effort", "controls": u, "free": u}, "both a control and free"),
        ({"integral": "effort", "controls": u, "bounds": {u: (1, 0)}}, "lowest, highest"),
        ({"integral": "effort", "controls": u, "intervals": 5000}, "fewer intervals"),
    ],
)
def test_bad_goals_name_their_remedy(given, message):
    with pytest.raises(mg.ModelError, match=message):
        pushed().optimize(1, **given)


@cache
def on_a_rod():
    L = (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 - y
    model = mg.Lagrangian(
        L,
        [x, y],
        forces={x: u},
        constraints=[sp.sqrt(x**2 + y**2) - g],
        params={u: 0, g: 1},
        initial={x: 0, y: -1},
        outputs={"effort": u**2},
    )
    return mg.build(model)


@pytest.mark.parametrize(("start", "most"), [(1e6, 1), (1, 1e-6)])
def test_an_offset_in_the_cost_does_not_hide_its_slope(start, most):
    best = pushed().optimize(
        1, terminal=x, controls=[u], initial={x: start}, bounds={u: (-most, most)}
    )
    assert best.success
    assert_allclose(best.cost - start, -most / 2, rtol=1e-6)


@pytest.mark.slow
def test_an_offset_in_a_state_does_not_hide_a_miss():
    best = pushed().optimize(
        1, integral="effort", controls=[u], initial={x: 1e6}, final={x: 1e6 + 1}, bounds={u: (0, 1)}
    )
    assert not best.success and "not feasible" in best.message


def test_final_may_name_states_that_a_constraint_fixes():
    whole, least = (
        on_a_rod().optimize(2, integral="effort", controls=[u], intervals=10, final=final)
        for final in ({x: 0.6, y: -0.8, "x_dot": 0, "y_dot": 0}, {x: 0.6, "x_dot": 0})
    )
    assert whole.success and least.success
    assert_allclose(whole.cost, least.cost, rtol=1e-6)


def test_a_constraints_parameter_can_be_trimmed_and_followed():
    assert_allclose(on_a_rod().trim({y: -1.25}, [g])[1], [0, 1.25])
    branch = on_a_rod().continuation(None, g, 2)
    assert branch.success
    assert_allclose(branch[y], -branch[g])


def test_steps_that_meet_at_an_impact_chain_their_matrices():
    end, first, _ = ball().step([0, 1, 0, 0], 1)
    whole = ball().step([0, 1, 0, 0], 1.5)[1]
    for height in (end[1], -1e-17):
        second = ball().step([0, height, *end[2:]], 0.5)[1]
        assert_allclose(second @ first, whole, atol=1e-9)


def test_a_start_at_an_impact_has_no_derivative_by_its_gap():
    with pytest.raises(mg.SimulationError, match="starts with an impact"):
        ball().step([0, 0, 0, -1], 0.5)
    start = {y: 0, "y_dot": -1}
    with pytest.raises(mg.SimulationError, match="starts with an impact"):
        ball().simulate(0.1, initial=start, sensitivities=[y])
    run = ball().simulate(0.1, initial=start, sensitivities=["y_dot"])
    assert_allclose(run.sensitivity("y_dot", "y_dot")[-1], -0.5)


@pytest.mark.sanitize
@pytest.mark.parametrize("dt", [1e-6, 1e-2, 7.0])
@pytest.mark.parametrize("size", [0.0, 1.0])
def test_one_step_and_many_give_an_oscillators_own_matrices(dt, size):
    """At rest the run's series say nothing of the tangents'."""
    a, b, push = sp.symbols("a b push")
    system = mg.build(mg.ODE({a: b, b: push - a}, params={push: 0}))
    A, B = [[np.cos(dt), np.sin(dt)], [-np.sin(dt), np.cos(dt)]], [1 - np.cos(dt), np.sin(dt)]
    y = np.array([size, 0])
    many = system.step(np.column_stack([y, y]), dt, inputs=[push])
    for found in (system.step(y, dt, inputs=[push]), [x[..., 1] for x in many]):
        assert_allclose(np.column_stack(found), np.column_stack([A @ y, A, B]), atol=1e-8)


def test_a_control_that_can_grow_for_ever_is_told_so():
    best = pushed().optimize(1, terminal=x, controls=[u], intervals=10)
    assert not best.success and "falls without end" in best.message


def test_a_step_of_a_stuck_body_with_no_force_feels_its_friction():
    model = mg.Lagrangian(
        x.diff(t) ** 2 / 2, [x], forces={x: u - sp.sign(x.diff(t))}, params={u: 0}
    )
    _, A, B = mg.build(model).step([0, 0], 2, inputs=u)
    assert_allclose(np.hstack([A, B]), [[1, 0, 0], [0, 0, 0]], atol=1e-6)


def test_a_step_that_lifts_off_at_once_is_one_of_free_flight():
    assert_allclose(ball().step([0, 0, 0, 0], 1, {u: 4})[1], np.eye(4) + np.eye(4, k=2), atol=1e-9)


def test_a_step_takes_no_nan_and_any_length():
    with pytest.raises(mg.ModelError, match="NaN"):
        pushed().step([np.nan, 0], 1)
    assert_allclose(pushed().step([1, 0], 1e-320)[0], [1, 0])


@pytest.mark.parametrize("bounds", [{}, {u: (-1e6, 1e6)}])
@pytest.mark.parametrize("end", [1e-2, 1e3])
def test_the_least_effort_has_no_unit_of_time(end, bounds):
    best = pushed().optimize(
        end, integral="effort", controls=u, final=AT_ONE, bounds=bounds, intervals=7
    )
    assert best.success, best.message
    assert best.cost * end**3 == pytest.approx(12 * 49 / 48)


def test_a_goal_that_is_met_but_for_rounding_leaves_the_cost_to_be_lowered():
    model = mg.ODE({x: u, y: (u - sp.sin(2 * sp.pi * t)) ** 2}, params={u: 0}, initial={x: 1e-17})
    best = mg.build(model).optimize(1, terminal=y, controls=u, final={x: 0}, intervals=2)
    assert best.success and best.cost == pytest.approx(0.5 - 4 / np.pi**2)


def test_an_integral_is_right_over_long_intervals():
    loss = x**2 + u**2
    model = mg.ODE({x: u - x, y: loss}, params={u: 0}, initial={x: 1}, outputs={"loss": loss})
    best = mg.build(model).optimize(40, integral="loss", controls=u, intervals=2)
    assert best.success and best.cost == pytest.approx(best.run["y"][-1], rel=1e-5)


def test_a_quantity_with_a_corner_is_summed_and_one_that_jumps_is_not():
    goal = {"controls": u, "intervals": 1, "bounds": {u: (-1, 0.5)}}
    best = ball().optimize(1.5, integral=y, **goal)
    assert best.success, best.message
    fine = ball().simulate(1.5, inputs=best.inputs, dt=1e-5)
    assert best.cost == pytest.approx(fine["y"].mean() * 1.5, rel=1e-4)
    assert "too rough" in ball().optimize(1.5, integral="y_dot", **goal).message


def test_an_integral_that_cannot_be_summed_is_no_success():
    loss = (u - 1) ** 2 + sp.sin(1e5 * t**2)
    model = mg.ODE({x: u}, params={u: 0}, outputs={"loss": loss})
    best = mg.build(model).optimize(1, integral="loss", controls=u, intervals=2)
    assert not best.success and "too rough" in best.message


@pytest.mark.parametrize("pair", [(0, 1e3), (0, 1e12), (-1e12, 1e12)])
def test_a_far_bound_on_a_state_changes_nothing(pair):
    best = pushed().optimize(
        1, integral="effort", controls=u, final=AT_ONE, bounds={"x_dot": pair}, intervals=10
    )
    assert best.success and best.cost == pytest.approx(1200 / 99)


@cache
def regulator():
    outputs = {"loss": x**2 + u**2}
    return mg.build(mg.ODE({x: g * x + u}, params={u: 0, g: -1}, initial={x: 1}, outputs=outputs))


@pytest.mark.parametrize(("end", "growth"), [(1e5, -1), (40, 1)], ids=["brief", "unstable"])
def test_a_cost_that_a_fresh_run_does_not_have_is_no_success(end, growth):
    best = regulator().optimize(end, integral="loss", controls=u, params={g: growth})
    assert not best.success and "not stationary" in best.message


def test_a_first_cost_that_is_far_too_large_does_not_blunt_the_last():
    """By Riccati's recursion for ten held controls."""
    best = regulator().optimize(20, integral="loss", controls=u, params={g: 1}, intervals=10)
    assert best.success and best.cost == pytest.approx(3.692511, rel=1e-6)


def test_the_best_control_may_be_none():
    best = pushed().optimize(
        1, integral="effort", controls=u, initial={"x_dot": 1}, final={x: 1}, guess={u: 1}
    )
    assert best.success and best.cost == pytest.approx(0, abs=1e-20)


def test_trim_finds_a_force_of_any_size():
    L = 1e20 * (x.diff(t) ** 2 / 2 - x**2 / 2 - x**4 / 4)
    system = mg.build(mg.Lagrangian(L, [x], forces={x: u - 2e19 * x.diff(t)}, params={u: 0}))
    assert system.trim({x: 2}, [u])[1] == pytest.approx([1e21])


@cache
def planar():
    a, b = sp.symbols("a b")
    L = g * (x.diff(t) ** 2 + y.diff(t) ** 2) / 2
    outputs = {
        "effort": (a / g) ** 2 + (b / g) ** 2,
        "miss": (x - 1) ** 2 + x.diff(t) ** 2,
        "tracking": (x - 1) ** 2 + (a / g) ** 2 / 100 + (b / g) ** 2,
    }
    model = mg.Lagrangian(
        L, [x, y], forces={x: a, y: b}, params={a: 0, b: 0, g: 1}, outputs=outputs
    )
    return mg.build(model)


@pytest.mark.parametrize(("way", "most"), [(1e-8, 1), (1, 1e9)])
def test_the_least_time_may_be_far_below_its_guess(way, most):
    goal = {"final": {x: way, "x_dot": 0}, "bounds": {u: (-most, most)}, "intervals": 10}
    best = pushed().optimize(1, terminal="t", controls=u, free="t", **goal)
    assert best.success, best.message
    assert best.cost == pytest.approx(2 * np.sqrt(way / most), rel=1e-4)


@pytest.mark.parametrize("given", [{"guess": {"t": 1}}, {"bounds": {"t": (0, 0.5)}}])
def test_a_free_time_must_lie_after_the_start(given):
    with pytest.raises(mg.ModelError, match="after the start"):
        pushed().optimize((1, 2), terminal="t", controls=u, free="t", final=AT_ONE, **given)


@pytest.mark.parametrize(("mass", "most"), [(1e-3, np.inf), (1e-3, 1e15), (1, 1e3)])
def test_far_bounds_do_not_hide_the_least_of_a_cost_with_no_conditions(mass, most):
    """With any control, the least is 24/29."""
    goal = {"integral": "effort", "terminal": "miss", "bounds": {"a": (-most, most)}}
    best = planar().optimize(1, controls="a", params={g: mass}, intervals=20, **goal)
    assert best.success, best.message
    assert 24 / 29 < best.cost < 1.001 * 24 / 29


@pytest.mark.parametrize("mass", [1e-6, 1, 500, 1500])
@pytest.mark.parametrize("most", [np.inf, 1e12])
def test_a_control_with_nothing_to_do_changes_nothing(mass, most):
    given = {"params": {g: mass}, "intervals": 10}
    for goal in (
        {"integral": "effort", "final": AT_ONE | {y: 0, "y_dot": 0}},
        {"integral": "tracking"},
    ):
        alone = planar().optimize(3, controls="a", **goal, **given)
        both = planar().optimize(
            3, controls=["a", "b"], bounds={"b": (-most, most)}, **goal, **given
        )
        assert both.success, both.message
        assert both.cost == pytest.approx(alone.cost)
