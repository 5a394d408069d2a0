"""Reads a URDF file into numbers: its links, and its joints in order from the root."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError
from modelgen.files import read_bytes
from modelgen.symbolic.checks import quoted

MAX_BYTES = 16 * 2**20
MAX_LINKS = 2_000
MAX_MOVING_JOINTS = 128

_KINDS = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar")
_NAMES_SHOWN = 6
# XML allows nothing before its declaration, but ROS does. White space moves behind it.
_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf)?([ \t\r\n]+)(<\?xml[^>]*>)")
_EXPAND = "Expand it first, as with `xacro robot.xacro > robot.urdf`."


@dataclass(frozen=True)
class Collision:
    """A <collision> element. One that cannot be used has only its `fault`, to raise if it is."""

    kind: str = ""  # "box", "sphere" or "cylinder"
    sizes: tuple[float, ...] = ()  # those of the box that just holds it
    origin: NDArray = field(default_factory=lambda: np.eye(4))
    fault: str = ""


@dataclass(frozen=True)
class Link:
    name: str
    mass: float
    com: NDArray
    inertia: NDArray  # about the centre of mass, in the link's axes
    collisions: tuple[Collision, ...] = ()


@dataclass(frozen=True)
class Mimic:
    leader: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    name: str
    kind: str
    parent: str
    child: str
    where: str  # the file, the line and the joint, for messages
    origin: NDArray  # 4x4, from the joint's axes to the parent link's
    axis: NDArray
    limits: tuple[float, float] = (-math.inf, math.inf)
    damping: float = 0
    friction: float = 0
    mimic: Mimic | None = None
    effort: float = 0  # the most that its motor gives, or 0 if that is not known


@dataclass(frozen=True)
class Tree:
    name: str
    root: str
    links: dict[str, Link]
    joints: dict[str, Joint]  # depth first, and otherwise as in the file


class _Element:
    """Unlike ElementTree's, it knows its line, and needs no prefix to be declared."""

    def __init__(self, tag: str, attributes: dict[str, str], where: str) -> None:
        self.tag, self.attributes, self.where = tag, attributes, where
        self.children: list[_Element] = []

    def fault(self, message: str) -> ModelError:
        return ModelError(f"{self.where}: {message}")

    def all(self, tag: str) -> list[_Element]:
        for child in self.children:
            if child.tag.startswith("xacro:"):
                raise child.fault(f"<{child.tag}> is a xacro macro, not URDF. {_EXPAND}")
        return [child for child in self.children if child.tag == tag]

    def one(self, tag: str) -> _Element:
        """An element that is left out stands as one with no attributes."""
        first, *others = self.all(tag) or [_Element(tag, {}, self.where)]
        for other in others:
            if other.attributes != first.attributes or other.children:
                raise other.fault(f"<{self.tag}> has a second <{tag}>. Keep one.")
        return first

    def text(self, key: str, default: str | None = None) -> str:
        value = self.attributes.get(key, "").strip() or default
        if value is None:
            raise self.fault(f'<{self.tag} {key}="..."> is missing. Add it.')
        if "${" in value or "$(" in value:
            raise self.fault(f"{key}={value!r:.60} is a xacro expression, not URDF. {_EXPAND}")
        return value

    def numbers(self, key: str, count: int, default: str | None, finite: bool = True) -> NDArray:
        text = self.text(key, default)
        try:
            values = np.array([float(word) for word in text.split()])
        except ValueError:
            values = np.empty(0)
        is_bad = ~np.isfinite(values) if finite else np.isnan(values)
        if len(values) != count or is_bad.any() or "_" in text:
            wanted = (
                "a finite number" if count == 1 else f"{count} finite numbers, parted by spaces"
            )
            raise self.fault(
                f"<{self.tag}> has {key}={text!r:.60}. Give {wanted}, with a point for decimals."
            )
        return values

    def number(self, key: str, default: str | None = None, finite: bool = True) -> float:
        return float(self.numbers(key, 1, default, finite)[0])

    def amount(self, key: str, default: str | None = None) -> float:
        if (value := self.number(key, default)) < 0:
            raise self.fault(f"<{self.tag}> has {key}={value:g}. Give zero or more.")
        return value


