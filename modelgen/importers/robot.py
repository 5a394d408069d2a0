"""A robot's frames and bodies, and its Lagrangian model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.files import PathLike, as_path
from modelgen.importers.urdf import Joint, Link, Tree, read_urdf
from modelgen.mechanics.bodies import Bodies, Body
from modelgen.mechanics.energies import lagrangian_of, listed_bodies
from modelgen.mechanics.frames import Frame
from modelgen.mechanics.shapes import Box, Sphere
from modelgen.model.events import Contact, as_contacts, freeze
from modelgen.model.keywords import added_forces
from modelgen.model.kinds import Lagrangian
from modelgen.quantities import alternatives, listed
from modelgen.symbolic.checks import as_dict
from modelgen.symbolic.expressions import entries, name_of, t
from modelgen.typing import Scalars
from modelgen.warning import warn

_ROUNDING = 1e-15  # what is left of cos(pi / 2), which as a true zero costs nothing
_PLANAR_PARTS = ("x", "y", "angle")


class Robot:
    """A tree of links from a URDF file. Make one with `Robot.from_urdf`.

    Attributes:
        name: The robot's name in the file.
        q: The coordinates: one named after each joint that moves, depth first from the root.
        frames: Each link's `Frame`, by the link's name.
        bodies: Each link's `Body`, with its mass and inertia, by the link's name.
    """

    def __init__(self, tree: Tree, floating: bool = False) -> None:
        self.name, self._tree = tree.name, tree
        root = Frame("world").free("base") if floating else Frame(tree.root)
        root.root.is_any_root = True
        self.q: tuple[sp.Expr, ...] = root.q
        # Each link rides on the frame of the nearest joint that moves, at a constant pose.
        self._mounts = {tree.root: (root, np.eye(4))}
        for joint in tree.joints.values():
            self._mounts[joint.child] = self._mount(joint)
        self.frames = {name: _placed(*mount, name) for name, mount in self._mounts.items()}
        self.bodies = {name: _body(frame, tree.links[name]) for name, frame in self.frames.items()}
        self.loose_links = {x.child for x in tree.joints.values() if x.kind == "floating"}
        self._merged = self._merge_links()
        if not self._merged:
            raise ModelError(
                f"The robot {self.name!r} has no moving mass. Give <inertial> to the links beyond "
                "a joint that moves, or pass floating=True to set the root link free."
            )

    @classmethod
    def from_urdf(cls, path: PathLike, *, floating: bool = False) -> Robot:
        """Reads a URDF file.

        Args:
            path: The file.
            floating: Whether the root link is a free frame, named `base`. Otherwise it is fixed.
        """
        return cls(read_urdf(as_path(path)), floating)

    def __repr__(self) -> str:
        return f"<Robot {self.name!r}: {', '.join(map(name_of, self.q))}>"

    def solids(self, links: str | Iterable[str] | None = None) -> list[Body]:
        """A massless `Body` for each `<collision>` box and sphere, to give contacts to.

        Each is named after its link, and numbered if the link has several, as in `foot_2`.

        Args:
            links: The names of the links, by default all. A mesh or a cylinder in one is an error,
                and so is a named link with no `<collision>`.
        """
        names = list(self.frames if links is None else map(str, listed(links)))
        for name in names:
            if name not in self.frames:
                raise ModelError(
                    f"The robot has no link {name!r}. {alternatives(name, [*self.frames])}"
                )
            given = self._tree.links[name].collisions
            unfit = [each for each in given if each.kind not in ("box", "sphere")]
            faults = [each.fault or "it has a cylinder." for each in unfit]
            for fault in faults if given or links is None else ["it has no <collision>."]:
                raise ModelError(
                    f"The link {name!r} cannot collide: {fault} Only valid boxes and spheres in "
                    "the file do. Or give it a shape of your own, as "
                    f"mg.Body(robot.frames[{name!r}], shape=mg.Sphere(radius))."
                )
        return [body for name in dict.fromkeys(names) for _, body in self.shapes[name]]

    @cached_property
    def shapes(self) -> dict[str, list[tuple[str, Body]]]:
        """By link, the kind of each `<collision>` box, sphere and cylinder, with a massless body.

        A cylinder's body is the box that just holds it.
        """
        found: dict[str, list[tuple[str, Body]]] = {name: [] for name in self.frames}
        taken = set(self.frames)
        for link, (frame, pose) in self._mounts.items():
            for each in (x for x in self._tree.links[link].collisions if x.kind):
                numbered = (f"{link}_{number}" for number in count(2))
                name = next(x for x in numbered if x not in taken) if found[link] else link
                taken.add(name)
                sizes = [sp.Float(size) for size in each.sizes]
                shape = Sphere(sizes[0] / 2) if each.kind == "sphere" else Box(*sizes)
                body = Body(_placed(frame, pose @ each.origin, name), shape=shape, name=name)
                body.part_of = self
                found[link].append((each.kind, body))
        return found

    def model(
        self,
        *,
        gravity: Scalars = (0, 0, -9.81),
        limits: bool = True,
        bodies: Bodies = (),
        q: Any = (),
        **keywords: Any,
    ) -> Lagrangian:
        """The robot's Lagrangian model.

        Each joint has a parameter `<joint>_effort`, and the file's damping and friction.

        Args:
            gravity: A vector in the root's axes.
            limits: Whether the joints' limits are plastic contacts. A joint whose limits exclude 0
                starts at their middle.
            bodies: More bodies and particles, beside the robot. They are drawn with it.
            q: Their coordinates, which follow the robot's own.
            **keywords: Any of `Lagrangian`'s. `forces`, `contacts` and `params` add to the robot's.
        """
        others, q = listed_bodies(bodies, "bodies"), (*self.q, *entries(q))
        joints = [j for j in self._tree.joints.values() if _has_one_axis(j) and not j.mimic]
        if not keywords.get("constraints"):
            self._check_masses(joints, as_dict(keywords.get("drivers"), "drivers"))
        efforts = {joint.name: sp.Symbol(f"{joint.name}_effort") for joint in joints}
        params = as_dict(keywords.pop("params", None), "params")
        given = {str(getattr(key, "name", key)): key for key in params}
        defaults = {x: params.pop(given.get(x.name), 0) for x in efforts.values()}
        joints = [self._within_followers(joint) for joint in joints]
        middles = {j.name: _middle(*j.limits) for j in joints if _middle(*j.limits)}
        if isinstance(guess := keywords.get("guess") or {}, Mapping):
            keywords["guess"] = middles | {name_of(key): value for key, value in guess.items()}
        stops = [stop for joint in joints if limits for stop in _stops(joint)]
        keywords = {"scene": [self, *others], "name": self.name} | keywords
        model = Lagrangian(
            lagrangian_of(self._merged + others, gravity),
            q,
            forces=added_forces(q, self._forces(efforts), keywords.pop("forces", None)),
            contacts=[*stops, *as_contacts(keywords.pop("contacts", None))],
            params=defaults | params,
            **keywords,
        )
        spans = {efforts[j.name].name: (-j.effort, j.effort) for j in joints if j.effort}
        freeze(model, spans=tuple(spans.items()))
        return model

    def _mount(self, joint: Joint) -> tuple[Frame, NDArray]:
        frame, pose = self._mounts[joint.parent]
        pose = pose @ joint.origin
        if joint.kind == "fixed":
            return frame, pose
        if joint.kind == "floating":
            free = _placed(frame, pose, f"{joint.name}:origin").free(joint.name)
            self.q += free.q
            return free, np.eye(4)
        # The joint moves about or along one of the axes of a frame that is turned to suit it.
        axis, turn = _aligned(joint.axis)
        seat = _placed(frame, pose @ turn, f"{joint.name}:origin")
        offsets, sense = [sp.S.Zero] * 3, round(joint.axis @ turn[:3, axis])
        if joint.kind == "planar":
            own = [_coordinate(f"{joint.name}_{part}") for part in _PLANAR_PARTS]
            offsets[axis - 2], offsets[axis - 1], angle = own[0], sense * own[1], own[2]
        else:
            own = [] if joint.mimic else [_coordinate(joint.name)]
            angle = self._position(joint)
        if joint.kind == "prismatic":
            offsets[axis], angle = sense * angle, sp.S.Zero
        self.q += tuple(own)
        return seat.child(joint.child, *offsets, angle=sense * angle, axis="xyz"[axis]), turn.T

    def _position(self, joint: Joint) -> sp.Expr:
        """A joint's angle or travel, in the coordinate that it follows."""
        scale, shift, seen = 1.0, 0.0, {joint.name}
        while mimic := joint.mimic:
            leader = self._tree.joints.get(mimic.leader)
            if leader is None or leader.name in seen or leader.kind in ("floating", "planar"):
                raise ModelError(
                    f"{joint.where} mimics {mimic.leader!r}, which is "
                    f"{'missing' if leader is None else 'no joint that it can follow'}. Name a "
                    "revolute, continuous or prismatic joint that does not follow it in turn."
                )
            scale, shift, joint = scale * mimic.multiplier, shift + scale * mimic.offset, leader
            seen.add(joint.name)
        lead = sp.S.Zero if joint.kind == "fixed" else _coordinate(joint.name)
        return _number(scale) * lead + _number(shift)

    def _within_followers(self, leader: Joint) -> Joint:
        """The joint, with its limits narrowed to those of its mimics. Real files give some mimics
        limits that would leave their leader no room, and those are passed over."""
        x, (lower, upper) = _coordinate(leader.name), leader.limits
        for joint in self._tree.joints.values():
            if joint.mimic and (position := self._position(joint)).has(x):
                scale, shift = float(position.diff(x)), float(position.subs(x, 0))
                low, high = [(end - shift) / scale for end in joint.limits]
                low, high = (low, high) if scale > 0 else (high, low)
                if max(low, lower) < min(high, upper):
                    lower, upper = max(low, lower), min(high, upper)
        return replace(leader, limits=(lower, upper))

    def _merge_links(self) -> list[Body]:
        """One body for all the links that are fixed to each other."""
        groups: dict[Frame, list[Link]] = {}
        for name, (frame, pose) in self._mounts.items():
            link, R = self._tree.links[name], pose[:3, :3]
            if link.mass or link.inertia.any():
                moved = Link(name, link.mass, R @ link.com + pose[:3, 3], R @ link.inertia @ R.T)
                groups.setdefault(frame, []).append(moved)
        moving = {frame: links for frame, links in groups.items() if frame.parent}
        return [_body(frame, _composite(links)) for frame, links in moving.items()]

    def _check_masses(self, joints: list[Joint], drivers: dict[Any, Any]) -> None:
        loaded = {frame for body in self._merged for frame in body.frame.lineage()}
        settled = set(map(name_of, drivers))
        for joint in filter(_has_one_axis, self._tree.joints.values()):
            if self._mounts[joint.child][0] in loaded:
                settled |= {name_of(x) for x in self._position(joint).atoms(sp.Function)}
        for joint in joints:
            if joint.name not in settled:
                raise ModelError(
                    f"{joint.where} moves no mass. Give <inertial> to the link {joint.child!r}, "
                    'make the joint type="fixed", or prescribe its motion in drivers.'
                )

    def _forces(self, efforts: dict[str, sp.Symbol]) -> dict[str, sp.Expr]:
        """A mimic joint's damping and friction act on its leader, through their ratio."""
        forces = dict(efforts)
        for joint in filter(_has_one_axis, self._tree.joints.values()):
            position = self._position(joint)
            for x in position.atoms(sp.Function):
                ratio, rate = abs(position.diff(x)), x.diff(t)
                forces[name_of(x)] -= ratio**2 * _number(joint.damping) * rate
                forces[name_of(x)] -= ratio * _number(joint.friction) * sp.sign(rate)
        for joint in self._tree.joints.values():
            if joint.kind == "planar":
                if joint.friction:
                    raise ModelError(
                        f"{joint.where} is planar and has friction, which is ambiguous there. "
                        "Remove it, and give the force that you mean in forces=."
                    )
                for name in (f"{joint.name}_{part}" for part in _PLANAR_PARTS):
                    forces[name] = -_number(joint.damping) * _coordinate(name).diff(t)
        return forces


