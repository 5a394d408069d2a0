"""The C backend: a program, its library, and the variants that compile on first use."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from modelgen.errors import BuildError
from modelgen.runtime import ABI, _native
from modelgen.runtime.kernels import Kernels
from modelgen.runtime.model import CompiledModel
from modelgen.runtime.sources import engine_sources
from modelgen.toolchain import Program, Unit, compile_cached, load_entry


class Compiled(Kernels):
    def __init__(self, program: Program, library: Path | None = None) -> None:
        self.program = program
        self.library = compile_cached(program) if library is None else library
        super().__init__(_entry(self.library), program.description, program.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.program,)

    @cached_property
    def lanes(self) -> object:  # type: ignore[override]
        return _entry(compile_cached(replace(self.program, defines=("MG_LANES",))))

    @cached_property
    def dual(self) -> CompiledModel:  # type: ignore[override]
        sources = engine_sources()
        units = [replace(unit, optimise="-O1") for unit in self.program.units]
        units += [Unit(name, text, "-O1") for name, text in sources.items() if name.endswith(".c")]
        headers = self.program.headers | {k: v for k, v in sources.items() if k.endswith(".h")}
        program = replace(self.program, units=tuple(units), headers=headers, defines=("MG_DUAL",))
        library = _native.Library(_entry(compile_cached(program)), program.data)
        return CompiledModel(library, program.description)


def _entry(library: Path) -> object:
    entry = load_entry(library)
    if _native.abi_of(entry) != ABI:
        raise BuildError(
            "This system was compiled by another version of modelgen. Build it again from its "
            "model, with mg.build or `modelgen build`."
        )
    return entry
