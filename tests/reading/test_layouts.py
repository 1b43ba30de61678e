"""Rows that could be taken for something else, other shapes of table, and random layouts."""

import csv
import io
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest

from nlsp_cli.errors import InputError

MONTHS = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("average,3.5\naverage,1.25\n", 5),
        ("average,3.5\n", 4),
        ("Average,2.33\n", 3),
        ("Total,7\nMean,2.3\nSD,1.5\n", 3),
    ],
)
def test_a_last_row_is_a_summary_only_if_it_sums_up(ending, rows, table):
    found = table(f"grade,x\npoor,1\ngood,2\npoor,4\n{ending}")
    assert len(found) == rows
    assert len(found.skipped.get("summary", ())) == 3 + ending.count("\n") - rows


@pytest.mark.parametrize("key", ["2020-01-0{}", "{}", "site{}"])
def test_first_rows_of_words_are_rows(key, table):
    rows = [f"{key.format(n)},{'off,off' if n < 3 else f'{n}.5,2.5'}\n" for n in range(1, 9)]
    found = table("key,wind,sun\n" + "".join(rows))
    assert ([column.name for column in found.columns], len(found)) == (["key", "wind", "sun"], 8)
    assert "line 2, column 'wind': 'off'" in found.columns[1].fault


def test_other_rows_of_words_stay_in_the_table(table):
    rows = "".join(f"{'AB'[n % 2]},{n}.5,{n}\n" for n in range(8))
    assert "line 2" in table(f"site,a,b\nA,off,error\n{rows}").columns[1].fault
    assert "line 5" in table("a,b,c\n1,2,3\n2,3,4\n3,4,5\noff,off,3\n").columns[0].fault
    mostly_off = table({"x": range(30), "y": ["off"] * 22 + list(range(8))}).columns[1]
    assert "line 2" in mostly_off.fault


def test_numbers_among_a_workbook_s_text_keep_their_value(values):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["x", "y"], [1, "2,5"], [2, 1.234], [3, "0,75"]]:
        book.active.append(row)
    book.save(file)
    assert values(file.getvalue())["y"] == [2.5, 1.234, 0.75]


def test_a_header_may_come_again_and_may_hold_numbers(values):
    assert values("x,y\n1,2\nx,y\n3,4\n") == {"x": [1, 3], "y": [2, 4]}
    assert list(values("Winds\nday,850,500\n1,2.5,3.5\n2,1.5,4.5\n")) == ["day", "850", "500"]


def test_units_are_kept(table):
    assert [c.unit for c in table("x,y\n[mm],°C\n1,2\n3,4\n").columns] == ["mm", "°C"]
    assert [c.unit for c in table("x,y\n1 mm,2\n3 mm,4\n").columns] == ["mm", ""]


