"""The arrays that the engine samples into, and the quantities that they hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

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

    @property
    def derived_params(self) -> dict[str, Array]:
        return _named(self.outputs, self.model.derived_columns)

    @property
    def named_forces(self) -> dict[str, Array]:
        """The drivers' and the joints'."""
        model = self.model
        return _named(self.forces, model.driver_rows) | _named(self.outputs, model.joint_columns)

    def contact_force(self, kind: str, contact: int) -> Array:
        """Friction on a round cone is a size. This form of it serves dual numbers too."""
        normal = self.forces[..., self.model.first_normal_row + contact]
        if kind == "normal":
            return normal
        rows = self.model.tangent_rows.get(contact, [])
        if len(rows) == 1:
            return self.forces[..., rows[0]]
        return np.sqrt((self.forces[..., rows] ** 2).sum(axis=-1))

    def by_name(self) -> Quantities:
        return Quantities(self)


class Quantities(Mapping[str, Array]):
    """All that samples hold, by name. A contact's forces cost nothing until they are asked for."""

    def __init__(self, samples: Samples) -> None:
        self._samples, model = samples, samples.model
        self._params = model.names.param_index
        found = _named(samples.y, model.names.state_index)
        found |= _named(samples.forces, model.constraint_rows)
        found |= samples.derivatives | samples.named_outputs | samples.reset_params
        found |= {} if samples.energy is None else {"energy": samples.energy}
        self.without_contacts = found
        found |= {name: x for name, x in samples.named_forces.items() if self._is_free(name)}

    def __getitem__(self, name: str) -> Array:
        if name in self.without_contacts or not self._is_free(name):
            return self.without_contacts[name]
        return self._samples.contact_force(*self._samples.model.contact_forces[name])

    def __iter__(self) -> Iterator[str]:
        yield from self.without_contacts
        yield from filter(self._is_free, self._samples.model.contact_forces)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def with_loaded_contacts(self) -> dict[str, Array]:
        """Leaving out the contacts that carry no force at any sample."""
        samples, model = self._samples, self._samples.model
        normals = samples.forces[..., model.first_normal_row :][..., : len(model.names.contacts)]
        loaded = np.flatnonzero(normals.any(axis=tuple(range(normals.ndim - 1))))
        names = filter(self._is_free, model.contact_forces.names_of(loaded))
        return self.without_contacts | {name: self[name] for name in names}

    def _is_free(self, name: str) -> bool:
        """Whether the model has no other use for a name."""
        return name != "t" and name not in self.without_contacts and name not in self._params


def quantities_of(model: CompiledModel) -> Quantities:
    """For their names: they hold no samples."""
    return Samples.empty(model, 0).by_name()


def _named(array: Array, columns: dict[str, int]) -> dict[str, Array]:
    return {name: array[..., column] for name, column in columns.items()} if columns else {}
