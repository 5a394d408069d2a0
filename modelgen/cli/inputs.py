"""What the commands share: the model, the values set on it, and paths checked ahead of time."""

from __future__ import annotations

import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from modelgen import api
from modelgen.errors import ModelError
from modelgen.files import as_path, output_path, refuse_source, refuse_unwritable
from modelgen.runtime.arguments import settable_name
from modelgen.system import System
from modelgen.toolchain.generated import is_generated

if TYPE_CHECKING:
    from modelgen.model.base import Model


def load_model(path: str) -> Model:
    with redirect_stdout(sys.stderr):  # what a model file prints must not spoil JSON or LaTeX
        return api.load(path)


def load_system(path: str, backend: str = "c", outputs: Iterable[str] = ()) -> System:
    """Refuses `outputs` that would overwrite a file that the model reads, before it is built."""
    is_built = backend == "c" and is_generated(as_path(path))
    loaded = api.load_built(path) if is_built else load_model(path)
    for output in outputs:
        refuse_source(output, loaded.name)
    return loaded if isinstance(loaded, System) else api.build(loaded, backend=backend)


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """The options that were typed. The others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def split_settings(system: System, settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Named values, as the keywords `initial` and `params`."""
    values = {settable_name(system._names, name): value for name, value in settings}
    return {
        "initial": {name: value for name, value in values.items() if name in system.states},
        "params": {name: value for name, value in values.items() if name not in system.states},
    }


def check_output(path: str, suffixes: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse now what would fail, or do harm, after a long run."""
    try:
        refuse_unwritable(path)
        target = output_path(path, suffixes)
        if target.exists() and any(target.samefile(as_path(source)) for source in inputs):
            raise ModelError(f"{path} would overwrite the input. Choose another name.")
        nearest = next(folder for folder in target.resolve().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ModelError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
