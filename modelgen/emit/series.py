"""The Taylor kernel: one loop over the orders, whose body is the same for all of them.

Order k of the explicit states follows from order k - 1 of their rates. The momenta are expanded
with order k of the speeds left at zero; what they then lack gives the speeds through the mass
matrix, and a second pass completes the nodes that depend on those.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from modelgen.emit.block import Block
from modelgen.emit.context import Context
from modelgen.emit.degrees import HIGHEST, degrees, state_degrees
from modelgen.emit.histories import Histories, lay_out
from modelgen.emit.mass import Inverse
from modelgen.emit.spelling import padded
from modelgen.graph.core import Level
from modelgen.graph.taylor import Coefficients, LaggingCoefficients, Sums

_FEW_SUMS = 32  # with more, the latest order's stores are done before its sums begin
_SUMS_ON_STACK = 1000
_MOST_COPIED, _SHORTER = 600, 0.85  # operations of one order; the part that a copy may keep


@dataclass(frozen=True)
class SeriesKernel:
    text: str
    history_width: int
    full_sums: int
    operations: int


def series_kernel(context: Context, inverse: Inverse | None, held: bool) -> SeriesKernel:
    """With `held`, for any set of active rows; otherwise for none."""
    return _Writer(context, inverse, held).write()


class _Order(NamedTuple):
    """The nodes of one order."""

    residuals: list[int]
    states: list[int]
    guards: list[int]
    operands: list[int]  # of the sums, array after array
    carried: list[int]


class _Writer:
    def __init__(self, context: Context, inverse: Inverse | None, held: bool) -> None:
        self.context, self.inverse, self.held = context, None if held else inverse, held
        g = self.graph = context.graph
        equations = self.equations = context.equations
        self.block: Block = context.block(stored=lambda node: g.level[node] < Level.INNER)
        self.rows = context.solved_rows if held else []
        self.has_members = held and bool(equations.families)
        self.degrees = state_degrees(equations, self.inverse)
        self.sums = Sums(g, "sum")
        self.step = self._inner("step")
        # Each state's rate or force at the order before is carried through the loop.
        self.sources = equations.rates_and_forces
        sourced = [index for index, source in self.sources.items() if source != g.zero]
        self.carried_places = {index: place for place, index in enumerate(sourced)}
        self.carried = dict.fromkeys(self.sources, g.zero) | {
            index: self._inner("carry", place) for index, place in self.carried_places.items()
        }
        self.explicit = {equations.time: self._inner("time_step")} | {
            equations.states[index]: g.mul(self.step, self.carried[index])
            for index in equations.rates
        }
        self.explicit |= {x: self._inner("sensed_term", g.data[x][1]) for x in equations.sensed}
        self.pushes = context.constraint_forces(len(self.rows))
        self.multipliers = [g.input("multiplier", index) for index in range(len(self.rows))]

    def _inner(self, kind: str, index: int = 0) -> int:
        return self.graph.input(kind, index, Level.INNER)

    def _coefficients(self, speeds: list[int]) -> Coefficients:
        seeds = self.explicit | dict(zip(self.context.speeds, speeds, strict=True))
        late = self.graph.support_of(self.context.speeds)
        return Coefficients(self.graph, seeds, self.sums, late)

    def _lagging(self, multipliers: list[int]) -> LaggingCoefficients:
        seeds = dict(zip(self.multipliers, multipliers, strict=True))
        return LaggingCoefficients(self.graph, seeds, self.sums)

    def _residuals(self) -> list[int]:
        g, equations = self.graph, self.equations
        without_speeds = self._coefficients([g.zero] * len(equations.implicit))
        pushes = self._lagging([g.zero] * len(self.rows))(self.pushes)
        momenta = without_speeds(equations.momenta)
        return [
            g.sub(g.mul(self.step, g.add(self.carried[index], push)), momentum)
            for index, push, momentum in zip(equations.implicit, pushes, momenta, strict=True)
        ] + [g.neg(velocity) for velocity in without_speeds(row.velocity for row in self.rows)]

    def _solution(self, residuals: list[int]) -> list[int]:
        g, count = self.graph, len(self.equations.implicit)
        if self.inverse is None:
            return [self._inner("solved", index) for index in range(count)]
        terms: list[list[int]] = [[] for _ in range(count)]
        for (i, j), entry in self.inverse.entries.items():
            terms[i].append(g.mul(entry, residuals[j]))
        return [self._tree_sum(row) for row in terms]

    def _tree_sum(self, terms: list[int]) -> int:
        """Two chains of additions, as each order waits for this sum."""
        return self.graph.add(self.graph.sum(terms[::2]), self.graph.sum(terms[1::2]))

    def write(self) -> SeriesKernel:
        equations, block = self.equations, self.block
        residuals = self._residuals()
        complete = self._coefficients(self._solution(residuals))
        guards = equations.guards if self.held else self.context.free_guards
        guard_terms = complete(guard.value for guard in guards)
        carried = [self.sources[index] for index in self.carried_places]
        next_carried = complete(carried)
        lagging = self._lagging([self._inner("force", index) for index in range(len(self.rows))])
        histories, degree = self._arrange(complete.operands(lagging))
        self.histories, self.context.sum_places = histories, histories.places
        operands = [node for _, nodes in histories.operands for node in nodes]
        order = _Order(residuals, complete(equations.states), guard_terms, operands, next_carried)

        block.line(f"mg_real carry[{len(carried) + 1}], next[{len(carried) + 1}];")
        for place, node in enumerate(carried):
            block.assign(f"carry[{place}]", node)
        block.line("for (int k = 1;; k++) {")
        first = len(block)
        # No sum reads order 0 of the history, and many might not fit on the stack.
        width, is_on_stack = histories.width, histories.sums <= _SUMS_ON_STACK
        extra = 0 if is_on_stack else max(histories.sums - width, 0)
        if operands:
            array = f"sum[{histories.sums}] MG_ALIGNED" if is_on_stack else "*sum = w->history"
            block.line(f"mg_real {array};")
            for left, right, place, count, full in histories.loops:
                sides = ", ".join(f"w->history + {extra + side}" for side in (left, right))
                block.line(
                    f"mg_convolve({sides}, {width}, {count}, {full}, {degree}, k, sum + {place});"
                )
            block.line(f"mg_real *restrict history = w->history + {extra} + k * {width};")
        alone = "" if self.has_members else "restrict "
        block.line(f"mg_real *{alone}state = w->y + k * {padded(len(equations.states))};")
        if late := self._late_order(order, carried):
            with block.scope(f"if (k <= {late[0]})"):
                self._write_order(order)
            block.operations = 0
            with block.scope("else /* the polynomials have ended */"):
                self._write_order(late[1])
        else:
            self._write_order(order)
        block.line(f"mg_copy(carry, {len(carried)}, next);")
        block.line("}")
        block.declare_if_used(first, "step", "mg_mul(unit, mg_one_over[k])")
        block.declare_if_used(first, "time_step", "mg_mul(unit, (double)(k == 1))")
        name, when = ("held", "some rows are") if self.held else ("free", "no row is")
        text = block.function(
            f"The right-hand side, and the Taylor series of the motion, while {when} active.",
            f"static void {name}_series(mg_work *w, int order, mg_real unit)",
        )
        full = sum(loop[-1] for loop in histories.loops)
        return SeriesKernel(text, histories.width + extra, full, block.operations)

    def _late_order(self, order: _Order, carried: list[int]) -> tuple[int, _Order] | None:
        """The last order of the states that are polynomials in time, and the orders after it.

        None unless leaving those states out saves enough to be worth a second copy of the code.
        """
        g = self.graph

        def size(of: _Order) -> int:
            return len(g.below(chain(*of), lambda node: g.level[node] == Level.INNER))

        if self.inverse is None or size(order) > _MOST_COPIED:
            return None
        of = degrees(g, carried, self.degrees)
        ending = {self._inner("carry", i): of[n] for i, n in enumerate(carried) if of[n] < HIGHEST}
        zeros = dict.fromkeys([*ending, self._inner("time_step")], g.zero)
        late = _Order(*(g.substitute(nodes, zeros) for nodes in order))
        last = 1 + int(max(ending.values(), default=0))
        is_worthwhile = len(ending) < len(carried) and size(late) < _SHORTER * size(order)
        return (last, late) if is_worthwhile else None

    def _write_order(self, order: _Order) -> None:
        block, context = self.block, self.context
        terms = dict(enumerate(order.states))
        if self.has_members:  # they read this order of the coordinates from there
            for index in self.equations.rates:
                block.assign(f"state[{index}]", terms.pop(index))
        if self.inverse is None:
            self._write_solve(order.residuals)
        if len(order.states) < 2 * list(terms.values()).count(self.graph.zero) <= _FEW_SUMS:
            self._put("state", order.states)  # mostly zeros, which are stored a pack at a time
        else:
            for index, term in terms.items():
                block.assign(f"state[{index}]", term)
        block.line("if (order == 0) break;")
        if self.has_members:
            block.line("w->members->finish_order(w, k, unit);")
        stores = [(node, f"guard[{context.guard(i)}]") for i, node in enumerate(order.guards)]
        if stores:
            count = context.count("guards", len(self.equations.guards))
            block.line(f"mg_real *restrict guard = w->guard + k * MG_PAD({count});")
        operands = iter(order.operands)
        for start, alike in self.histories.operands:
            nodes = list(islice(operands, len(alike)))
            if len(nodes) <= _FEW_SUMS:
                self._put(f"history + {start}", nodes)
            else:
                stores += [(node, f"history[{start + index}]") for index, node in enumerate(nodes)]
        for node, target in sorted(stores, key=lambda store: store[0]):
            block.assign(target, node)
        block.line("if (k == order) break;")
        for place, node in enumerate(order.carried):
            block.assign(f"next[{place}]", node)

    def _put(self, array: str, nodes: list[int]) -> None:
        row = f"(mg_real[{padded(len(nodes))}]){{{', '.join(map(self.block.value, nodes))}}}"
        self.block.line(f"mg_put({array}, {len(nodes)}, {row});")

    def _arrange(self, operands: list[tuple[int, int]]) -> tuple[Histories, int]:
        """With the highest degree of the polynomials that make sums short."""
        sides = [(each.left, each.right) for each in self.sums.numbers]
        of = degrees(self.graph, [node for pair in sides for node in pair], self.degrees)
        full: dict[int, tuple[int, int]] = {}
        short: dict[int, tuple[int, int]] = {}
        degree = 0
        for number, ((left, right), (a, b)) in enumerate(zip(operands, sides, strict=True)):
            pair = (right, left) if of[b] < of[a] else (left, right)
            if (lower := min(of[a], of[b])) <= HIGHEST:
                short[number], degree = pair, max(degree, int(lower))
            else:
                full[number] = pair
        return lay_out(full, short), degree

    def _write_solve(self, residuals: list[int]) -> None:
        block, count = self.block, len(residuals)
        if self.held:
            block.line("mg_real *residual = w->residual, *solved = residual;")
        else:
            block.line(f"mg_real residual[{count}], solved[{padded(count)}] MG_ALIGNED;")
        for index, residual in enumerate(residuals):
            block.assign(f"residual[{index}]", residual)
        if not self.held:
            block.line(f"mg_combine(w->inverse, {count}, residual, solved);")
            return
        block.line("w->solve_order(w, k, unit);")
        if self.rows:
            rows = self.context.row_count
            block.line(f"const mg_real *force = w->force + (k - 1) * MG_PAD({rows});")
            block.line("(void)force;")
