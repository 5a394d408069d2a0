"""Columns of numbers from CSV files, as spreadsheets and lab software save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from modelgen.errors import ModelError
from modelgen.files import PathLike, decode, read_bytes
from modelgen.tables.headings import BARE_UNIT, BRACKETED, Matcher
from modelgen.tables.numerals import Numerals, UnreadableCell, is_numeral, rough_value
from modelgen.tables.units import in_model_unit
from modelgen.tables.writing import plain_text
from modelgen.typing import Array

_DELIMITERS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN = 1000  # rows
_NARROW = str.maketrans("（）［］", "()[]")
# A table has too few letters to tell code pages apart. Latin-1 takes any bytes, so numbers under a
# title in another can still be read.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1".split()

Row = tuple[int, list[str]]  # a line number, and the cells


@dataclass(frozen=True)
class Columns:
    values: dict[str, Array]  # by the model's name; an empty cell is NaN
    unknown: list[str]  # the headings that match no name
    lines: list[int]  # each row's line in the file
    positions: dict[str, int]  # each name's column in the file, from 1


def read_table(
    path: PathLike,
    known: Sequence[str],
    units: Mapping[str, str] | None = None,
    columns: Any = None,
) -> Columns:
    """The columns headed by a name in `known`, in the model's `units`. Others may hold anything."""
    text, names = _text(path), Matcher(known, columns)
    delimiter, header_line = _layout(text, names, path)
    rows = list(_rows(text, delimiter, path))
    header = next(cells for line, cells in rows if line == header_line)
    usual_mark = "," if delimiter == ";" else "."
    if len(header) == 1 and delimiter == ",":  # a comma in a lone column is part of its number
        delimiter, rows = ";", list(_rows(text, ";", path))
    headings = _headings(header)
    matched = names.columns(headings, f"{path}, line {header_line}")
    _check_one_table(rows, header_line, header, names, path)
    _check_time_goes_on(rows, header_line, header, matched, path)
    body = [row for row in rows if row[0] > header_line]
    body = [row for row in body if not _is_remark(row[1], header, headings, names)]
    unit_row = body.pop(0)[1] if body and _is_units(body[0][1], matched) else []
    if not body:
        raise ModelError(f"{path} has no rows of numbers under its header, line {header_line}.")
    _check_widths(body, headings, delimiter, path)
    cells = {at: [row[at] if at < len(row) else "" for _, row in body] for at in matched}
    numerals = Numerals(usual_mark, list(cells.values()))
    values = {}
    for at, name in matched.items():
        place = f"column {at + 1} ({headings[at]!r})"
        try:
            unit = _unit(names.unit(headings[at]), "".join(unit_row[at : at + 1]), cells[at])
            numbers = numerals.read(cells[at])
            values[name] = in_model_unit(numbers, unit, name, (units or {}).get(name))
        except UnreadableCell as error:
            raise ModelError(f"{path}, line {body[error.row][0]}, {place}: {error}") from None
        except ModelError as error:
            raise ModelError(f"{path}, {place}: {error}") from None
    return Columns(
        values=values,
        unknown=[name for at, name in enumerate(headings) if name and at not in matched],
        lines=[line for line, _ in body],
        positions={name: at + 1 for at, name in matched.items()},
    )


def _text(path: PathLike) -> str:
    if (decoded := decode(read_bytes(path), _ENCODINGS)) is None:
        raise ModelError(
            f"{path} is not a text file: it is binary, as an .xlsx is, or holds control "
            "characters. Save the sheet as CSV, in UTF-8."
        )
    return re.sub("[\ufeff\u200b]", "", decoded[0])


def _rows(text: str, delimiter: str, path: PathLike) -> Iterator[Row]:
    """The rows that hold anything."""
    lines: Iterator[str] = io.StringIO(text)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            if reader.line_num > line and text.count('"') % 2:
                raise csv.Error("a quotation mark is not closed")
            line = reader.line_num + 1
    except csv.Error as error:
        raise ModelError(f"{path}, line {line}: {error}. Check its quotation marks.") from None


def _headings(cells: list[str]) -> list[str]:
    # NumPy's savetxt, like much lab software, writes the header as a comment.
    return [plain_text(cell).translate(_NARROW) for cell in (cells[0].lstrip("#% "), *cells[1:])]


def _layout(text: str, names: Matcher, path: PathLike) -> tuple[str, int]:
    """The delimiter and the header's line: those that best put names above numbers."""
    best, layout = (False, 0.0, False), None
    for delimiter in _DELIMITERS:
        rows: list[Row] = []
        try:
            rows.extend(islice(_rows(text, delimiter, path), _HEADER_WITHIN))
        except ModelError:
            pass  # told later, if this turns out to be the delimiter
        for index, (line, cells) in enumerate(rows):
            headings = _headings(cells)
            matched = [at for at, heading in enumerate(headings) if names.candidates(heading)[1]]
            if not matched:
                continue
            # "g,9.81" and "Sweep of g" are title lines, though they hold a name.
            strays = sum(map(is_numeral, headings))
            below = [row for _, row in rows[index + 1 : index + 3]]
            fits = not strays and _heads(matched, headings, below, delimiter)
            at_once = _heads(matched, headings, below[:1], delimiter)
            score = (fits, len(matched) - strays / (strays + 1), at_once)
            if score > best:
                best, layout = score, (delimiter, line)
    if layout is None or (layout[0] == " " and not best[0]):
        raise _no_header(text, names, path)
    return layout


