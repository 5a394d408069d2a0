"""Runs one command, and turns whatever ends it into a message and an exit status."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from modelgen.cli.options import make_parser
from modelgen.cli.terminal import BAD_INPUT, BROKEN_PIPE, FAILED, INTERRUPTED, OK, complain
from modelgen.errors import ModelgenError, SimulationError


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # names may be Greek, terminals not
    options = make_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # Imported only now, so that --help is quick and Ctrl-C during the import is quiet.
            status = import_module(f"modelgen.cli.{options.command}").execute(options)
        sys.stdout.flush()
        return status or OK
    except KeyboardInterrupt:
        print("modelgen: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as in `modelgen show ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:
        if os.environ.get("MODELGEN_TRACEBACK"):
            raise
        return _report(error)


def _report(error: Exception) -> int:
    if isinstance(error, ModelgenError):
        complain(error)
        return FAILED if isinstance(error, SimulationError) else BAD_INPUT
    if isinstance(error, MemoryError):
        complain("Out of memory. Ask for fewer samples or runs, or a shorter time.")
    elif isinstance(error, OSError):
        complain(error)
    else:
        complain(
            f"Unexpected {type(error).__name__}: {error}\n"
            "This is a fault in modelgen. MODELGEN_TRACEBACK=1 shows where it happened."
        )
    return FAILED


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"modelgen: warning: {message}", file=sys.stderr)
