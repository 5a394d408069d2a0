"""Lowers each pattern of contacts once, so that any pair of bodies can have a copy of its nodes."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from modelgen.collision.patterns import Pattern, PatternContact
from modelgen.derive.lowering import error_of_sum, unfold
from modelgen.derive.variables import Variables
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward

# What a template needs to know of an argument: its level, and its value if that is 0 or 1.
Trait = tuple[int, float | None]


class ContactNodes(NamedTuple):
    gap: int
    gap_rate: int
    armed: int
    slips: tuple[int, ...]


class _Arguments(NamedTuple):
    """One body's values, and then their rates."""

    nodes: tuple[int, ...]
    traits: tuple[Trait, ...]


class Instances:
    """The templates of patterned contacts, and their arguments."""

    def __init__(self, variables: Variables) -> None:
        self._graph, self._variables = variables.graph, variables
        self._arguments: dict[int, _Arguments] = {}
        self._templates: dict[tuple[object, ...], Template] = {}

    def __call__(
        self, contact: PatternContact, pattern: Pattern
    ) -> tuple[Template, tuple[tuple[int, ...], ...]]:
        a, b = (self._lowered(arguments, contact) for arguments in contact.arguments)
        key = pattern, (a.traits, b.traits), contact.has_friction
        if key not in self._templates:
            self._templates[key] = Template(*key)
        template = self._templates[key]
        nodes = a.nodes + b.nodes
        if self._variables.has_speeds(*[nodes[place] for place in template.positions]):
            what = f"The gap of contact {contact.name!r}"
            self._variables.check_position(template.copy(self._graph, nodes)[0].gap, what)
        return template, (a.nodes, b.nodes)

    def _lowered(self, arguments: sp.Tuple, contact: PatternContact) -> _Arguments:
        if id(arguments) not in self._arguments:
            g, what = self._graph, f"contact {contact.name!r}"
            values = [self._variables.of_state(argument, what) for argument in arguments]
            nodes, plain = (*values, *self._variables.drift(values)), {g.zero: 0, g.one: 1}
            traits = tuple((max(g.level[n], Level.PARAMETER), plain.get(n)) for n in nodes)
            self._arguments[id(arguments)] = _Arguments(nodes, traits)
        return self._arguments[id(arguments)]


class Template:
    """A pattern in a graph of its own, where the identities are applied once for all its copies."""

    def __init__(
        self, pattern: Pattern, traits: tuple[tuple[Trait, ...], ...], rough: bool
    ) -> None:
        """`traits` has those of each body's arguments."""
        self._pattern, self._traits, self._rough = pattern, traits, rough
        g = self._graph = Graph()
        self._inputs: list[int] = []
        values, rates = [], []
        for own in traits:
            inputs = [
                g.input("argument", index, level) if value is None else g.const(value)
                for index, (level, value) in enumerate(own, start=len(self._inputs))
            ]
            self._inputs += inputs
            values += inputs[: len(own) // 2]
            rates += inputs[len(own) // 2 :]
        self._errors: dict[int, int] = {}  # the input for each argument's error, and that argument
        lower = unfold(g, pattern, zip(pattern.inputs, values, strict=True), self._error_of)
        seeds = zip(values, rates, strict=True)
        drift = Forward(g, {value: rate for value, rate in seeds if g.moves(value)})
        armed = g.one if pattern.when is None else lower(pattern.when)
        self.contacts, self.is_when_tight = [], pattern.is_when_tight
        for point in pattern.points:
            gap, slips = lower(point.gap), tuple(map(lower, point.slip if rough else ()))
            slips = tuple(slip for slip in slips if slip != g.zero) or slips[:1]
            rate = drift([gap])[0] if point.rate is None else lower(point.rate)
            self.contacts.append(ContactNodes(gap, rate, armed, slips))
        self._roots = [node for *fixed, slips in self.contacts for node in (*fixed, *slips)]
        self.size = len(g.below(self._roots))
        under_gaps = g.support_of(contact.gap for contact in self.contacts)
        self.positions = [i for i, node in enumerate(self._inputs) if g.support[node] & under_gaps]

    def _error_of(self, g: Graph, argument: int) -> int:
        """Only a copy knows which states an argument is made of."""
        if not g.moves(argument):
            return g.zero
        error = g.input("error", argument, Level.MODE)
        self._errors[error] = argument
        return error

    @cached_property
    def kin(self) -> Hashable:
        """The same for templates that differ only in their obstacles' zeros and ones."""
        moving = [x for x in self._traits if any(level > Level.PARAMETER for level, _ in x)]
        places = tuple(x in moving for x in self._traits)
        return self._pattern, places, *moving, *(len(x.slips) for x in self.contacts)

    def shared_with(self, others: Collection[Template]) -> Template | None:
        """One that serves all of this kin, unless that would give a contact another slip."""
        if all(other is self for other in others):
            return self
        traits = tuple(
            tuple(
                x if len({x, *rest}) == 1 else (x[0], None) for x, *rest in zip(*own, strict=True)
            )
            for own in zip(self._traits, *(other._traits for other in others), strict=True)
        )
        shared = Template(self._pattern, traits, self._rough)
        return shared if shared.kin == self.kin else None

    def copy(self, into: Graph, inputs: Sequence[int]) -> list[ContactNodes]:
        """The contacts of one pair."""
        new = dict(zip(self._inputs, inputs, strict=True))
        new |= {error: error_of_sum(into, new[of]) for error, of in self._errors.items()}
        into.copy(self._graph, self._roots, new)
        return [
            ContactNodes(new[gap], new[rate], new[armed], tuple([new[slip] for slip in slips]))
            for gap, rate, armed, slips in self.contacts
        ]
