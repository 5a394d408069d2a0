"""Names as they are drawn: `theta_dot` as mathematics, and anything doubtful as plain text."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.mathtext import MathTextParser
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from modelgen.quantities import Formula
from modelgen.typing import Array
from modelgen.view.style import LABEL_SIZE, printable

_GREEK = """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu
    nu xi pi rho sigma tau upsilon phi varphi chi psi omega
    Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega""".split()
_LETTER = rf"\\?(?:{'|'.join(_GREEK)})|[A-Za-zΑ-ΡΣ-Ωα-ω]"
_SUBSCRIPT = r"_(?!d+ot(?:_|$))(?:\\?[A-Za-z0-9]+|\{[A-Za-z0-9,]+\})"
_NAME = re.compile(rf"({_LETTER})([0-9]*)((?:{_SUBSCRIPT})*)((?:_d+ot)*)")
_LONGEST = 80  # characters of mathematics


def typeset(name: str) -> str:
    """A quantity's name for Matplotlib."""
    return (_as_formula if isinstance(name, Formula) else _as_mathematics)(name) or literal(name)


def typeset_label(label: str) -> str:
    """A scene's label for Matplotlib. It may also hold TeX between dollar signs."""
    if re.fullmatch(r"[A-Za-z][0-9]*", label):
        return label
    return label if _is_tex(label) else typeset(label)


def captioned(names: str, unit: str) -> str:
    """Typeset names, and then their unit in brackets if they have one."""
    return f"{names} ({literal(unit)})" if unit else names


def literal(text: str) -> str:
    """Text that Matplotlib draws as typed."""
    return printable(text).replace("$", r"\$")


@lru_cache(maxsize=1024)
def outline(text: str) -> tuple[Path, Array]:
    """Typeset text as a path in pixels, centred on the origin, and half its size."""
    path = TextPath((0, 0), text.strip() or ".", size=LABEL_SIZE, usetex=False)
    drawn = path.vertices[path.codes != Path.CLOSEPOLY].reshape(-1, 2)
    low, high = (drawn.min(axis=0), drawn.max(axis=0)) if len(drawn) else np.zeros((2, 2))
    return Path(path.vertices - (low + high) / 2, path.codes), (high - low) / 2


def _as_formula(formula: Any) -> str | None:
    from sympy import latex

    spelled = {
        x: (_as_mathematics(x.name) or rf"\mathrm{{{x.name}}}".replace("_", r"\_")).strip("$")
        for x in formula.plain.free_symbols
    }
    text = f"${latex(formula.plain, symbol_names=spelled, mul_symbol='dot')}$"
    return text if _is_tex(text) else None


def _as_mathematics(name: str) -> str | None:
    """A letter, then subscripts, then dots: `theta_b_dot`, `\\theta_b`, `q2`, `x_ddot`."""
    # As a subscript, "force" would make a driver's torque read as an angle.
    is_short = len(name) <= _LONGEST and not name.endswith("_force")
    found = _NAME.fullmatch(name) if is_short else None
    if found is None:
        return None
    letter, digits, subscripts, dots = found.groups()
    parts = [digits, *(part.strip("{}") for part in subscripts.split("_"))]
    order = dots.count("d")
    if order > 3 or any("\\" in part and part[1:] not in _GREEK for part in parts):
        return None
    text = rf"\{'d' * order}ot{{{_word(letter)}}}" if order else _word(letter)
    below = ",".join(_word(part) for part in parts if part)
    return f"${text}_{{{below}}}$" if below else f"${text}$"


def _word(word: str) -> str:
    if word.lstrip("\\") in _GREEK:
        return "\\" + word.lstrip("\\")
    return word if len(word) <= 2 else rf"\mathrm{{{word}}}"


@lru_cache(maxsize=256)
def _is_tex(text: str) -> bool:
    if len(text) > _LONGEST or not text.isprintable() or not re.search(r"\$\S(.*\S)?\$", text):
        return False
    try:
        MathTextParser("path").parse(text)
    except (ValueError, RecursionError):
        return False
    return True
