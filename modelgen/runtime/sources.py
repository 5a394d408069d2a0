"""The engine's C, for the variants and exports that compile it with a model."""

from __future__ import annotations

from functools import cache
from importlib import resources


@cache
def engine_sources() -> dict[str, str]:
    """The engine's C files and headers, by name."""
    files = sorted((resources.files("modelgen") / "runtime" / "csrc").iterdir(), key=str)
    return {
        file.name: file.read_text("utf-8") for file in files if file.name.endswith((".c", ".h"))
    }
