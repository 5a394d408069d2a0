"""The hardware and the software that the figures belong to."""

import os
import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

import modelgen
from modelgen.toolchain.compiler import find_compiler

PACKAGES = ("numpy", "scipy", "sympy", "heyoka", "CyRK", "casadi", "mujoco")


@cache
def describe() -> str:
    versions = ", ".join(f"{name} {_version(name)}" for name in PACKAGES)
    return (
        f"- CPU: {_cpu()}, {os.cpu_count()} logical cores\n"
        f"- Compiler: {_compiler()}\n"
        f"- Python {platform.python_version()}, modelgen {modelgen.__version__}, {versions}"
    )


def _cpu() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    name = facts.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in facts:  # a virtual machine's name for its CPU is often vague
        name += f" (family {facts['cpu family']}, model {facts['model']})"
    vectors = [flag for flag in ("avx2", "avx512f") if flag in facts.get("flags", "").split()]
    return ", ".join([name, *vectors])


def _compiler() -> str:
    command = [*find_compiler().command, "--version"]
    return subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0]


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "missing"
