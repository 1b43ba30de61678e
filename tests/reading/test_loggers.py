"""Series as loggers and people write them are read back exactly, or get advice that works."""

import io
import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nlsp_cli import api
from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.errors import InputError

STEPS = ["10s", "1min", "10min", "15min", "30min", "45min", "1h", "3h", "6h", "D", "7D", "MS", "QS"]
ZONES = ["Europe/Oslo", "America/Chicago", "Australia/Sydney"]
DAY_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y.%m.%d", "%d %b %Y", "%Y/%m/%d"]
DAY_PARTS = [("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y")]


def draw_times(rng):
    """Even times, in a zone with summer time or in none, and the length of their step."""
    step = str(rng.choice(STEPS))
    if not step.endswith(("s", "min", "h")):
        start = pd.Timestamp("1985") + pd.Timedelta(days=rng.integers(3_000))
        return pd.date_range(start, periods=rng.integers(40, 120), freq=step), None
    length, count = pd.Timedelta(step), rng.integers(100, 400)
    if step in ("10min", "15min", "30min", "1h") and rng.random() < 0.6:
        hours = pd.date_range("2021-01-01", "2022-01-01", freq="h", tz=str(rng.choice(ZONES)))
        shifts = np.diff(hours.tz_localize(None)) - np.timedelta64(1, "h")
        autumn = hours[shifts.argmin()]
        if step == "1h" and rng.random() < 0.3:  # through spring too, and a second autumn
            count = 10_000
        return pd.date_range(autumn - 50 * length, periods=count, freq=step), length
    start = pd.Timestamp("2019") + pd.Timedelta(minutes=rng.choice([0, 53]), days=rng.integers(900))
    return pd.date_range(start, periods=count, freq=step), length


