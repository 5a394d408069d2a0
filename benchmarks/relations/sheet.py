"""The sheet on which parts write a model, in one of the model's spellings.

Every size, law and start is a parameter, so one compiled model serves many seeds.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random
from typing import Any

import sympy as sp

import modelgen as mg

t = mg.t
NEVER = 1000.0  # a time past the end of every run
UNITS = sp.symbols("metre second kilogram", real=True)
SWITCHES = "Piecewise", "Max", "Table", "Abs", "Heaviside"


class Unspellable(Exception):
    """The model cannot be written that way, or would mean something else."""


@dataclass(frozen=True)
class Spelling:
    change: str = "switch"  # what makes the change at `t_change`: or "reset", or "clock"
    floor: str = "driver"  # what moves the floor: or "speed", a constraint on it, or "gap"
    reduced: bool = False  # angles in place of rods' constraints
    equations: str = "lagrange"  # or "kane", or "hamilton"
    plain: bool = False  # for NumPy: the parameter `changed` stands for every switch in time
    rescaled: bool = False  # the parameters in UNITS multiply every number that has a unit


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    step: float  # of the lattice
    zero: float = 0.0  # the chance of being 0 on the lattice; it is half of that elsewhere
    nudge: str | None = None  # "lift" may only grow, and "shift" may go either way
    whole: bool = False  # always on the lattice

    def draw(self, chance: float, place: float, lattice: bool) -> float:
        """From two numbers that are uniform in [0, 1)."""
        if chance < (self.zero if lattice else self.zero / 2):
            return 0.0
        if lattice or self.whole:
            points = round((self.high - self.low) / self.step) + 1
            return float(self.low + self.step * int(place * points))
        return self.low + place * (self.high - self.low)


@dataclass(frozen=True)
class Face:
    """A smooth piece of a typed gap."""

    gap: Any
    slips: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Shape:
    """A rectangle, or a disc of diameter `width` if it has no `height`."""

    x: Any
    y: Any
    angle: Any
    width: Any
    height: Any = 0


@dataclass
class Pair:
    """Some of the model's contacts, and their geometry: faces, or a shape and what it meets."""

    contacts: slice
    restitution: Any
    friction: Any
    faces: list[Face] = field(default_factory=list)
    ridge: bool = False  # the gap is the largest of the faces', and not the least
    shape: Shape | None = None
    others: list[Shape] = field(default_factory=list)


