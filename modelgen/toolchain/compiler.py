"""Finding the C compiler, and its flags."""

from __future__ import annotations

import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from modelgen.errors import BuildError
from modelgen.programs import find_program
from modelgen.toolchain import portability

# Never -ffast-math: the runtime relies on NaN, infinity and the order of sums.
FLAGS = ("-g0", "-ffp-contract=fast", "-fno-math-errno", "-fPIC", "-fvisibility=hidden", "-pipe")
# Tried in turn, since compilers for Arm and POWER may know only the second.
NATIVE_FLAGS = (("-march=native",), ("-mcpu=native",), ())

_GET_A_COMPILER = (
    "Install one (`apt install gcc`, `dnf install gcc`, `xcode-select --install`) or run "
    "`pip install ziglang`, which is modelgen's zig extra. CC chooses among several."
)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]

    @property
    def identity(self) -> str:
        """Changes when the compiler is upgraded, and is found without running it."""
        words = list(self.command)
        for word in self.command:  # in `ccache gcc`, both are programs
            if not word.startswith("-") and (path := find_program(word)):
                status = os.stat(path)
                words.append(f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}")
        return "\n".join(words)


def find_compiler() -> Compiler:
    """CC, or Python's own compiler, or a usual one, or Zig's. On Windows, CC or Zig's."""
    if chosen := os.environ.get("CC", "").strip():
        if compiler := _on_path(chosen):
            return compiler
        raise BuildError(
            f"The C compiler CC={chosen!r} was not found. Point CC at a compiler, or unset it."
        )
    # MSVC cannot compile the engine, and a stray gcc on a Windows PATH is often for another CPU.
    usual = (sysconfig.get_config_var("CC") or "cc", "cc", "gcc", "clang")
    for candidate in () if portability.WINDOWS else usual:
        compiler = _on_path(candidate)
        if compiler and not portability.is_placeholder(compiler.command[0]):
            return compiler
    if command := portability.zig_compiler():
        return Compiler(command)
    raise BuildError(f"No C compiler was found. {_GET_A_COMPILER}")


def python_include_flags() -> list[str]:
    folders = dict.fromkeys(sysconfig.get_path(name) for name in ("include", "platinclude"))
    if not any(Path(folder, "Python.h").is_file() for folder in folders):
        raise BuildError(
            f"Python.h is not in {' or '.join(folders)}. Install Python's headers: "
            f"`apt install python3.{sys.version_info.minor}-dev` or `dnf install python3-devel`."
        )
    # Debian's pyconfig.h includes the real one from a folder above, where Zig does not look.
    above = [flag for folder in folders for flag in ("-idirafter", str(Path(folder).parent))]
    return [*(f"-I{folder}" for folder in folders), *above, *portability.PYTHON_FLAGS]


def _on_path(command: str) -> Compiler | None:
    try:
        words = [command] if find_program(command) else portability.split_command(command)
    except ValueError:
        return None
    program = find_program(os.path.expanduser(words[0]))
    # Absolute, because the compiler runs in another folder.
    return Compiler((os.path.abspath(program), *words[1:])) if program else None
