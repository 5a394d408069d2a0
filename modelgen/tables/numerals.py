"""Numbers as a spreadsheet writes them, with a decimal point or a decimal comma."""

from __future__ import annotations

import math
import re
import unicodedata

import numpy as np

from modelgen.typing import Array

_MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "—"})
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '’])\d{3}(\1\d{3})*(\.\d*)?")
_PLAINLY_GROUPED = re.compile(r"\d[.,]\d{3}[.,]\d")
_WRAPPED = re.compile(r"""^(?:="(.*)"|'([^']*)'?)$""")  # a spreadsheet's ways to keep text
_SWAP_MARKS = str.maketrans(",.", ".,")


class UnreadableCell(Exception):
    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def is_numeral(cell: str) -> bool:
    return any(_value(_tidy(cell), mark) is not None for mark in ".,")


def rough_value(numeral: str) -> float:
    """With whichever decimal mark it can have."""
    marks = ",." if "." not in numeral else ".,"
    return next(x for mark in marks if (x := _value(_tidy(numeral), mark)) is not None)


class Numerals:
    """Reads one file's cells. Those that can be read in only one way settle the decimal mark."""

    def __init__(self, usual_mark: str, columns: list[list[str]]) -> None:
        self._usual_mark = usual_mark
        self._groups = any(_PLAINLY_GROUPED.search(cell) for column in columns for cell in column)
        self._marks = set().union(*map(_proven_marks, columns))

    def read(self, column: list[str]) -> Array:
        marks = _proven_marks(column) or self._marks
        values = np.empty(len(column))
        for row, cell in enumerate(column):
            try:
                values[row] = self._number(cell, marks)
            except ValueError as error:
                raise UnreadableCell(row, str(error)) from None
        return values

    def _number(self, cell: str, marks: set[str]) -> float:
        text = _tidy(cell)
        if text in _MISSING:
            return math.nan
        point, comma = _value(text, "."), _value(text, ",")
        value = comma if point is None else point
        if value is None or not math.isfinite(value):
            raise ValueError(f"{cell[:60]!r} is not a number. Write a plain one, such as -1.5e3.")
        if point is None or comma is None or point == comma:
            return value
        # One mark before three digits. It groups thousands only in a file that plainly does so.
        mark, decimal, grouped = (",", comma, point) if "," in text else (".", point, comma)
        if (marks or {self._usual_mark}) == {mark}:
            return decimal
        if len(marks) == 1 and mark not in marks and self._groups:
            return grouped
        raise ValueError(
            f"{cell!r} could be {decimal:g} or {grouped:g}. Write it with no thousands "
            "separator, or with another number of decimals."
        )


def _proven_marks(column: list[str]) -> set[str]:
    marks = set()
    for cell in column:
        if "," in cell or ("." in cell and "." not in marks):
            text = _tidy(cell)
            possible = [mark for mark in ".," if _value(text, mark) is not None]
            if len(possible) == 1:
                marks.add(possible[0])
    return marks


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = re.sub(r"\s", " ", cell).replace("−", "-").replace("–", "-")
        # Wide forms only: a superscript is a power, not a digit.
        cell = re.sub("[\uff01-\uff5e]", lambda c: unicodedata.normalize("NFKC", c[0]), cell)
    if cell.startswith(("=", "'")):
        cell = _WRAPPED.sub(r"\1\2", cell)
    return cell.strip().lower()


def _value(text: str, mark: str) -> float | None:
    """The number, if the text is one with that decimal mark."""
    if mark == ",":
        text = text.translate(_SWAP_MARKS)
    if _PLAIN.fullmatch(text):
        return float(text)
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], ""))
    if text.endswith("%") and _PLAIN.fullmatch(number := text[:-1].rstrip()) and "e" not in number:
        return float(number + "e-2")
    return None
