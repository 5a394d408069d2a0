"""A sheet of equations as plain text or LaTeX. Users' names stay text in both."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary
from sympy.printing.str import StrPrinter

from modelgen.equations.sheet import Sheet

MAX_LABEL_WIDTH = 40

_RELATIONS = {"=": "=", ">=": r"\geq", ":=": r"\leftarrow"}
_ESCAPES = {character: "\\" + character for character in "#$%&_{} "} | {
    "\\": r"\backslash{}",
    "^": r"\wedge{}",
    "~": r"\sim{}",
}
# The commands that a name may use, since people name symbols in LaTeX.
_COMMANDS = {*greek_letters_set, *tex_greek_dictionary, "ell", "hbar"}
_COMMANDS |= {"bar", "hat", "tilde", "vec", "dot", "ddot", "mathrm", "mathbf", "mathcal", "text"}


class _AccelerationsFirst:
    accelerations: Collection[sp.Symbol]

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        return sorted(
            expr.as_ordered_terms(),
            key=lambda term: (
                term.free_symbols.isdisjoint(self.accelerations),
                term.could_extract_minus_sign(),
            ),
        )


class _Text(_AccelerationsFirst, StrPrinter):
    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return _printable(symbol.name)


class _Latex(_AccelerationsFirst, LatexPrinter):
    pass


def as_text(sheet: Sheet) -> str:
    printer = _Text({"full_prec": False})
    printer.accelerations = sheet.accelerations
    blocks = []
    for title, lines in sheet.sections.items():
        labels = [_printable(line.label) + ": " if line.label else "" for line in lines]
        width = min(max(map(len, labels)), MAX_LABEL_WIDTH)
        rows = [
            f"  {label:{width}}{printer.doprint(x.left)} {x.relation} {printer.doprint(x.right)}"
            for label, x in zip(labels, lines, strict=True)
        ]
        blocks.append("\n".join([title, *rows]))
    return "\n\n".join(blocks)


def as_latex(sheet: Sheet) -> str:
    """One `aligned` environment, for any maths mode with amsmath."""
    names = {symbol: _latex_symbol(*parts) for symbol, parts in sheet.dotted.items()}
    printer = _Latex({"symbol_names": names})
    printer.accelerations = sheet.accelerations
    by_name = {symbol.name: latex for symbol, latex in names.items()}
    rows = []
    for title, lines in sheet.sections.items():
        rows.append(rf"& \textbf{{{title}}}")
        for line in lines:
            label = by_name.get(line.label) or _escaped(line.label)
            left, right = printer.doprint(line.left), printer.doprint(line.right)
            start = rf"{label}\!: \quad &" if line.label else "&"
            rows.append(f"{start} {left} {_RELATIONS[line.relation]} {right}")
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _escaped(text: str) -> str:
    return r"\mathrm{" + "".join(_ESCAPES.get(c, c) for c in _printable(text)) + "}"


def _latex_symbol(name: str, dots: int) -> str:
    latex = sp.latex(sp.Symbol(name)) if _is_latex(name) else _escaped(name)
    if not dots:
        return latex
    # The dots go over the letter, and not over its subscript too.
    parts = re.fullmatch(r"(\\?[^\W_]+)([_^].*)", latex)
    letter, scripts = parts.groups() if parts else (latex, "")
    return rf"\{'d' * dots}ot{{{letter}}}{scripts}"


def _is_latex(name: str) -> bool:
    if not set(re.findall(r"\\([A-Za-z]*)", name)) <= _COMMANDS:
        return False
    flat = name
    while (inner := re.sub(r"\{[^{}]+\}", "x", flat)) != flat:
        flat = inner
    scripts_are_filled = re.search(r"^[_^]|[_^]$|[_^][_^}]", name) is None
    plain = re.fullmatch(r"[\w\\^{},']+", name) is not None
    return plain and scripts_are_filled and not set(flat) & set("{}")
