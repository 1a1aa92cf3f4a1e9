"""The JSON record that describes a folder of weights."""

from pathlib import Path
from typing import TypeVar

import msgspec

from features.errors import ExtractorError
from features.files import atomic

R = TypeVar("R")


def read_record(path: Path, kind: type[R], latest: int) -> R:
    """Read a dataclass whose field `format` is `latest` or earlier."""
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if content.get("format") not in range(1, latest + 1):
            raise ExtractorError(f"{path} was written by a newer release. Upgrade to read it.")
        return msgspec.convert(content, kind)
    except msgspec.DecodeError as error:
        raise damaged(path, f"is damaged ({error})") from error


def write_record(path: Path, record: object) -> None:
    """Write a dataclass."""
    with atomic(path) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")


def damaged(path: Path, problem: str) -> ExtractorError:
    """Return the error for a file in such a folder."""
    return ExtractorError(f"{path} {problem}. Restore it, install again, or train again.")
