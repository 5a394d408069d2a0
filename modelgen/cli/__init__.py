"""The `modelgen` command: arguments and terminal output."""

from modelgen.cli.dispatch import main

__all__ = ["main"]
