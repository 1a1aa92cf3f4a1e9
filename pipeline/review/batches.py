"""The screenings that the page can show: earlier outputs, and batches of dropped files."""

import datetime
import secrets
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

from features.files import atomic, digest
from pipeline.core.errors import InputError
from pipeline.core.files import MARKER, own_folder
from pipeline.images.discovery import is_clutter, is_image
from pipeline.images.inputs import Input
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.reviews import Reviews
from pipeline.screening.screener import Screener

UPLOADS = "photographs"
NOT_IN_NAMES = str.maketrans(dict.fromkeys('<>:"|?*\0', "_"))


class Batch:
    """One screening folder, with its results in memory for as long as the file is unchanged."""

    def __init__(self, path: Path) -> None:
        self.folder = ScreeningFolder(path.absolute())
        self.reviews = Reviews(self.folder)
        self.lock = threading.Lock()
        self._read: tuple[int, pd.DataFrame] | None = None

    @property
    def is_screened(self) -> bool:
        return (self.folder.path / "results.csv").exists()

    def results(self) -> pd.DataFrame:
        stamp = self.folder.record_file.stat().st_mtime_ns
        if not self._read or self._read[0] != stamp:
            self._read = stamp, self.folder.results()
        return self.reviews.applied(self._read[1])

    def _uploads(self) -> list[Input]:
        root = self.folder.path / UPLOADS
        files = sorted(p for p in root.rglob("*") if p.is_file() and not is_clutter(p.name))
        return [_as_input(root, path) for path in files]

    def receive(self, name: str, content: IO[bytes], screener: Screener) -> bool:
        """Keep and examine one dropped file. Anything but an image is dropped unread."""
        parts = PurePosixPath(name.replace("\\", "/").translate(NOT_IN_NAMES)).parts
        if not parts or parts[0].startswith("/") or ".." in parts:
            raise InputError(f"{name!r} is not a name below the dropped folder.")
        if any(is_clutter(part) or part == MARKER for part in parts):
            return False
        root = self.folder.path / UPLOADS
        with self.lock:
            target, number = root.joinpath(*parts), 1
            while target.exists():  # two dropped files may share a name
                number += 1
                target = root.joinpath(str(number), *parts)
            with atomic(target) as scratch, scratch.open("wb") as file:
                shutil.copyfileobj(content, file)
            if not is_image(target):
                target.unlink()
                return False
        screener.predict([_as_input(root, target)], self.folder)
        return True

    def finish(self, screener: Screener) -> None:
        """Write the tables. Each photograph was examined as it arrived, so this is quick."""
        if not (uploads := self._uploads()):
            raise InputError("None of those files is a photograph.")
        with self.lock:
            screener.screen_into(self.folder, uploads)


class Batches:
    def __init__(self, home: Path, earlier: Sequence[Path]) -> None:
        self._home, self._lock = home, threading.Lock()
        self._known: dict[str, Batch] = {}
        self._dropped: set[str] = set()
        for path in sorted(home.glob("*/screening.json")):
            self.open(path.parent)
        self.opened = [self.open(path) for path in earlier]

    def open(self, path: Path) -> str:
        if not (path / "screening.json").is_file() or not (path / "results.csv").is_file():
            raise InputError(f"{path} is not a folder that `screen` wrote.")
        ScreeningFolder(path).metadata()
        return self._add(path)

    def create(self) -> str:
        now = datetime.datetime.now().strftime("%Y-%m-%d-%H%M%S")
        key = self._add(own_folder(self._home) / f"{now}-{secrets.token_hex(2)}")
        self._known[key].folder.claim()
        self._dropped.add(key)
        return key

    def listing(self) -> list[dict[str, str]]:
        known = reversed(list(self._known.items()))
        return [{"key": key, "name": b.folder.path.name} for key, b in known if b.is_screened]

    def get(self, key: str, *, to_fill: bool = False) -> Batch | None:
        """Files go only into a batch that the page made, never into a user's own folder."""
        if key not in self._known or (to_fill and key not in self._dropped):
            return None
        return self._known[key] if to_fill or self._known[key].is_screened else None

    def _add(self, path: Path) -> str:
        key = digest(path.resolve())
        with self._lock:
            self._known.setdefault(key, Batch(path))
        return key


def _as_input(root: Path, path: Path) -> Input:
    name = path.relative_to(root).as_posix()
    return Input(path, name, name)
