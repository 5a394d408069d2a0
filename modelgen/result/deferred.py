"""Fields of a dataclass that are worked out when one of them is first read.

A short run takes less time than slicing all its arrays does, and most callers read only a few.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

Instance = TypeVar("Instance")


def deferrable(cls: type[Instance]) -> type[Instance]:
    """Lets `defer` make instances of a dataclass."""
    for field in fields(cls):  # type: ignore[arg-type]
        setattr(cls, field.name, _Field(field.name, field.default))
    return cls


def defer(
    cls: type[Instance], known: dict[str, Any], others: Callable[[], dict[str, Any]]
) -> Instance:
    """An instance with the `known` fields, which calls `others` for the rest."""
    instance = object.__new__(cls)
    known["_others"] = others
    instance.__dict__ = known
    return instance


def defer_rest(instance: object, others: Callable[[], dict[str, Any]]) -> None:
    vars(instance)["_others"] = others


class _Field:
    """Python consults this only if the instance has no value of its own."""

    def __init__(self, name: str, default: Any) -> None:
        self._name, self._default = name, default

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self._default
        own = vars(instance)
        for name, value in own["_others"]().items():
            own.setdefault(name, value)
        return own[self._name]
