"""Unitree's Go2, of example-robot-data, squats on its feet, beside MuJoCo.

Its joints' damping and friction are taken out, its feet are spheres, and each joint has PD control.
The error is the largest in any coordinate at the end, against the default method.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks.accuracy import require
from benchmarks.robots import example_robots
from benchmarks.table import Row
from benchmarks.timing import race

END, STEP, GAIN, DAMPING, FOOT, FRICTION, GOAL = 2.0, 1e-3, 60, 2, 0.022, 0.8, 0.02
LEGS = "FL", "FR", "RL", "RR"
STANCE, SQUAT = np.tile([0, 0.8, -1.6], 4), np.tile([0, 0.15, -0.3], 4)
HEIGHT = 2 * 0.213 * np.cos(0.8) + FOOT


def bare_urdf(folder: str) -> Path:
    tree = ElementTree.parse(example_robots() / "go2_description/urdf/go2.urdf")
    for part in tree.getroot():
        for child in [x for x in part if x.tag in ("dynamics", "visual", "collision")]:
            part.remove(child)
        if part.tag == "link" and part.get("name").endswith("_foot"):
            shape = f'<collision><geometry><sphere radius="{FOOT}"/></geometry></collision>'
            part.append(ElementTree.fromstring(shape))
    tree.write(path := Path(folder, "go2.urdf"))
    return path


def model(file: Path, is_controlled: bool) -> mg.Lagrangian:
    robot = mg.Robot.from_urdf(file, floating=True)
    joints = [x for x in robot.q if "joint" in x.name]
    feet = [mg.Body(robot.frames[f"{leg}_foot"], shape=mg.Sphere(FOOT), name=leg) for leg in LEGS]
    targets = STANCE + SQUAT * (1 - sp.cos(2 * sp.pi * mg.t))
    laws = zip(joints, targets, strict=True) if is_controlled else ()
    return robot.model(
        forces={x: GAIN * (target - x) - DAMPING * x.diff(mg.t) for x, target in laws},
        contacts=[mg.on_ground(foot, restitution=0, friction=FRICTION) for foot in feet],
        initial=dict(zip(joints, STANCE, strict=True)) | {"base_z": HEIGHT + 1e-3},
    )


def peer_of(file: Path, is_controlled: bool):
    import mujoco

    spec = mujoco.MjSpec.from_file(str(file))
    spec.worldbody.first_body().add_freejoint()
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    for geom in spec.geoms:
        geom.friction[0] = FRICTION
    for joint in (x for x in spec.joints if x.type == mujoco.mjtJoint.mjJNT_HINGE):
        motor = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        if is_controlled:
            motor.set_to_position(kp=GAIN, kv=DAMPING)
    spec.option.timestep, spec.option.cone = STEP, mujoco.mjtCone.mjCONE_ELLIPTIC
    if is_controlled:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    soft = spec.compile()
    return soft, mujoco.MjData(soft)


def squats(quick: bool) -> Iterator[Row]:
    import mujoco
    from mujoco import rollout

    with tempfile.TemporaryDirectory() as folder:
        file = bare_urdf(folder)
        inside, outside = (mg.build(model(file, own)) for own in (True, False))
        (soft, data), (plain, plain_data) = (peer_of(file, own) for own in (True, False))
    times = STEP * np.arange(1, round(END / STEP) + 1)
    targets = STANCE + SQUAT * (1 - np.cos(2 * np.pi * (times[:, None] - STEP)))
    exact = inside.simulate(END, t_eval=[END], rtol=1e-8).y[:19, -1]
    fixed, loose = {"method": "moreau", "step": STEP}, {"rtol": 1e-5, "atol": 1e-5}

    def ticked(**options: Any) -> np.ndarray:
        simulation, efforts = outside.start(**options), outside.params
        for time, target in zip(times.tolist(), targets, strict=True):
            y = simulation.y
            simulation.set(
                dict(
                    zip(
                        efforts,
                        (GAIN * (target - y[7:19]) - DAMPING * y[25:]).tolist(),
                        strict=True,
                    )
                )
            )
            simulation.advance(time)
        return simulation.y

    def peer_ticked() -> np.ndarray:
        mujoco.mj_resetData(plain, plain_data)
        plain_data.qpos[:] = inside.y0[:19]
        for target in targets:
            plain_data.ctrl[:] = (
                GAIN * (target - plain_data.qpos[7:]) - DAMPING * plain_data.qvel[6:]
            )
            mujoco.mj_step(plain, plain_data)
        return plain_data.qpos.copy()

    own = (
        lambda: inside.simulate(END, t_eval=[END], **fixed).y[:, -1],
        lambda: rollout.rollout(soft, data, np.r_[0, inside.y0], targets)[0][0, -1, 1:],
    )
    for work, jobs, most in (
        ("", own, 2),
        (", with torques from Python", (partial(ticked, **fixed), peer_ticked), 2.5),
        (", likewise, by the default method at 1e-5", (partial(ticked, **loose), peer_ticked), 2.5),
    ):
        mine, peer = race(*jobs, rounds=2 if quick else 5)
        errors = [np.abs(lap.answer[:19] - exact).max() for lap in (mine, peer)]
        require(errors[0] < GOAL, f"modelgen: the Go2 is off by {errors[0]:.2g}.")
        notes = f"off by {errors[0]:.1g} and {errors[1]:.1g}"
        yield Row(
            f"The Go2 squats for 2 s{work}",
            mine.seconds,
            "MuJoCo",
            peer.seconds,
            at_most=most,
            notes=notes,
        )
