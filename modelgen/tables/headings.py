"""Matching a table's headings to the names of a model."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from modelgen.errors import ModelError
from modelgen.quantities import alternatives, key_name

BRACKETED = re.compile(r"\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])$")  # "t (s)", "y [m]"
BARE_UNIT = re.compile(
    r"([-1%]|[nµμumckMG]?([smgNJWVAKL]|Nm|Pa|Hz|rad)|m?sec|min|h|in|ft|lbf?|rpm|deg|°[CF]?|units?"
    r"|(milli|centi)?(second|met(er|re)|radian|degree)s?|[-/*·.^ 23²³⁻¹()]){1,12}"
)
_DIVIDED = re.compile(r"(.+?)(?:\s*/\s*| in )(.+)")  # "t / ms", "x in cm"
# Logger Pro writes "Run 1: Position (m)", and Capstone "Position, Ch 1+2 (m) Run #1", where the run
# may have any name.
_LOGGERS_LABELS = re.compile(
    r"^[^:()\[\]]+:\s*|,\s*Ch\b[^()\[\]]*|(?<=[)\]])[^()\[\]]+(\(\d+\))?$"
    r"|\s+(run ?#?|trial |\w+ #)\d+$",
    re.IGNORECASE,
)
_OF_AN_ERROR = re.compile(r"[)\]].*(err|std|dev|sigma|uncert|±)", re.IGNORECASE)  # "x (m) error"
_NAMED, _EXACT, _OTHER_CASE = range(3)


class Matcher:
    """Matches headings to the model's names: exactly if it can, else however they are typed."""

    def __init__(self, known: Sequence[str], columns: Any = None) -> None:
        """`columns` is the user's own {heading: name}."""
        self.known = list(dict.fromkeys(known))
        if not isinstance(columns or {}, Mapping):
            raise ModelError('columns must be {heading: name}, such as {"Angle (rad)": "theta"}.')
        self._named = {str(key).strip(): key_name(name) for key, name in (columns or {}).items()}
        for name in set(self._named.values()) - set(self.known):
            raise ModelError(
                f"A column is to be read as {name!r}, which the model lacks. "
                + alternatives(name, self.known)
            )
        self._spellings = []
        for spell in (str, _joined, _folded):
            spellings: dict[str, list[str]] = {}
            for name in self.known:
                spellings.setdefault(spell(name), []).append(name)
            self._spellings.append((spell, spellings))

    def unit(self, heading: str) -> str | None:
        return None if heading in self.known else self._parts(heading)[1]

    def candidates(self, heading: str) -> tuple[int, list[str]]:
        """How loose the match is, and the names that match so."""
        forms = self._forms(heading)
        for form in forms:
            if form in self._named:
                return _NAMED, [self._named[form]]
        forms = forms[:1] if _OF_AN_ERROR.search(heading) else forms
        for form in forms:
            for spell, names in self._spellings:
                if found := names.get(spell(form)):
                    return _OTHER_CASE if spell is _folded else _EXACT, found
        return _EXACT, ["t"] * ("t" in self.known and _folded(forms[-1]) == "time")

    def columns(self, headings: list[str], place: str) -> dict[int, str]:
        for heading in set(self._named).difference(*map(self._forms, headings)):
            raise ModelError(
                f"{place}: no column is headed {heading!r}. {alternatives(heading, headings)}"
            )
        taken: dict[str, tuple[int, int]] = {}
        found = [(*self.candidates(heading), at) for at, heading in enumerate(headings)]
        for rank, names, at in sorted(found):
            # Beside an exact `t`, a `T` is some other quantity.
            free = [name for name in names if name not in taken or taken[name][0] == rank]
            if len(free) > 1:
                raise ModelError(
                    f"{place}, column {at + 1}: {headings[at]!r} could be "
                    f"{' or '.join(map(repr, free))}. Spell it as the model does."
                )
            if free and free[0] in taken:
                raise ModelError(
                    f"{place}: column {taken[free[0]][1] + 1} and column {at + 1} are both "
                    f"{free[0]!r}. Remove one, or choose one with "
                    f"columns={{{headings[at]!r}: {free[0]!r}}} or --column."
                )
            if free:
                taken[free[0]] = rank, at
        return dict(sorted((at, name) for name, (_, at) in taken.items()))

    def _forms(self, heading: str) -> tuple[str, ...]:
        """The heading, and it with less and less of what surrounds its name."""
        bare = _LOGGERS_LABELS.sub("", heading)
        return heading, BRACKETED.sub("", heading), bare, self._parts(heading)[0]

    def _parts(self, heading: str) -> tuple[str, str | None]:
        """The name and the unit."""
        bare = _LOGGERS_LABELS.sub("", heading)
        if found := BRACKETED.search(bare):
            return bare[: found.start()], (found[1] or found[2] or "").strip()
        found = _DIVIDED.fullmatch(bare)
        if found and BARE_UNIT.fullmatch(found[2]) and re.match(r"[^\d.]", found[2]):
            is_ratio = found[2] in self.known and f"/{found[2]}" in bare and found[1] != "t"
            return (bare, None) if is_ratio else (found[1], found[2])
        return bare, None


def _joined(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip())


def _folded(name: str) -> str:
    return _joined(unicodedata.normalize("NFKC", name)).casefold()
