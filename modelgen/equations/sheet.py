"""What is shown of a model, as titled sections of relations."""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.equations.mechanics import Line, Mechanics
from modelgen.symbolic.expressions import name_of

if TYPE_CHECKING:
    from modelgen.model.events import Contact, Event

Sections = dict[str, list[Line]]

MAX_GAPS = 200  # beyond these, contacts are only counted
_PICKS = "Each kappa is constant for as long as the same corner and side are nearest"
_DIRECTIONS = {1: "rising", -1: "falling"}


def model_sheet(laws: Mechanics) -> Sections:
    model = laws.model
    sections = laws.heading()
    # An ODE's state named x_dot makes the equation of x say nothing.
    motion = [*laws.motion(), *laws.odes()]
    sections["Equations of motion"] = [line for line in motion if line.left != line.right]
    title = "Loops and drivers" if model.kind.is_kinematic else "Constraints, by their multipliers"
    sections[title] = laws.constraints()
    sections["Kept by the kinematics"] = laws.invariants()
    sections |= _gaps(laws)
    sections["Events"] = [line for event in model.events for line in _event(laws, event)]
    inputs = set(map(name_of, model.specified))
    for title, given in (
        ("Inputs", model.specified),
        ("Outputs", {name: x for name, x in model.outputs.items() if name not in inputs}),
        ("Derived parameters", model.derived),
    ):
        sections[title] = [
            Line(laws.symbol(name_of(key)), "=", laws.short(x)) for key, x in given.items()
        ]
    return _with_common_subexpressions(laws, sections)


def impact_sheet(laws: Mechanics, contact: Contact) -> Sections:
    title = "Impact, leaving out its friction" if contact.has_friction else "Impact"
    lines = list(laws.impact(contact))
    return _with_common_subexpressions(laws, {"Gap": [_gap(laws, contact)], title: lines})


def _gaps(laws: Mechanics) -> Sections:
    contacts = laws.model.contacts
    shown = contacts[:MAX_GAPS]
    part = f" (the first {MAX_GAPS} of {len(contacts):,})" if len(contacts) > MAX_GAPS else ""
    titles = {
        "positive": "Gaps",
        "initial": "Gaps that close at zero, and are free on the side where they start",
    }
    return {
        title + part: [_gap(laws, contact) for contact in shown if contact.side == side]
        for side, title in titles.items()
    }


def _gap(laws: Mechanics, contact: Contact) -> Line:
    relation = ">=" if contact.side == "positive" else "="
    notes = () if contact.when is None else (("when", laws.plainly(contact.when)),)
    return Line(laws.short(contact.gap), relation, sp.S.Zero, str(contact.name), notes)


def _event(laws: Mechanics, event: Event) -> list[Line]:
    model, name = laws.model, str(event.name)
    notes: list[tuple[str, sp.Basic | None]] = []
    if event.direction:
        notes.append((_DIRECTIONS[event.direction], None))
    if event.when is not None:
        notes.append(("when", laws.plainly(event.when)))
    if event.terminal:
        notes.append(("terminal" if event.terminal == 1 else f"terminal at {event.terminal}", None))
    notes += [("stops", laws.plainly(stopped)) for stopped in event.impact]
    states = dict(zip(model.state_names, model.states, strict=True))
    zero = laws.short(event.watched)
    if event.every is not None:
        zero = sp.Mod(laws.leaf(model.time), laws.plainly(event.every), evaluate=False)
    lines = [Line(zero, "=", sp.S.Zero, name, tuple(notes))]
    for key, value in event.reset.items():
        target = laws.leaf(states[key]) if key in states else laws.symbol(key)
        lines.append(Line(target, ":=", laws.short(value), name))
    return lines


def _with_common_subexpressions(laws: Mechanics, sections: Sections) -> Sections:
    sides = [side for lines in sections.values() for x in lines for side in (x.left, x.right)]
    names = (laws.fresh(f"w_{index}") for index in count(1))
    forms, definitions = laws.steps.listing([x for x in sides if x in laws.steps], names)
    sections["Common subexpressions"] = [Line(name, "=", x) for name, x in definitions]
    shown = {
        title: [
            replace(x, left=forms.get(x.left, x.left), right=forms.get(x.right, x.right))
            for x in lines
        ]
        for title, lines in sections.items()
        if lines
    }
    return shown | ({_PICKS: []} if laws.picks else {})