def _has_one_axis(joint: Joint) -> bool:
    return joint.kind in ("revolute", "continuous", "prismatic")


def _coordinate(name: str) -> sp.Expr:
    return sp.Function(name)(t)


def _number(value: float) -> sp.Expr:
    """Whole numbers stay exact, so that products with 0 and 1 vanish."""
    return sp.Integer(int(value)) if value in (-1, 0, 1) else sp.Float(value)


def _numbers(values: NDArray) -> list[sp.Expr]:
    """Without the entries that are only rounding beside the largest."""
    kept = np.where(np.abs(values) > _ROUNDING * np.abs(values).max(), values, 0)
    return [_number(value) for value in kept.ravel().tolist()]


def _aligned(direction: NDArray) -> tuple[int, NDArray]:
    """An axis, and the least turn that lays it along the direction or against it."""
    axis, turn = int(np.abs(direction).argmax()), np.eye(4)
    along = direction * np.sign(direction[axis])
    skew = np.outer(along, turn[axis, :3]) - np.outer(turn[axis, :3], along)
    turn[:3, :3] += skew + skew @ skew / (1 + along[axis])
    return axis, turn


def _placed(frame: Frame, pose: NDArray, name: str) -> Frame:
    if (pose == np.eye(4)).all():
        return frame
    rotation, origin = _numbers(pose[:3, :3]), _numbers(pose[:3, 3])
    rows = [[*rotation[3 * i : 3 * i + 3], origin[i]] for i in range(3)]
    return frame.child(name, transform=[*rows, [0, 0, 0, 1]])


