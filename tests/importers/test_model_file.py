"""Model files load as editors save them, and their faults are told by line."""

import sys

import pytest

import modelgen as mg

DECAY = """\
import sympy as sp
import modelgen as mg

x, k = sp.symbols("x é")
model = mg.ODE({x: -k * x}, params={k: 2}, initial={x: 1})
"""


def saved(folder, content, name="decay.py"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    "content",
    [
        DECAY.encode("utf-8-sig"),
        DECAY.replace("\n", "\r\n").encode("utf-8-sig"),
        DECAY.replace("\n", "\r").encode(),
        DECAY.encode("utf-16"),
        DECAY.encode("utf-32"),
    ],
    ids=["BOM", "CRLF", "CR", "UTF-16", "UTF-32"],
)
def test_encoding_and_line_ends_do_not_matter(tmp_path, content):
    assert mg.load(saved(tmp_path, content)).param_names == ("é",)


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [
        ("", "cp1252"),
        ("# coding: latin-1\n", "latin-1"),
        ("#!/usr/bin/python\n# -*- coding: mac-roman -*-\n", "mac-roman"),
    ],
)
def test_a_code_page_loads_with_a_warning(tmp_path, heading, encoding):
    with pytest.warns(mg.ModelgenWarning, match="UTF-8"):
        assert mg.load(saved(tmp_path, (heading + DECAY).encode(encoding))).param_names == ("é",)


def test_plain_ascii_is_never_taken_for_escapes(tmp_path):
    """In UTF-7 this name is another, and in HZ so is the comment."""
    text = DECAY.replace("é", "k+AOkA6Q-") + "# ~{<:Ky2;S{#,NpJ)l6HK!#~}\n"
    assert mg.load(saved(tmp_path, text)).param_names == ("k+AOkA6Q-",)


def test_model_takes_the_stem_unless_it_has_a_name(tmp_path):
    assert mg.load(saved(tmp_path, DECAY, "my décay [1].py")).name == "my décay [1]"
    assert mg.load(saved(tmp_path, DECAY.replace("initial", "name='a', initial"))).name == "a"


def test_script_part_does_not_run(tmp_path):
    text = DECAY + "if __name__ == '__main__':\n    model = None\n"
    assert mg.load(saved(tmp_path, text)).state_names == ("x",)


def test_each_file_imports_its_own_neighbours(tmp_path):
    path_before = list(sys.path)
    for rate in (3, 4):
        saved(tmp_path / str(rate), f"RATE = {rate}", "constants.py")
        text = "from constants import RATE\n" + DECAY.replace("k: 2", "k: RATE")
        assert list(mg.load(saved(tmp_path / str(rate), text)).params.values()) == [rate]
    assert sys.path == path_before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DECAY + "y = (1 +\n", r"decay.py, line 6: SyntaxError"),
        (DECAY + "sp.Matrix([1, 2]).inv()\n", r"line 6: NonSquareMatrixError.*\n +sp.Matrix"),
        (DECAY.replace("params={k: 2}, ", ""), r"line 5: .*'é'"),
        (DECAY + "raise SystemExit\n", "line 6: The file exits"),
        (DECAY.replace("model =", "decay ="), "Add the line `model = decay`"),
        ("", "defines no `model`"),
        ("model = 3", "of type int"),
        (b"\x7fELF\0\xff", "not Python text"),
    ],
    ids=["syntax", "library", "model", "exit", "other name", "empty", "not a model", "binary"],
)
def test_fault_is_told_in_the_files_terms(tmp_path, content, message):
    with pytest.raises(mg.ModelError, match=message):
        mg.load(saved(tmp_path, content))


def test_wrong_path_is_named(tmp_path):
    saved(tmp_path, DECAY)
    with pytest.raises(mg.ModelError, match=r"Did you mean .*decay\.py"):
        mg.load(tmp_path / "decay")
    with pytest.raises(mg.ModelError, match="is a folder"):
        mg.load(tmp_path)
