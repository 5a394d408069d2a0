"""Quotients with a removable singularity, such as `u / (exp(u) - 1)`, in forms that keep digits.

Computed as typed, both parts cancel near `u = 0`, and what is left is rounding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import permutations

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from modelgen.symbolic.expressions import is_function_of_time, variables_in

_MAX_TERMS = 4  # of a sum that is matched against a function's argument
_SAME = 1e-13  # coefficients this close differ by rounding alone


class OverExpm1(sp.Function):
    """`u / (exp(u) - 1)`, which is 1 at zero."""

    nargs = 1


@dataclass(frozen=True)
class _Zero:
    """A factor that vanishes with `u`. It equals `accurate`, and also `u**order * cofactor`."""

    u: sp.Expr
    accurate: sp.Expr
    order: int = 0
    cofactor: sp.Expr = sp.S.One


def without_removable_zero(product: sp.Mul) -> sp.Expr | None:
    """The same product with one 0 / 0 taken out, or None if it has none."""
    if not any(f.is_Pow and f.exp.is_Integer and f.exp < 0 for f in product.args):
        return None
    powers = [f.args if f.is_Pow and f.exp.is_Integer else (f, 1) for f in product.args]
    zeros = [_zero_of(base) for base, _ in powers]
    for i, j in permutations(range(len(powers)), 2):
        zero, (base, power), (other, other_power) = zeros[i], powers[i], powers[j]
        if zero is None or power * other_power > 0 or (ratio := _ratio(zero.u, other)) is None:
            continue
        rest = [factor for k, factor in enumerate(product.args) if k not in (i, j)]
        if zero.order and not _moves(ratio):
            count = zero.order * power
            return sp.Mul(*rest, ratio**count, zero.cofactor**power, other ** (other_power + count))
        if zero.accurate != base:
            return sp.Mul(*rest, zero.accurate**power, other**other_power)
    return None


def _zero_of(factor: sp.Expr) -> _Zero | None:
    if isinstance(factor, expm1):
        return _Zero(factor.args[0], factor, 1, 1 / OverExpm1(*factor.args))
    if isinstance(factor, sp.sin):
        return _Zero(factor.args[0], factor, 1, sp.sinc(*factor.args))
    if isinstance(factor, sp.log) and factor.args[0].is_Add:
        number, u = factor.args[0].as_coeff_Add()
        return _Zero(u, log1p(u)) if float(number) == 1 else None
    if not (factor.is_Add and len(factor.args) == 2):
        return None
    for level, term in permutations(factor.args):
        for wave in sp.Mul.make_args(term):
            if not isinstance(wave, (sp.exp, sp.cos)):
                continue
            u = wave.args[0]
            size = -sp.Mul(*(x for x in sp.Mul.make_args(term) if x is not wave)) / level
            if isinstance(wave, sp.exp) and size.is_Number and size > 0:
                u += sp.log(size)  # SymPy takes a Float out of an exponent
                return _Zero(u, -level * expm1(u), 1, -level / OverExpm1(u))
            if size.is_Number and float(size) == 1:
                return _Zero(u, 2 * level * sp.sin(u / 2) ** 2, 2, level * sp.sinc(u / 2) ** 2 / 2)
    return None


def _ratio(u: sp.Expr, divisor: sp.Expr) -> sp.Expr | None:
    """`u / divisor`, if a factor of `u` is a multiple of the divisor."""
    factors, below = sp.Mul.make_args(u), sp.Add.make_args(divisor)
    if divisor.is_Number or len(below) > _MAX_TERMS:
        return None
    if divisor in factors:
        return u / divisor
    for index, factor in enumerate(factors):
        if divisor.is_Add and factor.is_Add and len(factor.args) == len(below):
            for ratio in (term / below[0] for term in factor.args):
                if all(any(_same(ratio * b, term) for term in factor.args) for b in below):
                    return sp.Mul(ratio, *factors[:index], *factors[index + 1 :])
    return None


def _same(a: sp.Expr, b: sp.Expr) -> bool:
    (of_a, rest_a), (of_b, rest_b) = a.as_coeff_Mul(), b.as_coeff_Mul()
    return rest_a == rest_b and math.isclose(of_a, of_b, rel_tol=_SAME)


def _moves(ratio: sp.Expr) -> bool:
    """Whether the ratio changes with time.

    If so the divisor is a parameter, as in `sin(w t) / w`, and a run stays clear of its zero.
    """
    return any(is_function_of_time(v) or str(v) == "t" for v in variables_in(ratio))
