"""The whole pipeline, and generated modules as other processes meet them."""

import inspect
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen import api

# x = k t^2 for t up to 2.
RAMP = """\
import sympy as sp
import modelgen as mg

x, k = sp.symbols("x k")
model = mg.ODE({x: k * mg.Table([0, 1, 2], [0, 2, 4])(mg.t)}, params={k: 1})
"""
USE_THE_MODULE = """
import subprocess, sys
del subprocess.Popen
from generated import ramp
assert "y0" not in vars(ramp.system)
assert not hasattr(ramp, "absent") and "simulate" in dir(ramp)
print(ramp.simulate(2)["x"][-1], ramp.rhs(1, ramp.y0)[0])
assert not {"sympy", "scipy", "matplotlib", "Cython"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    project = tmp_path_factory.mktemp("project") / "my projét [1] (a)"
    project.mkdir()
    (project / "ramp.py").write_text(RAMP)
    return api.generate(project / "ramp.py", project / "generated")


def test_generated_module_needs_neither_sympy_nor_a_compiler(folder, tmp_path):
    (folder.parent / "__init__.py").touch()  # or the checkout's own package would be found
    settings = {"PYTHONPATH": str(Path(mg.__file__).parents[1]), "MODELGEN_CACHE": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", USE_THE_MODULE],
        cwd=folder.parents[1],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert [float(word) for word in ended.stdout.split()] == approx([4, 2])


def test_loaded_system_pickles_to_a_spawned_process_with_its_own_cache(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MODELGEN_CACHE", str(tmp_path))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        run = pool.submit(mg.load_built(folder).simulate, 2, params={"k": 3}).result()
    assert run["x"] == approx(3 * run.t**2)


def test_one_system_serves_several_threads(folder):
    system, gains = mg.load_built(folder), np.arange(1.0, 41)
    with ThreadPoolExecutor(4) as pool:
        ends = pool.map(lambda k: system.simulate(2, params={"k": k})["x"][-1], gains)
    assert list(ends) == approx(4 * gains)


def test_models_of_one_name_stay_apart():
    x, rates = sp.Symbol("x"), [0.3, 0.1 + 0.2]
    systems = [mg.build(mg.ODE({x: -rate * x}, name="decay")) for rate in rates]
    assert [-system.rhs(0, [1])[0] for system in systems] == rates


@pytest.mark.parametrize(
    ("given", "backend", "message"),
    [(sp.Symbol("x"), "c", "type Symbol"), ("a.py", "C++", "backend"), ("a.py", "c", "a.py")],
)
def test_build_names_a_bad_argument(given, backend, message):
    with pytest.raises(mg.ModelError, match=message):
        mg.build(given, backend=backend)


def test_every_argument_of_a_system_has_a_type():
    methods = [f for name, f in inspect.getmembers(mg.System, inspect.isfunction) if name[0] != "_"]
    parameters = [x for f in methods for x in list(inspect.signature(f).parameters.values())[1:]]
    assert len(parameters) > 100
    assert [x.name for x in parameters if x.annotation in ("Any", x.empty)] == []
