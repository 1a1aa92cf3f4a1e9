"""The journal of a screening's reviews: a line for each thing that a grader did, never altered."""

import datetime
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from pipeline.core.records import from_json, to_json
from pipeline.screening.corrections import Correction

Verdict = Literal["glaucoma", "normal", "ungradable", ""]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One line of the journal.

    Attributes
    ----------
    photograph : str
        The first 16 digits of the file's SHA-256, which no bundle or decoder changes.
    kind : {"verdict", "outlines", "renamed"}
        An empty `verdict`, or no `correction`, takes the earlier one back. "renamed" says that
        0.2.0 knew the photograph as `formerly`.
    blind : bool
        Whether the model's answer and other graders' were hidden.
    """

    photograph: str
    kind: Literal["verdict", "outlines", "renamed"]
    grader: str = ""
    time: str = ""
    verdict: Verdict = ""
    blind: bool = False
    correction: Correction | None = None
    formerly: str = ""
    format: int = 2

    def in_words(self) -> str:
        """Say what the grader did."""
        if self.kind == "verdict":
            return self.verdict or "cleared the verdict"
        return "corrected the outlines" if self.correction else "reset the outlines"


def now() -> str:
    """Return the local time with its offset, as an entry states it."""
    return datetime.datetime.now().astimezone().isoformat(timespec="seconds")


class Journal:
    """A file of JSON lines that several programs may add to."""

    def __init__(self, path: Path) -> None:
        self._path, self._read_to = path, 0

    def unread(self) -> list[Entry]:
        """Return the entries that have been added since the last call."""
        if not self._path.exists() or self._path.stat().st_size == self._read_to:
            return []
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            whole, end, _ = file.read().rpartition(b"\n")
        lines = whole.decode(errors="replace").splitlines()
        entries = [from_json(line, Entry, self._path) for line in lines if line]
        self._read_to += len(whole + end)
        return entries

    def append(self, entries: list[Entry]) -> None:
        """Add entries, and return only once they are on the disk."""
        self._path.parent.mkdir(exist_ok=True)
        with FileLock(self._path.with_name(".lock")), self._path.open("a+b") as file:
            file.seek(self._read_to)
            # A line that a crash cut short was never reported as saved.
            file.truncate(self._read_to + file.read().rfind(b"\n") + 1)
            file.write("".join(to_json(entry) + "\n" for entry in entries).encode())
            file.flush()
            os.fsync(file.fileno())
