"""What is slow to make and is not being measured, kept in build/bench/ between runs."""

import hashlib
import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from ctypes import CDLL
from pathlib import Path
from typing import TypeVar

from benchmarks import machine
from modelgen.toolchain.compiler import LINK_FLAGS, find_compiler

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "build" / "bench"

T = TypeVar("T")


def kept(name: str, make: Callable[[], T], sources: Iterable[Path]) -> T:
    """The result of `make`, made again when the name, the machine or a source file changes."""
    path = _place(name, ".pickle", sources)
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(make()))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def library(name: str, files: Sequence[Path], flags: Sequence[str]) -> CDLL:
    """The C files among `files` as a shared library, compiled again when any file changes."""
    path = _place(name, ".so", files, *flags)
    if not path.exists():
        compiler = find_compiler().command
        units = [file for file in files if file.suffix == ".c"]
        includes = {f"-I{file.parent}" for file in files}
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            objects = [f"{scratch}/{index}.o" for index in range(len(units))]
            for unit, output in zip(units, objects, strict=True):
                options = [*flags, *includes, "-fPIC", "-fno-semantic-interposition"]
                subprocess.run([*compiler, *options, "-c", unit, "-o", output], check=True)
            # Linked without the flags: -ffast-math would flush denormals in the whole process.
            linked = Path(scratch, "linked")
            subprocess.run([*compiler, *LINK_FLAGS, *objects, "-lm", "-o", linked], check=True)
            linked.replace(path)
    return CDLL(str(path))


def _place(name: str, suffix: str, sources: Iterable[Path], *settings: str) -> Path:
    digest = hashlib.sha256(repr((machine.describe(), settings)).encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    FOLDER.mkdir(parents=True, exist_ok=True)
    return FOLDER / f"{name}-{digest.hexdigest()[:12]}{suffix}"
