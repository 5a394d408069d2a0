"""Columns in units, under the headings that loggers write."""

import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pint
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.cli import main
from modelgen.tables.reading import read_table

x, k = mg.coordinates("position"), sp.Symbol("k")
TIMES = np.arange(60) / 20
SWING = np.cos(3 * TIMES)  # for which k is 9
RAMP = "import modelgen as mg\nx = mg.coordinates('x')\nmodel = mg.ODE({{x: 1}}, units={})\n"


@cache
def spring(unit=None):
    L = (x.diff(mg.t) ** 2 - k * x**2) / 2
    units = unit and {x: unit}
    return mg.build(mg.Lagrangian(L, [x], params={k: 8}, initial={x: 1}, units=units))


@pytest.fixture
def table(tmp_path):
    def write(header, *columns):
        path = tmp_path / "data.csv"
        rows = np.column_stack(columns)
        np.savetxt(path, rows, delimiter=",", header=header, comments="", encoding="utf-8")
        return path

    return write


def test_units_follow_to_rates_and_runs():
    expected = {"position": "mm", "t": "s", "position_dot": "mm/s", "position_ddot": "mm/s**2"}
    assert spring("mm").units == spring("mm").simulate(1).units == expected
    assert spring().units == spring().simulate(1).units == {}


@pytest.mark.parametrize(
    "header",
    [
        '"Time (s)","Position (m)"',
        "Time (s) Run #1,Position (m) Run #1",
        'Time (s) Run #2,"Position, Ch 1+2 (m) Run #2"',
        '"Latest: Time (s)","Latest: Position (m)"',
        "Data Set 1:Time(s),Data Set 1:Position(m)",
        "Time (s) Drop A,Position (m) Drop A",
        "t / s,position / m",
        "time,position (a.u.)",
    ],
)
def test_a_loggers_headings_are_read(table, header):
    assert spring().fit(table(header, TIMES, SWING), [k]).values["k"] == approx(9)


@pytest.mark.parametrize(
    "header",
    [
        "t (ms),position (mm)",
        "Time,Position\nms,mm",
        "t/ms,position in mm",
        "t [msec],position [mm]",
        "Time (ms) Run #1 (2),Position (mm) Run #1 (2)",
        "TIME （MS）,POSITION （MM）",
    ],
)
def test_scaled_units_are_converted_or_refused(table, header):
    path = table(header, 1000 * TIMES, 1000 * SWING)
    assert spring("m").fit(path, [k, x]).values == approx({"k": 9, "position": 1})
    with pytest.raises(mg.ModelError, match="units="):
        spring().fit(path, [k])


@pytest.mark.parametrize(
    ("given", "wanted", "value"),
    [
        ("deg", "rad", np.pi / 180),
        ("°", "rad", np.pi / 180),
        ("Degrees", "rad", np.pi / 180),
        ("rpm", "rad/s", np.pi / 30),
        ("1/s", "rad/s", 1),
        ("°C", "K", 274.15),
        ("°C/min", "K/s", 1 / 60),
        ("cm/s²", "m/s**2", 0.01),
        ("cm/s2", "m/s**2", 0.01),
        ("mm s-1", "m/s", 0.001),
        ("Nm", "N*mm", 1000),
        ("kN/(m s)", "N/m/s", 1000),
        ("µm", "mm", 0.001),
        ("%", "", 0.01),
        ("kPa", "Pa", 1000),
        ("°C", None, 1),
        ("kg m²", None, 1),
        ("counts", None, 1),
    ],
)
def test_a_unit_as_people_write_it(table, given, wanted, value):
    units = {} if wanted is None else {"y": wanted}
    assert read_table(table(f"y ({given})", [1]), ["y"], units).values["y"] == approx([value])


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("s", "m"),
        ("rpm", "Hz"),
        ("Hz", "rad/s"),
        ("%", "rad"),
        ("blips", "m"),
        ("px", "m"),
        ("m", "blips"),
    ]
    + [(unit, None) for unit in ("mm", "min", "deg", "%", "°F", "g", "cm/s", "10^-3 m", "ms")],
)
def test_a_unit_that_cannot_be_right_is_refused(table, given, wanted):
    with pytest.raises(mg.ModelError, match="column 1"):
        read_table(table(f"y ({given})", [1]), ["y"], {} if wanted is None else {"y": wanted})


