"""`modelgen check`: the generated code against the pure-Python reference."""

from __future__ import annotations

from argparse import Namespace

from modelgen import api
from modelgen.cli.inputs import given, load_model
from modelgen.cli.terminal import FAILED, OK
from modelgen.reference.compare import compare


def execute(options: Namespace) -> int:
    model = load_model(options.model)
    compiled, reference = api.build(model), api.build(model, backend="python")
    comparison = compare(compiled, reference, **given(options, "t_end", "seed"))
    print(*comparison.lines(), sep="\n")
    return OK if comparison.passed else FAILED
