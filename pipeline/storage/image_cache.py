"""Results for each photograph, kept by its content, so that no work is done twice or lost."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import numpy as np

from features.files import digest, file_digest
from pipeline.core.errors import InputError, UnreadableImageError
from pipeline.core.files import own_folder
from pipeline.core.parallel import run_jobs
from pipeline.core.progress import track
from pipeline.core.records import to_json
from pipeline.images import reading

FILE_NAME = "memo-1.sqlite"  # the number is the format's version
SAVE_EVERY_SECONDS = 1.0

R = TypeVar("R")
Item = Path | np.ndarray


@dataclass(frozen=True)
class Row(Generic[R]):
    """What a job found in one photograph: a record, and any bulky data as bytes."""

    record: R
    data: bytes = b""


@dataclass(frozen=True)
class Failure:
    """Why a file could not be read. The cause may pass, so a failure is never cached."""

    reason: str


@dataclass(frozen=True)
class Job(Generic[R]):
    """Work on one photograph at a time.

    Attributes
    ----------
    title : str
        What the progress bar calls it.
    key : str
        Changes whenever its results would.
    record : type
        The dataclass of its results.
    run : callable
        Takes a photograph and returns its `Row`. It is sent to a cluster's workers.
    prepare : callable
        Loads what `run` needs, if there is anything to compute.
    """

    title: str
    key: str
    record: type[R]
    run: Callable[[Item], Row[R]]
    prepare: Callable[[], object] = tuple

    def __call__(self, item: Item) -> Row[R] | Failure:
        """Run on one photograph. An unreadable one costs only its own row."""
        try:
            return self.run(item)
        except UnreadableImageError as error:
            return Failure(str(error))

    def over(self, items: Sequence[Item], scheduler: str | None) -> Iterator[Row[R] | Failure]:
        """Run on all photographs in parallel, and return the results in order."""
        return iter(track(run_jobs(self, items, scheduler, self.prepare), self.title, len(items)))


@dataclass(frozen=True)
class _Checksum:
    sha256: str


@dataclass(frozen=True)
class ImageCache:
    """An SQLite file in `folder`. Deleting it loses nothing but time."""

    folder: Path

    def checksums(self, items: Sequence[Item]) -> list[str]:
        """Return each file's SHA-256, or "" if it is unreadable. An untouched one is not read."""
        job = Job("checksums", "", _Checksum, lambda item: Row(_Checksum(checksum(item))))
        rows = self.rows(job, items, [_stamp(item) for item in items])
        return [row.record.sha256 if isinstance(row, Row) else "" for row in rows]

    def rows(
        self,
        job: Job[R],
        items: Sequence[Item],
        identities: Sequence[str],
        scheduler: str | None = None,
        is_whole: Callable[[R], bool] = lambda _: True,
    ) -> Iterator[Row[R] | Failure]:
        """Yield `job`'s row for each item in order, computed unless its identity is known.

        `is_whole` tells whether the files that the job wrote beside a record are still there.
        """
        task = f"{job.title}/{job.key}/{reading.VERSION}"
        with self._database() as database:
            wanted = set(identities)
            query = database.execute("SELECT identity, facts FROM rows WHERE task = ?", (task,))
            known = {
                name for name, text in query if name in wanted and is_whole(_record(text, job))
            }
            todo: dict[int, Item] = {}
            for index, (item, identity) in enumerate(zip(items, identities, strict=True)):
                if identity and identity not in known:
                    known.add(identity)
                    todo[index] = item
            fresh = job.over(list(todo.values()), scheduler)
            unsaved: dict[str, Row[R]] = {}
            saved_at = time.monotonic()
            try:
                for index, identity in enumerate(identities):
                    if index not in todo:
                        cached = unsaved.get(identity) or _load(database, task, identity, job)
                        yield cached or job(items[index])
                        continue
                    if isinstance(row := next(fresh), Row):
                        unsaved[identity] = row
                    yield row
                    if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                        _save(database, task, unsaved)
                        saved_at = time.monotonic()
            finally:
                _save(database, task, unsaved)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        path = own_folder(self.folder) / FILE_NAME
        try:
            with closing(sqlite3.connect(path, timeout=600)) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS rows "
                    "(task TEXT, identity TEXT, facts TEXT, data BLOB, UNIQUE (task, identity))"
                )
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use {path}: {error}. Free some space, or delete it; it is rebuilt."
            ) from error


def checksum(item: Item) -> str:
    """Return the SHA-256 of a file's bytes, or of an array's."""
    if isinstance(item, np.ndarray):
        return hashlib.sha256(repr((item.shape, item.dtype)).encode() + item.tobytes()).hexdigest()
    reading.check_file(item)
    try:
        return file_digest(item)
    except OSError as error:
        raise UnreadableImageError(error.strerror) from error


def _load(database: sqlite3.Connection, task: str, identity: str, job: Job[R]) -> Row[R] | None:
    query = "SELECT facts, data FROM rows WHERE task = ? AND identity = ?"
    found = database.execute(query, (task, identity)).fetchone()
    return found and Row(_record(found[0], job), found[1])


def _record(text: str, job: Job[R]) -> R:
    return msgspec.convert(json.loads(text), job.record)


def _save(database: sqlite3.Connection, task: str, rows: dict[str, Row[R]]) -> None:
    if rows:
        with database:
            database.executemany(
                "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)",
                [(task, name, to_json(row.record), row.data) for name, row in rows.items()],
            )
        rows.clear()


def _stamp(item: Item) -> str:
    if isinstance(item, np.ndarray):
        return ""
    try:
        status = item.stat()
    except OSError:
        return ""
    # The change time catches an edit that put the size and the modification time back.
    return digest(item.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
