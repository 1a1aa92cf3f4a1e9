"""One screening that is open on the page: adding to it, and keeping its lists up to date."""

import logging
import os
import threading
from pathlib import Path
from typing import IO

from pipeline.core.errors import GlaucomaError, InputError, listed
from pipeline.core.files import locked
from pipeline.images.inputs import Input
from pipeline.patients.model import PatientOptions
from pipeline.patients.sheet import Sheet
from pipeline.review.originals import original
from pipeline.review.uploads import Uploads, beside_fellows
from pipeline.review.worklist import Worklist
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.reviews import Reviews
from pipeline.screening.screener import Screener, publish
from pipeline.screening.settings import Settings

log = logging.getLogger(__name__)

# Writing the lists competes with the keys, so it waits for a pause that grows with the batch.
SHORTEST_PAUSE, PAUSE_A_ROW = 3.0, 0.003


class Batch:
    """A screening's folder. One that the page made `is_own`, and only then may it be deleted.

    Attributes
    ----------
    lists_error : str
        Why the lists could not be written, the last time that was tried.
    """

    def __init__(self, path: Path, settings: Settings, *, is_own: bool) -> None:
        self.folder, self.is_own, self.lists_error = ScreeningFolder(path), is_own, ""
        self.uploads = Uploads(path / ("photographs" if is_own else "dropped-photographs"))
        self._settings, self._lock = settings, threading.RLock()
        self._read: tuple[object, Worklist] | None = None
        self._screening: tuple[object, Screener] | None = None
        self._timer: threading.Timer | None = None

    def worklist(self) -> Worklist:
        """Return the folder as it is now. Its results are read again only if they have changed."""
        with self._lock:
            if not self._read or self._read[0] != self._stamp():
                self._read = self._stamp(), Worklist(self.folder, Reviews(self.folder))
            self._read[1].reviews.refresh()
            return self._read[1]

    def receive(self, name: str, content: IO[bytes]) -> bool:
        """Keep and screen one dropped file, and tell whether it was a photograph."""
        screener = self._screener()
        self.folder.claim()
        if photograph := self.uploads.receive(name, content):
            screener.predict([photograph], self.folder)
        return photograph is not None

    def finish(self, options: PatientOptions) -> list[str]:
        """Join all that waits to the results, and return what the user should know of it."""
        waiting, table = self.uploads.waiting(), self.uploads.table("waiting")
        inputs, notes = waiting, list[str]()
        if waiting and self.folder.is_screened:
            inputs = beside_fellows(waiting, self.worklist().results, options)
        if table and self.folder.is_screened:
            known = self._listed_in(table, options, notes)
            inputs = list({one.source: one for one in [*known, *inputs]}.values())
        if not inputs and table:
            raise InputError(
                f"{table.name} lists none of this batch's photographs. {''.join(notes)}"
            )
        if inputs:
            sheet = table or self.uploads.table("joined")
            self._screener().screen_into(self.folder, inputs, sheet, options, add=True)
            self.uploads.settle(waiting)
        return notes

    def discard(self) -> None:
        """Delete what has arrived but has not joined the results."""
        sources = self.worklist().columns["source"] if self.folder.is_screened else []
        self.uploads.discard(keep=set(map(Path, sources)))

    def write_lists(self) -> None:
        """Write the tables, the lists and the gallery with the graders' latest verdicts."""
        self.cancel_writing()
        self.folder.claim()
        with locked(self.folder.eyes, tidy=False):
            worklist = self.worklist()
            publish(self.folder, worklist.results, reviews=worklist.reviews)
        self.lists_error = ""

    def write_lists_soon(self) -> None:
        """Write the lists once the graders have paused."""
        with self._lock:
            self.cancel_writing()
            pause = max(SHORTEST_PAUSE, PAUSE_A_ROW * len(self.worklist().results))
            self._timer = threading.Timer(pause, self.write_stale_lists)
            self._timer.daemon = True
            self._timer.start()

    def write_stale_lists(self) -> None:
        """Write the lists if graders have worked here since, and only note a failure."""
        try:
            if self._read and self._read[1].reviews.are_lists_stale:
                self.write_lists()
        except (GlaucomaError, OSError) as error:
            self.lists_error = str(error)
            log.warning("The lists in %s are out of date: %s", self.folder.path, error)

    def cancel_writing(self) -> None:
        """Call off what `write_lists_soon` planned."""
        if self._timer:
            self._timer.cancel()

    def _listed_in(self, table: Path, options: PatientOptions, notes: list[str]) -> list[Input]:
        """The photographs in the results that `table` lists. The others stay as they are."""
        worklist = self.worklist()
        paths, names, sources = (worklist.columns[name] for name in ("path", "name", "source"))
        sheet = Sheet.read(table, [Path(path).as_posix() for path in paths], options)
        inputs, moved = [], []
        for row in sorted({row for rows in sheet.matches for row in rows}):
            place = Path(os.path.abspath(sources[row] or paths[row]))
            if (
                not worklist.columns["id"][row]
                or original(worklist, row, self.uploads.root) == place
            ):
                inputs.append(Input(place, paths[row], names[row] or place.name))
            else:
                moved.append(paths[row])
        if moved:
            notes.append(f"The table was not applied to files that have moved: {listed(moved)}.")
        return inputs

    def _screener(self) -> Screener:
        """A screened folder keeps its own model and operating point, whatever `serve` was given."""
        with self._lock:
            if not self._screening or self._screening[0] != self._stamp():
                settings = Settings() if self.folder.is_screened else self._settings
                self._screening = self._stamp(), settings.screener(self.folder)
            return self._screening[1]

    def _stamp(self) -> object:
        status = self.folder.record_file.stat() if self.folder.is_screened else None
        return status and (status.st_ino, status.st_mtime_ns, status.st_size)
