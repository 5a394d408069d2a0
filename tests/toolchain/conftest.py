"""Tiny programs whose entry points at one number, so that the toolchain is tested alone."""

import ctypes
import shlex
from dataclasses import replace

import pytest

from modelgen.description import ConstraintRow, Description, Kind, Names
from modelgen.toolchain import Program, Unit, load_entry

ENTRY = '#include "outer.h"\nstatic int n = NUMBER;\nconst void *mg_entry(void) { return &n; }\n'
DESCRIPTION = Description(
    names=Names("tiny", ("θ",), ("θ_dot",), 0, ("e",), (0.5,), (), (), ()),
    kind=Kind(),
    outputs=(),
    joint_forces=(),
    constraints=(ConstraintRow("constraint 0", None, None),),
    guards=(),
    forces=(),
    sided=(),
    ranges={"e": (0, 1)},
    signs={},
    whole_params=(),
    implicit=(0,),
    scene=[{"kind": "trace", "point": [0, 1]}],
    depends_on_time=False,
)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """An empty cache, at a path with a space, an accent and brackets."""
    folder = tmp_path / "caché [1] (x)"
    monkeypatch.setenv("MODELGEN_CACHE", str(folder))
    return folder


@pytest.fixture
def program_of():
    def program_of(number, **more):
        headers = {"outer.h": '#include "inner.h"\n', "inner.h": f"#define NUMBER {number}\n"}
        units = Unit("entry.c", ENTRY), Unit("shared.c", "int shared;\n")
        return replace(Program(units, headers, DESCRIPTION), **more)

    return program_of


@pytest.fixture
def number_in():
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int), ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    return lambda library: pointer(load_entry(library), b"modelgen.entry")[0]


@pytest.fixture
def wrap_compiler(tmp_path, monkeypatch):
    """Sets CC to a script that logs its arguments and runs some shell first. Gives the log."""

    def wrap_compiler(first=""):
        script, log = tmp_path / "my cc", tmp_path / "calls.log"
        log.touch()
        script.write_text(
            f'#!/bin/sh\necho "$*" >> {shlex.quote(str(log))}\n{first}\nexec cc "$@"\n'
        )
        script.chmod(0o755)
        monkeypatch.setenv("CC", str(script))
        return log

    return wrap_compiler
