"""Exit statuses, and text for people and for programs."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from modelgen.quantities import printable

OK, FAILED, BAD_INPUT = 0, 1, 2
INTERRUPTED, BROKEN_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE


def complain(fault: object) -> None:
    print(f"modelgen: error: {fault}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[Any]], units: Mapping[str, str]
) -> None:
    """Rows of a name, then numbers, and then the name's unit if it has one."""
    lines = [list(header)]
    lines += [
        [printable(name), *(f"{number:.10g}" for number in numbers)] for name, *numbers in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    ends = ["", *(printable(units.get(name, "")) for name, *_ in rows)]
    for (name, *numbers), unit in zip(lines, ends, strict=True):
        cells = (number.rjust(width) for number, width in zip(numbers, widths[1:], strict=True))
        print("", name.ljust(widths[0]), *cells, *filter(None, [unit]), sep="  ")


def print_json(value: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(value), indent=2))


def _plain(value: Any) -> Any:
    """Without NumPy's types, and with null for the NaN and infinity that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
