"""The kernels of the rows: their sparse gradients, and what the engine needs to follow them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from modelgen.emit.context import Context
from modelgen.emit.errors import ROUNDING
from modelgen.emit.spelling import pattern_tables
from modelgen.graph.core import Graph
from modelgen.graph.differentiate import ErrorBound, Forward, gradient


def _columns(g: Graph, *rows: Sequence[int]) -> list[int]:
    """Where any of the rows is not zero."""
    return sorted({j for row in rows for j, entry in enumerate(row) if entry != g.zero})


class Rows:
    def __init__(self, context: Context) -> None:
        self._context = context
        g, equations = context.graph, context.equations
        positions = equations.states[: equations.coordinates]
        self._gradients = [
            gradient(g, [(x.velocity, g.one)], context.speeds) for x in equations.rows
        ]
        self._position_gradients = [
            []
            if x.position is None or equations.speeds_are_velocities
            else gradient(g, [(x.position, g.one)], positions)
            for x in equations.rows
        ]
        self._by_speeds = [
            _columns(g, entries, row.push or ())
            for row, entries in zip(equations.rows, self._gradients, strict=True)
        ]
        self._by_coordinates = [_columns(g, entries) for entries in self._position_gradients]

    def tables(self) -> str:
        return "\n".join(
            [
                pattern_tables("by_speeds", self._by_speeds),
                pattern_tables("by_coordinates", self._by_coordinates),
            ]
        )

    def kernel(self, kept: Iterable[int]) -> str:
        """`kept` is what the held series needs beyond `values`."""
        context = self._context
        g, equations, block = context.graph, context.equations, context.block()

        def write(array: str, rows: Iterable[Sequence[int]], pattern: list[list[int]]) -> None:
            entries = (
                [row[j] if row else g.zero for j in columns]
                for row, columns in zip(rows, pattern, strict=True)
            )
            for place, entry in enumerate(chain(*entries)):
                if entry != g.zero:
                    block.assign(f"{array}[{place}]", entry)

        if equations.rows:
            block.line("mg_real *restrict G = w->gradient, *restrict velocity = w->velocity;")
            block.line("(void)G; /* an invariant has no gradient by the speeds */")
        for node in kept:
            block.assign(context.values(node), node)
        for index, row in enumerate(equations.rows):
            block.assign(f"velocity[{index}]", row.velocity)
            if row.position is not None and row.kind != "normal":  # a gap is a guard already
                block.assign(f"w->position[{index}]", row.position)
        write("G", self._gradients, self._by_speeds)
        write("w->push", (row.push or () for row in equations.rows), self._by_speeds)
        write("w->position_gradient", self._position_gradients, self._by_coordinates)
        for index, contact in enumerate(equations.contacts):
            block.assign(f"w->restitution[{index}]", contact.restitution)
        for index, guard in enumerate(equations.guards):
            if guard.kind == "slip":
                block.assign(f"w->guard[{context.guard(index)}]", guard.value)
        return block.function(
            "The rows of constraints and contacts, from which the impact law follows.",
            "static void rows(mg_work *w)",
        )

    def constraint_errors(self) -> str:
        context = self._context
        g, states, block = context.graph, context.equations.states, context.block()
        constraints = context.equations.rows[: context.constraint_count]
        seeds = {state: g.input("error", i) for i, state in enumerate(states)}
        bound = ErrorBound(g, seeds | {context.equations.time: g.zero})  # terms in t round too
        for index, row in enumerate(constraints):
            columns, entries = self._by_speeds[index], self._gradients[index]
            errors = bound(entries[j] for j in columns)
            weights = (
                [g.input("error", len(states) + j) for j in columns],
                [g.input("error", 2 * len(states) + j) for j in columns],
                [g.size(context.speeds[j]) for j in columns],
            )
            for place, each in enumerate(weights):
                block.assign(f"out[{4 * index + place}]", g.sum(map(g.mul, each, errors)))
            position = g.zero if row.position is None else row.position
            if g.moves(position):
                [error] = bound([position])
            else:
                error = g.scale(ROUNDING, g.sum(map(g.size, g.terms(position))))
            block.assign(f"out[{4 * index + 3}]", error)
        return block.function(
            "How far errors can move each constraint's gradient, velocity and position.",
            "void mg_model_constraint_errors(mg_work *w, const mg_real *given, mg_real *out)",
        )

    def displacement(self) -> str:
        context = self._context
        g, equations, block = context.graph, context.equations, context.block()
        if context.constraint_count or not equations.speeds_are_velocities:
            seeds = {speed: g.input("direction", j) for j, speed in enumerate(context.speeds)}
            rates = (equations.rates[i] for i in range(equations.coordinates))
            for index, change in enumerate(Forward(g, seeds)(rates)):
                block.assign(f"out[{index}]", change)
        return block.function(
            "The change of the coordinates along given speeds.",
            "void mg_model_displacement(mg_work *w, const mg_real *direction, mg_real *out)",
        )
