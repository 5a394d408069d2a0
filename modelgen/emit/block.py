"""Straight-line C for graph nodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from modelgen.emit.loops import FEWEST_ROLLED, SCRATCH, roll
from modelgen.emit.spelling import HOLD, literal, operation, padded
from modelgen.graph.core import Graph, Level

_FEW_ANGLES = 64
_LONG_FUNCTION, _LINES_PER_FENCE = 1000, 100
_WORK_ARRAYS = {
    "c": "w->constants",
    "v": "w->values",
    "p": "w->p",
    "y": "w->y",
    SCRATCH: "w->scratch",
}


class Store:
    """An array in which one kernel leaves nodes for others."""

    def __init__(self, array: str) -> None:
        self._array = array
        self.slots: dict[int, int] = {}

    def __call__(self, node: int) -> str:
        return f"{self._array}[{self.place(node)}]"

    def place(self, node: int) -> int:
        return self.slots.setdefault(node, len(self.slots))


class Scratch:
    """The array in which loops leave their values. Each kernel has a part of its own."""

    used = 0


class Block:
    """The statements of one C function, each node computed once and before its first use."""

    def __init__(
        self, graph: Graph, outside: Callable[[int], str | None], scratch: Scratch | None = None
    ) -> None:
        """`outside` spells the inputs, and the nodes that an earlier kernel has left.

        Without `scratch` no loops are made.
        """
        self.graph, self._outside, self._scratch = graph, outside, scratch
        self.inner_type = "mg_real"
        self.picks = False  # whether conditions are packs too
        self.mode_places: Mapping[int, int | str] = {}  # each switch's place in `w->mode`
        self._names: dict[int, str] = {}
        self._wide: dict[int, str] = {}  # nodes linear in time, which keep twice the digits
        self._lines: list[str] = []
        self._stores: list[tuple[str | None, int]] = []  # asked for, and not yet written
        self._batches = 0
        self.operations = 0

    def line(self, text: str) -> None:
        self._flush()
        self._lines.append(text)

    @contextmanager
    def scope(self, opening: str) -> Iterator[None]:
        """Statements in braces. What they compute is not known after them."""
        self.line(f"{opening} {{")
        known = dict(self._names)
        yield
        self.line("}")
        self._names = known

    @contextmanager
    def columns_in_packs(self, count: int) -> Iterator[None]:
        """A loop over a matrix's columns, in which the input ("column", j) is a unit vector's."""
        width = padded(count)
        self.inner_type = "mg_pack"
        self.line(f"static const double one[{2 * width}] = {{[{width}] = 1}};")
        with self.scope(f"for (int column = 0; column < {count}; column += MG_PACK)"):
            self.line("MG_FENCE; /* or what the loop reads would be copied to the stack first */")
            self.line(f"const double *unit = one + {width} + column;")
            yield

    def __len__(self) -> int:
        self._flush()
        return len(self._lines)

    def declare_if_used(self, position: int, name: str, text: str) -> None:
        if any(re.search(rf"\b{name}\b", line) for line in self._lines[position:]):
            self._lines.insert(position, f"const mg_real {name} = {text};")

    def assign(self, target: str, node: int) -> None:
        """Assignments in a row are written together, as loops where many are alike."""
        self._stores.append((target, node))

    def compute(self, nodes: Iterable[int]) -> None:
        """Computes the nodes now, for later statements."""
        self._stores += [(None, node) for node in nodes]
        self._flush()

    def value(self, node: int) -> str:
        """The node as an mg_real, even where that is a vector and the node a number."""
        return f"mg_number({self(node)})" if self.graph.is_const(node) else self(node)

    def __call__(self, root: int) -> str:
        self._flush()
        stack = [root]
        while stack:
            node = stack[-1]
            if self._is_known(node):
                stack.pop()
            elif missing := [arg for arg in self.graph.args[node] if not self._is_known(arg)]:
                stack += reversed(missing)
            else:
                self._compute(node)
        return self._names[root]

    def hoist(self, roots: Iterable[int]) -> None:
        """Computes now what the roots need that does not change in the kernel's own loop."""
        g = self.graph
        roots = list(roots)
        inner = g.below(roots, lambda node: g.level[node] == Level.INNER)
        used = [*roots, *(arg for each in inner for arg in g.args[each])]
        self.compute(node for node in used if g.level[node] < Level.INNER)

    def batch_angles(self, roots: Iterable[int]) -> None:
        """Computes the sines and cosines under the roots, as many at once as can be."""
        g = self.graph
        depth: dict[int, int] = {}
        batches: dict[int, list[int]] = {}
        for node in g.below(roots, lambda node: g.level[node] >= Level.MODE):
            depth[node] = max((depth.get(arg, 0) for arg in g.args[node]), default=0)
            if g.op[node] in ("sin", "cos") and g.moves(node):
                depth[node] += 1
                batches.setdefault(depth[node], []).append(g.args[node][0])
        for _, angles in sorted(batches.items()):
            if len(set(angles)) > 1 or angles[0] in self._wide or len(batches) < 4:
                self._sincos(list(dict.fromkeys(angles)))

    def function(self, comment: str, signature: str) -> str:
        """The whole function, with a short name for each array that it uses."""
        self._flush()
        body = "\n".join(self._lines)
        arrays = [
            f"mg_real *restrict {short} = {array};"
            for short, array in _WORK_ARRAYS.items()
            if re.search(rf"(?<![\w>]){short}\[", body)
        ]
        names = re.findall(r"(\w+)[,)]", signature)
        used = "\n".join([*arrays, body])
        unused = [f"(void){name};" for name in names if not re.search(rf"(?<![\w>]){name}\b", used)]
        lines, depth = [], 1
        for line in [*arrays, *unused, *self._lines]:
            depth -= line.startswith("}")
            lines.append("    " * depth + line)
            depth += line.endswith("{")
            if len(self._lines) > _LONG_FUNCTION and len(lines) % _LINES_PER_FENCE == 0:
                lines.append("    " * depth + "MG_FENCE;")
        return "\n".join([f"/* {comment} */", f"{signature} {{", *lines, "}", ""])

    def _flush(self) -> None:
        stores, self._stores = self._stores, []
        if not stores or self._roll(stores):
            return
        for target, node in stores:
            value = self.value(node)
            if target is not None:
                self.line(f"{target} = {value};")

    def _roll(self, stores: list[tuple[str | None, int]]) -> bool:
        g = self.graph
        if self._scratch is None or self.inner_type != "mg_real":
            return False
        nodes = g.below((node for _, node in stores), lambda node: not self._is_known(node))
        if len(nodes) + len(stores) < FEWEST_ROLLED:
            return False
        for node in nodes if self._wide else ():
            if any(arg in self._wide for arg in g.args[node]) and self._is_wide(node):
                self(node)
        nodes = [node for node in nodes if node not in self._names]
        rolled = roll(
            g, nodes, stores, self._names.__getitem__, self.mode_places, self._scratch.used
        )
        if rolled is None:
            return False
        for node, place in rolled.places.items():
            self._names.setdefault(node, f"{SCRATCH}[{place}]")
        self._lines += rolled.lines
        self._scratch.used += len(rolled.places)
        self.operations += sum(g.op[node] != "neg" for node in nodes)
        return True

    def _is_known(self, node: int) -> bool:
        if node not in self._names:
            g = self.graph
            text = literal(g.data[node]) if g.op[node] == "const" else self._outside(node)
            if text is None:
                return False
            self._names[node] = text
            if g.is_input(node, "time"):
                self._wide[node] = "w->time"
        return True

    def _compute(self, node: int) -> None:
        g = self.graph
        if g.op[node] == "neg" and g.args[node][0] not in self._wide:
            self._names[node] = f"mg_neg({self._names[g.args[node][0]]})"
            return
        name = self._names[node] = f"x{node}"
        self.operations += 1
        if self._is_wide(node):
            self._wide[node] = f"wide{node}"
            self.line(f"const mg_wide wide{node} = {self._wide_expression(node, self.value)};")
            total = f"mg_add(wide{node}.high, wide{node}.low)"
            self.line(f"const mg_real {name} __attribute__((unused)) = {total};")
            return
        text = self._expression(node)
        if node in self.mode_places:
            text = HOLD.format(f"w->mode[{self.mode_places[node]}]", text)
        kind = self.inner_type if g.level[node] == Level.INNER else "mg_real"
        self.line(f"const {kind} {name} = {text};")

    def _is_wide(self, node: int) -> bool:
        g = self.graph
        moving = [arg for arg in g.args[node] if g.moves(arg)]
        linear = g.op[node] in ("add", "sub", "mul", "neg") and len(moving) == 1
        return linear and moving[0] in self._wide

    def _wide_expression(self, node: int, value: Callable[[int], str]) -> str:
        g = self.graph
        op, args = g.op[node], g.args[node]
        moving = [arg for arg in args if g.moves(arg)]
        clock = self._wide[moving[0]]
        if op == "neg":
            return f"mg_wide_neg({clock})"
        other = value(args[args[0] == moving[0]])
        if op == "sub":
            if args[0] == moving[0]:
                other = f"mg_neg({other})"
            else:
                clock = f"mg_wide_neg({clock})"
        return f"mg_wide_{'mul' if op == 'mul' else 'add'}({clock}, {other})"

    def _expression(self, node: int) -> str:
        g = self.graph
        operands = [self._names[arg] for arg in g.args[node]]
        if g.op[node] != "select" or g.level[node] < Level.INNER:
            return operation(g, node, operands)
        zero = f"({self.inner_type}){{0}}"
        a, b = (zero if arg == g.zero else self._names[arg] for arg in g.args[node][1:])
        if self.picks:
            return f"mg_pick({operands[0]}, {a}, {b})"
        return f"mg_value({operands[0]}) != 0 ? {a} : {b}"

    def _sincos(self, angles: list[int]) -> None:
        g, batch, size = self.graph, self._batches, f"MG_PAD({len(angles)})"
        self._batches += 1
        self.compute(angles)
        wide = {angle: f"{self._wide[angle]}.high" for angle in angles if angle in self._wide}
        if wide or len(angles) <= _FEW_ANGLES:
            texts = ", ".join(wide.get(angle) or self(angle) for angle in angles)
            self.line(f"mg_real angle{batch}[{size}] MG_ALIGNED;")
            self.line(f"mg_put(angle{batch}, {len(angles)}, (mg_real[{size}]){{{texts}}});")
        else:
            self.line(f"mg_real angle{batch}[{size}] MG_ALIGNED = {{0}};")
            for index, angle in enumerate(angles):
                self.assign(f"angle{batch}[{index}]", angle)
        self.line(f"mg_real sin{batch}[{size}] MG_ALIGNED, cos{batch}[{size}] MG_ALIGNED;")
        self.line(f"mg_sincos(angle{batch}, {len(angles)}, sin{batch}, cos{batch});")
        for index, angle in enumerate(angles):
            sine, cosine = f"sin{batch}[{index}]", f"cos{batch}[{index}]"
            if angle in self._wide:
                low = f"{self._wide[angle]}.low"
                sine, cosine = (
                    f"mg_add({sine}, mg_mul({low}, {cosine}))",
                    f"mg_sub({cosine}, mg_mul({low}, {sine}))",
                )
            self._names[g.node("sin", (angle,))] = sine
            self._names[g.node("cos", (angle,))] = cosine
