"""Writing exported C into a folder, and never over a file that the user wrote or edited."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from modelgen.errors import ModelError
from modelgen.files import atomic_path
from modelgen.toolchain.cache import checksum
from modelgen.warning import warn

RECORD = ".modelgen-export.json"  # the checksum of each file, as exported
_EXAMPLE = "example.c"  # meant to be edited, and any version of it works with any later export


def write_exported(folder: Path, files: Mapping[str, str]) -> None:
    before = _record(folder)
    contents = {name: text.encode() for name, text in files.items()}
    after = {name: checksum(content) for name, content in contents.items()}
    obsolete = [name for name in before if name not in files and name == Path(name).name]
    try:
        found = {
            n: checksum((folder / n).read_bytes())
            for n in [*files, *obsolete]
            if (folder / n).exists()
        }
    except OSError as error:
        raise ModelError(f"Cannot export to {folder}: {error}. Choose another folder.") from None
    # An edit survives for as long as the export has nothing new to put in that file.
    due = [n for n in files if n not in found or after[n] not in (found[n], before.get(n))]
    edited = {name for name in found if found[name] != before.get(name)}
    if _EXAMPLE in edited and _EXAMPLE in before and _EXAMPLE in due:
        due.remove(_EXAMPLE)
    if in_the_way := [name for name in due if name in edited]:
        raise ModelError(
            f"The export would overwrite your own {', '.join(in_the_way)} in {folder}. "
            "Move what is yours, or choose another folder."
        )
    contents[RECORD] = json.dumps(after, indent=1).encode()
    for name in [*due, RECORD]:
        with atomic_path(folder / name) as path:
            path.write_bytes(contents[name])
    for name in found.keys() & obsolete:
        if name in edited:
            warn(
                f"{folder / name} is no longer part of the export, and is kept because you edited "
                "it. Move it away: the Makefile compiles every C file in the folder."
            )
        else:
            (folder / name).unlink()


def _record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}
