"""The text of an export's files: the model, the engine, a Makefile and an example."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

import numpy as np

from modelgen.compiled import Compiled
from modelgen.emit.sources import template
from modelgen.emit.spelling import comment_text, literal
from modelgen.runtime.enums import EventKind, Status, status_text
from modelgen.runtime.sources import engine_sources
from modelgen.standalone.sampled_names import force_names, output_names

_PACKAGE = "modelgen.standalone"


def export_files(compiled: Compiled) -> dict[str, str]:
    """The text of each file, by name."""
    program, names = compiled.program, compiled.names
    defaults = compiled.all_parameters(np.array(names.defaults))
    outputs, forces = output_names(compiled.model), force_names(compiled.model)
    sources = compiled.model.sources
    fields = {
        "model": comment_text(names.model),
        "state_count": len(names.states),
        "param_count": len(defaults),
        "source_count": len(sources),
        "state_names": c_strings(names.states),
        "param_names": c_strings(names.params),
        "source_names": c_strings(sources),
        "output_count": len(outputs),
        "force_count": len(forces),
        "output_names": c_strings(outputs),
        "force_names": c_strings(forces),
        "event_kind_names": c_strings(kind.name.lower() for kind in EventKind),
        "status_texts": c_strings(map(status_text, Status)),
        "defaults": _numbers(defaults),
        "tables": _numbers(array("d", program.data)),
        "levels": "\n".join(f"{u.name[:-2]}.o: OPTIMISE = {u.optimise}" for u in program.units),
    }
    written = {
        name: template(f"{name}.in", _PACKAGE).safe_substitute(fields)
        for name in ("system.h", "system.c", "Makefile")
    }
    written["example.c"] = template("example.c", _PACKAGE).template
    units = {unit.name: unit.text for unit in program.units}
    return engine_sources() | program.headers | units | written


def c_strings(names: Iterable[str]) -> str:
    return "".join(f'\n    "{"".join(map(_character, name.encode()))}",' for name in names)


def _character(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"


def _numbers(values: Iterable[float]) -> str:
    return "".join(f"\n    {literal(float(value))}," for value in values)