def _heads(matched: list[int], headings: list[str], below: list[list[str]], delimiter: str) -> bool:
    """Whether numbers follow under the names, at once or after a row of units."""
    if delimiter == " ":
        below = [row for row in below if len(row) == len(headings)]
    return any(at < len(row) and is_numeral(row[at]) for row in below for at in matched)


def _check_one_table(
    rows: list[Row], header_line: int, header: list[str], names: Matcher, path: PathLike
) -> None:
    """Another table would pass for a title above this one, or for a comment within it."""
    above = [row for row in rows if row[0] < header_line]
    numeric = [line for line, cells in above if all(map(is_numeral, filter(None, cells)))]
    starts = numeric[:1] if len(numeric) > 1 else []
    for index, (line, cells) in enumerate(rows):
        is_inside = line > header_line
        if line == header_line or any(map(is_numeral, cells)):
            continue
        headings = _headings(cells)
        is_comment = is_inside and cells[0].startswith("#")
        is_repeat = is_inside and headings == _headings(header)
        if is_repeat or (is_comment and len(cells) < len(header)):
            continue
        matched = [at for at, heading in enumerate(headings) if names.candidates(heading)[1]]
        below = [row for _, row in (rows if is_inside else above)[index + 1 : index + 3]]
        if _heads(matched, headings, below, "") and not _is_units(cells, matched):
            starts.append(line)
    if starts:
        raise _second_table(path, *sorted([min(starts), header_line]))


def _check_time_goes_on(
    rows: list[Row], header_line: int, header: list[str], matched: dict[int, str], path: PathLike
) -> None:
    """A header may be repeated, as on each page. If time then starts again, that is another run."""
    repeats = [line for line, cells in rows if line > header_line and cells == header]
    for at in (at for at, name in matched.items() if name == "t" and repeats):
        timed = [(line, cells[at]) for line, cells in rows if is_numeral("".join(cells[at:][:1]))]
        for (above, last), (below, first) in pairwise(timed):
            between = [line for line in repeats if above < line < below]
            if between and rough_value(first) <= rough_value(last):
                raise _second_table(path, header_line, between[0])


def _second_table(path: PathLike, first: int, second: int) -> ModelError:
    return ModelError(
        f"{path} has a second table: one is at line {first}, and another at line {second}. "
        "Keep each in a file of its own."
    )


def _no_header(text: str, names: Matcher, path: PathLike) -> ModelError:
    if not text.strip():
        return ModelError(f"{path} is empty. It needs a header row, then rows of numbers.")
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if re.search(r"\w", line)]
    above_numbers = (a for a, b in pairwise(lines) if re.match(r"\W*\d", b[1]))
    number, line = next(above_numbers, lines[0] if lines else (1, text))
    return ModelError(
        f"{path}, line {number}: no column of {line[:80]!r} is headed by a name of the model. "
        f"Its names are: {', '.join(names.known)}."
    )


def _is_remark(cells: list[str], header: list[str], headings: list[str], names: Matcher) -> bool:
    """A comment, or the header again where two files were joined."""
    if cells == header:
        return True
    if not cells[0].startswith("#") or re.fullmatch(r"#(N/A|[A-Z/0]+[!?]|#{3,})", cells[0]):
        return False
    is_label = not names.candidates(headings[0])[1] and any(map(is_numeral, cells[1:]))
    return not is_label or cells[0].startswith("# ")


def _is_units(cells: list[str], matched: Iterable[int]) -> bool:
    """Whether a row is like `s, m, [m/s]`."""
    under = [cells[at] for at in matched if at < len(cells) and cells[at]]
    return bool(under) and all(
        (BRACKETED.fullmatch(cell) or BARE_UNIT.fullmatch(cell))
        and not re.fullmatch(r"\W*\d[\d\W]*", cell)
        for cell in under
    )


def _unit(in_heading: str | None, in_row: str, cells: list[str]) -> str | None:
    if found := BRACKETED.fullmatch(in_row):
        in_row = (found[1] or found[2] or "").strip()
    if in_heading and in_row not in ("", "-", in_heading):
        raise ModelError(f"it has two units, {in_heading!r} and {in_row!r}. Keep one.")
    # Such cells are read as fractions.
    return "1" if any(cell.endswith("%") for cell in cells) else in_heading or in_row


def _check_widths(body: list[Row], headings: list[str], delimiter: str, path: PathLike) -> None:
    named = [at for at, heading in enumerate(headings) if heading]
    for line, cells in body:
        # An unheaded first column is a data frame's index. Any other has lost its place.
        stray = [at for at in range(named[0], len(cells)) if cells[at] and at not in named]
        if stray:
            remedy = "Give the column a heading, or empty it."
            if delimiter == ",":
                remedy += " If decimals have commas, separate the cells with semicolons."
            raise ModelError(
                f"{path}, line {line}, column {stray[0] + 1}: {cells[stray[0]]!r} is under no "
                f"heading. {remedy}"
            )
        if delimiter == " " and len(cells) < len(headings):
            raise ModelError(
                f"{path}, line {line}, column {len(cells) + 1}: a cell is missing, and spaces do "
                "not show which. Write nan in its place."
            )