@pytest.mark.parametrize(("wanted", "value"), [({}, 0.5), ({"y": "%"}, 50)])
def test_per_cent_in_a_cell_counts_once(tmp_path, wanted, value):
    (tmp_path / "a.csv").write_text("y (%)\n50%\n")
    assert read_table(tmp_path / "a.csv", ["y"], wanted).values["y"] == approx([value])


def test_a_temperature_is_not_taken_for_the_time(table):
    columns = TIMES, 20 + TIMES / 10, SWING
    with pytest.raises(mg.ModelError, match="no unit of time"):
        spring().fit(table("stamp,T (°C),position", *columns), [k])
    with pytest.warns(mg.ModelgenWarning, match="ignores 'T"):
        assert spring().fit(table("Time,T (°C),position", *columns), [k]).values["k"] == approx(9)


def test_of_two_runs_in_a_file_one_must_be_chosen(table):
    header = ",".join(f"{name} Run #{n}" for n in (1, 2) for name in ("Time (s)", "Position (m)"))
    path = table(header, TIMES, np.cos(2 * TIMES), TIMES, SWING)
    with pytest.raises(mg.ModelError, match="are both.*columns="):
        spring().fit(path, [k])
    with pytest.warns(mg.ModelgenWarning, match="ignores"):
        fit = spring().fit(path, [k], columns={"Time (s) Run #2": "t", "Position (m) Run #2": x})
    assert fit.values["k"] == approx(9)
    with pytest.raises(mg.ModelError, match="no column is headed 'Run 3'"):
        spring().fit(path, [k], columns={"Run 3": x})


def test_frames_and_quantities_are_read_as_files_are():
    frame = pd.DataFrame({"Time (ms)": 1000 * TIMES, "Stretch (cm)": 100 * SWING})
    quantities = {"t": TIMES, x: pint.Quantity(100 * SWING, "cm")}
    for data, columns in (frame, {"Stretch": x}), (quantities, None):
        found = spring("m").fit(data, [k, x], columns=columns).values
        assert found == approx({"k": 9, "position": 1})


@pytest.mark.parametrize(
    "text",
    [
        "t,z\n0,1\n\nt,y,z\n0,1,2\n",
        "stamp,height\n0,1\n1,2\n\nt,y\n0,1\n",
        "t,y\n0,1\n1,2\n\nTrial 2\nt,y\n0,1\n",
        "t,y\n0,1\n\nt,z\n0,1\n",
        "# t,y\n0,1\n# t,z\n0,1\n",
    ],
)
def test_a_second_table_is_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(mg.ModelError, match="second table"):
        read_table(tmp_path / "a.csv", ["t", "y", "z"])


@pytest.mark.parametrize(
    ("units", "text", "words", "end"),
    [
        (None, "x (deg)\n30\n", [], None),
        (None, 'x\n500\n"1,500"\n', [], None),
        (None, "x\n1.500\n", [], 2.5),
        ({"x": "rad"}, "Tilt (deg)\n30\n", ["--column", "Tilt (deg)=x"], 1 + np.pi / 6),
    ],
)
def test_a_sweep_reads_units_too(tmp_path, monkeypatch, units, text, words, end):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ramp.py").write_text(RAMP.format(units))
    (tmp_path / "starts.csv").write_text(text)
    status = main(["sweep", "ramp.py", "starts.csv", "--t-end", "1", "-o", "ends.csv", *words])
    assert status == (2 if end is None else 0)
    assert end is None or pd.read_csv("ends.csv")["x_final"][0] == approx(end)


def test_a_quantity_does_not_lose_its_unit():
    with pytest.raises(mg.ModelError, match="has a unit, centimeter"):
        spring("m").simulate(1, initial={x: pint.Quantity(50, "cm")})
    with pytest.raises(mg.ModelError, match="has a unit"):
        mg.ODE({x: k}, params={k: pint.Quantity(30, "deg")})


@pytest.mark.slow
def test_pint_is_not_loaded_until_a_unit_must_be_parsed(table):
    path = table("t (s),x (mm)", TIMES, TIMES)
    program = RAMP.format({"x": "mm"}) + f"mg.build(model).fit({str(path)!r}, [x])\n"
    subprocess.run(
        [sys.executable, "-c", program + "import sys; assert 'pint' not in sys.modules"], check=True
    )
