"""What each of the engine's failures tells the user."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from modelgen.description import ConstraintRow, Description
from modelgen.errors import ModelError, ModelgenError, SimulationError
from modelgen.runtime.enums import Doubt, Status

FIRST_FAILURE = Status.NO_MEMORY

_REGULAR_COORDINATES = "Choose coordinates that are regular there, such as those of frame.free."
_MESSAGES = {
    Status.NO_MEMORY: "Memory ran out at t = {t}. Run a shorter span, or without dense_output.",
    Status.NOT_FINITE: (
        "The rate of {state} is not a finite real number at t = {t}, where {values}. Look for a "
        "division by zero, or a root, log or asin outside its domain (sympy.real_root gives real "
        "odd roots)."
    ),
    Status.GUARD_NOT_FINITE: (
        "{guard} is not a finite real number at t = {t}, where {values}. Look for a division by "
        "zero, or a root or log of a negative value."
    ),
    Status.WHEN_UNDEFINED: (
        "The `when` of {guard} compares a value that is not real at t = {t}, where {values}. "
        "Add its domain to the condition, as in (x >= 0) & (sqrt(x) < 1)."
    ),
    Status.SINGULAR_MASS: (
        "The mass matrix is singular at t = {t}: coordinate {speed} has no mass of its own there. "
        "Give it kinetic energy, constrain it, or choose coordinates that are regular there."
    ),
    Status.NEARLY_SINGULAR: (
        "The mass matrix is nearly singular at t = {t}, where {values}: a motion of {speed} has "
        "almost no inertia, as in gimbal lock. " + _REGULAR_COORDINATES
    ),
    Status.STEP_TOO_SMALL: (
        "The steps shrank to nothing at t = {t}, where {state} is {amount:.6g}. The solution "
        "probably blows up there: check the model, or end the run before it with an Event."
    ),
    Status.SIGN_CHANGED: (
        "{state} was declared to have one sign, and SymPy has relied on that, but by t = {t} it is "
        "{amount:.6g}. Make its symbol without that assumption, or end the run with an Event."
    ),
    Status.STIFF: (
        "The model is stiff: at t = {t} stability holds the steps to {amount:.3g}, far below what "
        "accuracy needs. Leave `method` out, so that implicit steps take over. If it is out "
        'already, those have failed here: try another rtol, or method="Radau".'
    ),
    Status.ROUGH: (
        "The motion chatters at t = {t}, where {values}: steps of {amount:.3g} keep failing. Look "
        "for a force that jumps there, as v / sqrt(vx**2 + vy**2) does at rest, and smooth it."
    ),
    Status.CRUSHED: (
        "{source} is forced into its wall at t = {t}: {crushers} leave it no room. Change "
        "those, or end the run before then."
    ),
    Status.TOO_MANY_EVENTS: (
        "The run reached its limit of events at t = {t}, at {source}. Raise max_events, or run a "
        'shorter span. If they are the impacts of a pile, method="moreau" steps over those.'
    ),
    Status.INSIDE_WALL: "{source} starts {amount:.6g} inside its wall. {other_side}",
    Status.GAP_JUMPED: (
        "{source} jumped to {amount:.6g} inside its wall at t = {t}. A gap must be continuous, and "
        "a reset must not move a body into a wall; for a face that ends, use `when`."
    ),
    Status.BAD_RESTITUTION: "The restitution of {source} is {amount:g}. Use 0 to 1.",
    Status.BAD_FRICTION: (
        "The friction of {source} is {amount:g}. Use 0 or more, and no more kinetic than static."
    ),
    Status.BAD_PERIOD: (
        "The period of {source} is {amount:g} at t = {t}. Give every= a time above 0, and above "
        "the rounding of t."
    ),
    Status.IRREVERSIBLE: (
        "The run cannot go backwards, because {source} loses information. That needs elastic, "
        "frictionless contacts and no resets; run forwards instead."
    ),
    Status.POSITIONS_CONFLICT: (
        "The mechanism cannot be assembled at t = {t}: {constraint} misses by {amount:.3g}. Either "
        "the lengths cannot meet, or the start values contradict it. Check the parameters, move "
        "values that should be solved for from initial to guess, or give a closer guess. A "
        "reset or `set` should name fewer coordinates, or all of them where branches meet."
    ),
    Status.VELOCITIES_CONFLICT: (
        "The velocities at t = {t} contradict {constraint} by {amount:.3g}. Leave those that "
        "follow from the constraints out of initial, the reset or `set`; or, if there are too many "
        "drivers, remove one."
    ),
    Status.UNDERDRIVEN: (
        "The linkage's loops and drivers leave {amount:.0f} of its coordinates free at t = {t}. "
        "Add a driver, or, if this is a toggle or change point, start elsewhere."
    ),
    Status.TOGGLE: (
        "The mechanism locks at a toggle position at t = {t}{drivers}: {constraint} cannot be met "
        "beyond it. End the run before it, change the lengths, or drive another link. If it "
        "starts where two branches cross, start a little further off."
    ),
    Status.BRANCH_ENDS: (
        "The mechanism cannot be assembled at t = {t}: {constraint} jumps, and the branch that the "
        "mechanism is on ends {amount:.0%} of the way there. Make a smaller change, or start anew "
        "with a guess on the other branch."
    ),
    Status.MOMENTUM_JUMPS: (
        "A momentum jumps at t = {t}, where {guard} switches on a velocity, and no law says what "
        "the motion does there. Make the Lagrangian's slope by the velocities continuous, or write "
        "the change as a force, or as an Event with a reset."
    ),
    Status.PAINLEVE: (
        "{source} jams at t = {t}: friction drives it into the wall faster than any force can hold "
        "it out. This is Painlevé's paradox, and rigid bodies have no solution here. Lower the "
        "friction, or model the contact as a spring."
    ),
    Status.CONTACTS_UNSOLVED: (
        "No impulses were found that obey the laws at {source} and the contacts that touch with it "
        "at t = {t}. Bodies that fit a gap exactly can wedge so: leave them some play, lower the "
        'friction, or use method="moreau". Masses more than 1e6 apart can do the same.'
    ),
    Status.CHATTER: (
        "{guard} chatters at t = {t}: it switches without end while no time passes. A switch can "
        "stick only if it is on a velocity and enters the forces linearly, as -mu*sign(v) does: "
        "write it so, or smooth it with tanh. Write a wedge as two contacts, "
        "and round off the corner of a valley in which a body settles, as a cubic Table does."
    ),
    Status.BAD_STEP: 'method="moreau" needs a step above 0, and runs only forwards.',
    Status.STEP_UNSOLVED: (
        "No impulses were found for the step at t = {t}, at {source} and the contacts that touch "
        "with it. Use a shorter step, or leave wedged bodies some play."
    ),
    Status.UNSTABLE: (
        "The fixed steps have become unstable at t = {t}: {state} swings further in each. A spring "
        "or a damper is too stiff for them. Use a shorter step, or the default method."
    ),
    Status.CORNER_UNSOLVED: (
        "The Lagrangian or Hamiltonian jumps across {guard} at t = {t}, and no velocities keep its "
        "momenta and energy there. Give them with an Event and a reset at that crossing."
    ),
    Status.NEVER_ENDS: (
        "The endless run has reached t = {t}, where {values}, and nothing has ended it. Check the "
        "terminal event's expression, direction and when, or give t_span an end."
    ),
    Status.RESTS_ON_STEP: (
        "At t = {t} the motion comes to rest against {guard}, a step that it cannot climb. A step "
        "only reflects: write it as a Contact, which can also carry a force."
    ),
    Status.REST_UNDECIDED: (
        "Nothing has moved from t = {amount:.12g} to {t}, but a force or a clock still changes "
        "with time, and may yet move it. Give t_span an end: rest until then will count."
    ),
    Status.ZENO: (
        "{guard} fires ever faster at t = {t} (a Zeno sequence). Model a bounce as a Contact, "
        "which comes to rest, or end the run before then."
    ),
    Status.GRAZING: (
        "{source} is grazed at t = {t}, where the motion has no derivative. Change the start or "
        "the parameters slightly, or end the run before it."
    ),
    Status.SIMULTANEOUS: (
        "{source} and another are struck simultaneously at t = {t}, where the motion has no "
        "derivative. Change the start slightly, or end the run before it."
    ),
}
_MODEL_FAULTS = (
    Status.INSIDE_WALL,
    Status.BAD_RESTITUTION,
    Status.BAD_FRICTION,
    Status.BAD_PERIOD,
    Status.IRREVERSIBLE,
    Status.POSITIONS_CONFLICT,
    Status.VELOCITIES_CONFLICT,
    Status.UNDERDRIVEN,
)
_VALUES_SHOWN = 8


class SingularMassError(ModelError, SimulationError):
    """A fault of the model, which may show only once a run has got there."""


class BranchEndsError(ModelError, SimulationError):
    """The same, for a jump that the mechanism cannot follow."""


def explain(
    description: Description, status: int, fault: tuple[int, float], t: float, y: Any
) -> ModelgenError:
    """The error for a failure. `fault` is the engine's culprit and amount."""
    names, (culprit, amount), y = description.names, fault, np.real(y)
    states, constraints = list(names.states), description.constraints + description.invariants

    def pick(choices: Sequence[str]) -> str:
        return choices[culprit] if 0 <= culprit < len(choices) else "the model"

    if status == Status.NOT_FINITE and amount:
        return ModelError(
            f"The start or reset value of {states[culprit]!r} at t = {t:.12g} is not a finite real "
            "number. Check its expression and the parameters."
        )
    if status == Status.BROKEN_ASSUMPTION:
        return ModelError(description.assumptions[culprit])
    sources = [f"contact {n!r}" for n in names.contacts] + [f"event {n!r}" for n in names.events]
    driven = [row.driven for row in constraints if row.driven]
    values = [f"{name} = {value:.6g}" for name, value in zip(states, y, strict=True)]
    message = _MESSAGES[Status(status)].format(
        t=f"{t:.12g}",
        amount=amount,
        state=pick([repr(name) for name in states]),
        speed=pick([repr(name) for name in _moved_by_speeds(description)]),
        source=pick(sources),
        guard=pick(description.guards),
        other_side=advice_on_sides(
            culprit in description.sided, culprit in description.typed_contacts
        ),
        crushers=_crushers(description),
        constraint=_loop_at_fault(constraints, culprit) if constraints else "a constraint",
        drivers="".join(f", with {name} = {y[states.index(name)]:.9g}" for name in driven),
        values=", ".join(values[:_VALUES_SHOWN] + ["..."] * (len(values) > _VALUES_SHOWN)),
    )
    if status == Status.SINGULAR_MASS:
        return SingularMassError(message)
    if status == Status.BRANCH_ENDS:
        return BranchEndsError(message)
    return ModelError(message) if status in _MODEL_FAULTS else SimulationError(message)