def test_merged_cells_hold_for_each_of_their_rows(values):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["site", "y"], [7, 1], [None, 2], [9, 3], [None, 4], [None, 5]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(file)
    assert values(file.getvalue()) == {"site": [7, 7, 9, 9, None], "y": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize("header", ["", f"Year,{MONTHS}\n", "yr,1,2,3,4,5,6,7,8,9,10,11,12\n"])
def test_a_year_by_month_grid_is_a_monthly_series(header, values):
    series = np.arange(27) + 0.5
    rows = (",".join(map(str, [2000 + n, *series[12 * n : 12 * n + 12]])) for n in range(3))
    text = header + "\n".join(rows)
    found = values(text)
    assert found["value"] == series.tolist()
    assert (found["year"][12], found["month"][12]) == (2001, 1)
    assert len(values(text, target="13")) == 13


def test_a_long_list_gets_a_column_for_each_element(values):
    text = (
        "date,variable,value,unit\n2020-01-01,t,5,C\n2020-01-01,rain,1,mm\n"
        "2020-01-02,rain,0,mm\n2020-01-02,t,-999,C\n"
    )
    assert list(values(text).items())[1:] == [("t", [5, None]), ("rain", [1, 0])]
    assert values(text, where="variable=rain")["value"] == [1, 0]


def test_reshaping_accounts_for_the_lines_and_columns_that_it_drops(table):
    grid = table(f"Year,{MONTHS}\n1999{',-999' * 12}\n2000{',1.5' * 11},-999\n")
    assert (set(grid.lines), grid.skipped["no values"].tolist()) == ({3}, [2])
    long = table("date,variable,value,unit\n2020-01-01,t,5,C\n2020-01-01,rain,1,mm\n")
    assert "without unit" in long.notes[0]


def random_file(rng):
    """A table in a random layout: its bytes, its names or None, its columns, and its lines."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    separator, point = pick((",", "."), (";", ","), (";", "."), ("\t", pick(*".,")), (" ", "."))
    length, has_header = rng.integers(3, 40), rng.random() < 0.85
    columns, written = [], []
    kinds = [pick("date", "text", "number"), *rng.choice(["number", "whole", "text"], 3)]
    for kind in [*kinds[: rng.integers(1, 5)], "number"]:
        if kind == "date":
            days = pd.date_range(f"{rng.integers(1950, 2030)}-03-13", periods=length)
            column = ((days - pd.Timestamp(0)) // pd.Timedelta("1s")).tolist()
            cells = list(days.strftime(pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y")))
            if days[-1].year >= 2040:
                cells = list(days.strftime("%d.%m.%Y"))
        elif kind == "text":
            cells = column = rng.choice(["poor", "average", "Ås", "mean", "B2"], length).tolist()
        else:
            decimals = 0 if kind == "whole" else pick(1, 2, 4)
            column = rng.uniform(pick(-40, 0, 20), 45, length).round(decimals).tolist()
            cells = [f"{number:.{decimals}f}".replace(".", point) for number in column]
            gap = pick("NA", "NaN", "-999", "---", "NA" if separator == " " else "")
            for row in np.flatnonzero(rng.random(length) < pick(0, 0, 0.15))[: length // 3]:
                if len(columns):  # a row keeps its first cell, so that it is never blank
                    column[row], cells[row] = None, gap
        columns.append(column)
        written.append(cells)

    names = [pick("rain", "Temp", "x_", "nedbør") + "abcde"[n] for n in range(len(columns))]
    body = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(body, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([names] if has_header else [])
    writer.writerows([["[mm]"] * len(names)] if has_header and rng.random() < 0.2 else [])
    for row in zip(*written):
        writer.writerow(row)
        body.write(pick(*[""] * 20, "\n", "# checked by hand, twice\n"))
    above = pick("", "", "Station: 260\n", "Readings of the year, as they came in\n\n", "#\n#\n")
    below = pick("", "", "\n\n", "\nSource: the archive of the station\n", "# end\n")
    text = above + body.getvalue() + below
    content = text.replace("\n", pick("\n", "\r\n")).encode(pick("utf-8", "utf-16", "cp1252"))
    return content, names if has_header else None, columns, text.count("\n")


def test_random_layouts_are_read_back_exactly_or_refused(table):
    outcomes = Counter()
    for seed in range(400):
        content, names, columns, line_count = random_file(np.random.default_rng(seed))
        try:
            found = table(content)
            read = [column.checked() for column in found.columns]
        except InputError as error:
            assert "data.csv" in str(error)
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        got = [
            column.by_level(column.levels, object).tolist()
            if column.kind == "text"
            else [None if np.isnan(value) else value for value in column.values.tolist()]
            for column in read
        ]
        assert got == columns, (seed, content)
        assert ([column.name for column in read] if found.has_header else None) == names, seed
        every_line = np.concatenate([found.lines, *found.skipped.values()])
        assert sorted(every_line) == list(range(1, line_count + 1)), seed
    assert outcomes["refused"] < 0.05 * outcomes["read"]


@pytest.mark.parametrize("separator", ["\t", ", ", "; "])
def test_a_number_in_a_text_does_not_make_spaces_the_separator(separator, values):
    rows = [["site", "a", "b"], *([f"Site {n % 2}", f"{n}.5", str(n * n)] for n in range(6))]
    found = values("\n".join(map(separator.join, rows)))
    assert (list(found), found["b"]) == (rows[0], [0, 1, 4, 9, 16, 25])


def test_a_table_of_texts_with_spaces(table):
    found = table("kind,page\n" + "no search,old\n" * 9 + "new search,test 2\n" * 3)
    assert ([column.name for column in found.columns], len(found)) == (["kind", "page"], 12)


@pytest.mark.parametrize("last", ["T,Bodø", "offline,Oslo"])
def test_a_last_row_that_opens_with_a_word_is_no_footnote(last, table):
    assert "line 5" in table(f"rain,site\n1.5,Oslo\n2,Ås\n0,Oslo\n{last}\n").columns[0].fault


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("Total of all sites,7\n", 3),
        ("Total nitrogen,5\n", 4),
        ("Min,1\nMax,4\n", 3),
        ("Max,3\n", 4),
    ],
)
def test_other_summaries_are_known_by_their_numbers(ending, rows, table):
    assert len(table(f"name,x\nAda,1\nBo,2\nCy,4\n{ending}")) == rows


def test_a_grid_keeps_the_station_before_its_year(values):
    rows = (f"{site},2000,{','.join(str(site + m) for m in range(13))}\n" for site in (100, 200))
    found = values(f"STN,YYYY,{MONTHS},YEAR\n{''.join(rows)}", where="STN=200")
    assert (found["STN"], found["value"]) == ([200] * 12, list(range(200, 212)))


def test_a_header_of_years_and_a_logger_s_three_lines(table):
    years = table("1970,1971,1973\n0,2,53\n1,0,0\n4,4,9\n")
    assert ([column.name for column in years.columns], len(years)) == (["1970", "1971", "1973"], 3)
    assert not table("1970,1985\n1971,2040\n1972,1500\n").has_header
    logged = table("TOA5,Site\nstep,AirT,RH,WD\nRN,,,Deg\n,Smp,Smp,WVc\n1,2.5,80,3\n2,1.5,75,4\n")
    assert [column.name for column in logged.columns] == ["step", "AirT", "RH", "WD"]


def test_a_padded_note_under_named_rows_is_no_row(table):
    assert len(table("site,y\nOslo,1\nBø,2\nÅs,\n,\nNotes,\n")) == 3
    assert len(table("site,x,y\nOslo,1,4\nBø,2,5\nÅs,3,7\nSource: the soil survey,,\n")) == 3


def test_prose_in_a_cell_changes_nothing(table):
    reviews = ["I had 12 of them in 2 days", "Good", "Boxes of 6, 12 and 24", "One\rmore line"]
    found = table({"review": reviews, "score": ["great", "other"] * 2})
    assert ([column.name for column in found.columns], len(found)) == (["review", "score"], 4)


@pytest.mark.parametrize(
    "top", ["Rain report\n\n", "# Source: Oslo\n", "Station,Oslo\nHeight,94\n", "Site\tOslo\n\n"]
)
def test_metadata_does_not_name_a_lone_column(top, values):
    numbers = "5.1\n11.3\n16.2\n23.5\n36.1\n"
    expected = [5.1, 11.3, 16.2, 23.5, 36.1]
    assert values(top + numbers) == {"column 1": expected}
    assert values(f"{top}rain (mm)\n{numbers}") == {"rain (mm)": expected}


def test_commas_between_names_are_no_part_of_them(values):
    assert list(values("% depth, salt\n  1.5  35.1\n  2.5  35.3\n  4.0  35.2\n")) == [
        "depth",
        "salt",
    ]
