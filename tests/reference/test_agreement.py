"""The generated code of the models in models/ agrees with the reference."""

from pathlib import Path

import pytest

import modelgen as mg
from modelgen.reference.compare import compare

# The reference takes minutes over these. Their kinds of contact are in tests/collision/.
CROWDED = ("billiards", "dominoes", "jack_box_3d", "three_jacks")
REFUSED = ("arm_and_crate", "tower", "two_dice")  # for their boxes
FILES = sorted((Path(__file__).parents[2] / "models").glob("*.py"))
SLOW = ("cam", "computed_torque", "double_four_bar", "rolling_disc", "thrown_die", "tippe_top")
MODELS = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem in SLOW))
    for path in FILES
    if path.stem not in CROWDED + REFUSED
]


@pytest.mark.parametrize("path", MODELS)
def test_generated_code_agrees_with_the_reference(path):
    model = mg.load(path)
    comparison = compare(mg.build(model), mg.build(model, backend="python"), t_end=4, states=12)
    assert comparison.passed, "\n".join(comparison.lines())
