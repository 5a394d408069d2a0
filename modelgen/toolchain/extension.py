"""A program's extension library: found in the cache or compiled, and then loaded."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache as remembered
from functools import partial
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from modelgen import __version__
from modelgen.errors import BuildError
from modelgen.toolchain import cache, host, portability
from modelgen.toolchain.build_directory import BuildDirectory, ToolError, build_directory
from modelgen.toolchain.compiler import (
    FLAGS,
    NATIVE_FLAGS,
    Compiler,
    find_compiler,
    python_include_flags,
)
from modelgen.toolchain.program import Program, Unit

SHIM = Path(__file__).with_name("shim.pyx")
_SHIM_MODULE = "_modelgen_shim"  # setup.py gives Cython the same name
# The shim runs once, so it is built for the shortest compile time.
_SHIM_FLAGS = (
    *("-O0", "-w", "-DNDEBUG", "-DCYTHON_CLINE_IN_TRACEBACK=0", "-DCYTHON_FAST_THREAD_STATE=0"),
    *("-DCYTHON_USE_PYLONG_INTERNALS=0", "-DCYTHON_USE_DICT_VERSIONS=0"),
)
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*"([^"\n]+)"')

_loaded: dict[Path, ModuleType] = {}
_locks: dict[object, threading.Lock] = {}  # so that threads share one build, and one import
portability.after_fork(_locks.clear)


def compile_cached(program: Program) -> Path:
    """The program's extension library. A cache hit starts no process."""
    compiler = find_compiler()
    setting = _setting(compiler)
    parts = [setting, _shim_text(), repr(program.defines)]
    parts += [part for unit in program.units for part in (unit.name, unit.optimise, unit.text)]
    parts += [part for header in sorted(program.headers.items()) for part in header]
    key = cache.key_of("library", *parts)
    with _locks.setdefault(key, threading.Lock()):
        if library := cache.find(key):
            return library
        try:
            with build_directory() as directory:
                content = _Build(program, compiler, setting, directory).library()
            return cache.store(key, content, "model", host.LIBRARY_SUFFIX)
        except OSError as error:
            raise BuildError(
                f"The build could not write its files: {error}. Free some disk space, or point "
                "TMPDIR and MODELGEN_CACHE at folders that have some."
            ) from None


def load_entry(library: Path) -> object:
    """The capsule "modelgen.entry", which holds what the library's `mg_entry` returns."""
    path = Path(os.path.abspath(library))
    with _locks.setdefault(path, threading.Lock()):
        if path not in _loaded:
            _loaded[path] = _import(path)
    return _loaded[path].entry


def _import(path: Path) -> ModuleType:
    # The system's loader crashes the process on a file that is cut short.
    if not cache.is_intact(path):
        raise BuildError(f"The library {path} is missing or damaged. Build the model again.")
    if portability.PINS_LOADED_LIBRARIES:  # so load a copy, and leave its folder free to change
        content = path.read_bytes()
        key = cache.key_of("loaded", cache.checksum(content))
        path = cache.find(key) or cache.store(key, content, "model", host.LIBRARY_SUFFIX)
    name = f"{path.name.partition('.')[0]}.{_SHIM_MODULE}"
    loader = ExtensionFileLoader(name, str(path))
    try:
        module = module_from_spec(ModuleSpec(name, loader, origin=str(path)))
        loader.exec_module(module)
    except ImportError as error:
        raise BuildError(
            f"The library could not be loaded: {error}. If its disk forbids running programs, "
            "set MODELGEN_CACHE to a folder elsewhere."
        ) from None
    return module


@dataclass(frozen=True)
class _Build:
    program: Program
    compiler: Compiler
    setting: str
    directory: BuildDirectory

    def library(self) -> bytes:
        support = portability.support_sources(self.compiler.command)
        units = self.program.units + tuple(Unit(p.name, p.read_text("utf-8")) for p in support)
        for name, text in self.program.headers.items():
            self.directory.write(name, text)
        for unit in units:
            self.directory.write(unit.name, unit.text)
        objects = [f"unit_{index}.o" for index in range(len(units))]
        largest_first = sorted(zip(units, objects, strict=True), key=lambda job: -len(job[0].text))
        jobs = [partial(self._unit, *job) for job in largest_first]
        if not self._fetch(self._shim_key(), "shim.o"):
            jobs.append(partial(self._shim, python_include_flags()))
        self.directory.side_by_side(jobs)
        link = portability.link_command(self.compiler.command, [*objects, "shim.o"], "model.so")
        self.directory.run(link, "link the model")
        return self._product("model.so")

    def _unit(self, unit: Unit, target: str) -> None:
        flags = [*unit.optimise.split(), *(f"-D{define}" for define in self.program.defines)]
        headers = [part for pair in _included(unit.text, self.program.headers) for part in pair]
        key = cache.key_of("unit", self.setting, repr(flags), unit.name, unit.text, *headers)
        if self._fetch(key, target):
            return
        for native in NATIVE_FLAGS:
            try:
                return self._compile(key, unit.name, target, [*native, *flags])
            except ToolError as error:
                if not native or not re.search("native|march|mcpu", error.output):
                    raise

    def _shim(self, includes: list[str]) -> None:
        source = f"{_SHIM_MODULE}.c"
        if SHIM.with_suffix(".c").is_file():
            self.directory.write(source, SHIM.with_suffix(".c").read_text(encoding="utf-8"))
        else:
            self.directory.write(f"{_SHIM_MODULE}.pyx", _shim_text())
            cython = [sys.executable, "-m", "cython", f"{_SHIM_MODULE}.pyx"]
            self.directory.run(cython, "run Cython")
        self._compile(self._shim_key(), source, "shim.o", [*_SHIM_FLAGS, *includes])

    def _shim_key(self) -> str:
        return cache.key_of("shim", self.setting, _shim_text())

    def _compile(self, key: str, source: str, target: str, flags: list[str]) -> None:
        command = [*self.compiler.command, *FLAGS, *flags, "-c", source, "-o", target]
        self.directory.run(command, f"compile {source}")
        cache.store(key, self._product(target), "object", ".o")

    def _fetch(self, key: str, target: str) -> bool:
        found = cache.find(key)
        if found:
            (self.directory.folder / target).write_bytes(found.read_bytes())
        return found is not None

    def _product(self, name: str) -> bytes:
        path = self.directory.folder / name
        if not path.is_file() or not path.stat().st_size:
            raise BuildError(
                f"{self.compiler.command[0]} wrote no output. Set CC to a C compiler that works."
            )
        return path.read_bytes()


def _setting(compiler: Compiler) -> str:
    """All that decides a compiled file, apart from its source."""
    flags = repr((FLAGS, NATIVE_FLAGS, _SHIM_FLAGS, portability.link_command(["cc"], [], "")))
    machine = (host.python_tag(), *host.cpu_features())
    return cache.key_of(__version__, compiler.identity, flags, *machine)


@remembered
def _shim_text() -> str:
    return SHIM.read_text(encoding="utf-8")


def _included(text: str, headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The headers that the text includes, directly or not."""
    found: dict[str, str] = {}
    waiting = [text]
    while waiting:
        for name in _INCLUDE.findall(waiting.pop()):
            if name in headers and name not in found:
                found[name] = headers[name]
                waiting.append(headers[name])
    return sorted(found.items())
