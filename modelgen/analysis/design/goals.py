"""What `optimize` is asked for, checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from modelgen.analysis.bounds import checked_pair, within_model
from modelgen.analysis.tangents.sensitivities import checked_names
from modelgen.compiled import Compiled
from modelgen.errors import ModelError
from modelgen.quantities import key_name, listed, look_up
from modelgen.runtime import arguments
from modelgen.runtime.samples import quantities_of
from modelgen.typing import Array

END_TIME = "t"
_COSTS = "integral", "terminal"


@dataclass(frozen=True)
class Goal:
    integral: str | None
    terminal: str | None
    controls: list[str]
    free: list[str]  # parameters, start values and `END_TIME`
    final: dict[str, float]
    limits: dict[str, tuple[float, float]]  # of the controls and the free values
    path_bounds: dict[str, tuple[float, float]]  # of quantities, at the intervals' ends
    guess: dict[str, Array]
    intervals: int

    @property
    def at_ends(self) -> list[str]:
        """The quantities that the cost and the conditions use at the intervals' ends."""
        names = [self.terminal, *self.final, *self.path_bounds]
        return [name for name in dict.fromkeys(names) if name is not None]


def checked_goal(compiled: Compiled, **given: Any) -> Goal:
    """From the keywords of `optimize`."""
    names = compiled.names
    known = dict.fromkeys([END_TIME, *names.params, *quantities_of(compiled.model)])

    def quantity(key: Any) -> str:
        look_up(key, known, "quantity")
        return key_name(key)

    def by_quantity(what: str) -> dict[str, Any]:
        if not isinstance(given[what] or {}, Mapping):
            raise ModelError(f"{what} must be a dict, by name.")
        return {quantity(key): value for key, value in (given[what] or {}).items()}

    integral, terminal = (given[x] if given[x] is None else quantity(given[x]) for x in _COSTS)
    if integral is None and terminal is None:
        raise ModelError("optimize needs a cost. Name a quantity as integral=, or as terminal=.")
    chosen = (arguments.param_index(names, key) for key in listed(given["controls"]))
    controls = [names.params[index] for index in dict.fromkeys(chosen)]
    wanted = list(dict.fromkeys(map(key_name, listed(given["free"]))))
    free = checked_names(names, [name for name in wanted if name != END_TIME])
    free += [END_TIME] * (END_TIME in wanted)
    _check_unknowns(compiled, controls, free)
    bounds = {name: checked_pair(name, pair) for name, pair in by_quantity("bounds").items()}
    final = by_quantity("final")
    guess = by_quantity("guess")
    for name in guess.keys() - {*controls, *free, *names.states}:
        raise ModelError(f"guess names {name!r}. It takes controls, free values and states.")
    return Goal(
        integral,
        terminal,
        controls,
        free,
        {name: arguments.number(value, f"final[{name!r}]") for name, value in final.items()},
        {
            name: within_model(compiled.description, name, bounds.get(name))
            for name in controls + free
        },
        {x: pair for x, pair in bounds.items() if x not in controls + free},
        {x: arguments.finite_array(v, f"guess[{x!r}]").reshape(-1) for x, v in guess.items()},
        arguments.whole(given["intervals"], "intervals", least=1),
    )


def _check_unknowns(compiled: Compiled, controls: list[str], free: list[str]) -> None:
    if not (controls or free):
        raise ModelError("optimize has nothing to vary. Name parameters in controls=, or in free=.")
    for name in set(controls) & set(free):
        raise ModelError(f"{name!r} is both a control and free. Keep one.")
    for name in set(controls + free) & set(compiled.description.whole_params):
        raise ModelError(f"{name!r} was declared an integer, which optimize cannot vary.")
    if controls and compiled.names.reset_params:
        raise ModelError(
            f"An event resets the parameter {compiled.names.reset_params[0]!r}, which optimize "
            "cannot carry from one interval to the next. Make it a state, with the rate 0 in odes."
        )
