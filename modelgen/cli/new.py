"""`modelgen new`: a model file to start from, which is a small one or one of the gallery."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path

from modelgen.cli import gallery
from modelgen.errors import ModelError
from modelgen.files import as_path, atomic_path, read_bytes
from modelgen.toolchain.portability import join_command

_STARTER = Path(__file__).with_name("starter.py")
# A file of one of these names would be imported in place of the module.
_TAKEN = {*sys.stdlib_module_names, "modelgen", "sympy", "mpmath", "numpy", "scipy", "matplotlib"}


def execute(options: Namespace) -> None:
    source = _STARTER if options.source is None else gallery.find(options.source)
    path = _model_path(options.name, source.suffix)
    files = {path: source} | _missing_companions(source, path)
    for target, original in files.items():
        content = original.read_bytes()
        if target == path and path.suffix == ".py":  # or two copies would build one module
            content = content.replace(
                f'name="{source.stem}"'.encode(), f"name={path.stem!a}".encode()
            )
        with atomic_path(target) as partial:
            partial.write_bytes(content)
    plot, page = (str(path.with_suffix(suffix)) for suffix in (".png", ".html"))
    print(f"Wrote {' and '.join(map(str, files))}. Run it, and see its equations, with:")
    print(" ", join_command(["modelgen", "run", str(path), "--plot", plot, "--animate", page]))
    print(" ", join_command(["modelgen", "show", str(path)]))


def _model_path(name: str, suffix: str) -> Path:
    given = name.removesuffix(suffix)
    if not os.path.basename(given).strip(". "):
        raise ModelError(f"{name!r} is not a file's name. Try: modelgen new pendulum")
    path = as_path(given + suffix)
    if suffix == ".py" and path.stem in _TAKEN:
        raise ModelError(f"{path} would hide Python's module {path.stem}. Choose another name.")
    if os.path.lexists(path):
        raise ModelError(f"{path} exists already, and is left alone. Choose another name.")
    return path


def _missing_companions(source: Path, path: Path) -> dict[Path, Path]:
    """The files that the model needs beside `path`, each with its original."""
    missing = {}
    for original in gallery.companions(source):
        target = path.with_name(original.name)
        if target.name.casefold() == path.name.casefold():
            raise ModelError(f"The model needs another file named {target}. Choose another name.")
        if not os.path.lexists(target):
            missing[target] = original
        elif read_bytes(target) != original.read_bytes():
            raise ModelError(
                f"The model needs {target}, but another file of that name exists, and is left "
                "alone. Choose another folder."
            )
    return missing
