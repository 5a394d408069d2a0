"""Users' files: their paths, their text, and writing them whole or not at all."""

from __future__ import annotations

import math
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from modelgen.errors import ModelError

PathLike = str | os.PathLike[str]

# Latin-1 takes any bytes, so numbers under a title in some other code page can still be read.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]


def as_path(path: PathLike) -> Path:
    """A file's name as users give it."""
    if not isinstance(path, (str, os.PathLike)):
        raise ModelError(f"A file's path must be text or a Path, not {type(path).__name__}.")
    return Path(os.path.expanduser(path))


def decode(content: bytes) -> tuple[str, str]:
    """The text of a table or a model file, with `\\n` for line ends, and the encoding's name."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    possible = {name for match in matches for name in match.could_be_from_charset}
    texts = {name: content.decode(name) for name in _ENCODINGS if name in possible}
    # The library's own ranking is for prose, and misreads some short tables. A wrong reading loses
    # the line ends or splits characters in two, so the right one has the shortest lines.
    best = max(texts, key=lambda name: sum(map(texts[name].count, "\r\n")) / (len(texts[name]) + 1))
    return re.sub("\r\n?", "\n", texts[best]).lstrip("\ufeff").rstrip("\x1a\0"), best


def refuse_write_protected(path: PathLike) -> None:
    """A rename over the file would not ask for its permission."""
    target = as_path(path)
    if target.exists() and not os.access(target, os.W_OK):
        raise ModelError(f"Cannot write {path}: it is write-protected. Choose another name.")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path beside `path`, with its suffix, that replaces it if the block succeeds.

    Missing folders are made. A failure to write is a `ModelError`, and leaves an old file as it is.
    """
    target = Path(os.path.realpath(as_path(path)))  # write through a link, not over it
    temporary = target.parent / f".partial-{secrets.token_hex(6)}{as_path(path).suffix}"
    try:
        if target.exists() and not target.is_file():
            what = "a folder" if target.is_dir() else "not a regular file"
            raise ModelError(f"Cannot write {path}: it is {what}. Give a file's name.")
        refuse_write_protected(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        raise ModelError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
