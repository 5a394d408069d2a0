"""What a compiled library asks of the machine that loads it. Nothing here starts a process."""

from __future__ import annotations

import os
import platform
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES

LIBRARY_SUFFIX = EXTENSION_SUFFIXES[0]

# The x86 flags that a compiler can use. The others change with the kernel and the hypervisor.
_X86_INSTRUCTION_SETS = (
    *("sse", "ssse", "pni", "avx", "amx", "apx", "fma", "f16c", "xop", "gfni", "vaes"),
    *("bmi", "abm", "adx", "tbm", "popcnt", "movbe"),
)


def python_tag() -> str:
    """The interpreter's binary interface, such as cpython-311-x86_64-linux-gnu."""
    return LIBRARY_SUFFIX.rpartition(".")[0].lstrip(".") or sys.implementation.cache_tag


@cache
def cpu_features() -> tuple[str, ...]:
    """The instruction sets that `-march=native` may use here. Only Linux lists them all."""
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as lines:
        for name, _, flags in (line.partition(":") for line in lines):
            if name.strip() in ("flags", "Features"):  # on x86, and on Arm
                usable = _X86_INSTRUCTION_SETS if name.startswith("flags") else ""
                return platform.machine(), *sorted(x for x in flags.split() if x.startswith(usable))
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    return platform.machine(), *sorted(filter(__cpu_features__.get, __cpu_features__))


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
