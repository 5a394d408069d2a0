"""`modelgen sweep` gives each row its closed-form final state."""

import csv
import re
from pathlib import Path

import pytest
from pytest import approx

SWEEP = "sweep ball.py in.csv --t-end 0.5 --out out.csv"


def column(name, kind=float):
    with open("out.csv", newline="") as file:
        return [kind(row[name]) for row in csv.DictReader(file)]


def test_each_row_gets_its_final_state(modelgen):
    Path("in.csv").write_text("Drops\r\nG; Y\r\n2;1\r\n\r\n4;1,5\r\n", encoding="utf-16")
    modelgen(f"{SWEEP} --set y_dot=1 --workers 2")
    assert (column("g"), column("y")) == ([2, 4], [1, 1.5])
    assert column("y_final") == approx([1.25, 1.5])
    assert column("y_dot_final") == approx([0, -1])


def test_failed_row_is_reported_and_the_rest_kept(modelgen):
    Path("in.csv").write_text("x\n1\n4\n-2\n")
    assert "in.csv, line 3" in modelgen(SWEEP.replace("ball", "blow_up"), status=1).err
    assert column("x_final") == approx([2, float("nan"), -1], nan_ok=True)
    assert column("success") == [1, 0, 1]
    assert column("message", bool) == [False, True, False]


def test_scheduler_runs_the_rows_on_a_cluster(modelgen):
    distributed = pytest.importorskip("distributed")
    Path("in.csv").write_text("g\n2\n4\n")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        modelgen(f"{SWEEP} --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert column("y_final") == approx([0.75, 0.5])


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        ("g,ydot\n1,2\n", "", "column 'ydot'.*Did you mean 'y_dot'"),
        ("g,y\n1,2\n3,\n", "", "line 3, column 2"),
        ("g\n1\n", "--set g=2", "both"),
        ("g\n1\n", "--out in.csv", "overwrite"),
        ("g\n1\n", "--scheduler nonsense://", "scheduler"),
    ],
)
def test_bad_sweep_writes_nothing(modelgen, table, more, message):
    Path("in.csv").write_text(table)
    assert re.search(message, modelgen(f"{SWEEP} {more}", status=2).err)
    assert not Path("out.csv").exists() and Path("in.csv").read_text() == table
