"""What has been assumed of a model's values. A run that starts with others is refused."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp

from modelgen.symbolic.expressions import name_of, subexpressions, variables_in

_ROUNDING = 1e-12  # of a whole number; and what a run may leave below zero of a positive state
_NUDGE = 1e-90  # derivatives on a switch move a parameter by less than this


@dataclass(frozen=True)
class Assumption:
    """Each of `margins` is zero or more. `fault` says what is wrong otherwise, and what to do."""

    margins: tuple[sp.Expr, ...]
    fault: str


class Assumed(sp.Function):
    """A term that is zero, and takes the margins of a frame's rigidity along in a Lagrangian."""

    is_real = True
    _imp_ = staticmethod(lambda *margins: 0.0)

    @classmethod
    def eval(cls, *margins: sp.Expr) -> sp.Expr | None:
        return None if variables_in(*margins) else sp.S.Zero

    def doit(self, **hints: Any) -> sp.Expr:
        return sp.S.Zero

    def _eval_derivative(self, symbol: sp.Expr) -> sp.Expr:
        return sp.S.Zero


def rigidity(margins: Iterable[sp.Expr]) -> Assumption:
    margins = tuple(margins)
    names = ", ".join(sorted(repr(name_of(each)) for each in variables_in(*margins)))
    return Assumption(
        margins,
        f"A frame's transform is not rigid with these values of {names}: its upper left 3x3 block "
        "scales, shears or mirrors. Give values that make it a rotation.",
    )


def carried_by(expression: Any) -> list[Assumption]:
    """Those that `lagrangian_of` has put into it."""
    nodes = subexpressions(expression) if isinstance(expression, sp.Basic) else ()
    return [rigidity(node.args) for node in nodes if isinstance(node, Assumed)]


def sign_of(variable: sp.Expr) -> int:
    """1 or -1 if SymPy has been told that it is never on the other side of zero; or else 0."""
    facts = _facts(variable)
    return 1 if facts.get("nonnegative") else -1 if facts.get("nonpositive") else 0


def of_variable(variable: sp.Expr, is_parameter: bool) -> Iterator[Assumption]:
    """SymPy has used them already, as by turning Abs(a) into a. Zero passes for either sign."""
    facts, sign = _facts(variable), sign_of(variable)
    # These are left unevaluated, since SymPy would find them true.
    value = sp.UnevaluatedExpr(variable)

    def broken(kind: str, margin: sp.Expr) -> Assumption:
        return Assumption(
            (margin,),
            f"{name_of(variable)!r} was declared {kind}, and SymPy has relied on that, but its "
            "value is not. Give it such a value, or make its symbol without that assumption.",
        )

    if sign:
        slack = _NUDGE if is_parameter else _ROUNDING
        yield broken("positive" if sign > 0 else "negative", sign * value + slack)
    elif facts.get("nonzero") and not facts.get("odd"):
        yield broken("nonzero", sp.Abs(value, evaluate=False) - sp.Float("1e-300"))
    if facts.get("integer"):
        kind = next((kind for kind in ("even", "odd") if facts.get(kind)), "an integer")
        count = value if kind == "an integer" else (value + int(kind == "odd")) / 2
        miss = count - sp.floor(count + sp.S.Half, evaluate=False)
        yield broken(kind, _ROUNDING**2 * (1 + count**2) - miss**2)


def _facts(variable: sp.Expr) -> dict[str, Any]:
    if variable.is_Derivative:
        return {}
    kinds = "nonnegative", "nonpositive", "nonzero", "integer", "even", "odd"
    return {kind: getattr(variable, f"is_{kind}") for kind in kinds}
