import inspect
import re

import pytest

import modelgen as mg
from modelgen.model.kinds import Kane


@pytest.mark.parametrize("kind", [mg.Lagrangian, mg.ODE, mg.Linkage, mg.Hamiltonian, Kane])
def test_help_on_a_model_names_every_argument(kind):
    common = inspect.signature(mg.Model._finish).parameters.values()
    own = inspect.signature(kind).parameters.values()
    names = [each.name for each in own] + [x.name for x in common if x.kind is x.KEYWORD_ONLY]
    explained = re.findall(r"^    \**(\w+): ", inspect.getdoc(kind), re.MULTILINE)
    assert "params" in names and sorted(explained) == sorted(names)
