"""The files in models/, each built once per backend."""

from functools import cache
from pathlib import Path

import pytest

import modelgen as mg

MODELS = Path(__file__).parents[2] / "models"


@cache
def _built(name, backend):
    return mg.build(MODELS / f"{name}.py", backend=backend)


@pytest.fixture(scope="session")
def compiled():
    return lambda name: _built(name, "c")


@pytest.fixture(scope="session", params=["python", "c"])
def either(request):
    """For facts that the reference backend covers too."""
    return lambda name: _built(name, request.param)
