"""What a run's quantities measure and which body they belong to, and so its default panels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from modelgen.errors import ModelError
from modelgen.typing import Array
from modelgen.view import units

if TYPE_CHECKING:
    from modelgen.result import Result

Group = tuple[str | None, Sequence[str]]  # a panel's title, if its names will not do, and those

_STATES_APART = 6  # an ODE's states may be unrelated, so a few get a panel each
_BODIES_APART = 3  # more share their panels
_FLAT = 1 / 12  # of a panel's height: a curve that spans less looks flat
_PANELS_A_GROUP = 3
_STILL = 1e-9  # of the largest value in a group: a curve that spans less is a constant
# Names such as x, x2, x_b and box_x, for a model that says no more about them.
_WORDS = {
    "length": "[xyz]",
    "angle": r"\\?(?:var)?(?:theta|phi|psi|alpha|beta|gamma)|[θφϕψαβγ]|angle|roll|pitch|yaw",
    "quaternion": "q[wxyz]",
}
_NAMES = [
    (role, re.compile(form.format(words)))
    for form in (r".+_(?:{})", r"(?:{})(?:\d+|_.+)?")
    for role, words in _WORDS.items()
]
_RATE = re.compile(r"(.+?)((?:_d+ot)+)")


def coarse_groups(run: Result) -> list[Group]:
    """Positions, velocities, other states and energy."""
    positions, speeds, others = _parts(run)
    groups: list[Group] = [("positions", positions), ("velocities", speeds)]
    if len(others) <= _STATES_APART:
        groups += [(None, [name]) for name in others]
    else:
        groups.append(("other states" if positions else "states", others))
    groups.append((None, [] if run.energy is None else ["energy"]))
    return [(title, names) for title, names in groups if names]


def default_groups(run: Result, by_body: bool = True) -> list[Group]:
    """Those, parted by unit and by body. Where nothing tells the unit, they are parted by size."""
    roles, bodies = _roles(run), _bodies(run) if by_body else {}

    def key(name: str) -> tuple[Hashable, Hashable]:
        coordinate = coordinate_of(name, run)
        role = "angle" if name != coordinate and name[-3:-1] == "_w" else roles.get(coordinate)
        return bodies.get(coordinate), units.written(run.units.get(name)) or role

    groups: list[Group] = []
    for title, names in coarse_groups(run):
        alike = defaultdict(list)
        for name in names:
            alike[key(name)].append(name)
        parts = [
            part
            for (_, unit), members in alike.items()
            for part in ([members] if unit else _by_size(members, run))
        ]
        groups += [(title if len(parts) == 1 else None, part) for part in parts]
    return _joined_by_unit(groups, set(_parts(run)[2]), run.units)


def aspect_of(x: str, names: Sequence[str], run: Result) -> float | None:
    """For lengths against a length, their unit over its unit. None if they are anything else.

    A length with no unit is taken to be in that of the others.
    """
    lengths = {name for name, role in _roles(run).items() if role == "length"}
    if run.coordinates:  # outputs such as x_tip and y_tip go together
        twins = {name for name in names if name != x and _without_axis(name) == _without_axis(x)}
        lengths |= twins | {x} if twins else set()
    given = {name: run.units[name] for name in (x, *names) if name in run.units}
    if not (set(given.values()) <= set(units.METRES) and {x, *names} <= {*lengths, *given}):
        return None
    sizes = {units.METRES[given[name]] for name in names if name in given}
    if len(sizes) > 1:
        return None
    return sizes.pop() / units.METRES[given[x]] if sizes and x in given else 1.0


def unit_in_degrees(name: str, run: Result) -> str:
    """That of an angle, or of its rate, once it is turned from radians to degrees."""
    if name in run.units:
        if unit := units.in_degrees(run.units[name]):
            return units.written(unit)
        raise ModelError(
            f"{name!r} is in {run.units[name]!r}, not in radians, so it cannot be shown in "
            "degrees. Leave it out of degrees=."
        )
    rate = _RATE.fullmatch(name)
    base, order = (rate[1], rate[2].count("d")) if rate else (name, 0)
    order += base in _parts(run)[1]
    time = run.units.get("t", "time")
    return units.written(["deg", f"deg/{time}", f"deg/{time}**{order}"][min(order, 2)])


def _parts(run: Result) -> tuple[Sequence[str], Sequence[str], Sequence[str]]:
    """The coordinates, the speeds and the other states."""
    states, n = run.states, run.coordinates
    # A free frame has one speed fewer than coordinates.
    end = 2 * n - sum(q.endswith("_qw") and f"{q[:-3]}_wx" in states for q in states[:n])
    return states[:n], states[n:end], states[end:]


def coordinate_of(name: str, run: Result) -> str:
    """That of a speed, a momentum, a free frame's spin or their rates; or else the name itself."""
    others = re.sub("_d?dot$", "", name), name.removeprefix("p_"), re.sub("_w[xyz]$", "_qw", name)
    found = next((other for other in others if other != name and other in run), None)
    return name if found is None else coordinate_of(found, run)


