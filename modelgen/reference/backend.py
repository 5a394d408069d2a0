"""`Reference`: a model run by SymPy, NumPy and SciPy alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.base import Model
from modelgen.reference.constraints import Constraints
from modelgen.reference.guards import Guards, rounding
from modelgen.reference.jumps import Jumps
from modelgen.reference.motion import Motion, finite
from modelgen.reference.record import Observer
from modelgen.reference.run import Run
from modelgen.reference.symbols import NotCovered, Numeric, jacobian, within_sympys_depth
from modelgen.result import Result
from modelgen.runtime import arguments
from modelgen.runtime.backend import NATIVE_METHODS, Request
from modelgen.runtime.lsoda import turn_at
from modelgen.runtime.points import Kernel, Points, points_of, shape_of
from modelgen.runtime.sides import across_switches
from modelgen.typing import Array


class Reference:
    """The pure-Python backend. It shares no derivation, event or impact code with the compiler."""

    default_method = "DOP853"

    def __init__(self, model: Model) -> None:
        for contact in model.contacts:
            if (pattern := getattr(contact, "pattern", None)) and pattern.is_too_large_for_sympy:
                raise NotCovered(
                    f"The gap of {contact.name!r} is too large for SymPy, so the Python backend "
                    'can neither run nor check it. Run it with backend="c".'
                )
        self.model, self.kind = model, model.kind
        self.names = model.names()
        self.output_names = tuple(model.outputs)
        self._p0 = arguments.parameters(self.names, None)
        with within_sympys_depth():
            self.motion = Motion(model)
            self.constraints = Constraints(self.motion)
            gaps = self._oriented_gaps()
            self.jumps = Jumps(self.motion, self.constraints, gaps)
            self.guards = Guards(self.motion, gaps)
            self.observer = Observer(self.motion)
            self._gaps = self.motion.function(gaps)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.model,)

    def rhs(self, t: float, y: Any, p: Any = None) -> Array:
        if points := points_of(self.names, t, y, p):
            return self.at_points("rhs", points)
        p, t = (
            self._p0 if p is None else arguments.parameters(self.names, p),
            arguments.number(t, "t"),
        )
        y = self._checked(t, arguments.state(self.names, y))
        return self.motion.rates(t, y, p, self.constraints.rank_near(t, y, p))

    def inverse_dynamics(self, t: float, y: Any, acceleration: Any, p: Any = None) -> Array:
        if points := points_of(self.names, t, y, p):
            accelerated = points.accelerated(acceleration, len(self.model.u))
            return self.at_points("inverse_dynamics", accelerated)
        t, y, p, a = arguments.for_control(self.names, len(self.model.u), t, y, p, acceleration)
        return self.motion.lacking_forces(t, self._checked(t, y), p, a)

    def at_points(self, kernel: Kernel, points: Points) -> Array:
        columns = [x.T for x in (points.y, points.acceleration) if x is not None]
        found = [
            getattr(self, kernel)(*at, points.p) for at in zip(points.t, *columns, strict=True)
        ]
        shape = shape_of(kernel, self.names, len(self.model.u), len(self.output_names))
        return np.moveaxis(np.reshape(found, (len(found), *shape)), 0, -1)

    def jacobian(self, t: float, y: Any, p: Any) -> Array:
        return self.jac(*arguments.for_control(self.names, 0, t, y, p)[:3])

    def outputs(self, t: float, y: Any, p: Any) -> Array:
        return self._outputs(*arguments.for_control(self.names, 0, t, y, p)[:3])

    def output_jacobian(self, t: float, y: Any, p: Any) -> Array:
        t, y, p = arguments.for_control(self.names, 0, t, y, p)[:3]
        slopes = across_switches(lambda at: self._output_slopes(t, at, p), y)
        by_state, by_solved = np.hsplit(slopes.reshape(len(self.output_names), -1), [len(y)])
        return by_state + by_solved @ self._slopes(t, y, p) if by_solved.any() else by_state

    def jac(self, t: float, y: Array, p: Array) -> Array:
        return self._slopes(t, y, p)[: len(y)]

    def _slopes(self, t: float, y: Array, p: Array) -> Array:
        rank = self.constraints.rank_near(t, self._checked(t, y), p)
        with within_sympys_depth():
            if not self.motion.switches:
                return self.motion.slopes(t, y, p, rank)
            return across_switches(lambda at: self.motion.slopes(t, at, p, rank), y)

    def gaps(self, t: float, y: Array, p: Array) -> Array:
        return finite(self._gaps(t, self._checked(t, y), p), self.guards.labels, t)

    def impact(self, t: float, y: Array, contacts: Sequence[int], p: Array) -> Array:
        if not contacts:
            return y.copy()
        rank = self.constraints.rank_near(t, self._checked(t, y), p)
        inertia = self.motion.inertia(t, y, p, rank)
        return self.jumps.impacts.strike(t, y, p, list(contacts), inertia)[0]

    def energy(self, t: float, y: Array, p: Array) -> float:
        return float(finite(self._energy(t, self._checked(t, y), p), ["the energy"], t)[0])

    def mass_matrix(self, t: float, y: Array, p: Array) -> Array:
        return self.motion.inertia(t, self._checked(t, y), p).M

    def start_state(self, t: float, initial: Array, p: Array, guess: Array | None = None) -> Array:
        y = self.constraints.start(t, initial, p, initial * np.nan if guess is None else guess)
        for margins, assumption in zip(self._margins, self.model.assumptions, strict=True):
            if (margins(t, y, p) < 0).any():
                raise ModelError(assumption.fault)
        return y

    def simulate(self, request: Request) -> Result:
        if request.method in NATIVE_METHODS:
            raise NotCovered(
                f'method="{request.method}" needs backend="c". Use that, or a SciPy method.'
            )
        if request.until_rest:
            raise NotCovered('until="rest" needs backend="c". Use that, or a terminal Event.')
        with turn_at(request.method):
            result = Run(self, request).finish()
        result.resample = partial(self._resample, request)
        return result

    def _resample(self, request: Request, times: Array, dense_output: bool = False) -> Result:
        times = np.asarray(times, float)
        return self.simulate(
            replace(request, times=times, progress=None, dense_output=dense_output)
        )

    @cached_property
    def _margins(self) -> list[Numeric]:
        converted = self.motion.symbols.converted
        return [self.motion.function(converted(x.margins)) for x in self.model.assumptions]

    @cached_property
    def _outputs(self) -> Numeric:
        return self.motion.function(self.motion.symbols.converted(self.model.outputs.values()))

    @cached_property
    def _output_slopes(self) -> Numeric:
        s = self.motion.symbols
        return self.motion.function(
            jacobian(s.converted(self.model.outputs.values()), s.y + s.rates + s.multipliers)
        )

    @cached_property
    def _energy(self) -> Numeric:
        return self.motion.function([self.motion.energy])

    def _checked(self, t: float, y: Array) -> Array:
        return finite(y, self._state_labels, t)

    @cached_property
    def _state_labels(self) -> list[str]:
        return [f"state {name!r}" for name in self.names.states]

    def _oriented_gaps(self) -> list[sp.Expr]:
        contacts = self.model.contacts
        gaps = self.motion.symbols.converted(contact.gap for contact in contacts)
        if all(contact.side == "positive" for contact in contacts):
            return gaps
        unset = arguments.initial_values(self.names, None)
        point = 0.0, self.start_state(0.0, unset, self._p0), self._p0
        function = self.motion.function(gaps)
        values, noise = function(*point), rounding(function, *point)
        for index, contact in enumerate(contacts):
            if contact.side == "initial":
                if not abs(values[index]) > noise[index]:
                    raise ModelError(
                        f"contact {contact.name!r} takes its free side from the start, where its "
                        f"gap is {values[index]:.3g}. Start clear of it, or use mg.Contact(gap) "
                        "with a gap that is positive where free."
                    )
                gaps[index] *= int(np.sign(values[index]))
        return gaps
