"""Columns that say which subject, site or station a row is of, as against what kind it is."""

import re
from collections.abc import Sequence

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.timeline import Timeline
from nlsp_cli.reading.table import Column, folded

_SUFFIX = r"[ _.-]?(id|no|nr|num|number|code|name|key)"
NAMES = re.compile(
    r"(subj(ect)?|participant|patient|person|respondent|speaker|individual|animal|specimen|donor|"
    r"school|hospital|clinic|site|plot|transect|station|stn|sta|wmo|wban|usaf|buoy|borehole|"
    rf"catchment)({_SUFFIX})?|(.*[ _.-])?[psu]?id|"
    # Alone, these could name a count or a reading.
    rf"(mouse|rat|bird|tree|well|lake|farm|user|customer|location|gauge|sensor|device){_SUFFIX}"
)
# These may as well name a few treatments, so they count only with many values.
LOOSE_NAMES = re.compile(rf"(group|cluster|batch|unit|family|household)({_SUFFIX})?")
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
UNRELATED = 0.4  # a correlation between neighbouring numbers' rows, below which they are labels


def identifiers(
    candidates: Sequence[Column], predictors: Sequence[Column], timeline: Timeline | None
) -> list[Column]:
    """Those of the candidates, in the file's order, whose values identify something.

    A name can say so. Otherwise, in a dated table it is the column that tells apart the rows of
    one date, and in any other it is one whose rows are much alike in the predictors.
    """
    labels = [
        column
        for place, column in enumerate(candidates)
        if (place < LEADING_COLUMNS or column.kind == "text" or _has_telling_name(column))
        and not KINDS.fullmatch(folded(column.name))
        and _holds_labels(column)
    ]
    named = [column for column in labels if _is_named(column)]
    if any(repeats(column) for column in named):
        return named
    if timeline:
        return named + [column for column in labels if _tells_rows_apart(column, timeline)][:1]
    return named + [column for column in labels if _rows_are_alike(column, predictors)]


def repeats(column: Column) -> bool:
    return bool(value_count(column) < column.present.sum())


def value_count(column: Column) -> int:
    return len(np.unique(column.values[column.present]))


def numbered(values: Array) -> Array:
    """One number for each distinct value, and one of its own for each gap. (N,) -> (N,)."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def likeness(groups: Array, columns: Sequence[Column], rows: Array | slice) -> float:
    """The columns' mean intraclass correlation: 0 where a group's rows are no more alike than any.

    It is 1 - (variance within groups) / (variance of all rows). groups (N,), numbered from 0.
    """
    found = []
    for column in columns[:MOST_COMPARED]:
        known = column.present[rows]
        values, group = column.values[rows][known], groups[known]
        sizes = np.bincount(group)
        freedom = len(values) - np.count_nonzero(sizes)
        if freedom and np.ptp(values):
            within = values - (np.bincount(group, values) / np.maximum(sizes, 1))[group]
            found.append(1 - within @ within / freedom / values.var(ddof=1))
    return float(np.mean(found)) if found else 0.0


def _has_telling_name(column: Column) -> bool:
    return any(names.fullmatch(folded(column.name)) for names in (NAMES, LOOSE_NAMES))


def _holds_labels(column: Column) -> bool:
    """Texts or whole numbers, and more than one."""
    if column.fault or column.kind not in ("text", "number") or (column.values[:100] % 1 > 0).any():
        return False
    return not (column.values % 1 > 0).any() and value_count(column) > 1


def _is_named(column: Column) -> bool:
    if NAMES.fullmatch(folded(column.name)):
        return True
    return _has_telling_name(column) and value_count(column) >= MANY_VALUES


def _tells_rows_apart(column: Column, timeline: Timeline) -> bool:
    if COORDINATES.fullmatch(folded(column.name)):
        return False
    times, labels = numbered(timeline.values), numbered(column.values)
    if value_count(column) > 2 * np.bincount(times).max() or times.max() + 1 == len(times):
        return False
    return len(np.unique(times * (labels.max() + 1) + labels)) == len(times)


def _rows_are_alike(column: Column, predictors: Sequence[Column]) -> bool:
    count, others = value_count(column), [each for each in predictors if each is not column]
    if not MANY_VALUES <= count <= column.present.sum() / 2:
        return False
    groups = numbered(column.values)
    if likeness(groups, others, slice(None)) < TELLING_LIKENESS:
        return False
    return column.kind == "text" or _counts_without_measuring(column, groups, others)


def _counts_without_measuring(column: Column, groups: Array, others: Sequence[Column]) -> bool:
    """Whether the values run 1, 2, 3 …, with the rows of one no more like the next's than any."""
    if np.ptp(column.values[column.present]) + 1 > value_count(column):
        return False
    in_twos = likeness(groups // 2, others, slice(None)) / likeness(groups, others, slice(None))
    return 2 * in_twos - 1 < UNRELATED  # a pair's mean has (1 + ρ)/2 of one's variance
