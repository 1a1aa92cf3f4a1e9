"""Stored records: dataclasses as JSON, each with the version of its format.

A record's class has a field `format`, whose default is the version that this release writes. A
field added since an earlier version has the default that files of that version mean.
"""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.files import write_text

R = TypeVar("R")


def to_json(record: object, indent: int | None = None) -> str:
    """Return a dataclass as JSON, with NumPy's numbers as plain ones."""
    return json.dumps(msgspec.to_builtins(record, enc_hook=np.generic.item), indent=indent)


def from_json(text: str, kind: type[R], origin: Path) -> R:
    """Return the record of class `kind` in `text`, which came from the file `origin`."""
    latest: Any = getattr(kind, "format", None)
    try:
        content = json.loads(text)
        found = content.get("format") if isinstance(content, dict) else None
        if found not in range(1, latest + 1):
            raise InputError(
                f"{origin} has format {found!r}, and this release reads up to format {latest}. "
                "Upgrade glaucoma-pipeline if a newer release wrote it."
            )
        return msgspec.convert(content, kind)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{origin} is damaged, or is another kind of file: {error}.") from error


def write_record(path: Path, record: object) -> None:
    """Write a dataclass to a JSON file."""
    write_text(path, to_json(record, indent=1) + "\n")


def read_record(path: Path, kind: type[R]) -> R:
    """Read a JSON file as a record of class `kind`."""
    try:
        return from_json(path.read_text("utf-8", "replace"), kind, path)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}.") from error
