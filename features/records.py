"""Stored records: dataclasses as JSON, each with the version of its format.

A record's class has a field `format`, whose default is the version that this release writes. A
field added since an earlier version has the default that files of that version mean.
"""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from cdr.errors import GlaucomaError
from features.errors import ExtractorError
from features.files import atomic

R = TypeVar("R")
Fault = type[GlaucomaError]


def to_json(record: object, indent: int | None = None) -> str:
    """Return a dataclass as JSON, with NumPy's numbers as plain ones."""
    return json.dumps(msgspec.to_builtins(record, enc_hook=np.generic.item), indent=indent)


def from_json(text: str, kind: type[R], origin: Path, fault: Fault) -> R:
    """Return the record of class `kind` in `text`, from the file `origin`, or raise `fault`."""
    latest: Any = getattr(kind, "format", None)
    try:
        content = json.loads(text)
        found = content.get("format") if isinstance(content, dict) else None
        if found not in range(1, latest + 1):
            raise fault(
                f"{origin} has format {found!r}, and this release reads up to format {latest}. "
                "Upgrade glaucoma-pipeline if a newer release wrote it."
            )
        return msgspec.convert(content, kind)
    except (ValueError, msgspec.ValidationError) as error:
        raise fault(f"{origin} is damaged, or is another kind of file: {error}.") from error


def write_record(path: Path, record: object) -> None:
    """Write a dataclass to a JSON file."""
    with atomic(path) as scratch:
        scratch.write_bytes(f"{to_json(record, indent=1)}\n".encode())


def read_record(path: Path, kind: type[R], fault: Fault = ExtractorError) -> R:
    """Read a JSON file as a record of class `kind`, or raise `fault`."""
    try:
        return from_json(path.read_text("utf-8", "replace"), kind, path, fault)
    except FileNotFoundError as error:
        raise fault(f"There is no file {path}.") from error
