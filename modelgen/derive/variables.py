"""A model's variables as graph inputs, and what each kind of expression may depend on."""

from __future__ import annotations

import sympy as sp

from modelgen.derive.lowering import Lowering
from modelgen.errors import ModelError
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward, gradient
from modelgen.model.base import Model
from modelgen.symbolic.expressions import name_of


class Variables:
    def __init__(self, graph: Graph, model: Model) -> None:
        g = self.graph = graph
        self.model = model
        count = len(model.states)
        self.time = g.input("time")
        self.states = [g.input("state", index) for index in range(count)]
        self._rates = [g.input("rate", index) for index in range(count)]
        known = dict(zip(model.states, self.states, strict=True)) | {model.time: self.time}
        self.explicit_rates = {i: known[u] for i, u in enumerate(model.kinematics) if u in known}
        for index, speed in self.explicit_rates.items():
            self._rates[index] = speed
        known |= {p: g.input("param", i, Level.PARAMETER) for i, p in enumerate(model.params)}
        rate_of = dict(zip(self.states, self._rates, strict=True)) | {self.time: g.one}
        self.lower = Lowering(g, known, rate_of)
        for symbol, expression in model.derived.items():
            known[symbol] = self.lower(expression, f"parameter {name_of(symbol)!r}")
        for symbol, expression in model.specified.items():
            known[symbol] = self.lower(expression, f"input {name_of(symbol)!r}")

        self._free_of_rates: set[int] = set()
        given = dict(enumerate(model.odes.values(), start=count - len(model.odes)))
        for index, rate in (dict(enumerate(model.kinematics)) | given).items():
            where = f"the rate of {model.state_names[index]!r}"
            self.explicit_rates[index] = self.of_state(rate, where)
        # An output may now differentiate a coordinate twice, whatever the speeds are.
        rate_of |= {self.states[index]: self.explicit_rates[index] for index in range(len(model.q))}
        self.positions = self.states[: len(model.q)]
        self.speeds = [x for i, x in enumerate(self.states) if i not in self.explicit_rates]
        self._speed_bits = g.support_of(self.speeds)
        seeds = {self.states[index]: rate for index, rate in self.explicit_rates.items()}
        self.drift = Forward(g, seeds | {self.time: g.one})  # d/dt with the speeds held fixed

    def of_state(self, expression: sp.Basic, where: str) -> int:
        """Lowers an expression in time, parameters and states."""
        g = self.graph
        node = self.lower(expression, where)
        used = self._rates_under(node)
        for index in (g.data[rate][1] for rate in used):
            if index not in self.explicit_rates:
                raise ModelError(
                    f"In {where}: {self.model.rate_names[index]!r} is not known yet. Only outputs "
                    "may use accelerations; put an inertial force into the kinetic energy."
                )
        if used:
            [node] = g.substitute([node], {n: self.explicit_rates[g.data[n][1]] for n in used})
        return node

    def _rates_under(self, root: int) -> list[int]:
        g = self.graph
        nodes = g.below([root], lambda node: node not in self._free_of_rates)
        used = [n for n in nodes if g.is_input(n, "rate")]
        if not used:
            self._free_of_rates.update(nodes)
        return used

    def of_params(self, expression: sp.Basic, where: str) -> int:
        node = self.lower(expression, where)
        if self.graph.level[node] > Level.PARAMETER:
            raise ModelError(
                f"In {where}: only numbers and parameters may appear, not time or states."
            )
        return node

    def condition(self, condition: sp.Basic | None, where: str) -> int:
        if condition is None:
            return self.graph.one
        self.of_state(condition, where)
        return self.lower.or_nan(condition)

    def has_speeds(self, *nodes: int) -> bool:
        return bool(self.graph.support_of(nodes) & self._speed_bits)

    def velocity_of(self, position: int, what: str) -> int:
        self.check_position(position, what)
        return self.checked_velocity(self.drift([position])[0], what)

    def check_position(self, position: int, what: str) -> None:
        if self.has_speeds(position):
            raise ModelError(f"{what} depends on velocities. Write it in coordinates and time.")

    def checked_velocity(self, velocity: int, what: str) -> int:
        g = self.graph
        if not self.has_speeds(velocity):
            raise ModelError(f"{what} involves no coordinate. Write it in the coordinates of q.")
        used = [node for node in g.below([velocity], self.has_speeds) if not g.args[node]]
        if self.has_speeds(*gradient(g, [(velocity, g.one)], used)):
            raise ModelError(f"{what} is not linear in the velocities. Rewrite it so that it is.")
        return velocity
