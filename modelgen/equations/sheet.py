"""What is shown of a model, as titled sections of relations."""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

import sympy as sp

from modelgen.equations.mechanics import Line
from modelgen.equations.notation import Notation
from modelgen.symbolic.expressions import name_of

if TYPE_CHECKING:
    from modelgen.model.events import Contact, Event

Sections = dict[str, list[Line]]

MAX_GAPS = 200  # beyond these, contacts are only counted
_DIRECTIONS = {1: "rising", -1: "falling"}


def model_sheet(notation: Notation) -> Sections:
    model, mechanics = notation.model, notation.model.formulation(notation)
    sections = mechanics.heading()
    # An ODE's state named x_dot makes the equation of x say nothing.
    motion = [*mechanics.motion(), *mechanics.odes()]
    sections["Equations of motion"] = [line for line in motion if line.left != line.right]
    title = "Loops and drivers" if model.kind.is_kinematic else "Constraints, by their multipliers"
    sections[title] = mechanics.constraints()
    sections["Kept by the kinematics"] = mechanics.invariants()
    sections |= _gaps(notation)
    sections["Events"] = [line for event in model.events for line in _event(notation, event)]
    inputs = set(map(name_of, model.specified))
    for title, given in (
        ("Inputs", model.specified),
        ("Outputs", {name: x for name, x in model.outputs.items() if name not in inputs}),
        ("Derived parameters", model.derived),
    ):
        sections[title] = [
            Line(notation.symbol(name_of(key)), "=", notation.short(x)) for key, x in given.items()
        ]
    return _with_common_subexpressions(notation, sections)


def impact_sheet(notation: Notation, contact: Contact) -> Sections:
    title = "Impact, leaving out its friction" if contact.has_friction else "Impact"
    lines = list(notation.model.formulation(notation).impact(contact))
    return _with_common_subexpressions(notation, {"Gap": [_gap(notation, contact)], title: lines})


def _gaps(notation: Notation) -> Sections:
    contacts = notation.model.contacts
    shown = contacts[:MAX_GAPS]
    part = f" (the first {MAX_GAPS} of {len(contacts):,})" if len(contacts) > MAX_GAPS else ""
    titles = {
        "positive": "Gaps",
        "initial": "Gaps that close at zero, and are free on the side where they start",
    }
    return {
        title + part: [_gap(notation, contact) for contact in shown if contact.side == side]
        for side, title in titles.items()
    }


def _gap(notation: Notation, contact: Contact) -> Line:
    relation = ">=" if contact.side == "positive" else "="
    notes = () if contact.when is None else (("when", notation.plainly(contact.when)),)
    return Line(notation.short(contact.gap), relation, sp.S.Zero, str(contact.name), notes)


def _event(notation: Notation, event: Event) -> list[Line]:
    model, name = notation.model, str(event.name)
    notes: list[tuple[str, sp.Basic | None]] = []
    if event.direction:
        notes.append((_DIRECTIONS[event.direction], None))
    if event.when is not None:
        notes.append(("when", notation.plainly(event.when)))
    if event.terminal:
        notes.append(("terminal" if event.terminal == 1 else f"terminal at {event.terminal}", None))
    notes += [("stops", notation.plainly(stopped)) for stopped in event.impact]
    states = dict(zip(model.state_names, model.states, strict=True))
    zero = notation.short(event.watched)
    if event.every is not None:
        zero = sp.Mod(notation.leaf(model.time), notation.plainly(event.every), evaluate=False)
    lines = [Line(zero, "=", sp.S.Zero, name, tuple(notes))]
    for key, value in event.reset.items():
        target = notation.leaf(states[key]) if key in states else notation.symbol(key)
        lines.append(Line(target, ":=", notation.short(value), name))
    return lines


def _with_common_subexpressions(notation: Notation, sections: Sections) -> Sections:
    sides = [side for lines in sections.values() for x in lines for side in (x.left, x.right)]
    names = (notation.fresh(f"w_{index}") for index in count(1))
    forms, definitions = notation.steps.listing([x for x in sides if x in notation.steps], names)
    sections["Common subexpressions"] = [Line(name, "=", x) for name, x in definitions]
    return {
        title: [
            replace(x, left=forms.get(x.left, x.left), right=forms.get(x.right, x.right))
            for x in lines
        ]
        for title, lines in sections.items()
        if lines
    }