def spelled(times, clocked, rng):
    """Columns that state the times, and the form of their dates."""
    clock, way = " %H:%M:%S" * clocked, rng.integers(5)
    form = str(rng.choice(DAY_FORMS))
    if way == 0 and times.tz:
        return {"stamp": [time.isoformat() for time in times]}, None
    times = times.tz_localize(None)
    if way == 1 and clocked:
        return {"day": times.strftime(form), "clock": times.strftime(clock.strip())}, form
    if way == 2:
        return {"time": ((times - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).round(7)}, None
    if way == 3 and not clocked and times.day.max() >= 28:
        order = DAY_PARTS[rng.integers(len(DAY_PARTS))] if times.freqstr == "D" else DAY_PARTS[0]
        return {name: times.strftime(part) for name, part in zip("abc", order)}, None
    return {"when": times.strftime(form + clock)}, form + clock


@pytest.mark.parametrize("seed", range(100))
def test_a_series_is_read_back(seed, table):
    rng = np.random.default_rng(seed)
    times, length = draw_times(rng)
    values = rng.normal(size=len(times)).round(4)
    kept = rng.random(len(times)) > rng.choice([0, 0.05, 0.3])
    kept[[0, -1]] = True
    # Without a zone, only whole nights can show on which of them the clock changed.
    changing = (times.day_of_week == 6) & (times.hour < 5) & bool(times.tz)
    kept |= changing
    written, most = times, 0
    if length and rng.random() < 0.5:
        most = int(length.total_seconds() * rng.choice([0.01, 0.1]))
        jitter = rng.integers(-most, most + 1, len(times))
        written += pd.to_timedelta(np.where(changing, np.abs(jitter), jitter), "s")
    columns, form = spelled(written, bool(length), rng)
    frame = pd.DataFrame(columns | {"y": values})[kept]
    text = frame[:: rng.choice([1, 1, -1])].to_csv(index=False)

    def read(**flags):
        found = table(text, **flags)
        return Record.of(found, found.options, needs_time=True)

    try:
        record = read()
    except InputError as question:
        advice = re.search(r"Give --date-format (.+)\.$", question.with_flags)
        assert advice and form in shlex.split(advice[1]), question
        record = read(date_format=form)
    series = record.on_calendar(record.table.named("y"), "")
    assert_allclose(series, np.where(kept, values, np.nan))
    # Under jitter, a logger that is set to 53 minutes past cannot be told from one set to 55.
    (late,) = set((record.calendar.times - times.tz_localize(None)).total_seconds())
    assert abs(late) <= (2 * most if times[0].minute == 53 else 0)


@pytest.mark.parametrize("seed", range(12))
def test_uneven_times_get_a_step_that_works(seed, table):
    rng = np.random.default_rng(seed)
    gaps = rng.uniform(0.2, 1, 200) * pd.Timedelta(str(rng.choice(["20min", "9h", "5D", "20D"])))
    times = (pd.Timestamp("2001-03-07") + pd.to_timedelta(gaps.cumsum())).round("min")
    series = pd.Series(rng.normal(size=200), times.rename("time"), name="y")
    found = table(series.to_csv())
    with pytest.raises(InputError, match="irregular") as question:
        Record.of(found, found.options, needs_time=True)
    step = re.search(r"--step (\w+)", question.value.with_flags)[1]
    found = table(series.to_csv(), step=step)
    record = Record.of(found, found.options, needs_time=True)
    rule = {"hour": "h", "day": "D", "week": "W-MON", "month": "MS"}[step]
    means = series.resample(rule, closed="left", label="left").mean()
    assert_array_equal(record.calendar.times, means.index)
    assert_allclose(record.on_calendar(found.named("y"), ""), means)


@pytest.fixture
def record(table):
    def load(content, **flags):
        found = table(content, **flags)
        return Record.of(found, found.options, needs_time=True)

    return load


def hourly(count=48, start="2022-06-01"):
    times = pd.date_range(start, periods=count, freq="h")
    return pd.DataFrame({"time": times, "y": np.arange(count) + 0.5})


def series_of(found):
    return found.on_calendar(found.table.named("y"), "")


def advice(call):
    """The question that a call raises, and each flag that it names, as arguments."""
    with pytest.raises(InputError) as question:
        call()
    text = question.value.with_flags
    flags = re.findall(r"--([a-z-]+) (\S+?)[.,]?(?= |$)", text)
    return text, [{name.replace("-", "_"): value} for name, value in flags if name != "join"]


def test_rows_off_the_step_or_without_a_measurement_are_set_aside(record):
    frame = hourly()
    odd = "2022-06-01 03:20:00,99.5\n2022-06-01 05:00:00,5.5\n2022-06-02 23:37:34,\n"
    found = record(frame.to_csv(index=False) + odd + "2022-06-01 07:00:00,\n")
    assert_array_equal(series_of(found), frame.y)
    lines = " ".join(found.source([found.table.named("y")], "").lines)
    for phrase in (
        "48 rows used;",
        "2 rows without a measurement (lines 52, 53)",
        "1 row off the step (line 50)",
        "1 row given twice (line 51)",
    ):
        assert phrase in lines


def test_a_logger_that_is_restarted_between_two_steps_stays_one_series(record):
    frame = hourly()
    frame.loc[30:, "time"] += pd.Timedelta("22min")
    found = record(frame.to_csv(index=False))
    assert_array_equal(series_of(found), frame.y)
    assert found.notes == ("Rounded to the step of 1 hour: 18 times, by at most 22 minutes.",)


def test_every_command_has_the_rounded_times(write, table):
    frame = hourly().assign(x=np.arange(48) % 7)
    exact = frame.time.copy()
    frame["time"] -= pd.to_timedelta([0, 1, 0, 2_000] * 12, "ms")
    text = frame.to_csv(index=False)
    assert table(text, where="hour=3").named("y").values.tolist() == [3.5, 27.5]
    result = api.compute("ridge", data=write(text), target="y")
    assert_array_equal(result.tables["predictions"]["time"], exact)
    assert any("12 times, by at most 2 seconds" in line for line in result.source.lines)


@pytest.mark.parametrize("form", ["{:%Y%m%d},{}", "{:%Y%m%d}{:02}", "{:%Y-%m-%d} {:02}:00"])
def test_hour_24_is_of_the_day_that_it_ends(form, write, table):
    days = pd.date_range("2021-01-29", periods=5)
    rows = [f"{form.format(day, hour)},{hour / 2}" for day in days for hour in range(1, 25)]
    text = "\n".join(["date,hh,y" if "," in form else "date,y", *rows])
    options = {"statistics": ["sum"], "period": "month", "min_coverage": 0.01}
    sums = api.compute("extremes", data=write(text), **options).tables["indices"]["value"]
    assert sums.tolist() == [450, 300]
    assert len(table(text, where="month=1")) == 72
    assert table(text, step="day").named("y").values.tolist() == [6.25] * 5


def test_the_repeated_hour_is_told_apart_in_a_file_sorted_by_its_clock(record):
    times = pd.date_range("2021-10-30", periods=100, freq="30min", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times.tz_localize(None), "y": np.arange(100) + 0.5})
    found = record(frame.sort_values("time", kind="stable").to_csv(index=False))
    assert_array_equal(series_of(found), frame.y)


