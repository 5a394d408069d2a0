"""Polygons and discs, whose contacts come from `mg.between`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp

import modelgen as mg
from benchmarks.families.family import GRAVITY, Family, accelerations, e, mu

INERTIA = 0.1
BOX = 3.0, 20.0  # its width and height


def rectangle(width: float, height: float) -> np.ndarray:
    return np.array([-1, 1, 1, -1]) * width / 2 + 1j * np.array([-1, -1, 1, 1]) * height / 2


def regular(corners: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(corners) / corners) / 2


def separation(corners: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Along the best of the first polygon's normals. Both are complex, (corners, times)."""
    edges = np.roll(corners, -1, axis=0) - corners
    heights = ((others[None] - corners[:, None]) * 1j * (np.abs(edges) / edges)[:, None]).real
    return heights.min(1).max(0)


def distance(corners: np.ndarray, point: np.ndarray) -> np.ndarray:
    """From a polygon to a point, negative inside."""
    edges = np.roll(corners, -1, axis=0) - corners
    nearest = corners + np.clip(((point - corners) / edges).real, 0, 1) * edges
    return np.abs(point - nearest).min(0) * np.sign(separation(corners, point[None]))


class Bodies(Family):
    outlines: list[np.ndarray]  # complex corners, anticlockwise; one alone is a disc of radius 1/2
    width = np.inf
    masses: tuple[sp.Symbol, ...] = ()  # parameters, in place of unit masses

    def model(self) -> mg.Lagrangian:
        world, bodies, q = mg.Frame("world"), [], []
        for i, outline in enumerate(self.outlines):
            x, y, a = mg.coordinates(f"x{i} y{i} a{i}")
            corners = [(z.real, z.imag) for z in outline.round(15)]
            shape = mg.Polygon(corners) if len(corners) > 1 else mg.Circle(sp.S.Half)
            frame = world.child(f"body{i}", x=x, y=y, angle=a)
            mass = self.masses[i] if self.masses else 1
            bodies.append(mg.Body(frame, mass=mass, inertia=INERTIA * mass, shape=shape))
            q += [x, y, a]
        laws = {"restitution": e, "friction": mu}
        contacts = self.contacts(world, bodies, laws)
        start = {q[3 * i + k]: (1.5, 1 + 2 * i)[k] for i in range(len(bodies)) for k in (0, 1)}
        L = mg.lagrangian_of(bodies, gravity=(0, -GRAVITY))
        params = {e: 0, mu: 0} | dict.fromkeys(self.masses, 1)
        return mg.Lagrangian(L, q, contacts=contacts, params=params, initial=start)

    def mass_values(self, run: mg.Result) -> np.ndarray:
        return np.array([run.params[m.name] for m in self.masses] or [1] * len(self.outlines))

    def contacts(self, world: mg.Frame, bodies: list[mg.Body], laws: Any) -> list[mg.Contact]:
        frame = world.child("box", x=BOX[0] / 2, y=BOX[1] / 2)
        box = mg.Body(frame, shape=mg.Rectangle(*BOX))
        walls = [contact for body in bodies for contact in mg.inside(body, box, **laws)]
        return walls + mg.between(bodies, **laws)

    def gaps(self, run: mg.Result) -> np.ndarray:
        places = run.y[: run.coordinates].reshape(-1, 3, len(run.t))
        bodies = [
            x + 1j * y + outline[:, None] * np.exp(1j * a)
            for outline, (x, y, a) in zip(self.outlines, places, strict=True)
        ]
        found = []
        for z in bodies:
            walls = [z.imag] + [z.real, self.width - z.real] * bool(self.width < np.inf)
            found.append(np.min(walls, axis=(0, 1)) - (len(z) == 1) / 2)
        for one, other in itertools.combinations(sorted(bodies, key=len, reverse=True), 2):
            if len(other) > 1:
                found.append(np.maximum(separation(one, other), separation(other, one)))
            else:
                apart = distance(one, other[0]) if len(one) > 1 else np.abs(one - other)[0] - 0.5
                found.append(apart - 0.5)
        return np.array(found)

    def energy(self, run: mg.Result) -> np.ndarray:
        masses, heights = self.mass_values(run), run.y[1 : run.coordinates : 3]
        kinetic = np.kron(masses, [1, 1, INERTIA]) @ run.y[run.coordinates :] ** 2 / 2
        return kinetic + GRAVITY * masses @ heights

    def imbalance(self, run: mg.Result) -> np.ndarray:
        """By how much each body's acceleration exceeds all that its contacts could give it."""
        a, pushes = accelerations(run), np.hypot(run.contact_forces, run.friction_forces)
        own = [[f"body{i}" in name for name in run.contacts] for i in range(len(self.outlines))]
        needed = self.mass_values(run)[:, None] * np.hypot(a[0::3], a[1::3] + GRAVITY)
        return np.maximum(needed - np.array(own) @ pushes, 0)


class MixedShapes(Bodies):
    outlines = [rectangle(0.8, 0.8), np.zeros(1), regular(3), rectangle(1, 0.4), regular(5)]
    width = BOX[0]

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        count, decimals = len(self.outlines), random.choice([0, 9])
        across = 1.5 + random.uniform(-0.9, 0.9, count).round(decimals) * 0.9
        heights, angles = 0.7 + 1.2 * random.permutation(count), random.normal(size=count)
        places = np.column_stack([across, heights, angles.round(decimals)])
        speeds = random.normal(size=3 * count) * (decimals > 0)
        return {"initial": np.r_[places.ravel(), speeds]}


class Dominoes(Bodies):
    outlines = [rectangle(0.2, 1)] * 6
    end = 20.0  # one that is only nudged rocks for ten seconds

    def contacts(self, world: mg.Frame, bodies: list[mg.Body], laws: Any) -> list[mg.Contact]:
        floor = [contact for body in bodies for contact in mg.on_ground(body, **laws)]
        return floor + mg.between(bodies, **laws)

    def start(self, random: np.random.Generator) -> dict[str, Any]:
        count, spacing = len(self.outlines), round(random.uniform(0.3, 0.9), random.choice([1, 9]))
        places = [(i * spacing, 0.5, 0) for i in range(count)]
        spin, speeds = random.uniform(1.5, 3), np.zeros(3 * count)
        speeds[:3] = 0.5 * spin, 0.1 * spin, -spin  # about its front corner
        return {"initial": np.r_[np.ravel(places), speeds]}

    def other_faults(self, run: mg.Result) -> Iterator[str]:
        speed = np.abs(run.y[run.coordinates :, -1]).max()
        if run.params["mu"] >= 0.3 and run.params["e"] <= 0.5 and speed > 1e-6:
            yield f"a speed of {speed:.2g} at the end"
