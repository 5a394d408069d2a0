"""The mass matrix: its kernel, and for small blocks its elimination as straight-line code."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from modelgen.emit.context import Context
from modelgen.emit.groups import Groups
from modelgen.emit.pivots import pivot_plan, symmetric_pattern
from modelgen.emit.spelling import padded, pattern_tables, table
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward

Entries = dict[tuple[int, int], int]

_LARGEST_UNROLLED_BLOCK = 6
_MOST_PLANNED = 300  # speeds; past this, planning the pivots would slow the build
_FEW_SPEEDS = 12  # their mass matrix is quickest to invert whole
# A pivot this small beside its own diagonal entry, or beside the trace, needs a closer look.
VANISHING, NEGLIGIBLE = 1e-13, 1e-26


@dataclass(frozen=True)
class Inverse:
    entries: Entries
    margins: list[int]


class Mass:
    def __init__(self, context: Context) -> None:
        self._context = context
        g, equations = context.graph, context.equations
        speeds = g.support_of(context.speeds)
        seeds = {speed: g.input("column", j, Level.INNER) for j, speed in enumerate(context.speeds)}
        self._columns = Forward(g, seeds)(equations.momenta)
        inner = g.below(self._columns, lambda node: g.level[node] == Level.INNER)
        self.is_constant = all(
            g.level[arg] in (Level.INNER, Level.NUMBER, Level.PARAMETER)
            for node in inner
            for arg in g.args[node]
        )
        # A chain's matrix has n^2 entries but its momenta only O(n) nodes: run those on vectors.
        cone = g.below(equations.momenta, lambda node: g.support[node] & speeds)
        dense_work = sum((g.support[node] & speeds).bit_count() for node in cone)
        small = len(context.speeds) <= _LARGEST_UNROLLED_BLOCK
        self._entries = self._explicit_entries() if small or dense_work <= 3 * len(cone) else None
        self.inverse = None
        if self._entries is not None and not context.constraint_count:
            self.inverse = _eliminate(g, self._entries, len(context.speeds))
        # For the rates alone, solving once is cheaper than the inverse that a series needs.
        reusable = self.inverse is not None or self.is_constant or context.constraint_count
        self.is_solved_afresh = equations.description.kind.is_symmetric and not reusable

    def _explicit_entries(self) -> Entries:
        context = self._context
        g, equations = context.graph, context.equations
        symmetric = (
            equations.description.kind.is_symmetric
            and len(context.speeds) == equations.description.names.speeds
        )
        entries: Entries = {}
        for j, speed in enumerate(context.speeds):
            rows = [i for i, p in enumerate(equations.momenta) if g.support[p] & g.support[speed]]
            column = Forward(g, {speed: g.one})(equations.momenta[i] for i in rows)
            for i, entry in zip(rows, column, strict=True):
                if entry != g.zero:
                    entries[i, j] = entries.get((j, i), entry) if symmetric else entry
        return entries

    @cached_property
    def _coupled(self) -> list[set[int]]:
        """For each speed, those that its momentum can depend on."""
        context, coupled = self._context, [set[int]() for _ in self._context.speeds]
        if self._entries is None:
            support = context.graph.support
            return [
                {j for j, speed in enumerate(context.speeds) if support[p] & support[speed]}
                for p in context.equations.momenta
            ]
        for i, j in self._entries:
            coupled[i].add(j)
        return coupled

    def couples(self, i: int, j: int) -> bool:
        return j in self._coupled[i] or i in self._coupled[j]

    def pattern(self) -> str:
        """Its tables, or nothing if the matrix is to be taken as full."""
        count = len(self._context.speeds)
        if self._entries is None and count > _MOST_PLANNED:
            return ""
        rows = symmetric_pattern(self._coupled)
        is_full = all(len(row) == count for row in rows)
        return "" if is_full else pattern_tables("mass", list(map(sorted, rows)))

    def pivot_table(self) -> str:
        """The plan for mg_invert, or a null pointer if the matrix is to be taken as dense."""
        count = len(self._context.speeds)
        is_planned = self.inverse is None and _FEW_SPEEDS < count <= _MOST_PLANNED
        plan = pivot_plan(self._coupled) if is_planned else []
        return table("pivots", plan) if plan else "static const int *const pivots = 0;"

    def kernel(self) -> str:
        context = self._context
        block, count = context.block(), len(context.speeds)
        if self._entries is not None:
            for (i, j), entry in sorted(self._entries.items()):
                block.assign(f"w->mass[{i * padded(count) + j}]", entry)
        else:
            block.inner_type = "mg_pack"
            block.hoist(self._columns)
            block.line("mg_real *restrict out = w->mass;")
            with block.columns_in_packs(count):
                for i, row in enumerate(self._columns):
                    if row != context.graph.zero:
                        block.assign(f"MG_AT(out + {i * padded(count)} + column)", row)
        return block.function("The mass matrix.", "static void mass(mg_work *w)")

    def rates_kernel(self) -> str:
        if not self.is_solved_afresh:
            return ""
        context = self._context
        equations, block, count = context.equations, context.block(), len(context.speeds)
        block.line(f"static const mg_real steady[{count}] = {{0}};")
        block.line(f"mg_real lacking[{count}];")
        block.line("inverse_dynamics(w, steady, lacking);")
        block.line("mass(w);")
        limits = f"{VANISHING}, {NEGLIGIBLE}"
        block.line(f"const int sound = mg_solve(w->mass, {count}, {limits}, w->inverse, lacking);")
        for index, rate in equations.rates.items():
            block.assign(f"out[{index}]", rate)
        for index, state in enumerate(equations.implicit):
            block.line(f"out[{state}] = -lacking[{index}];")
        block.line("return sound;")
        return block.function(
            "The right-hand side.", "static int rates(mg_work *w, mg_real *restrict out)"
        )


def _blocks(entries: Entries, count: int) -> list[list[int]]:
    """The sets of speeds that are coupled to each other."""
    groups, blocks = Groups(), defaultdict(list)
    for i, j in entries:
        groups.join(i, j)
    for index in range(count):
        blocks[groups.leader(index)].append(index)
    return list(blocks.values())


def _eliminate(g: Graph, entries: Entries, count: int) -> Inverse | None:
    """Gauss-Jordan on nodes. Zeros cost nothing, and what is constant is done once a run."""
    blocks = _blocks(entries, count)
    if any(len(block) > _LARGEST_UNROLLED_BLOCK for block in blocks):
        return None
    trace = g.sum(g.size(entries.get((i, i), g.zero)) for i in range(count))
    inverse: Entries = {}
    margins = [g.zero] * count
    for block in blocks:
        a = {(i, j): entries.get((i, j), g.zero) for i in block for j in block}
        symmetric = all(a[i, j] == a[j, i] for i, j in a)
        done: set[int] = set()
        # Constant pivots with few neighbours go first: they leave the least to do in each step.
        for k in sorted(
            block, key=lambda k: (g.level[a[k, k]], sum(a[k, j] != g.zero for j in block))
        ):
            if a[k, k] == g.zero or (k, k) not in entries:
                return None
            least = g.add(g.scale(VANISHING, g.size(entries[k, k])), g.scale(NEGLIGIBLE, trace))
            margins[k] = g.sub(g.size(a[k, k]), least)
            reciprocal, others = g.div(g.one, a[k, k]), [i for i in block if i != k]
            for j in others:
                a[k, j] = g.mul(a[k, j], reciprocal)
            for i in others:
                for j in others:
                    if symmetric and j < i:
                        a[i, j] = a[j, i] if (i in done) == (j in done) else g.neg(a[j, i])
                    else:
                        a[i, j] = g.sub(a[i, j], g.mul(a[i, k], a[k, j]))
                a[i, k] = g.neg(g.mul(a[i, k], reciprocal))
            a[k, k] = reciprocal
            done.add(k)
        inverse |= a
    return Inverse(inverse, margins)
