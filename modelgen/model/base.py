"""What all models share: states, parameters, start values, events and outputs, checked."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Integral
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

import sympy as sp

from modelgen.description import Kind, Names
from modelgen.equations import as_sympy, for_notebook
from modelgen.equations.mechanics import Mechanics
from modelgen.errors import ModelError
from modelgen.mechanics.attitudes import Attitude
from modelgen.model.consistency import check_consistency, checked_units, find_time
from modelgen.model.events import Contact, Event, as_events, freeze
from modelgen.model.forces import in_multipliers, refuse_forces
from modelgen.model.numbers import assembled, at_the_start, values_at
from modelgen.model.parameters import by_element, sort_parameters
from modelgen.quantities import is_labelled, look_up
from modelgen.stamp import Stamp, check_version
from modelgen.symbolic import assumptions
from modelgen.symbolic.assumptions import Assumption
from modelgen.symbolic.checks import as_dict, check_unique, quoted, quoted_variables, real_number
from modelgen.symbolic.expressions import (
    as_expression,
    entries,
    is_function_of_time,
    name_of,
    rewritten,
    undotted,
    variables_in,
)
from modelgen.symbolic.forces import NamedForce
from modelgen.typing import Key

if TYPE_CHECKING:
    from modelgen.model.kinds import Hamiltonian

# What people ask of a model that only its `System` can do.
_OF_A_SYSTEM = frozenset(
    "simulate run solve integrate start rhs jac gaps impact energy y0 p0 ensemble fit linearize "
    "equilibrium lyapunov periodic_orbit scipy_events explore plot animate inverse_dynamics "
    "output output_jac".split()
)
_EMPTY: Mapping[Any, Any] = MappingProxyType({})


@dataclass(frozen=True)
class Constraint:
    """One row that stays zero. `label` is for messages; a `name` makes its force a result."""

    expression: sp.Expr
    label: str
    name: str | None = None
    driven: sp.Expr | None = None  # the coordinate, if this is a driver
    # Of a named joint's row: what a unit of its multiplier adds to each of the joint's components.
    shares: tuple[tuple[str, sp.Expr], ...] = ()
    assumed: tuple[Assumption, ...] = ()


def as_description(text: Any) -> str | None:
    """Without the indentation that text in triple quotes has."""
    if not isinstance(text, str | None):
        raise ModelError(f"description must be text, not {type(text).__name__}.")
    return text and inspect.cleandoc(text).strip()


class Model:
    """An immutable description of a system in SymPy.

    `mg.Lagrangian`, `mg.ODE`, `mg.Linkage`, `mg.Hamiltonian` and `mg.from_sympy` make one. They
    all take these keywords.

    Args:
        params: `{symbol: value}`. A value is a number, or an expression in other parameters or
            time.
        initial: `{state: value}` at the start. Other states are zero, or follow from the
            constraints.
        guess: `{state: value}`, from which the start is solved for. It picks a linkage's branch.
        events: A list of `mg.Event`.
        outputs: `{name: expression}`, sampled along with the states.
        scene: A list of what to draw, such as bodies, `mg.Rod` and `mg.Trace`.
        units: `{name: "mm"}`, which says what the model's numbers are in, and converts nothing.
        name: For titles and messages. A model file's name is the default.
        description: Text for the heading of the web pages. A model file's docstring is the default.
    """

    name: str
    description: str | None = None
    time: sp.Symbol
    states: tuple[sp.Expr, ...]
    params: Mapping[sp.Expr, float]
    derived: Mapping[sp.Expr, sp.Expr]  # each comes after those that it uses
    initial: Mapping[str, sp.Expr]
    guess: Mapping[str, sp.Expr]
    events: tuple[Event, ...]
    outputs: Mapping[str, sp.Expr]
    scene: tuple[Any, ...]
    units: Mapping[str, str]  # as given, by name
    assumptions: tuple[Assumption, ...] = ()
    kind: ClassVar[Kind] = Kind()
    formulation: ClassVar[type[Mechanics]] = Mechanics  # writes its equations for people
    q: tuple[sp.Expr, ...] = ()
    u: tuple[sp.Expr, ...] = ()  # the speeds, which follow the coordinates among the states
    kinematics: tuple[sp.Expr, ...] = ()  # the rate of each coordinate, in the speeds
    attitudes: tuple[Attitude, ...] = ()  # of the free frames in q
    odes: Mapping[sp.Expr, sp.Expr] = _EMPTY
    contacts: tuple[Contact, ...] = ()
    constraints: tuple[Constraint, ...] = ()  # the constraints as typed, then the drivers
    # Constraints that the kinematics already keep. Runs project onto them, and they exert no force.
    invariants: tuple[Constraint, ...] = ()
    specified: Mapping[sp.Expr, sp.Expr] = _EMPTY  # inputs, each after those that it uses
    start_params: tuple[str, ...] = ()  # those that move it only by setting start values
    spans: tuple[tuple[str, tuple[float, float]], ...] = ()  # a parameter and its usual range

    def __init_subclass__(cls) -> None:
        # So that help() on any kind explains the common keywords.
        if cls.__doc__ and Model.__doc__:
            common = inspect.cleandoc(Model.__doc__).partition("Args:")[2]
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__)}\n\nKeyword Args:{common}"

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A model is immutable: make a new one to change {name!r}.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    if not TYPE_CHECKING:  # or mypy would let any attribute pass

        def __getattr__(self, name: str) -> Any:
            advice = ""
            if name in _OF_A_SYSTEM:
                advice = " A model only describes: mg.build(model) makes the system that computes."
            kind = type(self).__name__
            raise AttributeError(f"A {kind} has no {name!r}.{advice}", name=name, obj=self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}: {', '.join(self.state_names)}>"

    def _repr_latex_(self) -> str | None:
        return for_notebook(self)

    def __getstate__(self) -> dict[str, Any]:
        state = {k: dict(v) if isinstance(v, Mapping) else v for k, v in vars(self).items()}
        return {"stamp": Stamp()} | state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "stamp" not in state:
            check_version("an earlier one")
        self._set(**{key: value for key, value in state.items() if key != "stamp"})

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        return tuple(name_of(state) for state in self.states)

    @cached_property
    def param_names(self) -> tuple[str, ...]:
        return tuple(name_of(param) for param in self.params)

    def equations(self, *, solved: bool = False, order: int = 0) -> list[sp.Eq]:
        """The equations of motion as `modelgen show` prints them, the constraints, then `odes`.

        Args:
            solved: Whether to put each acceleration alone on the left.
            order: 1 or 2 for the loops, constraints and drivers as equations in the velocities or
                the accelerations.
        """
        return as_sympy(self, solved, order, lambda: assembled(self))

    def momenta(self) -> sp.Matrix:
        """The generalised momenta, as a column with an entry for each speed."""
        laws = self._with_masses("momenta")
        return laws.as_matrix([{0: momentum} for momentum in laws.momenta], 1)

    def mass_matrix(self) -> sp.Matrix:
        """The momenta's derivatives by the speeds."""
        laws = self._with_masses("mass matrix")
        return laws.as_matrix(laws.mass_matrix(), len(self.u))

    def impact_equations(self, contact: Key | int | Contact) -> list[sp.Eq]:
        """A contact's frictionless law, in the symbols `impulse` and `<coordinate>_dot_plus`.

        Args:
            contact: Its name, its index, or the `Contact` itself.
        """
        laws = self._with_masses("impacts")
        return laws.as_equations(laws.impact(self.find_contact(contact)))

    def hamiltonian(self) -> Hamiltonian:
        """The equivalent `mg.Hamiltonian`, with the momenta `p_<coordinate>` and the same start."""
        raise ModelError(
            f"A model of kind {type(self).__name__} has no Lagrangian to transform. Use an "
            "mg.Lagrangian, or write an mg.Hamiltonian."
        )

    def find_contact(self, given: Key | int | Contact) -> Contact:
        """By its name, its index, or the `Contact` that the model was given."""
        contacts = self.contacts
        if not contacts:
            raise ModelError(f"The model {self.name!r} has no contacts. Give it contacts=.")
        if isinstance(given, Integral):
            if not -len(contacts) <= int(given) < len(contacts):
                raise ModelError(f"There is no contact {given}: use 0 to {len(contacts) - 1}.")
            return contacts[int(given)]
        if isinstance(given, Contact):
            return given
        return look_up(given, {str(contact.name): contact for contact in contacts}, "contact")

    def free_side(self, contact: Contact) -> int:
        """-1 if the contact is free where its gap is negative, and otherwise 1."""
        if contact.side == "positive":
            return 1
        [gap] = values_at([self.with_inputs(contact.gap)], at_the_start(self))
        return -1 if gap < 0 else 1

    def with_inputs(self, expression: sp.Expr) -> sp.Expr:
        """The expression with each specified input, and its derivatives, written out."""

        def rule(node: sp.Basic) -> sp.Basic:
            if not is_function_of_time(node):
                return node
            function, *orders = node.args if node.is_Derivative else [node]
            if function not in self.specified:
                return node
            value = self.with_inputs(self.specified[function])
            return value.diff(*orders) if orders else value

        return rewritten([expression], rule)[0] if self.specified else expression

    def _with_masses(self, what: str) -> Mechanics:
        if not self.kind.takes_impulses:
            raise ModelError(
                f"A model of kind {type(self).__name__} has no masses, and so no {what}. Use an "
                "mg.Lagrangian, or ask for equations()."
            )
        return self.formulation(self)

    def _set(self, **fields: Any) -> None:
        views = {k: MappingProxyType(v) for k, v in fields.items() if isinstance(v, dict)}
        freeze(self, **(fields | views))

    def _finish(
        self,
        states: Sequence[sp.Expr],
        equations: Iterable[sp.Basic],
        *,
        params: Any = None,
        initial: Any = None,
        guess: Any = None,
        events: Any = None,
        outputs: Any = None,
        scene: Any = None,
        name: str | None = None,
        units: Any = None,
        description: str | None = None,
        **unknown: Any,
    ) -> None:
        """Take the keywords common to all models, and check the whole."""
        if unknown:
            raise ModelError(
                f"{type(self).__name__} takes no keyword {next(iter(unknown))!r}. All models take "
                "params, initial, guess, events, outputs, scene, units, name and description."
            )
        outputs = as_dict(outputs, "outputs")
        check_unique(map(name_of, outputs), "outputs")
        self._set(
            name="model" if name is None else str(name),
            description=as_description(description),
            states=tuple(states),
            events=as_events(events),
            outputs={
                name_of(key): as_expression(value, f"Output {name_of(key)!r}")
                for key, value in outputs.items()
            },
            scene=() if scene is None else tuple(scene if isinstance(scene, Iterable) else [scene]),
        )
        self._set(initial=self._start_values(initial, "initial"))
        self._set(guess=self._start_values(guess, "guess"))
        self._complete_quaternions()
        params = by_element(params)
        defaults = {
            name_of(k): as_expression(v, f"Parameter {name_of(k)!r}") for k, v in params.items()
        }
        motion = [*equations, *self._other_laws()]
        laws = [*motion, *self.initial.values(), *self.guess.values(), *defaults.values()]
        used = variables_in(*laws, *self.observed_expressions())
        if forces := {variable for variable in used if isinstance(variable, NamedForce)}:
            refuse_forces(laws)
            in_multipliers(self, forces)  # which refuses a name that is no force's
            used -= forces
        self._set(time=find_time(self.states, used))
        found = sort_parameters(params, defaults, used, {self.time, *self.states})
        self._set(params=found.numbers, derived=found.derived, specified=found.specified)
        self._set(outputs={name_of(symbol): symbol for symbol in self.specified} | {**self.outputs})
        check_consistency(self, used)
        self._set(assumptions=self._all_assumptions(), units=checked_units(self, units))
        self._set(start_params=self._start_params(motion))

    def _start_params(self, motion: Sequence[sp.Basic]) -> tuple[str, ...]:
        if found := self._params_in([*self.initial.values(), *self.guess.values()]):
            found -= self._params_in([*motion, *self._event_expressions()])
        return tuple(name_of(param) for param in self.params if param in found)

    def _params_in(self, expressions: Sequence[sp.Basic]) -> set[sp.Expr]:
        """With those that come in through derived parameters and inputs."""
        found = set(map(undotted, variables_in(*expressions)))
        for symbol, value in reversed([*self.derived.items(), *self.specified.items()]):
            if symbol in found:
                found.update(map(undotted, variables_in(value)))
        return found & self.params.keys()

    def _all_assumptions(self) -> tuple[Assumption, ...]:
        """Those of frames and shapes, where they are in its own variables; then its symbols'."""
        shared = {id(contact.assumed): contact.assumed for contact in self.contacts}
        found = [*self.assumptions, *chain.from_iterable(filter(None, shared.values()))]
        found += [each for row in self.constraints for each in row.assumed]
        fixed, moving = [*self.params, *self.derived], [self.time, *self.states]
        known = {*fixed, *moving}
        kept = [x for x in dict.fromkeys(found) if variables_in(*x.margins) <= known]
        kept += [x for each in fixed for x in assumptions.of_variable(each, True)]
        return (*kept, *(x for each in moving for x in assumptions.of_variable(each, False)))

    def observed_expressions(self) -> list[sp.Basic]:
        """Those that may use forces: the outputs, and what events watch and set."""
        return [*self.outputs.values(), *self._event_expressions()]

    def _event_expressions(self) -> list[sp.Basic]:
        found = []
        for event in self.events:
            found += [event.expression, event.when, *event.reset.values()]
        return [expression for expression in found if expression is not None]

    def _other_laws(self) -> list[sp.Basic]:
        found = [row.expression for row in self.constraints + self.invariants]
        for contact in self.contacts:
            found += contact.expressions()
        for event in self.events:
            found += [event.every, *event.impact]
        found += self.odes.values()
        return [expression for expression in found if expression is not None]

    def _start_values(self, given: Any, what: str) -> dict[str, sp.Expr]:
        names = self.state_names
        if given is not None and not is_labelled(given):
            given = entries(given)
            if len(given) != len(names):
                raise ModelError(f"{what} must be a dict, or a value for each of {quoted(names)}.")
            given = dict(zip(names, given, strict=True))
        values: dict[str, sp.Expr] = {}
        named, states = set(names), set(self.states)
        for key, value in () if given is None else given.items():
            name = name_of(key)
            if name not in named:
                raise ModelError(f"{what} sets {name!r}, but the states are {quoted(names)}.")
            if name in values:
                raise ModelError(f"{what} sets {name!r} twice. Keep one.")
            values[name] = value = as_expression(value, f"{what}[{name!r}]")
            if moving := {v for v in variables_in(value) if v in states or v.is_Derivative}:
                raise ModelError(
                    f"{what}[{name!r}] uses {quoted_variables(moving)}. A start value may use "
                    "parameters only: give both states in terms of one."
                )
            if value.is_number:
                real_number(value, f"{what}[{name!r}]")
        return values

    def _complete_quaternions(self) -> None:
        """If any part of one is given, the others are 0. Each run normalises it."""
        initial, guess = dict(self.initial), dict(self.guess)
        for attitude in self.attitudes:
            parts = [name_of(part) for part in attitude.quaternion]
            if not initial.keys().isdisjoint(parts):
                initial = dict.fromkeys(parts, sp.S.Zero) | initial
            elif guess.keys().isdisjoint(parts):
                guess[parts[0]] = sp.S.One
        self._set(initial=initial, guess=guess)

    @cached_property
    def rate_names(self) -> tuple[str, ...]:
        """The name of each state's time derivative."""
        return tuple(
            f"{name_of(state.expr)}_ddot"
            if isinstance(state, sp.Derivative)
            else f"{name_of(state)}_dot"
            for state in self.states
        )

    @cached_property
    def force_names(self) -> tuple[str, ...]:
        """What the force along each speed is said to act on: its coordinate, or else the speed."""
        return tuple(name_of(undotted(u)) for u in self.u)

    @property
    def reset_params(self) -> dict[str, sp.Expr]:
        """The parameters that events reset, by name."""
        reset = {name for event in self.events for name in event.reset}
        return {name_of(symbol): symbol for symbol in self.params if name_of(symbol) in reset}

    def is_moved_by(self, event: Event) -> bool:
        """Whether the event has an impact, or resets a coordinate or a speed."""
        mechanical = self.state_names[: len(self.states) - len(self.odes)]
        return bool(event.impact) or any(name in mechanical for name in event.reset)

    def names(self) -> Names:
        return Names(
            model=self.name,
            states=self.state_names,
            rates=self.rate_names,
            coordinates=len(self.q),
            params=self.param_names,
            defaults=tuple(self.params.values()),
            derived=tuple(map(name_of, self.derived)),
            contacts=tuple(str(contact.name) for contact in self.contacts),
            events=tuple(str(event.name) for event in self.events),
            has_terminal_event=any(event.terminal for event in self.events),
            conditional_contacts=tuple(
                index for index, contact in enumerate(self.contacts) if contact.may_start_behind
            ),
            units=tuple(self.units.items()),
            reset_params=tuple(self.reset_params),
            quaternions=tuple(self.q.index(each.quaternion[0]) for each in self.attitudes),
            description=self.description or "",
            start_params=self.start_params,
            spans=self.spans,
        )
