"""Running a model file, and telling its faults by the file's own lines."""

from __future__ import annotations

import copy
import os
import pkgutil
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from modelgen.errors import BuildError, ModelError, ModelgenError
from modelgen.files import PathLike, as_path, decode, read_bytes
from modelgen.model.base import Model, as_description
from modelgen.model.events import freeze
from modelgen.sources import is_installed, read_by, recording_reads
from modelgen.warning import warn

_UNNAMED = "model"
_SHOWN_COLUMNS = 160
_importing = threading.RLock()  # sys.path and sys.modules belong to all threads


def load_model(path: PathLike) -> Model:
    """The `model` of a model file, or a URDF file's.

    It takes the file's name and docstring, unless it has a name and a description of its own.
    """
    file = as_path(path)
    if file.suffix.lower() in (".urdf", ".xacro"):
        from modelgen.importers.robot import Robot

        return Robot.from_urdf(file).model()
    with recording_reads() as read:
        module = _run(_read(file), file)
    model = _model_in(module, file)
    defaults: dict[str, str | None] = {}
    if model.name == _UNNAMED:
        defaults["name"] = file.stem
    if model.description is None and isinstance(module.__doc__, str):
        defaults["description"] = as_description(module.__doc__)
    if defaults:
        model = copy.copy(model)
        freeze(model, **defaults)
    read_by[model.name].update(read)
    return model


def _read(file: Path) -> str:
    remedy = f"Did you mean {file}.py?" if os.path.isfile(f"{file}.py") else "Check the path."
    if os.path.isdir(file):
        raise ModelError(
            f"{file} is a folder. A model file is a Python file that defines `model`; "
            "mg.load_built loads a generated folder."
        )
    if (decoded := decode(read_bytes(file, remedy=remedy))) is None or file.suffix == ".ipynb":
        raise ModelError(f"{file} is not Python text. Give a .py file that defines `model`.")
    text, encoding = decoded
    if not (text.isascii() or encoding.lower().startswith("utf")):
        warn(f"{file} is not UTF-8, and was read as {encoding}. Save it as UTF-8.")
    return text


def _run(text: str, file: Path) -> ModuleType:
    module = ModuleType(f"_modelgen_file_{os.urandom(4).hex()}")
    module.__file__ = os.path.abspath(file)
    try:
        code = compile(text, module.__file__, "exec", dont_inherit=True)
        with _as_script(module, file.resolve().parent):
            exec(code, vars(module))
    except BuildError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(_told(error, text, file, module.__file__)) from error
    return module


@contextmanager
def _as_script(module: ModuleType, folder: Path) -> Iterator[None]:
    """Lets the file import its neighbours, then forgets them: other models have their own."""
    with _importing:
        old_path = set(sys.path)
        old_homes = {Path(entry).resolve() for entry in old_path}
        namesakes = {name: sys.modules.pop(name) for name in _namesakes(folder)}
        known = set(sys.modules)
        sys.modules[module.__name__] = module  # dataclasses look their module up
        sys.path.insert(0, str(folder))
        sys.path_importer_cache.pop(str(folder), None)
        try:
            yield
        finally:
            new = set(sys.modules) - known
            homes = {Path(entry).resolve() for entry in set(sys.path) - old_path}  # the file's own
            neighbours = {
                name
                for name in new
                for home in (homes | {folder} if name in namesakes else homes - old_homes)
                if _lies_in(name, home)
            }
            for name in new:
                if name == module.__name__ or name.partition(".")[0] in neighbours:
                    del sys.modules[name]
            sys.modules.update(namesakes)
            if str(folder) in sys.path:
                sys.path.remove(str(folder))


def _namesakes(folder: Path) -> list[str]:
    """The user's modules from other folders that would stand in for this folder's own."""
    own = {found.name for found in pkgutil.iter_modules([str(folder)])} - {"__main__"}
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in own}
    places = {name: Path(file).resolve() for name, file in files.items() if file}
    others = {
        name
        for name, place in places.items()
        if not is_installed(place) and folder != place.parents[place.stem == "__init__"]
    }
    return [name for name in list(sys.modules) if name.partition(".")[0] in others]


def _lies_in(name: str, folder: Path) -> bool:
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None or "." in name:
        return False
    places = [spec.origin, *(spec.submodule_search_locations or ())]
    return str(folder / f"{name}.py") in places or str(folder / name) in places


def _told(error: BaseException, text: str, file: Path, compiled_as: str) -> str:
    """The fault, and the last line of the model file that led to it."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == compiled_as]
    if isinstance(error, SyntaxError) and error.filename == compiled_as and error.lineno:
        lines, what = [error.lineno], f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        what = 'The file exits. Put its script under `if __name__ == "__main__":`.'
    elif isinstance(error, ModelgenError):
        what = str(error)
    else:
        what = f"{type(error).__name__}: {error}"
    if not lines:
        return f"{file}: {what}"
    shown = "".join(text.split("\n")[lines[-1] - 1 : lines[-1]]).strip()[:_SHOWN_COLUMNS]
    return f"{file}, line {lines[-1]}: {what}\n    {shown}"


def _model_in(module: ModuleType, file: Path) -> Model:
    found = vars(module)
    if isinstance(found.get("model"), Model):
        return found["model"]
    remedy = "Set `model = mg.Lagrangian(...)`, or mg.ODE, mg.Linkage or mg.from_sympy"
    if "model" in found:
        kind = type(found["model"]).__name__
        raise ModelError(f"In {file}, `model` is of type {kind}, not a model. {remedy}.")
    if others := [name for name, value in found.items() if isinstance(value, Model)]:
        raise ModelError(f"{file} defines no `model`. Add the line `model = {others[-1]}`.")
    raise ModelError(
        f"{file} defines no `model`. {remedy}, outside any function or `__main__` block."
    )
