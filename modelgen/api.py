"""`build`, `load` and `load_built`: the stages, put together.

Stages are imported where they are used, so that a generated module never loads SymPy.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from modelgen.compiled import Compiled
from modelgen.errors import ModelError, SimulationError
from modelgen.files import PathLike, as_path, refuse_unwritable
from modelgen.quantities import listed
from modelgen.runtime import ABI
from modelgen.runtime.arguments import param_index
from modelgen.sources import recording_reads
from modelgen.standalone.folder import write_exported
from modelgen.system import System
from modelgen.toolchain import Program, translations
from modelgen.toolchain.generated import check_replaceable, read_generated, write_generated
from modelgen.typing import Keys
from modelgen.warning import warn

if TYPE_CHECKING:
    from modelgen.model.base import Model


def build(model_or_path: Model | PathLike, *, backend: str = "c") -> System:
    """Compile a model, or take it from the cache.

    Args:
        model_or_path: A model, or the path of a model file or a URDF file.
        backend: "c", or "python" for the slow, independent reference. The reference has the
            kernels, and `simulate` with SciPy's methods. It has no resting contact, friction,
            `until` or studies.

    Returns:
        The `System` that runs the model.
    """
    if backend not in ("c", "python"):
        raise ModelError(f'backend must be "c" or "python", not {backend!r}.')
    if backend == "python":
        from modelgen.reference import Reference

        return System(Reference(_as_model(model_or_path)))
    return System(Compiled(_translate(model_or_path)))


def load(path: PathLike) -> Model:
    """Run a model file and return its `model`. The file is Python, so load only what you trust.

    Args:
        path: A Python file that defines `model`, or a URDF file.
    """
    from modelgen.importers.model_file import load_model

    return load_model(path)


def load_built(folder: PathLike) -> System:
    """Load a generated module as a `System`. This needs neither SymPy nor a compiler.

    Args:
        folder: A folder that `modelgen build` wrote. Its name need not be one that Python can
            import.

    Raises:
        BuildError: The module is stale or damaged. The message says how to rebuild it.
    """
    return System(Compiled(*read_generated(as_path(folder), ABI)))


def generate(path: PathLike, into: PathLike = "generated") -> Path:
    """Compile a model file into an importable folder, as `modelgen build` does.

    Args:
        path: The model file.
        into: Where to put the module's folder, which is named after the file's stem.

    Returns:
        The module's folder.
    """
    source = as_path(path)
    with recording_reads() as read:
        model, folder = load(source), as_path(into) / source.stem
    check_replaceable(folder)
    compiled = Compiled(_translate(model))
    system = System(compiled)
    _ = system.y0  # a start that cannot be met must not replace a module that works
    try:
        system.simulate(0)
    except (ModelError, SimulationError) as error:  # a run may still bring its own `initial`
        warn(f"{source} cannot run from its defaults: {error}")
    write_generated(folder, compiled.program, compiled.library, ABI, [source, *read])
    return folder


def export(model_or_path: Model | PathLike, folder: PathLike, *, inputs: Keys = ()) -> Path:
    """Write a model and the engine as standalone C or as an FMU, as `modelgen export` does.

    Args:
        model_or_path: A model, or the path of a model file or a URDF file.
        folder: The folder for the C, its Makefile and an example. A path that ends with `.fmu` gets
            an FMU.
        inputs: The parameters that are the FMU's inputs.

    Returns:
        The path that was written.
    """
    from modelgen.standalone.fmu import write_fmu
    from modelgen.standalone.sources import export_files

    path, inputs = as_path(folder), listed(inputs)
    is_fmu = path.suffix.lower() == ".fmu"
    if inputs and not is_fmu:
        raise ModelError("Only an FMU has inputs. Export to a file that ends with .fmu.")
    compiled = Compiled(_translate(model_or_path))
    y0 = System(compiled).y0  # a bad start is told here, in the user's names
    if is_fmu:
        refuse_unwritable(path)
        write_fmu(path, compiled, y0, {param_index(compiled.names, key) for key in inputs})
    else:
        write_exported(path, export_files(compiled))
    return path


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A graph is many small objects that all stay, and to search them for garbage costs a fifth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _translate(model_or_path: Model | PathLike) -> Program:
    from modelgen.model.fingerprint import fingerprint

    model = _as_model(model_or_path)
    key = fingerprint(model)
    if key and (program := translations.find(key)):
        return program
    from modelgen.derive import derive
    from modelgen.emit import emit

    with _collector_paused():
        program = emit(derive(model))
    if key:
        # Deriving fills in a model's lazy parts, which gives the same model a second fingerprint.
        translations.store(program, key, fingerprint(model))
    return program


def _as_model(given: Model | PathLike) -> Model:
    from modelgen.model.base import Model
    from modelgen.model.lint import refuse_traps

    model = load(given) if isinstance(given, (str, os.PathLike)) else given
    if isinstance(model, Model):
        refuse_traps(model)
        return model
    raise ModelError(
        f"Expected a model or a model file's path, not an object of type {type(given).__name__}. "
        "Make a model with mg.Lagrangian, mg.ODE, mg.Linkage or mg.from_sympy."
    )