def read_urdf(file: Path) -> Tree:
    robot = _parse(file)
    if robot.tag != "robot":
        raise robot.fault(f"the root element is <{robot.tag}>, but a URDF's is <robot>.")
    link_elements, joint_elements = _by_name(robot, "link"), _by_name(robot, "joint")
    if not 0 < len(link_elements) <= MAX_LINKS:
        raise robot.fault(f"the robot has {len(link_elements):,} links. Use 1 to {MAX_LINKS:,}.")
    links = {name: _link(name, element) for name, element in link_elements.items()}
    joints = [_joint(name, element) for name, element in joint_elements.items()]
    if (moving := sum(joint.kind != "fixed" for joint in joints)) > MAX_MOVING_JOINTS:
        raise robot.fault(
            f"the robot has {moving:,} moving joints, past the limit of {MAX_MOVING_JOINTS}. "
            'Make those that you do not need type="fixed".'
        )
    root, ordered = _from_the_root(robot, links, joints)
    return Tree(robot.text("name", file.stem), root, links, ordered)


def _parse(file: Path) -> _Element:
    content = read_bytes(file, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ModelError(
            f"{file} is past the limit of {MAX_BYTES >> 20} MB for a URDF file. Remove its "
            "<visual> elements, which are not needed."
        )
    parser, open_elements = expat.ParserCreate(), [_Element("", {}, str(file))]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = _Element(tag, attributes, f"{file.name}, line {parser.CurrentLineNumber}")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise ModelError(
            f"{file}, line {parser.CurrentLineNumber}: the XML entity {name!r:.60} is refused, "
            "since entities can expand without end. Write their values out."
        )

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse_entity
    parser.EndElementHandler = lambda _: open_elements.pop()
    try:
        parser.Parse(_DECLARATION.sub(rb"\2\1", content, count=1), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        remedy = "Correct it there" + "; or, if that is an accent, save it as UTF-8" * (
            not content.isascii()
        )
        raise ModelError(f"{file} is not well-formed XML: {error}. {remedy}.") from None
    return open_elements[0].children[0]


def _by_name(robot: _Element, tag: str) -> dict[str, _Element]:
    found: dict[str, _Element] = {}
    for element in robot.all(tag):
        if found.setdefault(name := element.text("name"), element) is not element:
            raise element.fault(f"a second {tag} is named {name!r}. Rename one.")
    return found


def _link(name: str, element: _Element) -> Link:
    inertial, collisions = element.one("inertial"), tuple(map(_collision, element.all("collision")))
    if not inertial.children:
        return Link(name, 0.0, np.zeros(3), np.zeros((3, 3)), collisions)
    pose, moments = _origin(inertial), inertial.one("inertia")
    keys = [f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz"]
    # Products of inertia are often left out, and so is the whole element of a point mass.
    defaults = [None if key[1] == key[2] and moments.attributes else "0" for key in keys]
    inertia, R = np.reshape(list(map(moments.number, keys, defaults)), (3, 3)), pose[:3, :3]
    mass = inertial.one("mass").amount("value")
    return Link(name, mass, pose[:3, 3], R @ inertia @ R.T, collisions)


def _collision(element: _Element) -> Collision:
    try:
        shape, *others = element.one("geometry").children or [element.one("nothing")]
        if others or shape.tag not in ("box", "sphere", "cylinder"):
            what = (
                "several shapes" if others else f"a {shape.tag}" if shape.attributes else "no shape"
            )
            raise shape.fault(f"its <collision> is {what}.")
        if shape.tag == "box":
            sizes = shape.numbers("size", 3, None).tolist()
        else:
            width = 2 * shape.number("radius")
            sizes = [width, width, shape.number("length") if shape.tag == "cylinder" else width]
        if min(sizes) <= 0:
            raise shape.fault(f"its <{shape.tag}> has a size that is not positive.")
        return Collision(shape.tag, tuple(sizes), _origin(element))
    except ModelError as error:
        return Collision(fault=str(error))


def _joint(name: str, element: _Element) -> Joint:
    kind, where = element.text("type"), f"{element.where}: joint {name!r}"
    if kind not in _KINDS:
        raise ModelError(f"{where} has the type {kind!r:.60}. Use one of {quoted(_KINDS)}.")
    parent, child = (element.one(tag).text("link") for tag in ("parent", "child"))
    if kind in ("fixed", "floating"):
        return Joint(name, kind, parent, child, where, _origin(element), np.zeros(3))
    axis = element.one("axis").numbers("xyz", 3, "1 0 0")
    if not axis.any():
        raise ModelError(f"{where} has an axis of zero length. Give it a direction.")
    limit, dynamics, mimic = map(element.one, ("limit", "dynamics", "mimic"))
    lower, upper = -math.inf, math.inf
    if kind in ("revolute", "prismatic") and limit.attributes.keys() & {"lower", "upper"}:
        lower, upper = (limit.number(key, "0", finite=False) for key in ("lower", "upper"))
    follows = None
    if mimic.attributes and kind != "planar":
        multiplier, offset = mimic.number("multiplier", "1"), mimic.number("offset", "0")
        follows = Mimic(mimic.text("joint"), multiplier, offset)
    return Joint(
        name,
        kind,
        parent,
        child,
        where,
        _origin(element),
        axis / math.hypot(*axis),
        (lower, upper),
        dynamics.amount("damping", "0"),
        dynamics.amount("friction", "0"),
        follows,
        _effort(limit),
    )


def _effort(limit: _Element) -> float:
    """Only a slider's range depends on it, so a file that gives no proper one is still read."""
    try:
        return limit.amount("effort")
    except ModelError:
        return 0


def _origin(owner: _Element) -> NDArray:
    """Roll, pitch and yaw turn about the fixed x, y and z axes, in that order."""
    origin, pose = owner.one("origin"), np.eye(4)
    if "quat_xyzw" in origin.attributes:
        quaternion = origin.numbers("quat_xyzw", 4, None)
        if "rpy" in origin.attributes or not quaternion.any():
            raise origin.fault("<origin> needs either rpy, or a quat_xyzw that is not zero.")
        from scipy.spatial.transform import Rotation

        pose[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    for axis, angle in enumerate(origin.numbers("rpy", 3, "0 0 0")):
        rows, cosine, sine = [(axis + 1) % 3, (axis + 2) % 3], math.cos(angle), math.sin(angle)
        pose[rows] = np.array([[cosine, -sine], [sine, cosine]]) @ pose[rows]
    pose[:3, 3] = origin.numbers("xyz", 3, "0 0 0")
    return pose


def _from_the_root(
    robot: _Element, links: dict[str, Link], joints: list[Joint]
) -> tuple[str, dict[str, Joint]]:
    above: dict[str, Joint] = {}
    below: dict[str, list[Joint]] = {name: [] for name in links}
    close_it = "URDF holds a tree: cut the loop, and close it with robot.model(constraints=...)."
    for joint in joints:
        for name in (joint.parent, joint.child):
            if name not in links:
                raise ModelError(
                    f"{joint.where} names the link {name!r}, which is missing. Add it."
                )
        if (first := above.setdefault(joint.child, joint)) is not joint:
            raise ModelError(
                f"{joint.where} makes a loop, as {first.name!r} too has the child "
                f"{joint.child!r}. {close_it}"
            )
        below[joint.parent].append(joint)
    roots = [name for name in links if name not in above]
    if len(roots) > 1:
        raise robot.fault(
            f"the links {quoted(roots[:_NAMES_SHOWN])} are each the child of no joint, but a robot "
            "has one root. Join them, or remove those that are spare."
        )
    ordered, stack = {}, [joint for root in roots for joint in reversed(below[root])]
    while stack:
        joint = stack.pop()
        ordered[joint.name] = joint
        stack += reversed(below[joint.child])
    for joint in joints:
        if joint.name not in ordered:
            raise ModelError(f"{joint.where} is on or below a loop of joints. {close_it}")
    return roots[0], ordered
