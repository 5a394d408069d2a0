"""One run: step until a guard crosses zero, act on it, and start again."""

from __future__ import annotations

from contextlib import suppress
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError, SimulationError
from modelgen.reference.clocks import Clocks
from modelgen.reference.constraints import LEAST_MOMENT
from modelgen.reference.crossings import Crossing, Watch
from modelgen.reference.guards import rounding
from modelgen.reference.jumps import Jump
from modelgen.reference.linear import Inertia
from modelgen.reference.motion import Instant
from modelgen.reference.record import Record
from modelgen.reference.stepper import Step, Stepper
from modelgen.reference.symbols import NotCovered
from modelgen.result import Result
from modelgen.runtime.backend import Request
from modelgen.runtime.status import advice_on_sides
from modelgen.typing import Array

if TYPE_CHECKING:
    from modelgen.reference.backend import Reference

MAX_REBUFFS = 20  # times in a row that the motion beyond a switch points back at it
MAX_AT_ONCE = 10_000  # crossings with no time passing
LAST_TIME = 1e30  # an endless run that gets this far will never end
CAUTIOUS_STEP = 1e-7  # of the span: the first step, where the equations have just changed


class ComesToRest(SimulationError):
    """The motion stays on a contact or a switch, which only the compiled backend can follow."""


