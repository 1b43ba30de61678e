"""Numbers that may not be measurements. Only a declared or customary code is ever changed."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import listed, quoted
from nlsp_cli.reading.table import Column, Table
from nlsp_cli.reading.text.cells import SAMPLED
from nlsp_cli.reading.values import dates

LARGEST_NUMBER = 1e60  # a limit: its fourth power, and that of its inverse, still fit in a float
NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 7) for part in range(4)]
CUSTOMARY = {*NINES, *(-code for code in NINES), -9.9, -9.99, -9.999, 32767.0, -32767.0, -32768.0}
FILL_VALUES = {1e20, 1e21, 1e30, 9.99e33, 1e35, 1e36, 9.97e36, 1e37, 1.7e38, 3.4e38}  # to 3 digits
ALSO_MEASURED = {99.0, 99.9, -9.9, -9.99}  # one of these alone proves little
CODE_RATIO = 2.5  # derived from the nearest case of a code, 999 among wind directions up to 360
FREQUENT = 3  # the fewest equal values that are no coincidence
COMMON = 0.1  # of the rows. Tuned on the corpus, where a rarer value that lies apart is a dose
# Tuned on 8,000 columns of public tables. Most far values are real, and most strays are slips.
FAR, STRAY = 7, 10
MOST_STRAYS = 5  # distinct values; more are a population of their own


def decoded(column: Column, table: Table, trained: tuple[float, ...], known: bool) -> Column:
    """A column of numbers with its codes read. `trained` is its range in training, if any.

    A `known` provider lists its codes, so a lone 999 in its file is 99.9 mm of rain.
    """
    if column.kind != "number":
        return column
    kept = []  # numbers that the user has vouched for
    for cell, number in column.codes.items():
        with suppress(ValueError):  # words were dealt with when the column was typed
            code = float(cell.replace(",", "."))
            kept += [] if number is None else [number]
            if code != number:
                column = column.changed(column.values == code, cell, number)
    ends = float(np.fmin.reduce(column.values)), float(np.fmax.reduce(column.values))
    for code in (end for end in ends if _is_customary(end) and end not in kept):
        rows = column.values == code
        count = int(rows.sum())
        if known and count < FREQUENT and -99 <= code <= 999:
            continue
        akin = [each for each in CUSTOMARY if abs(each / code - 1) < 0.02]  # -99.9 beside -99.99
        others = np.isfinite(column.values) & ~rows & ~np.isin(column.values.round(3), akin)
        rest = np.r_[column.values[others], trained]
        if _is_code(code, count, rest):
            column = replace(column, codes=column.codes | {repr(code): None})
            return decoded(column.changed(rows, f"{code:.9g}", None), table, trained, known)

    (low, high), largest = ends, max(ends, key=abs)
    if np.isnan(low):
        return column if column.fault else replace(column, kind="empty")
    if largest and not 1 / LARGEST_NUMBER <= abs(largest) <= LARGEST_NUMBER:
        why = f"is outside the limits of {1 / LARGEST_NUMBER:g} to {LARGEST_NUMBER:g}"
        why = "is an infinity" if np.isinf(largest) else f"{why} for a column's largest size"
        values = np.where(np.abs(column.values) > LARGEST_NUMBER, np.nan, column.values)
        return replace(_asked(column, table, largest, why, may_be_real=False), values=values)
    if column.fault:
        return column
    if days := dates.from_numbers(column.values, low, high, column.name):
        return replace(days, name=column.name, codes=column.codes, aside=column.aside)
    for end in (end for end in ends if end not in kept):
        if _lies_apart(column.values, end, trained):
            return _asked(column, table, end, "lies apart from the other values")
    if low not in kept and min(trained, default=0) >= 0 and _is_negative_code(column.values, low):
        return _asked(column, table, low, "is the only negative value")
    return _with_strays_named(column, table, ends, kept, trained)


def _is_customary(number: float) -> bool:
    # Single precision writes -99.9 as -99.900002.
    return round(number, 3) in CUSTOMARY or float(f"{abs(number):.3g}") in FILL_VALUES


def _is_code(code: float, count: int, rest: Array) -> bool:
    """Whether a customary code lies so far beyond the `rest` that it cannot be one of them."""
    if not len(rest):
        return code not in (99, 99.9, 999)
    reach = -rest.min() if code < 0 else np.abs(rest).max()
    apart = abs(code) - reach > 2 * rest.std()
    amount = code == 999 and np.median(rest) < reach / 5  # as of rain, in tenths
    if count == 1 and (amount or round(code, 3) in ALSO_MEASURED):
        return bool(apart and abs(code) > 2 * CODE_RATIO * reach)
    return bool(abs(code) > CODE_RATIO * reach or (code < -99 and apart))


def _is_repeated_digit(number: float) -> bool:
    """As in -0.99, 888 or 77777: the look of a code that no custom vouches for."""
    return bool(re.fullmatch(r"([789])\1+", f"{abs(number):g}".replace(".", "").lstrip("0")))


def _lies_apart(values: Array, end: float, trained: tuple[float, ...]) -> bool:
    """Whether the least or greatest value recurs beyond a gap, as a code does."""
    suspect = _is_customary(end) or _is_repeated_digit(end)
    sample = values[:: len(values) // SAMPLED + 1]
    # A few levels, such as doses, may lie anyhow. 0 is a closed shop, or an hour without gusts.
    common = end and np.mean(sample == end) >= COMMON and len(np.unique(sample)) > 2 * MOST_STRAYS
    if not (suspect or common):
        return False
    rest = np.r_[values[np.isfinite(values) & (values != end)], trained]
    count = np.count_nonzero(values == end)
    if count < FREQUENT or not len(rest) or rest.min() <= end <= rest.max():
        return False
    gap = min(abs(rest.min() - end), abs(rest.max() - end))
    return bool(gap > (np.abs(rest).max() / 2 if suspect else np.ptp(rest)))


def _is_negative_code(values: Array, low: float) -> bool:
    """Whether the least value is a negative code, such as -1, and no tail of the others."""
    looks_real = low % 1 and not _is_repeated_digit(low)
    if low >= 0 or looks_real or ((values > low) & (values < 0)).any():
        return False
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) <= MOST_STRAYS + 1:
        return False
    # Whole degrees in a mild winter thin out below 0. An amount piles up at 0 instead.
    commonest = counts[levels > 0].max()
    in_tail = levels[1] - low <= levels[1 + MOST_STRAYS] - levels[1]
    thins_out = in_tail and counts[0] <= commonest and not (levels % 1).any()
    piled_up = counts[levels <= 0].max() >= FREQUENT * commonest
    return bool(piled_up or (counts[0] >= FREQUENT and not thins_out))


def _asked(
    column: Column, table: Table, value: float, why: str, may_be_real: bool = True
) -> Column:
    rows, written = column.values == value, repr(float(value)).removesuffix(".0")
    entry = f"{column.name}={written}"
    fault = (
        f"{table.place(int(rows.argmax()), column.name)}: {written} ({rows.sum():,}×) {why}. "
        f"If it means missing, give --missing {quoted(entry)}; if it stands for a number such "
        f"as 0, --replace {quoted(entry + ':0')}"
    )
    keep = f"; if it is a measurement, --replace {quoted(f'{entry}:{written}')}"
    return replace(column, fault=f"{fault}{keep if may_be_real else ''}.")


def _with_strays_named(
    column: Column,
    table: Table,
    ends: tuple[float, float],
    kept: list[float],
    trained: tuple[float, ...],
) -> Column:
    """With a warning on a value far from all the others, or a question on one much farther.

    The distinct values have distances d₁ ≤ d₂ ≤ … from their median. One of the last is far if
    its jump dₖ / dₖ₋₁ passes both FAR and the tail's own growth, dₖ₋₁ / median(d). It is a stray
    if the jump is STRAY times that growth. So a long tail has no strays.
    """
    values = column.values
    sample = np.unique(np.r_[values[:: len(values) // SAMPLED + 1], trained])
    sample = sample[np.isfinite(sample)]
    if len(sample) < FREQUENT:
        return column
    usual = np.sort(np.abs(sample - (centre := np.median(sample))))
    count = min(MOST_STRAYS, max(1, len(usual) // MOST_STRAYS)) + 1
    if np.abs(ends - centre).max() <= FAR * usual[-count]:  # which spares most columns the search
        return column
    distances = np.abs(values - centre)
    outer = np.unique(np.r_[usual[-count:], distances[distances > usual[-count]]])[-count:]
    # A few levels, such as doses, have no tail to measure.
    growth = outer[:-1] / np.median(usual) if len(usual) >= 2 * MOST_STRAYS else STRAY**2
    jumps = outer[1:] / outer[:-1]
    low, high = trained or (np.inf, -np.inf)
    for is_stray, least in ((True, STRAY * growth), (False, np.maximum(growth, FAR))):
        beyond = values[distances >= outer[1:][jumps > least].min(initial=np.inf)]
        if far := [value for value in np.setdiff1d(beyond, kept) if not low <= value <= high]:
            rest = f", but for {listed(f'{value:.12g}' for value in far[1:])}" if far[1:] else ""
            asked = _asked(column, table, far[0], f"lies far from all the other values{rest}")
            return asked if is_stray else replace(column, warning=asked.fault)
    return column
