"""An export replaces its own files, and never the user's."""

import pytest

from modelgen import ModelError, ModelgenWarning
from modelgen.standalone.folder import write_exported


def test_second_export_updates_the_model_and_keeps_an_edited_example(tmp_path):
    write_exported(tmp_path, {"model.c": "one", "example.c": "example"})
    (tmp_path / "example.c").write_text("mine")
    write_exported(tmp_path, {"model.c": "two", "example.c": "example"})
    assert [(tmp_path / name).read_text() for name in ("model.c", "example.c")] == ["two", "mine"]
    write_exported(tmp_path, {"model.c": "two", "example.c": "a later version's"})
    assert (tmp_path / "example.c").read_text() == "mine"
    (tmp_path / "model.c").write_text("edited")
    with pytest.raises(ModelError, match="your own model.c"):
        write_exported(tmp_path, {"model.c": "three", "example.c": "example"})


def test_files_no_longer_needed_go_unless_they_are_the_users(tmp_path):
    write_exported(tmp_path, {"model.c": "one", "old.c": "old", "edited.c": "old", "gone.c": ""})
    (tmp_path / "gone.c").unlink()
    for name in ("edited.c", "mine.c"):
        (tmp_path / name).write_text("mine")
    with pytest.warns(ModelgenWarning, match="edited.c is no longer part"):
        write_exported(tmp_path, {"model.c": "two"})
    assert sorted(path.name for path in tmp_path.glob("*.c")) == ["edited.c", "mine.c", "model.c"]


def test_users_makefile_stops_the_export_before_it_writes(tmp_path):
    (tmp_path / "Makefile").write_text("mine")
    with pytest.raises(ModelError, match="your own Makefile"):
        write_exported(tmp_path, {"model.c": "one", "Makefile": "all:"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