def _crushers(description: Description) -> str:
    causes = ["moving walls"] * description.depends_on_time
    causes += ["drivers or constraints"] * bool(description.constraints)
    return ", ".join(causes) or "the other contacts"


def advice_on_sides(is_sided: bool, is_typed: bool) -> str:
    """What to do about a start inside a wall. A sided contact took its side from the model."""
    if is_sided:
        return (
            "Its free side is that of the model's own start. Change this run's initial; or, for "
            "the other side, change the model's, or write Contact(gap) with gap positive there."
        )
    if not is_typed:
        return "Change initial, so that the bodies do not overlap."
    return """Change initial, or pass side="initial" if the gap's sign is reversed."""


def explain_doubt(description: Description, doubt: int, culprit: int, t: float) -> str:
    """The warning for a run whose answer rounding may have decided."""
    if doubt == Doubt.DOUBT_MASS:
        return (
            f"The mass matrix is nearly singular at t = {t:.9g}, for a motion of "
            f"{_moved_by_speeds(description)[culprit]!r}, so the run is less accurate than rtol "
            f"asks. {_REGULAR_COORDINATES}"
        )
    return (
        f"At t = {t:.9g} the mechanism starts or halts where two branches of "
        f"{_loop_at_fault(description.constraints, culprit)} cross, so it may go on along either. "
        "Check which it took; or keep it clear of that position, or take it through at speed."
    )


def _moved_by_speeds(description: Description) -> list[str]:
    names, states = description.names, description.names.states
    rate_of = dict(zip(names.rates[: names.coordinates], states, strict=False))
    return [rate_of.get(states[i], states[i]) for i in description.implicit]


def _loop_at_fault(constraints: Sequence[ConstraintRow], culprit: int) -> str:
    row = constraints[min(max(culprit, 0), len(constraints) - 1)]
    loops = [other.label for other in constraints if not other.driven]
    if not (row.driven and loops):
        return row.label
    return f"{row.label}, with {loops[0] if len(loops) <= 2 else 'the other constraints'},"
