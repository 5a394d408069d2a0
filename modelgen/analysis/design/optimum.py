"""The best controls and free values, by SciPy's SLSQP on multiple shooting.

The verdict is our own: the conditions of optimality, and a fresh run.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from modelgen.analysis.design.goals import END_TIME, Goal
from modelgen.analysis.design.search import ITERATIONS, MET, NOISE, STATIONARY, Search
from modelgen.analysis.design.shooting import Shooting, cost_of, gauss_rule, times_across
from modelgen.compiled import Compiled
from modelgen.compiled.inputs import with_inputs
from modelgen.errors import ModelError, ModelgenError, even_if_failed
from modelgen.result import PiecewisePolynomial, Result
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.typing import Array

_MOST_UNKNOWNS, _MOST_CONDITIONS = 1000, 2000  # SLSQP's matrices are dense
_ROUNDS = 3  # each round starts from the last, with the sizes found there
_MOST_PANELS = 4000  # for the integral, in all intervals together
_OTHER_COST = (
    "The best point is not stationary in a fresh run, whose cost is {:.6g}, not {:.6g}. If the "
    "motion is unstable, use a shorter span. If it is brief, make the integral a state in odes."
)
_ROUGH_INTEGRAL = (
    "The best point is not known to be stationary: the integral's quantity is too rough to sum. "
    "Make its integral a state in odes, and name that as terminal=."
)


@dataclass(frozen=True, eq=False)
class Optimum:
    """What `System.optimize` found.

    Attributes:
        cost: Its value there.
        values: The free values, by name.
        inputs: The controls, as `simulate` takes them.
        run: A fresh run with those values and inputs.
        success: Whether the point is both feasible and stationary.
        message: Says so, or which of the two it is not.
    """

    cost: float
    values: dict[str, float]
    inputs: dict[str, tuple[Array, Array]]
    run: Result
    success: bool
    message: str


def optimize(
    compiled: Compiled, request: Request, goal: Goal, report: Callable[[float], None] | None
) -> Optimum:
    shooting = Shooting(compiled, request, goal)
    _check_size(request, shooting)
    z, limits = _first_guess(compiled, request, shooting)
    if not shooting.request_at(z).t1 > request.t0:
        raise ModelError("The guess and the upper bound of a free 't' must lie after the start.")
    search = Search(shooting, z, limits)
    first_slope, steepness = search.slope, search.slope / search.cost_size
    bottomless = cost_of(goal, shooting(z, False))[0] - search.cost_size / NOISE
    for number in range(_ROUNDS):
        z = search.solve(number * ITERATIONS, report)
        panels, fault = shooting.panels, search.fault(first_slope)
        is_summed = _refine_integral(shooting, z, search.cost_size)
        if shooting.panels > panels:
            fault = fault or _ROUGH_INTEGRAL  # unless the next round clears it
        if number == _ROUNDS - 1 or not is_summed:
            break
        try:
            following = Search(shooting, z, limits) if fault else search.finer(first_slope)
        except ModelgenError:  # it has run away to where the model fails
            break
        if following is None:
            break
        search = following
        first_slope = first_slope if fault else steepness * search.cost_size
    cost = float(cost_of(goal, shooting(z, False))[0])
    if fault and cost < bottomless:
        fault = "The best point is not stationary: the cost falls without end. Give bounds."
    request = shooting.request_at(z)
    inputs = {
        name: (np.linspace(request.t0, request.t1, goal.intervals + 1)[:-1], z[columns])
        for name, columns in zip(goal.controls, shooting.controls.T, strict=True)
    }
    compiled = with_inputs(compiled, request, inputs)
    run = even_if_failed(_fresh_run, compiled, request, goal)
    fault = fault or search.fault_of(run)
    if not fault:
        parts = _fresh_cost(compiled, request, shooting)
        if abs(parts.sum() - cost) > STATIONARY * abs(parts).sum() + search.cost_error():
            fault = _OTHER_COST.format(parts.sum(), cost)
    return Optimum(
        cost=cost,
        values=dict(zip(goal.free, z[shooting.free].tolist(), strict=True)),
        inputs=inputs,
        run=run,
        success=fault is None,
        message=fault or "The conditions of optimality hold.",
    )


def _refine_integral(shooting: Shooting, z: Array, size: float) -> bool:
    """Doubles the panels until that changes nothing. Returns whether it came to that."""
    goal = shooting.goal
    cost = cost_of(goal, shooting(z, False))[0]
    while goal.integral is not None:
        panels, coarse = shooting.panels, cost
        shooting.use_panels(2 * panels)
        cost = cost_of(goal, shooting(z, False))[0]
        if abs(cost - coarse) <= MET * max(abs(cost), STATIONARY * size):
            shooting.use_panels(panels)
            break
        if panels * goal.intervals > _MOST_PANELS:
            return False
    return True


def _check_size(request: Request, shooting: Shooting) -> None:
    goal = shooting.goal
    conditions = shooting.nodes.size + 2 * goal.intervals * len(goal.path_bounds)
    if shooting.size > _MOST_UNKNOWNS or conditions > _MOST_CONDITIONS:
        raise ModelError(
            f"This has {shooting.size:,} unknowns and {conditions:,} conditions, and optimize "
            f"takes {_MOST_UNKNOWNS:,} and {_MOST_CONDITIONS:,}. Use fewer intervals or bounds."
        )
    has_end = np.isfinite(request.t1) or not (goal.controls or END_TIME in goal.free)
    if not (request.t1 > request.t0 and has_end):
        raise ModelError(
            "optimize needs a t_span that runs forwards, and with controls one that ends."
        )


def _first_guess(compiled: Compiled, request: Request, shooting: Shooting) -> tuple[Array, Array]:
    """The states go straight from the start to `final`. It gives the unknowns' limits too."""
    goal, names = shooting.goal, compiled.names
    start = compiled.start_state(request.t0, request.initial, request.p)
    own = dict(zip((*names.params, *names.states), [*request.p, *start], strict=True))
    own[END_TIME] = request.t1

    def along(name: str, parts: Array) -> Array:
        values = goal.guess.get(name, np.array([own[name], goal.final.get(name, own[name])]))
        return np.interp(parts, np.linspace(0, 1, len(values)), values)

    z, limits = np.zeros(shooting.size), np.tile([-np.inf, np.inf], (shooting.size, 1))
    for name, column in zip(goal.free, shooting.free, strict=True):
        z[column], limits[column] = along(name, np.zeros(1))[0], goal.limits[name]
    for name, columns in zip(goal.controls, shooting.controls.T, strict=True):
        z[columns] = along(name, np.linspace(0, 1, len(columns)))
        limits[columns] = goal.limits[name]
    for name, columns in zip(names.states, shooting.nodes.T, strict=True):
        z[columns] = along(name, shooting.node_times)
    return np.clip(z, *limits.T), limits


