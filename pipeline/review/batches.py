"""The screenings that the page knows: batches of dropped files, and folders that `screen` wrote."""

import datetime
import logging
import secrets
import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from features.files import digest
from pipeline.core.errors import InputError
from pipeline.core.files import own_folder
from pipeline.core.records import read_record, write_record
from pipeline.review.batch import Batch
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Known:
    """`batches.json`: the name of each folder that the page has had open, by its path."""

    names: dict[str, str] = field(default_factory=dict)
    format: int = 1


class Batches:
    """The page's own batches lie in `home`, which also remembers the folders opened elsewhere."""

    def __init__(self, home: Path, settings: Settings) -> None:
        self._home, self._settings, self._lock = home.resolve(), settings, threading.RLock()
        self._file = self._home / "batches.json"
        self._names = read_record(self._file, _Known).names if self._file.exists() else {}
        self._batches: dict[str, Batch] = {}
        own = sorted(eyes.parent for eyes in self._home.glob("*/eyes"))
        own += sorted(file.parent for file in self._home.glob("*/screening.json"))
        for path in [*own, *map(Path, self._names)]:
            self._add(path)

    def get(self, key: str) -> Batch | None:
        """Return a batch."""
        return self._batches.get(key)

    def name(self, batch: Batch) -> str:
        """Return what a batch is called."""
        return self._names.get(str(batch.folder.path)) or batch.folder.path.name

    def listing(self) -> list[dict[str, Any]]:
        """Return the batches whose folders are at hand, the newest first."""
        return [
            {"key": key, "name": self.name(batch), "isScreened": batch.folder.is_screened}
            for key, batch in reversed(list(self._batches.items()))
            if batch.folder.is_screened or batch.is_own
        ]

    def open(self, path: Path) -> str:
        """Remember a folder that `screen` wrote, and return its key."""
        ScreeningFolder(path).metadata()
        key = self._add(path.resolve())
        try:
            self.rename(key, self.name(self._batches[key]))
        except (InputError, OSError) as error:
            log.warning("%s will not be remembered after a restart: %s", path, error)
        return key

    def create(self, name: str = "") -> str:
        """Start an empty batch, and return its key."""
        now = datetime.datetime.now()
        key = self._add(own_folder(self._home) / f"{now:%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}")
        self._batches[key].folder.claim()
        self.rename(key, f"{name or 'Batch'}, {now:%Y-%m-%d %H:%M}")
        return key

    def rename(self, key: str, name: str) -> None:
        """Give a batch a name. Its folder keeps its own."""
        with self._lock:
            self._names[str(self._batches[key].folder.path)] = name.strip()
            self._save()

    def delete(self, key: str) -> None:
        """Delete one of the page's own batches with its photographs, or forget any other."""
        batch = self._batches[key]
        batch.cancel_writing()
        if batch.is_own:
            shutil.rmtree(batch.folder.path)
        else:
            batch.write_stale_lists()
        with self._lock:
            del self._batches[key]
            self._names.pop(str(batch.folder.path), None)
            self._save()

    def close(self) -> None:
        """Leave no list out of date."""
        for batch in list(self._batches.values()):
            batch.cancel_writing()
            batch.write_stale_lists()

    def _add(self, path: Path) -> str:
        key = digest(path)
        with self._lock:
            if key not in self._batches:
                self._batches[key] = Batch(path, self._settings, is_own=path.parent == self._home)
        return key

    def _save(self) -> None:
        own_folder(self._home)
        write_record(self._file, _Known(self._names))