def test_other_repeats_are_questions_whose_advice_works(record):
    frame = hourly(start="2021-10-30")
    stations = pd.concat([frame.assign(site=7), frame.assign(site=9, y=-frame.y)]).to_csv(
        index=False
    )
    for flags in ({}, {"step": "day"}):
        _, (flag,) = advice(lambda: record(stations, **flags))  # noqa: B023
        assert_array_equal(series_of(record(stations, **flag)), frame.y)
    twice = frame.to_csv(index=False) + "2021-10-30 02:00:00,4.5\n"
    _, (flag,) = advice(lambda: record(twice))
    assert series_of(record(twice, **flag))[:4].tolist() == [0.5, 1.5, 3.5, 3.5]


def test_a_short_gap_across_new_year_is_no_mistyped_year(record, rng):
    dates = ["2000-12-31", *pd.date_range("2001-01-13", periods=400).strftime("%Y-%m-%d")]
    assert len(record({"date": dates, "y": rng.normal(size=401)}).rows) == 401


@pytest.mark.parametrize(
    ("row", "year"), [(99, "2091"), (40, "2091"), (0, "1919"), (99, "2020"), (10, "2020")]
)
def test_a_mistyped_year_is_a_question_for_every_command(row, year, record, write, rng):
    dates = list(pd.date_range("2019-03-01", periods=100).strftime("%Y-%m-%d"))
    dates[row] = year + dates[row][4:]
    columns = {"date": dates, "x": rng.normal(size=100), "y": rng.normal(size=100)}
    text, (keep, drop) = advice(lambda: record(columns))
    assert f"line {row + 2}: {dates[row]}" in text
    assert (len(record(columns, **keep).rows), len(record(columns, **drop).rows)) == (100, 99)
    assert advice(lambda: api.compute("ridge", data=write(columns), target="y"))[0] == text


def test_two_tables_of_the_same_times_are_a_question(record, table, write):
    def estimate(value):
        rows = (f"{2001 + month // 12} {month % 12 + 1} {value + month}\n" for month in range(24))
        return f"% An estimate\n% year month y\n{''.join(rows)}\n"

    text = estimate(0.5) + estimate(1.5)
    assert "line 30" in advice(lambda: record(text))[0]
    assert series_of(record(text, where="table=2")).tolist() == list(np.arange(24) + 1.5)
    main, other = "date,x\n2001-01,1\n2001-02,2\n", write(text, "two.txt")
    _, (flag,) = advice(lambda: table(main, join=other))
    assert table(main, join=other, **flag).named("y").values.tolist() == [0.5, 1.5]


def test_advice_reaches_a_joined_file(table, write):
    months = pd.date_range("2019-01-01", periods=24, freq="MS")
    main = {"date": (months + pd.Timedelta("14D")).strftime("%Y-%m-%d"), "x": 0.5}
    firsts = write({"date": months.strftime("%d/%m/%Y"), "y": range(24)}, "firsts.csv")
    _, (flag,) = advice(lambda: table(main, join=firsts))
    assert table(main, join=firsts, **flag).named("y").values.tolist() == list(range(24))
    days = np.sort(np.r_[months + pd.Timedelta("13D"), months + pd.Timedelta("27D")])
    twice = write({"date": pd.DatetimeIndex(days).strftime("%m/%d/%Y"), "y": range(48)}, "2.csv")
    _, (step,) = advice(lambda: table(main, join=twice))
    # A file whose own form is clear keeps it.
    assert_allclose(
        table(main, join=twice, **step, **flag).named("y").values, 2 * np.arange(24) + 0.5
    )


def test_a_step_takes_the_plain_and_the_circular_mean(table):
    frame = hourly(60).assign(wd=[350, 20] * 30, site="A", sky=["dull", "fair"] * 30)
    frame.loc[30, "y"] = np.nan
    found = table(frame.to_csv(index=False), step="day")
    assert [column.kind for column in found.columns[3:]] == ["text", "empty"]
    assert_allclose(found.named("y").values, [12, frame.y[24:48].mean(), np.nan])
    assert_allclose(found.named("wd").values, [5, 5, np.nan])
    with pytest.raises(InputError, match="shorter than the record's step"):
        table("date,y\n2020-01,1\n2020-02,2\n", step="day")


