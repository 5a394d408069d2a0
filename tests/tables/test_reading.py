"""Files as spreadsheets save them give the clean file's numbers, or a message with the place."""

import numpy as np
import pytest

from modelgen import ModelError
from modelgen.tables.reading import read_table

KNOWN = ["t", "y", "y_dot"]
CLEAN = "t,y,y_dot\n0,1.125,-0.25\n0.5,1250.5,1e-05\n"
VALUES = {"t": [0, 0.5], "y": [1.125, 1250.5], "y_dot": [-0.25, 1e-5]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, known=KNOWN):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, known)

    return read


def lists(columns):
    return {name: values.tolist() for name, values in columns.values.items()}


SAVED_FORMS = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": EUROPEAN.encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-be"),
    "Windows-1252": ("Température\n" + CLEAN).encode("cp1252"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Shift JIS": ("測定データ、落球\n" + CLEAN).encode("shift_jis"),
    "Windows-1250": ("Pomiar zażółć\n" + CLEAN).encode("cp1250"),
    "ended by a zero": CLEAN + "# end\n" * 20 + "\0",
    "ended by DOS": CLEAN + "# end\n" * 20 + "\x1a",
    "one sign that is not ASCII, far down": (CLEAN + "# end\n" * 50_000 + "# 20°").encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "titles": "Drop test of y, run 3\nt,0.5\ny,,\n\n" + CLEAN,
    "title with commas above semicolons": "Lab 2, bench 4, t, Monday\n" + EUROPEAN,
    "Excel's sep line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "case and spaces": CLEAN.replace("t,y,y_dot", " T , Y,Y Dot "),
    "units in the header": CLEAN.replace("t,y,y_dot", "t (s),y [m],y_dot (m/s)"),
    "row of units": CLEAN.replace("y_dot\n", "y_dot\ns,m,[m/s]\n"),
    "comments": "# " + CLEAN + "# done\n",
    "thousands": EUROPEAN.replace("1250", "1.250"),
    "typeset minus": CLEAN.replace("-", "−"),
    "data frame's index": ",t,y,y_dot\n0,0,1.125,-0.25\n1,0.5,1250.5,1e-05\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_form_gives_the_clean_numbers(read, form):
    columns = read(SAVED_FORMS[form])
    assert lists(columns) == VALUES
    assert columns.unknown == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["°\nµ\n–1\n", "°\nµ\n–1\n\n", "é\nt\tµ\n0\t–1\n", "t,µ\r0,-1"])
def test_a_table_too_short_to_have_a_language_is_read(read, text, encoding):
    assert lists(read(text.encode(encoding), ["t", "µ"]))["µ"] == [-1]


def test_lone_column_may_have_decimal_commas(read):
    assert lists(read("y\n0,5\n2\n")) == {"y": [0.5, 2]}


def test_empty_cells_are_nan_and_rows_keep_their_lines(read):
    columns = read("Title\nt,y\n0,\n\n1,n/a\n2\n3,4\n")
    np.testing.assert_array_equal(columns.values["y"], [np.nan, np.nan, np.nan, 4])
    assert columns.lines == [3, 5, 6, 7]


def test_unknown_column_may_hold_text(read):
    columns = read('note,t\n"a, b\nc",1\n#2,2\n')
    assert lists(columns) == {"t": [1, 2]}
    assert columns.unknown == ["note"]


def test_exact_case_wins(read):
    assert lists(read("M,m\n1,2\n", ["m", "M"])) == {"M": [1], "m": [2]}
    columns = read("T,t\n20,1\n")
    assert (lists(columns), columns.unknown) == ({"t": [1]}, ["T"])


def test_name_guarded_against_formulas_is_matched(read):
    assert lists(read("'=a\n1\n", ["=a"])) == {"=a": [1]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,y\n0,1\n1,abc\n", r"line 3, column 2 \('y'\): 'abc' is not a number"),
        ("t,y\nabc,def\n1,2\n", "line 2, column 1"),
        ("t,y\n#DIV/0!,1\n", "line 2, column 1"),
        ("t,y\n0,1e999\n", "line 2, column 2"),
        ("t,y\n0,2²\n", "line 2, column 2"),
        ('t,y\n0,"1,234"\n', "line 2, column 2.*1.234 or 1234"),
        ("t;y\n0,5;1.234\n", "line 2, column 2.*1.234 or 1234"),
        ("t,y\n0,5,1,25\n", "line 2, column 3.*semicolons"),
        ("t,y,y\n0,1,2\n", "line 1: column 2 and column 3 are both 'y'"),
        ("t,AB\n0,1\n", "line 1, column 2: 'AB' could be 'ab' or 'Ab'"),
        ("t y ab\n0 1 2\n1 2\n", "line 3, column 3"),
        ('t,note\n0,"open\n1,x\n', "line 2.*quotation"),
        ("Title\nspeed,height\n1,2\n", "line 2: no column of 'speed,height'"),
        ("t,y\n", "no rows"),
        ("", "empty"),
        (b"PK\x03\x04sheet", "Save the sheet as CSV"),
        (CLEAN + "\0\0\0", "control characters.*UTF-8"),
        ("y\r1".encode("utf-16-be"), "control characters.*UTF-8"),
    ],
)
def test_doubtful_file_is_refused_with_the_place(read, content, message):
    with pytest.raises(ModelError, match=message):
        read(content, ["t", "y", "ab", "Ab"])


def test_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match="absent.csv"):
        read_table(tmp_path / "absent.csv", KNOWN)
