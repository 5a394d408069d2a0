"""A model's contacts as graph nodes, and the guards and rows that they bring."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from modelgen.collision.patterns import PatternContact
from modelgen.derive.equations import ContactLaw, Guard, Row
from modelgen.derive.instances import ContactNodes, Instances, Template
from modelgen.derive.tangential import tangential
from modelgen.derive.variables import Variables
from modelgen.graph.core import Graph, Level
from modelgen.model.events import Contact
from modelgen.symbolic.expressions import entries


class Site(NamedTuple):
    """A contact as it was typed, or those that a pattern gives one pair of bodies."""

    contacts: tuple[int, ...]  # their places among the model's
    restitution: int
    friction: tuple[int, int]  # static and kinetic
    typed: ContactNodes | None = None
    side: int | None = None  # the hidden parameter that holds the sign of a typed gap
    template: Template | None = None
    points: tuple[int, ...] = ()  # which of the template's contacts they are
    arguments: tuple[tuple[int, ...], ...] = ()  # the template's, for each body
    may_start_behind: bool = False

    def nodes(self, g: Graph, arguments: Iterable[Iterable[int]]) -> list[ContactNodes]:
        if self.template is None:
            return [self.typed] if self.typed else []
        made = self.template.copy(g, [node for group in arguments for node in group])
        return [made[point] for point in self.points]

    @property
    def tangents(self) -> list[int]:
        """How many each of its contacts has."""
        if self.template is None:
            return [len(self.typed.slips)] if self.typed else []
        return [len(self.template.contacts[point].slips) for point in self.points]


class ContactEquations(NamedTuple):
    laws: list[ContactLaw]
    gaps: list[Guard]
    slips: list[Guard]
    rows: list[Row]  # the normals, then the tangents


def contact_equations(
    g: Graph, contacts: Sequence[tuple[Site, ContactNodes, str]], first_row: int
) -> ContactEquations:
    """Each contact comes with its site and its label."""
    found = ContactEquations([], [], [], [])
    for index, (site, nodes, label) in enumerate(contacts):
        found.laws.append(ContactLaw(site.restitution, *site.friction, nodes.armed))
        found.gaps.append(Guard("gap", index, nodes.gap, label, setting=site.may_start_behind))
        found.slips.extend(Guard("slip", index, slip, label) for slip in nodes.slips)
        found.rows.append(Row("normal", index, nodes.gap_rate, nodes.gap))
    for index, (site, nodes, _) in enumerate(contacts):
        place = first_row + len(found.rows)
        found.rows.extend(_tangent_rows(g, index, nodes.slips, site.friction[1], place))
    return found


def _tangent_rows(
    g: Graph, contact: int, slips: Sequence[int], friction: int, first_row: int
) -> list[Row]:
    """A row for each component of a contact's slip, from `first_row` on.

    With two or three, each also drags with `-mu s / |s|`, while the engine marks the first active.
    """
    if len(slips) < 2:
        return [Row("tangent", contact, slip) for slip in slips]
    turning = g.input("active", first_row, Level.MODE)
    speed = g.fixed_power(g.sum(g.mul(slip, slip) for slip in slips), g.const(0.5))
    drags = [g.select(turning, g.mul(g.neg(friction), g.div(s, speed)), g.zero) for s in slips]
    return [Row("tangent", contact, s, drag=drag) for s, drag in zip(slips, drags, strict=True)]


def lower_sites(variables: Variables) -> list[Site]:
    model, instances = variables.model, Instances(variables)
    laws: dict[object, tuple[int, tuple[int, int]]] = {}
    sites: list[Site] = []
    hidden = len(model.params)
    for index, contact in enumerate(model.contacts):
        what = f"contact {contact.name!r}"
        if (key := (contact.restitution, contact.friction)) not in laws:
            laws[key] = (
                variables.of_state(contact.restitution, f"the restitution of {what}"),
                (
                    variables.of_params(contact.static_friction, f"the friction of {what}"),
                    variables.of_params(contact.kinetic_friction, f"the friction of {what}"),
                ),
            )
        if not (isinstance(contact, PatternContact) and contact.pattern):
            side = hidden if contact.side == "initial" else None
            hidden += side is not None
            typed = _typed(variables, contact, side, what)
            sites.append(
                Site((index,), *laws[key], typed, side, may_start_behind=contact.may_start_behind)
            )
            continue
        template, arguments = instances(contact, contact.pattern)
        site = Site((index,), *laws[key], None, None, template, (contact.point,), arguments)
        # A pair's contacts follow each other, and share their nodes.
        if sites and sites[-1]._replace(contacts=site.contacts, points=site.points) == site:
            last = sites.pop()
            site = site._replace(
                contacts=last.contacts + site.contacts, points=last.points + site.points
            )
        sites.append(site)
    return sites


def _typed(variables: Variables, contact: Contact, side: int | None, what: str) -> ContactNodes:
    g, model = variables.graph, variables.model
    gap = variables.of_state(contact.gap, f"the gap of {what}")
    if side is not None:
        gap = g.mul(g.input("param", side, Level.PARAMETER), gap)
    rate = variables.velocity_of(gap, f"The gap of {what}")
    slips = [variables.of_state(slip, f"the slip of {what}") for slip in contact.slips]
    # One way may be the wall's motion alone, as on a belt that runs across a rail.
    for slip in [slip for slip in slips if variables.has_speeds(slip)] or slips:
        variables.checked_velocity(slip, f"The slip of {what}")
    if slips and len(entries(contact.slip)) == 3:
        zeros = [gap, *(variables.of_state(row.expression, row.label) for row in model.invariants)]
        slips = tangential(g, slips, rate, variables.speeds, zeros)
    armed = variables.condition(contact.when, f"`when` of {what}")
    return ContactNodes(gap, rate, armed, tuple(slips))
