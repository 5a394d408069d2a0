import math
from pathlib import Path

import pytest
from pytest import approx

import modelgen as mg
from modelgen.cli import gallery

MODELS = Path(__file__).parents[2] / "models"


def test_the_commands_that_it_suggests_work(modelgen):
    for command in modelgen("new lab/swing").out.splitlines()[1:]:
        modelgen(command.removeprefix("  modelgen "))
    assert {path.name for path in Path("lab").iterdir()} == {"swing.py", "swing.png", "swing.html"}
    run = mg.build("lab/swing.py").simulate(1, params={"damping": 0})
    speed = math.sqrt(2 * 9.81 * (math.sqrt(1 - 0.4**2) - math.cos(1.5)))
    assert run.model == "swing" and run.events.after[1] == approx([0.8 * speed])


@pytest.mark.parametrize(
    ("name", "message"),
    [("ball", "exists"), ("ball.py", "exists"), ("random", "would hide"), ("lab/", "not a file")],
)
def test_a_name_that_would_do_harm_is_refused(modelgen, name, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in modelgen(f"new {name}", status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("source", "copies"),
    [
        ("jack_box", {"mine.py": "jack_box.py"}),
        ("arm", {"mine.urdf": "arm.urdf"}),
        ("computed_torque.py", {"mine.py": "computed_torque.py", "arm.urdf": "arm.urdf"}),
    ],
)
def test_a_model_of_the_gallery_comes_with_the_files_that_it_reads(modelgen, source, copies):
    modelgen(f"new lab/mine --from {source}")
    assert {path.name for path in Path("lab").iterdir()} == set(copies)
    name, original = next(iter(copies.items()))
    copy = mg.load(Path("lab", name))
    assert copy.q == mg.load(MODELS / original).q
    assert copy.name == "mine" or name.endswith(".urdf")


def test_imported_neighbours_come_too_and_none_is_overwritten(modelgen, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "FOLDER", folder := tmp_path / "gallery")
    folder.mkdir()
    texts = {"top.py": "from parts import a", "parts.py": "import os, deep", "other.py": ""}
    for name, text in (texts | {"deep.py": "import parts; open('a.csv')", "a.csv": "1"}).items():
        (folder / name).write_text(text)
    assert "another file named" in modelgen("new lab/parts --from top", status=2).err
    modelgen("new lab/one --from top")
    modelgen("new lab/two --from top")
    Path("lab/a.csv").write_text("2")
    assert "left alone" in modelgen("new lab/three --from top", status=2).err
    names = {path.name for path in Path("lab").iterdir()}
    assert names == {"one.py", "two.py", "parts.py", "deep.py", "a.csv"}
    assert Path("lab/a.csv").read_text() == "2"


@pytest.mark.parametrize("source", ["jack", "../setup", "*"])
def test_an_unknown_model_gets_the_gallerys_list(modelgen, source):
    assert "four_bar, galton_board" in modelgen(f"new mine --from {source}", status=2).err
    assert not Path("mine.py").exists()
