"""Numbers that are not measurements: codes for missing values, and slips of the hand."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import listed
from nlsp_cli.reading.table import Column, Table
from nlsp_cli.reading.values import dates

# Squares of squares of these still fit in a float.
SMALLEST_COLUMN, LARGEST_NUMBER = 1e-60, 1e60
NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 7) for part in range(4)]
CUSTOMARY = {*NINES, *(-code for code in NINES), -9.9, -9.99, -9.999, 32767.0, -32767.0, -32768.0}
ALSO_MEASURED = {99.0, 99.9, -99.0, -9.9, -9.99}  # one of these alone proves little
FILL_SIZE = 1e19  # NetCDF and its kin fill gaps with 1e20, 9.97e36 and the like
# A customary code is missing at this many times the reach of the other values. The nearest case
# is 999 among wind directions. From the second ratio on, it is a question.
CODE_RATIO, DOUBTFUL_RATIO = 2.5, 1.5
FREQUENT = 3
DRY_SHARE = 0.25  # of exact zeros: the column is an amount, in which one negative value is odd
# Distances beyond the other values, in units of their range, to be left out and to be named.
STRAY, FAR = 10, 3
LARGEST_EVENT = 100
MOST_STRAYS = 5
MOST_ALLOWANCE = 100
SAMPLED = 1_000
FEWEST_DISTINCT = 10  # with fewer, a column holds levels and has no range to speak of


def decoded(column: Column, table: Table, trained: tuple[float, ...], known: bool) -> Column:
    """A column of numbers with its codes read. `trained` is its range in training, if any.

    A `known` provider lists its codes, so a lone 999 in its file is 99.9 mm of rain.
    """
    if column.kind != "number":
        return column
    kept = set()  # numbers that the user has vouched for
    for cell, number in column.codes.items():
        with suppress(ValueError):  # words were dealt with when the column was typed
            code = float(cell.replace(",", "."))
            kept.add(number)
            if code != number:
                column = column.changed(column.values == code, cell, number)
    while found := _customary_code(column.values, ends := _ends(column), trained, kept, known):
        code, sure = found
        if not sure:
            return _asked(column, table, code, "lies apart from the other values")
        column = column.changed(column.values == code, f"{code:.9g}", None)
        column = replace(column, codes=column.codes | {repr(code): None})

    values, (low, high) = column.values, ends
    if np.isnan(low):
        return column if column.fault else replace(column, kind="empty")
    largest = max(high, -low)
    if largest > LARGEST_NUMBER or 0 < largest < SMALLEST_COLUMN:
        at = table.place(int(np.argmax(np.abs(values) == largest)), column.name)
        problem = (
            f"the column's largest size, {largest:g}, is outside the limits of {SMALLEST_COLUMN:g} "
            f"to {LARGEST_NUMBER:g}. Mend it, change its units, or give --missing."
        )
        values = np.where(np.abs(values) > LARGEST_NUMBER, np.nan, values)
        return replace(column, values=values, fault=f"{at}: {problem}")
    if column.fault:
        return column
    if days := dates.from_digits(values, low, high, column.name):
        return replace(days, name=column.name, codes=column.codes, aside=column.aside)
    if low not in kept and min(trained, default=0) >= 0 and _is_negative_code(values, low):
        return _asked(column, table, low, "is the only negative value")
    # The middle of a sample lies well inside the other values, and spares most columns the search.
    sample = np.sort(values[:: len(values) // SAMPLED + 1])
    sample = sample[~np.isnan(sample)]
    for ordered in (sample, np.unique(sample)):  # a frequent code can reach the middle of the first
        middle = ordered[len(ordered) // 5 : len(ordered) - len(ordered) // 5]
        if not len(middle) or max(middle[0] - low, high - middle[-1]) > FAR * np.ptp(middle):
            return _without_strays(column, table, kept, trained)
    return column


def _ends(column: Column) -> tuple[float, float]:
    return float(np.fmin.reduce(column.values)), float(np.fmax.reduce(column.values))


def _customary_code(
    values: Array,
    ends: tuple[float, float],
    trained: tuple[float, ...],
    kept: set[float | None],
    known: bool,
) -> tuple[float, bool] | None:
    """A code such as -999 far outside the rest of its column, and whether that is beyond doubt."""
    for extreme, side in zip(ends, (-1, 1)):
        code = round(extreme, 3)  # single precision writes -99.9 as -99.900002
        filler = FILL_SIZE < abs(code) < np.inf
        if not (code in CUSTOMARY or filler) or code * side < 0 or extreme in kept:
            continue
        # -99.9 and -99.99 may both be in use.
        akin = np.isin(values.round(3), [c for c in CUSTOMARY if abs(c / code - 1) < 0.02])
        rest = np.r_[values[np.isfinite(values) & ~akin & (values != extreme)], trained]
        if not len(rest):
            if (side < 0 and not filler) or code >= 999.9 or code == 99.99:
                return extreme, True
            continue
        count, nearest = np.count_nonzero(values == extreme), float((side * rest).max())
        ratio = abs(code) / max(nearest if side < 0 else np.abs(rest).max(), SMALLEST_COLUMN)
        apart = abs(code) - nearest > 2 * rest.std()
        if known and code in (*ALSO_MEASURED, 999) and count < FREQUENT:
            continue
        amount = code == 999 and np.median(rest) < nearest / 5  # as of rain, in tenths
        if filler:
            sure = ratio > 1e8 and rest.any()
        elif (code in ALSO_MEASURED or amount) and count == 1:
            sure = ratio > 2 * CODE_RATIO and (apart or code == -99)
        else:
            sure = ratio > CODE_RATIO or (code < -99 and (ratio > 2 or apart))
        isolated = abs(code) - nearest > np.ptp(rest) / 2 and (code % 1 or ratio > DOUBTFUL_RATIO)
        if sure or (count >= FREQUENT and isolated and not filler):
            return extreme, bool(sure)
    return None


def _is_negative_code(values: Array, low: float) -> bool:
    """Whether the least value is a negative whole number that is no tail of the others."""
    if low >= 0 or low % 1:
        return False
    count, rest = np.count_nonzero(values == low), values[values > low]
    if (rest < 0).any() or len(np.unique(rest)) < FEWEST_DISTINCT:
        return False
    if count < FREQUENT and np.mean(rest == 0) < DRY_SHARE:
        return False
    if low != -1 or np.mean(rest % 1 != 0) > 0.6:
        return True
    # Whole degrees in a mild winter thin out through 0 to -1. An amount piles up at 0 instead.
    usual = np.count_nonzero((rest > 0) & (rest <= 3)) / 3
    piled_up = max(count, np.count_nonzero(rest == 0)) > 2 * usual + 3 * np.sqrt(usual + 1)
    return bool(piled_up or not (rest <= 2).any())


def _asked(column: Column, table: Table, code: float, why: str) -> Column:
    rows, written = column.values == code, f"{code:.12g}"
    entry = f"{column.name}={written}"
    return replace(
        column,
        fault=f"{table.place(int(rows.argmax()), column.name)}: {written} {why} ({rows.sum():,}×). "
        f"If it means missing, give --missing {entry!r}; if it is a trace, --replace "
        f"{entry + ':0'!r}; if it is a measurement, --replace {f'{entry}:{written}'!r}.",
    )


def _without_strays(
    column: Column, table: Table, kept: set[float | None], trained: tuple[float, ...]
) -> Column:
    """Name the few values that lie far from all the others, and leave out the farthest."""
    low, high, distance = _bulk(column.values[column.present], trained)
    vouched = np.isin(column.values, [number for number in kept if number is not None])
    outside = ((column.values < low) | (column.values > high)) & ~vouched
    rows, far = np.flatnonzero(outside), column.values[outside]
    if not len(rows):
        return column
    numbers, counts = np.unique(far, return_counts=True)
    if distance > STRAY and counts.max() >= FREQUENT:
        return _asked(column, table, numbers[counts.argmax()], "lies far from the other values")
    places = (f"{table.place(row, column.name)}: {n:.12g}" for row, n in zip(rows.tolist(), far))
    warning = f"{listed(places, 2 * MOST_STRAYS)} is far from all the other values"
    warning, entry = f"{warning} ({low:g} to {high:g})", f"{column.name}={far[0]:.12g}"
    # Different values in neighbouring rows are an event, such as a flood and its ebb.
    event = ((np.diff(rows) == 1) & (np.diff(far) != 0)).any() and distance < LARGEST_EVENT
    if distance <= STRAY or event:
        return replace(column, warning=f"{warning}. If it is a slip, give --missing {entry!r}.")
    warning += f", and is left out. --replace {f'{entry}:{far[0]:.12g}'!r} keeps it."
    return replace(column.changed(outside, "a stray value", None), warning=warning)


def _bulk(values: Array, trained: tuple[float, ...]) -> tuple[float, float, float]:
    """The least and the greatest of all but a few far values, and how far off those are."""
    distinct = np.unique(values)
    # Among many distinct values, a code counts once however often it is written.
    ordered = distinct if len(distinct) >= 2 * FEWEST_DISTINCT else np.sort(values)
    most = min(MOST_STRAYS, len(values) // FEWEST_DISTINCT)
    cuts = []
    for below, above in np.ndindex(most + 1, most + 1):
        low, high = min([ordered[below], *trained]), max([ordered[-above - 1], *trained])
        gaps = [low - ordered[below - 1]] if below else []
        gaps += [ordered[-above] - high] if above else []
        if gaps and high > low:
            rest = distinct[distinct.searchsorted(low) : distinct.searchsorted(high, "right")]
            cuts.append((low, high, min(gaps) / (high - low) / _allowance(rest)))
    far = [cut for cut in cuts if cut[2] > STRAY] or [cut for cut in cuts if cut[2] > FAR]
    return min(far, key=lambda cut: cut[1] - cut[0], default=(-np.inf, np.inf, 0))


def _allowance(distinct: Array) -> float:
    """How many times farther a value must lie from a few levels, or from a long tail."""
    if len(distinct) <= FEWEST_DISTINCT:
        return MOST_ALLOWANCE
    lower, upper = distinct[len(distinct) // 10], distinct[-1 - len(distinct) // 10]
    skew = upper / lower / 9 if distinct[0] >= 0 < lower else 1  # 1 for evenly spread amounts
    tail = ((distinct[-1] - distinct[0]) / (upper - lower) / 3) ** 4  # under 1 for a normal one
    return float(np.clip(max(skew, tail), 1, MOST_ALLOWANCE))
