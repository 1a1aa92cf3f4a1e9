"""Writing results: whole or not at all, one run at a time, with users' text kept as text."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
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

    def inert(cell: object) -> object:
        return FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{str(column): texts[column].map(inert) for column in texts})
    return safe.rename(columns=inert).to_csv(
        index=False, float_format="%.6g", lineterminator="\r\n"
    )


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
