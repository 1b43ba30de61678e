"""What each parsed column holds: numbers, dates or text, and which of its cells are missing."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.reading import cells, dates
from nlsp_cli.reading.table import Column

# Squares of squares of these still fit in a float.
SMALLEST_COLUMN, LARGEST_NUMBER = 1e-60, 1e60
LOW_CODES = (-99999.0, -9999.99, -9999.9, -9999.0, -999.99, -999.9, -999.0, -99.99, -99.9, -99.0)
HIGH_CODES = (99999.0, 9999.9, 9999.0, 999.9, 999.0)
FILL_SIZE = 1e19  # netCDF and its kin fill gaps with 1e20, 9.97e36 and the like


@dataclass(frozen=True)
class ColumnReader:
    """Converts the columns of one file."""

    file: str
    lines: Array
    decimal: str | None  # as given, or as the file's numbers show
    decimal_given: bool
    date_format: str | None

    def read(self, name: str, parsed: pd.Series, codes: list[str]) -> Column:
        """`codes` are the marks that the user says mean missing."""
        if parsed.dtype.kind in "iuf":
            column = Column(name, "number", parsed.to_numpy(float))
        else:
            column = self._from_strings(name, parsed, codes)
        if column.kind == "number":
            column = self._finish_numbers(column, codes)
        return column if column.fault or column.present.any() else replace(column, kind="empty")

    def _fault(self, name: str, row: int, problem: str) -> str:
        return f"{self.file}, line {self.lines[row]}, column {name!r}: {problem}"

    def _from_strings(self, name: str, parsed: pd.Series, codes: list[str]) -> Column:
        stripped = parsed.str.strip()
        places, distinct = pd.factorize(stripped.mask(stripped.isin([*cells.MISSING, *codes])))
        strings = pd.Series(distinct, dtype=str)

        def by_row(values: Array) -> Array:
            return np.append(values, np.nan)[places]

        marks = strings.str.lower().isin(cells.MISSING_AMONG_VALUES).to_numpy()
        if marks.all() and (len(strings) < 2):
            return Column(name, "empty", np.full(len(places), np.nan))
        filled = by_row(~marks) == 1
        sample = strings[places[filled][:: max(1, filled.sum() // 200)]].tolist()
        if (unit := cells.shared_unit(sample)) and all(
            cells.is_value(c.removesuffix(unit)) for c in sample
        ):
            strings, sample = strings.str.removesuffix(unit), [c.removesuffix(unit) for c in sample]
        if dates.look_like_dates(sample, self.date_format):
            values, ambiguity = dates.parse(strings.mask(marks), self.date_format)
            column, problem = (
                Column(name, "date", by_row(values)),
                "is not a date in the form that was found (see --date-format)",
            )
        elif 2 * sum(cells.is_value(_ungrouped(c)) and ":" not in c for c in sample) >= max(
            len(sample), 1
        ):
            values, ambiguity = self._numbers(strings, sample)
            column, problem = Column(name, "number", by_row(values)), "is not a number"
        else:
            return Column(name, "text", by_row(np.arange(len(strings))), tuple(strings))

        if ambiguity:
            place, advice = ambiguity
            fault = self._fault(
                name, int(np.argmax(places == place)), f"{strings[place]!r} {advice}"
            )
            return replace(column, fault=fault)
        for row in np.flatnonzero(filled & ~column.present)[:1].tolist():
            cell = strings[places[row]][:60]
            advice = f"{cell!r} {problem}. Mend it, or if it means missing give --missing {cell!r}."
            return replace(column, fault=self._fault(name, row, advice))
        return column

    def _numbers(self, strings: pd.Series, sample: list[str]) -> tuple[Array, dates.Ambiguity]:
        """Numbers as people format them: with grouped digits, a currency or a per cent sign."""
        bare = strings.map(_ungrouped).str.replace(r"[$€£]| ?%$", "", regex=True).str.strip()
        mark = self.decimal if self.decimal_given else cells.decimal_mark(sample) or self.decimal
        ambiguity = None
        if mark is None and (with_comma := bare.str.fullmatch(r"[-+]?\d+,\d+")).any():
            mark = cells.decimal_mark(bare[with_comma])
            advice = (
                "may have a decimal comma or a thousands comma. Give --decimal , or --decimal ."
            )
            ambiguity = None if mark else (int(with_comma.argmax()), advice)
        point, group = (",", ".") if mark == "," else (".", ",")
        grouped = bare.str.fullmatch(rf"[-+]?\d{{1,3}}([{group}]\d{{3}})+([{point}]\d*)?")
        bare = bare.mask(grouped, bare.str.replace(group, ""))
        bare = bare.mask(bare.str.contains(group, regex=False)).str.replace(point, ".")
        values = pd.to_numeric(bare.str.replace("[dD]", "e", regex=True), errors="coerce")
        return values.to_numpy(float), ambiguity

    def _finish_numbers(self, column: Column, codes: list[str]) -> Column:
        values = column.values
        if codes:
            numeric = pd.to_numeric([code.replace(",", ".") for code in codes], errors="coerce")
            values = np.where(np.isin(values, numeric), np.nan, values)
        found = {}
        while (code := _missing_code(values)) is not None:
            found[f"{code:g}"] = int(np.count_nonzero(values == code))
            values = np.where(values == code, np.nan, values)
        column = replace(column, values=values, missing_codes=found)
        largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
        if largest > LARGEST_NUMBER or 0 < largest < SMALLEST_COLUMN:
            problem = (
                f"the column's largest size, {largest:g}, is outside the limits of "
                f"{SMALLEST_COLUMN:g} to {LARGEST_NUMBER:g}. Mend it, change its units, or give "
                "--missing."
            )
            row = int(np.argmax(np.abs(values) == largest))
            return replace(column, fault=self._fault(column.name, row, problem))
        if not column.fault and (days := dates.from_digits(values, column.name)) is not None:
            return replace(column, kind="date", values=days)
        return column


def _ungrouped(cell: str) -> str:
    return re.sub(r"(?<=\d)[ '\u00a0\u202f](?=\d{3}(?!\d))", "", cell).replace("−", "-")


def _missing_code(values: Array) -> float | None:
    """A customary code such as -999, where it lies far outside the rest of its column."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    for fill in (low, high):
        if FILL_SIZE < abs(fill) < np.inf and 0 < np.abs(values[np.abs(values) < abs(fill)]).max(
            initial=0
        ) < 1e-8 * abs(fill):
            return fill
    if round(low, 3) in LOW_CODES:  # single precision writes -99.9 as -99.900002
        rest = values[values > low / 1.02]  # -99.9 and -99.99 may both be in use
        if not len(rest):
            return low
        if low == -99:  # also an ordinary temperature in tenths of a degree
            return low if rest.min() > -10 else None
        if rest.min() > low / 2 or rest.min() - low > 2 * rest.std():
            return low
    if high in HIGH_CODES and low < high and values[values < high].max() < high / 3:
        return high
    return None
