"""Builds the C runtime, and the C of the shim that every model's extension shares."""

import os
import runpy
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path
from types import SimpleNamespace

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

CSRC = "modelgen/runtime/csrc"
GLUE = "modelgen/runtime/_native.pyx"
FLAGS = ["-g0", "-fno-math-errno", "-fvisibility=hidden"]
ENGINE_FLAGS = [*FLAGS, "-O3"]
# Cython's C is long and only passes calls on, so optimising it further gains nothing.
GLUE_FLAGS = [*FLAGS, "-O1", "-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION"]

portability = SimpleNamespace(**runpy.run_path("modelgen/toolchain/portability.py"))


def translate(source: str, module: str, output: Path) -> str:
    from Cython.Compiler.Main import compile_single
    from Cython.Compiler.Options import CompilationOptions, default_options

    output.parent.mkdir(parents=True, exist_ok=True)
    options = CompilationOptions(default_options, output_file=str(output), include_path=["."])
    if compile_single(source, options, module).num_errors:
        raise SystemExit(f"Cython could not translate {source}")
    return str(output)


class BuildPackage(build_py):
    """Ships shim.c, so that no model's build waits for Cython, and the gallery."""

    def run(self) -> None:
        shim = Path("modelgen/toolchain/shim.pyx")
        translate(str(shim), "_modelgen_shim", shim.with_suffix(".c"))
        super().run()
        if not self.editable_mode:
            gallery = Path(self.build_lib, "modelgen/cli/models")
            shutil.rmtree(gallery, ignore_errors=True)  # an earlier build's
            shutil.copytree("models", gallery, ignore=shutil.ignore_patterns("__pycache__", ".*"))


class Zig:
    """The two calls that the build needs of a compiler. MSVC cannot compile the engine."""

    def __init__(self) -> None:
        self.command = portability.zig_compiler()
        if not self.command:
            raise SystemExit("modelgen builds with Zig on Windows. Run: pip install ziglang")

    def compile(self, sources, output_dir, include_dirs, extra_postargs):
        [source] = sources
        target = os.path.join(output_dir, f"{Path(source).stem}.o")
        includes = [f"-I{folder}" for folder in (*include_dirs, sysconfig.get_path("include"))]
        flags = ["-DNDEBUG", *portability.PYTHON_FLAGS, *includes, *extra_postargs]
        subprocess.run([*self.command, *flags, "-c", source, "-o", target], check=True)
        return [target]

    def link_shared_object(self, objects, output, libraries):
        subprocess.run(portability.link_command(self.command, objects, output), check=True)
        Path(output).with_suffix(".lib").unlink(missing_ok=True)


class BuildRuntime(build_ext):
    """Compiles the engine's files side by side, while Cython translates the glue."""

    def build_extension(self, extension: Extension) -> None:
        import numpy

        compiler = Zig() if portability.WINDOWS else self.compiler
        includes = [CSRC, *sorted(glob(f"{CSRC}/*/")), numpy.get_include()]
        output = self.get_ext_fullpath(extension.name)
        for folder in (self.build_temp, os.path.dirname(output)):
            os.makedirs(folder, exist_ok=True)

        any_cpu = portability.any_cpu_flags(getattr(compiler, "compiler_so", ()))

        def compiled(source: str) -> str:
            flags = [*(GLUE_FLAGS if source == GLUE else ENGINE_FLAGS), *any_cpu]
            if source == GLUE:
                source = translate(GLUE, extension.name, Path("build", GLUE).with_suffix(".c"))
            return compiler.compile(
                [source], output_dir=self.build_temp, include_dirs=includes, extra_postargs=flags
            )[0]

        support = portability.support_sources(compiler.command) if portability.WINDOWS else []
        sources = [*extension.sources, *map(str, support)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compiled, sources))
        compiler.link_shared_object(objects, output, libraries=["m"])


setup(
    cmdclass={"build_py": BuildPackage, "build_ext": BuildRuntime},
    ext_modules=[Extension("modelgen.runtime._native", [GLUE, *sorted(glob(f"{CSRC}/*/*.c"))])],
)
