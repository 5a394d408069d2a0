"""Sorts contacts into families, whose members are the same but for their states and constants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from modelgen.derive.contacts import Site, contact_equations
from modelgen.derive.cuts import Cut, Cutter
from modelgen.derive.equations import Family
from modelgen.derive.guards import function_guards, moving_switches
from modelgen.derive.instances import ContactNodes, Template
from modelgen.derive.variables import Variables
from modelgen.graph import switches
from modelgen.graph.core import Graph, Level

_MOST_STATES = 28  # as MG_MEMBER_STATES in C
_COORDINATE, _SPEED, _OTHER = range(3)
_FEWEST_MEMBERS = 3
# Up to both of these, contacts are faster unrolled, where they share their subexpressions.
_FEW_CONTACTS, _FEW_NODES = 64, 2000


class _Member(NamedTuple):
    site: Site
    template: Template | None  # the one that its family shares
    cuts: list[Cut]  # of its friction, its restitution, and each group of its arguments
    states: list[int]  # coordinates first


class Families:
    def __init__(self, variables: Variables) -> None:
        self._graph, self._variables = variables.graph, variables
        self._steep = dict(variables.lower.products.steep)
        self._roles = dict.fromkeys(variables.states, _OTHER)
        self._roles |= dict.fromkeys(variables.positions, _COORDINATE)
        self._roles |= dict.fromkeys(variables.speeds, _SPEED)

    def sort(self, sites: list[Site], apart: set[int]) -> tuple[list[Family], list[Site]]:
        """The families, and the sites that are in none, as those of the contacts `apart`."""
        small = [site for site in sites if not _is_large(site)]
        size = sum(site.template.size for site in small if site.template)
        are_few = sum(len(site.contacts) for site in small) <= _FEW_CONTACTS and size <= _FEW_NODES
        cut, alike = Cutter(self._graph, self._roles), defaultdict(list)
        families = []
        rest: list[Site] = []
        joining: list[Site] = []
        for site in sites:
            is_apart = not apart.isdisjoint(site.contacts) or (are_few and not _is_large(site))
            (rest if is_apart else joining).append(site)
        shared = _shared_templates(site.template for site in joining if site.template)
        for site in joining:
            groups = [self._without_root(site.typed)] if site.typed else self._parted(site)
            cuts = [cut(list(site.friction)), cut([site.restitution]), *map(cut, groups)]
            places: dict[int, int] = {}
            sharing = tuple([places.setdefault(n, len(places)) for x in cuts for n in x.states])
            shapes = [each.shape for each in cuts]
            template = site.template and shared[site.template]
            key = template, site.points, site.may_start_behind, sharing, *shapes
            alike[key].append(
                _Member(site, template, cuts, sorted(places, key=self._roles.__getitem__))
            )
        for members in alike.values():
            roles = [self._roles[node] for node in members[0].states]
            if (
                (len(members) >= _FEWEST_MEMBERS or _is_large(members[0].site))
                and len(roles) <= _MOST_STATES
                and _OTHER not in roles
            ):
                families.append(self._family(members, roles.count(_COORDINATE)))
            else:
                rest += [member.site for member in members]
        return families, sorted(rest, key=lambda site: site.contacts)

    def _parted(self, site: Site) -> list[tuple[int, ...]]:
        """Its arguments. Those of an obstacle go one by one, or it would matter which are equal."""
        groups: list[tuple[int, ...]] = []
        for group in site.arguments:
            groups += [group] if any(map(self._graph.moves, group)) else [(x,) for x in group]
        return groups

    def _without_root(self, typed: ContactNodes) -> tuple[int, ...]:
        """The gap as typed, and then the nodes that stand for the contact's.

        A gap `d - c`, with d a square root, is watched as `(d² - c²) / 2c`. That has the same value
        and gradient where it closes, and needs no guards of its own.
        """
        g, gap, slips = self._graph, typed.gap, typed.slips
        if (distance := _as_distance(g, gap)) is None:
            return gap, gap, typed.gap_rate, typed.armed, *slips
        factor, square, reach, mode = distance
        near = g.div(g.sub(square, g.mul(reach, reach)), g.scale(2, reach))
        watched = g.mul(factor, g.select(g.compare(reach, ">"), near, g.one))
        negative, switch = g.unsigned(mode)
        self._steep.pop(square, None)
        touching = g.substitute(slips, {switch: g.minus_one if negative else g.one})
        return gap, watched, *self._variables.drift([watched]), typed.armed, *touching

    def _family(self, members: list[_Member], coordinates: int) -> Family:
        source, g, first = self._graph, Graph(), members[0]
        states = [g.input("state", place) for place in range(len(first.states))]
        # Each member's constants start with these three, which the engine checks.
        moves = source.level[first.site.restitution] > Level.PARAMETER
        constants = [
            *([member.site.friction[kind] for member in members] for kind in range(2)),
            [source.zero if moves else member.site.restitution for member in members],
        ]
        groups = []
        steep: dict[int, float] = {}
        for place, cut in enumerate(first.cuts):
            copies = dict(zip(first.states, states, strict=True))
            for column in zip(*(member.cuts[place].constants for member in members), strict=True):
                if source.is_const(column[0]) and len(set(column)) == 1:
                    copies[column[0]] = g.const(source.data[column[0]])
                else:
                    copies[column[0]] = g.input("constant", len(constants), Level.PARAMETER)
                    constants.append(list(column))
            groups.append(g.copy(source, cut.roots, copies))
            steep |= {copies[node]: self._steep[node] for node in copies.keys() & self._steep}
        [static, kinetic], [restitution], *arguments = groups
        site = first.site._replace(
            restitution=restitution, friction=(static, kinetic), template=first.template
        )
        if site.typed:
            typed_gap, gap, rate, armed, *slips = arguments[0]
            site = site._replace(typed=ContactNodes(gap, rate, armed, tuple(slips)))
        nodes = site.nodes(g, arguments)
        own = contact_equations(g, [(site, each, "") for each in nodes], first_row=0)
        watched = [node for each in nodes for node in (each.gap, each.armed, *each.slips)]
        modes = moving_switches(g, watched)
        functions = function_guards(g, watched, modes, {}, steep, set(modes) if site.typed else ())
        return Family(
            graph=g,
            coordinates=tuple(states[:coordinates]),
            speeds=tuple(states[coordinates:]),
            laws=tuple(own.laws),
            typed_gaps=(typed_gap,) if site.typed else tuple(each.gap for each in nodes),
            rows=tuple(own.rows),
            switches=tuple(modes),
            guards=(*own.gaps, *functions, *own.slips),
            contacts=[member.site.contacts for member in members],
            states=[tuple([source.data[node][1] for node in member.states]) for member in members],
            constants=list(zip(*constants, strict=True)),
            is_when_tight=site.template is not None and site.template.is_when_tight,
        )


def _shared_templates(templates: Iterable[Template]) -> dict[Template, Template]:
    """Obstacles of one kind make one family, wherever they stand and whichever way they face."""
    kins = defaultdict(list)
    shared: dict[Template, Template] = {}
    for template in dict.fromkeys(templates):
        kins[template.kin].append(template)
    for first, *others in kins.values():
        common = first.shared_with(others)
        shared |= {template: common or template for template in (first, *others)}
    return shared


def _is_large(site: Site) -> bool:
    """Even one such pair had best sleep while it can."""
    return site.template is not None and site.template.size > _FEW_NODES


def _as_distance(g: Graph, gap: int) -> tuple[int, int, int, int] | None:
    """A gap as `factor * (sqrt(square) - reach)`: those three, and the root's mode."""
    outer, total = g.factor(gap)
    if g.op[total] not in ("add", "sub"):
        return None
    a, b = g.args[total]
    fixed, moving = sorted((a, g.neg(b) if g.op[total] == "sub" else b), key=g.level.__getitem__)
    inner, root = g.factor(moving)
    power = g.args[root][2] if g.op[root] == "select" else root
    if g.op[power] != "pow" or len(g.args[power]) != 3:
        return None
    square, _, mode = g.args[power]
    if max(g.level[node] for node in (outer, inner, fixed)) > Level.PARAMETER:
        return None
    if root != switches.root(g, square, g.const(0.5), mode):
        return None
    return g.mul(outer, inner), square, g.neg(g.div(fixed, inner)), mode