def test_predict_remembers_the_step(write, rng):
    frame = hourly(24 * 43).assign(x=rng.normal(size=24 * 43))
    frame["y"] = 2 * frame.x
    old, new = (part.to_csv(index=False) for part in (frame[: 24 * 40], frame[24 * 40 :]))
    run = api.run("ridge", data=write(old), target="y", step="day", no_figures=True)
    result = api.compute("predict", run=run.folder, data=write(new, "new.csv"))
    expected = frame.y.to_numpy().reshape(-1, 24).mean(axis=1)[40:]
    assert_allclose(result.tables["predictions"]["predicted"], expected, atol=0.01)


def test_weeks(record):
    mondays = pd.date_range("2019-12-02", periods=70, freq="7D")
    year, week = (mondays.isocalendar()[part].to_numpy() for part in ("year", "week"))
    for columns in (
        {"year": year, "week": week},
        {"a": year, "b": week},
        {"week": mondays.strftime("%G-W%V")},
    ):
        assert_array_equal(record(columns | {"y": 0.5}).calendar.times, mondays)
    # Epidemiologists' 2014 has a week 53, from Sunday 28 December; ISO's has none.
    found = record({"year": [2014, 2014, 2015], "week": [52, 53, 1], "y": 0.5})
    assert found.timeline.span() == "2014-12-21 to 2015-01-04"


@pytest.mark.parametrize("header", ["", "stn,jhr,mnth,dg,y\n"])
@pytest.mark.parametrize("station", [7, 2001, 66062])
def test_date_parts_are_known_by_how_they_count(header, station, record):
    days = pd.date_range("1999-02-03", periods=90)
    text = header + "".join(f"{station},{day:%Y,%m,%d},0.5\n" for day in days)
    assert_array_equal(record(text).calendar.times, days)


def test_numbers_that_do_not_count_like_a_calendar_are_no_time(table, rng):
    years = np.arange(1990, 2010).repeat(10)
    for other in (np.tile(np.arange(1, 11), 20), rng.integers(1, 13, 200)):
        found = table({"year": years, "firm": other, "y": 0.5})
        assert not find_time(found, found.options).timeline
    trial = table({"year": years, "day": np.tile(np.arange(1, 11), 20), "y": 0.5})
    assert not find_time(trial, trial.options).timeline
    assert table({"time": rng.integers(20_000, 40_000, 50), "y": 0.5}).columns[0].kind == "number"


def test_a_workbook_that_adds_up_its_hours_has_whole_ones(record):
    book, day = openpyxl.Workbook(), 44_713.0
    book.active.append(["time", "y"])
    for row in range(2, 202):
        book.active.append([day - row * 1e-9, row / 2])
        book.active.cell(row, 1).number_format = "yyyy-mm-dd hh:mm"
        day += 1 / 24
    book.save(content := io.BytesIO())
    assert_array_equal(record(content.getvalue()).timeline.values, hourly(200).time)


def test_a_column_keeps_its_position_under_a_step(write):
    days = pd.date_range("2001-01-01", "2002-12-31")
    text = "".join(
        f"{day:%Y %m %d} {day.month / 2} {day.day}.5 {day.day_of_year % 7}\n" for day in days
    )
    source = api.compute(
        "ridge", data=write(text), target="4", step="month", calendar="none"
    ).source
    assert (source.data["target"], source.data["predictors"]) == (
        "column 4",
        ["column 5", "column 6"],
    )


def test_a_long_list_stays_long_if_its_second_value_is_the_target(table):
    text = "date,variable,value,value01\n2020-01-01,a,5,0.5\n2020-01-01,b,7,0.7\n"
    assert (len(table(text)), len(table(text, target="value01"))) == (1, 2)


def test_stations_that_share_their_last_day_can_be_joined(table, write):
    text = "date,site,x\n" + "".join(f"2020-01-0{d},{s},1\n" for d in (1, 2, 3) for s in "AB")
    other = write("date,y\n2020-01-02,5\n2020-01-03,6\n", "other.csv")
    assert table(text, join=other).named("y").values[2:].tolist() == [5, 5, 6, 6]


