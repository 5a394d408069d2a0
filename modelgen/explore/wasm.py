"""A model's export, compiled to one WebAssembly module by Zig."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files

from modelgen.compiled import Compiled
from modelgen.errors import BuildError
from modelgen.runtime.progress import time_bar
from modelgen.runtime.sources import engine_sources
from modelgen.standalone.sources import export_files
from modelgen.toolchain import cache
from modelgen.toolchain.build_directory import build_directory
from modelgen.toolchain.compiler import Compiler
from modelgen.toolchain.portability import zig_program

# WASI's headers, but not its library: libc.c and libm.js stand in for that.
_COMPILE = "-target wasm32-wasi -msimd128 -mbulk-memory -g0 -fno-math-errno -fno-sanitize=undefined"
_LINK = "--no-entry --strip-all --stack-first -z stack-size=4194304"
_IMPORTS = "imports.txt"


def own_file(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def require_zig() -> str:
    if zig := zig_program():
        return zig
    raise BuildError(
        "explore compiles the model to WebAssembly with Zig, which is not installed. "
        "Run `pip install ziglang`, which is modelgen's zig extra."
    )


def compile_module(compiled: Compiled) -> bytes:
    """The engine is compiled once for all models, and both it and the module are cached."""
    exported = export_files(compiled)
    shared = engine_sources() | {"libc.c": own_file("libc.c")}
    engine = _linked(shared, dict.fromkeys(_units(shared), "-O1") | {"libc.c": "-O1 -fno-builtin"})
    exported["live.c"] = own_file("live.c")
    exported[_IMPORTS] = "\n".join(re.findall(r"^  (\w+)[:,]", own_file("libm.js"), re.MULTILINE))
    levels = {name: "-O1" for name in _units(exported) if name not in (*shared, "example.c")}
    levels |= {unit.name: unit.optimise for unit in compiled.program.units}
    return _linked(exported, levels, engine)


def _units(sources: Mapping[str, str]) -> Sequence[str]:
    return [name for name in sources if name.endswith(".c")]


def _linked(
    sources: Mapping[str, str], levels: Mapping[str, str], engine: bytes | None = None
) -> bytes:
    """The files in `levels` as one object, or with the `engine`'s object as a module."""
    zig = require_zig()
    link = ["--relocatable"]
    if engine is not None:
        link = [*_LINK.split(), f"--allow-undefined-file={_IMPORTS}", "engine.o"]
    texts = [part for entry in (*sources.items(), *levels.items()) for part in entry]
    identity = Compiler((zig,)).identity, cache.checksum(engine or b""), _COMPILE
    key = cache.key_of(*identity, *link, *texts)
    if found := cache.find(key):
        return found.read_bytes()
    watched = "ipykernel" in sys.modules or sys.stderr.isatty()
    with build_directory() as directory, time_bar(0, len(levels), watched) as report:
        for name, text in sources.items():
            directory.write(name, text)
        (directory.folder / "engine.o").write_bytes(engine or b"")
        objects: list[str] = []
        lock = threading.Lock()

        def compile_unit(name: str) -> None:
            command = [zig, "cc", *_COMPILE.split(), *levels[name].split(), "-c", name]
            directory.run([*command, "-o", f"{name}.o"], f"compile {name} to WebAssembly")
            with lock:
                objects.append(f"{name}.o")
                if report:
                    report(len(objects))

        directory.side_by_side([partial(compile_unit, name) for name in levels])
        directory.run([zig, "wasm-ld", *link, *sorted(objects), "-o", "linked"], "link WebAssembly")
        content = (directory.folder / "linked").read_bytes()
    cache.store(key, content, "live", ".wasm")
    return content
