"""The kernels of a family of contacts: one member's code, in a loop over a group's slots.

They take a SIMD pack of slots at a time. Order 0 leaves what the series need in `own`, lane beside
lane. families.h says what each kernel does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain

from modelgen.derive.equations import Family, Guard
from modelgen.emit.block import Block
from modelgen.emit.bounds import Bounds
from modelgen.emit.context import Context, row_forces
from modelgen.emit.errors import errors_of
from modelgen.emit.packs import PackBlock
from modelgen.emit.spelling import guard_info, listed, padded, row_info, table
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import Forward, gradient, has_roots
from modelgen.graph.taylor import Coefficients, LaggingCoefficients, Sums

_GROUP = 8  # as MG_GROUP in C
_BY_STATE = {"state": "w->y", "error": "w->state_error", "atol": "w->accuracy->atol"}
_OF_GROUP = "mg_work *w, const mg_group *g"
_OF_ORDER = f"{_OF_GROUP}, int k, mg_real unit"


class FamilyKernels:
    def __init__(self, context: Context, family: Family, name: str) -> None:
        self._context, self._family, self._name = context, family, name
        self._graph = family.graph
        self._gaps = [guard for guard in family.guards if guard.kind == "gap"]
        self._bounded_gaps = [] if family.is_when_tight else self._gaps
        self._slips = [guard for guard in family.guards if guard.kind == "slip"]
        self._watched = [guard for guard in family.guards if guard.kind != "slip"]
        self._own: dict[int, int] = {}  # the places of the nodes that the series read
        self._held_width = 0

        guard_sums = Sums(self._graph, "sum")
        series = self._guard_series(guard_sums)
        self.history_width = 2 * _GROUP * len(guard_sums.numbers)
        deciding = [*(x.value for x in self._watched), *(law.armed for law in family.laws)]
        self._in_values = set(self._graph.below(deciding))
        for_guards = set(self._own)
        held = self._held_series()
        rows = self._rows([x for x in self._own if x not in for_guards and not self._is_chosen(x)])
        errors = self._errors()
        self.kernels = "\n".join(
            [
                *self._tables(),
                self._may_touch(),
                self._typed_gaps(),
                self._values([x for x in self._own if x in for_guards or self._is_chosen(x)]),
                errors,
                rows,
                series,
                *held,
            ]
        )

    def entry(self) -> str:
        """Its mg_family."""
        g, family = self._graph, self._family
        deciding = [law.armed for law in family.laws]
        nodes = set(g.below([*deciding, *(gap.value for gap in self._bounded_gaps)]))
        inputs = family.coordinates + family.speeds
        fields = {
            "members": len(family.contacts),
            "contacts": len(family.laws),
            "switches": len(family.switches),
            "function_guards": len(self._watched) - len(self._gaps) - len(family.switches),
            "rows": len(family.rows),
            "coordinates": len(family.coordinates),
            "speeds": len(family.speeds),
            "constants": len(family.constants[0]),
            "value_count": len(self._own),
            "history_width": self._held_width,
            "watched": f"{sum(1 << j for j, node in enumerate(inputs) if node in nodes)}u",
            "watches_time": int(g.input("time") in nodes),
        }
        named = "contact state constant force row guard may_touch gaps values errors evaluate_rows"
        named += " guard_series add_residuals finish_order"
        fields |= {field: f"{self._name}_{field}" for field in named.split()}
        return ", ".join(f".{field} = {value}" for field, value in fields.items())

    def _tables(self) -> list[str]:
        family, name, place = self._family, self._name, self._context.constants.place
        rows = listed(row_info(row) for row in family.rows)
        guards = listed(map(guard_info, family.guards))
        return [
            table(f"{name}_contact", list(chain(*family.contacts))),
            table(f"{name}_state", list(chain(*family.states))),
            table(f"{name}_constant", list(map(place, chain(*family.constants)))),
            table(f"{name}_force", self._force_columns()),
            f"static const mg_row_info {name}_row[] = {{{rows}}};",
            f"static const mg_guard_info {name}_guard[] = {{{guards}}};\n",
        ]

    def _force_columns(self) -> list[int]:
        rows = self._family.rows
        return [
            column
            for contacts in self._family.contacts
            for column in self._context.force_columns(rows, contacts)
        ]

    def _shared(self, node: int) -> str | None:
        if self._graph.op[node] != "input":
            return None
        kind, index = self._graph.data[node]
        return self._context.inputs[kind](index)

    def _member_block(self) -> Block:
        """For the one member at `member`."""
        g, family, name = self._graph, self._family, self._name

        def outside(node: int) -> str | None:
            kind, j = g.data[node] if g.op[node] == "input" else (None, 0)
            if kind in _BY_STATE:
                return f"{_BY_STATE[kind]}[state[{j}]]"
            return f"c[constant[{j}]]" if kind == "constant" else self._shared(node)

        block = Block(g, outside)
        for array, rows in ("state", family.states), ("constant", family.constants):
            block.line(f"const int *{array} MG_SPARE = {name}_{array} + member * {len(rows[0])};")
        return block

    def _is_chosen(self, node: int) -> bool:
        """Whether a node follows from the modes, and the `values` kernel has it for the others."""
        g = self._graph
        return (
            node in self._in_values
            and g.level[node] == Level.MODE
            and g.op[node] not in ("input", "neg")
        )

    def _kept(self, node: int) -> str:
        return f"MG_AT(own + {self._own.setdefault(node, len(self._own)) * _GROUP})"

    def _order_zero_block(self, holds_modes: bool) -> PackBlock:
        """It opens a loop over the packs that have a member. It sets the modes, or reads them."""
        g, family = self._graph, self._family
        modes = {s: f"g->mode + lane + {n * _GROUP}" for n, s in enumerate(family.switches)}
        constants = f"{self._name}_constant[MG_MEMBER_IN(i) * {len(family.constants[0])}"

        def own(node: int) -> str | None:
            kind, j = g.data[node] if g.op[node] == "input" else (None, 0)
            if kind in _BY_STATE:
                return f"MG_OF_STATE({_BY_STATE[kind]}, {j})"
            if kind == "constant":
                return f"MG_OF_SLOTS(c[{constants} + {j}]])"
            if kind == "unit":
                return f"mg_spread(column == {j})"
            if kind == "active":
                return f"MG_OF_SLOTS(w->active[{self._first_row()} + i * {len(family.rows)} + {j}])"
            if holds_modes:
                return None
            if node in modes:
                return f"mg_pack_of(w->mode + {modes[node]})"
            return self._kept(node) if self._is_chosen(node) else None

        block = PackBlock(g, self._shared, own)
        block.mode_places = modes if holds_modes else {}
        block.line("for (int lane = 0; lane < MG_GROUP; lane += MG_PACK) {")
        block.line("if (!mg_taken_bits(g, lane)) continue;")
        block.line("mg_real *own MG_SPARE = w->member_values + g->values + lane;")
        return block

    def _first_row(self) -> str:
        return f"g->row + lane * {len(self._family.rows)}"

    def _guard_places(self) -> Iterable[tuple[str, Guard]]:
        gaps, switches = len(self._gaps), len(self._family.switches)
        sections = {
            "contact": self._watched[:gaps],
            "switch_guard": self._watched[gaps : gaps + switches],
            "function_guard": self._watched[gaps + switches :],
        }
        for first, guards in sections.items():
            yield from ((f"g->{first} + lane + {n * _GROUP}", x) for n, x in enumerate(guards))

    def _function(self, block: Block, comment: str, name: str, arguments: str) -> str:
        return block.function(comment, f"static void {self._name}_{name}({arguments})")

    def _may_touch(self) -> str:
        g, block = self._graph, self._member_block()
        time = len(self._context.equations.states)
        bounds = Bounds(
            block,
            lambda n: f"boxes[{time if g.data[n][0] == 'time' else f'state[{g.data[n][1]}]'}]",
        )
        armed = {law.armed for law in self._family.laws}
        for needed in [[part] for part in _conjuncts(g, *armed)] if len(armed) == 1 else [armed]:
            fails = " && ".join(f"{bounds(node)}.high == 0" for node in needed)
            block.line(f"if ({fails}) return 0;")
        for guard in self._bounded_gaps:
            gap = bounds(guard.value)
            # Behind a wall that has ends, nothing happens either. Bodies that overlap must wake.
            behind = f" || {gap}.high < 0" if guard.setting else ""
            block.line(f"if (!({gap}.low > 0{behind})) return 1;")
        block.line(f"return {int(self._family.is_when_tight)};")
        arguments = "const mg_work *w, const mg_interval *boxes, int member"
        return block.function(
            "Whether a member must be awake.", f"static int {self._name}_may_touch({arguments})"
        )

    def _typed_gaps(self) -> str:
        block, gaps = self._member_block(), self._family.typed_gaps
        for n, gap in enumerate(gaps):
            block.assign(f"gaps[{self._name}_contact[member * {len(gaps)} + {n}]]", gap)
        return self._function(block, "Its gaps.", "gaps", "mg_work *w, int member, mg_real *gaps")

    def _values(self, kept: list[int]) -> str:
        block = self._order_zero_block(holds_modes=True)
        for place, guard in self._guard_places():
            block.line(f"MG_AT(w->guard + {place}) = {block.pack(guard.value)};")
            for side, bound in zip(("lower", "upper"), guard.bounds or (), strict=False):
                value = f"mg_value(MG_IN_SLOT({block.pack(bound)}, i))"
                block.line(f"MG_EACH_SLOT(i) w->{side}[{place} + i] = {value};")
        for n, law in enumerate(self._family.laws):
            block.line(
                f"MG_AT(w->armed + g->contact + lane + {n * _GROUP}) = {block.pack(law.armed)};"
            )
        for switch in self._family.switches:
            block.line(f"(void){block(switch)};")
        self._keep(block, kept)
        block.line("EACH_PACK_WITH_ROOM(g, lane) mg_vacate(w, g, lane);")
        return self._function(block, "The guards, at order 0.", "values", _OF_GROUP)

    def _keep(self, block: PackBlock, nodes: list[int]) -> None:
        """It closes the loop over the packs."""
        for node in nodes:
            block.line(f"{self._kept(node)} = {block.pack(node)};")
        block.line("}")

    def _errors(self) -> str:
        g, family, block = self._graph, self._family, self._order_zero_block(holds_modes=False)
        places = list(self._guard_places())
        errors = errors_of(g, [guard for _, guard in places], family.coordinates + family.speeds)
        for (place, guard), error in zip(places, errors, strict=True):
            value = block.pack(error)
            if has_roots(g, [guard.value]):
                value = f"mg_bounded_error({value}, MG_AT(w->guard + {place}))"
            block.line(f"MG_AT(w->error + {place}) = {value};")
        block.line("}")
        block.line("EACH_PACK_WITH_ROOM(g, lane) mg_clear_errors(w, g, lane);")
        return self._function(block, "How far errors can move the guards.", "errors", _OF_GROUP)

    def _rows(self, kept: list[int]) -> str:
        family, block = self._family, self._order_zero_block(holds_modes=False)
        block.line("mg_real *G = mg_slot_gradients(w, g, lane);")
        block.line("const unsigned taken = mg_taken_bits(g, lane);")
        self._store_gradients(block, [row.velocity for row in family.rows], family.speeds, 0)
        if not self._context.equations.speeds_are_velocities:
            first = len(family.rows) * len(family.speeds)
            self._store_gradients(block, [x.value for x in self._gaps], family.coordinates, first)

        def store(first: str, stride: int, node: int) -> None:
            block.line(f"mg_store_slots(taken, w->{first}, {stride}, {block.pack(node)});")

        for place, row in enumerate(family.rows):
            store(f"velocity + {self._first_row()} + {place}", len(family.rows), row.velocity)
        for n, law in enumerate(family.laws):
            store(f"restitution + g->contact + lane + {n * _GROUP}", 1, law.restitution)
        for n, slip in enumerate(slips := self._slips):
            store(f"guard + g->slip_guard + lane * {len(slips)} + {n}", len(slips), slip.value)
        self._keep(block, kept)
        return self._function(block, "The rows.", "evaluate_rows", _OF_GROUP)

    def _store_gradients(
        self, block: PackBlock, nodes: list[int], inputs: Sequence[int], first: int
    ) -> None:
        """Row by row; or, if those are many, by a loop over the inputs, which is far less code."""
        g, family = self._graph, self._family
        stride = len(family.rows) * len(family.speeds) + len(self._gaps) * len(family.coordinates)

        def store(place: int | str, entry: int) -> None:
            block.line(f"mg_store_slots(~0u, G + {place}, {stride}, {block.pack(entry)});")

        if len(nodes) <= len(inputs):
            entries = (gradient(g, [(node, g.one)], inputs) for node in nodes)
            for place, entry in enumerate(chain(*entries), first):
                store(place, entry)
            return
        seeds = {x: g.input("unit", j, Level.INNER) for j, x in enumerate(inputs)}
        column = Forward(g, seeds)(nodes)
        block.hoist(column)
        with block.scope(f"for (int column = 0; column < {len(inputs)}; column++)"):
            for row, entry in enumerate(column):
                store(f"{first + row * len(inputs)} + column", entry)

    def _series_block(self) -> Block:
        g, rows = self._graph, len(self._family.rows)
        inputs: Mapping[str, Callable[[int], str]] = {
            "term": lambda j: f"MG_OF_STATE(terms, {j})",
            "force": lambda row: f"MG_OF_SLOTS(force[{self._first_row()} + i * {rows} + {row}])",
            "sum": lambda i: f"MG_AT(sum + {i} * MG_PACK)",
            "k": lambda _: "mg_spread(k)",
            "one_over_k": lambda _: "mg_spread(mg_one_over[k])",
            "time_step": lambda _: "mg_spread(unit * (double)(k == 1))",
        }

        def outside(node: int) -> str | None:
            if g.level[node] < Level.INNER:
                return None if g.op[node] == "neg" else self._kept(node)
            if g.op[node] != "input":
                return None
            kind, index = g.data[node]
            if kind not in ("term", "force"):
                return inputs[kind](index)
            block.line(f"const mg_pack x{node} = {inputs[kind](index)};")  # gathered only once
            return f"x{node}"

        block = Block(g, outside)
        block.inner_type, block.picks = "mg_pack", True
        return block

    def _coefficients(self, sums: Sums, with_speeds: bool = True) -> Coefficients:
        g, family = self._graph, self._family
        terms = [g.input("term", j, Level.INNER) for j in range(len(family.states[0]))]
        seeds = dict(zip(family.coordinates + family.speeds, terms, strict=True))
        if not with_speeds:
            seeds |= dict.fromkeys(family.speeds, g.zero)
        seeds |= {g.input("time"): g.input("time_step", 0, Level.INNER)}
        return Coefficients(g, seeds, sums)

    def _each_pack(self, block: Block, closed_only: bool) -> None:
        block.line("for (int lane = 0; lane < MG_GROUP; lane += MG_PACK) {")
        if closed_only:
            block.line("const unsigned closed = mg_pack_bits(g->closed, lane);")
            block.line("if (!closed) continue;")
            block.line("mg_real *history MG_SPARE = mg_pack_history(w, g, lane);")
        block.line("const mg_real *own MG_SPARE = w->member_values + g->values + lane;")

    def _find_terms(self, block: Block) -> None:
        stride = padded(len(self._context.equations.states))
        block.line(f"const mg_real *terms MG_SPARE = w->y + k * {stride};")

    @staticmethod
    def _convolve(block: Block, count: int) -> None:
        """Into order 0 of the history, which no sum reads."""
        block.line("mg_real *sum MG_SPARE = history;")
        if count:
            size = f"{count} * MG_PACK"
            sides = f"history, history + MG_PAD({size}), 2 * MG_PAD({size})"
            block.line(f"mg_convolve({sides}, {size}, {size}, 0, k, sum);")

    @staticmethod
    def _remember(block: Block, operands: list[tuple[int, int]]) -> None:
        width = f"MG_PAD({len(operands)} * MG_PACK)"
        for side, nodes in enumerate(zip(*operands, strict=True)):
            for place, node in enumerate(nodes):
                target = f"MG_AT(history + (2 * k + {side}) * {width} + {place} * MG_PACK)"
                block.line(f"{target} = {_pack(block, node)};")

    def _guard_series(self, sums: Sums) -> str:
        block, complete = self._series_block(), self._coefficients(sums)
        places, guards = zip(*self._guard_places(), strict=True)
        terms = complete(guard.value for guard in guards)
        operands = complete.operands(LaggingCoefficients(self._graph, {}, sums))
        self._each_pack(block, closed_only=False)
        block.line("mg_real *history = w->history;")
        block.line("const mg_pack taken = mg_pack_of(g->taken + lane);")
        block.line("if (!mg_taken_bits(g, lane)) { mg_clear_series(w, g, lane, order); continue; }")
        block.line("for (int k = 1; k <= order; k++) {")
        self._find_terms(block)
        self._convolve(block, len(operands))
        block.line("mg_real *guard = w->guard + k * MG_PAD(w->members->guards);")
        for place, term in zip(places, terms, strict=True):
            block.line(
                f"MG_AT(guard + {place}) = mg_pick(taken, {_pack(block, term)}, mg_spread(0));"
            )
        self._remember(block, operands)
        block.line("}")
        block.line("}")
        arguments = f"{_OF_GROUP}, int order, mg_real unit"
        return self._function(block, "The guards' series.", "guard_series", arguments)

    def _held_series(self) -> list[str]:
        """As in series.py, but cut in two where the model solves for the speeds."""
        g, family, sums = self._graph, self._family, Sums(self._graph, "sum")
        multipliers = [g.input("multiplier", row) for row in range(len(family.rows))]
        forces = [g.input("force", row, Level.INNER) for row in range(len(family.rows))]
        known = LaggingCoefficients(g, dict.fromkeys(multipliers, g.zero), sums)
        pushes = known(row_forces(g, family.rows, family.speeds))
        velocities = self._coefficients(sums, with_speeds=False)(r.velocity for r in family.rows)
        complete = self._coefficients(sums)
        slips = complete(slip.value for slip in self._slips)
        lagging = LaggingCoefficients(g, dict(zip(multipliers, forces, strict=True)), sums)
        operands = complete.operands(lagging)
        self._held_width = 2 * padded(len(operands))

        before, after = self._series_block(), self._series_block()
        for block in before, after:
            self._each_pack(block, closed_only=True)
            self._find_terms(block)
        self._convolve(before, len(operands))
        before.line("mg_real *residual = w->residual;")
        for j, push in enumerate(pushes):
            if push != g.zero:
                impulse = f"{before(push)} * (unit * mg_one_over[k])"
                before.line(f"mg_add_closed(closed, residual, &g->speed[lane][{j}], {impulse});")
        first = f"residual + {len(self._context.speeds)} + {self._first_row()}"
        for row, velocity in enumerate(velocities):
            lacking = _pack(before, g.neg(velocity))
            before.line(f"mg_store_slots(closed, {first} + {row}, {len(family.rows)}, {lacking});")

        after.line("const mg_real *sum MG_SPARE = history;")
        after.line("const mg_real *force MG_SPARE = w->force + (k - 1) * MG_PAD(w->members->rows);")
        first = f"w->guard + k * MG_PAD(w->members->guards) + g->slip_guard + lane * {len(slips)}"
        for n, slip in enumerate(slips):
            after.line(
                f"mg_store_slots(closed, {first} + {n}, {len(slips)}, {_pack(after, slip)});"
            )
        self._remember(after, operands)
        for block in before, after:
            block.line("}")
        return [
            self._function(before, "What earlier orders give.", "add_residuals", _OF_ORDER),
            self._function(after, "What later orders need.", "finish_order", _OF_ORDER),
        ]


def _conjuncts(g: Graph, condition: int) -> list[int]:
    """The conditions that must all hold, the cheapest first."""
    if g.op[condition] != "select" or g.args[condition][2] != g.zero:
        return [condition]
    parts = [part for each in g.args[condition][:2] for part in _conjuncts(g, each)]
    return sorted(parts, key=lambda part: len(g.below([part])))


def _pack(block: Block, node: int) -> str:
    return f"mg_spread({block(node)})" if block.graph.is_const(node) else block(node)
