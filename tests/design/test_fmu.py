"""FMUs, as FMPy validates and runs them."""

import os
from contextlib import contextmanager
from tempfile import mkdtemp
from zipfile import ZipFile

import fmpy
import numpy as np
import pytest
import sympy as sp
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from numpy.testing import assert_allclose

import modelgen as mg
from modelgen.api import export
from modelgen.toolchain import portability

pytestmark = pytest.mark.slow

t = mg.t
y, z, ticks = mg.coordinates("y z ticks")
g, e, u, end, growth = sp.symbols("g e u end growth")
ODD_NAME = 'a<b>&"c" %s é'


def ball():
    return mg.Lagrangian(
        y.diff(t) ** 2 / 2 - g * y,
        [y],
        forces={y: u},
        odes={z: growth * z**2, ticks: 0},
        contacts=[mg.Contact(y, restitution=e, name="floor")],
        events=[
            mg.Event(t - end, terminal=True, name="stop"),
            mg.Event(every=0.25, reset={ticks: ticks + 1}, name="tick"),
        ],
        params={g: 9.81, e: 0.5, u: 0, end: 100, growth: 0},
        initial={y: 1, z: 1},
        outputs={ODD_NAME: 2 * y + u},
        units={y: "m"},
        name="2 balls & more",
    )


@pytest.fixture(scope="module")
def fmu(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(portability, "zig_program", lambda: None)
        return export(ball(), tmp_path_factory.mktemp("fmu") / "ball.fmu", inputs=[u])


@contextmanager
def instance(fmu, **values):
    description, folder = (
        fmpy.read_model_description(fmu),
        fmpy.extract(fmu, mkdtemp(dir=fmu.parent)),
    )
    unit = fmpy.instantiate_fmu(folder, description)
    at = {each.name: each.valueReference for each in description.modelVariables}
    unit.read = lambda *names: unit.getReal([at[name] for name in names])
    unit.write = lambda **new: unit.setReal([at[name] for name in new], list(new.values()))
    try:
        unit.setupExperiment(startTime=0)
        unit.enterInitializationMode()
        unit.write(**values)
        unit.exitInitializationMode()
        yield unit
    finally:
        unit.freeInstance()


def test_an_fmu_is_valid(fmu):
    assert validate_fmu(fmu) == []
    variables = {each.name: each for each in fmpy.read_model_description(fmu).modelVariables}
    assert variables["y"].unit == "m" and variables["u"].causality == "input"
    assert "sources/fmu.c" in ZipFile(fmu).namelist()


def test_a_ball_bounces_as_its_closed_form(fmu):
    run = fmpy.simulate_fmu(fmu, stop_time=3, output_interval=0.25, start_values={"g": 2})
    assert_allclose(run["y"][[2, 4, 5, 6]], [0.75, 0, 0.1875, 0.25], atol=1e-9)
    assert_allclose(run[ODD_NAME], 2 * run["y"])


def test_a_terminal_event_ends_the_run(fmu):
    run = fmpy.simulate_fmu(fmu, stop_time=2, start_values={"g": 2, "y": 4, "end": 0.6})
    assert_allclose([run["time"][-1], run["y"][-1]], [0.6, 4 - 0.36])


def test_two_instances_keep_their_own_inputs(fmu):
    with instance(fmu, g=2, y=0) as first, instance(fmu, g=0) as second:
        second.write(u=2)
        assert_allclose(second.read(ODD_NAME), [4])
        for k in range(10):
            first.doStep(k / 10, 0.1)
            second.doStep(k / 10, 0.1)
        assert_allclose(first.read("y", "floor") + second.read("y"), [0, 2, 2], atol=1e-9)


def test_a_saved_state_goes_back_exactly(fmu):
    with instance(fmu, g=2) as unit:  # saved on a tick
        unit.doStep(0, 0.5)
        state = unit.getFMUstate()
        ends = []
        for push in (0, 1, 0):
            unit.setFMUstate(state)
            unit.write(u=push)
            unit.doStep(0.5, 1.1)
            ends.append(unit.read("y", "y_dot", "ticks"))
        unit.freeFMUstate(state)
        assert ends[0] == ends[2] != ends[1]
        assert_allclose(ends[0], mg.build(ball()).simulate(1.6, params={g: 2}).y[[0, 1, 3], -1])


def test_a_bad_value_and_a_failed_step_are_errors(fmu):
    with instance(fmu, growth=1) as unit:  # z = 1 / (1 - t)
        with pytest.raises(FMICallException):
            unit.write(u=np.nan)
        with pytest.raises(FMICallException, match="fmi2DoStep"):
            unit.doStep(0, 2)


def test_a_failure_names_its_contact(fmu, capsys):
    with pytest.raises(FMICallException), instance(fmu, y=-1):
        pass
    assert "inside its wall. See contact 'floor'." in capsys.readouterr().out


def test_a_host_may_keep_its_time_in_single_precision(fmu):
    with instance(fmu, g=2) as unit:
        for k in range(5):
            unit.doStep(float(np.float32(k / 10)), 0.1)
        assert_allclose(unit.read("y"), [0.75], atol=1e-6)


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("MODELGEN_WINDOWS"), reason="Zig takes minutes to prepare")
def test_an_fmu_has_a_binary_for_windows(tmp_path):
    with ZipFile(export(ball(), tmp_path / "ball.fmu")) as archive:
        [name] = [x for x in archive.namelist() if x.startswith("binaries/win64/")]
        assert archive.read(name).startswith(b"MZ") and b"fmi2DoStep" in archive.read(name)


def test_inputs_need_an_fmu_and_parameters(tmp_path):
    with pytest.raises(mg.ModelError, match=r"\.fmu"):
        export(ball(), tmp_path / "folder", inputs=[u])
    with pytest.raises(mg.ModelError, match="push"):
        export(ball(), tmp_path / "ball.fmu", inputs=["push"])
    assert not list(tmp_path.iterdir())
