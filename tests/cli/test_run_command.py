"""`modelgen run` against the closed forms of a bouncing ball."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import modelgen as mg


@pytest.mark.parametrize("how", ["", "--method implicit", "--method DOP853", "--backend python"])
def test_json_holds_the_final_state(modelgen, how):
    summary = json.loads(modelgen(f"run ball.py --t-end 3.5 --json {how}").out)
    assert (summary["model"], summary["success"], summary["events"]) == ("ball", True, 2)
    assert summary["final"] == approx({"y": 0.75, "y_dot": 1, "energy": 2})


def test_moreau_takes_a_step(modelgen):
    summary = json.loads(modelgen("run ball.py --t-end 3.5 --json --method moreau --step 1e-4").out)
    assert (summary["events"], summary["stats"]["steps"]) == (0, 35000)
    assert summary["final"] == approx({"y": 0.75, "y_dot": 1, "energy": 2}, abs=1e-3)


def test_set_takes_parameters_and_start_values(modelgen):
    out = modelgen("run ball.py --t-end 1 --set g=4 --set y=5 --set y_dot=-1").out
    rows = [line.split() for line in out.splitlines()]
    assert ["y", "5", "2"] in rows and ["y_dot", "-1", "-5"] in rows


def test_until_rest_stops_when_the_bounces_have_piled_up(modelgen):
    summary = json.loads(modelgen("run ball.py --set e=0.5 --until rest --json").out)
    assert (summary["stopped_by"], summary["t_final"]) == ("rest", approx(3, abs=1e-3))


def test_files_are_written(modelgen):
    modelgen(
        "run ball.py --t-end 0.5 --dt 0.25 --out new/a.csv --animate a.html "
        "--plot a.svg --quantities y+y_dot,energy --against y --degrees"
    )
    samples = np.loadtxt("new/a.csv", delimiter=",", skiprows=1)
    assert samples[:, 1] == approx([1, 0.9375, 0.75])
    assert "energy" in Path("a.svg").read_text() and "<script" in Path("a.html").read_text()


def test_an_animation_shows_the_first_of_a_plots_many_panels(modelgen):
    modelgen(f"run ball.py --t-end 0.5 --plot a.svg --animate a.html --quantities {'y,' * 9}")
    assert Path("a.html").read_text("utf-8").count('"label":"$y$"') == 8


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_mp4_is_written(modelgen):
    modelgen("run ball.py --t-end 0.3 --animate a.mp4")
    assert Path("a.mp4").read_bytes()[4:8] == b"ftyp"


def test_mp4_without_ffmpeg_is_refused_before_the_run(modelgen, monkeypatch):
    monkeypatch.setenv("PATH", "")
    ended = modelgen("run ball.py --animate a.mp4", status=2)
    assert "install ffmpeg" in ended.err and not ended.out


def test_failed_run_exits_with_1_and_writes_what_it_has(modelgen):
    ended = modelgen("run blow_up.py --t-end 2 --dt 0.3 --out a.npz --json", status=1)
    assert json.loads(ended.out)["success"] is False and "error" in ended.err
    assert mg.Result.load("a.npz")["x"][:4] == approx([1, 1 / 0.7, 2.5, 10])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ball.py --out a.txt", ".npz"),
        ("ball.py --out .", "is a folder"),
        ("ball.py --out ball.py/a.csv", "Cannot write"),
        ("ball.py --plot a.gif", ".png"),
        ("ball.py --plot a.png --quantities height", "'height'"),
        ("ball.py --against y", "--plot"),
        ("ball.py --quantities y", "--plot FILE or --animate FILE"),
        ("ball.py --plot a.png --speed 2", "--animate"),
        ("ball.py --view 0 0", "--animate"),
        ("ball.py --animate a.html --speed 0", "above 0"),
        ("ball.py --animate a.html --quantities height", "'height'"),
        ("ball.py --animate a.html --quantities y,y,y,y,y,y,y,y,y", "8 fit"),
        ("blow_up.py --animate a.gif", "scene="),
    ],
)
def test_output_that_cannot_be_made_is_refused_before_the_run(modelgen, line, message):
    ended = modelgen(f"run {line}", status=2)
    assert message in ended.err and not ended.out


def test_the_summary_has_the_models_units(modelgen):
    model = Path("ball.py").read_text().replace("q=[y],", 'q=[y], units={y: "mm", "t": "ms"},')
    Path("ball.py").write_text(model)
    rows = [line.split() for line in modelgen("run ball.py --t-end 0.5").out.splitlines()]
    assert rows[0][-2:] == ["0.5", "ms"]
    assert rows[-3:] == [
        ["y", "1", "0.75", "mm"],
        ["y_dot", "0", "-1", "mm/ms"],
        ["energy", "2", "2"],
    ]
    assert json.loads(modelgen("run ball.py --json").out)["units"]["y_dot"] == "mm/ms"
