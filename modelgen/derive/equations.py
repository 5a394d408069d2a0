"""A model's equations as graph nodes: all that the emitter needs.

Each state is explicit, `y' = rate`, or implicit, `momentum' = force + constraint forces`. Active
rows, which are linear in the implicit states, stay zero.
"""

from __future__ import annotations

from dataclasses import dataclass

from modelgen.description import Description
from modelgen.graph.core import Graph


@dataclass(frozen=True)
class Row:
    """A velocity that a multiplier can hold at zero."""

    kind: str  # constraint, normal, tangent, sliding, impact or invariant
    owner: int  # the index of its constraint, contact, switch or event
    velocity: int
    position: int | None = None  # its integral, where there is one
    push: tuple[int, ...] | None = None  # the force of a unit multiplier, if not the gradient
    drag: int | None = None  # of a tangent: the friction that a unit normal multiplier adds to it
    driven: int = -1  # of a driver: the index of its coordinate


@dataclass(frozen=True)
class Guard:
    """A value whose polynomial is watched through each step."""

    kind: str  # gap, event, sign, base, stair, root, power, saturation or slip
    owner: int  # the index of its contact, event or switch
    value: int
    label: str
    bounds: tuple[int, int] | None = None  # of a stair
    # A saturation's level; an exponent; the sign of a root's base; 1 if a gap may start below zero,
    # or if another switch is a kink in a typed contact.
    setting: float = 0
    is_simple_pole: bool = False  # a denominator that is near zero only where it changes sign


@dataclass(frozen=True)
class ContactLaw:
    restitution: int
    static_friction: int
    kinetic_friction: int
    armed: int  # its `when`


@dataclass(frozen=True)
class Family:
    """Contacts of one shape: one member's equations, in a graph of their own, and who the rest are.

    Its inputs are ("state", j), which are its coordinates and then its speeds, and ("constant", j).
    """

    graph: Graph
    coordinates: tuple[int, ...]
    speeds: tuple[int, ...]
    laws: tuple[ContactLaw, ...]  # for each of a member's contacts
    typed_gaps: tuple[int, ...]  # as the user gave them; the guards may be others that close alike
    rows: tuple[Row, ...]
    switches: tuple[int, ...]
    guards: tuple[Guard, ...]
    # For each member: its contacts' and states' indices in the model, and its constants' nodes.
    contacts: list[tuple[int, ...]]
    states: list[tuple[int, ...]]
    constants: list[tuple[int, ...]]
    is_when_tight: bool = False  # so bounds on the gaps would let no more members sleep

    @property
    def is_timed(self) -> bool:
        g = self.graph
        nodes = [*(guard.value for guard in self.guards), *(law.armed for law in self.laws)]
        return g.input("time") in g.below(nodes)


@dataclass(frozen=True)
class EventLaw:
    direction: int
    terminal: int  # the occurrence that ends a run, or 0
    is_clock: bool  # its guard is then its period
    has_impact: bool
    is_on_force: bool  # so it also fires when its guard jumps
    when: int
    states: dict[int, int]  # new values, by index
    params: dict[int, int]

    @property
    def has_reset(self) -> bool:
        return bool(self.states or self.params)


@dataclass(frozen=True)
class CornerLaw:
    """What the rule for a jump in the Lagrangian needs."""

    corners: list[int]  # the switches on positions and time across which it can jump
    speed_switches: list[int]  # those on speeds, across which its momenta must not
    terms: list[int]  # which add up to it
    momenta: list[int]
    velocities: list[int]
    speeds_are_momenta: bool = False


@dataclass(frozen=True)
class Equations:
    graph: Graph
    time: int
    states: tuple[int, ...]
    coordinates: int
    parameter_count: int  # the hidden ones included
    initial: dict[int, int]
    guess: dict[int, int]
    rates: dict[int, int]  # of the explicit states, by index
    implicit: tuple[int, ...]  # the indices of the others
    momenta: tuple[int, ...]
    forces: tuple[int, ...]
    applied_forces: tuple[int, ...]  # the part of each that may be damping
    speeds_are_velocities: bool  # false for Kane's speeds, and with a free frame
    rows: tuple[Row, ...]  # impacts, then invariants, come last: neither is solved for
    switches: tuple[int, ...]  # the nodes of the modes that a run holds
    coupled_switches: frozenset[int]  # those that cannot slide while another does
    guards: tuple[Guard, ...]  # gaps first and slips last
    contacts: tuple[ContactLaw, ...]
    events: tuple[EventLaw, ...]
    outputs: tuple[int, ...]  # the energy, the user's, then as `Description` has them
    tables: bytes
    description: Description
    assumptions: tuple[tuple[int, ...], ...]  # each holds while none of its nodes is negative
    own_contacts: tuple[int, ...]  # the places of `contacts` among the model's
    families: tuple[Family, ...]  # which hold the rest
    mechanical_states: int  # the coordinates and their speeds; or all, if there are no speeds
    corner_law: CornerLaw | None
    sensed: tuple[int, ...]  # the multipliers that events use, as inputs of their own

    @property
    def rates_and_forces(self) -> dict[int, int]:
        """By index, each explicit state's rate, and then the force on each implicit one."""
        return self.rates | dict(zip(self.implicit, self.forces, strict=True))
