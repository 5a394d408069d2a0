"""The jack in the box as it is usually done: `lambdify`, and `solve_ivp` from impact to impact.

`solve_ivp` sees an event only if a gap's sign differs between the ends of a step, so it misses
brief impacts. A `max_step` slows it down and is no cure: 0.02 still misses the third.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from scipy.integrate import solve_ivp

from benchmarks import jack_box
from benchmarks.jack_box import I_B, I_J, M_B, M_J, G, Run

INERTIAS = np.array([M_B, M_B, I_B, M_J, M_J, I_J])


class Jack:
    def __init__(self) -> None:
        t, state = sp.Symbol("t"), sp.symbols("y:12")
        q, v = state[:6], state[6:]
        torque = jack_box.TORQUE * sp.cos(jack_box.OMEGA * t)
        forces = [0, jack_box.LIFT - M_B * G, torque, 0, -M_J * G, 0]

        def numeric(expression: Any) -> Callable[..., Any]:
            function = sp.lambdify([t, state], expression, "math", cse=True)
            return lambda time, y: function(time, y.tolist())  # floats beat NumPy's scalars

        gaps = [_gap(q, corner, wall) for corner in jack_box.CORNERS for wall in jack_box.WALLS]
        self.rhs = numeric([*v, *(f / m for f, m in zip(forces, INERTIAS, strict=True))])
        self.gradients = [numeric([gap.diff(x) for x in q]) for gap in gaps]
        self.events: list[Any] = [numeric(gap) for gap in gaps]
        for event in self.events:
            event.terminal, event.direction = True, -1

    def run(self, start: np.ndarray) -> Run:
        t, y, impacts, steps = 0.0, start, [], 0
        while True:
            flight = solve_ivp(
                self.rhs,
                (t, jack_box.END),
                y,
                method="DOP853",
                events=self.events,
                rtol=jack_box.TOLERANCE,
                atol=jack_box.TOLERANCE,
            )
            t, y = flight.t[-1], flight.y[:, -1].copy()
            steps += len(flight.t) - 1
            if flight.status != 1:
                return Run(impacts, y, steps)
            struck = next(index for index, times in enumerate(flight.t_events) if len(times))
            gradient = np.array(self.gradients[struck](t, y))
            response = gradient / INERTIAS
            y[6:] -= 2 * (gradient @ y[6:]) / (gradient @ response) * response
            impacts.append(t)


def _gap(q: Any, corner: tuple[float, float], wall: tuple[float, float]) -> sp.Expr:
    def turned(vector: tuple[float, float], angle: sp.Expr) -> sp.Matrix:
        return sp.rot_ccw_axis3(angle)[:2, :2] * sp.Matrix(vector)

    point = sp.Matrix(q[3:5]) + turned(corner, q[5]) - sp.Matrix(q[:2])
    return jack_box.L_B / 2 - point.dot(turned(wall, q[2]))
