"""Checks the layers of the engine's C, and that no files call each other in a circle.

It prints each breach, and fails if there is one.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1] / "modelgen" / "runtime" / "csrc"
# From the bottom up. "csrc" is the headers that lie in no folder.
LAYERS = "numerics csrc dynamics broadphase detect record contact events steppers drive".split()
MATRIX = re.compile(r"\bw(\.|->)(mass|inverse|gradient|position_gradient|push)\b")


def may_use(user: Path, used: Path) -> bool:
    above, below = user.parent.name, used.parent.name
    if above == below or below == "include":
        return True
    return "kernel" not in (above, below) and LAYERS.index(above) > LAYERS.index(below)


def breaches_in_text(files: list[Path]) -> Iterator[str]:
    for name, count in Counter(file.name for file in files).items():
        if count > 1:
            yield f"{name} is in several folders, but an export is flat"
    by_name = {file.name: file for file in files}
    for file in files:
        text = file.read_text("utf-8")
        for name in re.findall(r'#include "(.+)"', text):
            if name in by_name and not may_use(file, by_name[name]):
                yield f"{file.relative_to(ROOT)} includes {name}, which is not below it"
        if file.parent.name not in ("dynamics", "kernel") and (found := MATRIX.search(text)):
            yield f"{file.relative_to(ROOT)} reads {found[0]}, which only dynamics/ may"


def breaches_in_calls(sources: list[Path]) -> Iterator[str]:
    includes = [f"-I{folder}" for folder in (ROOT, *ROOT.glob("*/"))]
    defined, wanted = {}, []
    with tempfile.TemporaryDirectory() as folder:
        for source in sources:
            target = Path(folder, f"{source.stem}.o")
            subprocess.run(["cc", "-c", *includes, source, "-o", target], check=True)
            for line in subprocess.check_output(["nm", "-gP", target], text=True).splitlines():
                symbol, kind = line.split()[:2]
                if kind == "U":
                    wanted.append((source, symbol))
                else:
                    defined[symbol] = source
    calls: TopologicalSorter[str] = TopologicalSorter()
    for source, symbol in wanted:
        if symbol in defined:
            calls.add(source.name, defined[symbol].name)
            if not may_use(source, defined[symbol]):
                yield f"{source.relative_to(ROOT)} calls {symbol}, which is not below it"
    try:
        calls.prepare()
    except CycleError as error:
        yield f"these call each other in a circle: {' <- '.join(error.args[1])}"


if __name__ == "__main__":
    found = [
        *breaches_in_text(sorted(ROOT.rglob("*.[ch]"))),
        *breaches_in_calls(sorted(ROOT.rglob("*.c"))),
    ]
    sys.exit("\n".join(found) or None)
