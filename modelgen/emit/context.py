"""What the kernels of one model share: where each input lives, and who computes each node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from modelgen.derive.equations import Equations, Row
from modelgen.emit.block import Block, Scratch, Store
from modelgen.emit.spelling import padded
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import gradient


class Context:
    """Kernels are written from the last to run to the first, each asking earlier ones for nodes."""

    def __init__(self, equations: Equations) -> None:
        self.equations, self.graph = equations, equations.graph
        self.speeds = [equations.states[index] for index in equations.implicit]
        self.solved_rows = [
            row for row in equations.rows if row.kind not in ("impact", "invariant")
        ]
        self.free_guards = [guard for guard in equations.guards if guard.kind != "slip"]
        self.constraint_count = sum(row.kind == "constraint" for row in equations.rows)
        self.constants, self.values = Store("c"), Store("v")
        self.scratch = Scratch()
        self.in_values: set[int] = set()  # what the `values` kernel computes
        self.sum_places: dict[int, int] = {}  # in the series kernel being written
        rates = padded(len(equations.states))
        self.inputs: dict[str, Callable[[int], str]] = {
            "time": lambda i: "mg_add(w->time.high, w->time.low)",
            "state": lambda i: f"y[{i}]",
            "rate": lambda i: f"y[{rates + i}]",
            "param": lambda i: f"p[{i}]",
            "multiplier": lambda i: f"w->force[{i}]",
            "sensed": lambda i: f"w->force[{i}]",
            "sensed_term": lambda i: f"w->force[k * MG_PAD({self.row_count}) + {i}]",
            "sensed_error": lambda i: f"w->force_error[{i}]",
            "active": lambda i: f"w->active[{i}]",
            "error": lambda i: f"given[{i}]",
            "acceleration": lambda i: f"given[{i}]",
            "slope": lambda i: f"given[{i} + column]",
            "time_error": lambda i: "w->accuracy->time_error",
            "atol": lambda i: f"w->accuracy->atol[{i}]",
            "angle_error": lambda i: "w->accuracy->angle_error",
            "k": lambda i: "(double)k",
            "one_over_k": lambda i: "mg_one_over[k]",
            "step": lambda i: "step",
            "time_step": lambda i: "time_step",
            "carry": lambda i: f"carry[{i}]",
            "sum": lambda i: f"sum[{self.sum_places[i]}]",
            "solved": lambda i: f"solved[{i}]",
            "force": lambda i: f"force[{i}]",
            "column": lambda i: f"mg_pack_of(unit - {i})",
            "seed": lambda i: f"(double)(column == {i})",
            "direction": lambda i: f"direction[{i}]",
        }

    def block(self, stored: Callable[[int], bool] | None = None, first: bool = False) -> Block:
        """A kernel that reads what is `stored`: by default, whatever `values` computes anyway."""
        g, is_stored = self.graph, stored or self.in_values.__contains__

        def outside(node: int) -> str | None:
            if g.op[node] == "input":
                return self.inputs[g.data[node][0]](g.data[node][1])
            if first or g.op[node] == "neg":
                return None
            if g.level[node] <= Level.PARAMETER:
                return self.constants(node)
            return self.values(node) if is_stored(node) else None

        return Block(g, outside, self.scratch)

    def constraint_forces(self, count: int) -> list[int]:
        """The force on each speed from the multipliers of the first `count` rows."""
        return row_forces(self.graph, self.solved_rows[:count], self.speeds)

    @property
    def has_rows(self) -> bool:
        return bool(self.solved_rows or self.equations.families)

    @property
    def row_count(self) -> str:
        """Of those that are solved for."""
        return self.count("rows", len(self.solved_rows))

    @cached_property
    def _first_columns(self) -> dict[tuple[str, int], int]:
        forces = self.equations.description.forces
        return {force: column for column, force in reversed(list(enumerate(forces)))}

    def force_columns(self, rows: Sequence[Row], contacts: Sequence[int]) -> list[int]:
        """Where samples hold the rows' forces. `contacts` places their owners in the model."""
        columns: list[int] = []
        last = None
        for row in rows:
            owner = contacts[row.owner] if row.kind in ("normal", "tangent") else row.owner
            force = row.kind, owner
            columns.append(columns[-1] + 1 if force == last else self._first_columns[force])
            last = force
        return columns

    def guard(self, index: int) -> str:
        """A guard's place. With families, the slots' gaps come before all but the model's own."""
        moves = self.equations.families and index >= len(self.equations.contacts)
        return f"w->members->place[{index}]" if moves else str(index)

    def count(self, name: str, own: int) -> str:
        """Of the guards or the rows, with those of any slots."""
        return f"w->members->{name}" if self.equations.families else str(own)


def row_forces(g: Graph, rows: Sequence[Row], speeds: Sequence[int]) -> list[int]:
    """The force on each speed from the rows' multipliers."""
    pairs = [(row, g.input("multiplier", index)) for index, row in enumerate(rows)]
    normal = {row.owner: multiplier for row, multiplier in pairs if row.kind == "normal"}
    weights = [(row.velocity, multiplier) for row, multiplier in pairs if row.push is None]
    weights += [
        (row.velocity, g.mul(row.drag, normal[row.owner])) for row in rows if row.drag is not None
    ]
    forces = gradient(g, weights, speeds)
    for row, multiplier in pairs:
        for index, push in enumerate(row.push or ()):
            forces[index] = g.add(forces[index], g.mul(push, multiplier))
    return forces
