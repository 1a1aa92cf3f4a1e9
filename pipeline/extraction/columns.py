"""From a sheet's columns of text to numbers. A column of words becomes one for each word."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.core.text import plain
from pipeline.datasets.sheets import LABEL_HEADERS, SPLIT_HEADERS
from pipeline.patients.sheet import FILE_HEADERS, PATIENT_HEADERS

log = logging.getLogger(__name__)

MOST_CATEGORIES = 12
BLANK = {"", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "unknown", "missing"}
NO_FEATURES = (
    *LABEL_HEADERS, *SPLIT_HEADERS, *FILE_HEADERS, *PATIENT_HEADERS,
    r"(column|unnamed)\d+|index|row|no|number|fold",
)  # fmt: skip


def words(cells: pd.Series) -> pd.Series:
    """Return the cells without case or spaces around them. A blank one is missing."""
    text = cells.astype(str).str.strip().str.casefold()
    return text.mask(text.isin(BLANK))


def numbers(cells: pd.Series) -> pd.Series | None:
    """Return a column's numbers, with a point or a comma, or None if it mostly holds words."""
    text = words(cells)
    parsed = pd.to_numeric(text.str.replace(",", ".").str.replace("\u2212", "-"), errors="coerce")
    if parsed.count() <= text.count() / 2:
        return None if text.count() else parsed
    return parsed.where(np.isfinite(parsed))


def named(sheet: pd.DataFrame, name: str) -> str:
    """Return the header that a user means, or raise `InputError` with those that there are."""
    for header in (name, *sheet):
        if header in sheet and plain(header) == plain(name):
            return header
    have = f"It has {listed(sheet, 20)}." if len(sheet.columns) else "Give one with --labels."
    raise InputError(f"There is no column {name!r} in the sheet. {have}")


def feature_names(sheet: pd.DataFrame, labels: pd.Series, chosen: Sequence[str] = ()) -> list[str]:
    """Name the features in the `chosen` columns, or else in those that hold numbers or the sex.

    `labels` has those of the rows outside the test split. A column that gives them away is refused.
    """
    names, left_out = [], []
    for header in [named(sheet, name) for name in chosen] or sheet:
        is_number, categories = numbers(sheet[header]) is not None, words(sheet[header])
        is_label = _gives_away(categories[labels.index], labels)
        if chosen and is_label:
            raise InputError(f"The column {header!r} gives the label away, so it is no feature.")
        if chosen and not is_number and categories.nunique() > MOST_CATEGORIES:
            raise InputError(f"The column {header!r} holds neither numbers nor a few categories.")
        is_usual = is_number or plain(header) in ("sex", "gender")
        is_name = any(re.fullmatch(pattern, plain(header)) for pattern in NO_FEATURES)
        if not chosen and (is_label or is_name or not is_usual or not categories.count()):
            left_out.append(header)
        elif is_number:
            names.append(header)
        else:
            names += [f"{header}={word}" for word in sorted(categories.dropna().unique())]
    if left_out:
        log.info("Not taken as features: %s.", listed(left_out, 12))
    return names


def feature_values(sheet: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Return a column for each of `feature_names`' names. A blank cell is NaN."""
    found = []
    for name in names:
        if name in sheet or "=" not in name:
            cells = sheet[named(sheet, name)]
            values = numbers(cells)
            values = pd.Series(np.nan, cells.index) if values is None else values
            if (unread := cells[values.isna() & words(cells).notna()]).size:
                raise InputError(
                    f"The column {name!r} should hold numbers, but has {listed(unread.unique())}."
                )
        else:
            header, _, word = name.partition("=")
            categories = words(sheet[named(sheet, header)])
            values = (categories == word).astype(float).where(categories.notna())
        found.append(values.to_numpy(np.float32))
    return np.column_stack(found)


def _gives_away(categories: pd.Series, labels: pd.Series) -> bool:
    """A stage does, and so does a column that is filled in for one class only."""
    is_few = categories.nunique() <= min(MOST_CATEGORIES, len(labels) / 4)
    by = categories.fillna("") if is_few else categories.isna()
    return bool((labels.groupby(by).nunique() == 1).all())
