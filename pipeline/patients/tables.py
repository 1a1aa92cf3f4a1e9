"""CSV, TSV and Excel files as people save them, read into a header and rows of text."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from charset_normalizer import from_path

from pipeline.core.errors import InputError, listed
from pipeline.core.files import without_apostrophe
from pipeline.core.text import plain

EXCEL = (".xlsx", ".xlsm", ".xls")
MAX_BYTES = 100_000_000
HEADER_WITHIN = 30

Grid = list[list[str]]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: dict[int, list[str]]  # by their number as a spreadsheet shows it


def read_tables(
    path: Path, is_header: Callable[[list[str]], bool], wanted: str
) -> dict[str, Table]:
    """For each worksheet, the table under the first row that `is_header` accepts."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a sheet.")
    try:
        grids = dict(_grids(path))
    except Exception as error:  # each spreadsheet library has errors of its own
        raise InputError(f"{path} cannot be read as CSV, TSV or Excel: {error}.") from error
    tables = {name: found for name, grid in grids.items() if (found := _table(grid, is_header))}
    if not tables:
        rows = [next(filter(any, grid), []) for grid in grids.values()]
        widest: list[str] = max(rows, key=len, default=[])
        first = listed(widest, most=8)
        raise InputError(f"{path} has no header with {wanted}. Its first row is [{first}].")
    if path.suffix.lower() in EXCEL:
        return tables
    return {path.name: max(tables.values(), key=lambda table: len(table.header))}


def _grids(path: Path) -> Iterator[tuple[str, Grid]]:
    if path.suffix.lower() in EXCEL:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
        yield from ((str(name), sheet.to_numpy().tolist()) for name, sheet in sheets.items())
        return
    text = str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    for separator in ",;\t|":
        lines = io.StringIO(text, newline=None)
        yield separator, list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _table(grid: Grid, is_header: Callable[[list[str]], bool]) -> Table | None:
    for start, header in enumerate(grid[:HEADER_WITHIN], start=1):
        names = [plain(cell) for cell in header]
        if is_header(names):
            rows = {
                number: [without_apostrophe(cell.strip()) for cell in row + [""] * len(header)]
                for number, row in enumerate(grid[start:], start=start + 1)
                if any(cell.strip() for cell in row) and [plain(cell) for cell in row] != names
            }
            return Table([cell.strip() for cell in header], rows)
    return None
