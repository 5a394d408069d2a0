"""Robots as URDF files, which modelgen, Pinocchio and MuJoCo all read."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

AXES = ("1 0 0", "0 1 0", "0 0 1")
ARM = (-1, 0, 1, 2, 3, 4, 5)  # the link that each one hangs from
TREE = (-1, 0, 1, 2, 3, 4, *(5 if k % 6 == 0 else k - 1 for k in range(6, 24)))  # three limbs


def write_urdf(folder: str, parents: tuple[int, ...]) -> Path:
    """Links that hang down, with offset joints and centres of mass, and tilted inertias."""
    random, lines = np.random.default_rng(len(parents)), ['<link name="link_-1"/>']

    def near(size: float, z: float = 0) -> str:
        return " ".join(f"{x:.3f}" for x in random.uniform(-size, size, 3) + [0, 0, z])

    for k, parent in enumerate(parents):
        lines.append(
            f'<joint name="joint_{k}" type="continuous"><parent link="link_{parent}"/>'
            f'<child link="link_{k}"/><origin xyz="{near(0.02, -0.25)}"/>'
            f'<axis xyz="{AXES[k % 3]}"/></joint>'
            f'<link name="link_{k}"><inertial><origin xyz="{near(0.02, -0.12)}" rpy="{near(0.3)}"/>'
            '<mass value="1"/><inertia ixx="0.02" iyy="0.025" izz="0.01" ixy="0" ixz="0" iyz="0"/>'
            "</inertial></link>"
        )
    file = Path(folder, "robot.urdf")
    file.write_text("\n".join(['<robot name="robot">', *lines, "</robot>"]), encoding="utf-8")
    return file


def example_robots() -> Path:
    """The folder of the package example-robot-data's robots."""
    package = distribution("example-robot-data")
    return Path(package.locate_file("cmeel.prefix/share/example-robot-data/robots"))
