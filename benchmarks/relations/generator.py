"""The generator. A seed gives a structure, which is compiled once, and numbers for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any

import numpy as np

import modelgen as mg
from benchmarks.limits import MOST_EVENTS, time_limit
from benchmarks.relations import bodies, parts
from benchmarks.relations.equations import model_of
from benchmarks.relations.floors import FLOORS, write_floor
from benchmarks.relations.sheet import Sheet, Spelling, Unspellable, t

STRUCTURES = 48  # that take turns
ERA = 100_000  # seeds, after which there are new structures
SOLID_ERA = 6  # from this on, the last of the first parts is of cuboids
END = 1.3719  # off the lattice, as are the samples
TIMES = np.linspace(0, END, 18)[1:]
SECONDS = 2.0  # for one run, which usually takes under a millisecond
SOLID_SECONDS = 20.0  # a step of cuboids costs ten times as much

ON_THE_FLOOR = parts.point, parts.kink, parts.ball, parts.pendulum, parts.dumbbell, parts.skate
FIRST = (
    *ON_THE_FLOOR,
    parts.gears,
    parts.track,
    bodies.discs,
    bodies.boxes,
    bodies.tiled,
    bodies.boxes,
)
SECOND = parts.point, parts.pendulum, parts.gears, parts.track, parts.latch


@dataclass(frozen=True)
class Structure:
    index: int
    spelling: Spelling
    extra: Callable[[Sheet], None] | None = None  # writes one more part

    def respelled(self, **changes: Any) -> Structure:
        return replace(self, spelling=replace(self.spelling, **changes))

    @property
    def sheet(self) -> Sheet:
        return _compose(self)

    @property
    def system(self) -> mg.System:
        if isinstance(built := _build(self), Exception):
            raise built.with_traceback(None)
        return built

    @property
    def possible(self) -> bool:
        try:
            sheet = self.sheet
        except Unspellable:
            return False
        return self.spelling.equations == "lagrange" or not (sheet.constraints or sheet.drivers)


@cache
def _compose(structure: Structure) -> Sheet:
    sheet = Sheet(structure.index, structure.spelling)
    turn, place = divmod(structure.index, len(FIRST))
    is_solid = place == len(FIRST) - 1 and structure.index >= STRUCTURES * SOLID_ERA
    chosen = [bodies.cuboids if is_solid else FIRST[place]]
    if sheet.random.random() < 0.4:
        chosen.append(sheet.random.choice(SECOND))
    alone = {parts.gears, parts.track, parts.latch}.issuperset(chosen)
    floor = write_floor(sheet, "fixed" if alone else FLOORS[(3 * turn + place) % len(FLOORS)])
    handles = []
    for prefix, part in zip(("a_", "b_"), chosen, strict=False):
        sheet.prefix = prefix
        sheet.words.append(f"| {part.__name__}:")
        if (handle := part(sheet, floor)) is not None:
            handles.append(handle)
            _disturb(sheet, handle)
    if len(handles) == 2:
        sheet.words.append("| a spring between them")
        sheet.potential += (
            sheet.number("k", 0, 4, 2) * sheet.stiffness * (handles[0] - handles[1]) ** 2 / 2
        )
    if structure.extra:
        sheet.prefix = "extra_"
        structure.extra(sheet)
    return sheet


def _disturb(sheet: Sheet, q: Any) -> None:
    kind = sheet.pick("left alone", "kicked", "pushed", "damped")
    if kind == "kicked":
        sheet.kicks[q] = sheet.speed("kick", 0)
        sheet.passive = False
    elif kind == "pushed":
        step = 2 * sheet.speed("push") * sheet.after() * sheet.second
        sheet.push(q, sheet.stiffness * (step + 4 * sheet.speed("growth") * sheet.since()))
    elif kind == "damped":
        damping = sheet.number("damping", 1, 2, 1) * sheet.stiffness * sheet.second
        sheet.push(q, -damping * sheet.ramp(q.diff(t), sheet.velocity))


@cache
def _build(structure: Structure) -> mg.System | Exception:
    """A build that fails is kept too, so that it is not tried for every seed."""
    try:
        return mg.build(model_of(structure.sheet))
    except Exception as error:
        return error


@cache
def structure_of(index: int) -> Structure:
    """In a spelling chosen at random."""
    random = Random(f"spelling {index}")
    while True:
        change = random.choice(["switch", "switch", "reset", "clock"])
        floor = random.choice(["driver", "driver", "gap", "speed"])
        structure = Structure(index, Spelling(change, floor, reduced=random.random() < 0.4))
        if structure.possible:
            return structure


@dataclass(frozen=True)
class Case:
    seed: int
    structure: Structure
    lattice: bool
    params: dict[str, float]

    def random(self, purpose: str) -> Random:
        return Random(f"{purpose} {self.seed}")

    def changed(self, **params: float) -> Case:
        return replace(self, params=self.params | params)

    def respelled(self, **changes: Any) -> Case:
        return replace(self, structure=self.structure.respelled(**changes))

    @property
    def seconds(self) -> float:
        """How long one run may take."""
        return SOLID_SECONDS if self.structure.sheet.has_solids else SECONDS

    def simulate(self, times: Any = TIMES, **options: Any) -> mg.Result:
        system, second = self.structure.system, self.params.get("second", 1)
        with time_limit(self.seconds):
            return system.simulate(
                END * second,
                t_eval=times * second,
                params=self.params,
                max_events=MOST_EVENTS,
                **options,
            )


def draw(sheet: Sheet, random: Random, lattice: bool) -> dict[str, float]:
    """`grip` comes last, so that it changes no other number of a seed."""
    names = sorted(sheet.numbers, key=lambda name: name == "grip")
    return {x: sheet.numbers[x].draw(random.random(), random.random(), lattice) for x in names}


def generate(seed: int, lattice: bool | None = None) -> Case:
    """Each structure's seeds are on the lattice and off it by turns."""
    turn, index = divmod(seed, STRUCTURES)
    structure = structure_of(index + STRUCTURES * (seed // ERA))
    if lattice is None:
        lattice = (turn + index) % 2 == 0
    return Case(seed, structure, lattice, draw(structure.sheet, Random(f"numbers {seed}"), lattice))
