import inspect

import pytest

import modelgen as mg


@pytest.mark.parametrize("kind", [mg.Lagrangian, mg.ODE, mg.Linkage, mg.Hamiltonian])
def test_help_on_a_model_names_every_keyword(kind):
    common = inspect.signature(mg.Model._finish).parameters.values()
    own = inspect.signature(kind).parameters.values()
    names = [each.name for each in (*common, *own) if each.kind is each.KEYWORD_ONLY]
    assert "params" in names and [x for x in names if x not in inspect.getdoc(kind)] == []
