"""`modelgen build` writes modules, and a failure spoils none."""

import json
import shutil
from pathlib import Path

import pytest

import modelgen as mg


def test_built_folder_runs_without_a_compiler(modelgen, monkeypatch):
    assert "from generated import ball" in modelgen("build ball.py").out
    monkeypatch.setenv("CC", "no-such-cc")
    assert json.loads(modelgen("run generated/ball --json").out)["events"] == 5


def test_stem_that_is_no_identifier_is_loaded_by_path(modelgen):
    shutil.copy("ball.py", "ball-v1.2.py")
    assert "mg.load_built('out/ball-v1.2')" in modelgen("build ball-v1.2.py -o out").out
    assert mg.load_built("out/ball-v1.2").name == "ball-v1.2"


@pytest.mark.parametrize("fault", ["syntax", "start", "compiler"])
def test_failed_build_leaves_the_old_module_working(modelgen, monkeypatch, fault):
    modelgen("build ball.py")
    start = {"syntax": "{y: ", "start": "{y: 1 / (g - 2)}", "compiler": "{y: 2}"}[fault]
    Path("ball.py").write_text(Path("ball.py").read_text().replace("{y: 1}", start))
    if fault == "compiler":
        monkeypatch.setenv("CC", "false")
    assert "ball.py" in modelgen("build ball.py", status=2).err
    Path("ball.py").unlink()  # or else the old module is stale
    assert mg.load_built("generated/ball").y0.tolist() == [1, 0]


def test_default_start_inside_a_wall_warns_and_another_start_runs(modelgen):
    Path("ball.py").write_text(Path("ball.py").read_text().replace("{y: 1}", "{y: -1}"))
    assert "'floor' starts 1 inside" in modelgen("build ball.py").err
    assert json.loads(modelgen("run generated/ball --set y=1 --json").out)["events"] == 5


def test_bad_model_does_not_hold_up_the_others(modelgen):
    assert "absent.py" in modelgen("build absent.py ball.py", status=2).err
    assert mg.load_built("generated/ball").contacts == ("floor",)


def test_two_files_cannot_share_a_module(modelgen):
    assert "both be built as 'ball'" in modelgen("build ball.py old/ball.py", status=2).err
