"""What the toolchain is given: C source, and what travels with it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Unit:
    """One C file. Units compile side by side."""

    name: str
    text: str
    optimise: str = "-O2"


@dataclass(frozen=True)
class Program:
    """The source of one model's extension. A unit defines `const void *mg_entry(void)`."""

    units: tuple[Unit, ...]
    headers: dict[str, str]  # by file name; they lie beside the units
    defines: tuple[str, ...] = ()  # as for -D: they select a variant
    # The rest is not compiled, and is no part of the cache key.
    description: dict[str, Any] = field(default_factory=dict)  # JSON: names, labels, the scene
    data: bytes = b""  # the rows of the model's tables