class Sheet:
    def __init__(self, index: int, spelling: Spelling) -> None:
        self.index = index
        self.random = Random(index)  # every spelling must draw from it alike
        self.spelling = spelling
        self.choices: set[str] = set()  # the fields of the spelling that matter to this model
        self.words: list[str] = []
        self.prefix = ""
        self.numbers: dict[str, Number] = {}
        self.q: list[Any] = []
        self.initial: dict[Any, Any] = {}
        self.masses: list[tuple[Any, Any]] = []  # each with its position along one axis
        self.potential: Any = sp.S.Zero
        self.forces: dict[Any, Any] = {}
        self.constraints: list[Any] = []
        self.drivers: dict[Any, Any] = {}
        self.contacts: list[mg.Contact] = []
        self.pairs: list[Pair] = []
        self.events: list[mg.Event] = []
        self.outputs: dict[str, Any] = {}  # the motion, in terms that all spellings share
        self.corners: list[Any] = []  # of L: surfaces in the coordinates
        self.stops: dict[str, Any] = {}  # by event, the expression that its impact stops
        self.kicks: dict[Any, Any] = {}  # by coordinate, what its speed gains at `t_kick`
        self.named: dict[Any, Any] = {}  # by coordinate, the speed that the change gives it
        self.sampled: list[Any] = []  # parameters that a clock resets
        self.passive = True  # nothing does work on it
        self.has_solids = False  # whose friction is reported as a size, with no sign
        self.steps = False  # a driver has a step
        self.switch = self.random.choice(SWITCHES)
        self.metre, self.second, self.kilogram = UNITS if spelling.rescaled else (1, 1, 1)
        self.velocity = sp.S.One * self.metre / self.second
        self.stiffness = sp.S.One * self.kilogram / self.second**2
        self.units: dict[str, Any] = {}  # of the outputs
        self.g = self.number("g", 8, 10, 2) * self.velocity / self.second
        self.t_change = self.number("t_change", 0.25, 1, 0.25, nudge="shift") * self.second
        # Never at the change, since the two would have no order.
        self.t_kick = self.number("t_kick", 0.125, 0.875, 0.25) * self.second
        self.changed = self.number("changed", 0, 0, 1)
        self.delay = self.number("delay", 0, 0, 1)  # NEVER leaves the resets to `set`
        self.grip = self.number("grip", 0.2, 0.4, 0.2, zero=0.8)  # of static friction over kinetic

    def pick(self, *options: str) -> str:
        self.words.append(self.random.choice(options))
        return self.words[-1]

    def spelled(self, choice: str) -> Any:
        self.choices.add(choice)
        return getattr(self.spelling, choice)

    def number(self, name: str, low: float, high: float, step: float, **more: Any) -> sp.Symbol:
        self.numbers[self.prefix + name] = Number(low, high, step, **more)
        return sp.Symbol(self.prefix + name, real=True)

    def mass(self, name: str = "m") -> Any:
        return self.number(name, 0.5, 2, 0.5) * self.kilogram

    def length(self, name: str, low: float, high: float, step: float, **more: Any) -> Any:
        return self.number(name, low, high, step, **more) * self.metre

    def speed(self, name: str, zero: float = 0.4) -> Any:
        return self.spin(name, zero) * self.metre

    def spin(self, name: str, zero: float = 0.4) -> Any:
        return self.number(name, -2, 2, 1, zero=zero) / self.second

    def clearance(self, name: str) -> Any:
        return self.length(name, 0, 0.5, 0.25, zero=0.6, nudge="lift")

    def restitution(self) -> sp.Symbol:
        return self.number("e", 0, 1, 0.5, zero=0.3)

    def friction(self) -> Any:
        """Painlevé's paradox needs more than 1.1 in every part."""
        rough = self.pick("rough", "rough", "smooth") == "rough"
        return self.number("mu", 0.25, 0.75, 0.25, zero=0.2) if rough else 0

    def both(self, mu: Any) -> tuple[Any, Any]:
        """Static and kinetic friction."""
        return (1 + self.grip) * mu, mu

    def coordinate(self, name: str, start: Any, speed: Any) -> Any:
        q = mg.coordinates(self.prefix + name)
        self.q.append(q)
        self.initial |= {q: start, q.diff(t): speed}
        return q

    def carry(
        self, name: str, mass: Any, position: Any, weight: Any = 0, turns: bool = False
    ) -> None:
        """Adds a mass that moves along one axis, or an inertia that turns about one."""
        self.masses.append((mass, position))
        self.potential += weight * position
        name = self.prefix + name
        self.outputs |= {f"{name}_place": position, f"{name}_speed": position.diff(t)}
        unit = sp.S.One if turns else self.metre
        self.units |= {f"{name}_place": unit, f"{name}_speed": unit / self.second}

    def slider(
        self, name: str, mass: Any, start: Any, speed: Any, weight: Any = 0, turns: bool = False
    ) -> Any:
        q = self.coordinate(name, start, speed)
        self.carry(name, mass, q, weight, turns)
        return q

    def push(self, q: Any, force: Any) -> None:
        self.forces[q] = self.forces.get(q, 0) + force
        self.passive = False

    def ramp(self, u: Any, unit: Any = 1, differentiable: bool = False) -> Any:
        """max(u, 0). SymPy's derivative of a `differentiable` one has no delta or quotient."""
        if self.spelling.plain or (differentiable and self.switch in ("Abs", "Heaviside")):
            return sp.Piecewise((u, u > 0), (0, True))
        return {
            "Piecewise": lambda: sp.Piecewise((u, u > 0), (0, True)),
            "Max": lambda: sp.Max(u, 0),
            "Table": lambda: mg.Table([0, 64], [0, 64])(u / unit) * unit,
            "Abs": lambda: (u + sp.Abs(u)) / 2,
            "Heaviside": lambda: u * sp.Heaviside(u),
        }[self.switch]()

    def step(self, u: Any) -> Any:
        if self.spelling.plain or self.switch in ("Piecewise", "Table"):
            return sp.Piecewise((1, u > 0), (0, True))
        return (1 + sp.sign(u)) / 2 if self.switch == "Abs" else sp.Heaviside(u)

    def after(self) -> Any:
        """0 until the change, and then 1."""
        by_switch = self.spelled("change") == "switch" and not self.spelling.plain
        return self.step(t - self.t_change) if by_switch else self.changed

    def since(self) -> Any:
        """0 until the change, and then the time since."""
        by_switch = self.spelled("change") == "switch" and not self.spelling.plain
        return (
            self.ramp(t - self.t_change, self.second)
            if by_switch
            else self.changed * (t - self.t_change)
        )

    def add(self, contacts: list[mg.Contact], e: Any, mu: Any, **geometry: Any) -> None:
        first = len(self.contacts)
        self.contacts += contacts
        self.pairs.append(Pair(slice(first, len(self.contacts)), e, mu, **geometry))

    def touch(self, face: Face, e: Any, mu: Any = 0, **geometry: Any) -> None:
        """A typed contact. One with a kink gives its smooth `faces` too."""
        slip = None if mu == 0 else face.slips[0] if len(face.slips) == 1 else list(face.slips)
        name = f"{self.prefix}contact{len(self.contacts)}"
        contact = mg.Contact(face.gap, restitution=e, friction=self.both(mu), slip=slip, name=name)
        self.add([contact], e, mu, **{"faces": [face]} | geometry)

    @property
    def lagrangian(self) -> Any:
        return sum(m * place.diff(t) ** 2 / 2 for m, place in self.masses) - self.potential
