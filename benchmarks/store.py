"""What is slow to make and is not being measured, kept in build/bench/ between runs."""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from benchmarks import machine

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "build" / "bench"

T = TypeVar("T")


def kept(name: str, make: Callable[[], T], sources: Iterable[Path]) -> T:
    """The result of `make`, made again when the name, the machine or a source file changes."""
    path = place(name, ".pickle", sources)
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(make()))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def place(name: str, suffix: str, sources: Iterable[Path], *settings: str) -> Path:
    """A path that changes with the machine, the settings and what the sources hold."""
    digest = hashlib.sha256(repr((machine.describe(), settings)).encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    FOLDER.mkdir(parents=True, exist_ok=True)
    return FOLDER / f"{name}-{digest.hexdigest()[:12]}{suffix}"
