"""Contacts that share a pattern: one gap and slip in placeholders, for any number of pairs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from modelgen.mechanics.geometry import Vector
from modelgen.model.events import Contact
from modelgen.symbolic.expressions import t, variables_in

# In a pattern's tests this stands for the error of an angle. Outside a run it is the default.
ANGLE_ERROR, _DEFAULT_ANGLE_ERROR = sp.Symbol("angle_error"), 1e-10
_PLACES_KEPT = 64


class Pick(NamedTuple):
    """`symbol` is `yes` where `test` is positive, and otherwise `no`."""

    symbol: sp.Symbol
    test: sp.Expr
    yes: sp.Expr
    no: sp.Expr


class ContactPoint(NamedTuple):
    gap: sp.Expr
    slip: Vector
    parts: tuple[str, str] = "", ""  # the names of the corner and the wall, if they have any
    rate: sp.Expr | None = None  # a cheaper form of the gap's, which is exact where it is closed


class Pattern:
    """The contacts between two kinds of collider, in the placeholders `inputs`.

    Which face or corner touches is decided by `picks`, each of which may use those before it.
    Written out as nested Piecewise they would grow exponentially. A pick that enters a gap or a
    slip must be constant between its switches.
    """

    def __init__(self, name: str, inputs: Sequence[sp.Expr]) -> None:
        self.name, self.inputs = name, tuple(inputs)
        self.picks: list[Pick] = []
        self.points: list[ContactPoint] = []
        self.when: Boolean | None = None
        self.is_when_tight = False  # it fails wherever intervals could show the gaps to be open
        self.is_too_large_for_sympy = False  # to differentiate, as the reference would
        self._constants: dict[sp.Expr, sp.Expr] = {}
        self.errors: dict[sp.Symbol, Vector] = {}  # the inputs whose errors each stands for

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def pick(self, test: sp.Expr, yes: Any, no: Any) -> Any:
        """`yes` where the test is positive, else `no`: expressions, or nested tuples of them."""
        if isinstance(yes, tuple):
            parts = [self.pick(test, *pair) for pair in zip(yes, no, strict=True)]
            return yes._make(parts) if hasattr(yes, "_make") else tuple(parts)
        if yes == no:
            return yes
        symbol = sp.Symbol(f"pick_{len(self.picks)}")
        self.picks.append(Pick(symbol, test, sp.sympify(yes), sp.sympify(no)))
        return symbol

    def constant(self, value: sp.Expr) -> sp.Expr:
        """A symbol for an expression in picks and sizes, so that it is written only once."""
        if value.is_Atom:
            return value
        if value not in self._constants:
            self._constants[value] = self.pick(sp.S.One, value, 0)
        return self._constants[value]

    def error_of(self, *inputs: sp.Expr) -> sp.Symbol:
        """The sum of the errors of the states that these add up. Outside a run, 0."""
        symbol = sp.Symbol(f"error_{len(self.errors)}")
        self.errors[symbol] = inputs
        return symbol

    def greatest(self, scored: Sequence[tuple[sp.Expr, Any]]) -> Any:
        """The item with the greatest score. Of equals, the first."""
        best = scored[0]
        for candidate in scored[1:]:
            best = self.pick(candidate[0] - best[0], candidate, best)
        return best[1]

    def fill(self, expression: sp.Basic, arguments: Sequence[sp.Expr]) -> Any:
        """One of the pattern's expressions, for a pair with these arguments."""
        used, given = expression.free_symbols, dict(zip(self.inputs, arguments, strict=True))
        choices = {
            pick.symbol: self.choice(index, *[given[symbol] for symbol in self.deciders])
            for index, pick in enumerate(self.picks)
            if pick.symbol in used
        }
        return expression.xreplace(given | choices)

    def choice(self, index: int, *arguments: sp.Expr) -> sp.Expr:
        """A pick's value as a SymPy function of the deciders."""
        return self._function(index, *arguments)

    @cached_property
    def deciders(self) -> list[sp.Expr]:
        """The inputs that the picks use."""
        used = variables_in(*chain(*self.picks, *self.errors.values()))
        return [symbol for symbol in self.inputs if symbol in used]

    @cached_property
    def _function(self) -> type[Choice]:
        members = {"pattern": self, "_imp_": staticmethod(_Picker(self))}
        return type(f"choice_{self.name}", (Choice,), members)


