"""Compiles files of csrc/numerics/ alone, for tests that call them through ctypes."""

import ctypes
import subprocess
from importlib import resources

CSRC = resources.files("modelgen.runtime") / "csrc"


LU = "sparse.c", "dense.c", "minimum_degree.c", "arena.c"


def compiled(folder, names, probe="", flags=()):
    """A library of the named C files, and of `probe`: C that wraps what ctypes cannot reach."""
    (folder / "probe.c").write_text(probe)
    sources = ["probe.c", *(CSRC / "numerics" / name for name in names)]
    flags = [*flags, f"-I{CSRC}/include", f"-I{CSRC}/numerics", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, *sources, "-lm", "-o", "probe.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "probe.so"))
