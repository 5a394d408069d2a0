"""A loaded library together with the names that give its arrays meaning."""

from __future__ import annotations

from itertools import count
from typing import Any

import numpy as np

from modelgen.description import Description
from modelgen.errors import ModelgenError
from modelgen.quantities import ContactForces, driver_force
from modelgen.runtime import _native
from modelgen.runtime.enums import Quantity, Status
from modelgen.runtime.status import explain
from modelgen.typing import Array


class CompiledModel:
    def __init__(self, library: _native.Library, description: Description) -> None:
        self.library, self.description = library, description
        self.names = description.names
        self.sources = self.names.contacts + self.names.events
        self.has_energy = description.kind.has_energy
        self.constraints = () if description.kind.is_kinematic else description.constraints
        # Where each quantity lies among the rates, and among the outputs, which the energy heads.
        rates = enumerate(self.names.rates)
        self.derivative_columns = {
            name: i for i, name in rates if name not in self.names.state_index
        }
        columns = count(1)
        self.output_columns = dict(zip(description.outputs, columns, strict=False))
        self.reset_columns = dict(zip(self.names.reset_params, columns, strict=False))
        self.derived_columns = dict(zip(self.names.derived, columns, strict=False))
        self.joint_columns = dict(zip(description.joint_forces, columns, strict=False))
        self.first_scene_column = next(columns)
        self.first_normal_row = len(description.constraints)
        rows = list(enumerate(self.constraints))
        self.constraint_rows = {row.name: i for i, row in rows if row.name}
        self.driver_rows = {driver_force(row.driven): i for i, row in rows if row.driven}
        self.contact_forces = ContactForces(self.names.contacts)
        self.tangent_rows: dict[int, list[int]] = {}
        for row, (kind, owner) in enumerate(description.forces):
            if kind == "tangent":
                self.tangent_rows.setdefault(owner, []).append(row)
        n = len(self.names.states)
        self._sizes = {
            Quantity.RATES: n,
            Quantity.RATE_ERRORS: n,
            Quantity.JACOBIAN: n * n,
            Quantity.GAPS: len(self.names.contacts),
            Quantity.ENERGY: 1,
            Quantity.MASS: self.names.speeds**2,
            Quantity.START_STATE: n,
            Quantity.OUTPUTS: library.outputs,
            Quantity.ROWS: 3 * len(description.forces),
            Quantity.RESIDUALS: 2 * description.residual_rows + len(self.sources),
        }

    def held_positions(self, residuals: Array, is_held: Any) -> Array:
        """From RESIDUALS: each held row's, or zero if it has none; and then the invariants'."""
        first, count = self.first_normal_row, self.description.residual_rows
        by_row, contacts = np.zeros(len(is_held)), len(self.names.contacts)
        by_row[:first] = residuals[:first]
        by_row[first : first + contacts] = residuals[2 * count :][:contacts]
        return np.append(by_row[is_held], residuals[first:count])

    def explain(self, status: int, fault: tuple[int, float], t: float, y: Any) -> ModelgenError:
        return explain(self.description, status, fault, t, y)

    def failure(self, status: int, run: _native.Run) -> ModelgenError:
        return self.explain(status, run.fault, run.t, run.y)

    def evaluate(self, run: _native.Run, quantity: Quantity, t: float, y: Any, p: Any) -> Array:
        status, values = run.evaluate(quantity, t, y, p, self._sizes[quantity])
        if status != Status.OK:
            raise self.explain(status, run.fault, t, y)
        return values
