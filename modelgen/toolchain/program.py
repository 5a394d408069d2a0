"""What the toolchain is given: C source, and what travels with it."""

from __future__ import annotations

from dataclasses import dataclass

from modelgen.description import Description

JACOBIAN_UNIT = "model_jacobian.c"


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
    # The description and the data are not compiled, and are no part of the library's cache key.
    description: Description
    data: bytes = b""  # the rows of the model's tables
    defines: tuple[str, ...] = ()  # as for -D: they select a variant
