"""What graders have said of a screening's photographs, and which of it stands."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipeline.core.files import write_text
from pipeline.patients.model import id_key
from pipeline.screening import reviews_format_1
from pipeline.screening.corrections import Correction
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.journal import Entry, Journal, Verdict
from pipeline.screening.results import with_sides

GRAVEST_FIRST: tuple[Verdict, ...] = ("glaucoma", "ungradable", "normal")
STALE_NOTICE = "LISTS-OUT-OF-DATE.txt"
STALE_TEXT = (
    "Graders have worked here since the tables, the lists and the gallery were written.\n"
    "Open this folder with `glaucoma serve`, which writes them again and removes this file.\n"
)


@dataclass(frozen=True)
class Review:
    """All that graders did with one photograph, oldest first."""

    history: tuple[Entry, ...] = ()

    @cached_property
    def opinions(self) -> dict[str, Entry]:
        """Each grader's latest verdict. 0.2.0's names no grader, and yields to any that does."""
        latest: dict[str, Entry] = {}
        for entry in self.history:
            grader = id_key(entry.grader)
            if entry.kind == "verdict" and entry.verdict:
                latest[grader] = entry
            elif entry.kind == "verdict":
                latest.pop(grader if grader in latest else "", None)
        return {grader: entry for grader, entry in latest.items() if grader} or latest

    @cached_property
    def leading(self) -> list[str]:
        """The verdicts that the most graders gave, gravest first. Several mean a tie."""
        said = [entry.verdict for entry in self.opinions.values()]
        most = max(map(said.count, said), default=None)
        return [verdict for verdict in GRAVEST_FIRST if said.count(verdict) == most]

    @property
    def verdict(self) -> str:
        """The verdict that decides: the majority's or, in a tie, the gravest."""
        return next(iter(self.leading), "")

    @cached_property
    def correction(self) -> Correction | None:
        """The corrected outlines that stand."""
        return next((e.correction for e in reversed(self.history) if e.kind != "verdict"), None)


class Reviews:
    """The reviews in a screening's folder. They follow each file's content, not its row."""

    def __init__(self, folder: ScreeningFolder) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._journal = Journal(folder.path / "reviews" / "journal.jsonl")
        self._reviews: dict[str, Review] = {}
        self._formerly: dict[str, str] = {}
        self.keys: list[str] = []  # of each entry's photograph, in order
        self._take(reviews_format_1.entries(folder))
        self.refresh()

    @property
    def count(self) -> int:
        """The number of entries, which tells whether anything has changed."""
        return len(self.keys)

    def key(self, eye: str) -> str:
        """Return what all rows of one photograph share, given a row's `id`."""
        return self._formerly.get(eye[:16], eye[:16])

    def of(self, eye: str) -> Review:
        """Return the review of the photograph whose row has this `id`."""
        return self._reviews.get(self.key(eye), _UNSEEN)

    def refresh(self) -> None:
        """Take in what this program or another has added."""
        with self._lock:
            self._take(self._journal.unread())

    def add(self, entry: Entry) -> None:
        """Save an entry, and mark the folder's lists as out of date."""
        with self._lock:
            if not self.are_lists_stale:
                write_text(self._folder.path / STALE_NOTICE, STALE_TEXT)
            self._journal.append([entry])
            self.refresh()

    @property
    def are_lists_stale(self) -> bool:
        """Whether graders have worked since the lists were written."""
        return (self._folder.path / STALE_NOTICE).exists()

    def lists_written(self, count: int) -> None:
        """Note that the lists hold the first `count` entries."""
        with self._lock:
            self.refresh()
            if count == self.count:
                (self._folder.path / STALE_NOTICE).unlink(missing_ok=True)

    def follow(self, earlier: pd.DataFrame | None, results: pd.DataFrame) -> None:
        """Find the photographs of 0.2.0's reviews among `results`, under their new `id`."""
        present = set(map(self.key, results["id"])) | set(self._formerly.values())
        stranded = {k: r.correction for k, r in self._reviews.items() if k not in present}
        unseen = results[[bool(eye) and not self.of(eye).history for eye in results["id"]]]
        if stranded and (
            found := reviews_format_1.renamed(self._folder, stranded, earlier, unseen)
        ):
            self._journal.append(found)
            self.refresh()

    def applied(self, results: pd.DataFrame) -> pd.DataFrame:
        """Return `results` with each `verdict`, and the measurements of `corrected` outlines."""
        reviews = [self.of(eye) for eye in results["id"].tolist()]
        corrections = [review.correction for review in reviews]
        table = results.assign(
            verdict=[review.verdict for review in reviews],
            corrected=[correction is not None for correction in corrections],
        )
        if not table["corrected"].any():
            return table
        measured = [correction.columns() for correction in corrections if correction]
        changed = pd.DataFrame(measured, table.index[table["corrected"]])
        table.loc[changed.index, changed.columns] = changed
        table.loc[changed.index, ["vcdr_uncertainty", "rim_uncertainty"]] = np.nan
        return with_sides(table)

    def _take(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.kind == "renamed":
                self._formerly[entry.photograph] = entry.formerly
            key = self.key(entry.photograph)
            self._reviews[key] = Review((*self.of(key).history, entry))
            self.keys.append(key)


_UNSEEN = Review()
