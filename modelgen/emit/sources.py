"""The hand-written C that goes with a model's kernels."""

from __future__ import annotations

from functools import cache
from importlib import resources
from string import Template

from modelgen.graph.functions import FUNCTIONS
from modelgen.runtime.sources import engine_sources, kernel_sources


def template(name: str, package: str = "modelgen.emit") -> Template:
    return Template((resources.files(package) / "templates" / name).read_text("utf-8"))


@cache
def kernel_headers() -> dict[str, str]:
    functions = "\n".join(f"MG_FUNCTION({name}, {f.slope_in_c})" for name, f in FUNCTIONS.items())
    headers = {"kernels.h": template("kernels.h.in").substitute(functions=functions)}
    headers |= kernel_sources()
    return headers | {
        name: engine_sources()[name]
        for name in ("real.h", "model.h", "families.h", "batch.h", "tolerances.h")
    }
