"""Box2D on a pyramid of unit boxes, with its usual iterations and no sleep."""

import Box2D
import numpy as np


def run(centres: np.ndarray, friction: float, step: float, end: float) -> np.ndarray:
    """The final centres."""
    world = Box2D.b2World(gravity=(0, -9.81), doSleep=False)
    world.CreateStaticBody(position=(0, -1)).CreatePolygonFixture(box=(50, 1), friction=friction)
    boxes = [world.CreateDynamicBody(position=(z.real, z.imag)) for z in centres]
    for box in boxes:
        box.CreatePolygonFixture(box=(0.5, 0.5), density=1, friction=friction)
    for _ in range(round(end / step)):
        world.Step(step, 8, 3)
    return np.array([complex(*box.position) for box in boxes])
