"""Users' files: their paths, their text, and writing them whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO, TextIOWrapper
from pathlib import Path

from modelgen.errors import ModelError
from modelgen.sources import read_by

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """A file's name as users give it."""
    if not isinstance(path, (str, os.PathLike)):
        raise ModelError(f"A file's path must be text or a Path, not {type(path).__name__}.")
    return Path(os.path.expanduser(path))


def read_bytes(path: PathLike, most: int = -1, remedy: str = "Check the path.") -> bytes:
    try:
        with as_path(path).open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelError(f"Cannot read {path}: {reason}. {remedy}") from None


def decode(content: bytes, among: Sequence[str] | None = None) -> tuple[str, str] | None:
    """The text, with `\\n` for line ends, and its encoding's name. None if it is no text."""
    from chardet import detect

    # UTF-7 and HZ would find escapes in plain ASCII, as in `x+abc-y`.
    name = detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=among,
        exclude_encodings=["utf-7", "hz"],
        no_match_encoding=None,
    )["encoding"]
    if name is None:
        return None
    text = TextIOWrapper(BytesIO(content), name, errors="replace").read()
    return text.rstrip("\x1a\0"), name  # as DOS ends a file, and as a logger pads one


def output_path(path: PathLike, suffixes: Sequence[str], model: str | None = None) -> Path:
    """A file that may be written, with one of these suffixes, and none that the model has read."""
    target = as_path(path)
    if target.suffix.lower() not in suffixes:
        choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise ModelError(f"Cannot write {path}. End the name in {choices}.")
    refuse_source(path, model)
    return target


def refuse_source(path: PathLike, model: str | None) -> None:
    for source in read_by.get(model, ()):
        with suppress(OSError):
            if as_path(path).samefile(source):
                raise ModelError(f"{path} is a file that the model reads. Write to another name.")


def refuse_unwritable(path: PathLike) -> None:
    """A rename would replace a folder or a device, and would not ask for a file's permission."""
    target = as_path(path)
    if target.exists() and not target.is_file():
        what = "a folder" if target.is_dir() else "not a regular file"
        raise ModelError(f"Cannot write {path}: it is {what}. Give a file's name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise ModelError(f"Cannot write {path}: it is write-protected. Choose another name.")


@contextmanager
def replacing(target: Path, suffix: str = "") -> Iterator[Path]:
    """A temporary file beside `target`, which replaces it if the block succeeds."""
    temporary = target.with_name(f".partial-{secrets.token_hex(6)}{suffix}")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary.touch(exist_ok=False)
    try:
        yield temporary
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """`replacing`, for a user's file: with its suffix, through a link, and with a clear error."""
    try:
        refuse_unwritable(path)
        with replacing(Path(os.path.realpath(as_path(path))), as_path(path).suffix) as temporary:
            yield temporary
    except OSError as error:
        raise ModelError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
