"""A sheet's model, by Lagrange's, Kane's or Hamilton's equations."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.physics import mechanics

import modelgen as mg
from benchmarks.relations.sheet import UNITS, Sheet, t


def speed_of(sheet: Sheet, q: Any) -> Any:
    return mg.coordinates(f"{q.name}_rate") if sheet.spelling.equations == "kane" else q.diff(t)


def resets(sheet: Sheet) -> list[mg.Event]:
    events = []
    if "change" in sheet.choices and sheet.spelling.change != "switch":
        time = sheet.t_change + sheet.delay
        reset = {sheet.changed: 1} | {q.diff(t): speed for q, speed in sheet.named.items()}
        when = {"every": time} if sheet.spelling.change == "clock" else {"expression": t - time}
        events.append(mg.Event(**when, reset=reset, name="change"))
    if sheet.kicks:
        reset = {speed_of(sheet, q): speed_of(sheet, q) + gain for q, gain in sheet.kicks.items()}
        events.append(mg.Event(t - sheet.t_kick - sheet.delay, reset=reset, name="kick"))
    return events


def model_of(sheet: Sheet) -> mg.Model:
    defaults = {name: number.draw(1, 0.6, False) for name, number in sheet.numbers.items()}
    common = {
        "contacts": sheet.contacts,
        "events": sheet.events + resets(sheet),
        "params": {sp.Symbol(name, real=True): value for name, value in defaults.items()}
        | dict.fromkeys(UNITS if sheet.spelling.rescaled else (), 1),
        "initial": sheet.initial,
        "outputs": sheet.outputs,
    }
    if sheet.spelling.equations == "kane":
        return by_kane(sheet, common)
    held = {"constraints": sheet.constraints, "drivers": sheet.drivers}
    model = mg.Lagrangian(sheet.lagrangian, sheet.q, forces=sheet.forces, **held, **common)
    return model.hamiltonian() if sheet.spelling.equations == "hamilton" else model


def slope(place: Any, q: Any) -> Any:
    """With no `Heaviside`, whose own derivative would be a delta."""
    return place.diff(q).replace(sp.Heaviside, lambda u, *_: sp.Piecewise((1, u > 0), (0, True)))


def by_kane(sheet: Sheet, common: dict[str, Any]) -> mg.Model:
    """Each mass is a particle on one line, and each generalised force acts on a point of it."""
    speeds = {q.diff(t): speed_of(sheet, q) for q in sheet.q}
    frame = mechanics.ReferenceFrame("N")

    def point(place: Any) -> mechanics.Point:
        made = mechanics.Point("P")
        speed = sum(slope(place, q) * speed_of(sheet, q) for q in sheet.q)
        made.set_vel(frame, speed * frame.x)
        return made

    particles = [mechanics.Particle("particle", point(place), m) for m, place in sheet.masses]
    forces = {q: sheet.forces.get(q, 0) - sheet.potential.diff(q) for q in sheet.q}
    loads = [(point(q), force.xreplace(speeds) * frame.x) for q, force in forces.items()]
    kinematics = [rate - u for rate, u in speeds.items()]
    method = mechanics.KanesMethod(frame, sheet.q, list(speeds.values()), kinematics)
    method.kanes_equations(particles, loads)
    initial = {speeds.get(key, key): value for key, value in sheet.initial.items()}
    return mg.from_sympy(method, **common | {"initial": initial})