class Run:
    """Its `time` is counted from the start."""

    _watch: Watch

    def __init__(self, system: Reference, request: Request) -> None:
        self._system, self._request = system, request
        self._model, self._guards, self._jumps = system.model, system.guards, system.jumps
        self._end = request.t1 - request.t0
        self._direction = -1.0 if self._end < 0 else 1.0
        self._stepper = Stepper(system.motion, system.constraints, request)
        self._ranks = self._stepper.ranks
        self._record = Record(system.observer, system.names, request, self._ranks.velocities)
        self._time, self._p = 0.0, request.p
        self._y = system.start_state(request.t0, request.initial, request.p, request.guess)
        self._stopped_by: str | None = None
        self._rebuffs = self._at_once = 0
        self._was_reset = np.zeros_like(self._guards.is_contact)
        self._clocks = Clocks(self._model.events, self._direction)
        self._stop = request.t1
        self._events = slice(len(self._model.contacts), len(self._guards.labels))  # of the guards
        self._fired = [0] * len(self._model.events)
        self._began = perf_counter()

    @property
    def _t(self) -> float:
        return self._stop if self._time == self._stepper.end else self._request.t0 + self._time

    @property
    def _now(self) -> Instant:
        return Instant(self._t, self._y, self._p)

    def finish(self) -> Result:
        try:
            self._begin()
            while self._time != self._end and self._stopped_by is None:
                self._advance()
                if np.isinf(self._end) and abs(self._time) > LAST_TIME:
                    raise SimulationError(
                        f"The endless run has reached t = {self._t:.12g}, and nothing has ended "
                        "it. Check the terminal event, or give t_span an end."
                    )
                if self._request.progress:
                    self._request.progress(self._t)
            self._record.sample_end(*self._now, self._stopped_by is not None)
        except SimulationError as error:
            with suppress(SimulationError):
                self._record.sample_end(*self._now, stopped=True)
            error.result = self._result(success=False, message=str(error))
            raise
        if self._stopped_by is None:
            return self._result()
        message = f"Event {self._stopped_by!r} stopped the run."
        return self._result(stopped_by=self._stopped_by, message=message)

    def _result(self, **ending: Any) -> Result:
        stats = {
            "steps": self._stepper.steps,
            "events": self._record.event_count,
            "evaluations": self._stepper.evaluations,
            "seconds": perf_counter() - self._began,
        }
        return self._record.result(self._time, self._y, stats=stats, **ending)

    def _begin(self) -> None:
        if self._direction > 0:
            self._y = self._jumps.corners.at_start(self._now)
        point = self._now
        self._system.constraints.observe(*point, self._ranks)
        self._system.motion.inertia(*point).check()
        values, slack = self._guards.checked(*point), 10 * rounding(self._guards.values, *point)
        inside = self._guards.is_contact & (values < -slack) & self._guards.apply(*point)
        inside[np.flatnonzero([c.may_start_behind for c in self._model.contacts])] = False
        if inside.any():
            index = inside.argmax()
            contact = self._model.contacts[index]
            raise ModelError(
                f"contact {contact.name!r} starts {-values[index]:.3g} inside its wall. "
                + advice_on_sides(contact.side == "initial", contact.assumed is None)
            )
        kinks = self._guards.is_kink & (np.abs(values) <= slack)
        if self._end and kinks.any():
            self._pass_kinks(kinks, slack, values >= -slack, at_start=True)
        self._restart(slack, cautious=bool(self._model.constraints or self._guards.is_switch.any()))

    def _advance(self) -> None:
        step = self._stepper.step()
        self._record.keep(step)
        crossing = self._watch.first_crossing(step, step.end == self._stepper.end)
        if crossing is None:
            time, y = step.end, step.y
        else:
            beyond = crossing.jump or self._guards.is_switch[crossing.guard]
            time = crossing.far if beyond else crossing.near
            # A projection must not make the jump that a kink calls for.
            y = step.at(time)
            if not self._is_on_kink(crossing, Instant(self._request.t0 + time, y, self._p)):
                y = self._state(step, time)
        self._record.sample_before(time, lambda at: self._state(step, at), self._p)
        self._at_once = self._at_once + 1 if abs(time) <= abs(self._time) * (1 + 1e-14) else 0
        self._time, self._y = time, y
        if self._at_once > MAX_AT_ONCE:
            raise self._rests("events pile up with no time passing")
        if crossing is not None:
            self._act(crossing, step)
        elif self._clocks.due(self._t).any():
            clock = self._events.start + int(self._clocks.due(self._t).argmax())
            self._act(Crossing(clock, time, time, jump=True), step)

    def _is_on_kink(self, crossing: Crossing, point: Instant) -> bool:
        guards = self._guards
        if not guards.is_kink.any():
            return False
        on_zero = np.abs(guards.values(*point)) <= 10 * rounding(guards.values, *point)
        return bool(guards.is_kink[crossing.guard] or (on_zero & guards.is_kink).any())

    def _state(self, step: Step, time: float) -> Array:
        time = sorted([step.start, time, step.end])[1]
        t = self._request.t0 + time
        return self._system.constraints.project(t, step.at(time), self._p, self._ranks)

    def _act(self, crossing: Crossing, step: Step) -> None:
        guards, watch, guard = self._guards, self._watch, crossing.guard
        point = self._now
        values, applies = guards.checked(*point), guards.apply(*point)
        near, far = (
            guards.values(self._request.t0 + time, step.at(time), self._p)
            for time in (crossing.near, crossing.far)
        )
        # Whatever else is at zero, as far as the time and the state can tell, is there with it.
        slack = 10 * rounding(guards.values, *point) + watch.slack * ~watch.has_left
        if not crossing.jump:
            slack += 2 * np.abs(values - near) + 2 * np.abs(far - near) * ~guards.is_switch[guard]
            slack[guard] += abs(values[guard])
        headings = self._direction * guards.headings(*point)
        crossed = (np.abs(values) <= slack) & (watch.sides * headings < 0)
        crossed[guard] = not crossing.jump
        crossed &= watch.has_left & applies
        guards.check_conditions(crossed, *point)

        if guards.is_contact[guard] and applies[guard] and watch.sides[guard] > 0:
            name = self._model.contacts[guard].name
            if crossing.jump:
                raise SimulationError(
                    f"At t = {self._t:.12g} the gap of contact {name!r} jumps below zero. Make it "
                    "continuous, or give each face a contact of its own, with when=."
                )
            if not watch.has_left[guard] or headings[guard] >= 0:
                raise self._rests(f"contact {name!r} comes to rest")
        elif guards.is_switch[guard]:
            self._rebuffs = self._rebuffs + 1 if headings[guard] == watch.sides[guard] else 0
            if self._rebuffs > MAX_REBUFFS:
                raise self._rests("the motion sticks on a switch, as under dry friction")
        elif self._was_reset[guard] and not watch.has_left[guard]:
            raise self._rests(f"{guards.labels[guard]} fires ever faster")

        blur = slack
        if (kinks := crossed & guards.is_kink).any():
            blur = self._pass_kinks(kinks, slack, watch.sides > 0)
            slack = np.where(guards.is_switch, slack, blur)
        arrived = self._y
        if not self._would_stop(crossed):
            self._strike(self._touching(slack, watch.sides > 0))
        was_struck, is_replaced = self._y is not arrived, self._fire(crossed, slack)
        sides = watch.sides * ~crossed * watch.has_left
        if self._stopped_by is None:
            if not is_replaced:
                goes_on = self._direction * guards.headings(*self._now) * watch.sides < 0
                self._cross_corner(crossed & (goes_on | (not was_struck)), blur)
            self._restart(slack, cautious=guards.is_switch[guard])
            self._fire_jumped(sides, slack)

    def _would_stop(self, crossed: NDArray[np.bool_]) -> bool:
        """Whether an event among these ends the run, which then has no impact at this instant."""
        sides, events = self._watch.sides[self._events], self._model.events
        return any(
            is_crossed and event.direction != side and fired + 1 == event.terminal
            for event, is_crossed, side, fired in zip(
                events, crossed[self._events], sides, self._fired, strict=False
            )
        )

    def _fire_jumped(self, sides: Array, slack: Array) -> None:
        """Fires the events on forces that have jumped from these sides."""
        guards = self._guards
        while guards.is_on_force.any() and self._stopped_by is None:
            jumped = guards.is_on_force & (sides != 0) & (self._watch.sides != sides)
            if not jumped.any():
                return
            self._watch.sides[jumped] = sides[jumped]
            self._fire(jumped & guards.apply(*self._now), slack, clocks=False)
            sides = sides * ~jumped
            if self._stopped_by is None:
                self._restart(slack, cautious=True)

    def _moment(self, switches: NDArray[np.bool_], slack: Array) -> float:
        """The time, in the run's direction, in which these switches get clear of zero."""
        longest = self._guards.time_to_clear(*self._now, slack)[switches].max()
        return self._direction * max(longest, 4 * np.spacing(abs(self._t)), LEAST_MOMENT)

    def _pass_kinks(
        self,
        kinks: NDArray[np.bool_],
        slack: Array,
        in_front: NDArray[np.bool_],
        at_start: bool = False,
    ) -> Array:
        """Goes on to just beyond switches in the constraints. Returns the guards' slack there."""
        guards, motion, (t, y, p) = self._guards, self._system.motion, self._now
        moment = self._moment(kinks, slack)
        drift = moment * motion.rates(t, y, p, self._ranks.velocities)
        before = self._now if at_start else Instant(t - moment, y - drift, p)
        if abs(self._time + moment) < abs(self._end):
            self._time += moment
        else:
            self._time = self._stepper.end = self._end
            self._stop = t + moment
        self._y = y + drift
        slack = slack + np.nan_to_num(np.abs(guards.values(*self._now) - guards.values(t, y, p)))
        # To move what a switch is on might take the state back across it.
        on = set().union(*(guards.expressions[i].free_symbols for i in np.flatnonzero(kinks)))
        pinned = np.array([x in on for x in motion.symbols.y])
        jump = self._jumps.follow(before, self._now, np.zeros_like(pinned), pinned, self._ranks)
        inertia = self._take(jump, slack, in_front)
        if inertia is not None:
            self._strike(self._touching(slack, in_front), inertia)
        return slack

    def _take(self, jump: Jump, slack: Array, in_front: NDArray[np.bool_]) -> Inertia | None:
        """Moves to the jump's end, if no contact is in the way. Returns its `inertia`."""
        guards = self._guards
        for y in jump.path if self._model.contacts else ():
            point = self._t, y, self._p
            inside = guards.is_contact & in_front & (guards.values(*point) < -slack)
            if (inside := inside & guards.apply(*point)).any():
                raise NotCovered(
                    f"At t = {self._t:.12g} a step in the constraints pushes against contact "
                    f'{self._model.contacts[inside.argmax()].name!r}, which only backend="c" can '
                    "follow. Use that."
                )
        self._y = jump.y
        return jump.inertia

    def _cross_corner(self, crossed: NDArray[np.bool_], blur: Array) -> None:
        guards, corners, rank = self._guards, self._jumps.corners, self._ranks.velocities
        if not (crossed & (guards.is_corner | guards.is_in_momenta)).any():
            return
        crossed = crossed & (np.abs(guards.values(*self._now)) <= blur)
        if (in_momenta := crossed & guards.is_in_momenta).any():
            corners.check_momenta(self._now, self._moment(in_momenta, blur), rank)
        found = np.flatnonzero(crossed & guards.is_corner & (guards.headings(*self._now) != 0))
        if found.size:
            first, switches = found[0], [guards.expressions[index] for index in found]
            heading, corner = -self._watch.sides[first] * self._direction, corners.of(switches)
            moment, self._y = corner.cross(self._now, rank, blur[first], heading, self._direction)
            if abs(self._time + moment) < abs(self._end):
                self._time += moment

    def _touching(self, slack: Array, in_front: NDArray[np.bool_]) -> NDArray[np.bool_]:
        guards = self._guards
        on_zero = np.abs(guards.values(*self._now)) <= slack
        return guards.is_contact & in_front & on_zero & guards.apply(*self._now)

    def _strike(self, closed: NDArray[np.bool_], inertia: Inertia | None = None) -> None:
        """The impact on these closed contacts, if any of them is approaching."""
        t, before, p = self._now
        if not closed.any():
            return
        approaching = self._direction * self._guards.headings(t, before, p) < 0
        if (approaching & closed).any():
            rows = np.flatnonzero(closed).tolist()
            inertia = inertia or self._system.motion.inertia(t, before, p, self._ranks.velocities)
            after, impulses = self._jumps.impacts.strike(*self._now, rows, inertia, self._direction)
            for row, impulse in zip(rows, impulses, strict=True):
                if approaching[row] or impulse > 1e-12 * impulses.max():
                    self._record.log(t, row, "impact", impulse, before, after)
            self._y = after

    def _fire(self, crossed: NDArray[np.bool_], slack: Array, clocks: bool = True) -> bool:
        """Returns whether an event set a coordinate or a speed."""
        self._was_reset[:] = False
        applies = self._guards.apply(*self._now)[self._events]
        crossed[self._events] |= self._clocks.due(self._t) & applies & clocks
        for index, event in enumerate(self._model.events):
            guard = len(self._model.contacts) + index
            if not crossed[guard] or event.direction == self._watch.sides[guard]:
                continue
            before, inertia, in_front = self._now, None, self._watch.sides > 0
            if event.reset or event.impact:
                if self._direction < 0:
                    raise ModelError(
                        f"event {event.name!r} overwrites values, so it cannot run backwards. "
                        "Run forwards."
                    )
                reset = self._jumps.resets[index]
                self._y, self._p = reset(*before, self._ranks.velocities)
                jump = self._jumps.follow(before, self._now, reset.named, reset.named, self._ranks)
                inertia = self._take(jump, slack, in_front)
                self._was_reset[guard] = True
            self._record.log(self._t, guard, "event", 0, before.y, self._y)
            if inertia is not None:
                self._strike(self._touching(slack, in_front), inertia)
            self._fired[index] += 1
            if self._fired[index] == event.terminal and self._stopped_by is None:
                self._stopped_by = event.name
        was_reset = zip(self._model.events, self._was_reset[self._events], strict=True)
        return any(self._model.is_moved_by(event) for event, was in was_reset if was)

    def _restart(self, slack: Array, cautious: bool) -> None:
        guards = self._guards
        values = guards.checked(*self._now)
        on_zero = np.abs(values) <= slack
        walls = guards.is_contact & guards.apply(*self._now)
        if self._was_reset.any():
            if (inside := walls & (self._watch.sides > 0) & (values < -slack)).any():
                raise SimulationError(
                    f"At t = {self._t:.12g} a reset makes {guards.labels[inside.argmax()]} "
                    "negative. Reset to a state outside the wall."
                )
        if self._end:
            self._strike(walls & on_zero)
        values = guards.checked(*self._now)
        on_zero = np.abs(values) <= slack
        sides = np.sign(np.nan_to_num(values))
        if on_zero.any():
            headings = self._direction * guards.headings(*self._now)
            sides[on_zero] = np.where(walls, 1, headings)[on_zero]
        slack = np.where(on_zero | (sides == 0), np.fmax(slack, np.finfo(float).tiny), 0)
        self._watch = Watch(guards, self._request.t0, self._p, sides, slack)
        first_step = CAUTIOUS_STEP * self._request.time_scale if cautious else None
        self._clocks.set(self._t, values[self._events])
        if self._time != self._end:
            self._stop = self._clocks.stop_before(self._request.t1)
            self._stepper.end = self._stop - self._request.t0
        self._stepper.restart(self._time, self._y, self._p, first_step)

    def _rests(self, what: str) -> ComesToRest:
        return ComesToRest(
            f"At t = {self._t:.12g} {what}, which the Python backend cannot follow. "
            'Use backend="c", which has resting contact and sticking.'
        )
