"""MuJoCo on rough bodies, at a step of 1 ms. `rollout` keeps its loop in C."""

from __future__ import annotations

import mujoco
import numpy as np
from mujoco import rollout

STEP = 1e-3
# Contacts are springs. The damping ratio is that of a spring with the restitution asked for.
WORLD = """
<mujoco>
  <option timestep="{step}" cone="elliptic" solver="{solver}"/>
  <default><geom friction="{friction}" solref="0.01 {damping}"/></default>
  <worldbody><geom type="plane" size="0 0 1"/>{contents}</worldbody>
</mujoco>
"""
WALLS = """
<geom type="plane" size="0 0 1" zaxis="1 0 0"/>
<geom type="plane" size="0 0 1" zaxis="-1 0 0" pos="{width} 0 0"/>
"""
DISC = """
<body>
  <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 -1 0"/>
  <inertial pos="0 0 0" mass="1" diaginertia="0.125 0.125 0.125"/>
  <geom size="0.5"/>
</body>
"""
FURTHER_WALLS = """
<geom type="plane" size="0 0 1" zaxis="0 1 0"/>
<geom type="plane" size="0 0 1" zaxis="0 -1 0" pos="0 {width} 0"/>
"""
SPHERE = """<body><freejoint/><geom size="0.5" mass="1"/></body>"""
CUBE = """<body><freejoint/><geom type="box" size="{half} {half} {half}" mass="{mass}"/></body>"""


class World:
    def __init__(
        self, contents: str, restitution: float, friction: float, solver: str = "Newton"
    ) -> None:
        damping = -np.log(restitution) / np.hypot(np.pi, np.log(restitution))
        text = WORLD.format(
            step=STEP, damping=damping, friction=friction, contents=contents, solver=solver
        )
        self._model = mujoco.MjModel.from_xml_string(text)
        self._data = mujoco.MjData(self._model)

    def run(self, start: np.ndarray, end: float) -> np.ndarray:
        """The state after each step, (states, steps)."""
        steps = round(end / STEP)
        states, _ = rollout.rollout(self._model, self._data, np.r_[0.0, start], nstep=steps)
        return states[0, :, 1:].T


def discs(count: int, width: float, restitution: float, friction: float) -> World:
    """Each has the coordinates of ours: across, up, and its angle."""
    return World(WALLS.format(width=width) + count * DISC, restitution, friction)


def spheres(count: int, width: float, restitution: float, friction: float) -> World:
    walls = (WALLS + FURTHER_WALLS).format(width=width)
    return World(walls + count * SPHERE, restitution, friction, "CG")


def cubes(
    count: int, size: float, mass: float, restitution: float, friction: float, width: float = 0
) -> World:
    """Their state is laid out as that of free frames. With a `width` they are in a bin."""
    contents = count * CUBE.format(half=size / 2, mass=mass)
    if not width:
        return World(contents, restitution, friction)
    return World(
        (WALLS + FURTHER_WALLS).format(width=width) + contents, restitution, friction, "CG"
    )
