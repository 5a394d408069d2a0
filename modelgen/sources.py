"""Which files a model reads, so that none is overwritten and a change to any is noticed."""

from __future__ import annotations

import os
import site
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)
# By a model's name, which its runs carry: the files that it has read in this process.
read_by: defaultdict[str | None, set[Path]] = defaultdict(set)


@contextmanager
def recording_reads() -> Iterator[list[Path]]:
    """A list that holds, after the block, the user's files that it opened to read."""
    _install_hook()
    opened: set[str] = set()
    found: list[Path] = []
    token = _opened.set(opened)
    try:
        yield found
    finally:
        _opened.reset(token)
    if (outer := _opened.get()) is not None:
        outer |= opened
    files = {_source_of(name) for name in opened}
    found += sorted(file for file in files if file.is_file() and not is_installed(file))


def is_installed(path: Path) -> bool:
    """Whether the file belongs to Python, an installed package or the operating system."""
    return any(path.is_relative_to(folder) for folder in _installation())


@cache
def _installation() -> tuple[Path, ...]:
    folders = [os.path.dirname(os.__file__), os.path.dirname(__file__), "/proc", "/sys", "/etc"]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    # On Windows that list has the whole environment too, which may be the project's own folder.
    return tuple(Path(folder).resolve() for folder in folders if folder != sys.prefix)


def _source_of(name: str) -> Path:
    with suppress(ValueError):  # it is not a module's cached bytecode
        if name.endswith(".pyc"):
            name = source_from_cache(name)
    return Path(name).resolve()


@cache
def _install_hook() -> None:
    sys.addaudithook(_note_open)  # it cannot be removed, so it is added only when first needed


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if (opened := _opened.get()) is None:
        return
    if event == "sqlite3.connect":
        opened.add(os.path.abspath(os.fsdecode(arguments[0])))
    elif event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND):
            opened.add(os.path.abspath(os.fsdecode(path)))
