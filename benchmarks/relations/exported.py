"""A case, run by the C that `modelgen export` writes."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import modelgen as mg
from benchmarks.relations.equations import model_of
from benchmarks.relations.generator import SECONDS, TIMES, Case, Structure
from modelgen.api import export


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="modelgen-relations-")


@cache
def program(structure: Structure) -> Path:
    """Not optimised, since it builds for far longer than it runs."""
    folder = export(model_of(structure.sheet), tempfile.mkdtemp(dir=scratch().name))
    shutil.copy(Path(__file__).with_name("sample.c"), folder / "example.c")
    sources = sorted(str(path) for path in folder.rglob("*.c"))
    command = [*os.environ.get("CC", "cc").split(), "-I.", "-o", "sample", *sources, "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "sample"


def by_export(case: Case) -> np.ndarray:
    numbers = [case.params[name] for name in case.structure.system.params] + TIMES.tolist()
    text, command = " ".join(map(repr, numbers)), [program(case.structure)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=10 * SECONDS)
    if done.returncode:
        raise mg.SimulationError(f"In the export: {done.stderr or done.returncode}")
    return np.array(done.stdout.split(), dtype=float).reshape(len(TIMES), -1).T
