"""The gallery: the example models that come with modelgen, and the files that each needs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from modelgen.errors import ModelError

_HERE = Path(__file__).parent
# setup.py copies models/ into a wheel. A checkout has it beside the package.
FOLDER = _HERE / "models" if (_HERE / "models").is_dir() else _HERE.parents[1] / "models"


def find(name: str) -> Path:
    """The file of a model, by its name with or without the suffix."""
    models = [*FOLDER.glob("*.py"), *FOLDER.glob("*.urdf")]
    for model in models:
        if name in (model.stem, model.name):
            return model
    names = sorted(model.stem for model in models)
    hint = "".join(f"Did you mean {x!r}? " for x in get_close_matches(name, names, n=1))
    raise ModelError(f"The gallery has no model {name!r}. {hint}Choose one of {', '.join(names)}.")


def companions(model: Path) -> list[Path]:
    """The files beside a model that it imports or names, and those that they do in turn."""
    beside = {file.name: file for file in model.parent.iterdir() if file.is_file()}
    found = [model]
    for file in found:  # the list grows on the way
        named = dict.fromkeys(beside[name] for name in _file_names(file) if name in beside)
        found += [other for other in named if other not in found]
    return found[1:]


def _file_names(file: Path) -> Iterator[str]:
    """Whatever in a Python file could be a file's name."""
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            yield from (f"{alias.name}.py" for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield f"{node.module}.py"
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
