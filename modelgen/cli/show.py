"""`modelgen show`: a model's equations, for people to read."""

from __future__ import annotations

from argparse import Namespace

from modelgen.cli.inputs import load_model
from modelgen.equations import describe


def execute(options: Namespace) -> None:
    print(describe(load_model(options.model), latex=options.latex, impact=options.impact))
