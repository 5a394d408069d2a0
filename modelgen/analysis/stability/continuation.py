"""A branch of equilibria or cycles, by pseudo-arclength continuation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import brentq

from modelgen.analysis.stability.equilibria import equilibrium
from modelgen.analysis.stability.families import Cycles, Equilibria, Family
from modelgen.analysis.stability.orbits import Orbit
from modelgen.compiled import Compiled
from modelgen.errors import ModelgenError, SimulationError
from modelgen.files import PathLike
from modelgen.newton import Residual, solve
from modelgen.quantities import look_up
from modelgen.runtime.backend import Request
from modelgen.typing import Array, Key

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 1000
_LONGEST, _SHORTEST = 0.04, 1e-7  # steps, with each variable in its own size
_STRAIGHT = 0.97  # the cosine of the most that a branch may turn in a step
_SMALL = 0.01  # of the largest state: the least size of another
_CORRECTIONS = 8
_NEUTRAL = 1e-6  # a growth that counts as none
_LOCATED = 1e-10  # of a step: how well a bifurcation is found


@dataclass(frozen=True, eq=False, repr=False)
class Branch:
    """Equilibria or cycles along a parameter, as `System.continuation` returns them.

    `branch[name]` gives a state, the parameter, or a cycle's "period", at each point. A cycle's
    states are those just after its event.

    Attributes:
        model: The model's name.
        parameter: The parameter's name.
        units: The model's units, by name.
        stable: Whether each point is stable.
        bifurcations: Pairs of a kind and the parameter's value. The kinds are "fold", "hopf",
            "flip", "torus", and "branch" where another branch crosses.
        success: False if it ended early, at a graze, by closing on itself, or after 1,000 points.
        message: Where and why it ended.
    """

    model: str
    parameter: str
    points: dict[str, Array]  # the states, the parameter, and for cycles "period"
    stable: Any
    bifurcations: list[tuple[str, float]]
    success: bool
    message: str
    units: dict[str, str] = field(default_factory=dict)
    marked: tuple[int, ...] = ()  # the point of each bifurcation

    def __len__(self) -> int:
        return len(self.stable)

    def __repr__(self) -> str:
        kinds = "".join(f", a {kind} at {value:.6g}" for kind, value in self.bifurcations)
        return f"<Branch of {self.model!r} in {self.parameter!r}: {len(self)} points{kinds}>"

    def __getitem__(self, name: Key) -> Array:
        return look_up(name, self.points, "quantity")

    def plot(
        self,
        name: Key,
        *,
        path: PathLike | None = None,
        ax: Axes | None = None,
        title: str | None = None,
    ) -> Figure:
        """Plot a state against the parameter, with unstable parts dashed. Returns the figure.

        Args:
            name: The state, or "period".
            path: A file to save, in any Matplotlib format.
            ax: Your own Axes.
            title: Replaces the default title.
        """
        from modelgen.view.plots.of_branch import plot_branch

        return plot_branch(self, name, path, ax, title)


@dataclass(frozen=True)
class _Station:
    near: Residual[Array]
    tangent: Array  # of unit length, with each variable in its own size
    values: Any  # the spectrum, the least stable first
    growth: Array

    @property
    def z(self) -> Array:
        return self.near.point

    @property
    def unstable(self) -> int:
        return int((self.growth > _NEUTRAL).sum())


def continuation(
    compiled: Compiled,
    request: Request,
    start: Orbit | None,
    index: int,
    to: float,
    report: Callable[[float], None] | None,
) -> Branch:
    """Without an orbit, it starts at the equilibrium near the request's start."""
    names = compiled.names
    family: Family = (
        Equilibria(compiled, request, equilibrium(compiled, request), index)
        if start is None
        else Cycles(compiled, request, start, index)
    )
    path = _Path(family, to)
    fault = path.follow(report)
    ending = fault or "reached its end."
    z = np.array([station.z for station in path.stations])
    points = dict(zip(names.states, z.T, strict=False)) | {names.params[index]: z[:, -1]}
    if isinstance(family, Cycles):
        points.setdefault("period", np.array([family.period(each) for each in z]))
    return Branch(
        model=names.model,
        parameter=names.params[index],
        points=points,
        stable=np.array([not station.unstable for station in path.stations]),
        bifurcations=[(kind, float(z[row, -1])) for row, kind in path.kinds.items()],
        success=fault is None,
        message=f"At {names.params[index]} = {z[-1, -1]:.9g} the branch {ending}",
        units=dict(names.units),
        marked=tuple(path.kinds),
    )


