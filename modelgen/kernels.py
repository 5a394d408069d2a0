"""The methods of `System` that evaluate a model at a state, with no run."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modelgen.compiled import Compiled
from modelgen.compiled.duals import output_slopes
from modelgen.description import Names
from modelgen.errors import ModelError, SimulationError
from modelgen.quantities import is_group, key_name
from modelgen.runtime import arguments
from modelgen.runtime.backend import Backend
from modelgen.runtime.points import points_of
from modelgen.scipy_events import GapEvent
from modelgen.typing import Array, Key, Keys, Values


class Kernels:
    """Each checks its arguments, and calls a function that was compiled for the model."""

    rhs: Callable[..., Array]
    inverse_dynamics: Callable[..., Array]

    def __init__(self, backend: Backend) -> None:
        self._backend: Backend = backend
        self._names: Names = backend.names
        self.contacts = self._names.contacts
        self.p0 = _read_only(arguments.parameters(self._names, None))
        self.rhs = backend.rhs  # bound directly: a wrapper would cost more than the kernel
        has_masses = backend.kind.has_inverse_dynamics
        self.inverse_dynamics = backend.inverse_dynamics if has_masses else _no_inverse_dynamics
        self._output_index = {name: index for index, name in enumerate(backend.output_names)}

    @cached_property
    def y0(self) -> Array:
        """The default start state, read-only."""
        unset = arguments.initial_values(self._names, None)
        return _read_only(self._backend.start_state(0.0, unset, self.p0))

    def jac(self, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """The exact Jacobian of `rhs` by the state.

        For a large model, the first call takes a few seconds to optimise it.

        Args:
            t: The time, or k times.
            y: The state, or k states as (states, k). The result then has k last.
            p: An array of all parameters, or a dict of changes.
        """
        if points := points_of(self._names, t, y, p):
            return self._backend.at_points("jac", points)
        return self._backend.jacobian(t, y, p)

    def gaps(self, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """Every contact's gap, positive where free. `gaps(run.t, run.y)` gives them along a run.

        Args:
            t: The time, or k times.
            y: The state, or k states as (states, k). The result then has k last.
            p: An array of all parameters, or a dict of changes.
        """
        if points := points_of(self._names, t, y, p):
            return self._backend.at_points("gaps", points)
        return self._backend.gaps(*self._point(t, y, p))

    def impact(
        self,
        t: float,
        y: ArrayLike,
        contact: int | Key | Iterable[int | Key],
        p: Values | None = None,
    ) -> Array:
        """The state just after an impact.

        Args:
            t: The time.
            y: The state just before.
            contact: The contact that is struck, by name or index, or a list of them.
            p: An array of all parameters, or a dict of changes.
        """
        t, y, p = self._point(t, y, p)
        listed = [contact] if isinstance(contact, str) or not np.iterable(contact) else contact
        return self._backend.impact(t, y, sorted({self._contact_index(c) for c in listed}), p)

    def energy(self, t: float, y: ArrayLike, p: Values | None = None) -> float:
        """A Lagrangian model's Jacobi integral, `v · ∂L/∂v − L`, or a Hamiltonian's `H`.

        The Jacobi integral is kinetic plus potential energy, unless the coordinates move with time,
        as on a turning hoop.

        Args:
            t: The time.
            y: The state.
            p: An array of all parameters, or a dict of changes.
        """
        _require(self._backend.kind.has_energy, "energy")
        return self._backend.energy(*self._point(t, y, p))

    def mass_matrix(self, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """The mass matrix of a Lagrangian model, with a row and a column for each speed.

        Args:
            t: The time.
            y: The state.
            p: An array of all parameters, or a dict of changes.
        """
        _require(self._backend.kind.has_mass_matrix, "mass_matrix")
        return self._backend.mass_matrix(*self._point(t, y, p))

    def output(self, name: Keys, t: float, y: ArrayLike, p: Values | None = None) -> Any:
        """One of the model's outputs. No contact counts as closed, so their forces are 0 here.

        Args:
            name: The output. A list of names gives a vector.
            t: The time, or k times.
            y: The state, or k states as (states, k). The result then has k last.
            p: An array of all parameters, or a dict of changes.
        """
        rows = self._output_rows(name)
        if points := points_of(self._names, t, y, p):
            values = self._backend.at_points("outputs", points)
            for i in np.flatnonzero(~np.isfinite(np.atleast_2d(values[rows])).all(0))[:1]:
                self._finite_outputs(values[:, i], rows, "The", points.t[i])  # raises
            return values[rows]
        return self._finite_outputs(self._backend.outputs(t, y, p), rows, "The", t)

    def output_jac(self, name: Keys, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """An output's gradient by the state.

        Args:
            name: The output. A list of names gives a matrix, with a row for each.
            t: The time.
            y: The state.
            p: An array of all parameters, or a dict of changes.
        """
        rows, gradients = self._output_rows(name), self._backend.output_jacobian
        if isinstance(self._backend, Compiled) and self._backend.description.outputs_use_forces:
            gradients = partial(output_slopes, self._backend)
        return self._finite_outputs(gradients(t, y, p), rows, "The gradient of the", t)

    def scipy_events(self, p: Values | None = None) -> list[Callable[..., float]]:
        """The gaps, as terminal events for `solve_ivp`. One whose `when` is false does not fire.

        `solve_ivp` looks only at the ends of its steps, so it can miss an impact.

        Args:
            p: An array of all parameters, or a dict of changes.
        """
        values = arguments.parameters(self._names, p)
        return [GapEvent(self, index, values) for index in range(len(self.contacts))]

    def _point(self, t: float, y: Any, p: Any) -> tuple[float, Array, Array]:
        values = self.p0 if p is None else arguments.parameters(self._names, p)
        return arguments.number(t, "t"), arguments.state(self._names, y), values

    def _output_rows(self, name: Any) -> int | list[int]:
        if isinstance(name, str) and name in self._output_index:
            return self._output_index[name]
        if is_group(name):
            return [self._output_rows(key_name(each)) for each in name]  # type: ignore[misc]
        return arguments.index_of(name, self._backend.output_names, "output")

    def _finite_outputs(self, values: Array, rows: int | list[int], what: str, t: float) -> Any:
        chosen = values[rows]
        if math.isfinite(chosen) if isinstance(chosen, float) else np.isfinite(chosen).all():
            return chosen
        row = next(row for row in np.atleast_1d(rows) if not np.isfinite(values[row]).all())
        raise SimulationError(
            f"{what} output {self._backend.output_names[row]!r} is not a finite real number at "
            f"t = {float(t):.12g}. Check the state, and look for a division by zero, or a root or "
            "log of a negative value."
        )

    def _contact_index(self, contact: Any) -> int:
        if not isinstance(contact, (int, np.integer)):
            return arguments.index_of(contact, self.contacts, "contact")
        if not -len(self.contacts) <= contact < len(self.contacts):
            raise ModelError(f"There is no contact {contact}: the model has {len(self.contacts)}.")
        return int(contact) % len(self.contacts)


def _require(has_it: bool, what: str) -> None:
    if not has_it:
        raise ModelError(f"{what} needs a Lagrangian model. For another kind, add an output.")


def _no_inverse_dynamics(*_: Any, **__: Any) -> Array:
    raise ModelError(
        "inverse_dynamics needs masses and forces. Use an mg.Lagrangian, or Kane's equations."
    )


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
