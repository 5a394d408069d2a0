"""`modelgen export`: a model as standalone C, or as an FMU."""

from __future__ import annotations

from argparse import Namespace

from modelgen import api
from modelgen.cli.inputs import load_model
from modelgen.toolchain.portability import join_command


def execute(options: Namespace) -> None:
    path = api.export(load_model(options.model), options.out, inputs=options.inputs or ())
    hint = f" Build its example with: make -C {join_command([str(path)])}"
    print(f"Wrote {path}.{hint if path.is_dir() else ''}")
