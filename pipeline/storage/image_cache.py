"""Results for each photograph, kept by its content, so that no work is done twice or lost."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from features.files import file_digest, stamp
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

    @property
    def task(self) -> str:
        """What its rows are stored under."""
        return f"{self.title}/{self.key}/{reading.VERSION}"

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
        with self._database() as database, closing(_Writer(database)) as writer:
            known = _known(database, job, identities, is_whole)
            todo: dict[int, Item] = {}
            for index, (item, identity) in enumerate(zip(items, identities, strict=True)):
                if identity and identity not in known:
                    known.add(identity)
                    todo[index] = item
            fresh = job.over(list(todo.values()), scheduler)
            for index, identity in enumerate(identities):
                if index in todo:
                    writer.add(job, identity, row := next(fresh))
                    yield row
                else:
                    yield writer.find(job, identity) or job(items[index])

    def fill(self, jobs: Sequence[Job[Any]], files: Sequence[Path], scheduler: str | None) -> None:
        """Run several jobs on one decoding of each new file, where decoding is most of the work.

        Every job must read its photograph with `read_photo` alone. `rows` then finds the results.
        """
        files = list(filter(reading.decodes_whole, files))
        todo = dict(zip(self.checksums(files), files, strict=True))
        with self._database() as database, closing(_Writer(database)) as writer:
            known = {""}.union(*(_known(database, job, todo) for job in jobs))
            todo = {identity: file for identity, file in todo.items() if identity not in known}
            together = partial(_on_one_decoding, jobs)
            found = run_jobs(together, [*todo.values()], scheduler, partial(_prepare, jobs))
            title = ", ".join(job.title for job in jobs)
            for identity, rows in zip(todo, track(found, title, len(todo)), strict=True):
                for job, row in zip(jobs, rows, strict=False):
                    writer.add(job, identity, row)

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


class _Writer:
    """Saves rows a second's worth at a time, and finds them before and after."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._saved_at = database, time.monotonic()
        self._unsaved: dict[tuple[str, str], Row[Any]] = {}

    def add(self, job: Job[R], identity: str, row: Row[R] | Failure) -> None:
        if isinstance(row, Row):
            self._unsaved[job.task, identity] = row
        if time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
            self.save()

    def find(self, job: Job[R], identity: str) -> Row[R] | None:
        if unsaved := self._unsaved.get((job.task, identity)):
            return unsaved
        query = "SELECT facts, data FROM rows WHERE task = ? AND identity = ?"
        found = self._database.execute(query, (job.task, identity)).fetchone()
        return found and Row(_record(found[0], job), found[1])

    def save(self) -> None:
        if rows := [(*key, to_json(row.record), row.data) for key, row in self._unsaved.items()]:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)", rows)
        self._unsaved, self._saved_at = {}, time.monotonic()

    close = save


def _known(
    database: sqlite3.Connection,
    job: Job[R],
    identities: Iterable[str],
    is_whole: Callable[[R], bool] = lambda _: True,
) -> set[str]:
    wanted = set(identities)
    query = database.execute("SELECT identity, facts FROM rows WHERE task = ?", (job.task,))
    return {name for name, text in query if name in wanted and is_whole(_record(text, job))}


def _record(text: str, job: Job[R]) -> R:
    return msgspec.convert(json.loads(text), job.record)


def _prepare(jobs: Sequence[Job[Any]]) -> None:
    for job in jobs:
        job.prepare()


def _on_one_decoding(jobs: Sequence[Job[Any]], file: Path) -> list[Row[Any] | Failure]:
    try:
        picture: Any = reading.decoded(file)
    except UnreadableImageError:  # `rows` will say why
        return []
    return [job(picture) for job in jobs]


def _stamp(item: Item) -> str:
    try:
        return stamp(item) if isinstance(item, Path) else ""
    except OSError:
        return ""
