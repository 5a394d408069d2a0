"""A sheet of equations as plain text. Users' names stay text."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from modelgen.equations.mechanics import Line
from modelgen.equations.notation import Notation
from modelgen.equations.sheet import Sections
from modelgen.quantities import printable

MAX_LABEL_WIDTH = 40


class AccelerationsFirst:
    """Orders a printer's terms as a textbook does."""

    accelerations: Collection[sp.Symbol]

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        return sorted(
            expr.as_ordered_terms(),
            key=lambda term: (
                term.free_symbols.isdisjoint(self.accelerations),
                term.could_extract_minus_sign(),
            ),
        )


class _Text(AccelerationsFirst, StrPrinter):
    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return printable(symbol.name)

    def line(self, line: Line) -> str:
        notes = [word if x is None else f"{word} {self.doprint(x)}" for word, x in line.notes]
        relation = f"{self.doprint(line.left)} {line.relation} {self.doprint(line.right)}"
        return ", ".join([relation, *notes])


def as_text(sheet: Sections, notation: Notation) -> str:
    printer = _Text({"full_prec": False})
    printer.accelerations = notation.accelerations
    blocks = []
    for title, lines in sheet.items():
        labels = [printable(line.label) + ": " if line.label else "" for line in lines]
        width = min(max(map(len, labels), default=0), MAX_LABEL_WIDTH)
        rows = [
            f"  {label:{width}}{printer.line(line)}"
            for label, line in zip(labels, lines, strict=True)
        ]
        blocks.append("\n".join([title, *rows]))
    return "\n\n".join(blocks)
