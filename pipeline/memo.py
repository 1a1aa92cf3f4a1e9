"""Results per photograph, kept by its content, so that no work is done twice or lost."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from features.storage import digest, file_digest
from pipeline.errors import InputError, UnreadableImageError
from pipeline.images.reading import check_file
from pipeline.outputs import own_folder
from pipeline.progress import track
from pipeline.workers import run_jobs

FILE_NAME = "memo-1.sqlite"
SAVE_EVERY_SECONDS = 1.0


class Row(NamedTuple):
    """What a job found in one file. If it could not be read, `facts` holds only "error"."""

    facts: dict[str, Any]
    data: bytes = b""


Job = Callable[[Any], Row]
Item = Path | np.ndarray


@dataclass(frozen=True)
class Memo:
    """An SQLite file in `folder`. Deleting it loses nothing but time."""

    folder: Path

    def checksums(self, paths: Sequence[Item]) -> list[str]:
        """Each file's SHA-256, or "" if it cannot be read. An untouched file is not read again."""
        stamps = [_stamp(path) for path in paths]
        rows = self.rows("checksums", "", _checksum, paths, stamps)
        return [row.facts.get("sha256", "") for row in rows]

    def rows(
        self,
        title: str,
        key: str,
        job: Job,
        paths: Sequence[Item],
        identities: Sequence[str],
        *,
        prepare: Callable[[], object] = lambda: None,
        scheduler: str | None = None,
    ) -> Iterator[Row]:
        """`job`'s row for each path in order, computed unless `key` and its identity are known.

        `prepare` runs first if there is anything to compute.
        """
        task, safe_job = f"{title}/{key}", partial(guarded, job)
        with self._database() as database:
            query = database.execute("SELECT identity FROM rows WHERE task = ?", (task,))
            known = {identity for (identity,) in query}
            todo: dict[int, Item] = {}
            for index, (path, identity) in enumerate(zip(paths, identities, strict=True)):
                if identity and identity not in known:
                    known.add(identity)
                    todo[index] = path
            results = run_jobs(safe_job, list(todo.values()), scheduler, prepare)
            fresh = iter(track(results, title, len(todo)))
            unsaved: dict[str, Row] = {}
            saved_at = time.monotonic()
            try:
                for index, identity in enumerate(identities):
                    if index in todo:
                        row = next(fresh)
                        # A read may fail for a passing cause, so a failure is never remembered.
                        if "error" not in row.facts:
                            unsaved[identity] = row
                    else:
                        row = unsaved.get(identity) or _load(database, task, identity)
                    yield row or safe_job(paths[index])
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


def _load(database: sqlite3.Connection, task: str, identity: str) -> Any:
    query = "SELECT facts, data FROM rows WHERE task = ? AND identity = ?"
    found = database.execute(query, (task, identity)).fetchone()
    return found and Row(json.loads(found[0]), found[1])


def _save(database: sqlite3.Connection, task: str, rows: dict[str, Row]) -> None:
    if rows:
        with database:
            database.executemany(
                "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)",
                [(task, name, json.dumps(row.facts), row.data) for name, row in rows.items()],
            )
        rows.clear()


def guarded(job: Job, path: Item) -> Row:
    try:
        return job(path)
    except UnreadableImageError as error:
        return Row({"error": str(error)})


def _checksum(path: Item) -> Row:
    if isinstance(path, np.ndarray):
        content = repr((path.shape, path.dtype)).encode() + path.tobytes()
        return Row({"sha256": hashlib.sha256(content).hexdigest()})
    check_file(path)
    try:
        return Row({"sha256": file_digest(path)})
    except OSError as error:
        raise UnreadableImageError(error.strerror) from error


def _stamp(path: Item) -> str:
    if isinstance(path, np.ndarray):
        return ""
    try:
        status = path.stat()
    except OSError:
        return ""
    # The change time catches an edit that put the size and the modification time back.
    return digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
