"""Writing results: whole or not at all, one run at a time, with users' text kept as text."""

import csv
import io
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from PIL import Image

from features.files import atomic
from pipeline.core.errors import InputError

log = logging.getLogger(__name__)

# A folder that holds this file is ours, and is never searched for photographs.
MARKER = ".glaucoma-output"
StrPath = str | Path
# Where the separator is a semicolon or a tab, a spreadsheet starts new cells inside ours.
CELL_START = r"(^|(?<=[;\t\r\n]))"
FORMULA_AHEAD = r"(?=['\" ]*[-=+@\t\r])"
FORMULA = re.compile(CELL_START + FORMULA_AHEAD)
DISARMED_FORMULA = re.compile(f"{CELL_START}'{FORMULA_AHEAD}")


def own_folder(folder: Path) -> Path:
    """Create `folder` as ours, refusing one that already holds somebody else's files."""
    folder.mkdir(parents=True, exist_ok=True)
    if (
        any(not path.name.startswith(".") for path in folder.iterdir())
        and not (folder / MARKER).exists()
    ):
        raise InputError(f"{folder} holds files that this program did not write. Name another.")
    (folder / MARKER).touch()
    return folder


@contextmanager
def locked(folder: Path, *, tidy: bool = True) -> Iterator[None]:
    """Wait until no other run writes to `folder`, and clear away what a killed one left."""
    lock = FileLock(folder / ".lock", is_singleton=True)
    outermost = not lock.is_locked
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another run on %s to end.", folder)
        lock.acquire()
    try:
        if outermost and tidy:
            clear_leftovers(folder, "**/")
        yield
    finally:
        lock.release()


def clear_leftovers(folder: Path, below: str = "") -> None:
    """Delete the scratch files of writes that were cut short."""
    for leftover in folder.glob(f"{below}.partial-*"):
        if not leftover.is_dir():  # a folder is a download's, which has a lock of its own
            leftover.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, with any undecodable bytes of a file's name escaped."""
    with atomic(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace", newline="")


def csv_text(table: pd.DataFrame) -> str:
    """Return CSV, with an apostrophe before any text that a spreadsheet would run."""
    rows = zip(*(_cells(column) for _, column in table.items()), strict=True)
    text = io.StringIO()
    csv.writer(text).writerows(chain([_cells(table.columns.to_series())], rows))
    return text.getvalue()


def _cells(column: pd.Series) -> list[object]:
    """A whole column at once, which is much quicker than pandas's writer with a float format."""
    values = column.astype(object).where(column.notna(), None).tolist()
    if pd.api.types.is_float_dtype(column):
        return [None if value is None else f"{value:.6g}" for value in values]
    texts = {value for value in values if isinstance(value, str)}
    inert = {text: FORMULA.sub("'", text) for text in texts}
    return [inert[value] if isinstance(value, str) else value for value in values]


def without_apostrophe(cell: str) -> str:
    """Undo what `csv_text` did to a name."""
    return DISARMED_FORMULA.sub("", cell) if "'" in cell else cell


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table that is safe to open in a spreadsheet."""
    write_text(path, csv_text(table))


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Write a picture in the format that its ending names."""
    with atomic(path) as scratch:
        Image.fromarray(pixels).save(scratch, quality=90, compress_level=1)


def copy_file(source: Path, target: Path) -> None:
    """Copy a file, whole or not at all."""
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)