def test_a_step_bears_a_few_gaps_and_a_slower_pace(table, write):
    frame = hourly(24 * 20).assign(waves=lambda rows: rows.y.where(rows.time.dt.hour % 3 == 0))
    frame = frame.drop([30, *range(24 * 2, 24 * 2 + 5)])
    frame = frame[(frame.index < 24 * 10) | (frame.index % 3 == 0)]  # then every third hour
    means = frame.resample("D", on="time").mean()
    means.iloc[2] = np.nan
    days = write({"date": means.index.strftime("%Y-%m-%d"), "x": 0.5}, "days.csv")
    for flags in ({}, {"join": days}):
        found = table(frame.to_csv(index=False), step="day", **flags)
        assert_allclose(found.named("waves").values, means.waves)
        assert_allclose(found.named("y").values[:10], means.y[:10])
        assert_allclose(found.named("y").values[13:], means.y[13:])
        assert "gaps leave 4 of the 20 blank" in found.notes[0]


def test_a_year_that_lacks_a_month_has_no_mean(table):
    months = pd.date_range("2001-01-01", "2005-11-01", freq="MS")
    found = table({"date": months, "y": months.month}, step="year")
    assert_allclose(found.named("y").values, [6.5] * 4 + [np.nan])


@pytest.mark.parametrize(
    ("top", "row", "flags"),
    [
        ("when;мм\n", "{:%Y-%m};{}\n", {"encoding": "cp1251"}),
        ("when\ty\n", "{:%Y-%m}\t{},000\n", {"decimal": ","}),
        ("when;y\n", "{:%d/%m/%Y};{}\n", {"date_format": "%d/%m/%Y"}),
        ("when;y\n", "{:%d%m%y};{}\n", {"date_format": "%d%m%y"}),
        ("born;y\n", "{:%Y-%m};{}\n", {"time": "born"}),
    ],
)
def test_a_flag_goes_to_the_file_that_asks_for_it(top, row, flags, write, rng):
    months = pd.date_range("2019-01-01", periods=36, freq="MS")
    y = rng.integers(1, 99, 36)
    other = write((top + "".join(map(row.format, months, y))).encode("cp1251"), "other.csv")
    dates = (months + pd.Timedelta("14D")).strftime("%m/%d/%Y")
    main = write({"date": dates, "ås": (y / 8).round(3)})
    run = api.run("ridge", data=main, target="ås", join=other, no_figures=True, **flags)
    assert run.summary["data"]["predictors"][0] == top[5:].strip()
    predicted = api.compute("predict", run=run.folder, data=main).tables["predictions"]
    assert_allclose(predicted["predicted"], y / 8, atol=0.1)


@pytest.mark.parametrize(
    "forms",
    [
        {"Year": "%Y", "Day": "%j", "HHMM": "%H%M"},  # Campbell's loggers
        {"Year": "%Y", "DoY": "%j", "Hour": lambda t: t.hour + t.minute / 60},  # flux towers
        {"Year": "%Y", "Month": "%m", "Day": "%d", "Time": "%H:%M"},
        {"UTC_DATE": "%Y%m%d", "UTC_TIME": "%H%M"},  # USCRN
        {"Date": "%Y-%m-%d", "Hour": "%H", "Minute": "%M"},
        {"Date": "%d/%m/%Y", "Time": "%H.%M.%S"},
        {"Date": "%m/%d/%y", "Time": lambda t: t.strftime("%I:%M %p").str[:-1].str.lower()},
        {"when": "%m/%d/%Y %I:%M%p"},
        {"timestamp": lambda t: t.as_unit("ms").astype("int64")},
    ],
)
def test_a_clock_is_read_in_any_of_its_forms(forms, record):
    times = pd.date_range("2021-01-25", periods=500, freq="30min")
    columns = {name: f(times) if callable(f) else times.strftime(f) for name, f in forms.items()}
    assert_array_equal(record(columns | {"y": 0.5}).calendar.times, times)


def test_dates_in_unknown_digits_are_no_count_of_steps(record):
    days = pd.date_range("2021-03-20", periods=60)
    columns = {"date": days.strftime("%y%m%d"), "y": 0.5}
    assert "--date-format" in advice(lambda: record(columns))[0]
    assert_array_equal(record(columns, date_format="%y%m%d").calendar.times, days)


@pytest.mark.parametrize("form", ["{}Q{}", "Q{1} {0}"])
def test_quarters(form, record):
    starts = pd.date_range("2019-04-01", periods=9, freq="QS")
    found = record({"period": list(map(form.format, starts.year, starts.quarter)), "y": 0.5})
    assert_array_equal(found.calendar.times, starts)
