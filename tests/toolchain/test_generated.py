"""Generated folders are replaced whole, and refuse to load when stale."""

import errno
import json
import shlex
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from modelgen import BuildError, ModelError
from modelgen.toolchain import compile_cached
from modelgen.toolchain.generated import read_generated, write_generated

ABI = 7


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "projét [a]" / "my ball.py"
    path.parent.mkdir()
    path.write_text("model = ...\n")
    return path


@pytest.fixture
def folder(source):
    return source.parent / "out" / "my ball"


@pytest.fixture
def write(folder, source, program_of):
    def write(number):
        program = program_of(number, data=b"rows" * number)
        write_generated(folder, program, compile_cached(program), ABI, [source])
        return program

    return write


def test_rebuilt_folder_gives_the_new_program(write, folder, number_in):
    for number in (1, 2):
        program = write(number)
        found, library = read_generated(folder, ABI)
        assert (found, number_in(library), library.parent) == (program, number, folder)
    suffixes = sorted(path.suffix for path in folder.iterdir())
    assert suffixes == [".bin", ".c", ".c", ".h", ".h", ".json", ".py", ".pyx", ".so"]
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"abi": 6}, "ABI 6"),
        ({"version": "0.0.1"}, "modelgen 0.0.1"),
        ({"python": "cpython-27"}, "Python cpython-27"),
        ({"cpu": ["avx4096"]}, "another CPU.*avx4096"),
        ({"units": 3}, "damaged"),
    ],
)
def test_stale_module_gives_the_command_that_rebuilds(write, folder, source, change, message):
    write(1)
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(BuildError, match=message) as caught:
        read_generated(folder, ABI)
    command = shlex.split(str(caught.value).partition("Rebuild it: ")[2])
    assert command == ["modelgen", "build", str(source), "-o", str(folder.parent)]


@pytest.mark.parametrize("pattern", ["*.so", "*.bin", "*.json"])
def test_file_cut_short_is_refused_and_rebuilt(write, folder, number_in, pattern):
    write(1)
    (path,) = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(BuildError, match="damaged.*modelgen build"):
        read_generated(folder, ABI)
    write(1)
    assert number_in(read_generated(folder, ABI)[1]) == 1


def test_edited_model_is_refused_even_in_a_moved_project(write, source, tmp_path):
    write(1)
    moved = Path(shutil.move(source.parent, tmp_path / "moved"))
    with warnings.catch_warnings(action="error"):
        read_generated(moved / "out" / "my ball", ABI)
    (moved / source.name).write_text("model = None\n")
    with pytest.raises(BuildError, match="has changed.*modelgen build"):
        read_generated(moved / "out" / "my ball", ABI)


def test_module_loads_without_its_model_file(write, folder, source):
    program = write(1)
    source.unlink()
    with warnings.catch_warnings(action="error"):
        assert read_generated(folder, ABI)[0] == program


def test_someone_elses_folder_is_left_alone(write, folder):
    folder.mkdir(parents=True)
    (folder / "manifest.json").write_text("{}")
    with pytest.raises(ModelError, match="did not make it"):
        write(1)
    with pytest.raises(BuildError, match="not a generated module"):
        read_generated(folder, ABI)
    assert [path.name for path in folder.iterdir()] == ["manifest.json"]


def test_users_file_survives_a_rebuild(write, folder):
    write(1)
    (folder / "notes.txt").write_text("mine")
    write(2)
    assert (folder / "notes.txt").read_text() == "mine"


def test_failed_write_leaves_the_old_module(write, folder, number_in, monkeypatch):
    write(1)
    rename = Path.rename

    def failing(path, target):
        if path.name == "new":
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(BuildError, match="No space left"):
        write(2)
    assert number_in(read_generated(folder, ABI)[1]) == 1


def test_racing_writers_always_show_readers_a_whole_module(write, folder, number_in):
    def write_and_read(number):
        write(number)
        program, library = read_generated(folder, ABI)
        return len(program.data) == 4 * number_in(library)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, [1, 2] * 10))
