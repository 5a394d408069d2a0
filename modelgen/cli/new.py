"""`modelgen new`: a small model file to start from."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from importlib import resources

from modelgen.errors import ModelError
from modelgen.files import as_path, atomic_path
from modelgen.toolchain.portability import join_command

# A file of one of these names would be imported in place of the module.
_TAKEN = {*sys.stdlib_module_names, "modelgen", "sympy", "mpmath", "numpy", "scipy", "matplotlib"}


def execute(options: Namespace) -> None:
    given = options.name.removesuffix(".py")
    if not os.path.basename(given).strip(". "):
        raise ModelError(f"{options.name!r} is not a file's name. Try: modelgen new pendulum")
    path = as_path(f"{given}.py")
    if path.stem in _TAKEN:
        raise ModelError(f"{path} would hide Python's module {path.stem}. Choose another name.")
    if os.path.lexists(path):
        raise ModelError(f"{path} exists already, and is left alone. Choose another name.")
    with atomic_path(path) as partial:
        partial.write_bytes((resources.files("modelgen.cli") / "starter.py").read_bytes())
    plot, page = (str(path.with_suffix(suffix)) for suffix in (".png", ".html"))
    print(f"Wrote {path}. Run it, and see its equations, with:")
    print(" ", join_command(["modelgen", "run", str(path), "--plot", plot, "--animate", page]))
    print(" ", join_command(["modelgen", "show", str(path)]))
