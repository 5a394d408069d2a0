"""Symbols that stand for forces, which a run solves for."""

from __future__ import annotations

import sympy as sp

from modelgen.errors import ModelError
from modelgen.symbolic.expressions import subexpressions


class NamedForce(sp.Symbol):
    """It differs from a parameter of the same name."""

    __slots__ = ()
    is_force = True  # for the parts that do not import SymPy


class Multiplier(sp.Symbol):
    """That of a model's `constraint`, or the `normal` force or the `friction` of its contact."""

    __slots__ = ()

    @classmethod
    def of(cls, kind: str, index: int) -> Multiplier:
        return cls(f"{kind} {index}", real=True)

    @property
    def source(self) -> tuple[str, int]:
        kind, index = self.name.split()
        return kind, int(index)


def force(name: str) -> sp.Symbol:
    """A force as a symbol, for a model's `outputs`, `events` and `scene`.

    It always means the force, whatever else has that name. Its derivative by time is 0.

    Args:
        name: A contact's name, `<contact>_friction`, a constraint's name, `<coordinate>_force` for
            a driver, or `<joint>_fx` and so on to `<joint>_mz`.
    """
    if not isinstance(name, str):
        raise ModelError(
            f"mg.force takes a name as text, not {type(name).__name__}: that of a contact, a "
            'constraint or a joint\'s component, or "theta_force" for the driver of theta.'
        )
    return NamedForce(name, real=True)


def forces_in(*roots: sp.Basic) -> list[NamedForce]:
    found = {node for node in subexpressions(*roots) if isinstance(node, NamedForce)}
    return sorted(found, key=str)


def multipliers_in(*roots: sp.Basic) -> list[Multiplier]:
    found = {node for node in subexpressions(*roots) if isinstance(node, Multiplier)}
    return sorted(found, key=str)
