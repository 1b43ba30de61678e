import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.datasets.time.windows import Windows
from nlsp_cli.errors import InputError
from nlsp_cli.forecasting.station import cycles_of
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import read_table

DAYS = pd.date_range("1968-12-10", periods=40)


@pytest.fixture
def record(write):
    def load(content, **options):
        return Record.of(read_table(write(content), Reading(**options)), Reading(**options), True)

    return load


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%Y%m%dT0000",
        "%a %d %b %Y",
        "%Y-%j",
        "%Y-%m-%d 12:00 AM",
        "%Y-%m-%dT00:00+02:00",
    ],
)
def test_date_spellings(form, record):
    assert_array_equal(record({"when": DAYS.strftime(form), "y": range(40)}).calendar.times, DAYS)


def test_dates_in_several_columns_with_or_without_names(record):
    assert_array_equal(
        record({"Year": DAYS.year, "Month": DAYS.month, "Day": DAYS.day, "y": 0.5}).calendar.times,
        DAYS,
    )
    assert_array_equal(
        record("".join(f"{day:%Y\t%m\t%d}\t0.5\n" for day in DAYS)).calendar.times, DAYS
    )


@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%Y"])
def test_a_given_format_applies_to_the_digits_as_written(form, record):
    days = pd.date_range("2005-01-01", periods=9)
    assert_array_equal(
        record({"date": days.strftime(form), "y": 0.5}, date_format=form).calendar.times, days
    )


def test_a_year_with_its_day_and_a_date_with_its_clock(record):
    assert_array_equal(
        record({"YEAR": DAYS.year, "DOY": DAYS.day_of_year, "y": 0.5}).calendar.times, DAYS
    )
    hours = pd.date_range("2020-01-01", periods=30, freq="h")
    assert_array_equal(
        record({"date": hours.date, "time": hours.strftime("%H%M"), "y": 0.5}).calendar.times, hours
    )


def test_day_and_month_are_never_guessed_apart(record):
    firsts = {"date": [f"01/{month:02}/2020" for month in range(1, 13)], "y": range(12)}
    with pytest.raises(InputError, match="`date_format`"):
        record(firsts)
    assert record(firsts, date_format="%d/%m/%Y").calendar.step_name == "month"


@pytest.mark.parametrize(
    ("times", "step", "first"),
    [
        (1700.5 + np.arange(30), "year", "1700"),
        (np.round(1958 + (np.arange(30) + 2.5) / 12, 3), "month", "1958-03"),
        (np.round(1958 + np.arange(30) / 12, 2), "month", "1958-01"),
        (pd.date_range("2001-01-31", periods=30, freq="ME"), "month", "2001-01"),
        (pd.date_range("2001-01-01", periods=30, freq="3h"), "3 hours", "2001-01-01T00:00"),
        (
            pd.date_range("2021-10-30 12:00", periods=30, freq="h", tz="Europe/Oslo"),
            "hour",
            "2021-10-30T12:00",
        ),
    ],
)
def test_the_step_of_a_record(times, step, first, record):
    calendar = record({"time": times, "y": 0.5}).calendar
    assert (calendar.step_name, str(calendar.times[0]), len(calendar)) == (step, first, 30)


def test_rows_are_sorted_and_gaps_kept(record):
    found = record("date,y\n2020-01-05,5\n2020-01-02,2\n2020-01-01,1\n")
    assert_array_equal(found.on_calendar(found.table.columns[1], ""), [1, 2, np.nan, np.nan, 5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,y\n2020-01-01,1\n2020-01-02,2\n2020-01-02,3\n", "2020-01-02.*twice.*3 and 4"),
        ("date,y\n2020-01-01,1\n2020-01-08,2\n2020-01-15,3\n2020-01-18,3\n", "line 5.*irregular"),
        ("date,y\n2020-02-28,1\n2020-02-29,2\n2020-02-30,3\n", "line 4.*no such date"),
        ("x,y\n1,2\n5,3\n", "`time`"),
        ("date,y\nweek one,2\nweek two,3\n", "`date_format`"),
    ],
)
def test_faults_in_time_are_named(text, message, record):
    with pytest.raises(InputError, match=message):
        record(text)