class Choice(sp.Function):
    """The value of a pattern's pick, from its index and the values of the deciders."""

    pattern: ClassVar[Pattern]
    is_real = True

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        if not variables_in(*arguments) - {t}:  # subs leaves the rate of a number unevaluated
            numbers = [argument.doit() for argument in arguments]
            if all(number.is_number for number in numbers):
                return sp.Float(float(cls._imp_(*map(float, numbers))))
        return None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero

    def _eval_derivative(self, symbol: sp.Expr) -> sp.Expr:
        return sp.S.Zero

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.pattern.choice, self.args


class _Picker:
    """Evaluates picks with NumPy. Gaps ask for several at one place, so the latest are kept."""

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern
        self._latest: dict[tuple[Any, ...], list[Any]] = {}

    def __call__(self, index: float, *arguments: Any) -> Any:
        place = tuple(x.tobytes() if isinstance(x, np.ndarray) else x for x in arguments)
        picks = self._latest.get(place)
        if picks is None:
            if len(self._latest) >= _PLACES_KEPT:
                self._latest.clear()
            picks = self._latest[place] = self._evaluate(*arguments, _DEFAULT_ANGLE_ERROR)
        return picks[int(index)]

    @cached_property
    def _evaluate(self) -> Callable[..., list[Any]]:
        picks, where = self._pattern.picks, sp.Function("where_positive")
        steps = [(symbol, sp.S.Zero) for symbol in self._pattern.errors]
        steps += [(pick.symbol, where(pick.test, pick.yes, pick.no)) for pick in picks]
        function: Callable[..., list[Any]] = sp.lambdify(
            [*self._pattern.deciders, ANGLE_ERROR],
            [pick.symbol for pick in picks],
            modules=[{"where_positive": _where_positive}, "numpy"],
            cse=lambda results: (steps, results),
            docstring_limit=0,
        )
        return function


def _where_positive(test: Any, yes: Any, no: Any) -> Any:
    if isinstance(test, np.ndarray):
        return np.where(test > 0, yes, no)
    return yes if test > 0 else no


class PatternContact(Contact):
    """One of a pattern's contacts, for one pair. Its expressions are built on first use."""

    pattern: Pattern | None = None  # None in a copy made by dataclasses.replace
    may_start_behind = False  # its `when` only says that the bodies are near
    point: int
    arguments: tuple[sp.Tuple, sp.Tuple]  # of each body, shared with that body's other contacts

    @classmethod
    def like(cls, law: Contact, **fields: Any) -> PatternContact:
        """With the restitution, friction and assumptions of `law`, which has checked them."""
        contact = object.__new__(cls)
        vars(contact).update(
            fields, restitution=law.restitution, friction=law.friction, assumed=law.assumed
        )
        return contact

    def __repr__(self) -> str:
        return f"<Contact {self.name!r}>"

    def expressions(self) -> list[Any]:
        if self.pattern is None:
            return super().expressions()
        return [*self.arguments, self.restitution, self.friction]

    @cached_property
    def gap(self) -> Any:  # type: ignore[override]
        return self._filled(lambda pattern: pattern.points[self.point].gap)

    @cached_property
    def slip(self) -> Any:  # type: ignore[override]
        slip = self._filled(lambda pattern: sp.Tuple(*pattern.points[self.point].slip))
        return slip[0] if len(slip) == 1 else sp.ImmutableMatrix(slip)

    @cached_property
    def when(self) -> Any:  # type: ignore[override]
        return self._filled(lambda pattern: pattern.when)

    def _filled(self, part: Callable[[Pattern], sp.Basic | None]) -> Any:
        assert self.pattern is not None
        expression, (first, second) = part(self.pattern), self.arguments
        return None if expression is None else self.pattern.fill(expression, [*first, *second])
