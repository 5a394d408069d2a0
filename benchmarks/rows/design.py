"""The calls for design: a step with its derivatives, and an optimal swing-up."""

from collections.abc import Callable, Iterator
from functools import partial

import casadi
import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks import ours
from benchmarks.accuracy import require, require_close
from benchmarks.table import Row
from benchmarks.timing import race

CART, BOB, LENGTH, GRAVITY = 1, 0.3, 0.5, 9.81
SPAN, INTERVALS, MOST_FORCE, GOAL = 2, 40, 20, (1, np.pi, 0, 0)
MINIMA = 59.310876, 58.562305  # both local
SUBSTEPS = 8  # of the peer's RK4 in an interval, for the cost to 1e-5


def step(quick: bool) -> Iterator[Row]:
    system, period, count = ours.built("cart_pole"), 1e-3, 1000

    def stepped() -> np.ndarray:
        y = system.y0
        for _ in range(count):
            y = system.step(y, period, inputs=["force"])[0]
        return y

    def advanced() -> np.ndarray:
        simulation = system.start()
        for k in range(1, count + 1):
            simulation.advance(k * period)
        return simulation.y

    mine, peer = race(stepped, advanced, rounds=2 if quick else 5)
    require_close("The final state", mine.answer, peer.answer, 1e-8)
    work = "cart-pole, one `step` of 1 ms with A and B"
    yield Row(work, mine.seconds / count, "one `advance`", peer.seconds / count, at_most=10)


def swing_up(quick: bool) -> Iterator[Row]:
    mine, peer = race(_our_swing_up(), _ipopts_swing_up(), rounds=2 if quick else 5)
    for cost in (mine.answer, peer.answer):
        require(np.isclose(cost, MINIMA, rtol=1e-5).any(), f"The cost {cost} is at no minimum.")
    notes = f"costs {mine.answer:.6f} and {peer.answer:.6f}"
    work = "cart-pole's swing-up in 40 intervals"
    yield Row(work, mine.seconds, "CasADi with Ipopt", peer.seconds, at_least=1, notes=notes)


def _our_swing_up() -> Callable[[], float]:
    (x, theta), u = mg.coordinates("x theta"), sp.Symbol("u")
    bob = mg.Particle((x + LENGTH * sp.sin(theta), -LENGTH * sp.cos(theta)), BOB)
    L = mg.lagrangian_of([mg.Particle((x, 0), CART), bob], (0, -GRAVITY))
    system = mg.build(
        mg.Lagrangian(L, [x, theta], forces={x: u}, params={u: 0}, outputs={"effort": u**2})
    )
    solve = partial(
        system.optimize,
        SPAN,
        integral="effort",
        controls=[u],
        final=dict(zip(system.states, GOAL, strict=True)),
        bounds={u: (-MOST_FORCE, MOST_FORCE)},
        intervals=INTERVALS,
    )
    return lambda: solve().cost


def _ipopts_swing_up() -> Callable[[], float]:
    """Multiple shooting with a node at each interval, and exact second derivatives."""
    y, u = casadi.SX.sym("y", 4), casadi.SX.sym("u")
    sin, cos = casadi.sin(y[1]), casadi.cos(y[1])
    pull = (u + BOB * sin * (LENGTH * y[3] ** 2 + GRAVITY * cos)) / (CART + BOB * sin**2)
    rates = casadi.vertcat(y[2:], pull, -(pull * cos + GRAVITY * sin) / LENGTH)
    rk4 = casadi.simpleRK(casadi.Function("rates", [y, u], [rates]), SUBSTEPS, 4).expand()
    nodes, forces = casadi.SX.sym("nodes", 4, INTERVALS - 1), casadi.SX.sym("forces", 1, INTERVALS)
    path, length = casadi.horzcat(np.zeros(4), nodes, np.array(GOAL)), SPAN / INTERVALS
    problem = {
        "x": casadi.veccat(nodes, forces),
        "f": length * casadi.sumsqr(forces),
        "g": casadi.vec(rk4.map(INTERVALS)(path[:, :-1], forces, length) - path[:, 1:]),
    }
    quiet = {"print_time": False, "ipopt.print_level": 0, "ipopt.sb": "yes"}
    solver = casadi.nlpsol("swing_up", "ipopt", problem, quiet)
    guess = np.append(np.linspace(0, GOAL, INTERVALS + 1)[1:-1], np.zeros(INTERVALS))
    limit = np.append(np.full(nodes.numel(), np.inf), np.full(INTERVALS, MOST_FORCE))
    return lambda: float(solver(x0=guess, lbx=-limit, ubx=limit, lbg=0, ubg=0)["f"])
