"""Robots' Jacobians beside Pinocchio's, and many states in one call beside heyoka's `cfunc`."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks.accuracy import require_close
from benchmarks.robots import example_robots
from benchmarks.table import Row
from benchmarks.timing import race

ROBOTS = (  # with whether the base floats, and the target
    ("the Panda", "panda_description/urdf/panda.urdf", False, 1),
    ("the Go2", "go2_description/urdf/go2.urdf", True, 2.2),
    ("Talos", "talos_data/robots/talos_reduced.urdf", True, 4),
)
CALLS, POINTS = 50, 1000


def rigid_urdf(name: str, folder: str) -> Path:
    """Without the damping, friction and mimic joints that Pinocchio's algorithm leaves out."""
    tree = ElementTree.parse(example_robots() / name)
    for part in tree.getroot():
        for child in [x for x in part if x.tag in ("dynamics", "mimic", "visual", "collision")]:
            part.remove(child)
    tree.write(path := Path(folder, "robot.urdf"))
    return path


def robot_jacobians(quick: bool) -> Iterator[Row]:
    for title, name, floating, most in ROBOTS[: 2 if quick else 3]:
        ours, theirs = _jacobian_costs(name, floating, rounds=3 if quick else 15)
        peer = "Pinocchio's `computeABADerivatives`"
        yield Row(f"`jac` of {title}, called from Python", ours, peer, theirs, at_most=most)


def _jacobian_costs(name: str, floating: bool, rounds: int) -> tuple[float, float]:
    """The base is at rest, so that the joints' part is the same in both conventions."""
    import pinocchio

    with tempfile.TemporaryDirectory() as folder:
        file = rigid_urdf(name, folder)
        system = mg.build(mg.Robot.from_urdf(file, floating=floating).model())
        root = [pinocchio.JointModelFreeFlyer()] * floating
        model = pinocchio.buildModelFromUrdf(str(file), *root)
    joints = list(model.names)[1 + floating :]
    places, speeds = ([system.states.index(x + end) for x in joints] for end in ("", "_dot"))
    y, data, rest = system.y0.copy(), model.createData(), np.zeros(model.nv)
    y[places + speeds] = np.random.default_rng(0).uniform(-1, 1, 2 * len(joints))
    q, v = pinocchio.neutral(model), rest.copy()
    q[-len(joints) :], v[-len(joints) :] = y[places], y[speeds]

    def repeated(call: Any, *arguments: Any) -> Any:
        for _ in range(CALLS):
            found = call(*arguments)
        return found

    mine, peer = race(
        partial(repeated, system.jac, 0.0, y),
        partial(repeated, pinocchio.computeABADerivatives, model, data, q, v, rest),
        rounds=rounds,
    )
    expected = np.hstack([x[-len(joints) :, -len(joints) :] for x in peer.answer[:2]])
    found = mine.answer[np.ix_(speeds, places + speeds)]
    require_close(f"The Jacobian of {name}", found, expected, 1e-8 * np.abs(expected).max())
    return mine.seconds / CALLS, peer.seconds / CALLS


def cart_lagrangian(q: Any, v: Any, library: Any) -> Any:
    """A double pendulum on a cart, with unit masses and links, in absolute angles."""
    sin, cos = library.sin, library.cos
    across, up, height, total = v[0], 0, 0, v[0] ** 2 / 2
    for angle, rate in zip(q[1:], v[1:], strict=True):
        across, up, height = across + cos(angle) * rate, up + sin(angle) * rate, height - cos(angle)
        total += (across**2 + up**2) / 2 - 9.81 * height
    return total


def many_states(quick: bool) -> Iterator[Row]:
    import heyoka as hy

    hy.set_nthreads(1)
    own = mg.coordinates("x a b")
    system = mg.build(mg.Lagrangian(cart_lagrangian(own, [x.diff(mg.t) for x in own], sp), own))
    q, v = ([hy.expression(f"{x}{i}") for i in range(3)] for x in "qv")
    rates = [rate for _, rate in hy.lagrangian(cart_lagrangian(q, v, hy), q, v)]
    slopes = [hy.diff(rate, x) for rate in rates for x in q + v]
    y = np.random.default_rng(0).normal(size=(6, POINTS))
    for name, wanted, most in ("rhs", rates, 2), ("jac", slopes, 3):
        theirs = hy.cfunc(wanted, q + v, fast_math=True)
        jobs = partial(getattr(system, name), 0.0, y), partial(theirs, y)
        jobs[0]()  # compiles the lanes
        mine, peer = race(*jobs, rounds=3 if quick else 15)
        require_close(f"The cart's {name}", mine.answer.reshape(-1, POINTS), peer.answer, 1e-9)
        work = f"`{name}` of {POINTS:,} states of a double pendulum on a cart"
        yield Row(work, mine.seconds, "heyoka's `cfunc`", peer.seconds, at_most=most)
