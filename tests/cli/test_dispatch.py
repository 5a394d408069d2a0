"""Whatever ends a command becomes a message and an exit status."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from modelgen import __version__, api


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("run absent.py", "absent.py"),
        ("run ball.py --t-end nan", "'nan' is not a finite number"),
        ("run ball.py --set e", "NAME=VALUE"),
        ("run ball.py --set e=0,5", "'0,5' is not a finite number"),
        ("run ball.py --set ydot=1", "Did you mean 'y_dot'"),
        ("run ball.py --set y=-1", "floor"),
        ("run ball.py --dt 0", "dt"),
        ("run ball.py --method euler", "euler"),
        ("fit ball.py absent.csv --free g", "absent.csv"),
        ("fit ball.py absent.csv --free g --bound g=1", "NAME=LOW:HIGH"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(modelgen, line, message):
    ended = modelgen(line, status=2)
    assert message in ended.err and not ended.out


@pytest.mark.parametrize("command", ["build", "run", "check", "show", "export -o c"])
def test_fault_in_a_model_file_shows_only_its_own_line(modelgen, command):
    Path("bad.py").write_text("import sympy\nsympy.Matrix([1, 2]).inv()\n")
    err = modelgen(f"{command} bad.py", status=2).err
    assert "bad.py, line 2" in err and "site-packages" not in err


def test_fault_in_modelgen_shows_a_traceback_only_on_request(modelgen, monkeypatch):
    monkeypatch.setattr(api, "load", lambda path: 1 / 0)
    assert "ZeroDivisionError" in modelgen("show ball.py", status=1).err
    monkeypatch.setenv("MODELGEN_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        modelgen("show ball.py")


def test_version_is_printed(modelgen):
    assert modelgen("--version").out == f"modelgen {__version__}\n"


def test_ctrl_c_ends_a_long_run_quietly(modelgen):
    command = "-m modelgen run ball.py --t-end 1e9 --max-step 1e-3 --progress --out run.csv"
    with subprocess.Popen(
        [sys.executable, *command.split()],
        env=os.environ | {"PYTHONPATH": str(Path(api.__file__).parents[1])},
        stderr=subprocess.PIPE,
        # A test run in the background inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while process.stderr.read(1) not in (b"%", b""):  # the bar shows that it is running
                pass
            process.send_signal(signal.SIGINT)
            err = process.communicate(timeout=60)[1].decode()
        finally:
            process.kill()
    assert process.returncode == 130 and "interrupted" in err and "Traceback" not in err
    assert not Path("run.csv").exists()
