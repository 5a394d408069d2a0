"""A compiled model's kernels, as the backend of a `System`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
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
from modelgen.runtime.points import Kernel, Points, points_of, shape_of
from modelgen.runtime.sides import across_switches
from modelgen.runtime.sources import engine_sources
from modelgen.stamp import Stamp
from modelgen.toolchain import Program, Unit, compile_cached, load_entry
from modelgen.toolchain.program import JACOBIAN_UNIT
from modelgen.typing import Array

_ON_WALL = 1e-12  # beside the states' size: a start gap this small has no side
_FEWEST_IN_LANES = 200  # runs or points; fewer would not repay the compiling of the variant
_LARGEST_IN_LANES = 1500  # operations in an order; past this the lanes outgrow the CPU's cache
_QUICK_JACOBIAN, _LONGEST_QUICK_JACOBIAN = "-O1", 60_000  # lines
_QUANTITIES = {
    "rhs": Quantity.RATES,
    "jac": Quantity.JACOBIAN,
    "gaps": Quantity.GAPS,
    "outputs": Quantity.OUTPUTS,
    "inverse_dynamics": Quantity.INVERSE_DYNAMICS,
}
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
        # The signs of the gaps that take their free side from the start.
        self.hidden_parameters = np.ones(len(self.description.sided))
        if self.description.sided:
            self.hidden_parameters = self._initial_sides(defaults)
        self.right_hand_side = kernels = self._kernels_of(loaded)
        self.rhs, self.outputs = kernels.rhs, kernels.outputs
        self.inverse_dynamics = kernels.inverse_dynamics
        self.kind, self.output_names = self.description.kind, self.description.outputs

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
        """The user's parameters, then the hidden ones."""
        return np.concatenate([p, self.hidden_parameters]) if len(self.hidden_parameters) else p

    def jac(self, t: float, y: Any, p: Any, kernels: Any = None) -> Array:
        """By default as it was first compiled, so unlike `jacobian` it never runs the compiler."""
        kernels = kernels or self.right_hand_side
        jacobian = kernels.jacobian(t, y, p)
        if not kernels.is_on_switch:
            return jacobian
        return across_switches(lambda at: kernels.jacobian(t, at, p), self.checked(t, y, p)[1])

    def jacobian(self, t: float, y: Any, p: Any) -> Array:
        return self.jac(t, y, p, self._with_quick_jacobian)

    def at_points(self, kernel: Kernel, points: Points) -> Array:
        p, count = self.all_parameters(points.p), len(points.t)
        if kernel in ("rhs", "jac") and self.suits_lanes(count):
            found = self.right_hand_side.in_lanes(
                self.lanes, kernel == "jac", points.t, points.y, p
            )
            if found is not None:
                return found
        kernels = self._with_quick_jacobian if kernel == "jac" else self.right_hand_side
        shape = shape_of(kernel, self.names, self.description.speeds, len(self.output_names))
        rows = np.hstack([x.T for x in (points.y, points.acceleration) if x is not None])
        # The engine's outputs follow the energy, and its forces may be more than the user's.
        width = max(math.prod(shape), self.model.library.outputs, len(points.y))
        first = int(kernel == "outputs")
        if kernel == "inverse_dynamics":
            rows = np.pad(rows, ((0, 0), (0, 2 * len(points.y) - rows.shape[1])))
        found, on_switch = kernels.at_points(
            _QUANTITIES[kernel], points.t, np.ascontiguousarray(rows), p, width
        )
        found = found[:, first : first + math.prod(shape)].reshape(count, *shape)
        for i in np.flatnonzero(on_switch) if kernel == "jac" else ():
            found[i] = self.jacobian(points.t[i], rows[i], points.p)
        return np.moveaxis(found, 0, -1)

    def suits_lanes(self, count: int) -> bool:
        """Whether so many runs or points go through the lanes, which this compiles if so."""
        is_small = self.model.library.operations <= _LARGEST_IN_LANES
        try:
            suits = count >= _FEWEST_IN_LANES and is_small and self.description.runs_in_lanes
            return suits and self.lanes is not None
        except BuildError:  # a generated module must work without a compiler
            return False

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

    def _kernels_of(self, library: _native.Library) -> Any:
        return _native.RightHandSide(
            library,
            self.all_parameters(arguments.parameters(self.names, None)),
            self.names.params,
            self._rhs_of_any,
            self.model.explain,
            self.description.speeds,
            len(self.description.outputs),
        )

    @cached_property
    def _with_quick_jacobian(self) -> Any:
        """The same kernels with the Jacobian optimised, if the first build had no time for that."""
        units = tuple(
            replace(unit, optimise=_QUICK_JACOBIAN) if _is_slow_jacobian(unit) else unit
            for unit in self.program.units
        )
        with suppress(BuildError):  # a generated module must work without a compiler
            if units != self.program.units:
                entry = _entry(compile_cached(replace(self.program, units=units)))
                return self._kernels_of(_native.Library(entry, self.program.data))
        return self.right_hand_side

    def _rhs_of_any(self, t: Any, y: Any, p: Any) -> Array:
        if points := points_of(self.names, t, y, p):
            return self.at_points("rhs", points)
        t, y, values, _ = self.checked(t, y, p)
        return self.rhs(t, y, values)

    def inverse_dynamics_of_any(self, t: Any, y: Any, acceleration: Any, p: Any) -> Array:
        if points := points_of(self.names, t, y, p):
            accelerated = points.accelerated(acceleration, self.description.speeds)
            return self.at_points("inverse_dynamics", accelerated)
        t, y, values, acceleration = self.checked(t, y, p, acceleration)
        return self.inverse_dynamics(t, y, acceleration, values)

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


def _is_slow_jacobian(unit: Unit) -> bool:
    is_short = unit.text.count("\n") <= _LONGEST_QUICK_JACOBIAN
    return unit.name == JACOBIAN_UNIT and unit.optimise == "-O0" and is_short


def _unpickled(stamp: object, program: Program) -> Compiled:
    return Compiled(program)


def _entry(library: Path) -> object:
    entry = load_entry(library)
    if _native.abi_of(entry) != ABI:
        raise BuildError(_STALE)
    return entry
