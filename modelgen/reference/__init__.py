"""The pure-Python backend: the yardstick that generated code is compared with."""

from modelgen.reference.backend import Reference

__all__ = ["Reference"]
