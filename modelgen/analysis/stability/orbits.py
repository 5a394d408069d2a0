"""Cycles through an event, by Newton's method on its return map."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from modelgen.analysis.stability.floquet import LocalMap
from modelgen.analysis.stability.return_map import ReturnMap
from modelgen.compiled import Compiled
from modelgen.errors import SimulationError
from modelgen.newton import Residual, solve
from modelgen.quantities import listed
from modelgen.runtime import arguments
from modelgen.runtime.backend import Request
from modelgen.typing import Array, Key

_ITERATIONS = 60
_CLOSED = 1e-8  # of each variable's size; Newton's method goes on for as long as it gains
_MOST_GAIN = 1e4  # on that, where an unstable cycle magnifies the errors of its run
_NEUTRAL = 1e-9  # a direction that changes the miss this little lies along a family of cycles
_CONSERVED = 1e3  # times rtol: the change of the energy in a cycle, beside its terms
_NEAR = 0.1  # of the energy's terms
_STABLE = 1 + 1e-6


class CycleSection(NamedTuple):
    """How an orbit was found, so that it can be followed."""

    source: int
    occurrences: int
    ignored: Any  # for each state
    p: Array


@dataclass(frozen=True, eq=False)
class Orbit:
    """A cycle, as `System.periodic_orbit` returns it.

    `orbit[name]` gives a state, or a parameter that an event resets.

    Attributes:
        y: The state just after the event.
        t: The time of that event. It gives the phase if the model depends on time.
        period: The time of one cycle.
        floquet: The return map's multipliers, the largest first, without the 1 along the motion. A
            clock's cycle has one for every state. A reset or a plastic impact that forgets a
            direction gives a 0.
        states: The names of the entries of `y`.
        params: The parameters that events reset, just after the event. Each is part of the cycle,
            unless it only drifts, as a counter does, or is overwritten before it is used.
    """

    y: Array
    t: float
    period: float
    floquet: Any
    states: tuple[str, ...]
    params: dict[str, float]
    section: CycleSection = field(repr=False)

    @property
    def stable(self) -> bool:
        """Whether no multiplier's size exceeds 1 by more than 1e-6. A neutral cycle is stable."""
        return bool((np.abs(self.floquet) <= _STABLE).all())

    def __getitem__(self, state: Key) -> float:
        """A state, or a parameter that an event resets."""
        index = arguments.index_of(state, (*self.states, *self.params), "state")
        return float([*self.y, *self.params.values()][index])


def periodic_orbit(
    compiled: Compiled, request: Request, event: Any, ignore: Any, count: int
) -> Orbit:
    names, n = compiled.names, len(compiled.names.states)
    source = arguments.index_of(event, compiled.model.sources, "event or contact")
    variables = names.states + names.reset_params
    ignored = np.isin(range(n), [arguments.index_of(k, variables, "state") for k in listed(ignore)])
    step = ReturnMap(compiled, request, source, count)
    timed = compiled.description.depends_on_time
    search = CycleSearch(step, ignored, timed)
    try:
        keeps_energy = compiled.model.has_energy and search.conserves(step.start, request.rtol)
        if keeps_energy is None:
            found = search.from_start()
            if keeps_energy := search.conserves(found, request.rtol):
                search.check_energy_near(found)
        point = search.at_start_energy() if keeps_energy else search.from_start()
        is_driven = step.is_clock or timed
        if not is_driven and step.fastest_rate(point) < _CLOSED * step.fastest_rate(step.start):
            raise SimulationError("The motion dies away to an equilibrium.")
    except SimulationError as failure:
        raise SimulationError(
            f"No cycle through {step.label} was found. {failure} Start nearer to one with "
            "initial, and list the states that drift in ignore."
        ) from None
    local = LocalMap(step, point, ignored, timed)
    if local.overwritten.any():  # the last cycle left these, one drift behind the next
        point = np.where(local.overwritten, 2 * local.end - step(local.end), point)
    return Orbit(
        y=point[:n],
        t=float(point[-1]),
        period=float(local.end[-1] - point[-1]),
        floquet=local.multipliers(request.rtol),
        states=names.states,
        params=dict(zip(names.reset_params, point[n:-1].tolist(), strict=True)),
        section=CycleSection(source, count, ignored, request.p),
    )


