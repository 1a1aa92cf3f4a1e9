"""The pipeline's stored records. Where one cannot be read, the fault is an `InputError`."""

from pathlib import Path
from typing import TypeVar

from features import records
from features.records import to_json as to_json
from features.records import write_record as write_record
from pipeline.core.errors import InputError

R = TypeVar("R")


def from_json(text: str, kind: type[R], origin: Path) -> R:
    """Return the record of class `kind` in `text`, which came from the file `origin`."""
    return records.from_json(text, kind, origin, InputError)


def read_record(path: Path, kind: type[R]) -> R:
    """Read a JSON file as a record of class `kind`."""
    return records.read_record(path, kind, InputError)
