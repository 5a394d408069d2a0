"""SymPy's functions as functions of real numbers: no delta in a derivative, and no complex part."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import sympy as sp
from scipy.special import hyp1f1, spherical_jn
from sympy.codegen.cfunctions import expm1, log1p
from sympy.core.relational import Relational

from modelgen.collision.patterns import Choice
from modelgen.errors import ModelError
from modelgen.symbolic.expressions import subexpressions
from modelgen.symbolic.removable import OverExpm1
from modelgen.symbolic.table import Table, TableLookup


def _define(name: str, value: Callable[..., Any], *partials: Callable[..., Any]) -> Any:
    def fdiff(self: sp.Function, argindex: int = 1) -> sp.Expr:
        return sp.sympify(partials[argindex - 1](*self.args))

    return type(f"real_{name}", (sp.Function,), {"_imp_": staticmethod(value), "fdiff": fdiff})


def _flat(*_: sp.Expr) -> int:
    return 0


Sign = _define("sign", np.sign, _flat)
Step = _define("step", np.heaviside, _flat, _flat)
Floor = _define("floor", np.floor, _flat)
Abs = _define("abs", np.abs, Sign)
Mod = _define("mod", np.mod, lambda a, b: 1, lambda a, b: -Floor(a / b))
Max = _define("max", np.maximum, lambda a, b: Step(a - b, 0.5), lambda a, b: Step(b - a, 0.5))
Sech: Any = _define("sech", lambda x: 1 / np.cosh(x), lambda x: -Sech(x) * sp.tanh(x))
# SymPy's own rule divides by the base, which may be zero.
Power: Any = _define(
    "power", np.float_power, lambda a, b: b * Power(a, b - 1), lambda a, b: Power(a, b) * sp.log(a)
)
# sinc is the spherical Bessel function of order 0, whose derivatives do not cancel near zero.
Bessel: Any = _define(
    "bessel",
    lambda n, x: np.sign(x) ** (n % 2) * spherical_jn(n, np.abs(x)),
    _flat,
    lambda n, x: (n * Bessel(abs(n - 1), x) - (n + 1) * Bessel(n + 1, x)) / (2 * n + 1),
)
Expm1 = _define("expm1", np.expm1, sp.exp)
Log1p = _define("log1p", np.log1p, lambda x: 1 / (1 + x))
# The nth derivative of (exp(x) - 1) / x, by Kummer's function.
Exprel: Any = _define(
    "exprel", lambda n, x: hyp1f1(n + 1, n + 2, x) / (n + 1), _flat, lambda n, x: Exprel(n + 1, x)
)
Defined = _define("defined", lambda x: 1.0 - np.isnan(x), _flat)
# NaN, which SymPy would refuse to compare.
Undefined: Any = _define("undefined", lambda x: x + np.nan, lambda x: Undefined(x))


def _piecewise(*pairs: Any) -> sp.Expr:
    """NaN where it comes to a condition that is undecided, which NumPy would take for false."""
    guarded = (((Undefined(0), ~_decided(test)), (value, test)) for value, test in pairs)
    return sp.Piecewise(*chain.from_iterable(guarded))


def _decided(test: sp.Basic) -> sp.Basic:
    """An And with a false part is, and so is an Or with a true one, whatever their others are."""
    if isinstance(test, Relational):
        is_partial = any(map(_is_partial, subexpressions(test)))
        return Defined(test.lhs - test.rhs) > 0 if is_partial else sp.true
    whole = sp.And(*map(_decided, test.args))
    settling = {sp.And: sp.Not, sp.Or: sp.And}.get(type(test))
    return sp.Or(whole, *(_decided(x) & settling(x) for x in test.args if settling))


def _product(*factors: sp.Expr) -> sp.Expr:
    """A step that is zero hides the other factors, which may not be real there."""
    product = sp.Mul(*factors)
    if not any(_is_partial(node) for node in subexpressions(product)):
        return product
    steps = [factor for factor in factors if _is_step(factor)]
    shows = sp.And(*(sp.Ne(step.xreplace({Undefined(0): 1}), 0) for step in steps))
    return sp.Piecewise((product, shows), (0, True))


def _is_step(factor: sp.Expr) -> bool:
    if isinstance(factor, sp.Piecewise):
        return all(value.is_Number or isinstance(value, Undefined) for value, _ in factor.args)
    if factor.is_Add or factor.is_Mul:
        return all(x.is_Number or _is_step(x) for x in factor.args)
    return isinstance(factor, (Step, Sign, Defined, Undefined))


def _is_partial(node: sp.Basic) -> bool:
    partial = (Undefined, Power, Log1p, sp.log, sp.asin, sp.acos, sp.acosh, sp.atanh)
    return isinstance(node, partial) or (node.is_Pow and not node.exp.is_Integer)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if isinstance(base, sp.cosh) and exponent.is_negative:
        return Sech(*base.args) ** -exponent  # cosh overflows where this is merely small
    if isinstance(base, Max) and not exponent.is_Integer and 0 in base.args:
        other = sp.Add(*base.args)  # select, or the slope at the clamp is 0 times infinity
        return _piecewise((Power(other, exponent), other > 0), (Power(0, exponent), sp.true))
    return base**exponent if exponent.is_Number else Power(base, exponent)


_REPLACED: dict[type, Callable[..., Any]] = {
    sp.Pow: _power,
    sp.Piecewise: _piecewise,
    expm1: Expm1,
    log1p: Log1p,
    OverExpm1: lambda x: 1 / Exprel(0, x),
    sp.Abs: Abs,
    sp.sign: Sign,
    sp.Heaviside: Step,
    sp.floor: Floor,
    sp.ceiling: lambda x: -Floor(-x),
    sp.frac: lambda x: Mod(x, 1),
    sp.Mod: Mod,
    sp.Max: lambda *x: reduce(Max, x),
    sp.Min: lambda *x: -reduce(Max, [-each for each in x]),
    sp.sinc: lambda x: Bessel(0, x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sech: Sech,
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.asec: lambda x: sp.acos(1 / x),
    sp.acsc: lambda x: sp.asin(1 / x),
    sp.acot: lambda x: sp.pi * Step(x, 1) - sp.pi / 2 - sp.atan(x),
    sp.asech: lambda x: sp.acosh(1 / x),
    sp.acsch: lambda x: sp.asinh(1 / x),
    sp.acoth: lambda x: sp.atanh(1 / x),
    sp.re: lambda x: x,
    sp.im: lambda x: _piecewise((0, sp.Lt(x, 0)), (0, sp.true)),
    sp.conjugate: lambda x: x,
    sp.UnevaluatedExpr: lambda x: x,
    sp.Xor: lambda *x: sp.Xor(*x).to_nnf(),
    sp.ITE: lambda test, a, b: (test & a) | (~test & b),
    sp.Implies: lambda a, b: ~a | b,
    sp.Equivalent: lambda *x: sp.Equivalent(*x).to_nnf(),
}
_KEPT = (
    *(sp.Add, sp.Mul, sp.exp, sp.log, sp.erf, sp.erfc, sp.atan2, TableLookup, Choice),
    *(sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan),
    *(sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.acosh, sp.atanh),
    *(sp.Tuple, Relational, sp.And, sp.Or, sp.Not),
)


def apply(node: sp.Basic, operands: list[sp.Basic]) -> sp.Basic:
    """The node's operation on other operands, which are real."""
    if type(node) in _REPLACED:
        return _REPLACED[type(node)](*operands)
    if node.is_Mul and any(map(_is_step, operands)):
        return _product(*operands)
    if isinstance(node, _KEPT):
        return node.func(*operands)
    raise ModelError(
        f"The model uses {type(node).__name__}, which is not supported. Write it with elementary "
        "functions, or give its values in an mg.Table."
    )


