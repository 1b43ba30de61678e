"""Columns that say which subject, site or station a row is of, as against what kind it is."""

import re
from collections.abc import Sequence

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.time.timeline import Timeline
from nlsp_cli.reading.table import Column, folded

_SUFFIX = r"[ _.-]?(id|no|nr|num|number|code|name|key)"
# Alone, these could also name a count or a reading.
_THINGS = (
    "mouse|rat|chick|pig|cow|sheep|horse|dog|bird|fish|tree|plant|seed|well|lake|farm|school|firm|"
    "company|store|child|student|worker|player|user|customer|location|gauge|sensor|device"
)
NAMES = re.compile(
    r"(subj(ect)?|participant|patient|person|respondent|speaker|individual|animal|specimen|donor|"
    r"hospital|clinic|site|plot|transect|station|stn|sta|wmo|wban|usaf|buoy|borehole|"
    rf"catchment)({_SUFFIX})?|(.*[ _.-])?[psu]?id|nr|({_THINGS}){_SUFFIX}"
)
CAMEL_CASE_ID = re.compile(r".*[a-z]I[dD]")
# These may as well name a few treatments, so they count only with many values.
LOOSE_NAMES = re.compile(rf"(group|cluster|batch|unit|family|household)({_SUFFIX})?|{_THINGS}")
OCCASIONS = re.compile(
    rf"(time|year|yr|month|week|day|visit|wave|period|session|occasion|age)s?({_SUFFIX})?"
)
KINDS = re.compile(
    r"(.*[ _.-])?(species|genus|taxon|breed|variety|cultivar|class|category|type|kind|label|"
    rf"colou?r|sex|gender|treatment|condition|grade|season|month|weekday)({_SUFFIX})?"
)
# Numbers that tell apart the rows of one date, and yet measure something.
COORDINATES = re.compile(
    r"(depth|height|level|lev|elev|alt|pres|lat|lon|lead|hour|step|dose|age|dist).*|[xyz]\d*"
)
MANY_VALUES = 8
LEADING_COLUMNS = 3  # a number with no telling name is taken for a label only among these
MOST_COMPARED = 20  # predictors
# The intraclass correlation from which the predictors give away a row's group.
TELLING_LIKENESS = 0.5
# Two predictors with this much belong to the subject, as its height and its year of birth do.
FIXED_LIKENESS = 0.95
FEWEST_REPEATS = 20  # rows, to measure a likeness by where most values occur once
UNRELATED = 0.4  # a correlation between neighbouring numbers' rows, below which they are labels
# The commonest label has at most this many times the rows of a typical one. Counts and readings
# pile up on a few values.
MOST_UNEVEN = 2.0
SOME_LIKENESS = 0.2  # enough, where the name speaks for an identifier too


def identifiers(
    candidates: Sequence[Column], predictors: Sequence[Column], timeline: Timeline | None
) -> list[Column]:
    """Those of the candidates, in the file's order, whose values identify something.

    A name can say so. Otherwise it is the column that tells apart the rows of one date or
    occasion, or else one whose rows are much alike in the predictors.
    """
    labels = [
        column
        for place, column in enumerate(candidates)
        if (place < LEADING_COLUMNS or column.kind == "text" or _has_telling_name(column))
        and not is_category(column)
        and not OCCASIONS.fullmatch(folded(column.name))
        and _holds_labels(column)
    ]
    named = [column for column in labels if _is_named(column, candidates, predictors)]
    if any(repeats(column) for column in named):
        return named
    texts = [column for column in labels if column.kind == "text"]
    if timeline:
        in_panel = [column for column in labels if _tells_rows_apart(column, timeline.values)]
        labels = texts  # a number in a series, such as its week, is alike in anything seasonal
    else:
        # A number that is crossed with the occasions may be a factor of a design.
        in_panel = [
            column for column in texts if repeats(column) and occasion_of(column, candidates)
        ]
    return named + (in_panel[:1] or [each for each in labels if _rows_are_alike(each, predictors)])


def occasion_of(label: Column, columns: Sequence[Column]) -> Column | None:
    """A column such as `year` or `visit`, at each value of which a subject has one row at most."""
    for column in columns:
        is_named = OCCASIONS.fullmatch(folded(column.name))
        if is_named and not column.fault and _tells_rows_apart(label, column.values):
            return column
    return None


