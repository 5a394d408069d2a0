"""What release 0.1 generated: a stale module says how to rebuild, and its C example still runs.

Stored Results are tested in result/test_stored.py, and a release's manual by `.ci/run manual`.
"""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import modelgen as mg
from modelgen.api import export

RELEASE = Path(__file__).parent / "data" / "release_0_1"


def test_its_generated_module_says_how_to_rebuild(tmp_path):
    shutil.copy(RELEASE / "generated" / "manifest.json", tmp_path)
    shutil.copy(RELEASE / "generated" / "__init__.py.txt", tmp_path / "__init__.py")
    with pytest.raises(mg.BuildError, match="ABI 1.*Rebuild it: modelgen build"):
        runpy.run_path(str(tmp_path / "__init__.py"))


@pytest.mark.slow
def test_its_example_runs_against_a_new_export(tmp_path):
    exported = export(RELEASE / "ball.py", tmp_path)
    assert all(path.is_file() for path in exported.iterdir())
    shutil.copy(RELEASE / "example.c.txt", exported / "example.c")
    subprocess.run(["make", "-s", "-j2", "OPTIMISE=-O0"], cwd=exported, check=True)
    lines = subprocess.check_output([exported / "example"], text=True).splitlines()
    assert [float(line.split()[0]) for line in lines[:3]] == approx([1, 2, 2.5], abs=1e-10)
    assert lines[0].endswith("impact floor") and lines[-1].endswith("rest floor")
