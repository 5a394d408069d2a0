"""A build that is stopped half way leaves nothing in the way of the next."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import modelgen
from modelgen.toolchain import compile_cached

BUILD = """
import pickle, signal, sys
from modelgen.toolchain import compile_cached
signal.signal(signal.SIGINT, signal.default_int_handler)
compile_cached(pickle.load(sys.stdin.buffer))
"""
# The compiler signals the builder, its parent, on reaching the unit.
SIGNALLING = """case "$SEND $*" in
INT*entry.c*) echo $$ > "$NOTE"; kill -INT $PPID; exec sleep 600;;
KILL*model.so*) kill -KILL $PPID; exit 1;;
esac"""


@pytest.fixture
def build_and_send(program_of, wrap_compiler, cache_folder, tmp_path):
    def build_and_send(name):
        (tmp_path / "temporary").mkdir()
        settings = {"SEND": name, "NOTE": tmp_path / "pid", "TMPDIR": tmp_path / "temporary"}
        return subprocess.run(
            [sys.executable, "-c", BUILD],
            input=pickle.dumps(program_of(3)),
            cwd=Path(modelgen.__file__).parents[1],
            env=os.environ | settings,
            capture_output=True,
            timeout=120,
        )

    wrap_compiler(SIGNALLING)
    return build_and_send


def test_killed_build_leaves_no_lock(build_and_send, program_of, number_in):
    assert build_and_send("KILL").returncode == -signal.SIGKILL
    assert number_in(compile_cached(program_of(3))) == 3


def test_ctrl_c_ends_the_compiler_and_cleans_up(build_and_send, tmp_path):
    assert b"KeyboardInterrupt" in build_and_send("INT").stderr
    assert not list((tmp_path / "temporary").iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
