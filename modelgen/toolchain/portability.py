"""All that differs between Linux, macOS and Windows.

setup.py runs this file before the package is installed, so it imports only the standard library.
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

WINDOWS = sys.platform == "win32"
# Windows will not replace or move a library that any process has loaded.
PINS_LOADED_LIBRARIES = WINDOWS
_WINDOWS_C = Path(__file__).absolute().with_name("windows")

# Before 3.12, Python's headers define this only for MSVC.
PYTHON_FLAGS = ("-DMS_WIN64",) if WINDOWS else ()
_APPLE_TOOLS = (
    "/Library/Developer/CommandLineTools/usr/bin/clang",
    "/Applications/Xcode.app",
    "/var/db/xcode_select_link",
)


def zig_program() -> str | None:
    """The path of the ziglang package's program, if that is installed."""
    spec = find_spec("ziglang")
    name = "zig.exe" if WINDOWS else "zig"
    return shutil.which(str(Path(spec.origin).with_name(name))) if spec and spec.origin else None


def zig_compiler() -> tuple[str, ...] | None:
    if not (program := zig_program()):
        return None
    if not WINDOWS:
        return program, "cc", "-fno-sanitize=undefined"  # Zig alone turns that on at -O0
    # Zig's clang and headers alone, to go with the linking below. Its `cc` also fails under Wine.
    cpu = "aarch64" if sysconfig.get_platform() == "win-arm64" else "x86_64"
    lib = Path(program).with_name("lib")
    folders = _WINDOWS_C, lib / "include", lib / "libc" / "include" / "any-windows-any"
    headers = ["-nostdinc", *(f"-isystem{folder}" for folder in folders)]
    return (
        program,
        "clang",
        f"--target={cpu}-w64-windows-gnu",
        *headers,
        "-D_UCRT",
        "-D__CRT__NO_INLINE",
    )


def any_cpu_flags(compiler: Sequence[str]) -> list[str]:
    """Unlike other compilers, `zig cc` builds for its own CPU, unless it is told another."""
    programs = [os.path.basename(word) for word in compiler if not word.startswith("-")]
    is_told = any(word.startswith(("-march", "-mcpu")) for word in compiler)
    is_zig = any("zig" in name for name in programs)
    return ["-mcpu=baseline"] if is_zig and not is_told else []


def support_sources(compiler: Sequence[str]) -> list[Path]:
    """The C that every library needs besides its own."""
    return [_WINDOWS_C / "support.c"] if _is_bare_clang(compiler) else []


def _is_bare_clang(compiler: Sequence[str]) -> bool:
    return WINDOWS and tuple(compiler[:2]) == (zig_program(), "clang")


def is_placeholder(compiler: str) -> bool:
    """Without Apple's tools, a Mac's own cc, gcc and clang only offer to install them."""
    if sys.platform != "darwin" or os.path.dirname(compiler) != "/usr/bin":
        return False
    return not any(map(os.path.exists, [os.environ.get("DEVELOPER_DIR", ""), *_APPLE_TOOLS]))


def link_command(
    compiler: Sequence[str], objects: Sequence[str], output: str, system: str = sys.platform
) -> list[str]:
    """Links a Python extension."""
    if system != "win32":
        # On macOS, Python's own symbols are found on loading. Zig cannot make a -bundle.
        lookup = ["-undefined", "dynamic_lookup"] if system == "darwin" else []
        return [*compiler, "-shared", *lookup, "-o", output, *objects, "-lm"]
    version = sysconfig.get_config_var("py_version_nodot")
    python = os.path.join(sys.base_prefix, "libs", f"python{version}.lib")
    if not _is_bare_clang(compiler):
        return [*compiler, "-shared", "-o", output, *objects, python]
    # `zig cc` would first spend minutes on a C library of its own. Windows has one already.
    folder = os.path.join(os.environ["SYSTEMROOT"], "System32")
    libraries = [python, *(os.path.join(folder, name) for name in ("ucrtbase.dll", "ntdll.dll"))]
    flags = ["-lldmingw", "-dll", "-noentry", "-alternatename:___chkstk_ms=__chkstk"]
    return [compiler[0], "lld-link", *flags, f"-out:{output}", *objects, *libraries]


def relative_path(path: Path | str, start: Path | str = os.curdir) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:  # it is on another drive
        return os.path.abspath(path)


if sys.platform == "win32":
    TOOL_OPTIONS: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
    join_command = subprocess.list2cmdline

    def split_command(command: str) -> list[str]:
        return [word.strip('"') for word in shlex.split(command, posix=False)]

    def kill_tool(process: subprocess.Popen[bytes]) -> None:
        program = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        with_children = [program, "/F", "/T", "/PID", str(process.pid)]
        subprocess.run(with_children, capture_output=True, **TOOL_OPTIONS)
        process.kill()

    def after_fork(action: Callable[[], object]) -> None:
        """Windows never forks."""

else:
    TOOL_OPTIONS: dict[str, Any] = {"process_group": 0}  # so that a kill reaches its children
    join_command, split_command = shlex.join, shlex.split

    def kill_tool(process: subprocess.Popen[bytes]) -> None:
        os.killpg(process.pid, signal.SIGKILL)

    def after_fork(action: Callable[[], object]) -> None:
        os.register_at_fork(after_in_child=action)
