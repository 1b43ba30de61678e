"""Dates as people write them, as seconds from 1970. Day and month are never guessed apart."""

import re

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.core.serial import is_sorted
from nlsp_cli.errors import InputError
from nlsp_cli.reading import cells

Ambiguity = tuple[int, str] | None  # which string, and what to say about it

DAY_FORMS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")),
    *("%m.%d.%Y", "%y-%m-%d", "%y/%m/%d", "%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y"),
    *(
        form.replace("%b", month)
        for month in ("%b", "%B")
        for form in (
            *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%d/%b/%Y", "%d. %b %Y", "%d%b%Y"),
            *("%b %d, %Y", "%b %d %Y", "%Y-%b-%d", "%b %Y", "%b-%Y", "%b-%y", "%Y %b", "%Y-%b"),
        )
    ),
)
COMPACT_FORMS = ("%Y%m%dT%H%M", "%Y%m%dT%H%M%S", "%Y%m%d:%H%M", "%Y%m%d %H%M")
CLOCK_FORMS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
DIGIT_COUNTS = (6, 8, 10, 12, 14)  # YYYYMM to YYYYMMDDhhmmss
ZONE = r"(?<=\d:\d\d)((?:\.\d+)?) ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
SPREADSHEET_1970 = 25_569
HALF_A_CENTURY = 50 * 365.25 * 86400


