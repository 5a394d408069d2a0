"""heyoka on the jack in the box: 16 terminal events, and the impact law in a Python callback."""

from functools import cache
from math import cos, sin
from pathlib import Path
from typing import Any

import heyoka as hy
import numpy as np

from benchmarks import jack_box
from benchmarks.jack_box import I_B, I_J, L_B, L_J, M_B, M_J, Run
from benchmarks.store import kept

hy.set_nthreads(1)
hy.llvm_state.set_diskcache_enabled(False)

_impact_times: list[float] = []  # shared here, because heyoka copies its callbacks


class Impact:
    """The elastic law of one corner on one wall, worked out by hand and kept to plain floats."""

    def __init__(self, corner: tuple[float, float], wall: tuple[float, float]) -> None:
        self.geometry = (*corner, *wall)

    def __call__(self, taylor: Any, sign: int) -> bool:
        state = taylor.state
        x_b, y_b, theta_b, x_j, y_j, theta_j, u_b, v_b, w_b, u_j, v_j, w_j = state.tolist()
        corner_x, corner_y, wall_x, wall_y = self.geometry
        c, s = cos(theta_b), sin(theta_b)
        n_x, n_y = c * wall_x - s * wall_y, s * wall_x + c * wall_y
        c, s = cos(theta_j), sin(theta_j)
        arm_j = (c * corner_x - s * corner_y) * n_y - (s * corner_x + c * corner_y) * n_x
        arm_b = arm_j + (x_j - x_b) * n_y - (y_j - y_b) * n_x
        approach = (u_j - u_b) * n_x + (v_j - v_b) * n_y + w_j * arm_j - w_b * arm_b
        impulse = 2 * approach / (1 / M_B + 1 / M_J + arm_b * arm_b / I_B + arm_j * arm_j / I_J)
        state[6] = u_b + impulse * n_x / M_B
        state[7] = v_b + impulse * n_y / M_B
        state[8] = w_b + impulse * arm_b / I_B
        state[9] = u_j - impulse * n_x / M_J
        state[10] = v_j - impulse * n_y / M_J
        state[11] = w_j - impulse * arm_j / I_J
        _impact_times.append(taylor.time)
        return True


def runs(starts: np.ndarray) -> list[Run]:
    taylor, found = _integrator(), []
    for start in starts:
        taylor.time, taylor.state[:] = 0.0, start
        taylor.reset_cooldowns()
        _impact_times.clear()
        _, _, _, steps, *_ = taylor.propagate_until(jack_box.END)
        found.append(Run(_impact_times.copy(), taylor.state.copy(), steps))
    return found


@cache
def _integrator() -> Any:
    return kept("heyoka-jack", _compile, [Path(__file__), Path(jack_box.__file__)])


def _compile() -> Any:
    q = x_b, y_b, theta_b, x_j, y_j, theta_j = hy.make_vars(*(f"q{i}" for i in range(6)))
    v = hy.make_vars(*(f"v{i}" for i in range(6)))
    inertias = (M_B, M_B, I_B, M_J, M_J, I_J)
    L = hy.sum([inertia / 2 * speed**2 for inertia, speed in zip(inertias, v, strict=True)])
    L += (jack_box.LIFT - M_B * jack_box.G) * y_b - M_J * jack_box.G * y_j
    L += jack_box.TORQUE * hy.cos(jack_box.OMEGA * hy.time) * theta_b

    # In the box's axes. All 16 gaps share four products and two sine-cosine pairs.
    c, s = hy.cos(theta_b), hy.sin(theta_b)
    centre = (c * (x_j - x_b) + s * (y_j - y_b), c * (y_j - y_b) - s * (x_j - x_b))
    c, s = L_J / 2 * hy.cos(theta_j - theta_b), L_J / 2 * hy.sin(theta_j - theta_b)
    offsets = {(1, 1): (c - s, c + s), (1, -1): (c + s, s - c)}
    events = []
    for corner in jack_box.CORNERS:
        right, up = np.sign(corner)
        offset = offsets[1, right * up]
        x, y = (a + b if right > 0 else a - b for a, b in zip(centre, offset, strict=True))
        for wall in jack_box.WALLS:
            along = x if wall[0] else y
            gap = L_B / 2 - along if sum(wall) > 0 else L_B / 2 + along
            falling = hy.event_direction.negative
            events.append(hy.t_event(gap, callback=Impact(corner, wall), direction=falling))
    start = np.array(jack_box.START, float)
    return hy.taylor_adaptive(
        hy.lagrangian(L, q, v),
        start,
        tol=jack_box.TOLERANCE,
        fast_math=True,
        slp_vectorize=True,
        t_events=events,
    )
