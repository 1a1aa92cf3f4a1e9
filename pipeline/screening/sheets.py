"""Writing a screening's tables over earlier ones, without losing what a user typed into those."""

import datetime
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from features.files import atomic, file_digest
from pipeline.core.errors import InputError
from pipeline.core.files import copy_file, write_csv
from pipeline.core.text import plain
from pipeline.patients.dates import read_dates
from pipeline.patients.model import id_key
from pipeline.patients.tables import read_tables

log = logging.getLogger(__name__)

WIDEST_COLUMN = 60


@dataclass(frozen=True)
class Written:
    """A table as it was written: its checksum, its own columns, and whether it has the user's."""

    sha256: str
    columns: list[str]
    has_notes: bool


@dataclass(frozen=True)
class Output:
    """A table to write, and the columns by which a note finds its row again."""

    table: pd.DataFrame
    keys: tuple[str, ...]


class SheetWriter:
    """Replaces the tables of one folder.

    A column that a user added is carried over, row by row. A file that holds anything of the
    user's is also copied to `earlier` first, since a row may be gone or a cell overwritten.
    """

    def __init__(self, folder: Path, written: Mapping[str, Written]) -> None:
        self._folder, self._before = folder, written
        self._archive = folder / "earlier" / datetime.datetime.now().strftime("%Y%m%d-%H%M%S-%f")
        self.written: dict[str, Written] = {}

    def archive(self, name: str) -> None:
        """Copy a file to `earlier`, if it exists."""
        if (self._folder / name).exists():
            copy_file(self._folder / name, self._archive / name)

    def write(self, name: str, output: Output) -> None:
        """Replace the file `name`, which ends in .csv or .xlsx."""
        path, before = self._folder / name, self._before.get(name)
        is_edited = path.exists() and (before is None or file_digest(path) != before.sha256)
        has_notes = path.exists() and (is_edited or (before is not None and before.has_notes))
        if is_edited:
            self.archive(name)
        table = output.table
        if has_notes:
            notes = _notes(path, output, before.columns if before else [])
            carried = notes.reindex(_keys(table, output.keys), fill_value="")
            if not notes.index.isin(carried.index).all():
                self.archive(name)
                log.warning("Notes on rows that %s no longer has are in %s.", name, self._archive)
            table = table.join(carried.set_axis(table.index))
        (_write_workbook if path.suffix == ".xlsx" else write_csv)(path, table)
        columns = list(output.table.columns)
        self.written[name] = Written(file_digest(path), columns, table.shape[1] > len(columns))


def _notes(path: Path, output: Output, written_columns: list[str]) -> pd.DataFrame:
    """The cells of the user's own columns, by their rows' keys."""
    try:
        found = read_tables(path, lambda names: plain(output.keys[0]) in names, "its own header")
    except InputError as error:
        log.warning("Any notes could not be carried over, and are kept in `earlier`: %s", error)
        return pd.DataFrame()
    stored = next(iter(found.values()))
    width = max(map(len, [stored.header, *stored.rows.values()]))
    cells = (
        pd.DataFrame(stored.rows.values(), dtype=object).reindex(columns=range(width)).fillna("")
    )
    names = [*stored.header, *[""] * (width - len(stored.header))]
    headers = [name or f"notes {column + 1}" for column, name in enumerate(names)]
    is_used = [bool(name) or cells[column].any() for column, name in enumerate(names)]
    cells = cells.set_axis(headers, axis=1).loc[:, is_used]
    cells = cells.loc[:, ~cells.columns.duplicated()]
    own = [name for name in cells if name not in (*output.table.columns, *written_columns)]
    notes = cells[own].set_axis(_keys(cells, output.keys))
    notes = notes[(notes != "").any(axis=1)]
    return notes[~notes.index.duplicated()]


def _keys(table: pd.DataFrame, keys: tuple[str, ...]) -> pd.Index:
    """A spreadsheet drops an ID's zeros and rewrites a date, which must not lose a note."""
    columns = table.reindex(columns=list(keys), fill_value="").astype(str)
    if "visit" in columns:
        try:
            dates = read_dates(columns["visit"], None, "")
        except InputError:  # those rows' notes then stay in the copy under `earlier`
            dates = {}
        columns["visit"] = [dates.get(visit) or visit for visit in columns["visit"]]
    return pd.Index(["\n".join(map(id_key, row)) for row in columns.to_numpy().tolist()], object)


def _write_workbook(path: Path, table: pd.DataFrame) -> None:
    import xlsxwriter

    cells = table.astype(object).where(table.notna(), None)
    with atomic(path) as scratch, xlsxwriter.Workbook(scratch, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet(path.stem)
        percent, ratio = (workbook.add_format({"num_format": f}) for f in ("0%", "0.00"))
        for column, (name, values) in enumerate(table.head(200).items()):
            style = (
                percent if "probability" in str(name) else ratio if "vcdr" in str(name) else None
            )
            widest = max(len(str(cell)) for cell in [name, *([] if style else values)])
            sheet.set_column(column, column, min(WIDEST_COLUMN, widest + 3), style)
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        for row, values in enumerate([list(table.columns), *cells.to_numpy().tolist()]):
            for column, value in enumerate(values):
                if isinstance(value, str) and value:  # text, even if it looks like a formula
                    text = value.encode(errors="backslashreplace").decode()
                    sheet.write_string(row, column, text)
                elif value or value == 0:
                    sheet.write_number(row, column, value)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
