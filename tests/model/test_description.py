"""A model's description, and what else it tells the pages."""

import pickle
from pathlib import Path

import pytest
import sympy as sp

import modelgen as mg
from modelgen.api import generate

MODELS = Path(__file__).parents[2] / "models"
FILE = """\
{docstring}
import sympy as sp
import modelgen as mg

x = sp.Symbol("x")
model = mg.ODE({{x: -x}}, initial={{x: 1}}{keyword})
"""
x, p = mg.coordinates("x p")


def written(folder, docstring="", keyword=""):
    (folder / "decay.py").write_text(FILE.format(docstring=docstring, keyword=keyword), "utf-8")
    return folder / "decay.py"


def test_every_kind_takes_one_and_a_hamiltonian_keeps_it():
    text = """A mass.

        It slides.
    """
    lagrangian = mg.Lagrangian(x.diff(mg.t) ** 2, [x], description=text)
    others = [
        mg.ODE({x: 1}, description=text),
        mg.Linkage([], [x], drivers={x: mg.t}, description=text),
        mg.Hamiltonian(p**2, [x], [p], description=text),
        mg.Robot.from_urdf(MODELS / "arm.urdf").model(description=text),
    ]
    for model in (lagrangian, lagrangian.hamiltonian(), *others):
        assert model.description == "A mass.\n\nIt slides."


def test_one_that_is_not_text_is_refused():
    with pytest.raises(mg.ModelError, match="description must be text"):
        mg.ODE({x: 1}, description=["A mass."])


@pytest.mark.parametrize(
    ("docstring", "keyword", "expected"),
    [
        ('"""It decays."""', "", "It decays."),
        ('"""It fades."""', "", "It fades."),  # the same equations, so a cache could mislead
        ('"""It decays."""', ", description='Mine.'", "Mine."),
        ('"""It decays."""', ", description=''", ""),
        ("", "", ""),
    ],
)
def test_a_files_docstring_is_the_default(tmp_path, docstring, keyword, expected):
    path = written(tmp_path, docstring, keyword)
    for backend in ("c", "c", "python"):
        system = mg.build(path, backend=backend)
        assert system.description == system.simulate(1).description == expected


def test_it_reaches_a_generated_module_and_stored_runs(tmp_path):
    system = mg.load_built(generate(written(tmp_path, '"""θ decays."""'), tmp_path / "out"))
    run = pickle.loads(pickle.dumps(system)).simulate(1)
    run.save(tmp_path / "run.npz")
    for each in (system, mg.Result.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(run))):
        assert each.description == "θ decays."


def test_start_parameters_are_those_that_the_motion_uses_in_no_other_way():
    speed, angle, along, k, twice, level, idle = sp.symbols("speed angle along k twice level idle")
    model = mg.Lagrangian(
        x.diff(mg.t) ** 2 - twice * x**2,
        [x],
        params={speed: 1, angle: 1, along: speed * sp.cos(angle), k: 1, twice: 2 * k}
        | {level: 3, idle: 0},
        initial={x: k + level, "x_dot": along},
        events=[mg.Event(x - level, terminal=True)],
        outputs={"ratio": x / speed + idle},
    )
    assert model.names().start_params == ("speed", "angle")


@pytest.mark.parametrize("effort", ['effort="0"', 'effort="-1"', 'effort="lots"', ""])
def test_a_joint_with_no_proper_effort_limit_has_no_usual_range(tmp_path, effort):
    text = (MODELS / "arm.urdf").read_text().replace('effort="200"', effort, 2)
    (tmp_path / "arm.urdf").write_text(text)
    assert mg.load(tmp_path / "arm.urdf").names().spans == (("elbow_effort", (-200, 200)),)