@dataclass(frozen=True)
class CycleSearch:
    step: ReturnMap
    ignored: Any  # for each state
    timed: bool
    energy: float | None = None  # which the cycle must have

    def conserves(self, start: Array, rtol: float) -> bool | None:
        """Whether a start and its neighbours keep their energy. None if it makes no cycle."""
        step = self.step
        with suppress(SimulationError):
            point = step.enter(start)
            local = self.local(point)
            before, after = (step.energy_gradient(at, local.sizes) for at in (point, local.end))
            error = _CONSERVED * max(rtol, _CLOSED**2) * abs(before).sum()
            energies = [step.energy(at) for at in (start, point, local.end)]
            slopes = (after @ local.slopes - before) @ local.directions
            return bool(np.ptp(energies) < error and (abs(slopes) < _CONSERVED * error).all())
        return None

    def check_energy_near(self, cycle: Array) -> None:
        """A start that escapes may lie beside an unstable cycle, or beside none."""
        start = self.step.start
        wanted, found = self.step.energy(start), self.step.energy(cycle)
        if abs(found - wanted) > _NEAR * abs(self.step.energy_gradient(start, abs(start))).sum():
            raise SimulationError(
                f"The start has the energy {wanted:.6g} and escapes, and the nearest cycle has "
                f"{found:.6g}."
            )

    def at_start_energy(self) -> Array:
        energy = self.step.energy(self.step.start)
        try:
            return replace(self, energy=energy).from_start()
        except SimulationError as failure:
            raise SimulationError(
                f"It must have the start's energy of {energy:.6g}. {failure}"
            ) from None

    def from_start(self) -> Array:
        try:
            return self._find(self.step.start)
        except SimulationError:
            with suppress(SimulationError):
                return self._find(self.step.rewind(self.step.start))
            raise

    def local(self, point: Array) -> LocalMap:
        return LocalMap(self.step, point, self.ignored, self.timed)

    def _find(self, given: Array) -> Array:
        failure = SimulationError(f"The run reaches {self.step.label} only once.")
        for point in self._starts(given):
            try:
                return self._converge(point)
            except SimulationError as error:
                failure = error
        raise failure

    def _starts(self, given: Array) -> list[Array]:
        """The guess as it is, and after running to the event: an unstable cycle needs the first."""
        entered, found, n = self.step.enter(given), [], len(self.ignored)
        placed = np.concatenate(
            [given[:n], entered[n:-1], (entered if self.step.is_clock else given)[-1:]]
        )
        movable = np.append(np.arange(len(given) - 1) < n, not self.step.is_clock)
        for point in (entered, self.step.project(placed, np.ones(len(given)), movable)):
            with suppress(SimulationError):
                end = self.step(point)
                found.append((np.linalg.norm((end - point)[:n][~self.ignored]), end, point))
        # The guess may lie just before the event, where it only seems to close.
        periods = [end[-1] - point[-1] for _, end, point in found]
        whole = [each for each, time in zip(found, periods, strict=True) if time > periods[0] / 2]
        return [point for _, _, point in sorted(whole, key=lambda each: each[0])]

    def _converge(self, point: Array) -> Array:
        last, _ = solve(self.residual, point, _ITERATIONS)
        if not last.is_met.all():
            raise SimulationError(
                f"The nearest run misses its start by {abs(last.values).max():.3g} of its size."
            )
        return last.point

    def residual(self, point: Array) -> Residual[Array]:
        local = self.local(point)
        point = np.where(local.constant, local.end, point)
        slopes = self._slopes(local, point)
        return Residual(
            point,
            at=partial(self.miss, local),
            moved=lambda change: self.step.project(point + change, local.sizes, local.movable),
            directions=local.sizes[:, None] * local.directions,
            slopes=slopes,
            scales=np.ones(len(slopes)),
            tolerance=_CLOSED * abs(slopes).sum(axis=1).clip(1, _MOST_GAIN),
            flat=_NEUTRAL,
        )

    def miss(self, local: LocalMap, point: Array) -> Array:
        once = self.step(point)
        twice = self.step(once) if local.needs_two else once
        miss = _compare(local, (once - point) / local.sizes, (twice - once) / local.sizes)
        if self.energy is None:
            return miss
        scale = abs(self.step.energy_gradient(local.end, local.sizes)).sum()
        return np.append(miss, (self.step.energy(point) - self.energy) / scale)

    def _slopes(self, local: LocalMap, point: Array) -> Array:
        start = local.directions
        once = local.slopes @ start
        twice = self.step.slopes(local.end, local.sizes) @ once if local.needs_two else once
        slopes = _compare(local, once - start, twice - once)
        if self.energy is None:
            return slopes
        scale = abs(self.step.energy_gradient(local.end, local.sizes)).sum()
        return np.vstack([slopes, self.step.energy_gradient(point, local.sizes) @ start / scale])


def _compare(local: LocalMap, first: Array, second: Array) -> Array:
    """What must vanish, given the changes over one cycle and over the next."""
    if not local.needs_two:
        return first[local.closes]
    return np.concatenate(
        [first[local.closes], second[local.closes], (second - first)[local.hidden]]
    )
