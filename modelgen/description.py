"""What travels with a model's kernels: the names and labels that give its arrays meaning."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any


@dataclass(frozen=True)
class Names:
    """A model's names, in array order."""

    model: str
    states: tuple[str, ...]
    rates: tuple[str, ...]  # of each state's time derivative
    coordinates: int  # how many of the states are positions
    params: tuple[str, ...]
    defaults: tuple[float, ...]
    derived: tuple[str, ...]
    contacts: tuple[str, ...]
    events: tuple[str, ...]
    has_terminal_event: bool = False
    reset_params: tuple[str, ...] = ()  # those that events reset, which are sampled like outputs
    conditional_contacts: tuple[int, ...] = ()  # those with a `when` of the user's
    units: tuple[tuple[str, str], ...] = ()  # pairs of a name and its unit
    quaternions: tuple[int, ...] = ()  # the first state of each free frame's; it has three speeds
    description: str = ""  # the user's text, for the heading of the web pages
    start_params: tuple[str, ...] = ()  # those that move the model only by setting start values
    spans: tuple[tuple[str, tuple[float, float]], ...] = ()  # a parameter and its usual range

    @property
    def speeds(self) -> int:
        """How many follow a Lagrangian's coordinates."""
        return self.coordinates - len(self.quaternions)

    @cached_property
    def state_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.states)}

    @cached_property
    def param_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.params)}


@dataclass(frozen=True)
class Kind:
    """What a kind of model can do."""

    has_energy: bool = False
    has_mass_matrix: bool = False  # which `System.mass_matrix` gives
    has_inverse_dynamics: bool = False
    takes_impulses: bool = False
    is_kinematic: bool = False  # it has no masses, so its multipliers mean nothing
    is_symmetric: bool = True  # the matrix that its speeds are solved with


@dataclass(frozen=True)
class ConstraintRow:
    label: str  # for messages
    name: str | None  # of its force
    driven: str | None  # the coordinate, if the row is a driver's


@dataclass(frozen=True)
class Description:
    """Plain data only, because a generated module keeps it as JSON."""

    names: Names
    kind: Kind
    # The kernel gives the energy, these, the reset and the derived parameters, the joints' forces,
    # and the scene's values.
    outputs: tuple[str, ...]
    joint_forces: tuple[str, ...]
    constraints: tuple[ConstraintRow, ...]
    guards: tuple[str, ...]  # a label for each
    forces: tuple[tuple[str, int], ...]  # the kind and the owner of each that a sample holds
    sided: tuple[int, ...]  # the contacts that take their free side from the start
    ranges: dict[str, tuple[float, float | None]]  # of the coefficients of friction and restitution
    signs: dict[str, int]  # of the parameters and states that can have only one
    whole_params: tuple[str, ...]
    implicit: tuple[int, ...]  # the states that are solved for with the mass matrix
    scene: list[dict[str, Any]]
    depends_on_time: bool
    invariants: tuple[ConstraintRow, ...] = ()  # constraints that the kinematics keep
    clocks: tuple[str, ...] = ()  # the events that fire by time alone
    tables: tuple[tuple[str, str], ...] = ()  # the name of each, or "", and its kind
    speeds: int = 0  # as the model has them: `implicit` may list first-order states too
    typed_contacts: tuple[int, ...] = ()  # those whose gaps the user wrote
    assumptions: tuple[str, ...] = ()  # what is wrong if each is broken
    has_switches: bool = False  # also those that only the parameters decide
    kinked_params: tuple[str, ...] = ()  # which decide one of the latter
    has_jumps: bool = True  # whether a state or a rate can jump; the emitter decides
    runs_in_lanes: bool = False  # likewise
    outputs_use_forces: bool = False  # likewise
    is_smooth: bool = False  # likewise: whether its tangents can go in SIMD lanes

    @property
    def residual_rows(self) -> int:
        """How many positions `Quantity.RESIDUALS` starts with. As many velocities follow."""
        return len(self.constraints) + len(self.invariants)

    def limits_of(self, name: str) -> tuple[float, float]:
        """What the model assumes of a value, as of its sign or of a restitution."""
        sign = self.signs.get(name, 0)
        low, high = self.ranges.get(name, (0 if sign > 0 else -inf, 0 if sign < 0 else inf))
        return low, inf if high is None else high

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Description:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        fields = _with_tuples(saved)
        fields["names"], fields["kind"] = Names(**fields["names"]), Kind(**fields["kind"])
        for rows in ("constraints", "invariants"):
            fields[rows] = tuple(ConstraintRow(**row) for row in fields[rows])
        fields["scene"] = saved["scene"]
        return cls(**fields)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
