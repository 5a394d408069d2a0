"""Contacts and events: the places where smooth motion ends."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from types import MappingProxyType
from typing import Any, TypeAlias

import sympy as sp

from modelgen.errors import ModelError
from modelgen.mechanics.bodies import Standing
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.checks import check_name
from modelgen.symbolic.expressions import as_condition, as_expression, components, entries, name_of
from modelgen.typing import Expressions

MAX_CONTACTS = 200_000


def freeze(instance: object, **fields: Any) -> None:
    """Set fields of an immutable object while it is being made."""
    for name, value in fields.items():
        object.__setattr__(instance, name, value)


def _as_slip(value: Any, what: str) -> sp.Expr | sp.ImmutableMatrix:
    parts = components(value, what) if hasattr(value, "to_matrix") else entries(value)
    if not 1 <= len(parts) <= 3:
        raise ModelError(f"{what} has {len(parts)} components. Give one, two or three.")
    found = [as_expression(part, what) for part in parts]
    return found[0] if len(found) == 1 else sp.ImmutableMatrix(found)


def _as_friction(value: Any, what: str) -> sp.Expr | sp.Tuple:
    parts = [as_expression(part, f"The friction of {what}") for part in entries(value)]
    if len(parts) not in (1, 2):
        raise ModelError(
            f"The friction of {what} has {len(parts)} entries. Give one, or (static, kinetic)."
        )
    for part in parts:
        if part.is_Number and not float(part) >= 0:
            raise ModelError(f"The friction of {what} is {part}. Use 0 or more.")
    static, kinetic = parts[0], parts[-1]
    if static.is_Number and kinetic.is_Number and kinetic > static:
        raise ModelError(
            f"The kinetic friction of {what}, {float(kinetic):g}, is above its static friction, "
            f"{float(static):g}. Give them as (static, kinetic)."
        )
    return static if static == kinetic else sp.Tuple(static, kinetic)


def _as_count(terminal: Any, what: str) -> bool | int:
    try:
        count = float(bool(terminal) if terminal in (None, sp.true, sp.false) else terminal)
    except (TypeError, ValueError):
        count = -1.0
    if count < 0 or not count.is_integer():
        raise ModelError(
            f"terminal of {what} is {terminal!r}. Use True, False, or the count of occurrences "
            "that ends the run."
        )
    return int(count) if count > 1 else bool(count)


@dataclass(frozen=True, eq=False)
class Contact:
    """A wall: the motion is free where `gap >= 0`. The impact law is derived from the gap.

    Args:
        gap: A continuous expression in the coordinates and time. With friction, it must be a
            distance.
        restitution: From 0, which is plastic, to 1, which is elastic.
        friction: Coulomb's coefficient, or `(static, kinetic)`. The kinetic one may not be the
            larger.
        slip: The sliding velocity, which friction needs. It is one signed expression, or two
            components along perpendicular directions in the wall, or three in any perpendicular
            axes. From three, the part along the normal is taken out, unless the normal comes from a
            table or a stair.
        when: A condition that must hold at the crossing, as for a wall of finite length. A run may
            start behind such a wall.
        side: "positive", or "initial" to make the free side the one that the model starts on. A
            bare gap in a model's `contacts` stands for `Contact(gap, side="initial")`.
        name: Names its events, and its forces `run[name]` and `run[name + "_friction"]`. The
            default is `contact_0`, `contact_1` and so on.
        assumed: Leave it out. Contacts from shapes set it to what the gap assumes of their sizes.
        stands_on_y: Leave it out. `on_ground` sets it to the body, if y is up by default.
    """

    gap: Any
    _: KW_ONLY
    restitution: Any = 1
    friction: Any = 0
    slip: Any = None
    when: Any = None
    side: str = "positive"
    name: str | None = None
    assumed: tuple[Assumption, ...] | None = field(default=None, repr=False)
    stands_on_y: Standing | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_name(self.name, "a contact")
        what = f"contact {self.name!r}" if self.name else "a contact"
        if self.side not in ("positive", "initial"):
            raise ModelError(f'side of {what} must be "positive" or "initial", not {self.side!r}.')
        freeze(
            self,
            gap=as_expression(self.gap, f"The gap of {what}"),
            restitution=as_expression(self.restitution, f"The restitution of {what}"),
            friction=_as_friction(self.friction, what),
            slip=None if self.slip is None else _as_slip(self.slip, f"The slip of {what}"),
            when=as_condition(self.when, f"`when` of {what}"),
        )
        if self.restitution.is_Number and not 0 <= float(self.restitution) <= 1:
            raise ModelError(f"The restitution of {what} is {self.restitution}. Use 0 to 1.")
        if self.has_friction and self.slip is None:
            raise ModelError(
                f"{what} has friction but no slip. Pass slip=, the relative tangential velocity."
            )

    @property
    def has_friction(self) -> bool:
        return not (self.friction.is_Number and self.friction.is_zero)

    @property
    def static_friction(self) -> sp.Expr:
        return entries(self.friction)[0]

    @property
    def kinetic_friction(self) -> sp.Expr:
        return entries(self.friction)[-1]

    @property
    def may_start_behind(self) -> bool:
        """A wall with `when` acts only where it is crossed, so its far side is free too."""
        return self.when is not None

    @property
    def slips(self) -> tuple[sp.Expr, ...]:
        """The components that friction acts on. Three with a zero among them count as two."""
        parts = entries(self.slip) if self.has_friction else []
        if len(parts) == 3 and 0 in parts:
            parts.remove(0)
        return tuple(parts)

    def expressions(self) -> list[Any]:
        """Between them these hold all its variables. Some may be None."""
        return [self.gap, self.restitution, self.friction, self.slip, self.when]


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens where an expression passes through zero, or at a clock's ticks.

    Events at one instant fire in the order of their list.

    Args:
        expression: What is watched. Starting on zero or jumping over it does not count, except that
            a force's jump does.
        every: A clock's period, in place of the expression. It is a number, or an expression in
            parameters.
        direction: 1 for rising only, -1 for falling only, and 0 for both.
        terminal: True ends the run at the first occurrence, and a count n at the nth.
        reset: `{state or parameter: new value}`, each computed from the old values. `run[name]`
            gives such a parameter over time.
        impact: Expressions in the coordinates that a plastic impact stops, before the reset, as in
            a walker's heel strike. Contacts that touch take part.
        when: A condition that must hold too.
        name: Its name in the log. The default is `event_0`, `event_1` and so on.
    """

    expression: Any = None
    _: KW_ONLY
    every: Any = None
    direction: int = 0
    terminal: bool | int = False
    reset: Any = None
    impact: Any = None
    when: Any = None
    name: str | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "an event")
        what = f"event {self.name!r}" if self.name else "an event"
        if not isinstance(self.reset or {}, Mapping):
            raise ModelError(f"reset of {what} must be a dict: {{state or parameter: new value}}.")
        try:
            direction = int(sp.sign(float(self.direction)))
        except (TypeError, ValueError):
            raise ModelError(f"direction of {what} must be -1, 0 or 1.") from None
        reset = {
            name_of(key): as_expression(value, f"The reset of {name_of(key)!r} in {what}")
            for key, value in (self.reset or {}).items()
        }
        impact = [] if self.impact is None else components(self.impact, f"impact of {what}")
        freeze(
            self,
            **self._trigger(direction, what),
            direction=direction,
            terminal=_as_count(self.terminal, what),
            reset=MappingProxyType(reset),
            impact=tuple(impact),
            when=as_condition(self.when, f"`when` of {what}"),
        )

    def _trigger(self, direction: int, what: str) -> dict[str, sp.Expr]:
        if (self.expression is None) == (self.every is None):
            raise ModelError(
                f"Give {what} either an expression that crosses zero, or every=, a clock's period. "
                "For a clock that acts only at times, add when=."
            )
        if self.every is None:
            return {"expression": as_expression(self.expression, f"The expression of {what}")}
        period = as_expression(self.every, f"The period of {what}")
        if period.is_number and not (period.is_positive and period.is_finite):
            raise ModelError(f"The period of {what} is {period}. Give every= a time above 0.")
        if direction:
            raise ModelError(f"{what} is a clock, which has no direction. Leave that out.")
        return {"every": period}

    @property
    def watched(self) -> sp.Expr:
        """The expression, or a clock's period, which never crosses zero."""
        return self.expression if self.every is None else self.every

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"reset": dict(self.reset)}  # a read-only view does not pickle

    def __setstate__(self, state: dict[str, Any]) -> None:
        freeze(self, **(state | {"reset": MappingProxyType(state["reset"])}))


Contacts: TypeAlias = "Contact | Expressions | Iterable[Contact] | Mapping[str, Contact]"


def as_contacts(value: Any) -> tuple[Contact, ...]:
    """Named contacts from a list or Matrix of contacts and bare gaps."""
    contacts = _named(value, Contact, "contact", side="initial")
    if len(contacts) > MAX_CONTACTS:
        raise ModelError(
            f"The model has {len(contacts):,} contacts, past the limit of {MAX_CONTACTS:,}. "
            "Leave out those of bodies that cannot meet."
        )
    return contacts


def as_events(value: Any) -> tuple[Event, ...]:
    """Named events from a list of events and bare expressions."""
    return _named(value, Event, "event")


def _named(value: Any, kind: Any, prefix: str, **bare: Any) -> tuple[Any, ...]:
    if isinstance(value, Mapping):
        pairs = [(str(name), item) for name, item in value.items()]
    else:
        items = [] if value is None else entries(value)
        pairs = [(f"{prefix}_{index}", item) for index, item in enumerate(items)]
    made = [(name, item if isinstance(item, kind) else kind(item, **bare)) for name, item in pairs]
    return tuple(item if item.name else replace(item, name=name) for name, item in made)
