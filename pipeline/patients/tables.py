"""CSV, TSV and Excel files as people save them, read into a header and rows of text."""

import csv
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pipeline.core.errors import InputError, listed
from pipeline.core.files import without_apostrophe
from pipeline.core.text import plain
from pipeline.patients import grids
from pipeline.patients.grids import Grid

MAX_BYTES = 100_000_000
HEADER_WITHIN = 30
SEPARATORS = ",;\t|"
# What a failed formula leaves. As text, it would make one patient of every row that has it.
EXCEL_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"})

IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    """A header, and the rows below it. No row is shorter than the header."""

    header: list[str]
    rows: dict[int, list[str]]  # by their number as a spreadsheet shows it


def read_tables(path: Path, is_header: IsHeader, wanted: str) -> dict[str, Table]:
    """For each worksheet, read the table under the first row that `is_header` accepts.

    `is_header` is given a row as `plain` spells it, and `wanted` describes that row to the user.
    A workbook's dates come as ISO text, its whole numbers without ".0" and its errors as empty.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a sheet.")
    if grids.is_workbook(path):
        sheets, advice = grids.worksheets(path), ""
    else:
        text, encoding = grids.decode(path)
        sheets = {path.name: _delimited(path, grids.lines_of(text), is_header)}
        advice = f" If that is garbled, its encoding is the cause. {grids.SAVE_AS_UTF_8}"
        advice = advice if encoding == "cp1252" and not text.isascii() else ""
    tables = {name: found for name, grid in sheets.items() if (found := _table(grid, is_header))}
    if not tables:
        widest = max((_first_row(grid.rows) for grid in sheets.values()), key=len, default=[])
        if not widest:
            raise InputError(f"{path} is empty.")
        first = listed(widest, most=8)
        raise InputError(f"{path} has no header with {wanted}. Its first row is [{first}].{advice}")
    return tables


def _delimited(path: Path, lines: list[str], is_header: IsHeader) -> Grid:
    """Split the text by the separator that gives the widest header."""

    def fit(separator: str) -> tuple[int, int]:
        top: list[list[str]] = []
        with suppress(csv.Error):  # reported below, if this turns out to be the separator
            top.extend(islice(grids.records(lines, separator), HEADER_WITHIN))
        at = _header_index(top, is_header)
        return 0 if at is None else len(top[at]), len(_first_row(top))

    try:
        return Grid(list(grids.records(lines, max(SEPARATORS, key=fit))))
    except csv.Error as error:
        raise InputError(f"In {path}, {error}. Close the quote or remove it.") from error


def _first_row(rows: Iterable[list[str]]) -> list[str]:
    return next(filter(any, rows), [])


def _header_index(rows: list[list[str]], is_header: IsHeader) -> int | None:
    top = enumerate(rows[:HEADER_WITHIN])
    return next((index for index, row in top if is_header([plain(cell) for cell in row])), None)


def _table(grid: Grid, is_header: IsHeader) -> Table | None:
    if (at := _header_index(grid.rows, is_header)) is None:
        return None
    header = _cleaned(grid.rows[at], 0)
    names = [cell.casefold() for cell in header]
    # A header whose cells are merged downwards is more than one row high.
    start = max((span.stop for span in grid.spans if at in span), default=at + 1)
    below = enumerate((_cleaned(row, len(header)) for row in grid.rows[start:]), start=start + 1)
    rows = {number: row for number, row in below if any(row) and not _repeats(row, names)}
    return Table(header, rows)


def _cleaned(row: list[str], width: int) -> list[str]:
    stripped = map(str.strip, row)
    cells = ["" if cell in EXCEL_ERRORS else without_apostrophe(cell) for cell in stripped]
    return cells + [""] * (width - len(cells))


def _repeats(row: list[str], names: list[str]) -> bool:
    """Tell whether a row is the header again, as in files that were joined end to end."""
    pairs = zip(row, names, strict=False)
    return all(cell.lstrip("\ufeff").casefold() == name for cell, name in pairs)