def _fresh_run(compiled: Compiled, request: Request, goal: Goal) -> Result:
    """Its samples include the intervals' ends."""
    count = goal.intervals * -(-(len(arguments.even_times(0, 1)) - 1) // goal.intervals)
    times = times_across(compiled, request, np.linspace(0, 1, count + 1))[0]
    return compiled.simulate(replace(request, times=times))


def _fresh_cost(compiled: Compiled, request: Request, shooting: Shooting) -> Array:
    """The terms of the cost in a run of its own. They are summed over its steps too, which follow
    a transient that would fit between a panel's nodes."""
    goal = shooting.goal
    steps = compiled.simulate(replace(request, times=np.empty(0), dense_output=True)).sol
    assert isinstance(steps, PiecewisePolynomial)
    panels = np.linspace(0, 1, goal.intervals * shooting.panels + 1)
    times, span = times_across(compiled, request, panels)
    nodes, weights = gauss_rule(np.union1d(request.t0 + span * panels, steps.starts))
    run = compiled.simulate(replace(request, times=np.append(nodes, times[-1])))

    def sampled(name: str | None) -> Array:
        values = 0 if name is None else run[name] if name in run else run.params[name]
        return np.broadcast_to(values, len(run.t))

    return np.append(
        weights[: len(run.t) - 1] * sampled(goal.integral)[:-1], sampled(goal.terminal)[-1]
    )
