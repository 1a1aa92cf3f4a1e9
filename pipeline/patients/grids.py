"""The cells of a workbook or of delimited text, as rows of text."""

import csv
import datetime
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from charset_normalizer import from_path
from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum

from pipeline.core.errors import InputError

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SAVE_AS_UTF_8 = 'Save it as "CSV UTF-8" or as .xlsx.'


@dataclass(frozen=True)
class Grid:
    """`spans` holds the indices of the rows that each merged cell covers."""

    rows: list[list[str]]
    spans: list[range] = field(default_factory=list)


def is_workbook(path: Path) -> bool:
    """Tell by the content, since clinics' systems export text as .xls, and people rename files."""
    with path.open("rb") as file:
        return file.read(4) in WORKBOOK_STARTS


def worksheets(path: Path) -> dict[str, Grid]:
    """Read every worksheet. A cell that is merged downwards gives its value to each of its rows."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            return {name: _worksheet(book, name) for name in names}
    except Exception as error:  # the XML, zip and password errors have no common base
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from error


def decode(path: Path) -> tuple[str, str]:
    """Return a file's text and the name of its encoding."""
    found = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if found is None:
        raise InputError(
            f"The encoding of {path} is not UTF-8, UTF-16 or Windows-1252. {SAVE_AS_UTF_8}"
        )
    return str(found), found.encoding


def lines_of(text: str) -> list[str]:
    """Split at any system's line ends, but not at the other characters that `splitlines` takes."""
    return io.StringIO(text, newline=None).readlines()


def records(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Yield the rows of delimited text, refusing a stray quote that would swallow later rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:
                _check_quotes(lines[start : reader.line_num], separator, len(row))
            start = reader.line_num
            yield row
    except csv.Error as error:
        raise csv.Error(f'line {start + 1} opens a quote (") that it does not close') from error


def _check_quotes(lines: list[str], separator: str, width: int) -> None:
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    # Two stray quotes make one well-formed cell, but each of its lines is then a whole row.
    if width > 1 and all(line.count(separator) == width - 1 for line in lines):
        raise csv.Error


def _worksheet(book: CalamineWorkbook, name: str) -> Grid:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return Grid(_rows(book.get_sheet_by_name(name, load_merged_cells=False)))
    rows, spans = _rows(sheet), []
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        if top < len(rows) and column < len(rows[top]):
            spans.append(range(top, bottom + 1))
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return Grid(rows, spans)


def _rows(sheet: CalamineSheet) -> list[list[str]]:
    return [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"  # Excel's own precision
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(cell)
