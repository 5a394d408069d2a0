"""An arm from a URDF file swings round at its waist, and pushes a crate along the floor."""

from pathlib import Path

import sympy as sp

import modelgen as mg

robot = mg.Robot.from_urdf(Path(__file__).with_name("arm.urdf"))
mass, mu, stiffness, damping = sp.symbols("mass mu stiffness damping")

crate = mg.Body(mg.Frame().free("crate"), mass, "uniform", shape=mg.Box(0.25, 0.25, 0.25))
law = {"restitution": 0, "friction": mu}

# Each joint is drawn to its target by a spring and a damper.
waist, shoulder, elbow = robot.q
targets = {waist: 0.6 * sp.tanh(mg.t - 1.5), shoulder: 1.35, elbow: 0.85}
forces = {x: stiffness * (to - x) - damping * x.diff(mg.t) for x, to in targets.items()}

model = robot.model(
    bodies=[crate],
    q=crate.frame.q,
    forces=forces,
    contacts=[
        mg.between(robot.solids(["forearm", "tool"]), crate, **law),
        mg.on_ground(crate, **law),
    ],
    params={mass: 2, mu: 0.4, stiffness: 600, damping: 30},
    initial={waist: -0.55, shoulder: 1.39, elbow: 0.86, "crate_x": 0.76, "crate_z": 0.125},
    scene=[mg.Ground(), robot, crate],
    name="arm_and_crate",
)
