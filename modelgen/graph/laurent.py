"""Small sparse polynomials with complex coefficients, and exponents of either sign."""

from __future__ import annotations

Monomial = tuple[tuple[int, int], ...]  # (variable, exponent), sorted, with no zero exponents
Polynomial = dict[Monomial, complex]

ONE: Polynomial = {(): 1}
MAX_TERMS = 64
_CANCELLED = 1e-15  # a sum this much smaller than its terms is their rounding


class TooLargeError(Exception):
    """The result is too large to be worth having."""


def _merged(a: Monomial, b: Monomial, sign: int = 1) -> Monomial:
    exponents = dict(a)
    for variable, exponent in b:
        exponents[variable] = exponents.get(variable, 0) + sign * exponent
    return tuple(sorted(item for item in exponents.items() if item[1]))


def accumulate(total: Polynomial, monomial: Monomial, coefficient: complex) -> None:
    before = total.get(monomial, 0)
    if abs(before + coefficient) <= _CANCELLED * abs(before):
        total.pop(monomial, None)
    else:
        total[monomial] = before + coefficient


def add(a: Polynomial, b: Polynomial, sign: int = 1) -> Polynomial:
    total = dict(a)
    for monomial, coefficient in b.items():
        accumulate(total, monomial, sign * coefficient)
    if len(total) > MAX_TERMS:
        raise TooLargeError
    return total


def multiply(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(a) * len(b) > 4 * MAX_TERMS:
        raise TooLargeError
    total: Polynomial = {}
    for first, x in a.items():
        for second, y in b.items():
            accumulate(total, _merged(first, second), x * y)
    return add(total, {})


def divide(a: Polynomial, b: Polynomial) -> Polynomial | None:
    """The quotient, if it is exact."""
    variables = sorted({variable for monomial in (*a, *b) for variable, _ in monomial})

    def rank(monomial: Monomial) -> list[int]:
        exponents = dict(monomial)
        return [exponents.get(variable, 0) for variable in variables]

    if not a or not b:
        return {} if b else None
    leading, remainder = max(b, key=rank), dict(a)
    lowest = rank(_merged(min(a, key=rank), min(b, key=rank), -1))
    quotient: Polynomial = {}
    while remainder:
        top = max(remainder, key=rank)
        monomial, coefficient = _merged(top, leading, -1), remainder.pop(top) / b[leading]
        if rank(monomial) < lowest or len(quotient) >= MAX_TERMS:
            return None
        quotient[monomial] = coefficient
        for other, factor in b.items():
            if other != leading:
                accumulate(remainder, _merged(monomial, other), -coefficient * factor)
    return quotient
