"""The engine's enums, read from its public headers so that there is no copy to keep in step."""

from __future__ import annotations

import re
from enum import IntEnum
from pathlib import Path
from typing import Any

_INCLUDE = Path(__file__).with_name("csrc") / "include"
_HEADERS = "".join((_INCLUDE / name).read_text("utf-8") for name in ("engine.h", "model.h"))
_ENUMS = [
    re.findall(r"\w+", body)
    for body in re.findall(r"\benum \{([^}=]*)\}", re.sub(r"(?s)/\*.*?\*/", "", _HEADERS))
]


def _from_header(name: str, first: str, prefix: str = "MG_") -> Any:
    """The C enum whose first member is `first`. Its members must count up from 0."""
    [members] = (members for members in _ENUMS if members[0] == first)
    values = {member.removeprefix(prefix): value for value, member in enumerate(members)}
    return IntEnum(name, values, module=__name__)


Status: Any = _from_header("Status", "MG_OK")
Quantity: Any = _from_header("Quantity", "MG_RATES")
Doubt: Any = _from_header("Doubt", "MG_NO_DOUBT")
EventKind: Any = _from_header("EventKind", "MG_IMPACT")
LogColumn: Any = _from_header("LogColumn", "MG_LOG_TIME", "MG_LOG_")


def status_text(status: Status) -> str:
    """The first sentence of the status's comment in engine.h, or else its name."""
    found = re.search(rf"(?m)^ +MG_{status.name},? +/\* ([A-Z][^.]*\.)", _HEADERS)
    return " ".join(found[1].replace("*", "").split()) if found else f"MG_{status.name}"
