"""C source to a loaded extension: the compiler and the cache."""

from modelgen.toolchain.extension import compile_cached, load_entry
from modelgen.toolchain.program import Program, Unit

__all__ = ["Program", "Unit", "compile_cached", "load_entry"]
