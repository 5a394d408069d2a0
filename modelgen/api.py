"""`build`, `load` and `load_built`: the stages, put together."""

from __future__ import annotations

import runpy
from typing import Any

from modelgen.system import System


def load(path: Any) -> Any:
    return runpy.run_path(str(path))["model"]


def build(model_or_path: Any, *, backend: str = "c") -> System:
    from modelgen.model.base import Model

    model = model_or_path if isinstance(model_or_path, Model) else load(model_or_path)
    if backend == "python":
        from modelgen.reference import Reference

        return System(Reference(model))
    from modelgen.compiled import Compiled
    from modelgen.derive import derive
    from modelgen.emit import emit

    return System(Compiled(emit(derive(model))))
