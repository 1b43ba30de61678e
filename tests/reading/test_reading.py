import csv
import datetime
import io
import os

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nlsp_cli.datasets.inspection import inspect
from nlsp_cli.errors import InputError
from nlsp_cli.reading import reader
from nlsp_cli.reading.formats.archives import MOST_BYTES
from nlsp_cli.reading.options import Reading


def read(path, **options):
    return {
        c.name: c.checked().values.tolist()
        for c in reader.read_table(path, Reading(**options)).columns
    }


ROWS = "1,10.5\n2,20\n4,-3\n"
PROSE = "".join(
    f"Note {n}: measured at 1.5 m, in 0.1 degrees; see part {n}, below\n" for n in range(50)
)
SAME_TABLE = {
    "clean": f"x,y\n{ROWS}",
    "no last newline": f"x,y\n{ROWS}".strip(),
    "title": f"Station De Bilt, Netherlands\n\nx,y\n{ROWS}",
    "padded title": f"Rainfall,\n,\nx,y\n{ROWS},\nSource: the archive,\n",
    "metadata": f'"Latitude: ","52"\n"Height: ","2"\nx,y\n{ROWS}',
    "comments": "# one\n% two, three\nx,y\n1,10.5\n# a remark, here\n2,20\n4,-3\n# end\n",
    "commented header": f"{PROSE}\n# x,   y\n\n{ROWS}",
    "units": f"x,y\nmm,°C\n{ROWS}",
    "bracketed units": f"x,y\n,[furlongs]\n{ROWS}",
    "units in cells": "x,y\n1,10.5 mm\n2,20 mm\n4,-3 mm\n",
    "empty rows": "\n\nx,y\n\n1,10.5\n,\n2,20\n  \n4,-3\n\n",
    "footer": f"x,y\n{ROWS}Total,27.5\n\nValues are provisional, and may change\n",
    "trailing separator": "x,y\n1,10.5,\n2,20,\n4,-3,\n",
    "some trailing separators": "x,y,\n1,10.5\n2,20,\n4,-3\n",
    "semicolons": "x;y\n1;10,5\n2;20\n4;-3\n",
    "quoted decimal commas": 'x,y\n"1","10,5"\n"2","20"\n"4","−3"\n',
    "tabs": "x\ty\r\n1\t10.5\r\n2\t20\r\n4\t-3\r\n",
    "spaces": "My data\n  x     y\n-----------\n  1  10.5\n  2    20\n  4    -3\n",
    "names, units and processing": f'"logger","7"\n"x","y"\n"Deg C","%"\n"Avg","Smp"\n{ROWS}',
    "metadata of the same shape": f"lat,lon\n59.9,10.7\n\nx,y\n{ROWS}\n\n\n",
    "summary rows": f"x,y\n{ROWS}\nMean,9.2\nSD,11.5\n",
    "padded notes": f"x,y\n{ROWS},\nNotes,\nRain,in tenths\n",
    "old Mac": "x,y\r1,10.5\r2,20\r4,-3\r",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_layouts_give_the_same_table(text, write):
    assert read(write(text)) == {"x": [1, 2, 4], "y": [10.5, 20, -3]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_encodings_with_and_without_a_header(encoding, write):
    rows = "1700;8,3\n1701;18,3\n"
    assert read(write(f"År;Nedbør\n{rows}".encode(encoding))) == {
        "År": [1700, 1701],
        "Nedbør": [8.3, 18.3],
    }
    assert list(read(write(rows.encode(encoding))).values()) == [[1700, 1701], [8.3, 18.3]]


def test_a_workbook_with_notes_all_round(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    days = [[None, datetime.date(2020, 1, day), day / 2] for day in (1, 2, 3)]
    for row in [
        ["Rain"],
        [],
        [None, "date", "rain"],
        [None, None, "mm"],
        *days,
        [],
        ["Source: us"],
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    table = reader.read_table("book.xlsx")
    assert [(column.name, column.kind) for column in table.columns] == [
        ("date", "date"),
        ("rain", "number"),
    ]
    assert table.columns[1].values.tolist() == [0.5, 1, 1.5]
    assert table.lines.tolist() == [5, 6, 7]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read("book.xlsx", sheet="Date")


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Lake A, Norway\nflow (m3/s),RH (%)\n1.5,2\n2.5,1\n", ["flow (m3/s)", "RH (%)"], 2),
        ("Sunspots\nyear,count\n1700,5.5\n1701,11\n", ["year", "count"], 2),
        ("site,no3\nA,<0.1\nB,2.5\nC,3.1\n", ["site", "no3"], 3),
        ("site,y\nA: wet,1\nB,2\nSE,3\nD: dry,4\nZ,\n", ["site", "y"], 5),
        ("site,y\nA,1\nSE,2\nTotal,3\nSD,1\n", ["site", "y"], 2),
        ("country,1990,2000\nNO,1.5,2.5\nSE,2.5,3.1\n", ["country", "1990", "2000"], 2),
        ("0,1\n1.9,0.3\n0.1,2.8\n", ["0", "1"], 2),
        ("0,1\n1,2.5\n2,3.5\n", ["column 1", "column 2"], 3),
        ("t,flag,flag\n1,a,b\n2,a,b\n", ["t", "flag (column 2)", "flag (column 3)"], 2),
    ],
)
def test_names_and_rows_that_could_be_taken_for_each_other(text, names, rows, write):
    table = reader.read_table(write(text))
    assert ([column.name for column in table.columns], len(table)) == (names, rows)


@pytest.mark.parametrize("fill", ["9.96921e36", "-99.90000153", "999.0"])
def test_fill_values_are_missing(fill, write):
    assert_array_equal(read(write(f"t\n10.5\n{fill}\n12\n"))["t"], [10.5, np.nan, 12])


def test_row_names_without_a_heading(write):
    table = reader.read_table(write('"x" "y"\n"3" 1.5 10\n"7" 2.5 20\n"8" 0.5 40\n'))
    assert table.columns[0].aside == "row counter"
    assert table.column("y", "").values.tolist() == [10, 20, 40]


def test_a_quoted_line_break_keeps_later_line_numbers(write):
    table = reader.read_table(write('note,y\n"two\nlines",1\nplain,2\nlast,3\n'))
    assert table.lines.tolist() == [2, 4, 5]
    assert table.columns[1].values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 3.*'z'"),
        ("x,y,z\n4,5\n1,2,3\n6,7,8\n9,1,2\n", "line 2.*'z'"),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "line 3.*'y'"),
        ("x,y\n1,2\n\n3,4,5,6,7\n6,7\n8,9\n", "line 4.*'y'"),
        ("x,y\n1,2\n3,n/a?\n5,6\n", r"line 3, column 'y'.*n/a\?"),
        ("x,y\n3,n/a?\n1,2\n5,6\n", "line 2, column 'y'"),
        ("x,y\n1,2\n5,6\n3,n/a?\n", "line 4, column 'y'"),
        ("x,y\n1,2\n3,inf\n5,6\n", "line 3, column 'y'"),
        ('x,y\n1,2\n3,"4\n5,6\n7,8\n', "line 3.*quotation"),
        ('x,y\n1,"1,234"\n2,"2,345"\n', "`decimal`"),
        ("rain\n8,3\n9,1\n7,2\n", "`decimal`"),
        ("x,y\n1e-170,1\n3e-170,2\n", "limit"),
        ("", "empty"),
        ("x,y\n", "no rows"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04 and no more", "workbook"),
    ],
)
def test_faults_are_named(content, message, write):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_an_oversized_file_is_refused_unread(write):
    path = write("x,y\n")
    os.truncate(path, MOST_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read(path)


@pytest.mark.parametrize("code", [-99.9, -99.99, -999, -9999])
def test_missing_codes_are_found_only_far_from_the_rest(code, write):
    spread = [-12_000, -5_000, code, 300, 9_000]
    columns = reader.read_table(write({"rain": [0, 300, code, 2, -1], "wide": spread})).columns
    assert_array_equal(columns[0].values, [0, 300, np.nan, 2, -1])
    assert columns[0].changes == {(f"{code:g}", "missing"): 1}
    assert columns[1].values.tolist() == spread


def test_missing_codes_can_be_given(write):
    found = read(write("a,b\n-1,-1\nM,2\n3,4\n5,6\n"), missing=["M", "B=-1"])
    assert_array_equal(list(found.values()), [[-1, np.nan, 3, 5], [np.nan, 2, 4, 6]])


@given(
    st.integers(2, 5).flatmap(
        lambda width: st.lists(
            st.lists(st.integers(-40, 380), min_size=width, max_size=width),
            min_size=2,
            max_size=9,
        )
    ),
    st.sampled_from(
        [
            (",", "."),
            (";", ","),
            (";", "."),
            ("\t", ","),
            ("\t", "."),
            (" ", "."),
            (" ", ","),
            ("|", "."),
        ]
    ),
    st.sampled_from(["", "A title\n\n", "# one\n# two\n", "Station: 260\n"]),
    st.sampled_from(["", "\n\n", "\nEnd of the record\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_table_comes_back_as_it_was_written(write, steps, marks, above, below, quoting):
    # So few numbers on this grid can hold neither a customary code nor a stray.
    numbers, text = np.array(steps) * 2.37, io.StringIO()
    names = [f"name{place}" for place in range(numbers.shape[1])]
    rows = [[f"{number:.2f}".replace(".", marks[1]) for number in row] for row in numbers]
    csv.writer(text, delimiter=marks[0], quoting=quoting).writerows([names, *rows])
    found = read(write(above + text.getvalue() + below))
    assert list(found) == names
    assert_allclose(np.array(list(found.values())).T, numbers)


PIECES = [
    "1",
    "2.5",
    "3,5",
    "x",
    "y",
    "NA",
    "",
    "-999",
    "2020-01-01",
    "01/02/2020",
    "1999",
    "10:30",
    "1e400",
    "#",
    "é",
    "mm",
]
BETWEEN = [",", ",", ";", "\t", " ", "\n", "\n", '"', "\r", ":", "%"]


@given(
    st.lists(st.sampled_from(PIECES + BETWEEN), max_size=60).map("".join) | st.binary(max_size=60)
)
def test_any_file_gives_a_table_or_one_message(write, content):
    try:
        found = inspect(write(content), Reading())
    except InputError as error:
        assert "data.csv" in str(error)
    else:
        assert all(0 <= column["missing"] <= found["rows"] for column in found["columns"])
