"""The Jacobian kernel, and for a large model the pattern and the colours of its columns.

Columns that share no row have one colour, and are found together in one pass of the kernel.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from modelgen.emit.context import Context
from modelgen.emit.groups import Groups
from modelgen.emit.mass import Mass
from modelgen.emit.spelling import padded, table
from modelgen.graph.core import Level
from modelgen.graph.differentiate import Forward

_SMALLEST_SPARSE, _DENSEST_SPARSE = 12, 0.2  # in states; as a part of the entries
_MOST_IN_PACKS = 100  # states


@dataclass(frozen=True)
class JacobianKernel:
    text: str
    colours: int
    tables: str  # C that defines what `fields` names
    fields: str  # of the model's struct


def jacobian_kernel(context: Context, mass: Mass) -> JacobianKernel:
    g, states, block = context.graph, context.equations.states, context.block()
    residuals = _residuals(context)
    pattern = _pattern(context, residuals)
    colours = _colours(pattern) if pattern else list(range(len(states)))
    count = max(colours) + 1
    # Where the speeds are coupled there are few like terms to reroll, so columns go in SIMD packs.
    in_packs = not pattern and not mass.is_constant and len(states) <= _MOST_IN_PACKS
    seeds = {
        state: g.input("column" if in_packs else "direction", colour, Level.INNER)
        for state, colour in zip(states, colours, strict=True)
    }
    changes, stride = Forward(g, seeds)(residuals), padded(count)
    block.hoist(changes)
    if in_packs:
        with block.columns_in_packs(count):
            for index, change in enumerate(changes):
                value = "(mg_pack){0}" if change == g.zero else block(change)
                block.line(f"MG_AT(out + {index * stride} + column) = {value};")
    else:
        with block.scope(f"for (int column = 0; column < {count}; column++, out++)"):
            block.line(f"mg_real direction[{count}] = {{0}};")
            block.line("direction[column] = mg_number(1);")
            for index, change in enumerate(changes):
                block.assign(f"out[{index * stride}]", change)
    text = block.function(
        "The Jacobian by colours: of explicit rates, and of the forces that speeds and rows lack.",
        "void mg_model_jacobian(mg_work *w, mg_real *restrict out)",
    )
    if not pattern:
        return JacobianKernel(text, count, "", f".colours = {count}")
    starts = list(accumulate(map(len, pattern), initial=0))
    rows = [row for column in pattern for row in column]
    tables = {"colour": colours, "pattern_start": starts, "pattern_row": rows}
    return JacobianKernel(
        text,
        count,
        "\n".join(table(name, numbers) for name, numbers in tables.items()),
        ", ".join([f".colours = {count}", *(f".{name} = {name}" for name in tables)]),
    )


def _residuals(context: Context) -> list[int]:
    """Contacts' curvature is left out: only a stiff solver's Newton iteration could use it."""
    g, equations = context.graph, context.equations
    rates = {state: g.input("rate", index) for index, state in enumerate(equations.states)}
    rates |= {equations.states[index]: rate for index, rate in equations.rates.items()}
    in_time = Forward(g, rates | {equations.time: g.one})
    pushes = context.constraint_forces(context.constraint_count)
    lacking = map(g.sub, map(g.add, equations.forces, pushes), in_time(equations.momenta))
    by_state = equations.rates | dict(zip(equations.implicit, lacking, strict=True))
    residuals = [by_state[index] for index in range(len(equations.states))]
    for row in context.solved_rows:
        is_smooth = row.kind in ("constraint", "sliding")
        residuals.append(g.neg(in_time([row.velocity])[0]) if is_smooth else g.zero)
    return residuals


def _pattern(context: Context, residuals: list[int]) -> list[list[int]] | None:
    """The rows of each column of the rates' Jacobian, in any mode. None if it is small or full."""
    g, equations = context.graph, context.equations
    size, states = len(equations.states), g.support_of(equations.states)
    if size < _SMALLEST_SPARSE or equations.families:
        return None
    index_of = {g.support[state]: index for index, state in enumerate(equations.states)}
    uses = [g.support[residual] & states for residual in residuals[:size]]
    for speeds, inputs in _coupled_speeds(context, residuals):
        for bit in _bits(speeds):
            uses[index_of[bit]] = inputs & states
    if sum(bits.bit_count() for bits in uses) > _DENSEST_SPARSE * size**2:
        return None
    columns: list[list[int]] = [[] for _ in range(size)]
    for row, bits in enumerate(uses):
        for bit in _bits(bits):
            columns[index_of[bit]].append(row)
    return columns


def _coupled_speeds(context: Context, residuals: list[int]) -> set[tuple[int, int]]:
    """The groups of speeds that the mass matrix or a row joins, each with all that its forces and
    rows depend on. Both are supports. Solving for the accelerations mixes a group's forces."""
    g, equations = context.graph, context.equations
    speeds = g.support_of(context.speeds)
    own = [g.support[speed] for speed in context.speeds]
    links = [
        (bit | g.support[momentum] & speeds, g.support[residuals[index]])
        for bit, momentum, index in zip(own, equations.momenta, equations.implicit, strict=True)
    ]
    by_contact: dict[int, int] = {}  # friction joins a contact's rows
    for row, residual in zip(context.solved_rows, residuals[len(equations.states) :], strict=True):
        joined = g.support[row.velocity] & speeds
        joined |= sum(bit for bit, push in zip(own, row.push or (), strict=False) if push != g.zero)
        if row.kind in ("normal", "tangent"):
            joined = by_contact[row.owner] = joined | by_contact.get(row.owner, 0)
        links.append((joined, g.support[residual]))
    groups, by_leader = Groups(), {bit: (bit, 0) for bit in own}
    for joined, inputs in links:
        if not joined:
            continue
        first = groups.leader(joined & -joined)
        members, known = by_leader[first]
        for other in {groups.leader(bit) for bit in _bits(joined & ~members)}:
            more_members, more_known = by_leader.pop(other)
            members, known = members | more_members, known | more_known
            groups.join(other, first)
        by_leader[first] = members, known | inputs
    return set(by_leader.values())


def _colours(columns: list[list[int]]) -> list[int]:
    """Greedy colouring: each column takes the first colour that none of its rows has yet."""
    taken = [0] * len(columns)
    colours = []
    for rows in columns:
        used = 0
        for row in rows:
            used |= taken[row]
        free = ~used & (used + 1)
        for row in rows:
            taken[row] |= free
        colours.append(free.bit_length() - 1)
    return colours


def _bits(bits: int) -> Iterator[int]:
    while bits:
        yield bits & -bits
        bits &= bits - 1
