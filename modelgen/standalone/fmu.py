"""An export packed as an FMI 2.0 co-simulation unit, with its binaries."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from modelgen.compiled import Compiled
from modelgen.emit.sources import template
from modelgen.files import atomic_path
from modelgen.standalone.model_description import model_description, model_identifier
from modelgen.standalone.sources import c_strings, export_files
from modelgen.toolchain import portability
from modelgen.toolchain.build_directory import build_directory
from modelgen.toolchain.cache import key_of
from modelgen.toolchain.compiler import find_compiler
from modelgen.typing import Array

_FLAGS = ("-g0", "-fno-math-errno", "-fPIC", "-fvisibility=hidden")


def write_fmu(path: Path, compiled: Compiled, y0: Array, inputs: Collection[int]) -> None:
    files = export_files(compiled)
    del files["Makefile"], files["example.c"]
    guid = key_of(*files.values(), repr(sorted(inputs)))
    files["fmu.c"] = template("fmu.c.in", "modelgen.standalone").substitute(
        guid=guid,
        guards=c_strings([*(f"{label}." for label in compiled.description.guards), ""]),
        assumptions=c_strings([*compiled.description.assumptions, ""]),
    )
    levels = {name: "-O2" for name in files if name.endswith(".c")}
    levels |= {unit.name: unit.optimise for unit in compiled.program.units}
    contents = {"modelDescription.xml": model_description(compiled, y0, inputs, guid, levels)}
    contents |= {f"sources/{name}": text.encode() for name, text in files.items()}
    for (platform, suffix), compiler in _compilers().items():
        name = model_identifier(compiled) + suffix
        contents[f"binaries/{platform}/{name}"] = _binary(files, levels, compiler, name)
    with atomic_path(path) as partial_path, ZipFile(partial_path, "w", ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def _compilers() -> dict[tuple[str, str], Sequence[str]]:
    """By FMI's platform and its suffix. A unit travels, so each builds for any CPU of its kind."""
    found: dict[tuple[str, str], Sequence[str]] = {}
    zig = portability.zig_program()
    if not (portability.WINDOWS and zig):
        own = {"darwin": ("darwin64", ".dylib"), "win32": ("win64", ".dll")}
        command = find_compiler().command
        flags = portability.any_cpu_flags(command)
        found[own.get(sys.platform, ("linux64", ".so"))] = [*command, *flags]
    if zig:
        found["win64", ".dll"] = zig, "cc", "--target=x86_64-windows-gnu", "-fno-sanitize=undefined"
    return found


def _binary(
    files: Mapping[str, str], levels: Mapping[str, str], compiler: Sequence[str], name: str
) -> bytes:
    with build_directory() as directory:
        for file, text in files.items():
            directory.write(file, text)
        objects = {file: f"{file[:-2]}.o" for file in levels}
        commands = (
            [*compiler, *levels[x].split(), *_FLAGS, "-c", x, "-o", objects[x]] for x in levels
        )
        directory.side_by_side([partial(directory.run, x, "compile the FMU") for x in commands])
        link = [*compiler, "-shared", "-s", "-o", name, *objects.values(), "-lm"]
        directory.run(link, "link the FMU")
        return (directory.folder / name).read_bytes()