def is_category(column: Column) -> bool:
    return bool(KINDS.fullmatch(folded(column.name)))


def repeats(column: Column) -> bool:
    return bool(value_count(column) < column.present.sum())


def value_count(column: Column) -> int:
    return len(np.unique(column.values[column.present]))


def numbered(values: Array) -> Array:
    """One number for each distinct value, and one of its own for each gap. (N,) -> (N,)."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def likeness(groups: Array, columns: Sequence[Column], rows: Array | slice) -> float:
    """The columns' mean intraclass correlation: 0 where a group's rows are no more alike than any.

    groups: (N,), numbered from 0.
    """
    return float(np.mean(_intraclass_correlations(groups, columns, rows) or 0.0))


def _intraclass_correlations(
    groups: Array, columns: Sequence[Column], rows: Array | slice
) -> list[float]:
    """1 - (variance within groups) / (variance of all rows), for each column that varies."""
    found = []
    for column in columns[:MOST_COMPARED]:
        known = column.present[rows]
        values, group = column.values[rows][known], groups[known]
        sizes = np.bincount(group)
        freedom = len(values) - np.count_nonzero(sizes)
        if freedom and np.ptp(values):
            within = values - (np.bincount(group, values) / np.maximum(sizes, 1))[group]
            found.append(1 - within @ within / freedom / values.var(ddof=1))
    return found


def _has_telling_name(column: Column) -> bool:
    return _has_certain_name(column) or bool(LOOSE_NAMES.fullmatch(folded(column.name)))


def _has_certain_name(column: Column) -> bool:
    return bool(NAMES.fullmatch(folded(column.name)) or CAMEL_CASE_ID.fullmatch(column.name))


def _holds_labels(column: Column) -> bool:
    """Texts or whole numbers, and more than one."""
    if column.fault or column.kind not in ("text", "number") or (column.values[:100] % 1 > 0).any():
        return False
    return not (column.values % 1 > 0).any() and value_count(column) > 1


def _is_named(column: Column, columns: Sequence[Column], predictors: Sequence[Column]) -> bool:
    if _has_certain_name(column):
        return True
    if not _has_telling_name(column) or value_count(column) < MANY_VALUES:
        return False
    if column.kind == "text" or not re.fullmatch(_THINGS, folded(column.name)):
        return True
    # Which bird, or how many birds?
    sizes = np.unique(column.values[column.present], return_counts=True)[1]
    if not 1 < np.median(sizes) >= sizes.max() / MOST_UNEVEN:
        return False
    others = [each for each in predictors if each is not column]
    alike = likeness(numbered(column.values), others, slice(None))
    return alike >= SOME_LIKENESS or occasion_of(column, columns) is not None


def _tells_rows_apart(column: Column, times: Array) -> bool:
    if COORDINATES.fullmatch(folded(column.name)):
        return False
    times, labels = numbered(times), numbered(column.values)
    if value_count(column) > 2 * np.bincount(times).max() or times.max() + 1 == len(times):
        return False
    return len(np.unique(times * (labels.max() + 1) + labels)) == len(times)


def _rows_are_alike(column: Column, predictors: Sequence[Column]) -> bool:
    count, rows = value_count(column), column.present.sum()
    if not MANY_VALUES <= count <= max(rows / 2, rows - FEWEST_REPEATS):
        return False
    groups, others = numbered(column.values), [each for each in predictors if each is not column]
    found = np.array(_intraclass_correlations(groups, others, slice(None)) or [0.0])
    if found.mean() < TELLING_LIKENESS and np.sum(found >= FIXED_LIKENESS) < 2:
        return False
    return column.kind == "text" or _counts_without_measuring(column, groups, others)


def _counts_without_measuring(column: Column, groups: Array, others: Sequence[Column]) -> bool:
    """Whether the values run 1, 2, 3 …, with the rows of one no more like the next's than any."""
    if np.ptp(column.values[column.present]) + 1 > value_count(column):
        return False
    in_twos = likeness(groups // 2, others, slice(None)) / likeness(groups, others, slice(None))
    return 2 * in_twos - 1 < UNRELATED  # a pair's mean has (1 + ρ)/2 of one's variance
