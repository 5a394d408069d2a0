"""Finding other programs."""

from __future__ import annotations

import os
import shutil
import sys


def find_program(name: str) -> str | None:
    """On PATH. On Windows, `shutil.which` would first take one from the current folder."""
    if sys.platform != "win32":
        return shutil.which(name)
    folders = [""] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    usual = os.environ.get("PATHEXT", ".exe;.bat;.cmd").lower().split(";")
    suffixes = [""] if os.path.splitext(name)[1].lower() in usual else usual
    paths = (os.path.join(folder, name + suffix) for folder in folders for suffix in suffixes)
    return next(filter(os.path.isfile, paths), None)