def without_false_poles(node: sp.Basic) -> sp.Basic:
    """`Matrix.inv()` writes a rotation's cosine as (1 - sin²) / cos: 0/0 at right angles."""
    if not (node.is_Add or node.is_Mul):
        return node
    factors = [factor for term in sp.Add.make_args(node) for factor in sp.Mul.make_args(term)]
    divisors = [x.base for x in factors if x.is_Pow and x.exp.is_negative and x.exp.is_Integer]
    angles = sorted({x.args[0] for base in divisors for x in base.atoms(sp.sin, sp.cos)}, key=str)
    if not angles:
        return node
    for lost, kept in ((sp.sin, sp.cos), (sp.cos, sp.sin)):
        squares = [(lost(angle) ** 2, 1 - kept(angle) ** 2) for angle in angles]
        above, below = (sp.expand_mul(x).subs(squares) for x in node.as_numer_denom())
        quotient = sp.expand_mul(sp.factor_terms(sp.expand_mul(above)) / sp.factor_terms(below))
        if not quotient.as_numer_denom()[1].has(sp.sin, sp.cos):
            return quotient
    return node


_ZIGZAGS: WeakKeyDictionary[Table, Table] = WeakKeyDictionary()  # one each, or switches differ


def _between_knots(lookup: TableLookup) -> sp.Expr:
    """A zigzag that changes sign at each of a table's knots."""
    if lookup.table not in _ZIGZAGS:
        knots = lookup.table.x
        padded = np.concatenate([[2 * knots[0] - knots[1]], knots, [2 * knots[-1] - knots[-2]]])
        x = np.sort(np.concatenate([knots, (padded[1:] + padded[:-1]) / 2]))
        _ZIGZAGS[lookup.table] = Table(x, np.resize([1, 0, -1, 0], len(x)))
    return _ZIGZAGS[lookup.table](lookup.args[0])


_SWITCH: dict[type, Callable[..., sp.Expr]] = {
    **dict.fromkeys([Sign, Step, Abs, sp.Abs, sp.atan2], lambda x, *_: x),
    Floor: lambda x: sp.sin(sp.pi * x),
    Mod: lambda a, b: sp.sin(sp.pi * a / b),
    Max: lambda a, b: a - b,
    # Where these leave saturation a pulse may begin, which a long step would never sample.
    **dict.fromkeys([sp.exp, Expm1], lambda x: x + 25),
    **dict.fromkeys([sp.erf, sp.erfc], lambda x: x**2 - 25),
    **dict.fromkeys([sp.tanh, Sech], lambda x: x**2 - 150),
}


def denominators_in(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Expressions that change sign at the poles of the given ones."""
    powers = (node for node in subexpressions(*expressions) if node.is_Pow)
    return [x.base for x in powers if x.exp.is_Integer and x.exp < 0]


def switches_in(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Expressions that change sign wherever the given ones stop being smooth."""
    found = []
    for node in subexpressions(*expressions):
        if isinstance(node, Relational) and not _is_step(node.lhs - node.rhs):  # it has its own
            found.append(node.lhs - node.rhs)
        elif isinstance(node, TableLookup):
            found.append(_between_knots(node))
        elif type(node) in _SWITCH:
            found.append(_SWITCH[type(node)](*node.args))
    return list(dict.fromkeys(found))
