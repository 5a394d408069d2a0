"""A compiled model's kernels, as the backend of a `System`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from modelgen.errors import BuildError, ModelError, SimulationError
from modelgen.result import Result
from modelgen.runtime import ABI, _native, arguments
from modelgen.runtime.arguments import NOT_GIVEN
from modelgen.runtime.backend import AUTOMATIC, Request
from modelgen.runtime.driver import simulate
from modelgen.runtime.enums import Quantity, Status
from modelgen.runtime.model import CompiledModel
from modelgen.runtime.sides import across_switches
from modelgen.runtime.sources import engine_sources
from modelgen.stamp import Stamp
from modelgen.toolchain import Program, Unit, compile_cached, load_entry
from modelgen.typing import Array

_ON_WALL = 1e-12  # beside the states' size: a start gap this small has no side
_STALE = (
    "This system was compiled by another version of modelgen. Build it again from its model, "
    "with mg.build or `modelgen build`."
)


class Compiled:
    default_method = AUTOMATIC
    rhs: Any
    inverse_dynamics: Any
    outputs: Any

    def __init__(self, program: Program, library: Path | None = None) -> None:
        self.program, self.description = program, program.description
        self.library = compile_cached(program) if library is None else library
        loaded = _native.Library(_entry(self.library), program.data)
        self.model = CompiledModel(loaded, self.description)
        self.names = self.model.names
        # Calls on the scratch run hold the GIL from start to end, so threads can share it.
        self._scratch = _native.Run(self.model.library)
        defaults = arguments.parameters(self.names, None)
        self._sides = np.ones(len(self.description.sided))
        if self.description.sided:
            self._sides = self._initial_sides(defaults)
        self.right_hand_side = _native.RightHandSide(
            self.model.library,
            self.all_parameters(defaults),
            self.names.params,
            self._rhs_of_any,
            self.model.explain,
            self.description.speeds,
            len(self.description.outputs),
        )
        kernels = self.right_hand_side
        self.rhs, self.outputs = kernels.rhs, kernels.outputs
        self.output_names = self.description.outputs
        self.inverse_dynamics, self.kind = kernels.inverse_dynamics, self.description.kind

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (Stamp(), self.program)

    @cached_property
    def lanes(self) -> object:
        """The entry of the same model in SIMD lanes, compiled on first use."""
        return _entry(compile_cached(replace(self.program, defines=("MG_LANES",))))

    @cached_property
    def dual_lanes(self) -> object | None:
        """The entry of the same model with a tangent in each SIMD lane, if that compiles."""
        try:
            return _entry(compile_cached(replace(self.program, defines=("MG_DUAL_LANES",))))
        except BuildError:  # `dual` serves any model, and explains a missing compiler
            return None

    @cached_property
    def dual(self) -> CompiledModel:
        """The same model in dual numbers, compiled on first use."""
        sources = engine_sources()
        units = [replace(unit, optimise="-O1") for unit in self.program.units]
        units += [Unit(name, text, "-O1") for name, text in sources.items() if name.endswith(".c")]
        headers = self.program.headers | {k: v for k, v in sources.items() if k.endswith(".h")}
        program = replace(self.program, units=tuple(units), headers=headers, defines=("MG_DUAL",))
        library = _native.Library(_entry(compile_cached(program)), program.data)
        return CompiledModel(library, self.description)

    def all_parameters(self, p: Array) -> Array:
        """The user's parameters, then the hidden ones: the signs of gaps taken from the start."""
        return np.concatenate([p, self._sides]) if len(self._sides) else p

    def jac(self, t: float, y: Array, p: Array) -> Array:
        def at(y: Array) -> Array:
            return self._evaluate(Quantity.JACOBIAN, t, y, p).reshape(len(y), len(y))

        jacobian = at(y)
        return across_switches(at, y) if self._scratch.is_on_switch else jacobian

    def output_jacobian(self, t: float, y: Any, p: Any) -> Array:
        kernels = self.right_hand_side
        gradients = kernels.output_jacobian(t, y, p)
        if not kernels.is_on_switch:
            return gradients
        return across_switches(
            lambda at: kernels.output_jacobian(t, at, p), self.checked(t, y, p)[1]
        )

    def gaps(self, t: float, y: Array, p: Array) -> Array:
        return self._evaluate(Quantity.GAPS, t, y, p)

    def impact(self, t: float, y: Array, contacts: Sequence[int], p: Array) -> Array:
        status, after = self._scratch.evaluate_impact(t, y, self.all_parameters(p), contacts)
        if status != Status.OK:
            raise self.model.explain(status, self._scratch.fault, t, y)
        return self._finite(after, "The state after the impact", t)

    def energy(self, t: float, y: Array, p: Array) -> float:
        return float(self._finite(self._evaluate(Quantity.ENERGY, t, y, p), "The energy", t)[0])

    def mass_matrix(self, t: float, y: Array, p: Array) -> Array:
        n = self.names.speeds
        mass = self._evaluate(Quantity.MASS, t, y, p)
        return self._finite(mass, "The mass matrix", t).reshape(n, n)

    def start_state(self, t: float, initial: Array, p: Array) -> Array:
        return self._evaluate(Quantity.START_STATE, t, initial, p)

    def simulate(self, request: Request) -> Result:
        return simulate(self.model, request, self.all_parameters(request.p))

    def checked(self, t: Any, y: Any, p: Any, acceleration: Any = NOT_GIVEN) -> tuple[Any, ...]:
        """Any arguments of the kernels for control, as the plain ones that C takes."""
        return arguments.for_control(self.names, self.description.speeds, t, y, p, acceleration)

    def _evaluate(self, quantity: Quantity, t: float, y: Array, p: Array) -> Array:
        return self.model.evaluate(self._scratch, quantity, t, y, self.all_parameters(p))

    def _rhs_of_any(self, t: Any, y: Any, p: Any) -> Array:
        states, t = arguments.states(self.names, y), arguments.number(t, "t")
        values = None if p is None else arguments.parameters(self.names, p)
        if states.ndim != 2 or len(states) != len(self.names.states):
            return self.rhs(t, arguments.state(self.names, states), values)
        rates = [self.rhs(t, column, values) for column in np.ascontiguousarray(states.T)]
        return np.array(rates).reshape(states.shape[::-1]).T

    def _initial_sides(self, p: Array) -> Array:
        y = self.start_state(0.0, arguments.initial_values(self.names, None), p)
        sided = list(self.description.sided)
        gaps = self.gaps(0.0, y, p)[sided]
        # A gap has no side if rounding in any coordinate could change its sign.
        nudges = np.diag(_ON_WALL * np.maximum(np.abs(y), np.abs(y).max() or 1))
        spread = sum(abs(self.gaps(0.0, y + nudge, p)[sided] - gaps) for nudge in nudges)
        for index in np.flatnonzero(np.abs(gaps) <= spread):
            raise ModelError(
                f"contact {self.names.contacts[sided[index]]!r} starts on its wall, so the start "
                "cannot tell its free side. Write it as Contact(gap), with gap positive where free."
            )
        return np.sign(gaps)

    @staticmethod
    def _finite(values: Array, what: str, t: float) -> Array:
        if not np.isfinite(values).all():
            raise SimulationError(
                f"{what} is not a finite real number at t = {t:.12g}. Check the state, and look "
                "for a division by zero, or a root or log of a negative value."
            )
        return values


def _unpickled(stamp: object, program: Program) -> Compiled:
    return Compiled(program)


def _entry(library: Path) -> object:
    entry = load_entry(library)
    if _native.abi_of(entry) != ABI:
        raise BuildError(_STALE)
    return entry
