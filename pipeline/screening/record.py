"""A programme's running record: new photographs beside those that a folder already holds."""

import logging
import os

import pandas as pd

from pipeline.screening.results import own_columns, typed

log = logging.getLogger(__name__)

TOLD = ("table", "pattern")  # what recognised a patient by the user's own word


def merged(earlier: pd.DataFrame, new: pd.DataFrame, *, add: bool, has_table: bool) -> pd.DataFrame:
    """Return the record after a run.

    A photograph that was screened before takes the place of its old row, and keeps what a table
    said of it unless there is a new table. With `add`, the other old rows stay: even one whose
    file now holds another photograph, since a camera's card uses the same names again.
    """
    old_row = _same_photographs(earlier, new)
    if not has_table:
        new = _as_told_before(new, earlier.loc[old_row].set_axis(old_row.index))
    others = earlier.drop(old_row)
    if not add:
        if gone := (~others["path"].isin(new["path"])).sum():
            log.warning(
                "%d image(s) that were screened here before are now only in `earlier`. "
                "Give --add to keep a running record.",
                gone,
            )
        return new
    # A file that could not be read before is not worth keeping beside its successor.
    others = others[(others["id"] != "") | ~_places(others).isin(_places(new))]
    names = pd.Series(_unique(new["name"], set(others["name"].str.casefold())), new.index)
    new = new.assign(name=names.mask(new.index.isin(old_row.index), old_row.map(earlier["name"])))
    in_place = new.set_axis(new.index.map(lambda row: old_row.get(row, len(earlier) + row)))
    return typed(pd.concat([others, in_place]).sort_index().reset_index(drop=True))


def _as_told_before(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Leaving out the table or the name pattern on a rerun forgets nothing that they said."""
    if old.empty:
        return new
    own, now = own_columns(old), new.loc[old.index]
    new = typed(new.reindex(columns=[*new.columns, *own]))
    is_told_anew = now["recognised_by"].isin(TOLD)
    keeps = {
        ("patient", "recognised_by"): old["recognised_by"].isin(TOLD) & ~is_told_anew,
        ("eye",): (old["eye"] != "") & (old["name"] != "") & ~is_told_anew,
        ("visit",): (old["visit"] != "") & ~(is_told_anew & (now["visit"] != "")),
        tuple(own): pd.Series(True, old.index),
    }
    for columns, rows in keeps.items():
        new.loc[old.index[rows], list(columns)] = old.loc[rows, list(columns)]
    return new


def _same_photographs(earlier: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """For each new row that has one, the earlier row of the same file, moved or not."""
    old = pd.DataFrame({"content": earlier["id"].str[:16], "place": _places(earlier)})
    # 0.2.0 recorded no `name`, and its `id` was of the pixels, so the place alone must tell.
    old.loc[earlier["name"] == "", "content"] = None
    at_place = {(c if isinstance(c, str) else None, p): row for row, c, p in old.itertuples()}
    by_name = dict(
        zip(zip(old["content"], earlier["name"], strict=True), earlier.index, strict=True)
    )
    found: dict[int, int] = {}
    rows = zip(new.index, new["id"].str[:16], _places(new), new["name"], strict=True)
    for row, content, place, name in rows:
        match = at_place.get((content, place), at_place.get((None, place)))
        if match is None and content and (moved := by_name.get((content, name))) is not None:
            match = None if os.path.exists(old["place"][moved]) else moved
        if match is not None:
            found.setdefault(match, row)
    return pd.Series(list(found), list(found.values()), int)


def _places(results: pd.DataFrame) -> pd.Series:
    return results["source"].where(results["source"] != "", results["path"]).map(os.path.abspath)


def _unique(names: pd.Series, taken: set[str]) -> list[str]:
    unique = []
    for name in names:
        free, number = name, 1
        while free.casefold() in taken:
            number += 1
            free = f"{number}/{name}"
        taken.add(free.casefold())
        unique.append(free)
    return unique