@pytest.mark.parametrize(
    ("first", "last"), [(1961, 1978), (1970, 2024), (2005, 2030), (1925, 2001), (1890, 2010)]
)
def test_two_digit_years_form_the_shortest_run(first, last, record, rng):
    days = pd.date_range(f"{first}-01-01", f"{last}-12-01", freq="MS") + pd.Timedelta(days=14)
    written = days if last - first > 99 else days[rng.permutation(len(days))]
    if last - first > 99:  # the dates of such a record repeat, so each year has its own day
        written = days = days + pd.to_timedelta((days.year - first) // 100, "D")
    found = record({"date": written.strftime("%d-%b-%y"), "y": 0.5})
    assert_array_equal(np.sort(found.timeline.values), days)


@pytest.mark.parametrize(
    ("hours", "by_wall_clock", "start", "day_length"),
    [
        (6, True, "2020-03-28", 4),
        (1, False, "2020-03-28", 23),
        (1, False, "2020-10-24", 25),
    ],
)
def test_summer_time_keeps_local_days(hours, by_wall_clock, start, day_length, record):
    zone = None if by_wall_clock else "Europe/Oslo"
    times = pd.date_range(start, periods=80, freq=f"{hours}h", tz=zone)
    times = times.tz_localize("Europe/Oslo") if by_wall_clock else times
    calendar = record({"time": times, "y": 0.5}).calendar
    assert_array_equal(calendar.times, times.tz_localize(None))
    days = Windows.of(calendar, "day", "")
    assert days.full[1] == np.sum(days.number == 1) == day_length


def test_season_names_are_their_middle_months(record):
    seasons = "DJF JFM FMA MAM AMJ MJJ JJA JAS ASO SON OND NDJ"
    found = record({"SEAS": seasons.split() * 2, "YR": np.repeat([1991, 1992], 12), "y": 0.5})
    assert (found.timeline.span(), len(found.calendar)) == ("1991-01 to 1992-12", 24)


def test_weekends_are_not_gaps_in_a_record_of_weekdays(record):
    days = pd.bdate_range("2021-07-01", periods=26)
    calendar = record({"date": days[:22].delete(5), "y": 0.5}).calendar
    assert (len(calendar), cycles_of(calendar)["weekly"]) == (22, 5)
    assert_array_equal(calendar.at(np.arange(26)), days)
    assert Windows.of(calendar, "month", "").full.tolist() == [22]


@pytest.mark.parametrize("form", ["{},{},{},", "{}-{:02}-{:02},", "{}{:02}{:02},"])
def test_months_padded_to_31_days(form, record):
    header = "year,month,day,y\n" if form.count(",") > 1 else "date,y\n"
    rows = [
        form.format(1971, month, day) + ("-99.9" if (month, day) == (4, 31) else f"{day}.5")
        for month in (4, 5)
        for day in range(1, 32)
    ]
    found = record(header + "\n".join(rows))
    assert (found.timeline.padding, len(found.calendar), len(found.rows)) == (1, 61, 61)
    with pytest.raises(InputError, match=r"line 32.*no such date"):
        record(header + "\n".join(rows).replace("-99.9", "7.5"))


def test_a_model_s_calendars_have_no_gaps(record):
    days = [f"{y}-{m:02}-{d:02}" for y in (2031, 2032) for m in range(1, 13) for d in range(1, 31)]
    calendar = record({"date": days, "y": 0.5}).calendar
    months = Windows.of(calendar, "month", "")
    assert_array_equal(months.number, np.arange(720) // 30)
    assert set(months.full) == {30}
    real = pd.date_range("2031-01-01", "2037-12-31")
    no_leap = record({"date": real[real.strftime("%m%d") != "0229"], "y": 0.5})
    assert len(no_leap.calendar) == 7 * 365


def test_dates_may_repeat_in_a_table_and_time_may_be_ignored(table):
    text = "date,y\n2020-01-02,1\n2020-01-01,2\n2020-01-02,3\n"
    found = find_time(table(text), Reading())
    assert found.timeline.columns == ("date",)
    assert "lines 2 and 4" in found.repeat
    untimed = Record.of(table(text, time="none"), Reading(), needs_time=False)
    assert untimed.on_calendar(untimed.table.columns[1], "").tolist() == [1, 2, 3]


@pytest.mark.parametrize("clock", [" %H:%M", " %H:%M:%S"])
def test_midnight_may_be_written_without_its_clock(clock, record):
    times = pd.date_range("2020-01-12", periods=12, freq="6h")
    written = [time.strftime("%d/%m/%Y" + (clock if time.hour else "")) for time in times]
    assert_array_equal(record({"date": written, "y": 0.5}).calendar.times, times)


@pytest.mark.parametrize(("first", "last"), [(1985, 2015), (2000, 2010)])
def test_a_winter_is_its_first_year_and_a_longer_period_a_category(first, last, record, table):
    winters = [f"{year}-{(year + 1) % 100:02}" for year in range(first, last + 1)]
    assert record({"winter": winters, "y": 0.5}).timeline.span() == f"{first} to {last}"
    assert table({"built": ["1960-64", "1965-69"], "y": 0.5}).columns[0].kind == "text"


def test_days_without_a_year_are_not_read_as_years(record):
    days = pd.date_range("2021-01-01", periods=50).strftime("%b-%d")
    with pytest.raises(InputError, match="may be a day"):
        record({"date": days, "y": range(50)})
    months = pd.date_range("2001-01-01", periods=50, freq="MS").strftime("%b-%y")
    assert record({"date": months, "y": range(50)}).calendar.step_name == "month"


def test_a_date_of_birth_is_not_the_time(table):
    columns = {"dob": DAYS - pd.Timedelta(days=9_000), "wed": DAYS[:20].repeat(2), "y": 0.5}
    assert find_time(table(columns), Reading()).timeline.columns == ("wed",)


def test_a_year_that_comes_first_is_known_by_the_order_of_the_rows(record):
    days = pd.date_range("2021-04-08", periods=60)
    assert_array_equal(record({"date": days.strftime("%y.%m.%d"), "y": 0.5}).calendar.times, days)
