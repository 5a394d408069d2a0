"""The log of a run's events."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modelgen.tables.notebook import data_frame, html_table
from modelgen.typing import Array

if TYPE_CHECKING:
    from pandas import DataFrame


# Saved runs hold indices into this, so a new kind goes last.
EVENT_KINDS = ("impact", "event", "rest", "liftoff", "stick", "slip")
_SHOWN_AT_EACH_END = 10  # events
_SHOWN_COLUMNS = 17  # the event's own five, and two for each of six states


@dataclass(eq=False, repr=False)
class EventLog:
    """A run's events, as arrays with an entry for each. A notebook shows it as a table.

    Attributes:
        t: The times.
        impulse: The normal impulses.
        friction_impulse: The impulses of friction. They are signed for a slip of one component, and
            otherwise magnitudes.
        before: The states just before, as (states, events).
        after: The states just after.
        states: The names of those rows.
    """

    t: Array
    # Names and kinds are kept as codes, to keep long logs small.
    source: NDArray[Any]  # whole numbers: an index into `sources`
    kind_code: NDArray[Any]  # whole numbers: an index into EVENT_KINDS
    impulse: Array
    friction_impulse: Array
    before: Array
    after: Array
    sources: tuple[str, ...]  # the contacts' names, then the events'
    states: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        counts = np.bincount(self.kind_code.astype(np.intp), minlength=len(EVENT_KINDS))
        kinds = [f"{n} {kind}" for kind, n in zip(EVENT_KINDS, counts, strict=True) if n]
        return f"<EventLog: {', '.join(kinds) or 'empty'}>"

    @property
    def name(self) -> NDArray[np.str_]:
        """The name of each entry's contact or event."""
        return np.array(self.sources, dtype=str)[self.source.astype(np.intp)]

    @property
    def kind(self) -> NDArray[np.str_]:
        """Each is "impact", "event", "rest", "liftoff", "stick" or "slip"."""
        return np.array(EVENT_KINDS)[self.kind_code.astype(np.intp)]

    def during(self, times: Array, kind: str) -> NDArray[np.intp]:
        """Where in the log the events of a kind are, from the first of `times` to the last."""
        ends = times[[0, -1]] if len(times) else np.full(2, np.nan)
        inside = (self.t >= ends.min()) & (self.t <= ends.max())
        return np.flatnonzero(inside & (self.kind_code == EVENT_KINDS.index(kind)))

    def to_pandas(self) -> DataFrame:
        """A row for each event, with each state as `<state>_before` and `<state>_after`."""
        return data_frame(self._columns(slice(None)))

    def _repr_html_(self) -> str:
        count, shown = len(self), _SHOWN_AT_EACH_END
        picked = np.r_[: min(count, shown), max(shown, count - shown) : count]
        columns = self._columns(picked)
        headings = list(columns)[:_SHOWN_COLUMNS]
        rows: list[Any] = list(zip(picked, *(columns[name] for name in headings), strict=True))
        if len(picked) < count:
            rows.insert(shown, ["…"] * (1 + len(headings)))
        is_whole = len(picked) == count and len(headings) == len(columns)
        caption = f"Events: {count:,}" + ("" if is_whole else ". to_pandas() gives the whole log.")
        return html_table(["", *headings], rows, caption)

    def _columns(self, rows: Any) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {
            "t": self.t[rows],
            "name": np.array(self.sources, dtype=object)[self.source[rows].astype(np.intp)],
            "kind": np.array(EVENT_KINDS, dtype=object)[self.kind_code[rows].astype(np.intp)],
            "impulse": self.impulse[rows],
            "friction_impulse": self.friction_impulse[rows],
        }
        for index, state in enumerate(self.states):
            columns[f"{state}_before"] = self.before[index, rows]
            columns[f"{state}_after"] = self.after[index, rows]
        return columns
