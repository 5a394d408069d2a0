"""A measurement, its target, and its line of Markdown."""

from dataclasses import dataclass
from typing import Literal

LEGEND = (
    "Times are CPU time on one thread unless a row says otherwise: the best of several, with the\n"
    "two sides taking turns. Every answer is checked."
)
HEADER = (
    "| name | work | peer | ours | peer's | ratio | target | verdict | notes |\n"
    "|---|---|---|--:|--:|---|---|---|---|"
)
_PREFIXES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((1e6, "MB"), (1e3, "kB"), (1, "B")),
}


@dataclass(frozen=True)
class Row:
    """Our cost and the peer's, in seconds or bytes, with at most one target."""

    work: str
    ours: float | None
    peer: str = ""
    theirs: float | None = None
    at_least: float | None = None  # times as fast as the peer
    at_most: float | None = None  # times the peer's cost
    limit: float | None = None  # on our own cost
    unit: Literal["s", "B"] = "s"
    notes: str = ""

    @property
    def met(self) -> bool | None:
        if self.limit is not None:
            return self.ours <= self.limit
        if self.theirs is not None and self.at_least is not None:
            return self.theirs >= self.at_least * self.ours
        if self.theirs is not None and self.at_most is not None:
            return self.ours <= self.at_most * self.theirs
        return None


def line(name: str, row: Row) -> str:
    cells = (
        name,
        row.work,
        row.peer,
        *("" if cost is None else amount(cost, row.unit) for cost in (row.ours, row.theirs)),
        _ratio(row),
        _target(row),
        {True: "met", False: "**MISSED**", None: ""}[row.met],
        row.notes,
    )
    return f"| {' | '.join(cells)} |"


def amount(value: float, unit: str = "s") -> str:
    prefixes = _PREFIXES[unit]
    scale, name = next((entry for entry in prefixes if value >= entry[0]), prefixes[-1])
    return f"{_digits(value / scale)} {name}"


def _ratio(row: Row) -> str:
    if row.theirs is None:
        return ""
    if row.unit == "B":
        return f"{_digits(row.ours / row.theirs)}× as much"
    if row.at_most is not None or row.limit is not None:
        return f"{_digits(row.ours / row.theirs)}× as long"
    return f"{_digits(row.theirs / row.ours)}× as fast"


def _target(row: Row) -> str:
    if row.limit is not None:
        return f"≤ {amount(row.limit, row.unit)}"
    if row.at_least is not None:
        return f"≥ {row.at_least:g}×"
    return "" if row.at_most is None else f"≤ {row.at_most:g}×"


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
