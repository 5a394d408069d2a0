"""The forces that outputs, events and the scene use, as nodes of the rows' multipliers."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from modelgen.derive.equations import Row
from modelgen.derive.variables import Variables
from modelgen.graph.core import Graph, Level
from modelgen.model.forces import in_multipliers, joint_forces
from modelgen.symbolic.forces import multipliers_in


class UsedForces:
    """A `sensed` input is a row's multiplier. Guards take its series, and do not act on it."""

    def __init__(self, variables: Variables, drawn: Sequence[sp.Expr]) -> None:
        model = variables.model
        self._variables, self.of_joints = variables, joint_forces(model)
        self._named = in_multipliers(model, [*model.observed_expressions(), *drawn])
        self._multipliers = multipliers_in(*self._named.values(), *self.of_joints.values())
        # Only the model's own kernels have their rows, so these stay out of families.
        self.contacts = {x.source[1] for x in self._multipliers if x.source[0] != "constraint"}

    def make_known(self, rows: Sequence[Row], own_contacts: Sequence[int]) -> None:
        g, lower = self._variables.graph, self._variables.lower
        for symbol in self._multipliers:
            kind, index = symbol.source
            if kind == "constraint":
                lower.variables[symbol] = g.input("sensed", index)
                continue
            owner = own_contacts.index(index)
            [normal], tangents = (
                [i for i, row in enumerate(rows) if (row.kind, row.owner) == (of, owner)]
                for of in ("normal", "tangent")
            )
            lower.variables[symbol] = (
                g.input("sensed", normal)
                if kind == "normal"
                else self._friction(index, normal, tangents)
            )
        for named, meaning in self._named.items():
            lower.variables[named] = lower(meaning, f"the force {named.name!r}")

    def _friction(self, contact: int, normal: int, tangents: list[int]) -> int:
        """On a round cone it is a size. While it turns, its rows have no series."""
        g, lower = self._variables.graph, self._variables.lower
        parts = {sp.Dummy(real=True): g.input("sensed", row) for row in tangents}
        if len(parts) < 2:
            return g.sum(parts.values())
        lower.variables.update(parts)
        typed = self._variables.model.contacts[contact]
        where = f"the friction of contact {typed.name!r}"
        sliding = g.mul(lower(typed.kinetic_friction, where), g.input("sensed", normal))
        held = lower(sp.sqrt(sp.Add(*(part**2 for part in parts))), where)
        return g.select(g.input("active", tangents[0], Level.MODE), sliding, held)


def sensed_under(g: Graph, roots: Sequence[int]) -> list[int]:
    return [n for n in g.below(roots) if g.is_input(n, "sensed")]


def as_sampled(g: Graph, outputs: list[int]) -> list[int]:
    """Outputs share no force with the guards, whose values are from before a sample's solve."""
    fresh = {node: g.input("multiplier", g.data[node][1]) for node in sensed_under(g, outputs)}
    return g.substitute(outputs, fresh) if fresh else outputs
