"""`modelgen export`: a model as standalone C."""

from __future__ import annotations

from argparse import Namespace

from modelgen import api
from modelgen.cli.inputs import load_model
from modelgen.toolchain.portability import join_command


def execute(options: Namespace) -> None:
    folder = api.export(load_model(options.model), options.out)
    print(f"Wrote {folder}. Build its example with: make -C {join_command([str(folder)])}")