def seconds(strings: pd.Series, form: str) -> Array:
    """NaN where a string does not have the form. Times with a zone are put in UTC."""
    try:
        moments = pd.to_datetime(strings, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format {form!r}: {error}.") from None
    moments = moments.dt.tz_localize(None).to_numpy("datetime64[s]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))


def look_like_dates(sample: list[str], date_format: str | None) -> bool:
    if date_format and np.isfinite(seconds(pd.Series(sample, dtype=str), date_format)).any():
        return True
    return 2 * sum(bool(cells.DATE.fullmatch(cell)) for cell in sample) > len(sample)


def parse(strings: pd.Series, date_format: str | None) -> tuple[Array, Ambiguity]:
    """Distinct strings in the one form that fits the most of them."""
    if date_format and np.isfinite(values := seconds(strings, date_format)).any():
        return values, None
    example = next((cell for cell in strings.dropna() if cells.DATE.fullmatch(cell)), "")
    if re.match(cells.WEEKDAY, example, re.IGNORECASE):
        return parse(strings.str.replace(f"(?i)^{cells.WEEKDAY}", "", regex=True), None)
    if ":" in example and (midnight := strings.str.contains(r"[ T]24:00")).any():
        values, ambiguity = parse(strings.str.replace(r"(?<=[ T])24:00", "00:00", regex=True), None)
        return values + 86400 * midnight.to_numpy(), ambiguity
    if re.fullmatch(r"\d{4}[- ]?[qQ]\d", example):
        parts = strings.str.extract(r"^(\d{4})[- ]?[qQ]([1-4])$").astype(float)
        return from_parts([parts[0].to_numpy(), 3 * parts[1].to_numpy() - 2]), None
    if re.fullmatch(r"\d{4}-\d{3}", example):
        return seconds(strings, "%Y-%j"), None
    if re.match(r"\d{4}-\d\d-\d\d", example) and example[-1] not in "mM":
        return _iso(strings, zoned=bool(re.search(ZONE, example))), None
    return _likeliest_form(strings, example)


def _likeliest_form(strings: pd.Series, example: str) -> tuple[Array, Ambiguity]:
    present, gap = strings.dropna(), re.search(r"(,? +)\d\d?:", example)
    forms = (
        [day + gap[1] + clock for day in DAY_FORMS for clock in CLOCK_FORMS]
        if gap
        else DAY_FORMS + COMPACT_FORMS
    )
    probe = present.iloc[:: max(1, len(present) // 20)]
    readings = {
        form: seconds(strings, form) for form in forms if np.isfinite(seconds(probe, form)).any()
    }
    if not readings:
        advice = "is a date in an unknown form. Give --date-format, such as %d/%m/%Y."
        return np.full(len(strings), np.nan), (int(present.index[0]), advice)
    most = max(np.isfinite(values).sum() for values in readings.values())
    readings = {
        form: _mend_centuries(values) if "%y" in form else values
        for form, values in readings.items()
        if np.isfinite(values).sum() == most
    }
    if any(form.startswith("%d.") for form in readings):  # by custom, dots put the day first
        readings = {form: values for form, values in readings.items() if not form.startswith("%m.")}
    if any(form.startswith("%y") for form in readings):
        # Mistaking the year for the day throws a record out of order once a month has passed.
        readings = {f: v for f, v in readings.items() if is_sorted(v[np.isfinite(v)])} or readings
    (form, values), *rivals = readings.items()
    for rival, other in rivals:
        if (differ := np.isfinite(values) & (other != values)).any():
            advice = f"can be read two ways. Give --date-format '{form}' or '{rival}'."
            return values, (int(differ.argmax()), advice)
    return values, None


def _iso(strings: pd.Series, zoned: bool) -> Array:
    """Local clock times, unless summer time would make them repeat or skip; then UTC."""
    universal = seconds(strings, "ISO8601")
    if not zoned:
        return universal
    local = seconds(strings.str.replace(ZONE, r"\1", regex=True), "ISO8601")
    known = np.isfinite(local) & np.isfinite(universal)
    steady = len(np.unique((local - universal)[known])) == 1
    return local if steady or len(np.unique(local[known] % 86400)) == 1 else universal


def _mend_centuries(values: Array) -> Array:
    """Two-digit years are read as 1969 to 2068, which breaks an older record at 1968/69."""
    known = np.isfinite(values)
    moments = values[known].astype("datetime64[s]")
    steps = np.diff(values[known])
    if np.abs(steps).max(initial=0) > HALF_A_CENTURY:
        centuries = np.r_[0, np.cumsum(np.round(-steps / (2 * HALF_A_CENTURY)))]
        centuries -= centuries[centuries.argmax()]
    else:
        centuries = np.zeros(len(moments)) - (moments.min() > np.datetime64("today"))
    months = moments.astype("datetime64[M]")
    shifted = months + (1200 * centuries).astype("timedelta64[M]") + (moments - months)
    values[known] = shifted.astype(np.int64)
    return values


def from_digits(numbers: Array, name: str) -> Array | None:
    """Numbers such as 20200131 if every one is a date, or a spreadsheet's count of days."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if 1e4 < low <= high < 8e4 and re.fullmatch(
        "date ?(time)?|datum|timestamp", name, re.IGNORECASE
    ):
        return np.round((numbers - SPREADSHEET_1970) * 86400)
    if (
        1e8 < low <= high < 5e9
        and re.fullmatch(r"(unix|epoch)\W?\w*|time(stamp)?", name, re.IGNORECASE)
        and not 1.9e9 < low < 2.1e9
    ):
        return numbers  # seconds from 1970; YYYYMMDDhh falls in the range left out
    if not 1e5 <= low <= high < 1e14:
        return None
    first, last = str(int(low)), str(int(high))
    if len(first) != len(last) or len(first) not in DIGIT_COUNTS or first < "16" or last > "22":
        return None
    known = np.isfinite(numbers)
    named = re.search("date|datum|time|month|yyyy|day", name, re.IGNORECASE)
    # A few large numbers can pass for dates by chance.
    if (numbers[known] % 1).any() or not (named or len(np.unique(numbers[known])) >= 5):
        return None
    digits, parts = numbers, list[Array]()
    for _ in range((len(first) - 4) // 2):
        digits, part = np.divmod(digits, 100)
        parts.insert(0, part)
    values = from_parts([digits, *parts])
    return values if np.isfinite(values[known]).all() else None


def from_parts(parts: list[Array]) -> Array:
    """From year, month and optionally day, hour, minute and second; NaN for no such date."""
    unstated = [np.array(value) for value in (1.0, 0.0, 0.0, 0.0)]
    year, month, day, hour, minute, second = parts + unstated[len(parts) - 2 :]
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (year % 1 + month % 1 + day % 1 == 0) & (hour >= 0) & (hour <= 24)
    valid &= (minute >= 0) & (minute < 60) & (second >= 0) & (second < 60)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("datetime64[M]")
    start, end = (
        edge.astype("datetime64[s]").astype(np.int64)
        for edge in (months, months + np.timedelta64(1, "M"))
    )
    midnight = start + (day - 1) * 86400
    return np.where(valid & (midnight < end), midnight + hour * 3600 + minute * 60 + second, np.nan)
