"""`modelgen export`: a model as standalone C."""

from __future__ import annotations

import shlex
from argparse import Namespace

from modelgen import api
from modelgen.cli.inputs import load_model
from modelgen.cli.terminal import OK


def execute(options: Namespace) -> int:
    folder = api.export(load_model(options.model), options.out)
    print(f"Wrote {folder}. Build its example with: make -C {shlex.quote(str(folder))}")
    return OK
