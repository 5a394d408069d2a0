"""A model's expressions in plain real symbols, their time derivatives, and `lambdify`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sympy as sp

from modelgen.errors import ModelError
from modelgen.model.base import Model
from modelgen.model.forces import in_multipliers
from modelgen.reference import functions
from modelgen.symbolic.expressions import is_variable, subexpressions
from modelgen.symbolic.forces import Multiplier, NamedForce
from modelgen.symbolic.removable import OverExpm1, without_removable_zero
from modelgen.symbolic.table import TableLookup
from modelgen.typing import Array

# Of (t, y, p). With k times, y and p have k columns, and so has the result.
Numeric = Callable[..., Array]

MAX_TREE_SIZE = 10**6  # SymPy walks a shared subtree once for each use
MAX_QUOTIENT_SIZE = 200  # of an expression in which sines and cosines are cancelled
DIGITS = 20  # lambdify prints a Float's own digits, and 15 do not round-trip


class NotCovered(ModelError):
    """The model asks for something that only the compiled backend does."""


@contextmanager
def within_sympys_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise NotCovered('The model is nested too deeply for SymPy. Use backend="c".') from None


def real_symbols(prefix: str, count: int) -> list[sp.Symbol]:
    return [sp.Symbol(f"{prefix}{index}", real=True) for index in range(count)]


def jacobian(rows: Iterable[sp.Expr], by: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """All partial derivatives, row after row."""
    with_symbols = [(row, row.free_symbols) for row in rows]  # or diff would find them each time
    return [row.diff(x) if x in used else sp.S.Zero for row, used in with_symbols for x in by]


class Symbols:
    """Stands `t`, `y0, y1, ...` and `p0, p1, ...` in for the user's, whatever those are named."""

    def __init__(self, model: Model) -> None:
        self.t = sp.Symbol("t", real=True)
        self.y = real_symbols("y", len(model.states))
        self.p = real_symbols("p", len(model.params))
        self.rates = real_symbols("r", len(model.states))
        self.multipliers = real_symbols("m", len(model.constraints))
        self._model = model
        count, speeds = len(model.q), len(model.u)
        self.q, self.v = self.y[:count], self.y[count : count + speeds]
        self.a = self.rates[count : count + speeds]

        typed = [model.time, *model.states, *model.params]
        self._known = dict(zip(typed, [self.t, *self.y, *self.p], strict=True))
        self._rate_of = {self.t: sp.S.One} | dict(zip(self.y, self.rates, strict=True))
        for symbol, value in model.derived.items():
            self._known[symbol] = self.convert(value)
        self._specified = model.specified
        self.kinematics = self.converted(model.kinematics)
        self._rate_of.update(zip(self.q, self.kinematics, strict=True))

    def convert(self, expression: sp.Basic) -> sp.Basic:
        done: dict[int, sp.Basic] = {}
        size: dict[int, int] = {}
        for node in subexpressions(expression):
            size[id(node)] = 1 + sum(size.get(id(operand), 1) for operand in node.args)
            if size[id(node)] > MAX_TREE_SIZE:
                raise NotCovered('The model is too large for SymPy\'s diff. Use backend="c".')
            if is_variable(node):
                done[id(node)] = self._variable(node)
            elif isinstance(node, sp.Derivative):
                done[id(node)] = self._derivative(self.convert(node.expr), node.variables)
            elif node.is_Atom or (isinstance(node, sp.Expr) and _is_constant(node)):
                done[id(node)] = _constant(node)
            elif node.is_Mul and (regular := without_removable_zero(node)) is not None:
                done[id(node)] = self.convert(regular)
            else:
                done[id(node)] = functions.apply(node, [done[id(x)] for x in node.args])
                if size[id(node)] <= MAX_QUOTIENT_SIZE:
                    done[id(node)] = functions.without_false_poles(done[id(node)])
        return done[id(expression)]

    def converted(self, expressions: Iterable[sp.Basic]) -> list[sp.Basic]:
        return [self.convert(expression) for expression in expressions]

    def rate(self, expression: sp.Expr, *, accelerating: bool = True) -> sp.Expr:
        """The total time derivative, or else its part that is free of accelerations."""
        if self.has_rates([expression]):
            raise ModelError(
                "The model needs the derivative of an acceleration or of an ODE's rate. Keep those "
                "out of the Lagrangian, the constraints and the gaps, or make them states."
            )
        moving = [x for x in self._rate_of if accelerating or x not in self.v]
        slopes = zip(moving, jacobian([expression], moving), strict=True)
        return sp.Add(*(slope * self._rate_of[x] for x, slope in slopes if slope != 0))

    def has_rates(self, expressions: Iterable[sp.Basic]) -> bool:
        """Whether they use what is solved for: rates, or multipliers."""
        return not {*self.rates, *self.multipliers}.isdisjoint(
            n for n in subexpressions(*expressions) if n.is_Symbol
        )

    def numeric(self, expressions: Sequence[sp.Basic], *more: Sequence[sp.Symbol]) -> Numeric:
        """A function of `(t, y, p, *more)`. It gives NaN where an expression is not real."""
        function = sp.lambdify(
            [self.t, self.y, self.p, *more],
            [sp.sympify(expression) for expression in expressions],
            modules=[{"DiracDelta": lambda *_: 0.0}, "scipy", "numpy"],
            cse=bool(expressions),
            docstring_limit=0,
        )

        def evaluate(t: Any, y: Array, *rest: Array) -> Array:
            with np.errstate(all="ignore"):
                values = function(np.float64(t), y, *rest)
            if y.ndim == 1:
                return np.array(values, dtype=np.float64)
            table = np.empty((len(values), y.shape[1]))
            for row, value in zip(table, values, strict=True):
                row[:] = value
            return table

        return evaluate

    def _variable(self, variable: sp.Expr) -> sp.Expr:
        if variable in self._known:
            return self._known[variable]
        if isinstance(variable, NamedForce):
            return self.convert(in_multipliers(self._model, [variable])[variable])
        if isinstance(variable, Multiplier):  # no contact rests here, so none carries a force
            kind, index = variable.source
            return self.multipliers[index] if kind == "constraint" else sp.S.Zero
        if variable in self._specified:
            return self.convert(self._specified[variable])
        if isinstance(variable, sp.Derivative):
            return self._derivative(self._variable(variable.expr), variable.variables)
        raise ModelError(f"{variable} is not a parameter, a state or time. Add it to params.")

    def _derivative(self, expression: sp.Expr, variables: Iterable[sp.Expr]) -> sp.Expr:
        for by in map(self._variable, variables):
            expression = self.rate(expression) if by == self.t else expression.diff(by)
        return expression


def _is_constant(node: sp.Expr) -> bool:
    is_ours = isinstance(node, (TableLookup, OverExpm1))
    return not is_ours and all(x.is_Number for x in node.args)


def _constant(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.Expr) or (node.is_Rational and max(abs(node.p), node.q) < 2**53):
        return node
    try:
        return sp.Float(float(node), DIGITS)
    except TypeError:
        raise ModelError(
            f"The model holds {node}, which is not real. Only constraints and loops may be complex."
        ) from None
