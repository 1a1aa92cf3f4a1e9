"""Files dropped on the page: keeping them, and knowing which have not joined their batch yet."""

import filecmp
import json
import re
import shutil
import threading
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

from features.files import atomic
from pipeline.core.errors import InputError
from pipeline.core.files import MARKER
from pipeline.images.discovery import is_clutter, is_image
from pipeline.images.inputs import Input
from pipeline.patients.model import PatientOptions, id_key
from pipeline.patients.names import from_names

NOT_IN_NAMES = str.maketrans(dict.fromkeys('<>:"|?*\0', "_"))
NAMESAKE = re.compile(r"^\(\d+\)/")  # the folder of a second photograph with the same name
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls")


class Uploads:
    """A batch's folder of dropped files."""

    def __init__(self, root: Path) -> None:
        self.root, self._lock = root, threading.Lock()
        self._waiting, self._tables = root / ".waiting", root.parent / "dropped-tables"

    def receive(self, name: str, content: IO[bytes]) -> Input | None:
        """Keep a photograph, and note it as waiting. Anything else is thrown away unread."""
        parts = _parts(name)
        if any(is_clutter(part) or part == MARKER for part in parts):
            return None
        with self._lock:
            target, taken = self.root.joinpath(*parts), list[Path]()
            while target.exists():
                taken.append(target)
                target = self.root.joinpath(f"({len(taken) + 1})", *parts)
            # Noted first, so that no copy can lie here unlisted.
            self._note(target)
            _save(target, content)
            if not is_image(target):
                target.unlink()
                return None
            for twin in taken:  # a folder may be dropped again after an interruption
                if twin.is_file() and filecmp.cmp(twin, target, shallow=False):
                    target.unlink()
                    self._note(twin)
                    return self._as_input(twin)
        return self._as_input(target)

    def receive_table(self, name: str, content: IO[bytes]) -> None:
        """Keep a patient table as the one that waits."""
        file = _parts(name)[-1]
        if not file.lower().endswith(TABLE_ENDINGS):
            raise InputError(f"A patient table's name ends in {', '.join(TABLE_ENDINGS)}.")
        shutil.rmtree(self._tables / "waiting", ignore_errors=True)
        _save(self._tables / "waiting" / file, content)

    def table(self, state: str) -> Path | None:
        """Return the table that is "waiting", or the one that was "joined" last."""
        return next(self._tables.glob(f"{state}/[!.]*"), None)

    def waiting(self) -> list[Input]:
        """Return the photographs that have arrived but are not yet in the results."""
        lines = self._waiting.read_text().splitlines() if self._waiting.exists() else []
        files = {self.root / json.loads(line) for line in lines if line.endswith('"')}
        return [self._as_input(file) for file in sorted(files) if file.is_file()]

    def settle(self, joined: list[Input]) -> None:
        """Note that these photographs, and any waiting table, are now part of the results."""
        with self._lock:
            later = set(self.waiting()) - set(joined)  # another tab may still be sending
            self._waiting.unlink(missing_ok=True)
            for one in later:
                self._note(Path(str(one.source)))
        if self.table("waiting"):
            shutil.rmtree(self._tables / "joined", ignore_errors=True)
            (self._tables / "waiting").rename(self._tables / "joined")

    def discard(self, keep: set[Path]) -> None:
        """Delete all that waits, except files that the results use already."""
        with self._lock:
            for file in {Path(str(one.source)) for one in self.waiting()} - keep:
                file.unlink()
            self._waiting.unlink(missing_ok=True)
            shutil.rmtree(self._tables / "waiting", ignore_errors=True)

    def _note(self, file: Path) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        with self._waiting.open("a") as waiting:
            waiting.write("\n" + json.dumps(file.relative_to(self.root).as_posix()))

    def _as_input(self, file: Path) -> Input:
        name = file.relative_to(self.root).as_posix()
        return Input(file, NAMESAKE.sub("", name), name)


def beside_fellows(
    inputs: list[Input], earlier: pd.DataFrame, options: PatientOptions
) -> list[Input]:
    """Give a loose file the folder of its fellow eye, since names pair only within one folder.

    A late `7_right.jpg` joins `monday/7_left.jpg`, unless another folder has a patient 7 too.
    """
    named = earlier[earlier["recognised_by"] == "name"].drop_duplicates("patient")
    numbers = named["patient"].map(lambda patient: id_key(patient.rpartition("/")[2]))
    fellows = dict(zip(numbers, named["path"], strict=True))
    for number in numbers[numbers.duplicated()].unique():
        del fellows[number]
    found = from_names([""] * len(inputs), [one.path for one in inputs], options)
    placed = []
    for one, acquisition in zip(inputs, found, strict=True):
        fellow = "/" not in one.path and fellows.get(id_key(acquisition.patient))
        path = Path(fellow).with_name(one.path).as_posix() if fellow else one.path
        placed.append(Input(one.source, path, one.name))
    return placed


def _parts(name: str) -> tuple[str, ...]:
    parts = PurePosixPath(name.replace("\\", "/").translate(NOT_IN_NAMES)).parts
    if not parts or parts[0].startswith("/") or ".." in parts:
        raise InputError(f"{name!r} is not a name below the dropped folder.")
    return parts


def _save(target: Path, content: IO[bytes]) -> None:
    with atomic(target) as scratch, scratch.open("wb") as file:
        shutil.copyfileobj(content, file)
