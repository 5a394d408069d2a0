"""The arrays that the engine samples into, and the quantities that they hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from modelgen.runtime.model import CompiledModel
from modelgen.typing import Array


@dataclass(slots=True)
class Samples:
    """In each array the last axis is the quantity, and the one before it time."""

    model: CompiledModel
    y: Array
    rates: Array
    outputs: Array
    forces: Array

    @classmethod
    def empty(cls, model: CompiledModel, *shape: int) -> Samples:
        return cls(model, *model.library.sample_arrays(*shape))

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.y, self.rates, self.outputs, self.forces

    def __getitem__(self, rows: Any) -> Samples:
        return Samples(
            self.model, self.y[rows], self.rates[rows], self.outputs[rows], self.forces[rows]
        )

    @property
    def derivatives(self) -> dict[str, Array]:
        return _named(self.rates, self.model.derivative_columns)

    @property
    def named_outputs(self) -> dict[str, Array]:
        return _named(self.outputs, self.model.output_columns)

    @property
    def reset_params(self) -> dict[str, Array]:
        return _named(self.outputs, self.model.reset_columns)

    @property
    def scene_values(self) -> Array:
        return self.outputs[..., self.model.first_scene_column :]

    @property
    def energy(self) -> Array | None:
        return self.outputs[..., 0] if self.model.has_energy else None

    def by_name(self) -> dict[str, Array]:
        found = _named(self.y, self.model.names.state_index)
        rows = enumerate(self.model.constraints)
        found |= {row.name: self.forces[..., i] for i, row in rows if row.name}
        found |= self.derivatives | self.named_outputs | self.reset_params
        return found if self.energy is None else found | {"energy": self.energy}


def _named(array: Array, columns: dict[str, int]) -> dict[str, Array]:
    return {name: array[..., column] for name, column in columns.items()} if columns else {}
