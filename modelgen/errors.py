"""The exceptions and the warning that modelgen raises."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class ModelgenError(Exception):
    """Base of every error that modelgen raises on purpose."""


class ModelError(ModelgenError):
    """The model or an argument is wrong, or asks for what a method or a backend lacks."""


class BuildError(ModelgenError):
    """The compiler is missing or failed, or a generated module or a pickled system is stale."""


class SimulationError(ModelgenError):
    """A run or a kernel could not go on. When memory runs out, it is a `MemoryError` too.

    It pickles, with its `result`.

    Attributes:
        result: The run up to the failure, or None.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class ModelgenWarning(UserWarning):
    """The category of every warning. The answer may not be what was meant."""


class OutOfMemoryError(SimulationError, MemoryError):
    """Arrays that are within modelgen's limits do not fit in this machine's memory."""

    @classmethod
    def of(cls, error: MemoryError, remedy: str) -> OutOfMemoryError:
        return cls(f"Memory ran out{f' ({error})' if str(error) else ''}. {remedy}")


def even_if_failed(simulate: Callable[..., Any], *arguments: Any) -> Any:
    """The run that a call returns, or else the run up to its failure."""
    try:
        return simulate(*arguments)
    except SimulationError as error:
        if error.result is None:
            raise
        return error.result
