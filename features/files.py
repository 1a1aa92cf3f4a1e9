"""Writing files so that a crash never leaves half of one, and naming things by their content."""

import dataclasses
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `target` only if the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # The ending stays, because libraries choose the format by it.
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> str:
    """Return a key that changes whenever a file does, without reading it."""
    status = path.stat()
    # The change time catches an edit that put the size and the modification time back.
    return digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def digest(*parts: object) -> str:
    """Return a short, stable name for anything that JSON can hold."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def changed_fields(settings: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that differ from their defaults.

    Keys are made of these, so that a setting added later leaves stored keys as they are.
    """
    values = {field: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    return {
        field.name: changed_fields(value) if dataclasses.is_dataclass(value) else value
        for field, value in values.items()
        if value != field.default
    }