def _body(frame: Frame, link: Link) -> Body:
    body = Body(frame, _number(link.mass), com=_numbers(link.com), name=link.name)
    # Real files hold inertias that no solid has, which Body would refuse.
    body.inertia = sp.ImmutableMatrix(3, 3, _numbers((link.inertia + link.inertia.T) / 2))
    return body


def _composite(links: list[Link]) -> Link:
    """By the parallel axis theorem."""
    mass = sum(link.mass for link in links)
    com = sum((link.mass / (mass or 1) * link.com for link in links), np.zeros(3))
    inertia = np.zeros((3, 3))
    for link in links:
        arm = link.com - com
        inertia += link.inertia + link.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return Link(links[0].name, mass, com, inertia)


def _middle(lower: float, upper: float) -> float:
    """Where a joint starts. One with a single limit that excludes 0 starts on it."""
    ends = [end for end in (lower, upper) if math.isfinite(end)]
    return 0 if lower <= 0 <= upper or lower > upper or not ends else sum(ends) / len(ends)


def _stops(joint: Joint) -> list[Contact]:
    (lower, upper), x = joint.limits, _coordinate(joint.name)
    if lower > upper:
        raise ModelError(
            f"{joint.where} has its lower limit, {lower:g}, above its upper one, {upper:g}. Swap "
            "them, or pass limits=False."
        )
    if lower == upper:
        warn(
            f"{joint.where} has both limits at {lower:g}, so it cannot move. Widen them, make it "
            'type="continuous", or pass limits=False.'
        )
    gaps = {"lower": (lower, x - lower), "upper": (upper, upper - x)}
    return [
        Contact(gap, restitution=0, name=f"{joint.name}:{side}")
        for side, (end, gap) in gaps.items()
        if math.isfinite(end)
    ]
