"""The build cache: files by key, each named after its own checksum.

An entry is `<folder>/<key>/<stem>_<checksum><suffix>`. One rename publishes it, so racing or
killed builds need no lock, and a damaged file shows itself wherever it is copied.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from modelgen.files import replacing
from modelgen.warning import warn

_CHECKSUM_DIGITS = 16

_stand_ins: dict[Path, Path] = {}  # by the cache folder that could not be written


def folder() -> Path:
    if chosen := os.environ.get("MODELGEN_CACHE"):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    return user_cache_path("modelgen", appauthor=False)


def key_of(*parts: str) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass")
        digest.update(b"%d:" % len(data) + data)
    return digest.hexdigest()[:32]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_CHECKSUM_DIGITS]


def is_intact(path: Path) -> bool:
    """Whether the file is there and has the checksum that its name claims."""
    try:
        return path.name.partition(".")[0].endswith("_" + checksum(path.read_bytes()))
    except OSError:
        return False


def find(key: str) -> Path | None:
    chosen = folder()
    for root in filter(None, (chosen, _stand_ins.get(chosen))):
        with suppress(OSError):
            for path in sorted((root / key).iterdir()):
                if is_intact(path):
                    return path
    return None


def store(key: str, content: bytes, stem: str, suffix: str) -> Path:
    """Add an entry, in a temporary folder if the cache's own cannot be written."""
    name = f"{stem}_{checksum(content)}{suffix}"
    chosen = folder()
    try:
        chosen.mkdir(0o700, parents=True, exist_ok=True)  # it keeps every model and its tables
        return _publish(chosen / key / name, content)
    except OSError as error:
        path = _publish(_temporary_folder() / key / name, content)
        if chosen not in _stand_ins:
            _stand_ins[chosen] = _temporary_folder()
            warn(
                f"The build cache {chosen} cannot be written ({error.strerror}), so builds last "
                "only as long as this process. Set MODELGEN_CACHE to a folder that can."
            )
        return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps this user's other builds from a path, if the cache can hold a lock for it."""
    name = key_of(os.path.normcase(os.path.realpath(path)))
    with ExitStack() as stack:
        with suppress(OSError):
            folder().mkdir(0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder() / f"{name}.lock"))
        yield


def _publish(path: Path, content: bytes) -> Path:
    try:
        with replacing(path) as partial:
            partial.write_bytes(content)
    except PermissionError:  # on Windows, a racing build may have published and loaded the same
        if not is_intact(path):
            raise
    return path


@cache
def _temporary_folder() -> Path:
    path, owner = tempfile.mkdtemp(prefix="modelgen-cache-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # a forked child leaves it to its parent
            shutil.rmtree(path, ignore_errors=True)

    return Path(path)
