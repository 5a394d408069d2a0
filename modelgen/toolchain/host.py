"""What a compiled library asks of the machine that loads it. Nothing here starts a process."""

from __future__ import annotations

import os
import platform
import sys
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
    """What `-march=native` may use here: instruction sets if known, or else the CPU's name."""
    fields = _first_processor()
    if "flags" in fields:
        found = [flag for flag in fields["flags"].split() if flag.startswith(_X86_INSTRUCTION_SETS)]
    elif "Features" in fields:
        found = fields["Features"].split()
    else:
        found = [_apple_cpu_name()] if sys.platform == "darwin" else _features_by_numpy()
    return (platform.machine(), *sorted(found))


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _first_processor() -> dict[str, str]:
    fields = {}
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as lines:
            for line in lines:
                if not line.strip():
                    break
                name, _, value = line.partition(":")
                fields[name.strip()] = value.strip()
    except OSError:
        pass
    return fields


def _features_by_numpy() -> list[str]:
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    return [name for name, is_present in __cpu_features__.items() if is_present]


def _apple_cpu_name() -> str:
    import ctypes

    name = ctypes.create_string_buffer(256)
    size = ctypes.c_size_t(len(name))
    ctypes.CDLL(None).sysctlbyname(
        b"machdep.cpu.brand_string", name, ctypes.byref(size), None, ctypes.c_size_t(0)
    )
    return name.value.decode(errors="replace")