def _without_axis(name: str) -> str:
    return name if _RATE.fullmatch(name) else re.sub(r"^[xyz](?=\d|_|$)|(?<=_)[xyz]$", "*", name)


def _role_by_name(name: str) -> str | None:
    return next((role for role, pattern in _NAMES if pattern.fullmatch(name)), None)


def _roles(run: Result) -> dict[str, str | None]:
    """Whether each coordinate is a length or an angle, by how it moves the scene or by its name."""
    roles = {name: _role_by_name(name) for name in run.states[: run.coordinates]}
    for shape in run.scene:
        roles |= {name: role for name, role in shape.get("coordinates", {}).items() if role}
    return roles


def _bodies(run: Result) -> dict[str, int]:
    """A number for each coordinate's body, if there are a few that each have several coordinates.

    Bodies that share a coordinate count as one. Where the scene lacks any, the names tell.
    """
    coordinates = run.states[: run.coordinates]
    owned = [set(shape.get("coordinates", ())) for shape in run.scene]
    if not set(coordinates) <= set().union(*owned):
        tags = defaultdict(set)
        for name in coordinates:
            tags[_tag(name)].add(name)
        owned = list(tags.values())
    body: dict[str, set[str]] = {}
    for own in filter(None, owned):
        if not own <= body.get(min(own), set()):
            joined = own.union(*(body.get(name, ()) for name in own))
            body |= dict.fromkeys(joined, joined)
    bodies = list({id(own): own for own in body.values()}.values())
    if len(bodies) > _BODIES_APART or any(len(own) < 2 for own in bodies):
        return {}
    return {name: index for index, own in enumerate(bodies) for name in own}


def _tag(name: str) -> str:
    """`b` for `x_b`, `2` for `theta2`, and `box` for `box_x`."""
    words = "|".join(_WORDS.values())
    found = re.fullmatch(rf"(.+)_(?:{words})|(?:{words})_?(\d+|(?<=_).+)", name)
    return found[1] or found[2] if found else ""


def _joined_by_unit(groups: list[Group], apart: set[str], given: Mapping[str, str]) -> list[Group]:
    """Of the states that had a panel each, those with one unit share the first's."""
    joined: dict[Hashable, tuple[str | None, list[str]]] = {}
    for index, (title, names) in enumerate(groups):
        unit = units.written(given.get(names[0])) if names[0] in apart else ""
        joined.setdefault(unit or index, (title, []))[1].extend(names)
    return list(joined.values())


def _by_size(names: Sequence[str], run: Result) -> list[list[str]]:
    """The names parted, so that no curve is flattened by a much larger one beside it."""
    parts = sorted(_alike([run[name] for name in names]), key=min)
    return [[names[index] for index in sorted(members)] for members in parts]


def _alike(curves: Sequence[Array]) -> list[list[int]]:
    """Groups of curves. Widest first, each goes into the narrowest group that leaves it visible."""
    finite = [values[np.isfinite(values)] for values in curves]
    if not all(map(len, finite)):
        return [list(range(len(curves)))]
    ends = np.array([(values.min(), values.max()) for values in finite])
    spans = ends[:, 1] - ends[:, 0]
    moves = spans > _STILL * np.abs(ends).max()

    def flattest(members: list[int]) -> float:
        moving = [spans[index] for index in members if moves[index]]
        return min(moving) / np.ptp(ends[members]) if moving else 1.0

    groups: list[list[int]] = []
    for index in np.argsort(-spans, kind="stable").tolist():
        scores = [flattest([*members, index]) for members in groups]
        if max(scores, default=0) < _FLAT and len(groups) < _PANELS_A_GROUP:
            groups.append([index])
        else:
            fitting = [
                g for g, s in zip(groups, scores, strict=True) if s >= min(_FLAT, max(scores))
            ]
            min(fitting, key=lambda members: np.ptp(ends[[*members, index]])).append(index)
    return groups
