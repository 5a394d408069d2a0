"""The command, run in this process in an empty folder that holds a bouncing ball."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from modelgen.cli import main

# From y = 1 it lands at t = 1, with speed 2.
BALL = """\
import sympy as sp
import modelgen as mg

y = mg.coordinates("y")
g, e = sp.symbols("g e")
print("a model file may chatter")
model = mg.Lagrangian(
    y.diff(mg.t) ** 2 / 2 - g * y,
    q=[y],
    params={g: 2, e: 1},
    initial={y: 1},
    contacts=[mg.Contact(y, restitution=e, name="floor")],
    scene=[mg.Particle((0, y), 1)],
)
"""
# x = x0 / (1 - x0 t), which ends at t = 1 / x0.
BLOW_UP = """\
import sympy as sp
import modelgen as mg

x = sp.Symbol("x")
model = mg.ODE({x: x**2}, initial={x: 1})
"""


@pytest.fixture
def modelgen(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MODELGEN_TRACEBACK", raising=False)
    Path("ball.py").write_text(BALL)
    Path("blow_up.py").write_text(BLOW_UP)

    def modelgen(line, status=0):
        try:
            found = main(line.split())
        except SystemExit as stop:
            found = stop.code
        out, err = capsys.readouterr()
        assert found == status, err
        assert "Traceback" not in err
        return SimpleNamespace(out=out, err=err)

    return modelgen
