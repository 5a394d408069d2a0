"""A sheet of equations as LaTeX, in lines that fit a page. Users' names stay text."""

from __future__ import annotations

import re
from typing import Any

import sympy as sp
from sympy.printing.conventions import split_super_sub
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary

from modelgen.equations.mechanics import Line
from modelgen.equations.notation import Notation
from modelgen.equations.sheet import Sections
from modelgen.equations.text import AccelerationsFirst
from modelgen.quantities import printable

LINE_WIDTH = 70  # in characters as typeset

_RELATIONS = {"=": "=", ">=": r"\geq", ":=": r"\leftarrow"}
_ESCAPES = {character: "\\" + character for character in "#$%&_{} "} | {
    "\\": r"\backslash{}",
    "^": r"\wedge{}",
    "~": r"\sim{}",
}
_LETTERS = {*greek_letters_set, *tex_greek_dictionary, "ell", "hbar"}
_ACCENTS = ("bar", "hat", "tilde", "vec", "ddot", "dot")
# The commands that a name may use, since people name symbols in LaTeX.
_COMMANDS = {*_LETTERS, *_ACCENTS, "mathrm", "mathbf", "mathcal", "text"}
_NEW_ROW = " \\\\\n"


class _Latex(AccelerationsFirst, LatexPrinter):
    def _print_Mul(self, product: sp.Expr) -> str:
        """A thin space parts a word from its neighbours."""
        names = self._settings["symbol_names"]
        bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(product)]
        has_word = any(r"\mathrm" in names.get(base, "").partition("_")[0] for base in bases)
        outer = self._settings["mul_symbol_latex"]
        self._settings["mul_symbol_latex"] = r"\," if has_word else " "
        latex = super()._print_Mul(product)
        self._settings["mul_symbol_latex"] = outer
        return str(latex)

    def _print_Add(self, total: sp.Expr, order: Any = None) -> str:
        """A line cannot end between brackets, so a long sum inside them is stacked there."""
        rows = _wrapped(self._terms(total))
        return rows[0] if len(rows) == 1 else rf"\begin{{aligned}} &{_joined(rows)} \end{{aligned}}"

    def line(self, line: Line) -> str:
        left, (first, *right) = self._terms(line.left), self._terms(line.right)
        parts = [*left, f"{_RELATIONS[line.relation]} {first}", *right]
        for word, x in line.notes:
            parts[-1] += ","
            parts.append(rf"\quad \text{{{word}}}" + ("" if x is None else rf"\ {self.doprint(x)}"))
        return _joined(_wrapped(parts))

    def _terms(self, total: sp.Expr) -> list[str]:
        """Each but the first with its sign."""
        first, *rest = self._as_ordered_terms(total) if total.is_Add else [total]
        terms = [self._print(first)]
        for term in rest:
            sign, size = ("-", -term) if term.could_extract_minus_sign() else ("+", term)
            latex = self._print(size)
            needs_brackets = size.is_Add or self._needs_add_brackets(size)
            terms.append(rf"{sign} \left({latex}\right)" if needs_brackets else f"{sign} {latex}")
        return terms


def as_latex(sheet: Sections, notation: Notation) -> str:
    """One `aligned` environment, for any maths mode with amsmath."""
    names = {symbol: _latex_symbol(*parts) for symbol, parts in notation.dotted.items()}
    for symbol, before in notation.just_after.items():
        latex = names[before]
        names[symbol] = f"{{{latex}}}^+" if "^" in latex else f"{latex}^+"
    printer = _Latex({"symbol_names": names})
    printer.accelerations = notation.accelerations
    by_name = {symbol.name: latex for symbol, latex in names.items()}
    rows = []
    for title, lines in sheet.items():
        rows.append(rf"& \textbf{{{title}}}")
        for line in lines:
            label = by_name.get(line.label) or _escaped(line.label)
            start = rf"{label}\!: \quad &" if line.label else "&"
            rows.append(f"{start} {printer.line(line)}")
    return "\\begin{aligned}\n" + _NEW_ROW.join(rows) + "\n\\end{aligned}"


def _wrapped(parts: list[str]) -> list[str]:
    rows, width = [parts[0]], _width(parts[0])
    for part in parts[1:]:
        width += _width(part)
        if width > LINE_WIDTH and part not in ("= 0", r"\geq 0"):
            rows.append(part)
            width = _width(part)
        else:
            rows[-1] += f" {part}"
    return rows


def _joined(rows: list[str]) -> str:
    return (_NEW_ROW + r"& \quad ").join(rows)


def _width(latex: str) -> int:
    """Roughly, in characters."""
    unseen = re.sub(r"\\(left|right|d?dot|frac|mathrm|text)(?![a-z])|[{}_^ ]", "", latex)
    return len(re.sub(r"\\(?!sin|cos)[A-Za-z]+", "x", unseen).replace("\\", "")) + 1


def _escaped(text: str) -> str:
    return r"\mathrm{" + "".join(_ESCAPES.get(c, c) for c in printable(text)) + "}"


def _latex_symbol(name: str, dots: int) -> str:
    if element := re.fullmatch(r"([^\W_]+)\[([\d, ]+)\]", name):
        letter, scripts = _word(element[1]), f"_{{{element[2]}}}"
    elif re.fullmatch(r"[^\W\d_][^\W_]*(_[^\W_]+)*", name):
        word, _, below = split_super_sub(name)
        lowered = [
            part if len(part) == 2 and part not in _LETTERS else _word(part) for part in below
        ]
        letter, scripts = _word(word), "_{" + r"\,".join(lowered) + "}" if below else ""
    else:
        latex = sp.latex(sp.Symbol(name)) if _is_latex(name) else _escaped(name)
        parts = re.fullmatch(r"(\\?[^\W_]+)([_^].*)", latex)
        letter, scripts = parts.groups() if parts else (latex, "")
    # The dots go over the letter, and not over its subscript too.
    return (rf"\{'d' * dots}ot{{{letter}}}" if dots else letter) + scripts


def _word(word: str) -> str:
    """Upright, unless it is one letter. SymPy alone would read `arm` as a roman `a`."""
    stem = next((word.removesuffix(x) for x in _ACCENTS if word.endswith(x) and word != x), word)
    if word.isdigit():
        return word
    if len(stem) == 1 or stem in _LETTERS or word in _LETTERS:
        return str(sp.latex(sp.Symbol(word)))
    return _escaped(word)


def _is_latex(name: str) -> bool:
    if not set(re.findall(r"\\([A-Za-z]*)", name)) <= _COMMANDS:
        return False
    flat = name
    while (inner := re.sub(r"\{[^{}]+\}", "x", flat)) != flat:
        flat = inner
    scripts_are_filled = re.search(r"^[_^]|[_^]$|[_^][_^}]", name) is None
    plain = re.fullmatch(r"[\w\\^{},']+", name) is not None
    return plain and scripts_are_filled and not set(flat) & set("{}")
