"""Runs compiled models: the C engine behind thin Cython, and the drivers around it."""

from modelgen.runtime._native import ABI

__all__ = ["ABI"]