class _Path:
    def __init__(self, family: Family, to: float) -> None:
        self._family, self._to = family, to
        self._largest = abs(family.start)
        self._span = abs(to - family.start[-1]) or 1
        self._onwards = np.eye(len(family.start))[-1] * (1 if to >= family.start[-1] else -1)
        first = family.residual(family.start)
        self.stations = [self._corrected(first, 0 * self._onwards, self._onwards)]
        self.kinds: dict[int, str] = {}  # of the stations that are bifurcations

    @property
    def _weights(self) -> Array:
        """One over each variable's size."""
        states = self._largest * self._family.measured
        sizes = np.maximum(states, _SMALL * states[:-1].max() or 1)
        sizes[-1] = self._span
        return self._family.measured / sizes

    def follow(self, report: Callable[[float], None] | None) -> str | None:
        """Returns why it ended early, or None."""
        length = _LONGEST / 4
        while self.stations[-1].z[-1] != self._to:
            if len(self.stations) >= _MOST_POINTS:
                return f"has run on for {_MOST_POINTS:,} points, and may never turn back."
            try:
                has_closed = self._advance(length)
            except ModelgenError as error:
                if (length := length / 2) < _SHORTEST:
                    return f"ends, as at a graze or where a contact changes. {error}"
                continue
            if has_closed:
                return "closes on itself."
            length = min(1.5 * length, _LONGEST)
            if report:
                report(len(self.stations))
        return None

    def _advance(self, length: float) -> bool:
        """Adds one step's stations. Returns whether it came back to the start."""
        last, weights = self.stations[-1], self._weights
        tangent = last.tangent / np.linalg.norm(last.tangent * weights)
        change, normal = length * tangent, tangent
        found = self._corrected(last.near, change, normal)
        if (found.z[-1] - self._to) * (last.z[-1] - self._to) <= 0:
            part = (self._to - last.z[-1]) / (found.z[-1] - last.z[-1])
            onwards = np.sign(found.z[-1] - last.z[-1]) * abs(self._onwards)
            found = self._corrected(last.near, part * (found.z - last.z), onwards)
            found.z[-1] = self._to
        chord = (found.z - last.z) * weights
        turn = _cosine(found.tangent * weights, tangent * weights)
        if min(turn, _cosine(chord, tangent * weights)) < _STRAIGHT:
            raise SimulationError("It turns a corner there.")
        for kind, station in list(self._bifurcations(last, found, tangent)):
            self.kinds[len(self.stations)] = kind
            self.stations.append(station)
        self.stations.append(found)
        self._largest = np.maximum(self._largest, abs(found.z))
        home = (self.stations[0].z - last.z) * weights
        is_passed = 0 < home @ chord <= chord @ chord and _cosine(home, chord) > _STRAIGHT
        return bool(is_passed and len(self.stations) > 2)

    def _corrected(self, near: Residual[Array], change: Array, normal: Array) -> _Station:
        """The root in the plane, across `normal`, through a point that is moved by `change`."""
        aim, weights = near.moved(change), self._weights
        across = normal * weights**2 / np.linalg.norm(normal * weights)
        free: list[Residual[Array]] = []

        def in_plane(z: Array) -> Residual[Array]:
            free.append(own := self._family.residual(z))
            return replace(
                own,
                at=lambda trial: np.append(own.at(trial), across @ (trial - aim)),
                slopes=np.vstack([own.slopes, across @ own.directions]),
                scales=np.append(own.scales, abs(across @ own.directions).max()),
                tolerance=np.append(np.broadcast_to(own.tolerance, len(own.scales)), _SHORTEST**2),
            )

        last, _ = solve(in_plane, aim, _CORRECTIONS)
        if not last.is_met.all():
            raise SimulationError("Newton's method finds nothing beyond it.")
        tangent = last.directions @ last.inverse[:, -1]
        values, growth = self._family.spectrum(last.point)
        order = np.argsort(-growth, kind="stable")
        return _Station(free[-1], tangent, values[order], growth[order])

    def _bifurcations(
        self, last: _Station, found: _Station, tangent: Array
    ) -> Iterator[tuple[str, _Station]]:
        """Each is where one more of the spectrum, or one less, is unstable."""
        located = []
        at = partial(self._between, last, found, tangent)
        for k in range(*sorted((last.unstable, found.unstable))):
            level = 0 if min(last.growth[k], found.growth[k]) < -_NEUTRAL else _NEUTRAL
            part = brentq(lambda x, k=k, y=level: at(x).growth[k] - y, 0, 1, xtol=_LOCATED)
            value, station = (last if last.unstable > k else found).values[k], at(part)
            is_pair = abs(station.values[k].imag) > _NEUTRAL**0.25 * abs(found.values).max()
            if not (is_pair and value.imag < 0):
                located.append((part, is_pair, station.values[k].real, station))
        has_folded = last.tangent[-1] * found.tangent[-1] < 0
        if has_folded and not located:  # it turns back with no change of stability: a pitchfork
            yield "branch", at(brentq(lambda x: at(x).tangent[-1], 0, 1, xtol=_LOCATED**0.25))
        for _, is_pair, real, station in sorted(located, key=lambda each: each[0]):
            if is_pair:
                yield "torus" if self._family.is_of_cycles else "hopf", station
            elif self._family.is_of_cycles and real < 0:
                yield "flip", station
            else:
                yield "fold" if has_folded else "branch", station

    def _between(self, last: _Station, found: _Station, tangent: Array, part: float) -> _Station:
        if part in (0, 1):
            return found if part else last
        return self._corrected(last.near, part * (found.z - last.z), tangent)


def _cosine(a: Array, b: Array) -> float:
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + np.finfo(float).tiny))
